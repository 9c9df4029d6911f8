"""P-values corrected for a family of tests that share their shuffles."""

import numpy as np

from composcope.analysis.arrays import Array, divide


def step_down(values: Array, p_values: Array) -> Array:
    """Westfall and Young's max-T. Each row of `values` is one test: its real statistic, then its shuffles.

    Higher is better. Each test is compared with the best of itself and all weaker tests under the same shuffle, so
    near-identical tests, such as neighbouring layers, cost little. Holm's method would need more shuffles than tests.
    """
    corrected = np.full(len(values), np.nan)
    usable = np.flatnonzero(np.isfinite(values).all(axis=1) & np.isfinite(p_values))
    values = values[usable]
    scores = divide(values - values.mean(axis=1, keepdims=True), values.std(axis=1, keepdims=True))
    order = np.argsort(scores[:, 0], kind="stable")
    best = np.maximum.accumulate(scores[order], axis=0)
    each = np.maximum((best >= scores[order, :1] - 1e-9).mean(axis=1), p_values[usable][order])
    corrected[usable[order]] = np.maximum.accumulate(each[::-1])[::-1]
    return corrected
