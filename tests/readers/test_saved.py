"""Saved studies of formats 2 and 3."""

import io
import zipfile

import numpy as np
import pytest

from composcope import InputError, load
from composcope.readers.files.saved import read_workspace
from composcope.readers.files.source import Source
from composcope.settings import Settings
from composcope.study.filters import DerivedAttribute, Filter
from tests.conftest import ROOT
from tests.readers.samples import npy

FORMAT_2 = ROOT / "tests" / "saved" / "format-2.composcope"
WITH_PARTS = FORMAT_2.with_name("format-2-parts.composcope")


def test_a_format_2_file_opens_whole():
    saved = read_workspace(Source.at(FORMAT_2))
    study, rows = saved.study, np.arange(24)
    np.testing.assert_array_equal(study.attributes, np.hstack([np.eye(4)[rows % 4], np.eye(3)[rows % 3]]))
    np.testing.assert_array_equal(study.embeddings, np.sin(np.arange(120).reshape(24, 5) ** 2).round(3))
    assert study.attribute_columns == ("thing",) * 4 + ("colour",) * 3
    assert (study.name, study.ids[0], study.has_ids, study.notes) == ("Format 2", "entity 2", False, ("A note.",))
    assert saved.filter == Filter(("cup",), found=(DerivedAttribute("odd", ("entity 3", "entity 5")),))
    assert saved.settings == Settings(seed=4, standardise=True, blocks="half")
    assert (saved.permutations, saved.flags, saved.entity) == (39, {"entity 3": "check"}, "entity 5")


def with_member(name, change, saved=FORMAT_2):
    stream = io.BytesIO()
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(stream, "w") as new:
        members = {each: old.read(each) for each in old.namelist()}
        members[name] = npy(change(np.load(io.BytesIO(members[name])) if name in members else None))
        for each, content in members.items():
            new.writestr(each, content)
    return Source("s.composcope", stream.getvalue())


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("indices", lambda old: old + 1),
        ("indices", lambda old: old - 1),
        ("indices", lambda old: old * 0),
        ("indices", lambda old: old[::-1]),
        ("indices", lambda old: old + 0.5),
        ("indices", lambda old: old[1:]),
        ("indptr", lambda old: old[:-1]),
        ("indptr", lambda old: np.where(old == 2, 10**9, old)),
        ("indptr", lambda old: np.maximum(old, 1)),
        ("indptr", lambda old: old * 0),
        ("data", lambda old: old.astype(str)),
    ],
)
def test_damaged_attributes_are_refused(part, change):
    with pytest.raises(InputError, match=r"damaged.*indices"):
        read_workspace(with_member(f"attributes.{part}.npy", change))


def test_an_unknown_member_is_ignored():
    assert len(read_workspace(with_member("later.npy", lambda _: np.ones(3))).study) == 24


def test_a_file_with_parts_opens_whole():
    saved = read_workspace(Source.at(WITH_PARTS))
    parts = saved.study.parts
    assert (parts.slots, parts.vocabulary, parts.is_words) == (("left", "right"), tuple("abcde"), False)
    assert parts.sizes.tolist() == [2, 2, 2, 2, 2, 2, 3, 1]
    np.testing.assert_array_equal(parts.vectors, np.sin(np.arange(15).reshape(5, 3) ** 2).round(3))
    np.testing.assert_allclose(sum(parts.slot_vectors()), saved.study.embeddings)
    assert saved.settings.residuals_of == "sum"


@pytest.mark.parametrize(
    ("member", "change"),
    [
        ("vectors", lambda old: old[1:]),
        ("vectors", lambda old: old[:, 1:]),
        ("vectors", lambda old: old.astype(str)),
        ("vectors", lambda old: old * np.nan),
        ("1.indices", lambda old: old + 1),
        ("0.indptr", lambda old: old[:-1]),
        ("0.data", lambda old: -old),
        ("0.data", lambda old: old * np.nan),
    ],
)
def test_damaged_parts_are_refused(member, change):
    with pytest.raises(InputError, match="part"):
        read_workspace(with_member(f"parts.{member}.npy", change, WITH_PARTS))


def test_a_format_3_file_opens_with_its_tests():
    path = FORMAT_2.with_name("format-3.composcope")
    saved = read_workspace(Source.at(path))
    assert (saved.against, saved.adjust_for, saved.swap) == (("rating",), ("length",), ("a", "b"))
    assert {"against", "swap"} <= load(path).to_dict().keys()
    assert "against" not in load(path, against=[]).to_dict()
