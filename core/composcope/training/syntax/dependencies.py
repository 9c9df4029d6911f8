"""Dependency trees. A head takes its dependents one at a time, so each relation is a module with two inputs."""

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
    found, notes = with_forms(name, list(sentences(name, text)))
    placed = [(f"{name}, in the sentence at line {each.line:,}", each) for each in found]
    treebank = dependency_trees([(place, _words(sentence, place)) for place, sentence in placed], name)
    return Treebank(treebank.trees, [*notes, *treebank.notes])


def _words(sentence: Sentence, place: str) -> list[Word]:
    def given(*values: str | None) -> str:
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
        Word(word["form"], given(word["upos"], word["xpos"], "X"), word["head"], given(word["deprel"], "dep"))
        for word in sentence.words
    ]


def dependency_trees(placed: Sequence[tuple[str, Sequence[Word]]], name: str) -> Treebank:
    """Each sentence comes with its place, for errors."""
    if not placed:
        raise InputError(f"{name} holds no sentence with a word in it. Add some.")
    built = [_tree(words, place) for place, words in placed]
    crossing = sum(has_crossing for _, has_crossing in built)
    note = (
        f"{name}: {pluralise(crossing, 'sentence has', 'sentences have')} crossing dependencies. "
        "Those were attached to a higher head, so that every phrase is an unbroken span."
    )
    return Treebank([tree for tree, _ in built], [note] if crossing else [])


def _tree(words: Sequence[Word], place: str) -> tuple[Tree, bool]:
    """Also whether some dependent lay apart from its head's span, and so went to a higher head."""
    waiting: list[list[_Span]] = [[] for _ in range(len(words) + 1)]
    has_crossing = False
    for number in reversed(_from_the_root(words, place)):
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


def _from_the_root(words: Sequence[Word], place: str) -> list[int]:
    """The words' numbers, each after that of its head."""
    dependents: list[list[int]] = [[] for _ in range(len(words) + 1)]
    for number, word in enumerate(words, start=1):
        if not 0 <= word.head <= len(words):
            raise InputError(f"{place}: the head of word {number} is {word.head}, which is no word. Correct it.")
        dependents[word.head].append(number)
    if len(order := dependents[0]) != 1:
        raise InputError(f"{place}: {len(order)} words have the head 0. Make exactly one word the root.")
    for number in order:  # it grows as it is read
        order += dependents[number]
    if apart := set(range(1, len(words) + 1)).difference(order):
        raise InputError(f"{place}: the heads above word {min(apart)} go round in a circle. Correct one of them.")
    return order


def _next_dependent(span: _Span, waiting: list[_Span]) -> _Span | None:
    """Those on the right come first, as an object does before a subject. A closing stop or comma comes last."""
    left = next((each for each in waiting if each.stop == span.start), None)
    right = next((each for each in waiting if each.start == span.stop), None)
    is_closed = all(each.relation == PUNCTUATION for each in waiting if each.start >= span.stop)
    return (left or right) if is_closed else (right or left)


def _joined(span: _Span, dependent: _Span) -> _Span:
    first, second = (span, dependent) if span.start < dependent.start else (dependent, span)
    tree = Tree(dependent.relation, (first.tree, second.tree), head=int(second is span))
    return _Span(first.start, second.stop, span.relation, tree)
