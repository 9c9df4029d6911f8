"""Unusable input gets an error with a place and a remedy. Odd input gets the right result and a warning."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from composcope import InputError, Study, analyze
from tests import reference
from tests.reference import SCORES, all_combinations, planted

U, A = planted()


def changed(matrix, place, value):
    matrix = matrix.astype(float)
    matrix[place] = value
    return matrix


def warning(result, words):
    found = [text for text in result.warnings if words in text]
    assert len(found) == 1, result.warnings
    return found[0]


def assert_nothing_significant(result):
    assert not any(score.p_value <= 0.05 or score.p_matched <= 0.05 for score in result.additivity.values())
    json.dumps(result.to_dict(), allow_nan=False)


ERRORS = {
    "NaN vector": (changed(U, (6, 2), np.nan), A, r"row 7.*NaN.*dimension 2.*remove the entity"),
    "NaN attribute": (U, changed(A, (3, 1), np.nan), r"row 4.*NaN.*'attribute 2'.*remove the entity"),
    "infinity": (changed(U, (0, 0), -np.inf), A, r"row 1.*-inf.*finite"),
    "huge value": (changed(U, (0, 0), 1e200), A, r"row 1.*too large"),
    "mismatched rows": (U[:-1], A, r"119 rows of embeddings and 120 rows of attributes.*same order"),
    "five rows": (U[:5], A[:5], r"only 5 entities.*at least 6"),
    "one row": (U[:1], A[:1], r"only 1 entity\b"),
    "no rows": (U[:0], A[:0], r"shape \(0, 8\)"),
    "two combinations": (U, A[:, :1], r"only 2 combinations.*more attributes"),
    "no attribute set": (U, 0 * A, r"only 1 combination\b"),
    "constant embeddings": (np.full_like(U, 0.1), A, r"constant.*export"),
    "zero embeddings": (0 * U, A, r"constant"),
    "rounding only": (1 + 1e-12 * U, A, r"rounding"),
    "three axes": (U.reshape(120, 2, 4), A, r"shape \(120, 2, 4\)"),
    "ragged": ([[1, 2], [3]], A[:2], r"equal length"),
    "words": (U.astype(str), A, r"real numbers"),
    "complex": (U * 1j, A, r"real numbers"),
    "no attributes": (U, None, r"attributes are missing"),
    "attributes twice": (Study(U, A), A, r"already holds"),
}


@pytest.mark.parametrize("case", ERRORS)
def test_unusable_data(case):
    u, a, message = ERRORS[case]
    with pytest.raises(InputError, match=message):
        analyze(u, a, permutations=0)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("permutations", value) for value in (-1, 9.5, True)],
        *[("blocks", value) for value in ("absent", [1, 2], 3, A)],
        ("k", 0),
        ("seed", -1),
        ("seed", None),
        ("components", 0),
        ("reduction", "svd"),
    ],
)
def test_unusable_settings_are_named(name, value):
    with pytest.raises(InputError, match=name):
        analyze(U, A, **{"permutations": 0, name: value})


@pytest.mark.parametrize("number", [0, 6, 1.5, "1"])
def test_a_component_that_does_not_exist(number):
    with pytest.raises(InputError, match="1 to 5"):
        analyze(U, A, permutations=0).component(number)


@pytest.mark.parametrize("width", [8, 200])
def test_vectors_that_unit_length_makes_equal(width):
    u = np.outer(np.arange(1, 121), np.arange(1, width + 1))
    with pytest.raises(InputError, match="unit length"):
        analyze(u, A, unit_length=True)


def test_repeated_ids_and_unknown_attributes():
    with pytest.raises(InputError, match="'x' occurs more than once"):
        Study(U[:3], A[:3], ids=["x", "y", "x"])
    with pytest.raises(InputError, match="No attribute is called 'colour'"):
        Study(U, A).select(attributes=["colour"])
    with pytest.raises(InputError, match="loosen the filter"):
        Study(U, A).select(rows=np.zeros(120, dtype=bool))


def test_clean_data_has_no_warning():
    assert analyze(U, A, permutations=19).warnings == []


@pytest.mark.parametrize(
    ("column", "words"),
    [
        (np.zeros(120), "Constant attributes: 'attribute 6'"),
        (np.ones(120), "Constant attributes: 'attribute 6'"),
        (A[:, 1], "Duplicate attributes: 'attribute 2 = attribute 6'"),
    ],
)
def test_constant_and_duplicate_attributes(column, words):
    a = np.column_stack([A, column])
    result = analyze(U, a, permutations=19)
    warning(result, words)
    assert_allclose(result.linearity.correlations, reference.correlations(A, U))
    literal = reference.additive_scores(*reference.grouped(a, U), 5)
    assert {key: result.additivity[key].value for key in SCORES} == pytest.approx(literal)


def test_a_constant_measurement_changes_nothing():
    result, plain = (analyze(U, a, permutations=0) for a in (np.column_stack([A, np.full(120, 0.1)]), A))
    warning(result, "Constant attributes")
    assert result.additivity["l2"].value == pytest.approx(plain.additivity["l2"].value)


@pytest.mark.parametrize("unit_length", [False, True])
def test_zero_vectors_have_cosine_zero(unit_length):
    result = analyze(changed(U, 4, 0), A, permutations=19, unit_length=unit_length)
    assert "'entity 5'" in warning(result, "zero vector")
    assert result.residuals["cosine"][4] == 0
    assert all(np.isfinite(score.value) for score in result.additivity.values())


@pytest.mark.parametrize("group", [True, False])
def test_entities_with_no_attribute_are_left_out_and_counted(group):
    a = changed(A, slice(3), 0)
    result, without = analyze(U, a, permutations=0, group=group), analyze(U[3:], A[3:], permutations=0, group=group)
    warning(result, "3 entities have no attribute")
    assert result.additivity["r2"].value == pytest.approx(without.additivity["r2"].value)
    assert result.residuals.sort_index()["l2"].isna().tolist() == [True] * 3 + [False] * 117


@pytest.mark.parametrize(
    ("u", "a", "settings", "words"),
    [
        (U, A, {"group": False}, "no longer tests unseen combinations"),
        (U, A, {"k": 20}, "k = 20 is near the number of rows (31)"),
        (U, A, {"permutations": 18}, "p cannot reach 0.05"),
        (U, A, {"permutations": 0}, "No shuffles"),
        (U[np.arange(120) % 60], A, {}, "the 120 entities count as 60"),
        (U[:8], np.triu(np.ones((8, 8))), {}, "Every row has leverage 1"),
    ],
)
def test_warnings(u, a, settings, words):
    assert warning(analyze(u, a, **{"permutations": 19} | settings), words)


@pytest.mark.parametrize(
    ("a", "blocks", "test"),
    [
        (np.resize(all_combinations(2), (120, 2)), None, "the additive scores"),
        (np.repeat(all_combinations(3)[:6], [1, 2, 4, 8, 16, 89], axis=0), None, "the additive scores"),
        (A, np.arange(120), "the correlations"),
        (A, [str(row) for row in A], "the correlations"),
    ],
)
def test_too_few_rearrangements(a, blocks, test):
    assert test in warning(analyze(U, a, permutations=19, blocks=blocks), "Too few rearrangements")


def test_blocks_that_allow_no_change_give_p_of_one():
    result = analyze(U, A, permutations=39, blocks=[str(row) for row in A], group=False)
    assert "the additive scores" in warning(result, "Too few rearrangements")
    assert (result.linearity.p_values == 1).all()
    assert all(score.p_value == 1 for score in result.additivity.values())


@pytest.mark.parametrize("kinds", [np.eye(4), np.array([[0, 0], [1, 0], [1, 1]])])
def test_an_untestable_design_has_a_reason_in_place_of_scores(kinds):
    a = np.resize(kinds, (120, kinds.shape[1]))
    result = analyze(U + 5 * a[:, :1], a, permutations=39)
    assert warning(result, "Additivity cannot be tested") in repr(result)
    assert all(value is None for score in result.to_dict()["additivity"].values() for value in score.values())
    assert result.linearity.significant >= 1
    assert len(result.residuals) == 120
    assert_nothing_significant(result)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("offset", "centre"), [(0, False), (3, False), (3, True)])
def test_equal_combination_means_have_no_r2_and_nothing_significant(offset, centre, dtype):
    """Members cancel, so the means differ only by rounding."""
    rng = np.random.default_rng(0)
    members = rng.normal(size=(31, 3, 8))
    u = (members - members.mean(axis=1, keepdims=True) + offset).reshape(-1, 8).astype(dtype)
    result = analyze(u, np.repeat(all_combinations(5), 3, axis=0), permutations=99, centre=centre)
    warning(result, "same mean vector")
    assert np.isnan([result.additivity["r2"].value, result.additivity["r2"].p_value]).all()
    assert_nothing_significant(result)


@pytest.mark.parametrize("seed", range(100))
@pytest.mark.slow
def test_tiny_degenerate_studies_give_a_result_or_an_input_error(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(6, 14)
    u = rng.integers(-1, 2, size=(rows, rng.choice([1, 2, 20]))) * (rng.random((rows, 1)) < 0.7)
    a = rng.integers(rng.choice([2, 2, 4]), size=(rows, rng.choice([1, 2, 3, 20])))
    settings = {name: rng.random() < 0.5 for name in ("group", "centre", "unit_length")}
    try:
        result = analyze(u, a, permutations=19, reduction=str(rng.choice(["pca", "random", "none"])), **settings)
    except InputError as error:
        assert any(words in str(error) for words in ("combination", "constant", "rounding"))
        return
    found = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    for score in found["additivity"].values():
        assert score["p_value"] is None if score["value"] is None else 0 < score["p_value"] <= 1
    assert all(0 <= value <= 1 for value in found["linearity"]["correlations"])
    assert len(result.residuals) == len(result.component(1).scores) == rows
