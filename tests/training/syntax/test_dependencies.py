"""Dependency trees: from CoNLL-U and from plain sentences, against a planted teacher, and on the page."""

import json
from dataclasses import replace
from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import composcope
from composcope.cli import commands
from composcope.encoders.encode import encode
from composcope.errors import InputError
from composcope.progress import silent
from composcope.readers.files.source import Source
from composcope.rebuild import EVERY_SPAN, built_in_sentences
from composcope.training.syntax import pasted, sources, summary
from composcope.training.syntax.dependencies import Word, dependency_trees
from composcope.training.syntax.networks import TreeNetwork
from composcope.training.syntax.result import built_in_dependencies, built_in_result, read_result, write_result
from composcope.training.syntax.run import SyntaxRun
from composcope.training.syntax.selection import rules_of
from composcope.training.syntax.settings import ALWAYS_FITTED, DEFAULT_PARSER, Schedule, Selection
from composcope.training.syntax.sources import form_of, read_trees, trees_in
from composcope.training.syntax.teachers import Lexicon
from composcope.ui.views.syntax.training import OWN, syntax_runs
from tests.conftest import ROOT, unavailable
from tests.training.syntax.planting import LinearTeacher, RandomTeacher, WeightedTeacher
from tests.training.syntax.reference import recursive
from tests.ui.helpers import answer, checked, open_page, wait_for_form, wait_for_runs


def conllu(*words):
    """Each word is "form tag head relation"."""
    rows = (word.rsplit(" ", 3) for word in words)
    return "".join(f"{i}\t{f}\t_\t{t}\t_\t_\t{h}\t{r}\t_\t_\n" for i, (f, t, h, r) in enumerate(rows, start=1)) + "\n"


CHASED = conllu(
    "The DET 2 det", "dog NOUN 3 nsubj", "chased VERB 0 root", "the DET 5 det", "cat NOUN 3 obj", ". PUNCT 3 punct"
)
CHASED_TREE = "(punct> (nsubj< (det< (DET The) (NOUN dog)) (obj> (VERB chased) (det< (DET the) (NOUN cat)))) (PUNCT .))"


@cache
def planted_file():
    """Only the relations tell how words combine: tags and places are drawn at random."""
    rng = np.random.default_rng(0)

    def sentence(length):
        heads = [0] * length

        def attach(start, stop, head):
            if start < stop:
                heads[own := rng.integers(start, stop)] = head
                attach(start, own, own + 1)
                attach(own + 1, stop, own + 1)

        attach(0, length, 0)
        relations = rng.choice(["nsubj", "obj", "amod", "nmod:poss"], length)
        return conllu(*(f"w{rng.integers(200)} X {head} {each}" for head, each in zip(heads, relations, strict=True)))

    return "".join(sentence(length) for length in rng.integers(4, 9, 400))


def planted(teacher, schedule):
    selection = Selection(train=300, validation=60, test=100)
    return SyntaxRun.on(trees_in(planted_file(), "planted"), "planted", teacher, selection, schedule)


@pytest.fixture
def parser():
    if not (find_spec("spacy") and find_spec(DEFAULT_PARSER)):
        unavailable(f"spaCy or its pipeline {DEFAULT_PARSER} is not installed")


def test_a_head_takes_its_object_then_its_subject_then_the_stop():
    (tree,) = trees_in(f"# text = The dog chased the cat.\n{CHASED}", "a").trees
    assert str(tree) == CHASED_TREE
    relations = {rule: inputs for rule, inputs in rules_of([tree]).items() if inputs > 1}
    assert relations == {"→ det": 2, "→ nsubj": 2, "→ obj": 2, "→ punct": 2}
    assert [each.text for each in tree.children[0].inputs] == ["chased the cat", "The dog"]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.permutations(range(1, 8)), st.lists(st.integers(0, 100), min_size=7, max_size=7))
def test_any_tree_keeps_its_words_in_order_and_only_crossing_arcs_move(order, draws):
    heads = {number: order[draws[i] % i] if i else 0 for i, number in enumerate(order)}
    bank = dependency_trees([("", [Word(str(n), "X", heads[n], f"r{n}") for n in range(1, 8)])], "a")

    def above(number):
        return [heads[number], *above(heads[number])] if number else []

    def head_word(tree):
        return head_word(tree.inputs[0]) if tree.children else int(tree.word)

    (tree,) = bank.trees
    assert tree.text == "1 2 3 4 5 6 7"
    arcs = [(node.label, *map(head_word, node.inputs)) for node in tree.nodes() if node.children]
    assert all(label == f"r{dependent}" and head in above(dependent) for label, head, dependent in arcs)
    is_projective = all(h in above(m) for d, h in heads.items() for m in range(min(d, h) + 1, max(d, h)))
    assert all(heads[dependent] == head for _, head, dependent in arcs) == is_projective == (not bank.notes)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (CHASED + conllu("a X _ _"), "line 8: word 1 has no head"),
        (conllu("a X 0 root", "b X 7 dep"), "the head of word 2 is 7"),
        (conllu("a X 0 root", "b X 0 root"), "2 words have the head 0"),
        (conllu("a X 0 root", "b X 3 dep", "c X 2 dep"), "above word 2 go round in a circle"),
        (CHASED.rstrip("\n") + "\n" + CHASED, "word 7 has the number 1.*empty line"),
        (CHASED.replace("\t", " "), "line 1, has 1 field.*tabs"),
        (conllu("a X 0 root", *["b X 1 dep"] * 200), "more than 100 levels"),
        ("NP (DT the) (NN dog))", "'NP' stands outside any tree"),
        (" \n", "is empty. Give sentences"),
    ],
    ids=range(9),
)
def test_faulty_trees_get_the_advice_of_their_own_format(written, message):
    with pytest.raises(InputError, match=message):
        trees_in(written, "a")


@pytest.mark.parametrize(
    "written",
    ["The dog chased the cat.", "(Sadly) it rained.", "NATO (the alliance) met", "1 in 3 of the 10 men had a dog"],
)
def test_prose_is_not_taken_for_a_tree(written):
    assert form_of(written) == "sentences"


def test_every_word_of_a_real_treebank_is_in_its_tree(shared):
    bank = read_trees(Source.at(shared / "data" / "en_pud-ud-test.conllu"))
    assert (len(bank.trees), sum(len(tree.words) for tree in bank.trees)) == (1000, 21180)
    assert "crossing" in bank.notes[0]


def test_a_module_takes_the_head_first_on_either_side():
    trees = trees_in(planted_file(), "a").trees[:20]
    network = TreeNetwork("double", rules_of(trees), Lexicon.of(trees, RandomTeacher(), silent))
    expected = torch.stack([recursive(network, tree) for tree in trees])
    np.testing.assert_allclose(network.predict(trees), expected, atol=1e-5)
    left, right = trees_in(conllu("w1 X 2 obj", "w2 X 0 root") + conllu("w2 X 0 root", "w1 X 1 obj"), "a").trees
    network = TreeNetwork("linear", rules_of([left]), Lexicon.of([left], RandomTeacher(), silent))
    np.testing.assert_allclose(*network.predict([left, right]))


def test_a_teacher_that_is_linear_along_the_dependencies_is_rebuilt_but_not_on_wrong_trees():
    result = planted(LinearTeacher(), Schedule(("linear_mean", "linear_mean_wrong"), 30, 0.04, 50)).run()
    assert result.score("linear_mean") < 0.03
    assert result.score("linear_mean_wrong") > 0.3
    assert result.gap("linear_mean", "linear_mean_wrong").high < -0.25
    assert "beats the bag-of-words" in summary.answer(result)
    assert "Caution" not in summary.answer(result)


def test_the_command_reads_conllu_with_the_same_controls(tmp_path, monkeypatch):
    monkeypatch.setattr("composcope.api.syntax.EncoderTeacher", lambda _: WeightedTeacher())
    (tmp_path / "a.conllu").write_text(planted_file())
    arguments = ["syntax", str(tmp_path / "a.conllu"), "--networks", "none", "--json"]
    printed = json.loads(CliRunner().invoke(commands, arguments, catch_exceptions=False).stdout)
    assert (printed["formalism"], printed["sizes"]["modules"]) == ("dependencies", 5)
    assert tuple(printed["models"]) == ALWAYS_FITTED
    assert printed["models"]["weights"]["score"] < 0.02
    assert all(gap["high"] < -0.05 for gap in printed["best_tree_minus"].values())


def test_any_word_or_label_survives_storing_and_format_2_opens(tmp_path):
    result = read_result(ROOT / "tests" / "saved" / "syntax-run-2.npz")
    assert result.has_dependencies
    assert result.seed_scores("linear") == pytest.approx([1.4793, 1.5205], abs=1e-4)
    odd = trees_in(conllu("New York X-1 2 a=b", "-LRB- (\\ 0 root"), "a").trees
    with (tmp_path / "run.npz").open("wb") as stream:
        write_result(replace(result, test=odd), stream)
    assert read_result(tmp_path / "run.npz").test == odd


def test_the_stored_result_is_made_of_the_built_in_sentences():
    result, written = built_in_dependencies(), "".join("".join(built_in_sentences()).split())
    assert (result.selection, result.parser) == (EVERY_SPAN, DEFAULT_PARSER)
    assert all("".join(tree.words) in written for tree in result.test)
    assert pasted.result_for(CHASED, built_in_result()) is result
    assert pasted.result_for("(NN dog)", result) is built_in_result()


def test_without_spacy_a_sentence_is_told_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr("composcope.features.find_spec", lambda name: name != "spacy")
    (tmp_path / "a.txt").write_text("The dog chased the cat.")
    with pytest.raises(InputError, match=r"a\.txt .*need spaCy.*\[parsing\].*spacy download en_core_web_sm"):
        composcope.train_syntax(tmp_path / "a.txt")
    assert not open_page("Syntax", syntax_tab="Your sentence").error
    app = open_page("Syntax", syntax_tab="Your sentence", own_tree="The dog chased the cat.")
    assert "need spaCy" in app.error[0].value


def test_plain_sentences_are_parsed(parser):
    bank = trees_in("\nThe  dog chased the cat. It rained all night.\r\n\r\nNobody came", "a")
    assert [tree.text for tree in bank.trees] == ["The dog chased the cat .", "It rained all night .", "Nobody came"]
    assert str(bank.trees[0]) == CHASED_TREE.replace("obj", "dobj")
    with pytest.raises(InputError, match="spacy download no_such"):
        trees_in("It rained.", "a", "no_such")
    with pytest.raises(InputError, match="holds 2 sentences"):
        pasted.one_tree("The dog chased the cat. It rained all night.")


def test_a_typed_sentence_is_scored_without_training(parser, minilm):
    app = open_page("Syntax", syntax_tab="Your sentence", own_tree="The dog chased the cat.")
    tree, scores = wait_for_form(app.button(key="score_tree").click().run(), "scored_tree")
    app.session_state["syntax_tab"] = "Your sentence"
    assert checked(app.run()).get("plotly_chart")
    assert not (app.error or app.warning)
    assert tree.text == "The dog chased the cat ."
    whole, *words = encode(minilm, [tree.text, *tree.words]).vectors
    by_averaging = np.square(np.mean(words, axis=0) - whole).mean() / built_in_dependencies().scale
    assert 0 < scores[0] < min(by_averaging, 0.5)


def test_pasted_sentences_are_trained_on_with_a_caution(parser, monkeypatch):
    monkeypatch.setattr("composcope.ui.views.syntax.training.EncoderTeacher", lambda _: WeightedTeacher())
    app = open_page("Syntax", syntax_tab="Train", syntax_trees=OWN, pasted_trees="\n".join(built_in_sentences()[:70]))
    app.button(key="train_syntax").click().run()
    wait_for_runs("syntax")
    assert "Caution: the test phrases come from only" in answer(checked(app.run()))
    result = syntax_runs().load(app.session_state["syntax_shown"])
    assert (result.parser, tuple(result.fits)) == (DEFAULT_PARSER, ALWAYS_FITTED)


def test_exported_dependency_trees_are_read_back_as_they_were():
    result = built_in_dependencies()
    exported = summary.residuals(result).sort_index()["tree"]
    assert trees_in("\n".join(exported), "Exported").trees == list(result.test)
    assert pasted.result_for(exported[0], built_in_result()).has_dependencies
    with pytest.raises(InputError, match="mixes phrases"):
        trees_in("(S (det< (DET the) (NOUN dog)) (VERB ran))", "Mixed")


def test_without_a_pipeline_the_page_offers_a_tree_that_needs_none(monkeypatch):
    monkeypatch.setattr(sources, "find_spec", lambda name: None)
    app = open_page("Syntax", syntax_tab="Your sentence")
    assert (app.text_area(key="own_tree").value[:3], len(app.error)) == ("(S ", 0)
