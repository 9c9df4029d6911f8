"""What `analyze` accepts and what it hands back."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from composcope import Study, analyze
from composcope.analysis import additivity
from composcope.datasets.built_in import built_in
from composcope.datasets.known_answer import known_answer
from composcope.result import Result
from composcope.settings import Settings
from tests.reference import SCORES, planted

U, A = planted()
NAMES = ["red", "round", "small", "sweet", "wild"]
IDS = [f"item{i}" for i in range(120)]


@pytest.fixture(scope="module")
def result():
    texts = [f"<b>text {i}</b>" for i in range(120)]
    return analyze(Study(U, A, ids=IDS, texts=texts, attribute_names=NAMES), permutations=39)


def assert_same_statistics(found, expected, rtol=1e-7):
    assert_allclose(found.linearity.correlations, expected.linearity.correlations, rtol=rtol)
    for key in SCORES:
        assert_allclose(found.additivity[key].value, expected.additivity[key].value, rtol=rtol)


def test_the_dictionary_is_strict_json(result):
    found = result.to_dict()
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert found["format"] == 1
    sizes = {"entities": 120, "dimensions": 8, "attributes": 5, "combinations": 31, "attribute_rank": 5}
    assert sizes.items() <= found["data"].items()
    for key in ("correlations", "null_mean", "p_values", "held_out"):
        assert found["linearity"][key] == getattr(result.linearity, key).tolist()
    for key in SCORES:
        for field in ("value", "null_mean", "p_value", "p_matched"):
            assert found["additivity"][key][field] == getattr(result.additivity[key], field)


def test_without_shuffles_their_values_are_null():
    found = analyze(U, A, permutations=np.int64(0), k=np.int32(3)).to_dict()
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert found["linearity"]["p_values"] == found["linearity"]["null_mean"] == [None] * 5
    assert found["additivity"]["cosine"]["p_value"] is None
    assert found["additivity"]["cosine"]["value"] > 0.9


def test_the_papers_comparisons(result):
    cosine = result.additivity["cosine"]
    shuffled = cosine.null.mean()
    assert cosine.difference == pytest.approx(cosine.value - shuffled)
    assert cosine.relative == pytest.approx((cosine.value - shuffled) / shuffled)
    assert cosine.normalised == pytest.approx((cosine.value - shuffled) / (1 - shuffled))


def test_tables_name_their_entities_and_attributes(result):
    table = result.residuals.sort_index()
    assert {"id", "text", "cosine", "l2", "rank", "leverage", "size"} <= set(table)
    assert table["id"].tolist() == result.component(1).scores["id"].tolist() == IDS
    assert table["attributes"].tolist() == [" + ".join(np.array(NAMES)[row == 1]) for row in A]
    assert result.attribute_vectors.index.tolist() == result.component(1).attributes["attribute"].tolist() == NAMES


def test_summaries_show_the_scores_and_escape_texts(result):
    for summary in (repr(result.details()), result.details()._repr_html_()):
        assert "Hits@5" in summary
        assert f"{result.additivity['cosine'].value:.3f}" in summary
    assert "<b>text" not in result._repr_html_()


@pytest.mark.parametrize("as_frames", [False, True])
def test_inputs_are_neither_changed_nor_kept(as_frames):
    u, a = U.copy(), A * 2.5
    inputs = (pd.DataFrame(u, copy=False), pd.DataFrame(a, columns=NAMES, copy=False)) if as_frames else (u, a)
    first, second = (analyze(*inputs, permutations=0, centre=True, unit_length=True) for _ in range(2))
    expected = first.extend(19).to_dict()
    assert_array_equal(u, U)
    assert_array_equal(a, A * 2.5)
    u[:], a[:] = 0, 0
    assert second.extend(19).to_dict() == expected


def test_editing_what_a_result_hands_out_does_not_change_the_run():
    first = analyze(U, A, permutations=19)
    expected = first.to_dict()
    linearity = first.linearity
    for values in (linearity.correlations, linearity.null, linearity.held_out, *first.hits_curve):
        with pytest.raises(ValueError, match="read-only"):
            values *= 100
    with pytest.raises(ValueError, match="read-only"):
        first.additivity["cosine"].null.sort()
    assert first.extend(19).to_dict() == expected


@pytest.mark.parametrize(
    ("u", "a"),
    [
        (U.tolist(), A.tolist()),
        (np.asfortranarray(U), np.asfortranarray(A.astype(bool))),
        (U.astype(np.float32), A.astype(np.float32)),
        (U, sparse.csr_array(A)),
        (pd.DataFrame(U), A),
        (U, pd.DataFrame(A, columns=NAMES)),
        (pd.DataFrame(U), pd.DataFrame(A.astype(bool), columns=NAMES)),
        (U, pd.DataFrame({"labels": ["|".join(np.array(NAMES)[row == 1]) for row in A]})),
        (pd.DataFrame(U, index=IDS), pd.DataFrame(A, index=IDS, columns=NAMES)[::-1]),
    ],
)
def test_every_form_of_input_gives_the_same_result(result, u, a):
    assert_same_statistics(analyze(u, a, permutations=0), result, rtol=1e-5)


def test_a_dataframes_categories_become_attributes_and_blocks():
    frame = pd.DataFrame({"colour": np.resize(["red", "blue", "tan"], 120), "shape": np.resize(list("vwxz"), 120)})
    found = analyze(U, frame, permutations=19, blocks="colour")
    expected = analyze(U, pd.get_dummies(frame).to_numpy(), permutations=19, blocks=frame["colour"])
    assert "colour=red" in found.study.attribute_names
    assert_same_statistics(found, expected)
    assert_allclose(found.linearity.null, expected.linearity.null, atol=1e-5)


def test_a_series_of_blocks_follows_its_ids():
    labels = pd.DataFrame(A, index=IDS, columns=NAMES)
    blocks = pd.Series(np.where(A[:, 0], "p", "q"), index=IDS)
    study = analyze(pd.DataFrame(U, index=IDS), labels, permutations=0, blocks=blocks[::-1]).study
    assert study.columns["blocks"].tolist() == blocks[study.ids].tolist()


def test_a_column_of_blocks_stays_with_its_rows_through_a_join():
    labels = pd.DataFrame(A, columns=NAMES).assign(id=IDS, topic=np.where(A[:, 0], "p", "q"))
    labels = labels[::-1].reset_index(drop=True)
    result = analyze(pd.DataFrame(U, index=IDS), labels, permutations=0, blocks=labels["topic"])
    expected = labels.set_index("id")["topic"][result.study.ids]
    assert result.study.columns[result.settings.blocks].tolist() == expected.tolist()


def test_the_order_of_rows_and_attributes_does_not_matter(result):
    assert_same_statistics(analyze(U[::-1], A[::-1, ::-1], permutations=0), result)


def test_selecting_from_a_study(result):
    rows = A[:, 0] == 1
    part = result.study.select(rows=rows, attributes=["wild", "round", "small"])
    assert part.ids.tolist() == np.array(IDS)[rows].tolist()
    assert_same_statistics(analyze(part, permutations=0), analyze(U[rows], A[rows][:, [4, 1, 2]], permutations=0))


def test_a_study_is_frozen_and_its_digest_follows_its_content(result):
    study = result.study
    with pytest.raises(ValueError, match="read-only"):
        study.embeddings[0, 0] = 1
    assert pickle.loads(pickle.dumps(study)).digest == study.digest
    changes = {"embeddings": U + 1, "attributes": 1 - A, "ids": IDS[::-1], "texts": None, "columns": {"c": IDS}}
    assert len({study.digest, *(study.replace(**{key: value}).digest for key, value in changes.items())}) == 6


@pytest.mark.parametrize("name", ["known", "phrases", "sampled"])
def test_another_seed_on_the_same_fit_equals_a_fresh_analysis(name, monkeypatch):
    if name == "sampled":  # the seed picks the rows that are ranked
        monkeypatch.setattr(additivity, "GRAM_ROWS", 50)
        monkeypatch.setattr("composcope.evaluation.run.GRAM_ROWS", 50)
        monkeypatch.setattr(additivity, "SAMPLED_QUERIES", 30)
    study = built_in("phrases" if name == "phrases" else "known")
    first = analyze(study, permutations=19, k=40)
    before = first.to_dict(), first.residuals
    twin = Result(first.run.with_settings(Settings(seed=7, k=2)), 0).extend(39)
    fresh = analyze(study, permutations=39, seed=7, k=2)
    assert twin.run.cca is first.run.cca
    assert (twin.run.residuals is first.run.residuals) == (name != "sampled")
    assert twin.to_dict() == fresh.to_dict()
    pd.testing.assert_frame_equal(twin.residuals, fresh.residuals)
    assert first.to_dict() == before[0]


def test_another_k_on_the_same_fit_equals_a_fresh_analysis():
    first = analyze(known_answer(), permutations=19, k=40)
    before = first.to_dict(), first.residuals
    twin = Result(first.run.with_settings(Settings(k=2)), 0).extend(39)
    fresh = analyze(known_answer(), permutations=39, k=2)
    assert twin.to_dict() == fresh.to_dict()
    pd.testing.assert_frame_equal(twin.residuals, fresh.residuals)
    assert first.to_dict() == before[0]
