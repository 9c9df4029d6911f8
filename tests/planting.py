"""Generated studies with each kind of failure planted."""

from itertools import combinations

import numpy as np

from composcope import Study

SHAPES = {
    "typical": {"attributes": 14, "rows": 130, "dimensions": 64, "members": (6, 14), "noise": 0.5},
    "narrow": {"attributes": 10, "rows": 90, "dimensions": 16, "members": (8, 9), "noise": 0.3},
    "wide": {"attributes": 24, "rows": 220, "dimensions": 256, "members": (4, 20), "noise": 0.8},
    "clean": {"attributes": 12, "rows": 100, "dimensions": 32, "members": (5, 8), "noise": 0.1},
    "offset": {"attributes": 14, "rows": 130, "dimensions": 48, "members": (6, 14), "noise": 0.5, "offset": 1.0},
    "sampled": {"attributes": 16, "rows": 300, "dimensions": 32, "members": (20, 40), "noise": 0.5},
}


def planted(seed, *, attributes, rows, dimensions, members, noise, offset=0.0, strength=2.0, whole_rows=False):
    """A study and each entity's true cause. With `whole_rows`, the hidden attribute covers whole combinations."""
    rng = np.random.default_rng(seed)

    def vectors(count, length):
        drawn = rng.standard_normal((count, dimensions))
        return length * drawn / np.linalg.norm(drawn, axis=1, keepdims=True)

    pool = [chosen for size in (2, 3, 4) for chosen in combinations(range(attributes), size)]
    picks = [pool[i] for i in rng.choice(len(pool), rows, replace=False)]
    picks += [(int(rng.integers(2, attributes)), attributes + extra) for extra in range(3)]
    design = np.array([np.isin(np.arange(attributes + 3), chosen) for chosen in picks], dtype=float)
    cause = np.full(len(design), "fine", dtype=object)
    cause[rows:] = "unseen-attribute"
    cause[design[:, 0] * design[:, 1] == 1] = "interaction"
    ordinary = rng.permutation(np.flatnonzero(cause == "fine"))
    cause[ordinary[:6]] = "few-examples"
    if whole_rows:
        cause[ordinary[6:12]] = "shared-residual"

    sizes = np.where(cause == "few-examples", 1, rng.integers(*members, len(design)))
    design, cause = np.repeat(design, sizes, axis=0), np.repeat(cause, sizes)
    ordinary = rng.permutation(np.flatnonzero(cause == "fine"))
    share = len(cause) // 40
    cause[ordinary[:share]] = "idiosyncratic"
    if not whole_rows:
        cause[ordinary[share : 3 * share]] = "shared-residual"

    parts = np.vstack([vectors(attributes, 1), vectors(3, strength)])
    embeddings = (
        design @ parts + vectors(1, offset) + rng.normal(0, noise / np.sqrt(dimensions), (len(design), dimensions))
    )
    embeddings[cause == "interaction"] += vectors(1, strength)
    embeddings[cause == "shared-residual"] += vectors(1, strength)
    embeddings[cause == "idiosyncratic"] += vectors(share, strength)
    return Study(embeddings, design), cause
