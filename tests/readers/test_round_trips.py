"""A study that is written in any format and dialect is read back equal."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest

from composcope import read_study
from composcope.errors import InputError
from composcope.readers.files import delimited
from composcope.readers.templates import templates
from tests.conftest import ROOT
from tests.readers.samples import BARE_VECTORS, TABLES, VECTORS_WITH_IDS, fasttext, read, sample, text

SEEDS = range(2)


def packed(content, seed):
    return gzip.compress(content) if seed % 2 else content


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", TABLES)
def test_tables(form, seed):
    data, write = sample(seed), TABLES[form]
    shuffled = data.attributes.sample(frac=1, random_state=seed)
    data.check(read(packed(write(data.wide), seed), packed(write(shuffled), seed)))
    data.check(read(packed(write(data.attributes.merge(data.wide)), seed)))
    data.check(read(packed(write(data.attributes.merge(data.listed)), seed)))


@pytest.mark.parametrize("form", TABLES)
def test_the_parser_for_large_files_agrees(form, monkeypatch):
    monkeypatch.setattr(delimited, "FAST_FROM_BYTES", 0)
    test_tables(form, 4)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", VECTORS_WITH_IDS)
def test_vectors_with_ids(form, seed, tmp_path):
    data = sample(seed)
    data.check(read(packed(VECTORS_WITH_IDS[form](data, tmp_path), seed), data.attributes[::-1]))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", BARE_VECTORS)
def test_bare_vectors_under_a_wrong_name(form, seed, tmp_path):
    data, path = sample(seed), tmp_path / ["vectors.csv", "vectors.npy"][seed]
    path.write_bytes(packed(BARE_VECTORS[form](data.vectors), seed))
    (tmp_path / "attributes.bin").write_bytes(TABLES["tsv"](data.attributes))
    study = read_study(path, tmp_path / "attributes.bin")
    data.check(study)
    assert any("by position" in note for note in study.notes)


@pytest.mark.parametrize("seed", range(2))
def test_a_fasttext_model_gives_the_vectors_that_gensim_does(seed, tmp_path):
    data = sample(seed)
    content, expected = fasttext(data.ids, tmp_path)
    study = read(packed(content, seed), data.attributes).replace(notes=())
    np.testing.assert_allclose(study.embeddings[[list(study.ids).index(i) for i in data.ids]], expected, atol=1e-6)


def test_real_word2vec_vectors(shared):
    from gensim.models import KeyedVectors

    path = shared / "data" / "word2vec-subset.bin.gz"
    expected = KeyedVectors.load_word2vec_format(str(path), binary=True)
    words = expected.index_to_key[::50]
    study = read(path, pd.DataFrame({"word": words, "long": [len(word) > 7 for word in words]}))
    assert list(study.ids) == words
    np.testing.assert_array_equal(study.embeddings, expected[words])


def test_the_templates_hold_one_study():
    files = templates()
    apart, together = read(files["vectors.csv"], files["attributes.csv"]), read(files["all-in-one.csv"])
    assert apart.attributes.shape == (24, 10)
    np.testing.assert_array_equal(apart.attributes, together.attributes)
    np.testing.assert_array_equal(apart.embeddings, together.embeddings)


def test_the_examples_in_the_docs_open(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "formats.md").read_text(encoding="utf-8")
    for name, content in re.findall(r"`([\w.-]+)`[^`]*```text\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(content, encoding="utf-8")
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], {})
    attributes = {"attributes.csv", "long.csv", "metadata.tsv"}
    for path in tmp_path.iterdir():
        pair = ("vectors.csv", path) if path.name in attributes else (path, "attributes.csv")
        assert read_study(*pair).embeddings.shape == (4, 3), path.name
    assert read_study("table.jsonl").attribute_names == ("colour=blue", "colour=red")


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}])
def test_a_large_wide_table_is_exact_and_names_a_bad_cell(options):
    values = np.random.default_rng(0).normal(size=(1_500, 20))
    table = pd.DataFrame(values).add_prefix("d").assign(id=[f"{i:05}" for i in range(1_500)], odd=[0, 1] * 750)
    study = read(text(table, **options))
    np.testing.assert_array_equal(study.embeddings, values)
    assert list(study.ids) == list(table["id"])
    table.loc[1_400, "d15"] = np.nan
    with pytest.raises(InputError, match="'01400'"):
        read(text(table, **options))
