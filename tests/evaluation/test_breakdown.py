"""One entity taken apart, against literal refits and planted wholes."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from composcope import InputError, analyze, load
from composcope.analysis.models.catalogue import FUNCTIONS
from composcope.datasets.known_answer import known_answer
from composcope.evaluation import entity_details
from composcope.evaluation.rewording import score_wording
from tests.analysis.helpers import reordered, texts, world


def vectors_of(study):
    return dict(zip(study.parts.vocabulary, study.parts.vectors, strict=True))


def with_whole(study, entity, vector):
    embeddings = study.embeddings.copy()
    embeddings[entity] = vector
    return study.replace(embeddings=embeddings, parts=study.parts)


@pytest.mark.parametrize("name", ["ridge", "tuned"])
def test_ridge_is_taken_apart_as_a_refit_without_the_row(name):
    result = analyze(known_answer(), permutations=0, residuals_of=name)
    design, anatomy = result.run.design, entity_details.label_anatomy(result, 7)
    others = np.arange(design.rows) != design.row_of[7]
    refit = Ridge(result.run.held_out_by(name).penalty).fit(design.attributes.dense()[others], design.vectors[others])
    assert_allclose(anatomy.attribute_vectors, refit.coef_.T, atol=1e-6)
    assert anatomy.residual @ anatomy.residual == pytest.approx(result.residuals.loc[7, "l2"], rel=1e-5)


def test_a_whole_that_lacks_a_part_is_seen_to():
    study = world("weighted", noise=0.001, dimensions=30)
    study = with_whole(study, 0, 0.9 * vectors_of(study)["n0"] + 1)
    weights = entity_details.part_weights(analyze(study, permutations=0, residuals_of="weighted"), 0)
    assert list(weights["part"]) == ["a0", "n0"]
    assert_allclose(weights[["fitted", "held"]], [[0.2, 0], [0.9, 0.9]], atol=0.01)


def test_an_idiom_is_near_what_it_means_and_its_prediction_near_its_parts():
    study = world("sum", dimensions=60)
    composed, real = entity_details.nearest_to_whole(
        analyze(with_whole(study, 0, vectors_of(study)["n9"]), permutations=0, residuals_of="weighted"), 0
    )
    assert tuple(real.iloc[0]) == ("", "n9", pytest.approx(1))
    assert all({"a0", "n0"} & set(name.split()) for name in composed["name"])
    assert study.ids[0] not in {*composed["id"], *real["id"]}


@pytest.mark.parametrize("name", ["sum", "weighted", "matrices", "lexical"])
def test_a_reworded_phrase_is_composed_again(name):
    study = world("sum", noise=0, dimensions=20)
    known = vectors_of(study) | {"new": np.random.default_rng(1).normal(size=20)}

    def encode(lines):
        return np.array([sum(known[word] for word in line.split()) for line in lines])

    result = analyze(study, permutations=0, residuals_of=name)
    for text in ("a0 n0", "a3 n0", "a0 new", "a0 a3 new"):
        assert score_wording(result, 0, text, encode).squared_error == pytest.approx(0, abs=1e-6)
    with pytest.raises(InputError, match="no score"):
        score_wording(result, 0, "n0", encode)


def test_another_phrase_of_the_study_gets_its_own_held_out_score():
    result = load("phrases", permutations=0, residuals_of="lexical")
    study, ids = result.study, list(result.study.ids)
    known = vectors_of(study) | dict(zip(study.labels, study.embeddings, strict=True))
    wording = score_wording(result, ids.index("white house"), "red flag", lambda x: np.array([known[t] for t in x]))
    cosines = result.residuals.set_index("id")["cosine"]
    assert (wording.cosine, wording.original[0]) == pytest.approx(tuple(cosines[["red flag", "white house"]]), abs=1e-4)


@pytest.mark.parametrize("name", ["weighted", "tuned"])
def test_a_text_of_another_length_is_scored_against_the_sum_of_its_words(name):
    study = load("phrases", permutations=0).study
    entity, rng = list(study.ids).index("red tape"), np.random.default_rng(0)
    known = vectors_of(study) | dict(zip(study.labels, study.embeddings, strict=True))

    def encode(lines):
        return np.array([known.setdefault(line, rng.normal(size=384)) for line in lines])

    result = analyze(study, permutations=0, residuals_of=name)
    found = score_wording(result, entity, "too much paperwork", encode)
    whole, words = known["too much paperwork"], known["too"] + known["much"] + known["paperwork"]
    assert found.cosine == pytest.approx(whole @ words / np.linalg.norm(whole) / np.linalg.norm(words))
    assert "too + much + paperwork" in found.prediction
    swapped = score_wording(result, entity, "blue hat", encode)
    assert swapped.prediction.startswith("blue + hat")
    assert swapped.cosine > 0.85


@pytest.mark.parametrize(
    ("word", "parts"),
    [("carefully", "care + ful + ly"), ("hardful", "hard + ful"), ("swiftly", "swift + ly"), ("table", None)],
)
def test_a_word_is_composed_again_from_its_root_and_suffixes(word, parts):
    study = load("words", permutations=0).study
    known, rng = dict(zip(study.labels, study.embeddings, strict=True)), np.random.default_rng(0)

    def encode(lines):
        return np.array([known.setdefault(line, rng.normal(size=384)) for line in lines])

    score = partial(score_wording, analyze(study, permutations=0), list(study.ids).index("hardly"), word, encode)
    if parts is None:
        with pytest.raises(InputError, match="no score"):
            score()
    else:
        assert score().prediction.startswith(f"{parts},")


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if FUNCTIONS[name].suits(texts().parts)])
def test_a_sentence_scores_as_in_the_table_until_it_is_edited(name):
    study = texts()
    known = vectors_of(study) | {"new": np.ones(6)}

    def encode(lines):
        plain = [np.mean([known[word] for word in line.split()], axis=0) for line in lines]
        return np.where((np.array(lines) == study.labels[0])[:, None], study.embeddings[0], plain)

    result = analyze(study, permutations=0, residuals_of=name)
    assert score_wording(result, 0, study.labels[0], encode).squared_error == pytest.approx(
        result.residuals.loc[0, "l2"]
    )
    assert score_wording(result, 0, "w50 new", encode).cosine > 0.9


def test_a_reworded_text_is_composed_by_a_fit_that_saw_none_of_its_twins():
    study = reordered()
    known, entity = vectors_of(study), len(study) - 1
    moved = with_whole(study, entity - 1, 10 * study.embeddings[entity - 1])

    def encode(lines):
        plain = [np.mean([known[word] for word in line.split()], axis=0) for line in lines]
        return np.where((np.array(lines) == study.labels[entity])[:, None], study.embeddings[entity], plain)

    results = (analyze(each, permutations=0, residuals_of="weighted") for each in (study, moved))
    before, after = (score_wording(each, entity, "w3 w4", encode).squared_error for each in results)
    assert after == pytest.approx(before)
