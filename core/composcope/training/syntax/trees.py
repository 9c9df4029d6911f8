"""Syntax trees, and a reader of Penn-style brackets.

NLTK's reader is not used, because it recurses without limit and its errors give no line number.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from composcope.errors import InputError

MAX_DEPTH = 100
EXAMPLE = "(NP (DT the) (NN dog))"
WRAPPERS = ("", "ROOT", "TOP")
TRACE = "-NONE-"
ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_TOKEN = re.compile(r"[()]|(?:\\[()]|[^\s()])+")


@dataclass(frozen=True)
class Tree:
    """A phrase with children, a relation between a head and one dependent, or a part-of-speech tag with its word."""

    label: str
    children: tuple["Tree", ...] = ()
    word: str = ""
    head: int | None = None  # in a relation, which of the two children holds the head

    @cached_property
    def height(self) -> int:
        """Return the height as NLTK counts it: a tag with its word has height 2."""
        return 1 + max((child.height for child in self.children), default=1)

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(word for child in self.children for word in child.words) or (self.word,)

    @cached_property
    def rule(self) -> str:
        """Name this node's module: its production, its relation or its tag."""
        if self.head is not None:
            return f"→ {self.label}"
        return " ".join([self.label, "→", *(child.label for child in self.children)]) if self.children else self.label

    @cached_property
    def rules(self) -> frozenset[str]:
        return frozenset([self.rule]).union(*(child.rules for child in self.children))

    @property
    def inputs(self) -> tuple["Tree", ...]:
        """Return the children in the order that the module takes them. In a relation, the head always comes first."""
        return self.children[::-1] if self.head else self.children

    @property
    def text(self) -> str:
        return " ".join(self.words)

    def nodes(self) -> Iterator["Tree"]:
        """Yield the nodes in pre-order: parents before their children, left to right."""
        yield self
        for child in self.children:
            yield from child.nodes()

    def with_words(self, words: Iterator[str]) -> "Tree":
        if not self.children:
            return Tree(self.label, word=next(words))
        return Tree(self.label, tuple(child.with_words(words) for child in self.children), head=self.head)

    def __str__(self) -> str:
        inside = " ".join(map(str, self.children)) or self.word.replace("(", "-LRB-").replace(")", "-RRB-")
        gap = " " if inside.endswith("\\") else ""  # or it would escape the bracket
        towards_dependent = "" if self.head is None else "><"[self.head]
        return f"({self.label}{towards_dependent} {inside}{gap})"


@dataclass(frozen=True)
class Treebank:
    trees: list[Tree]
    notes: list[str] = field(default_factory=list)
    parser: str = ""  # the spaCy pipeline that made them, if one did


@dataclass
class _OpenBracket:
    line: int
    label: str = ""
    words: list[str] = field(default_factory=list)
    children: list[Tree | None] = field(default_factory=list)  # None stands for a trace


def parse_trees(text: str, name: str = "The text") -> list[Tree]:
    """Parse every tree, dropping outer wrappers, traces and function tags. A label ending in < or > is a relation."""
    trees: list[Tree] = []
    stack: list[_OpenBracket] = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        if not stack and line.lstrip().startswith(("#", "*x*")):
            continue
        place = f"{name}, line {number:,}"
        for token in _TOKEN.findall(line):
            if token == "(":
                _require_can_open(stack, place)
                stack.append(_OpenBracket(number))
            elif not stack:
                fault = "a ')' closes nothing" if token == ")" else f"'{token[:40]}' stands outside any tree"
                raise InputError(f"{place}: {fault}. Remove it, or add the missing '(', as in {EXAMPLE}.")
            elif token == ")":
                tree = _close_bracket(stack.pop(), name, is_outermost=not stack)
                if stack:
                    stack[-1].children.append(tree)
                elif tree is not None:
                    trees.append(tree)
            elif stack[-1].label or stack[-1].children:
                stack[-1].words.append(token)
            else:
                stack[-1].label = token
    if stack:
        raise InputError(
            f"{name}, line {stack[0].line:,}: the tree that starts here never closes. Add the missing ')'."
        )
    if not trees:
        raise InputError(f"{name} holds no tree with a word in it. Write trees in brackets, as in {EXAMPLE}.")
    if len({node.head is None for tree in trees for node in tree.nodes() if node.children}) > 1:
        raise InputError(
            f"{name} mixes phrases, such as NP, with relations, such as det<. Give one kind, and end each relation "
            "in the < or > that points from its head to its dependent."
        )
    return trees


def _require_can_open(stack: list[_OpenBracket], place: str) -> None:
    if len(stack) >= MAX_DEPTH:
        raise InputError(
            f"{place}: the tree is more than {MAX_DEPTH} brackets deep. "
            f"Look for a missing ')' from line {stack[0].line:,} on, or split the tree."
        )
    if len(stack) > 1 and not stack[-1].label:
        raise InputError(
            f"{place}: an inner bracket has no label. Give it one, "
            f"or add the ')' that the tree from line {stack[0].line:,} lacks."
        )


def _close_bracket(node: _OpenBracket, name: str, *, is_outermost: bool) -> Tree | None:
    if len(node.words) + bool(node.children) != 1:
        fault = f"holds '{' '.join(node.words)[:40]}' without a tag for each word" if node.words else "holds no word"
        raise InputError(
            f"{name}, line {node.line:,}: the bracket '({node.label[:40]}' {fault}. Write as in {EXAMPLE}."
        )
    if len(node.label) > 1 and node.label[-1] in "><" and len(node.children) == 2 and all(node.children):
        relation = tuple(filter(None, node.children))  # as `Tree.__str__` writes one
        return Tree(node.label[:-1], relation, head="><".index(node.label[-1]))
    label = node.label if node.label.startswith("-") else re.sub(r"(?<=.)[-=|].*", "", node.label)
    if node.words:
        return None if label == TRACE else Tree(label, word=_unescaped(node.words[0]))
    children = tuple(child for child in node.children if child is not None)
    if is_outermost and label in WRAPPERS and len(children) == 1:
        return children[0]
    return Tree(label or "ROOT", children) if children else None


def _unescaped(word: str) -> str:
    return re.sub(r"-[LR][RSC]B-|\\([/*()])", lambda match: match[1] or ESCAPES[match[0]], word)
