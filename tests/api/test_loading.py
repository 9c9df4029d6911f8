"""Every kind of source gives the same study."""

import numpy as np
import pandas as pd
import pytest

import composcope
from composcope import InputError
from composcope.api.loading import ParsedFiles, load_study
from composcope.readers.assemble import open_files
from composcope.readers.columns.options import ReadOptions
from composcope.readers.files.source import Source
from composcope.readers.objects import annotated_table_of
from tests.released.surface import write_inputs

MODEL = "static:glove.txt"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs()


@pytest.mark.parametrize("options", [ReadOptions(), ReadOptions(parts="colour,thing", encoder=MODEL)])
def test_paths_uploads_and_objects_agree(options, tmp_path):
    paths = "late.npy", "table.csv"
    uploads = [Source(name, (tmp_path / name).read_bytes()) for name in paths]
    objects = np.load(paths[0]), pd.read_csv(paths[1])
    expected = load_study(*paths, options).study
    for sources in (uploads, objects, (ParsedFiles(*open_files(*uploads, options)), None)):
        study = load_study(*sources, options).study
        assert np.array_equal(study.embeddings, objects[0])
        assert study.attribute_names == expected.attribute_names
        assert (study.parts is None) == (options.parts is None)


def test_a_table_keeps_its_own_vectors_beside_parts_unless_it_is_given_as_texts():
    vectors, options = np.load("late.npy"), ReadOptions(parts="colour,thing", encoder=MODEL)
    table = pd.read_csv("table.csv").assign(embedding=vectors.tolist())
    assert np.array_equal(load_study(table, None, options).study.embeddings, vectors)
    encoded = load_study(annotated_table_of(table, options), None, options).study
    assert np.array_equal(encoded.embeddings, composcope.encode(table, MODEL).vectors)


def test_a_saved_study_brings_its_settings_and_takes_no_reading_options():
    composcope.analyze("late.npy", "table.csv", permutations=0, k=2).save("saved.composcope")
    assert load_study("saved.composcope", None, ReadOptions()).workspace.settings.k == 2
    with pytest.raises(InputError, match=r"saved\.composcope is a whole study already"):
        load_study("saved.composcope", None, ReadOptions(use="colour"))
