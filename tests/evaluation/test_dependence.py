"""Labels that belong to a word are tested among words. `python -m benchmarks.controls` has more draws."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from composcope import analyze, load, read_study
from composcope.analysis.shuffles import UnitShuffler
from composcope.datasets.known_answer import known_answer
from composcope.sections import linearity
from tests.worlds import labelled_words, random_labels


def verdicts(study, words, draws):
    labelled = (random_labels(study, words, np.random.default_rng(i), (3, 3, 2)[: 2 + i % 2]) for i in range(draws))
    return np.array([[each.answer for each in analyze(one, permutations=19).verdict] for one in labelled])


def test_units_move_whole_within_their_size_and_block_and_in_any_order():
    units, blocks = np.array([0, 1, 0, 1, 2, 3, 3, 4]), np.array([0, 0, 0, 0, 0, 1, 1, 0])
    orders = UnitShuffler(units, blocks, 0, np.arange(8)).draw(0, 1600)
    assert (np.sort(orders) == np.arange(8)).all()
    assert (blocks[orders] == blocks).all()
    assert (units[orders[:, [0, 1, 5]]] == units[orders[:, [2, 3, 6]]]).all()
    counts = Counter(map(tuple, orders))
    assert len(counts) == 2 * 2 * 2**3  # two pairs, two singles, and the order within three pairs
    assert max(counts.values()) < 3 * min(counts.values())


def test_the_shuffles_of_words_fire_at_their_level():
    p_values = [
        analyze(labelled_words(np.random.default_rng(seed)), permutations=19, seed=seed).linearity.p_values[0]
        for seed in range(40)
    ]
    assert np.mean(np.array(p_values) <= 0.05) <= 0.1


@pytest.mark.parametrize("words", [[], ["noun"], ["noun", "adjective"]])
@pytest.mark.slow
def test_random_labels_on_phrases_seldom_get_a_yes(words):
    assert (verdicts(load("phrases", permutations=0).study, words, 10) == "yes").sum(axis=0).max() <= 1


def test_a_real_property_of_a_few_words_is_still_found():
    study = load("who", permutations=0).study
    is_person = np.isin(
        study.columns["subject"], ["boy", "girl", "teacher", "doctor", "farmer", "king", "queen", "thief"]
    )
    assert 0.3 < is_person.mean() < 0.7
    has = np.column_stack([is_person, ~is_person, study.select(attributes=["verb=chased"]).attributes])
    result = analyze(
        study.replace(attributes=has, attribute_names=["a=person", "a=animal", "b=chased"]), permutations=19
    )
    assert ("subject", ("a",)) in [(words.name, words.columns) for words in result.run.dependence.words]
    assert result.variance["p_value"][0] <= 0.05
    assert linearity.answer(result).startswith("Yes")


def test_another_name_for_an_attribute_or_a_combination_is_no_word():
    study = known_answer()
    cells = [name.rpartition(" ")[0] for name in study.ids]
    renamed = study.replace(columns={"cell": cells, "object": study.columns["thing"]})
    for narrowed in (renamed, renamed.select(attributes=study.attribute_names[:-2])):
        assert [words.name for words in analyze(narrowed, permutations=0).run.dependence.words] in ([], ["cell"])
        assert [each.answer for each in analyze(narrowed, permutations=19).verdict[:3]] == ["yes"] * 3


def test_puds_verbs_are_related_to_their_features_and_not_to_random_labels_of_lemmas(shared, minilm):
    study = read_study(shared / "data" / "en_pud-ud-test.conllu", encoder=minilm, where="upos=VERB")
    result = analyze(study, permutations=19)
    assert (result.verdict[0].answer, result.run.dependence.unit_name) == ("yes", "lemma")
    assert (verdicts(study, ["lemma"], 10) == "yes").sum(axis=0).max() <= 1


def test_blank_cells_do_not_make_a_column_of_two_values_one_of_words():
    rows = [(f"v{i}", form) for i in range(30) for form in ("base", "past", "ing")]
    table = pd.DataFrame(rows, columns=["lemma", "form"])
    table["past"] = [("regular", "irregular")[i % 2] if form == "past" else "" for i, (_, form) in enumerate(rows)]
    result = analyze(np.random.default_rng(0).normal(size=(90, 8)), table, against="past", permutations=0)
    assert result.run.dependence.words == ()
