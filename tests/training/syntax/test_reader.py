"""Bracketed trees, well and badly written."""

import gzip

import nltk
import pytest

from composcope.errors import InputError
from composcope.readers.files.source import Source
from composcope.training.syntax.grammar import grammar_trees
from composcope.training.syntax.sources import read_trees
from composcope.training.syntax.trees import parse_trees

DOG = "(NP (DT the) (NN dog))"


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (f"( {DOG} )", DOG),
        (f"(ROOT\r\n  {DOG})", DOG),
        (f"# a comment\n*x* a header (1995) *x*\n(TOP {DOG})", DOG),
        ("((NP (NN dog)) (. .))", "(ROOT (NP (NN dog)) (. .))"),
        ("(S-TPC-1 (NP-SBJ=2 (-NONE- *T*-1)) (ADVP|PRT (RB up)))", "(S (ADVP (RB up)))"),
        (r"(PRN (-LRB- -LRB-) (CD 1\/2) (SYM \)))", "(PRN (-LRB- -LRB-) (CD 1/2) (SYM -RRB-))"),
        (r"(X (SYM \ ))", r"(X (SYM \ ))"),
    ],
)
def test_wrappers_traces_tags_and_escapes(written, read):
    assert list(map(str, parse_trees(written))) == [read]


def test_the_teacher_sees_real_brackets():
    assert parse_trees("(X (-LRB- -LCB-) (NN a) (-RRB- -RRB-))")[0].text == "{ a )"


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (f"{DOG}\n{DOG[:-1]}\n{DOG}", "line 2: the tree that starts here never closes"),
        (f"({DOG}\n\n({DOG})\n({DOG})", "line 3: an inner bracket has no label.*from line 1"),
        (f"{DOG}\n\n{DOG})", r"line 3: a '\)' closes nothing"),
        (f"{DOG}\n" + "(X " * 5000, "line 2: the tree is more than 100 brackets deep"),
        ("the dog", "line 1: 'the' stands outside"),
        ("\n(NP the dog)", "line 2.*without a tag for each word"),
        ("(NP (DT))", "holds no word"),
        ("(S (-NONE- *))", "holds no tree"),
    ],
    ids=range(8),
)
def test_bad_trees_are_refused_with_their_line(written, message):
    with pytest.raises(InputError, match=message):
        parse_trees(written)


@pytest.mark.parametrize(
    "data", [DOG.encode("utf-16"), DOG.encode("utf-8-sig"), gzip.compress(DOG.encode())], ids=range(3)
)
def test_files_may_be_packed_or_in_another_encoding(data):
    assert read_trees(Source("trees", data)).trees == parse_trees(DOG)


def test_heights_words_and_rules_are_those_of_nltk():
    for tree in grammar_trees(50):
        theirs = nltk.Tree.fromstring(str(tree))
        assert parse_trees(theirs.pformat(margin=30)) == [tree]
        assert (tree.height, list(tree.words)) == (theirs.height(), theirs.leaves())
        productions = [str(each).replace("->", "→") for each in theirs.productions() if each.is_nonlexical()]
        assert [node.rule for node in tree.nodes() if node.children] == productions
