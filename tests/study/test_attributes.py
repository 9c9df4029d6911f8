"""Sparse attributes, and the columns that they came from."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from composcope import InputError, Study, read_study
from composcope.analysis.attributes import co_occurrence, commonest
from composcope.datasets.built_in import built_in
from composcope.figures import data
from composcope.readers.columns.options import ReadOptions
from composcope.readers.objects import read_objects
from composcope.study.filters import DerivedAttribute, Filter

RNG = np.random.default_rng(0)
U, FLAGS = RNG.normal(size=(24, 3)), RNG.integers(2, size=(24, 5))
ROWS = np.arange(24)


@pytest.mark.parametrize("values", [FLAGS, FLAGS == 1, FLAGS * RNG.normal(size=(24, 5)), 2 * FLAGS.astype("float32")])
@pytest.mark.parametrize(
    "form", [np.asfortranarray, sparse.csr_array, sparse.csc_matrix, sparse.coo_array, sparse.lil_array]
)
def test_every_form_gives_the_same_study(values, form):
    study = Study(U, form(values))
    assert type(study.matrix) is sparse.csr_array
    assert study.matrix.dtype == study.attributes.dtype == (np.uint8 if values.max() == 1 else np.float64)
    np.testing.assert_array_equal(study.attributes, values)
    assert not study.attributes.flags.writeable
    assert not study.matrix.data.flags.writeable
    assert study.digest == Study(U, values.tolist()).digest == pickle.loads(pickle.dumps(study)).digest
    assert study.digest != study.replace(attributes=values[::-1]).digest
    assert study.digest != study.replace(attribute_columns=list("abcde")).digest
    beside_a_table = read_objects(pd.DataFrame(U), form(values), ReadOptions())[0].study
    np.testing.assert_array_equal(beside_a_table.attributes, values)


def test_an_untidy_matrix_is_tidied_in_a_copy():
    given = sparse.csr_array(([0.5, 1, 0.5, 0, 1], [2, 0, 2, 1, 0], [0, 4, 5]), shape=(2, 3))
    matrix = Study(U[:2], given).matrix
    assert (matrix.indices.tolist(), matrix.data.tolist(), matrix.dtype) == ([0, 2, 0], [1, 1, 1], np.uint8)
    assert given.nnz == 5


def test_a_missing_value_is_placed():
    with pytest.raises(InputError, match=r"'entity 4' \(row 4\).*NaN.*'attribute 3'"):
        Study(U, sparse.coo_array(([np.nan], ([3], [2])), shape=(24, 5)))


def test_attributes_are_described():
    study = Study(U[:3], [[1, 0, 2.5] + [0] * 11, [0] * 14, [1] * 14], attribute_names=list("abcdefghijklmn"))
    assert [study.describe_attributes(i) for i in (0, 1)] == ["a + c = 2.5", "no attribute"]
    assert study.describe_attributes(-1) == " + ".join("abcdefghijkl…")


def test_descriptions_agree_with_dense_arithmetic():
    many, measures = np.tile(FLAGS, (40, 1)), FLAGS * U[:, :1]
    np.testing.assert_array_equal(co_occurrence(sparse.csr_array(many, dtype=np.uint8)), many.T @ many)
    np.testing.assert_allclose(co_occurrence(sparse.csr_array(measures)), np.corrcoef(measures.T))
    assert commonest(sparse.csr_array(measures), 1) == FLAGS.sum(axis=0).argmax()


def test_columns_are_inferred_and_follow_the_attributes():
    values = np.column_stack([U[:, 0], np.eye(3)[ROWS % 3], np.eye(2)[ROWS % 2], ROWS < 12, ROWS % 2, ROWS < 5])
    study = Study(U, values, attribute_names=[*"abcdefgh", "size=big"])
    runs = ("attributes 2 to 4",) * 3 + ("attributes 5 to 6",) * 2
    assert study.attribute_columns == ("attributes", *runs, "attributes", "attributes", "size")
    chosen = study.select(rows=[5, 0], attributes=["size=big", "b"])
    assert (chosen.attribute_columns, chosen.attributes.tolist()) == (("size", runs[0]), [[0, 0], [1, 1]])
    found = Filter(("c",), True, found=(DerivedAttribute("odd", ("entity 2",)),)).apply(study)
    assert (found.attribute_columns, found.matrix.dtype) == ((runs[0], "found"), np.uint8)
    assert study.replace(attributes=values[:, :1], attribute_names=["x=1"]).attribute_columns == ("x",)


def test_readers_name_each_column():
    flags = {"soft": ROWS < 5, "left": ROWS < 9, "right": ROWS >= 9, "age=old": ROWS > 20}
    table = pd.DataFrame({"colour": ["red", "blue"] * 12, "tags": ["a|b", "b", "c"] * 8} | flags)
    expected = ("colour",) * 2 + ("tags",) * 3 + ("soft", "left to right", "left to right", "age")
    assert read_objects(U, table, ReadOptions())[0].study.attribute_columns == expected


@pytest.mark.parametrize(
    ("key", "columns"),
    [("requests", {"concepts"}), ("words", {"root", "suffixes"}), ("known", {"size", "colour", "thing"})],
)
def test_built_in_studies_name_their_columns(key, columns):
    assert set(built_in(key).attribute_columns) == columns


def test_labels_are_never_dense(tmp_path):
    rows, width = 30_000, 4_000
    table = pd.DataFrame({"lemma": [f"w{i % width}" for i in range(rows)], "case": ["nom", "acc", "dat"] * 10_000})
    table.to_csv(tmp_path / "a.csv", index=False)
    np.save(tmp_path / "u.npy", RNG.normal(size=(rows, 2)))
    tracemalloc.start()
    study = read_study(tmp_path / "u.npy", tmp_path / "a.csv", roles={"lemma": "category"})
    narrowed = Filter(
        ("case=nom",), False, "case", ("nom", "acc"), found=(DerivedAttribute("odd", ("entity 2",)),)
    ).apply(study)
    assert pickle.loads(pickle.dumps(narrowed)).digest == narrowed.digest
    data.counts(study), data.co_occurrence(study)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert study.matrix.shape == (rows, width + 3)
    assert peak < rows * width / 3
