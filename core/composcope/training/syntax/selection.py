"""Selecting the phrases for training, validation and testing, and ablating their trees for the controls."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat

from composcope.analysis.shuffles import Stream, generator
from composcope.errors import InputError, pluralise
from composcope.training.syntax.settings import Selection
from composcope.training.syntax.trees import Tree

MIN_PHRASES = {"train": 10, "validation": 5, "test": 5}
DEEPER_LEVELS = 3
DEEPER_SHARE = 0.12  # of the test part's size, for each level

Parts = dict[str, list[Tree]]  # train, validation, test and deeper


@dataclass(frozen=True)
class Phrases:
    parts: Parts
    sentences: dict[str, list[int]]  # the position of each phrase's source sentence
    notes: list[str]


def select(sentences: Sequence[Tree], settings: Selection) -> Phrases:
    """Draw the phrases of each part.

    Subtrees overlap, so all phrases of a sentence go to the same part. No text is used twice, in any letter case.
    """
    rng = generator(settings.seed, Stream.SYNTAX_SPLIT)
    subtrees = [(source, node) for source, tree in enumerate(sentences) for node in tree.nodes()]
    shallow = [(source, node) for source, node in subtrees if node.height in settings.heights]
    counts = Counter(inner.rule for _, node in shallow for inner in node.nodes())
    allowed = {rule for rule, _ in counts.most_common(settings.rules)}

    wanted = {part: getattr(settings, part) for part in MIN_PHRASES}
    shares = [size / sum(wanted.values()) for size in wanted.values()]
    part_of = rng.choice(list(wanted), len(sentences), p=shares).tolist()
    used: set[str] = set()

    def draw(pool: list[tuple[int, Tree]], part: str, limit: int) -> list[tuple[int, Tree]]:
        drawn: list[tuple[int, Tree]] = []
        for position in rng.permutation(len(pool)):
            source, node = pool[position]
            if part_of[source] == part and node.rules <= allowed and node.text.casefold() not in used:
                used.add(node.text.casefold())
                drawn.append((source, node))
                if len(drawn) == limit:
                    break
        return drawn

    chosen = {"train": draw(shallow, "train", settings.train)}
    allowed = set(rules_of(node for _, node in chosen["train"]))
    chosen |= {part: draw(shallow, part, wanted[part]) for part in ("validation", "test")}
    sizes = ", ".join(f"{len(chosen[part]):,} of {size:,} for {part}" for part, size in wanted.items())
    if any(len(chosen[part]) < minimum for part, minimum in MIN_PHRASES.items()):
        raise InputError(
            f"{pluralise(len(sentences), 'tree gives', 'trees give')} too few distinct phrases of height "
            f"{' or '.join(map(str, settings.heights))}: {sizes}. Give more trees, or allow more heights and rules."
        )
    per_level = max(5, round(DEEPER_SHARE * settings.test))
    chosen["deeper"] = [
        phrase
        for height in range(max(settings.heights) + 1, max(settings.heights) + 1 + DEEPER_LEVELS)
        for phrase in draw([each for each in subtrees if each[1].height == height], "test", per_level)
    ]
    is_short = any(len(chosen[part]) < size for part, size in wanted.items())
    return Phrases(
        {part: [node for _, node in phrases] for part, phrases in chosen.items()},
        {part: [source for source, _ in phrases] for part, phrases in chosen.items()},
        [f"The trees give fewer phrases than were asked for: {sizes}."] if is_short else [],
    )


def rules_of(trees: Iterable[Tree]) -> dict[str, int]:
    """Map each rule to its number of inputs, in sorted order."""
    return dict(sorted({node.rule: len(node.children) or 1 for tree in trees for node in tree.nodes()}.items()))


def ablated(parts: Parts, ablation: str, seed: int) -> Parts:
    """Keep each phrase's words, but replace its tree by a wrong one, by its tags alone, or by nothing."""
    if ablation == "wrong":
        return _with_wrong_trees(parts, seed)

    def flattened(tree: Tree) -> Tree:
        leaves = (
            node if ablation == "tags" else Tree("W", word=node.word) for node in tree.nodes() if not node.children
        )
        return Tree("", tuple(leaves))

    return {part: list(map(flattened, trees)) for part, trees in parts.items()} if ablation else parts


def _with_wrong_trees(parts: Parts, seed: int) -> Parts:
    """Give each phrase the tree of a training phrase of its length, so that wrong trees are as varied as true ones."""
    rng = generator(seed, Stream.SYNTAX_WRONG)
    donors: dict[int, list[Tree]] = defaultdict(list)
    for tree in parts["train"]:
        donors[len(tree.words)].append(tree)

    def shape(tree: Tree) -> Tree:
        return tree.with_words(repeat(""))

    def swapped(tree: Tree) -> Tree:
        pool = donors[len(tree.words)]
        for position in rng.permutation(len(pool))[:20]:
            if shape(pool[position]) != shape(tree):
                return pool[position].with_words(iter(tree.words))
        # No other tree has this length, so shuffle the words within the phrase's own tree.
        return tree.with_words(tree.words[position] for position in rng.permutation(len(tree.words)))

    return {part: list(map(swapped, trees)) for part, trees in parts.items()}
