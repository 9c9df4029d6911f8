"""Sentences with their trees, drawn from a small grammar that was written for this project.

A few fixed expressions, such as "red herring" and "spilled the beans", have ordinary trees. They give the models
some phrases that are not compositional.
"""

from bisect import bisect
from itertools import accumulate

from composcope.analysis.shuffles import Stream, generator
from composcope.training.syntax.trees import Tree

SENTENCES = 3000
MAX_HEIGHT = 9

# A symbol is a label, or a label and a meaning after a colon. The meaning keeps sentences sensible.
# Each expansion has a weight. TAG/word stands for that exact word.
RULES: dict[str, dict[str, float]] = {
    "S": {"NP:who VP": 8, "NP:who ADVP VP": 1, "PP:when NP:who VP": 1, "NP:what VP:state": 2},
    "NP:who": {
        "DT NN:who": 6,
        "DT JJ:who NN:who": 4,
        "DT:many NNS:who": 1,
        "JJ:many NNS:who": 1,
        "JJ:who NNS:who": 1,
        "CD NNS:who": 1,
        "PRP$ NN:who": 2,
        "NNP": 2,
        "PRP": 1,
        "NP:person PP:where": 2,
        "NP:person CC NP:person": 1,
        "NP:person SBAR": 0.7,
    },
    "NP:person": {"DT NN:who": 5, "DT JJ:who NN:who": 1, "PRP$ NN:who": 2},
    "NP:what": {
        "NP:thing": 10,
        "NP:thing PP:where": 2,
        "NP:thing PP:whose": 1,
        "NP:thing CC NP:thing": 1,
    },
    "NP:thing": {
        "DT NN:what": 6,
        "DT JJ:what NN:what": 4,
        "DT NN:stuff NN:what": 2,
        "DT:many NNS:what": 1.5,
        "JJ:many NNS:what": 1,
        "JJ:what NNS:what": 1.5,
        "NN:stuff NNS:what": 1.5,
        "CD NNS:what": 1,
        "PRP$ NN:what": 2,
        "DT JJ/red NN/herring": 0.1,
        "DT JJ/hot NN/dog": 0.1,
        "DT JJ/white NN/elephant": 0.1,
        "DT JJ/silver NN/lining": 0.1,
        "DT NN/couch NN/potato": 0.1,
    },
    "NP:where": {"DT NN:where": 3, "DT JJ:where NN:where": 2},
    "NP:when": {"DT/the NN:when": 1},
    "VP": {
        "VBD:does NP:what": 8,
        "VBD:meets NP:who": 3,
        "VBD:does NP:thing PP:where": 2,
        "VBD:gives NP:person NP:thing": 1,
        "VBD:acts": 1,
        "VBD:acts ADVP": 1,
        "VBD:acts PP:where": 2,
        "VBD:acts PP:when": 1,
        "MD VP:base": 2,
        "MD RB/not VP:base": 1,
        "VBD:says SBAR:that": 0.7,
        "VBD/spilled NP:beans": 0.15,
        "VBD/kicked NP:bucket": 0.15,
        "VBD/broke NP:ice": 0.15,
        "VBD/hit NP:sack": 0.15,
    },
    "VP:base": {"VB NP:thing": 1},
    "VP:state": {"VBD:seems ADJP": 1},
    "ADJP": {"JJ:what": 2, "RB:degree JJ:what": 2, "JJ:what CC JJ:what": 1},
    "ADVP": {"RB": 1},
    "PP:where": {"IN:where NP:where": 1},
    "PP:when": {"IN:when NP:when": 1},
    "PP:whose": {"IN:whose NP:person": 1},
    "SBAR": {"WP/who VP": 1},
    "SBAR:that": {"IN/that S": 1},
    **{f"NP:{noun}": {f"DT/the NN/{noun}": 1} for noun in ("bucket", "ice", "sack")},
    "NP:beans": {"DT/the NNS/beans": 1},
}
WORDS = {
    "DT": "the the the a a this that",
    "DT:many": "some all no both",
    "JJ:many": "many several few most",
    "CD": "two three five ten twelve forty",
    "PRP": "someone nobody everyone",
    "PRP$": "my your his her our their",
    "NNP": "Maria Omar Chen Priya Tom Ingrid Kofi Lucia",
    "CC": "and and or",
    "MD": "will could should might must",
    "NN:who": "teacher doctor farmer pilot child lawyer singer baker nurse sailor judge student painter driver "
    "soldier poet chef banker tourist dog cat horse neighbour scientist king dancer plumber librarian",
    "NNS:who": "teachers doctors farmers pilots children lawyers singers nurses sailors students dogs tourists",
    "NN:what": "letter table bicycle camera ladder basket window ticket guitar map bottle coat clock lamp boat "
    "mirror knife book chair bag ring drum key box hat door bowl fence truck pencil helmet statue",
    "NNS:what": "letters tables bicycles cameras baskets windows tickets maps bottles coats clocks lamps boats "
    "knives books chairs bags rings keys boxes hats bowls",
    "NN:stuff": "paper glass steel leather plastic gold stone toy kitchen school",
    "NN:where": "garden station market river bridge museum harbour forest village library beach hospital castle "
    "theatre factory mountain",
    "NN:when": "storm concert war meeting winter wedding election night",
    "JJ:who": "young tired famous clever nervous friendly tall quiet hungry proud brave lazy",
    "JJ:what": "red blue heavy broken cheap new small wooden dirty strange beautiful wet round fake",
    "JJ:where": "crowded dark distant ruined busy narrow sunny frozen",
    "VBD:does": "bought found painted carried lost repaired sold dropped cleaned stole hid borrowed wanted made",
    "VBD:meets": "met helped followed thanked chased visited ignored admired warned",
    "VBD:gives": "gave sent showed offered",
    "VBD:acts": "slept laughed waited arrived danced worked shouted vanished",
    "VBD:says": "said believed forgot denied",
    "VBD:seems": "was looked seemed",
    "VB": "buy find paint carry lose repair sell drop clean steal hide",
    "RB": "quickly quietly often never finally suddenly rarely happily",
    "RB:degree": "very rather too hardly",
    "IN:where": "in near behind at beside outside",
    "IN:when": "before after during",
    "IN:whose": "for from",
}


def grammar_trees(count: int = SENTENCES, seed: int = 0) -> list[Tree]:
    """Draw `count` distinct sentences."""
    rng = generator(seed, Stream.SYNTAX_GRAMMAR)

    def expand(symbol: str) -> Tree:
        tag, _, word = symbol.partition("/")
        label = tag.partition(":")[0]
        if word or symbol in WORDS:
            words = (word or WORDS[symbol]).split()
            return Tree(label, word=words[rng.integers(len(words))])
        bounds = list(accumulate(RULES[symbol].values()))
        expansion = list(RULES[symbol])[bisect(bounds, rng.random() * bounds[-1])]
        children = tuple(map(expand, expansion.split()))
        return children[0] if [child.label for child in children] == [label] else Tree(label, children)

    trees: dict[str, Tree] = {}
    while len(trees) < count:
        if (tree := expand("S")).height <= MAX_HEIGHT:
            trees.setdefault(tree.text, tree)
    return list(trees.values())
