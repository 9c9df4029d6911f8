"""How time and memory grow with the number of rows, attributes and dimensions, on generated data."""

import argparse
import sys
from functools import partial

import numpy as np

from benchmarks.measuring import MEGABYTE, at_most, in_fresh_process, lexical_design, seconds, whole_analysis
from composcope.analysis.arrays import Array, row_chunks

DIMENSIONS = 384
ATTRIBUTES = 47
COMBINATIONS = 90
LARGEST = 250_000
TIME_TARGET = 15
# For each shape, by whether every row is distinct: its name, and sizes that are each ten times the last.
SHAPES = {
    False: (f"{COMBINATIONS} combinations", (2_500, 25_000, LARGEST)),
    True: ("every row distinct", (10_000, 100_000)),
}
# Two columns of words. For each thing that grows: the dimensions and attributes before, and after.
LEXICAL_ROWS = 10_000
WIDENINGS = {"attributes": ((300, 200), (300, 2_000)), "dimensions": ((100, 200), (1_000, 200))}


def generate(rows: int, *, distinct: bool) -> tuple[Array, Array]:
    """Generate float32 embeddings that are sums plus noise, and their 0/1 attributes."""
    rng = np.random.default_rng(0)
    count = rows if distinct else COMBINATIONS
    codes = 1 + rng.choice(2**ATTRIBUTES - 1, count, replace=False).astype("<u8")
    combinations = np.unpackbits(codes[:, None].view(np.uint8), axis=1, count=ATTRIBUTES, bitorder="little")
    # Uneven group sizes, as in real data, so that the size-matched test runs too.
    extra = (count * rng.random(rows - count) ** 2).astype(np.intp)
    attributes = combinations[rng.permutation(np.concatenate([np.arange(count), extra]))]
    parts = rng.standard_normal((ATTRIBUTES, DIMENSIONS), dtype=np.float32) / 4
    embeddings = rng.standard_normal((rows, DIMENSIONS), dtype=np.float32)
    for chunk in row_chunks(rows, DIMENSIONS):
        embeddings[chunk] += attributes[chunk] @ parts
    return embeddings, attributes


def time_analysis(rows: int, distinct: bool, shuffles: int, repeats: int = 1) -> float:
    return seconds(partial(whole_analysis, *generate(rows, distinct=distinct), shuffles=shuffles), repeats)


def check_memory(shuffles: int) -> list[bool]:
    matrix = LARGEST * DIMENSIONS * 4 / MEGABYTE
    print(f"Peak memory of a fresh process for {LARGEST:,} rows, the caller's {matrix:.0f} MB matrix included")
    met = []
    for distinct, (name, _) in SHAPES.items():
        taken, peak = in_fresh_process(partial(time_analysis, LARGEST, distinct, shuffles))
        met.append(at_most(f"{name}, in {taken:.1f} s", peak / MEGABYTE, 4 * matrix + 500, "MB"))
    return met


def check_time(shuffles: int, repeats: int) -> list[bool]:
    print(f"Time for ten times the rows, best of {repeats}")
    time_analysis(1_000, False, shuffles)  # loads the libraries, which would flatter the first ratio
    met = []
    for distinct, (name, sizes) in SHAPES.items():
        times = [time_analysis(rows, distinct, shuffles, repeats) for rows in sizes]
        for rows, before, after in zip(sizes, times, times[1:], strict=False):
            label = f"{name}, {rows:,} to {10 * rows:,} rows, {before:.2f} s to {after:.2f} s"
            met.append(at_most(label, after / before, TIME_TARGET))
    return met


def time_lexical(dimensions: int, attributes: int, shuffles: int, repeats: int) -> float:
    embeddings, table = lexical_design(LEXICAL_ROWS, dimensions, 2, attributes // 2)
    return seconds(partial(whole_analysis, embeddings, table, shuffles=shuffles), repeats)


def check_width(shuffles: int, repeats: int) -> list[bool]:
    print(f"Time for ten times the width, on {LEXICAL_ROWS:,} distinct rows with two columns, best of {repeats}")
    time_analysis(1_000, False, shuffles)  # loads the libraries
    met = []
    for what, shapes in WIDENINGS.items():
        before, after = (time_lexical(*shape, shuffles, repeats) for shape in shapes)
        sizes = " to ".join(
            f"{dimensions:,} dimensions and {attributes:,} attributes" for dimensions, attributes in shapes
        )
        met.append(at_most(f"{what}: {sizes}, {before:.2f} s to {after:.2f} s", after / before, TIME_TARGET))
    return met


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("--shuffles", type=int, default=9, help="shuffles in each analysis (default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=2, help="runs of each timing (default: %(default)s)")
    parser.add_argument("--only", choices=["time", "memory", "width"], help="run one of the three checks")
    options = parser.parse_args()
    if options.shuffles < 0 or options.repeats < 1:
        parser.error("give at least 0 shuffles and 1 repeat")

    print(f"The whole analysis: {DIMENSIONS} float32 dimensions, {ATTRIBUTES} attributes, {options.shuffles} shuffles")
    # Memory comes first, since on Linux a new process inherits its parent's peak.
    met = check_memory(options.shuffles) if options.only in (None, "memory") else []
    met += check_time(options.shuffles, options.repeats) if options.only in (None, "time") else []
    met += check_width(options.shuffles, options.repeats) if options.only in (None, "width") else []
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
