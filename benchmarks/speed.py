"""The whole analysis against cca-zoo's permutation test of the CCA alone, and against the paper's way."""

import argparse
import sys
import warnings
from functools import partial

import numpy as np
from cca_zoo.linear import CCA
from cca_zoo.model_selection import permutation_test_significance
from sklearn import cross_decomposition
from sklearn.exceptions import ConvergenceWarning

import composcope
from benchmarks.measuring import at_least, public_data, seconds, whole_analysis
from composcope.analysis.arrays import Array, distinct_rows, double, group_means

SHUFFLES = 999
COMPONENTS = 15
REPEATS = 3
TARGET = 100


def time_cca_zoo(attributes: Array, embeddings: Array, shuffles: int) -> float:
    """Estimate cca-zoo's seconds for SHUFFLES shuffles. It fits once to the real data and once for each shuffle."""
    test = partial(permutation_test_significance, CCA(COMPONENTS), [attributes, embeddings], random_state=0)
    test(n_permutations=1)
    return seconds(partial(test, n_permutations=shuffles)) * (SHUFFLES + 1) / (shuffles + 1)


def refit_leaving_one_out(attributes: Array, vectors: Array) -> Array:
    others = ~np.eye(len(vectors), dtype=bool)
    return np.array(
        [row @ np.linalg.pinv(attributes[rest]) @ vectors[rest] for row, rest in zip(attributes, others, strict=True)]
    )


def time_paper(attributes: Array, embeddings: Array) -> tuple[float, float]:
    """Time the paper's method for one shuffle: a scikit-learn CCA, and a refit without each combination in turn."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fit = seconds(lambda: cross_decomposition.CCA(COMPONENTS).fit(attributes, embeddings))
    first, kinds = distinct_rows(attributes)
    return fit, seconds(partial(refit_leaving_one_out, attributes[first], group_means(embeddings, kinds, len(first))))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument(
        "--rival-shuffles",
        type=int,
        default=SHUFFLES,
        help="shuffles that cca-zoo runs; any other number is extrapolated (default: %(default)s)",
    )
    shuffles = parser.parse_args().rival_shuffles
    if shuffles < 1:
        parser.error("give at least 1 shuffle")

    folder = public_data("sgd-minilm")
    study = composcope.read_study(folder / "embeddings.npy", folder / "sentences.csv", use="concepts")
    attributes, embeddings = double(study.attributes), double(study.embeddings)
    print(f"sgd-minilm: {len(study):,} x {embeddings.shape[1]}, {SHUFFLES} shuffles, {COMPONENTS} components")

    times = sorted(seconds(partial(whole_analysis, study, shuffles=SHUFFLES)) for _ in range(REPEATS))
    ours = times[REPEATS // 2]
    print(f"Composcope, whole analysis: {ours:.2f} s (median of {REPEATS}: {times[0]:.2f} to {times[-1]:.2f} s)")

    rival = time_cca_zoo(attributes, embeddings, shuffles)
    how = "measured" if shuffles == SHUFFLES else f"extrapolated from {shuffles} shuffles"
    print(f"cca-zoo, CCA test alone: {rival:,.1f} s ({how})", flush=True)

    fit, refits = time_paper(attributes, embeddings)
    paper = (fit + refits) * (SHUFFLES + 1)
    print(
        f"The paper's way: {paper:,.0f} s, {paper / ours:,.0f} times as long (extrapolated from one scikit-learn "
        f"CCA fit of {fit:.2f} s and one round of leave-one-out refits of {refits:.2f} s)"
    )
    return 0 if at_least(f"Faster than cca-zoo ({how})", rival / ours, TARGET) else 1


if __name__ == "__main__":
    sys.exit(main())
