"""The paper's transfer test: a determiner-noun module, applied to other first words."""

from collections.abc import Sequence

import numpy as np

from composcope.analysis.arrays import Array
from composcope.analysis.shuffles import Stream, generator
from composcope.training.syntax.small import validated_ridge
from composcope.training.syntax.teachers import Lexicon
from composcope.training.syntax.trees import Tree

KINDS = ("determiner", "quantifier", "adjective", "noun")
# The treebank tags these as determiners or adjectives.
QUANTIFIERS = {"all", "any", "both", "each", "every", "few", "many", "more", "most", "much", "no", "several", "some"}
BY_TAG = {"DT": "determiner", "JJ": "adjective", "NN": "noun", "DET": "determiner", "ADJ": "adjective", "NOUN": "noun"}
NOUNS = ("NN", "NNS", "NOUN")
SHARES = {"train": 0.5, "validation": 0.15, "test": 0.35}
MAX_PHRASES = {"train": 240, "validation": 40, **dict.fromkeys(KINDS, 50)}
MIN_PHRASES = 5


def probe_pairs(sentences: Sequence[Tree], seed: int) -> dict[str, list[Tree]]:
    """Collect two-word noun phrases, split so that no test noun is trained on. Return none if there are too few."""
    pairs = {
        node.text.casefold(): node
        for tree in sentences
        for node in tree.nodes()
        if node.height == 3 and len(node.children) == 2 and node.children[1].label in NOUNS and node.head != 0
    }
    rng = generator(seed, Stream.SYNTAX_PROBE)
    nouns = sorted({pair.words[1].casefold() for pair in pairs.values()})
    part_of = dict(zip(nouns, rng.choice(list(SHARES), len(nouns), p=list(SHARES.values())).tolist(), strict=True))
    groups: dict[str, list[Tree]] = {name: [] for name in MAX_PHRASES}
    listed = list(pairs.values())
    for position in rng.permutation(len(listed)):
        first, noun = listed[position].children
        kind = "quantifier" if first.word.casefold() in QUANTIFIERS else BY_TAG.get(first.label)
        part = part_of[noun.word.casefold()]
        group = kind if part == "test" else part if kind == "determiner" else None
        if group is not None and len(groups[group]) < MAX_PHRASES[group]:
            groups[group].append(listed[position])
    enough = {name: group for name, group in groups.items() if len(group) >= MIN_PHRASES}
    return enough if {"train", "validation", "determiner"} <= enough.keys() else {}


def transfer(groups: dict[str, list[Tree]], targets: dict[str, Array], lexicon: Lexicon) -> dict[str, dict[str, float]]:
    """Return, for each kind of first word, the MSE of a linear module and of the average that it is shrunk towards."""
    if not groups:
        return {}
    inputs = {name: np.array([lexicon.lookup(pair.words).ravel() for pair in group]) for name, group in groups.items()}
    residuals = {name: targets[name] - lexicon.means(group) for name, group in groups.items()}
    matrix, intercept = validated_ridge(
        inputs["train"], residuals["train"], inputs["validation"], residuals["validation"]
    )
    return {
        kind: {
            "phrases": len(groups[kind]),
            "module": float(np.square(residuals[kind] - inputs[kind] @ matrix - intercept).mean()),
            "average": float(np.square(residuals[kind]).mean()),
        }
        for kind in KINDS
        if kind in groups
    }
