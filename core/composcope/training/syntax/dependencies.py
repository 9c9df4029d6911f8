"""Turning dependency parses into binary trees.

A head is joined to its dependents one at a time, so each relation is a module with two inputs.
"""

from collections.abc import Sequence
from typing import NamedTuple

from composcope.errors import InputError, pluralise
from composcope.readers.corpora.treebanks import Sentence, sentences, with_forms
from composcope.training.syntax.trees import MAX_DEPTH, Tree, Treebank

PUNCTUATION = "punct"


class Word(NamedTuple):
    form: str
    tag: str
    head: int  # counted from 1, and 0 for the root
    relation: str


class _Span(NamedTuple):
    start: int
    stop: int
    relation: str  # to its own head
    tree: Tree


def parse_conllu(text: str, name: str) -> Treebank:
    parsed, notes = with_forms(name, list(sentences(name, text)))
    located = [(f"{name}, in the sentence at line {each.line:,}", each) for each in parsed]
    treebank = dependency_trees([(place, _words(sentence, place)) for place, sentence in located], name)
    return Treebank(treebank.trees, [*notes, *treebank.notes])


def _words(sentence: Sentence, place: str) -> list[Word]:
    def first_filled(*values: str | None) -> str:
        return next(value for value in values if value and value != "_")

    for number, word in enumerate(sentence.words, start=1):
        if word["id"] != number:
            raise InputError(
                f"{place}: word {number} has the number {word['id']}. "
                "Number the words from 1, and leave an empty line between sentences."
            )
        if word["head"] is None:
            raise InputError(f"{place}: word {number} has no head. Fill in column 7, or give plain sentences.")
    return [
        Word(
            word["form"],
            first_filled(word["upos"], word["xpos"], "X"),
            word["head"],
            first_filled(word["deprel"], "dep"),
        )
        for word in sentence.words
    ]


def dependency_trees(located: Sequence[tuple[str, Sequence[Word]]], name: str) -> Treebank:
    """Build a tree for each sentence. Each comes with its location in the file, for error messages."""
    if not located:
        raise InputError(f"{name} holds no sentence with a word in it. Add some.")
    built = [_tree(words, place) for place, words in located]
    crossing = sum(has_crossing for _, has_crossing in built)
    note = (
        f"{name}: {pluralise(crossing, 'sentence has', 'sentences have')} crossing dependencies. "
        "Those were attached to a higher head, so that every phrase is an unbroken span."
    )
    return Treebank([tree for tree, _ in built], [note] if crossing else [])


def _tree(words: Sequence[Word], place: str) -> tuple[Tree, bool]:
    """Build one sentence's tree, and return whether a crossing dependent had to be attached to a higher head."""
    waiting: list[list[_Span]] = [[] for _ in range(len(words) + 1)]
    has_crossing = False
    for number in reversed(_top_down_order(words, place)):
        word = words[number - 1]
        span = _Span(number - 1, number, word.relation, Tree(word.tag, word=word.form))
        while (dependent := _next_dependent(span, waiting[number])) is not None:
            waiting[number].remove(dependent)
            span = _joined(span, dependent)
            if span.tree.height > MAX_DEPTH:
                raise InputError(f"{place}: the tree is more than {MAX_DEPTH} levels deep. Split the sentence.")
        has_crossing |= bool(waiting[number])
        waiting[word.head] += [span, *waiting[number]]
    return waiting[0][0].tree, has_crossing


def _top_down_order(words: Sequence[Word], place: str) -> list[int]:
    """List the words' numbers so that each comes after its head."""
    dependents: list[list[int]] = [[] for _ in range(len(words) + 1)]
    for number, word in enumerate(words, start=1):
        if not 0 <= word.head <= len(words):
            raise InputError(f"{place}: the head of word {number} is {word.head}, which is no word. Correct it.")
        dependents[word.head].append(number)
    if len(order := dependents[0]) != 1:
        raise InputError(f"{place}: {len(order)} words have the head 0. Make exactly one word the root.")
    for number in order:  # breadth first: the list grows during the loop
        order += dependents[number]
    if unreached := set(range(1, len(words) + 1)).difference(order):
        raise InputError(f"{place}: the heads above word {min(unreached)} go round in a circle. Correct one of them.")
    return order


def _next_dependent(span: _Span, waiting: list[_Span]) -> _Span | None:
    """Choose the adjacent dependent to attach next.

    Those on the right come first, so that a verb takes its object before its subject. Closing punctuation comes last.
    """
    left = next((each for each in waiting if each.stop == span.start), None)
    right = next((each for each in waiting if each.start == span.stop), None)
    is_closed = all(each.relation == PUNCTUATION for each in waiting if each.start >= span.stop)
    return (left or right) if is_closed else (right or left)


def _joined(span: _Span, dependent: _Span) -> _Span:
    first, second = (span, dependent) if span.start < dependent.start else (dependent, span)
    tree = Tree(dependent.relation, (first.tree, second.tree), head=int(second is span))
    return _Span(first.start, second.stop, span.relation, tree)
