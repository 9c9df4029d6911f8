"""Each claim that a lesson makes, held against its numbers."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from composcope.datasets.built_in import built_in, data_folder
from composcope.encoders.encode import encode
from composcope.encoders.spec import Encoder
from composcope.errors import InputError
from composcope.lessons import (
    adding,
    binding,
    idioms,
    interactions,
    noise,
    offset,
    order,
    phrases,
    playground,
    shuffling,
)
from composcope.lessons.script import scripts


def test_each_lesson_waits_for_its_move_and_then_answers_with_one_of_its_options():
    drawn = shuffling.built_in_shuffles()
    lessons = [
        (lambda parts: adding.outcome(parts, adding.nearest(parts)), adding.START, adding.GOAL, "first"),
        (lambda count: shuffling.outcome(drawn, count), 19, 20, "none"),
        (noise.outcome, 29, 30, "perfect"),
        (offset.outcome, 3.75, 4, "high"),
        (idioms.outcome, "phrase", "paraphrase", "lower"),
        (order.outcome, "reworded", "swapped", "swapped"),
        (interactions.outcome, 0.1, 0.2, "weaker"),
        (binding.outcome, "shape", "swapped", "half"),
    ]
    for script, (outcome, before, after, answer) in zip(scripts().values(), lessons, strict=True):
        assert outcome(before).answer is None
        assert outcome(after).answer == answer
        assert answer in script.options


def test_parts_point_to_a_hidden_phrase():
    places = np.array([adding.place(adding.nearest(words), " ".join(words)) for words in phrases.OBJECTS])
    assert (places == 1).all()


def test_the_hidden_phrase_takes_no_part_in_its_sum(monkeypatch):
    names, has, known = adding._objects()
    before, spoiled = adding.nearest(adding.GOAL), known.copy()
    spoiled[names.index("tiny red car")] *= -1
    monkeypatch.setattr(adding, "_objects", lambda: (names, has, spoiled))
    pd.testing.assert_series_equal(adding.nearest(adding.GOAL).drop("tiny red car"), before.drop("tiny red car"))


def test_wrong_labels_score_well_above_zero_and_below_the_true_ones():
    drawn = shuffling.built_in_shuffles()
    assert drawn.null.mean() == pytest.approx(6 / 15, abs=0.02)  # the fit's share of the degrees of freedom
    assert 0.1 < drawn.null.min() < drawn.null.max() < drawn.real
    assert "p = 0.048" in shuffling.outcome(drawn, 20).sentence


def test_a_shuffle_scores_as_refitting_does_and_noise_does_not_beat_it():
    names = shuffling.built_in_shuffles().names
    vectors = np.random.default_rng(1).normal(size=(16, 30))
    drawn = shuffling.shuffles(names, vectors)
    table = (vectors - vectors.mean(axis=0))[drawn.orders[7]].reshape(4, 4, -1)
    fitted = table.mean(axis=0, keepdims=True) + table.mean(axis=1, keepdims=True)
    assert drawn.null[7] == pytest.approx(np.square(fitted).sum() / np.square(table).sum())
    assert shuffling.outcome(drawn, 20).answer != "none"


def test_noise_fits_perfectly_and_is_useless_on_new_people():
    table = noise.correlations(noise.MAX_DIMENSIONS)
    assert table["fitted"][1] < 0.25
    assert (np.diff(table["fitted"]) > -1e-9).all()
    np.testing.assert_allclose(table["fitted"].loc[noise.PEOPLE - 1 :], 1)
    assert table["new"].abs().max() < 0.08


def test_an_offset_or_no_training_makes_unrelated_sentences_look_alike():
    plain = offset.means(offset.pairs(0))
    assert plain[offset.UNRELATED] < 0.3 < 0.6 < plain[offset.SAME]
    assert offset.means(offset.pairs(offset.GOAL))[offset.UNRELATED] > 0.9
    assert offset.means(offset.pairs(0, untrained=True))[offset.UNRELATED] > 0.9


def test_idioms_stay_near_their_words_and_part_from_their_meaning():
    idiom, literal = idioms.by_kind("phrase")
    assert min(idiom.min(), literal.min()) > 0.7
    assert abs(literal.mean() - idiom.mean()) < 0.05
    idiom, literal = idioms.by_kind("paraphrase")
    assert literal.mean() - idiom.mean() > 0.2
    assert (idiom[:, None] < literal).mean() > 0.9
    for phrase, _, paraphrase in phrases.compounds().to_numpy():
        assert not set(phrase.split()) & set(paraphrase.split())


def test_the_idiom_measure_follows_peoples_ratings_and_the_obvious_one_does_not(shared, minilm):
    rated = pd.read_csv(shared / "data" / "nctti_data_en.tsv", sep="\t").dropna(subset=["CompType", "Synonyms"])
    compounds, meanings = list(rated["compound"]), list(rated["Synonyms"].str.split(";").str[0])

    def agreement(targets):
        scores = idioms.against_words(compounds, targets, lambda texts: encode(minilm, texts, cache=False).vectors)
        return spearmanr(scores, rated["CompType"]).statistic

    paraphrase, obvious = agreement(meanings), agreement(compounds)
    assert len(rated) >= 270
    assert paraphrase >= 0.55
    assert abs(obvious) < 0.2


def test_order_is_hardly_noticed_and_an_opposite_is_often_nearer_than_a_rewording():
    table = order.cosines()
    assert table["swapped"].mean() > 0.95
    assert (table["swapped"] > table["reworded"]).all()
    assert (table["negated"] > table["reworded"]).mean() >= 0.5


def test_weak_interactions_flip_the_verdict_while_the_sum_still_beats_guessing():
    table = interactions.fits(interactions.STRENGTHS[-1])
    assert table["verdict"][0] == "no"
    assert table["share"][0] < 0.01
    assert table["share"].is_monotonic_increasing
    assert (table["verdict"].loc[0.2:] == "yes").all()
    assert (((table["p"] <= 0.05) & (table["share"] >= 0.01)) == (table["verdict"] == "yes")).all()
    assert table["sum"].is_monotonic_decreasing
    assert table["sum"].min() > 0.2


def test_the_playgrounds_pairs_were_never_seen_together():
    study, strangers = built_in("requests"), playground.unseen_partners()
    has = pd.DataFrame(study.attributes == 1, columns=list(study.attribute_names))
    assert not any((has[first] & has[second]).any() for first in strangers for second in strangers[first])
    first, second = playground.DEFAULT_PAIR
    assert second in strangers[first]
    assert "Has neither" not in set(playground.unseen_pair(first, second)[0]["kind"])
    shown = playground.unseen_pair(first, second, phrases.vectors(["red car"])[0])[0]
    assert list(shown["text"])[playground.SHOWN :] == ["Your request"]


@pytest.mark.parametrize("words", [[], ["cup"], list("abcdefghi")])
def test_too_few_or_too_many_words_are_explained(words):
    with pytest.raises(InputError, match="with commas"):
        shuffling.phrases_of(words)
    with pytest.raises(InputError, match="Give 2 to 8"):
        playground.parse_sum(" + ".join(words))


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("king-man+woman", "king − man + woman"),
        ("king − man + woman = ?", "king − man + woman"),
        ("ice-cream + hot dog", "ice-cream + hot dog"),
        ("royal, woman", "royal + woman"),
        ("-man +king", "− man + king"),
    ],
)
def test_a_sum_is_read_as_it_was_meant(typed, read):
    assert playground.format_sum(playground.parse_sum(typed)) == read


@pytest.mark.parametrize("typed", ["sun +", "sun + + moon", "2 * sun + moon", "print(1) + a", "sun - Sun"])
def test_a_sum_that_cannot_be_used_is_explained(typed):
    with pytest.raises(InputError, match=r"such as king|leaves nothing"):
        playground.nearest_words(playground.parse_sum(typed), None)


def test_the_example_sums_need_no_model_and_leave_out_their_own_words():
    found = [playground.nearest_words(playground.parse_sum(typed), None)[0] for typed in playground.EXAMPLES]
    assert [each.index[0] for each in found] == ["sunflower", "queen", "Rome", "kitten", "flying"]
    assert not {"king", "kings", "man", "woman"} & set(found[1].index)


def test_the_vocabularys_vectors_are_those_of_its_words(minilm):
    words = phrases.vocabulary()
    assert len({word.lower() for word in words}) == len(words)
    np.testing.assert_allclose(phrases.vocabulary_vectors()[::20], encode(minilm, words[::20]).vectors, atol=3e-3)


def test_an_own_idiom_is_judged_against_what_any_words_score_with_its_meaning(minilm):
    def tried(phrase, meaning, target="paraphrase"):
        return idioms.try_own(phrase, meaning, target, lambda texts: encode(minilm, texts).vectors)

    score, said = tried("piece of cake", "easy task")
    assert score < idioms.by_kind("paraphrase")[1].mean() - 0.1  # the chart agrees with the sentence
    assert "more like an idiom" in said
    assert "more like an idiom" in tried("kick the bucket", "die")[1]
    assert "more like a literal" in tried("kick the ball", "strike a football")[1]
    assert "both have 'cake'" in tried("piece of cake", "some cake")[1]
    assert "does not say which" in tried("piece of cake", "easy task", "phrase")[1]


@pytest.mark.parametrize("name", ["trained", "untrained"])
def test_the_stored_vectors_are_small_and_are_those_of_the_texts(name, minilm):
    texts, untrained = phrases.needed_texts()[name], name == "untrained"
    fresh = encode(Encoder(minilm, untrained=untrained), texts[::7], cache=False).vectors
    np.testing.assert_allclose(phrases.vectors(texts, untrained=untrained)[::7], fresh, atol=1e-5)
    assert sum(path.stat().st_size for path in data_folder("lessons").iterdir()) <= 900_000
