"""Text that is not UTF-8."""

import json

import numpy as np
import pandas as pd
import pytest

from composcope import InputError, read_study
from composcope.readers.files.source import HEAD_BYTES
from tests.readers.samples import npy, read, sample, text

DATA = sample()
WORDS = {
    "shift_jis": ["赤い", "青い", "コップ"],
    "cp1251": ["красный", "синий", "чашка"],
    "cp1250": ["żółty", "červený", "kék"],
}


def labelled(words):
    return pd.DataFrame({"id": [f"{words[0]}{i}" for i in range(24)], "kind": np.resize(words, 24)})


@pytest.mark.parametrize("encoding", WORDS)
def test_another_code_page_is_never_garbled_in_silence(encoding):
    try:
        said = " ".join(read(npy(DATA.vectors), text(labelled(WORDS[encoding]), encoding)).notes)
    except InputError as refusal:
        said = str(refusal)
    assert "(--encoding)" in said


@pytest.mark.parametrize("encoding", WORDS)
def test_a_named_encoding_leaves_the_other_file_in_utf_8(encoding, tmp_path):
    table = labelled(WORDS[encoding])
    (tmp_path / "vectors.csv").write_bytes(text(DATA.wide.assign(id=table["id"])))
    (tmp_path / "labels.csv").write_bytes(text(table, encoding))
    study = read_study(tmp_path / "vectors.csv", tmp_path / "labels.csv", encoding=encoding)
    assert (list(study.ids), list(study.columns["kind"]), study.notes) == (list(table["id"]), list(table["kind"]), ())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_only_what_is_not_utf_8_gets_a_note(encoding):
    records = json.dumps(DATA.attributes.to_dict("records"), ensure_ascii=False).encode(encoding)
    glove = DATA.wide.to_csv(sep=" ", header=False, index=False).encode(encoding)
    for files in ((DATA.wide, text(DATA.attributes, encoding)), (DATA.wide, records), (glove, DATA.attributes)):
        DATA.check(study := read(*files))
        assert ["is not UTF-8" in note for note in study.notes] == [True] * ("utf-8" not in encoding)


@pytest.mark.parametrize(
    "words", [["ʃʊɡɚ", "ˈwɔːtɚ", "ŋ̊"], ["😀", "👍🏽", "½"], ["Ġthe", "▁é", "ĠÃ©"], ["بَيْت", "किताब", "đỏ"]]
)
def test_untidy_utf_8_stays_utf_8(words):
    assert list(read(npy(DATA.vectors), labelled(words)).columns["kind"][:3]) == words


def test_large_files_are_judged_whole():
    rows = HEAD_BYTES // 20
    table = pd.DataFrame({"d0": np.arange(rows) / 7, "d1": 0.5, "kind": ["tea"] * (rows - 1) + ["café"]})
    assert read(text(table, "cp1252")).attribute_names == ("kind=café", "kind=tea")
    for shift in range(3):  # the head ends at each byte of a character
        words = "a" * shift + "".join(f"{'語' * 999}{i} {i} 0.5\n" for i in range(400))
        assert len(read(words, f"id,kind\n{'語' * 999}1,a\n{'語' * 999}2,b\n{'語' * 999}399,a")) == 3


def test_faults_are_named():
    with pytest.raises(InputError, match="'klingon' is not an encoding"):
        read(DATA.wide, DATA.attributes, encoding="klingon")
    with pytest.raises(InputError, match="second, line 3, is not valid ascii"):
        read(DATA.wide, b"id,kind\na,x\nb,caf\xe9\n", encoding="ascii")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_with_no_mark_opens_once_it_is_named(encoding):
    with pytest.raises(InputError, match="UTF-16 text with no byte-order mark"):
        read(DATA.wide, text(DATA.attributes, encoding))
    DATA.check(read(DATA.wide, text(DATA.attributes, encoding), encoding=encoding))
