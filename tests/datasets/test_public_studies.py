"""Reading SGD, MorphoLex and LADEC, and building studies from them."""

import json
import zipfile

import numpy as np
import openpyxl
import pytest
from scipy.stats import spearmanr

from composcope import analyze
from composcope.datasets.morpholex import read_morpholex, suffixed_words
from composcope.datasets.public_studies import public_study
from composcope.datasets.sgd import read_sgd
from composcope.errors import InputError
from tests.datasets.helpers import write_vectors
from tests.ui.helpers import answer, checked, open_page, wait_for_form

ENDINGS = [("al",), ("al", "ly"), ("ic", "al", "ly"), ("ic", "al", "ness"), ("ic", "ly", "ness")]
USABLE = {f"root{i}{''.join(e)}": f"{{(root{i})}}>{'>>'.join(e)}>" for i in range(12) for e in ENDINGS}
OTHERS = {"true": "{(true)}", "unreal": "{<un<(re)>al>}", "rarish": "{(rare)}>ish>", "seaside": "{(sea)}{(side)}>al>"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A data folder with a workbook laid out as MorphoLex's is, and vectors for all but one of its words."""
    book = openpyxl.Workbook()
    book.active.append(["MorphoLex"])
    for title, words, margin in (("0-1-0", OTHERS, 3), ("0-1-1", USABLE, 0), ("All roots", {"x": "{(x)}"}, 0)):
        sheet = book.create_sheet(title)
        sheet.append([None] * margin + ["ELP_ItemID", "Word", "POS", "MorphoLexSegm"])
        for word, segmentation in words.items():
            sheet.append([None] * margin + [1, word == "true" or word, "NN", segmentation])
    book.save(tmp_path / "MorphoLEX_en.xlsx")
    write_vectors(tmp_path / "vectors.txt", list(USABLE)[1:])
    monkeypatch.setenv("COMPOSCOPE_DATA", str(tmp_path))
    monkeypatch.setenv("GENSIM_DATA_DIR", str(tmp_path / "gensim"))
    return tmp_path


def test_the_workbook_and_the_table_agree(folder):
    table = folder / "morpholex.tsv"
    table.write_text("".join(f"{word}\t{segmentation}\n" for word, segmentation in (USABLE | OTHERS).items()))
    assert read_morpholex(folder / "MorphoLEX_en.xlsx") == read_morpholex(table) == USABLE | OTHERS
    assert {word.text for word in suffixed_words(USABLE | OTHERS)} == set(USABLE)


@pytest.mark.parametrize(
    ("content", "message"), [(b"PK\x03\x04 cut", "damaged"), (b"a\t{(a)}\n<html>", "line 2"), (b"", "no words")]
)
def test_a_bad_copy_of_morpholex_is_explained(tmp_path, content, message):
    (tmp_path / "copy").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_morpholex(tmp_path / "copy")


def test_both_word_studies_take_any_vectors(folder):
    suffixes = public_study("morpholex-suffixes", str(folder / "vectors.txt"))
    assert (len(suffixes), suffixes.attribute_names) == (59, ("-al", "-ic", "-ly", "-ness"))
    assert "'root0al'" in " ".join(suffixes.notes)
    roots = public_study("morpholex-roots", f"static:{folder / 'vectors.txt'}")
    assert roots.attributes.shape == (36, 4 + 12)
    assert roots.describe_attributes(0) == "-al + -ic + -ly + root0"
    assert np.array_equal(roots.embeddings[0], suffixes.embeddings[list(suffixes.ids).index(roots.ids[0])])
    assert roots.provenance["public"] == "morpholex-roots"
    assert roots.provenance["encoder"] == suffixes.provenance["encoder"]


def test_word_vectors_are_not_fetched_unasked(folder, monkeypatch):
    monkeypatch.setattr("composcope.datasets.public_studies.encode", lambda *_, **__: pytest.fail("it went ahead"))
    with pytest.raises(InputError, match=r"1\.7 GB"):
        public_study("morpholex-roots", "static:word2vec-google-news-300")


COMPOUNDS = """c1,c2,stim,correctParse,ratingcmp,ratingC1,ratingC2,isPlural
car,pets,carpets,no,10,10,10,1
sun,light,sunlight,yes,95,90,91,0
sun,light,sunlight,yes,5,5,5,0
null,sets,nullsets,yes,60,,50,1
sun,sets,sunsets,yes,,80,80,1
moon,light,moonlight,yes,90,90,90,0
sun,null,sunnull,yes,1,2,3,0
"""


def test_ladec_keeps_rated_compounds_whose_three_words_have_vectors(folder):
    (folder / "ladec.csv").write_text(COMPOUNDS)
    words = ["sunlight", "nullsets", "sun", "light", "null", "sets", "moonlight", "sunsets", "carpets", "car", "pets"]
    write_vectors(folder / "vectors.txt", words)
    written = np.loadtxt(folder / "vectors.txt", usecols=range(1, 9))
    study = public_study("ladec", str(folder / "vectors.txt"))
    assert list(study.ids) == ["sunlight", "nullsets"]
    assert study.describe_attributes(1) == "c1=null + c2=sets"
    assert study.attribute_columns == ("c1", "c1", "c2", "c2")
    assert [study.columns[name][1] for name in ("ratingcmp", "ratingC1", "plural")] == ["60", "", "yes"]
    np.testing.assert_allclose(study.embeddings, written[:2], atol=1e-6)
    np.testing.assert_allclose(study.parts.slot_vectors(), written[[[2, 4], [3, 5]]], atol=1e-6)
    assert study.notes[0].startswith("2 of the 4 compounds")


@pytest.mark.parametrize(
    ("content", "message"),
    [("<html>", "lacks the columns"), ("", "damaged"), (COMPOUNDS.replace("yes", "no"), "no rated compound")],
)
def test_a_bad_copy_of_ladec_is_explained(folder, content, message):
    (folder / "ladec.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        public_study("ladec", str(folder / "vectors.txt"))


def test_opaque_compounds_are_the_surprising_ones_in_word2vec(shared, monkeypatch):
    monkeypatch.setenv("COMPOSCOPE_DATA", str(shared / "data"))
    study = public_study("ladec", str(shared / "data" / "word2vec-subset.bin.gz"))
    surprise = analyze(study, permutations=0).residuals.set_index("id")["surprise"][study.ids]
    assert len(study) == 1148
    assert spearmanr(surprise, study.columns["ratingcmp"].astype(float)).statistic <= -0.45


def test_dialogues_are_read_from_a_folder_or_a_zip_file(tmp_path):
    def turn(speaker, *slots):
        frames = [{"service": "Music_1", "slots": []}, {"service": "Buses_2", "slots": [{"slot": s} for s in slots]}]
        return {"speaker": speaker, "utterance": "A ticket", "frames": frames}

    turns = [turn("USER", "to", "date"), turn("SYSTEM", "to", "from", "date"), turn("USER", "to", "from", "date")]
    file = tmp_path / "train" / "dialogues_001.json"
    file.parent.mkdir()
    file.write_text(json.dumps([{"dialogue_id": "1_0", "turns": turns}]))
    with zipfile.ZipFile(tmp_path / "sgd.zip", "w") as archive:
        archive.write(file, "train/dialogues_001.json")
    for place in (tmp_path, tmp_path / "sgd.zip"):
        assert read_sgd(place).to_numpy().tolist() == [["1_0:2", "A ticket", "date|from|to", "Buses"]]
    file.write_text("[{")
    with pytest.raises(InputError, match=r"dialogues_001\.json, is damaged"):
        read_sgd(tmp_path)


def test_the_data_page_shows_the_terms_then_builds_a_study(folder):
    app = open_page("Data")
    assert app.button(key="build_public").label == "Download and build the study"
    assert any("Rastogi" in each.value and "261 MB" in each.value for each in app.markdown)
    app.radio(key="public_study").set_value("morpholex-roots").run()
    assert app.button(key="build_public").label == "Build the study"
    app.text_input(key="public_vectors").set_value(str(folder / "vectors.txt")).run()
    app.button(key="build_public").click().run()
    wait_for_form(app, "building")
    assert not checked(app.radio(key="public_study").set_value("ladec").run()).success
    app.radio(key="public_study").set_value("morpholex-roots")
    checked(app.run().button(key="use_public").click().run())
    assert "MorphoLex roots and suffixes: 36 entities" in answer(app)
