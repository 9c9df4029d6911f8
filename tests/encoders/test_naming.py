"""Naming what a model adds to the parts of a whole."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from composcope import InputError, Study, analyze, design, encode, load, naming
from composcope.analysis.failures.naming import Vocabulary, inflections, pair_interactions, parts_in_plane
from composcope.datasets.built_in import built_in
from composcope.encoders import vocabulary
from composcope.encoders.spec import Encoder
from composcope.export import outputs
from composcope.export.report import report_html
from composcope.lessons import idioms
from tests.encoders.helpers import run, serving

LETTERS = "bcdfghjklmnpqrstvwxz"
WORDS = [f"{a}o{b}a" for a in LETTERS for b in LETTERS]


@pytest.fixture
def compounds(tmp_path):
    """A file of vectors with an offset, in which each compound is the sum of its parts, and one holds a third word."""
    rng = np.random.default_rng(0)
    vectors = dict(zip(WORDS, rng.normal(size=(len(WORDS), 60)) + 2, strict=True))
    table = pd.DataFrame([(a + b, a, b) for a in WORDS[:6] for b in WORDS[6:12]], columns=["word", "c1", "c2"])
    vectors |= {word: vectors[a] + vectors[b] + rng.normal(0, 0.2, 60) for word, a, b in table.to_numpy()}
    vectors[table["word"][7]] += vectors[WORDS[100]]
    lines = (f"{word} {' '.join(map(str, row))}\n" for word, row in vectors.items())
    (tmp_path / "v.vec").write_text("".join(lines))
    table.to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "v.vec", tmp_path / "t.csv", table["word"][7]


def test_the_ranking_is_that_of_a_plain_projection():
    rng = np.random.default_rng(0)
    vectors, whole, parts = rng.normal(size=(400, 30)) + 1, rng.normal(size=30), rng.normal(size=(3, 30))
    words, mean = Vocabulary(WORDS, vectors), vectors.mean(axis=0)
    basis = np.linalg.qr(np.vstack([parts, mean]).T)[0]
    left = whole - basis @ basis.T @ whole
    cosines = {
        w: (v - mean) @ left / np.linalg.norm(v - mean) / np.linalg.norm(left)
        for w, v in zip(WORDS, vectors, strict=True)
    }
    first, *rest = sorted(cosines, key=cosines.get, reverse=True)[:4]
    (ranking,) = words.rank(words.leftover(whole, parts)[None], [[f"{first}s"]], 3)
    assert dict(ranking) == pytest.approx({word: cosines[word] for word in rest}, abs=1e-5)


def test_inflections_are_left_out_but_not_words_that_begin_alike():
    assert {"base", "bases", "based"} <= inflections("basing")
    assert {"city", "stop"} <= inflections("cities") | inflections("stopped")
    assert "basin" not in inflections("basing")


def test_a_planted_word_is_named_and_exact_sums_are_not(compounds):
    vectors, table, planted = compounds
    result = analyze(vectors, table, parts="c1,c2", permutations=0, explain_with=f"static:{vectors}")
    assert result.explain(planted).name == WORDS[100]
    names = result.residuals.set_index("id")["adds"]
    assert (names.drop(planted) != "").mean() <= 0.1
    printed = json.loads(
        run(
            "analyze", vectors, table, "--parts=c1,c2", "--permutations=0", "--json", f"--explain-with=static:{vectors}"
        ).stdout
    )
    assert printed["explanations"] == result.to_dict()["explanations"]
    assert printed["explanations"][0]["words"][0]["word"] == WORDS[100]


def test_a_missing_or_wrong_model_is_refused_with_the_remedy(compounds, glove):
    vectors, table, planted = compounds
    result = analyze(vectors, table, parts="c1,c2", permutations=0, explain=True)
    assert any("not named" in warning and "--explain-with" in warning for warning in result.warnings)
    other = result.study.replace(embeddings=result.study.embeddings[::-1], parts=result.study.parts)
    with pytest.raises(InputError, match="does not give the vectors"):
        analyze(other, permutations=0).explain(planted, f"static:{vectors}")
    with pytest.raises(InputError, match="generated"):
        load("known", permutations=0).explain(built_in("known").ids[0])


def test_a_hosted_model_spends_nothing_until_it_is_named_again(monkeypatch):
    table = design("{a} {b}", a="red blue green", b="car house tree")
    with serving(monkeypatch) as server:
        result = analyze(table, encoder="openai:m", parts="a,b", permutations=0)
        paid = len(server.paid)
        with pytest.raises(InputError, match="may cost money"):
            result.explain("red car")
        assert len(server.paid) == paid
        monkeypatch.setattr(naming, "words_of_model", lambda *_: WORDS)
        assert result.explain("red car", "openai:m").parts == ("red", "car")
        assert set(WORDS) <= set(server.paid)


def test_white_house_adds_presidential_in_every_output_without_torch():
    result = load("phrases", permutations=0)
    assert result.explain("white house").equation == "white house = white + house + presidential"
    assert "No word describes" in result.explain("red flag").sentence
    for text in (repr(result), report_html(result), outputs.tables(result)["entities"]().to_csv()):
        assert "presidential" in text
    assert "washing" in list(load("requests", permutations=0).clusters["towards"])
    program = (
        "import sys, composcope; repr(composcope.load('words', permutations=0)); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_no_obscenity_can_be_a_name():
    words = set(vocabulary.stored_vocabulary()[0])
    assert not words & {"fuck", "shit", "porn", "bitch"}
    assert {"assembly", "cocktail", "essex"} <= words


def test_the_stored_vocabulary_is_the_models_own(minilm):
    words = vocabulary.stored_vocabulary()[0]
    assert vocabulary.words_of_model(Encoder.parse(minilm)) == words
    np.testing.assert_allclose(vocabulary.stored_vectors()[::400], encode(words[::400], minilm).vectors, atol=0.002)


def test_texts_are_named_at_the_studys_layer_from_their_words(minilm, monkeypatch):
    monkeypatch.setattr(vocabulary, "MAX_WORDS", 300)
    hidden = vocabulary.stored_vocabulary()[0][250]
    table = design("{a} {b} here", a="red blue green", b="car house tree")
    texts = [f"{table['text'][0]} {hidden}", *table["text"][1:]]
    vectors = encode(texts, minilm, all_layers=True).layers[2]
    study = Study(
        vectors, pd.get_dummies(table[["a", "b"]]), texts=table["text"], provenance={"encoder": minilm, "layer": "2"}
    )
    explanation = analyze(study, permutations=0).explain("red car here")
    assert (explanation.name, explanation.parts) == (hidden, ("red", "car", "here"))
    assert set(explanation.pairs["first"]) == {"red", "car"}


def test_an_own_phrase_is_named_in_the_lesson(minilm):
    sentence = idioms.try_own("white house", "government", "phrase", lambda texts: encode(texts, minilm).vectors)[1]
    assert "“presidential”" in sentence


def test_the_pair_with_a_meaning_of_its_own_adds_up_least():
    rng, words = np.random.default_rng(0), WORDS[:8]
    vectors = {word: rng.normal(size=50) for word in [*words, "idiom"]}

    def with_idiom(texts):
        extra = [(f"{words[4]} {words[5]}" in text) * vectors["idiom"] for text in texts]
        return np.array([sum(map(vectors.get, text.split())) for text in texts]) + extra

    assert pair_interactions(words, with_idiom).argmax() == 4
    assert naming.span_of_pair("a - b, c d", 1)[:2] == (4, 8)


def test_the_picture_keeps_the_gap_at_its_true_size():
    steps, gap = parts_in_plane(np.array([3.0, 4.0, 12.0]), np.array([[1.0, 0, 0], [0, 2.0, 0]]))
    assert (*steps, gap) == pytest.approx((9 / 5, 16 / 5, 12))


@pytest.mark.parametrize(
    ("key", "model"), [("phrases", "tuned"), ("phrases", "weighted"), ("who", "tuned"), ("words", "tuned")]
)
def test_about_a_tenth_stand_out_at_most(key, model):
    table = load(key, permutations=0, residuals_of=model).residuals
    assert 0.02 < (~table["cause"].isin(["fine", "unseen-attribute", "untested"])).mean() <= 0.11


def test_a_templates_words_and_what_a_part_always_adds_are_no_miss(minilm):
    table = design("the {a} {b} is on fire", a="white sweet old red big wet", b="house cup dog lie wall shirt box car")
    names = analyze(table, parts="a,b", permutations=0).residuals.set_index("text")["adds"]
    assert (names != "").mean() < 0.25
    assert not set(names) & {"arson", "flame", "sweetness"}


def test_an_exact_mean_of_cased_words_adds_nothing(tmp_path):
    rows = np.random.default_rng(0).normal(size=(len(WORDS) + 1, 30))
    lines = (f"{word} {' '.join(map(str, row))}\n" for word, row in zip([*WORDS, "Boba"], rows, strict=True))
    (tmp_path / "v.vec").write_text("".join(lines))
    table = design("{a} {b} doda", a="Boba coca fofa", b="goga hoha joja")
    for parts in (None, "words"):
        result = analyze(table, encoder=f"static:{tmp_path / 'v.vec'}", parts=parts, permutations=0)
        explanation = result.explain("Boba goga doda")
        assert (explanation.sentence, explanation.pairs) == ("The model adds nothing to Boba + goga + doda.", None)
