"""What people hold in Python."""

from collections import deque

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from gensim.models import KeyedVectors, Word2Vec
from scipy import sparse

from composcope import InputError, analyze
from tests.readers.samples import sample

DATA = sample()
LABELS = DATA.labels[["colour", "thing"]]
RECORDS = LABELS.to_dict("records")
PAIRS = LABELS.to_numpy().tolist()
EXACT = np.random.default_rng(0).normal(size=DATA.vectors.shape).astype(np.float32)  # printing would round these


def study_of(*given, **options):
    return analyze(*given, permutations=0, **options).study


def keyed_vectors():
    words = KeyedVectors(EXACT.shape[1])
    words.add_vectors(["unused", *DATA.ids], np.vstack([EXACT[:1] + 1, EXACT]))
    return words


def model():
    held = Word2Vec()
    held.wv = keyed_vectors()
    return held


def tensors():
    return list(torch.tensor(EXACT, requires_grad=True) * 1)


def assert_labels(study):
    names = np.array([name.rpartition("=")[2] for name in study.attribute_names])
    assert [set(names[row == 1]) for row in study.attributes] == list(map(set, PAIRS))


WITH_IDS = {
    "dict": lambda: dict(zip(DATA.ids, EXACT, strict=True)),
    "larger dict of lists": lambda: dict(zip(["id", *DATA.ids], [EXACT[0], *EXACT.tolist()], strict=True)),
    "dict of batches of one": lambda: dict(zip(DATA.ids, torch.tensor(EXACT[:, None]), strict=True)),
    "dict of columns": lambda: {"id": DATA.ids} | {f"d{j}": column for j, column in enumerate(EXACT.T)},
    "KeyedVectors": keyed_vectors,
    "Word2Vec": model,
    "column of tensors": lambda: pd.DataFrame({"id": DATA.ids, "embedding": pd.Series(tensors(), dtype=object)}),
    "Series of vectors": lambda: pd.Series(list(EXACT), DATA.ids),
    "records": lambda: [{"id": name, "embedding": row} for name, row in zip(DATA.ids, EXACT, strict=True)],
    "polars": lambda: pl.DataFrame({"id": DATA.ids, "embedding": EXACT}),
    "Arrow": lambda: pa.table({"id": DATA.ids, "embedding": list(EXACT)}),
}
IN_ORDER = {
    "tensors": tensors,
    "batches of one": lambda: [each[None] for each in tensors()],
    "values of a column": lambda: pd.Series(list(EXACT)).values,
    "lists in a column": lambda: pd.Series(EXACT.tolist()).to_numpy(),
    "dict in order": WITH_IDS["dict"],
    "dict of columns": lambda: {f"d{j}": column for j, column in enumerate(EXACT.T)},
    "polars Series": lambda: pl.Series(EXACT),
    "Arrow column": lambda: pa.chunked_array([list(EXACT)]),
}
LABELS_IN_ORDER = {
    "sets": lambda: list(map(set, PAIRS)),
    "lists": lambda: PAIRS,
    "tuples": lambda: tuple(map(tuple, PAIRS)),
    "strings": lambda: ["|".join(pair) for pair in PAIRS],
    "records": lambda: RECORDS,
    "array of strings": LABELS.to_numpy,
    "Series of dicts": lambda: pd.Series(RECORDS),
    "Series of sets": lambda: pd.Series(map(frozenset, PAIRS)),
    "dict of columns": lambda: LABELS.to_dict("list"),
    "to_dict()": LABELS.to_dict,
    "polars": lambda: pl.DataFrame(RECORDS),
    "Arrow": lambda: pa.Table.from_pylist(RECORDS),
}
LABELS_BY_ID = {"sets": list(map(set, PAIRS)), "lists": PAIRS, "records": RECORDS, "text": map("; ".join, PAIRS)}


@pytest.mark.parametrize("form", WITH_IDS)
def test_vectors_with_ids_are_joined_and_exact(form):
    study = study_of(WITH_IDS[form](), LABELS.assign(id=DATA.ids)[::-1])
    assert list(study.ids) == DATA.ids
    np.testing.assert_array_equal(study.embeddings, EXACT)
    assert_labels(study)


@pytest.mark.parametrize("form", IN_ORDER)
def test_vectors_in_order_are_exact(form):
    for attributes in (LABELS, pd.get_dummies(LABELS).to_numpy()):
        np.testing.assert_array_equal(study_of(IN_ORDER[form](), attributes).embeddings, EXACT)


def test_bfloat16_keeps_its_values():
    rows = torch.tensor(EXACT).bfloat16()
    for given in (list(rows), pd.DataFrame({"embedding": pd.Series(list(rows), dtype=object)})):
        np.testing.assert_array_equal(study_of(given, LABELS).embeddings, rows.float())


@pytest.mark.parametrize("form", LABELS_IN_ORDER)
def test_labels_in_order(form):
    assert_labels(study_of(EXACT, LABELS_IN_ORDER[form]()))


@pytest.mark.parametrize("form", LABELS_BY_ID)
def test_labels_under_each_id_are_joined(form):
    by_id = dict(reversed(list(zip(DATA.ids, LABELS_BY_ID[form], strict=True))))
    assert_labels(study_of(keyed_vectors(), by_id))
    assert_labels(study_of(pd.DataFrame(EXACT, DATA.ids), pd.Series(by_id)))


def test_single_labels_and_class_numbers():
    assert len(study_of(EXACT, list(LABELS["colour"])).attribute_names) == 4
    classes = [[i % 3, 7] if i % 2 else [i % 3] for i in range(24)]
    assert study_of(EXACT, classes).attribute_names == ("0", "1", "2", "7")


@pytest.mark.parametrize("table", [pl.DataFrame, pa.table])
def test_a_numeric_id_is_no_dimension(table):
    numbers = np.arange(24) * 7
    vectors = table({"id": numbers} | {f"d{j}": column.copy() for j, column in enumerate(EXACT.T)})
    study = study_of(vectors, table(LABELS.assign(id=numbers)[::-1].to_dict("list")))
    np.testing.assert_array_equal(study.embeddings, EXACT)
    assert_labels(study)


@pytest.mark.parametrize("names", [("sentence", "position"), (None, None)])
def test_a_multi_index_is_a_key(names):
    index = pd.MultiIndex.from_product([range(4), range(6)], names=names)
    study = study_of(pd.DataFrame(EXACT, index), LABELS.set_axis(index).sample(frac=1, random_state=0))
    np.testing.assert_array_equal(study.embeddings, EXACT)
    assert_labels(study)


def test_parts_take_their_vectors_from_the_same_words():
    rng = np.random.default_rng(0)
    words = {word: rng.normal(size=5) for word in np.unique(PAIRS)}
    words |= {a + b: words[a] + words[b] for a, b in PAIRS}
    table = LABELS.assign(id=[a + b for a, b in PAIRS])
    functions = analyze(words, table, parts="colour,thing", permutations=0).functions.table()
    assert functions.loc["sum", "r2"] == pytest.approx(1)


def test_a_path_goes_with_an_object(tmp_path):
    LABELS.to_csv(tmp_path / "labels.csv", index=False)
    np.save(tmp_path / "vectors.npy", EXACT)
    assert_labels(study_of(EXACT, tmp_path / "labels.csv"))
    assert_labels(study_of(tmp_path / "vectors.npy", PAIRS))


def test_a_vector_of_another_shape_is_named():
    with pytest.raises(InputError, match=r"'row 3' has shape \(2, 4\).*pooled"):
        study_of([torch.ones(4), torch.ones(4), torch.ones(2, 4)], ["a", "b", "a"])
    with pytest.raises(InputError, match=f"'{DATA.ids[5]}' has shape"):
        study_of(WITH_IDS["dict"]() | {DATA.ids[5]: EXACT[5, :2]}, DATA.attributes)


UNUSABLE = [
    *(3, 2.5, object(), b"bytes", {1, 2}, print, int, iter([]), [], {}, (), [[]], [None], [{}], [set()], {"a": None}),
    *({"a": {}}, {"a": [1], "b": [1, 2]}, [[1, 2], 3], [object()] * 24, deque([1]), np.float64(1), np.array("a")),
    *(np.ones((24, 2), complex), np.empty((0, 3)), np.ones((2, 2, 2, 2)), np.ones(24, "datetime64[s]")),
    *(torch.tensor(1.0), torch.ones(24, 2, device="meta"), torch.ones(24, 2, dtype=torch.complex64)),
    *(pd.DataFrame(), pd.Series([]), pl.DataFrame(), pl.LazyFrame({"a": [1]}), pa.table({}), sparse.csr_array((0, 0))),
]


@pytest.mark.parametrize("unusable", UNUSABLE, ids=range(len(UNUSABLE)))
def test_anything_else_is_an_input_error(unusable):
    for given in ((unusable,), (unusable, LABELS), (unusable, np.eye(24)), (EXACT[:23], unusable)):
        with pytest.raises(InputError):
            study_of(*given)
    with pytest.raises(InputError):
        study_of(unusable, encoder="static:none")
