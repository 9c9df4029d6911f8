"""Generate a synthetic study whose true structure is known."""

from functools import cache
from itertools import combinations, product

import numpy as np

from composcope.analysis.arrays import Array
from composcope.study import Study

KINDS = {
    "size": ("tiny", "small", "large", "huge"),
    "colour": ("red", "green", "blue", "black", "white"),
    "thing": ("cup", "hat", "car", "door", "boat", "lamp"),
}
DIMENSIONS = 48
MEMBERS = 5


@cache
def _design() -> tuple[list[str], list[tuple[str, ...]], Array, Array]:
    """Return the attribute names, and each entity's words, attributes and pairs of attributes."""
    names = [name for levels in KINDS.values() for name in levels]
    phrases = [phrase for phrase in product(*KINDS.values()) for _ in range(MEMBERS)]
    attributes = np.array([[name in phrase for name in names] for phrase in phrases], dtype=float)
    pairs = np.column_stack([attributes[:, i] * attributes[:, j] for i, j in combinations(range(len(names)), 2)])
    return names, phrases, attributes, pairs


def known_answer(*, noise: float = 0.5, interaction: float = 0.0, holistic: float = 0.02, seed: int = 0) -> Study:
    """Generate vectors that sum one random vector for each attribute, then add noise, interactions and outliers.

    Args:
        noise: the length of each entity's noise vector. An attribute's vector has a length of about 1.
        interaction: the length of a further random vector for each pair of attributes.
        holistic: the share of entities whose vector has nothing to do with their attributes.
    """
    rng = np.random.default_rng(seed)

    def random_vectors(count: int) -> np.ndarray:
        return rng.standard_normal((count, DIMENSIONS)) / np.sqrt(DIMENSIONS)

    names, phrases, attributes, pairs = _design()
    vectors = attributes @ random_vectors(len(names)) + interaction * pairs @ random_vectors(pairs.shape[1])
    is_holistic = rng.permutation(len(phrases)) < round(holistic * len(phrases))
    vectors[is_holistic] = np.sqrt(len(KINDS)) * random_vectors(len(phrases))[is_holistic]
    vectors += noise * random_vectors(len(phrases))
    return Study(
        vectors,
        attributes,
        ids=[f"{' '.join(phrase)} {i % MEMBERS + 1}" for i, phrase in enumerate(phrases)],
        attribute_names=names,
        attribute_columns=[kind for kind, levels in KINDS.items() for _ in levels],
        columns=dict(zip(KINDS, zip(*phrases, strict=True), strict=True))
        | {"planted": np.where(is_holistic, "holistic", "composed")},
        name="Known answer",
        provenance={"generated": f"noise {noise:g}, interaction {interaction:g}, holistic share {holistic:g}"},
    )
