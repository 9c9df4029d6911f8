"""Saved studies of format 2."""

import io
import zipfile

import numpy as np
import pytest

from composcope import InputError
from composcope.readers.files.saved import read_workspace
from composcope.readers.files.source import Source
from composcope.study.filters import Filter, Found
from composcope.study.settings import Settings
from tests.conftest import ROOT
from tests.readers.samples import npy

FORMAT_2 = ROOT / "tests" / "saved" / "format-2.composcope"


def test_a_format_2_file_opens_whole():
    saved = read_workspace(Source.at(FORMAT_2))
    study, rows = saved.study, np.arange(24)
    np.testing.assert_array_equal(study.attributes, np.hstack([np.eye(4)[rows % 4], np.eye(3)[rows % 3]]))
    np.testing.assert_array_equal(study.embeddings, np.sin(np.arange(120).reshape(24, 5) ** 2).round(3))
    assert study.attribute_columns == ("thing",) * 4 + ("colour",) * 3
    assert (study.name, study.ids[0], study.has_ids, study.notes) == ("Format 2", "entity 2", False, ("A note.",))
    assert saved.filter == Filter(("cup",), found=(Found("odd", ("entity 3", "entity 5")),))
    assert saved.settings == Settings(seed=4, standardise=True, blocks="half")
    assert (saved.permutations, saved.flags, saved.entity) == (39, {"entity 3": "check"}, "entity 5")


def with_member(name, change):
    stream = io.BytesIO()
    with zipfile.ZipFile(FORMAT_2) as old, zipfile.ZipFile(stream, "w") as new:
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
