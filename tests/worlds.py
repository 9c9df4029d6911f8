"""Generated worlds in which the right answer to each of the verdict's questions follows from how they are made.

An attribute's vector has standard normal entries, and noise and pair effects are in those units.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from composcope import Study, analyze
from composcope.evaluation.warnings import DominantDimensions

EFFECT, NO_EFFECT, CANNOT_ANSWER, UNDEFINED = "effect", "no effect", "cannot answer", "not defined"
CLEARLY_NONE = "clearly none"  # no effect, in data clean enough to rule one out
HIDDEN = "hidden"  # an effect that the design may be unable to show

# For each truth: an answer, and the least and the most that its rate may be.
TARGETS = {
    EFFECT: [("yes", 0.85, 1), ("no", 0, 0.1)],
    NO_EFFECT: [("yes", 0, 0.1)],
    CLEARLY_NONE: [("yes", 0, 0.1), ("no", 0.8, 1)],
    HIDDEN: [("no", 0, 0.1)],
    CANNOT_ANSWER: [("unclear", 1, 1)],
    UNDEFINED: [],
}
TOPICS = ("Related", "Above chance", "Above the mean", "Above a neighbour", "Interactions")


def grid(
    rng, shape, *, noise, dimensions=32, signal=1.0, pairs=0.0, members=1, holistic=0.0, shift=0.0, copies=1, loud=0
):
    """Every combination of some columns, as the sum of its attributes' vectors and whatever spoils it.

    Args:
        signal, pairs, shift: the scale of the attributes' vectors, of one for each pair, and of one for a single cell.
            `signal` may have a scale for each column.
        members: the entities in each combination, or "uneven" for 1 to 40, mostly few.
        holistic: the share of entities whose vector, as long as a sum, has nothing to do with their attributes.
        copies: how often each entity is repeated, with a jitter of 1e-4.
        loud: how many dimensions have noise 100.
    """

    def vectors(*counts):
        return rng.standard_normal((*counts, dimensions))

    levels, signals = np.indices(shape).reshape(len(shape), -1), np.broadcast_to(signal, len(shape))
    cells = sum(scale * vectors(count)[level] for scale, count, level in zip(signals, shape, levels, strict=True))
    for i, j in combinations(range(len(shape)), 2):
        cells += pairs * vectors(shape[i], shape[j])[levels[i], levels[j]]
    cells[rng.integers(len(cells))] += shift * vectors()

    sizes = (41 ** rng.random(len(cells))).astype(int) if members == "uneven" else members
    cell_of = np.repeat(np.arange(len(cells)), sizes)
    embeddings = cells[cell_of]
    is_holistic = rng.permutation(len(cell_of)) < holistic * len(cell_of)
    embeddings[is_holistic] = np.sqrt(len(shape)) * vectors(is_holistic.sum())
    embeddings += np.where(np.arange(dimensions) < loud, 100, noise) * vectors(len(cell_of))
    if copies > 1:
        cell_of = np.repeat(cell_of, copies)
        embeddings = np.repeat(embeddings, copies, axis=0) + 1e-4 * vectors(len(cell_of))

    attributes = np.hstack([level[cell_of, None] == np.arange(n) for n, level in zip(shape, levels, strict=True)])
    names = [f"{column}={level}" for column, count in zip("abc", shape, strict=False) for level in range(count)]
    return Study(embeddings, attributes, attribute_names=names)


def labelled(rng, *, pairs=0.0, noise=0.7):
    """200 sets of two to four of 16 labels."""
    pool = [chosen for size in (2, 3, 4) for chosen in combinations(range(16), size)]
    has = np.array([np.isin(np.arange(16), pool[i]) for i in rng.choice(len(pool), 200, replace=False)])
    both = np.column_stack([has[:, i] & has[:, j] for i, j in combinations(range(16), 2)])
    sums = has @ rng.standard_normal((16, 32)) + pairs * both @ rng.standard_normal((both.shape[1], 32))
    return Study(sums + noise * rng.standard_normal(sums.shape), has)


def normalised(rng, make, *, offset=0.0):
    """A world at unit length, after every vector has been given one offset."""
    study = make(rng)
    vectors = study.embeddings + offset * rng.standard_normal(study.embeddings.shape[1])
    return study.replace(embeddings=vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def averaged(rng, make, *, offset=0.0):
    """The mean of the attributes' vectors in place of their sum."""
    study = make(rng)
    vectors = study.embeddings / study.attributes.sum(axis=1, keepdims=True)
    return study.replace(embeddings=vectors + offset * rng.standard_normal(vectors.shape[1]))


def templated(rng, *, pairs, is_named):
    """8×8 sums, each in the same four templates."""
    study = grid(rng, (8, 8), noise=0.1, pairs=pairs, members=4)
    template = np.arange(len(study)) % 4
    vectors = study.embeddings + 0.7 * rng.standard_normal((4, 32))[template]
    return study.replace(embeddings=vectors, columns={"template": template} if is_named else {})


def one_noisy_level(rng):
    study = grid(rng, (6, 8), noise=1, signal=0, members=5)
    return study.replace(embeddings=study.embeddings * (1 + 3 * study.attributes[:, :1]))


def labelled_words(rng, *, signal=0.0, crossed=False):
    """Words with 1 to 40 tokens, and two labels for each word. If `crossed`, the second label is of another word."""
    word = np.repeat(np.arange(60), (41 ** rng.random(60)).astype(int))
    other = rng.integers(20, size=len(word))
    first, second = rng.integers(4, size=60)[word], rng.integers(3, size=60)[other if crossed else word]
    has = np.hstack([np.eye(4)[first], np.eye(3)[second]])
    vectors = signal * has @ rng.standard_normal((7, 32)) + 0.5 * rng.standard_normal((len(word), 32))
    vectors += rng.standard_normal((60, 32))[word] + crossed * rng.standard_normal((20, 32))[other]
    names = [f"a={i}" for i in range(4)] + [f"b={i}" for i in range(3)]
    return Study(vectors, has, attribute_names=names, columns={"word": word, "other": other})


def random_labels(study, words, rng, levels=(3, 3, 2)):
    """A real study with columns of random labels: for each value of the columns `words` in turn, or for each entity."""
    blocks = []
    for i, count in enumerate(levels):
        owner = np.unique(study.columns[words[i % len(words)]] if words else study.ids, return_inverse=True)[1]
        blocks.append(np.eye(count)[rng.permutation(owner.max() + 1)[owner] % count])
    names = [f"label {i}={level}" for i, count in enumerate(levels) for level in range(count)]
    return study.replace(attributes=np.hstack(blocks), attribute_names=names, parts=None)


def curved(rng):
    """Two correlated measurements, of which the first also acts through its square."""
    x, y = rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], 200).T
    vectors = np.column_stack([x, y, x**2 / 2]) @ rng.standard_normal((3, 32)) + 0.7 * rng.standard_normal((200, 32))
    return Study(vectors, np.column_stack([x, y]), attribute_names=["x", "y"], attribute_columns=["x", "y"])


def wavy(rng):
    """A measurement that acts through a sine, and differs between the levels of a category."""
    level = rng.integers(3, size=400)
    x = rng.standard_normal(400) + 1.5 * level
    vectors = np.column_stack([2 * np.sin(2 * x), np.eye(3)[level]]) @ rng.standard_normal((4, 32))
    names = ["x", "a=0", "a=1", "a=2"]
    return Study(vectors + 0.2 * rng.standard_normal((400, 32)), np.c_[x, np.eye(3)[level]], attribute_names=names)


def rare_cells_depart(rng, *, members):
    """Four common combinations are sums, and the 32 rare ones are not."""
    study = grid(rng, (6, 6), noise=0.2, members=40)
    cell = np.arange(len(study)) // 40
    is_rare = (cell // 6 > 1) | (cell % 6 > 1)
    vectors = study.embeddings + is_rare[:, None] * rng.standard_normal((36, 32))[cell]
    return study.replace(embeddings=vectors).select(rows=~is_rare | (np.arange(len(study)) % 40 < members))


def intensified(rng):
    """The second column only scales the sum of the others."""
    study = grid(rng, (6, 6, 5), noise=0, signal=(1, 0, 1))
    scales = study.attributes[:, 6:12] @ np.linspace(0.2, 3, 6)
    return study.replace(embeddings=scales[:, None] * study.embeddings + 0.1 * rng.standard_normal((180, 32)))


def three_way(rng):
    study = grid(rng, (4, 4, 4), noise=0.2, members=4)
    square = (study.attributes @ np.tile(np.arange(4), 3)).astype(int) % 4
    return study.replace(embeddings=study.embeddings + rng.standard_normal((4, 32))[square])


def quiet_dimensions(rng):
    study = grid(rng, (8, 8), noise=0.03, signal=0.3, dimensions=4)
    return study.replace(embeddings=np.hstack([study.embeddings, 3 * rng.standard_normal((64, 28))]))


def unrepeated(rng):
    """120 sums of one of four forms and a word that no other row has."""
    has = np.hstack([np.eye(120), np.eye(4)[np.arange(120) % 4]])
    names = [f"word={i}" for i in range(120)] + [f"form={i}" for i in range(4)]
    sums = has @ rng.standard_normal((124, 32))
    return Study(sums + 0.7 * rng.standard_normal(sums.shape), has, attribute_names=names)


@dataclass(frozen=True)
class World:
    make: Callable
    truths: tuple[str, ...]  # one for each question of the verdict
    is_its_warning: Callable | None = None
    standardise: bool = False


def on_grid(*shape, **options):
    return partial(grid, shape=shape, **options)


def sums(interactions):
    return EFFECT, EFFECT, EFFECT, EFFECT, interactions


def about_copies(warning):
    return "repeat" in warning


def about_dimensions(warning):
    return isinstance(warning, DominantDimensions)


NOTHING = (NO_EFFECT,) * 5
LOUD = on_grid(6, 6, 6, noise=0.7, dimensions=64, loud=2)
EXACT, EXACT_SETS = on_grid(6, 6, 6, noise=0), partial(labelled, noise=0)

WORLDS = {
    "Sums, 6×8, noise 1.5": World(on_grid(6, 8, noise=1.5), sums(CANNOT_ANSWER)),
    "Sums, 12×12, noise 1.5": World(on_grid(12, 12, noise=1.5), sums(CANNOT_ANSWER)),
    # The mean of the twelve nearest rows is itself a shrunken sum, and at this noise about the best one.
    "Sums, 6×8, noise 3": World(
        on_grid(6, 8, noise=3, dimensions=64), (EFFECT, EFFECT, EFFECT, UNDEFINED, CANNOT_ANSWER)
    ),
    "Sums, 150×12, noise 2.5": World(on_grid(150, 12, noise=2.5), sums(CANNOT_ANSWER)),
    "Sums, 600×12, noise 2.5": World(on_grid(600, 12, noise=2.5), sums(CANNOT_ANSWER)),
    "Sums, 6×8, 20 members, noise 1": World(on_grid(6, 8, noise=1, members=20), sums(NO_EFFECT)),
    # The shifted cell spoils the sums and the neighbours of its row and its column alike.
    "6×8, 10 members, noise 1, one cell shifted by 5": World(
        on_grid(6, 8, noise=1, members=10, shift=5), (EFFECT, EFFECT, EFFECT, UNDEFINED, EFFECT)
    ),
    "Sums, 6×6×6, noise 0.7": World(on_grid(6, 6, 6, noise=0.7, dimensions=64), sums(CLEARLY_NONE)),
    "6×6×6, noise 0.7, pairs 0.35": World(on_grid(6, 6, 6, noise=0.7, dimensions=64, pairs=0.35), sums(EFFECT)),
    "Sums, 12×12×12, noise 0.7": World(on_grid(12, 12, 12, noise=0.7), sums(CLEARLY_NONE)),
    "12×12×12, noise 0.7, pairs 0.35": World(on_grid(12, 12, 12, noise=0.7, pairs=0.35), sums(EFFECT)),
    "Sums of 2 to 4 of 16 labels, noise 0.7": World(labelled, sums(NO_EFFECT)),
    "2 to 4 of 16 labels, noise 0.7, pairs 0.35": World(partial(labelled, pairs=0.35), sums(EFFECT)),
    "Sums, 6×6×6, noise 0.7, 20% holistic": World(
        on_grid(6, 6, 6, noise=0.7, dimensions=64, holistic=0.2), sums(NO_EFFECT)
    ),
    "Sums, 6×8, 10 members, noise 1, 20% holistic": World(
        on_grid(6, 8, noise=1, members=10, holistic=0.2), sums(NO_EFFECT)
    ),
    "Sums, 6×8, uneven groups, noise 1": World(on_grid(6, 8, noise=1, members="uneven"), sums(NO_EFFECT)),
    "Sums, 5×5×5, uneven groups, noise 1": World(on_grid(5, 5, 5, noise=1, members="uneven"), sums(NO_EFFECT)),
    "5×5×5, uneven groups, noise 1, pairs 0.35": World(
        on_grid(5, 5, 5, noise=1, members="uneven", pairs=0.35), sums(EFFECT)
    ),
    "Noise, 6×8, uneven groups": World(on_grid(6, 8, noise=1, signal=0, members="uneven"), NOTHING),
    "Noise, 5×5×5, uneven groups": World(on_grid(5, 5, 5, noise=1, signal=0, members="uneven"), NOTHING),
    "Noise, 6×6×6": World(on_grid(6, 6, 6, noise=1, signal=0), NOTHING),
    "Noise, 6×8, each item four times": World(on_grid(6, 8, noise=1, signal=0, copies=4), NOTHING, about_copies),
    "Noise, 6×8, 3 members, each four times": World(
        on_grid(6, 8, noise=1, signal=0, members=3, copies=4), NOTHING, about_copies
    ),
    # Sums hold under 1% of the variance, so what is owed here is the warning.
    "Sums, 6×6×6, two of 64 dimensions with noise 100": World(LOUD, (UNDEFINED,) * 4 + (NO_EFFECT,), about_dimensions),
    "The same, standardised": World(LOUD, sums(NO_EFFECT), standardise=True),
    "Sums, 100×2×2, noise 0.3": World(on_grid(100, 2, 2, noise=0.3), sums(CLEARLY_NONE)),
    "100×2×2, noise 0.3, pairs 0.7": World(on_grid(100, 2, 2, noise=0.3, pairs=0.7), sums(EFFECT)),
    "Exact sums, 6×6×6, at unit length": World(partial(normalised, make=EXACT), sums(CLEARLY_NONE)),
    "Sums, 6×6×6, noise 0.2, offset 3, at unit length": World(
        partial(normalised, make=on_grid(6, 6, 6, noise=0.2), offset=3), sums(CLEARLY_NONE)
    ),
    "Sums, 6×8, 5 members, noise 0.2, at unit length": World(
        partial(normalised, make=on_grid(6, 8, noise=0.2, members=5)), sums(CLEARLY_NONE)
    ),
    "6×6×6, noise 0.7, pairs 0.35, at unit length": World(
        partial(normalised, make=on_grid(6, 6, 6, noise=0.7, pairs=0.35)), sums(EFFECT)
    ),
    "Exact means of 2 to 4 of 16 labels": World(partial(averaged, make=EXACT_SETS), sums(CLEARLY_NONE)),
    "Means of 2 to 4 of 16 labels, noise 0.2, offset 5": World(
        partial(averaged, make=partial(labelled, noise=0.2), offset=5), sums(CLEARLY_NONE)
    ),
    "Means of 2 to 4 of 16 labels, noise 0.7, pairs 0.35": World(
        partial(averaged, make=partial(labelled, pairs=0.35)), sums(EFFECT)
    ),
    "Sums, 8×8, four named templates": World(partial(templated, pairs=0, is_named=True), sums(CLEARLY_NONE)),
    "8×8, four named templates, pairs 0.3": World(partial(templated, pairs=0.3, is_named=True), sums(EFFECT)),
    "8×8, four unnamed templates, pairs 0.3": World(partial(templated, pairs=0.3, is_named=False), sums(HIDDEN)),
    "200 items in two conditions that do not differ": World(
        on_grid(200, 2, noise=0.5, signal=(1, 0)), (EFFECT, EFFECT, EFFECT, NO_EFFECT, CANNOT_ANSWER)
    ),
    "Noise, 6×8, 5 members, one level four times as noisy": World(one_noisy_level, NOTHING),
    "Random labels for each of 60 words": World(labelled_words, NOTHING),
    "Random labels for each of two crossed words": World(partial(labelled_words, crossed=True), NOTHING),
    "True labels for each of 60 words": World(
        partial(labelled_words, signal=0.7), (EFFECT, EFFECT, EFFECT, UNDEFINED, NO_EFFECT)
    ),
    "Two correlated measurements and a square": World(curved, (EFFECT, EFFECT, EFFECT, UNDEFINED, NO_EFFECT)),
    "A category and a correlated measurement with a wavy effect": World(wavy, (EFFECT,) * 3 + (UNDEFINED, NO_EFFECT)),
    "6×6, where 32 combinations of one member depart": World(
        partial(rare_cells_depart, members=1), (EFFECT,) * 3 + (UNDEFINED, HIDDEN)
    ),
    "6×6, where 32 combinations of two members depart": World(
        partial(rare_cells_depart, members=2), (EFFECT,) * 3 + (UNDEFINED, EFFECT)
    ),
    "6×6×5, where one column scales the others": World(intensified, (EFFECT,) * 3 + (UNDEFINED, HIDDEN)),
    "4×4×4, 4 members, an interaction of all three": World(three_way, sums(EFFECT)),
    "Sums, 8×8, in four quiet dimensions of 32": World(
        quiet_dimensions, (HIDDEN,) + (UNDEFINED,) * 3 + (CANNOT_ANSWER,)
    ),
    "Sums in which every row has a word of its own": World(unrepeated, (UNDEFINED,) + (CANNOT_ANSWER,) * 4),
}


@dataclass(frozen=True)
class Trials:
    """What the verdict said in one world, over some seeds."""

    world: World
    answers: np.ndarray  # seeds x questions
    faults: list[str]

    @classmethod
    def of(cls, world, seeds, shuffles):
        answers, faults = [], []
        for seed in range(seeds):
            study = world.make(np.random.default_rng(seed))
            result = analyze(study, permutations=shuffles, seed=seed, standardise=world.standardise)
            answers.append([finding.answer for finding in result.verdict])
            if world.is_its_warning and not any(map(world.is_its_warning, result.warnings)):
                faults.append(f"seed {seed} lacks the warning")
            if not np.isclose(result.additivity["hits"].value, result.comparison.scores("additive")["hits"]):
                faults.append(f"seed {seed} has two values of Hits@k for one fit")
        return cls(world, np.array(answers), faults)

    def rate(self, question, answer):
        return float(np.mean(self.answers[:, question] == answer))

    def misses(self, slack=0.0):
        """Each target that is missed by more than `slack`, in words."""
        return self.faults + [
            f"{TOPICS[question]} ({truth}): '{answer}' {rate:.1%} of the time, outside {least:.0%} to {most:.0%}"
            for question, truth in enumerate(self.world.truths)
            for answer, least, most in TARGETS[truth]
            if not least - slack <= (rate := self.rate(question, answer)) <= most + slack
        ]
