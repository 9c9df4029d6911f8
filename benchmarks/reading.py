"""How fast a large CSV opens, and how much memory a streamed word-vector file takes."""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import MEGABYTE, at_most, in_fresh_process, seconds
from composcope import read_study
from composcope.analysis.arrays import Array

ROWS, DIMENSIONS = 100_000, 384
WORDS, WANTED, WORD_DIMENSIONS = (30_000, 300_000), 2_000, 300
GROWTH_TARGET = 10  # MB


def write_attributes(path: Path, count: int) -> Path:
    pd.DataFrame({"id": [f"w{i}" for i in range(count)], "kind": [f"k{i % 20}" for i in range(count)]}).to_csv(
        path, index=False
    )
    return path


def write_vectors(path: Path, header: str, vectors: list[bytes], count: int, separator: bytes) -> Path:
    """Write a file of vectors. They repeat under new ids, since formatting numbers is slower than reading them."""
    with path.open("wb") as file:
        file.write(f"{header}\n".encode())
        file.writelines(b"w%d%b%b\n" % (i, separator, vectors[i % len(vectors)]) for i in range(count))
    return path


def random_vectors(width: int) -> Array:
    return np.random.default_rng(0).standard_normal((1_000, width), dtype=np.float32) / 20


def time_reading(vectors: Path, attributes: Path) -> float:
    return seconds(partial(read_study, vectors, attributes))


def check_memory(folder: Path) -> list[bool]:
    print(f"Peak memory of a fresh process that keeps {WANTED:,} words of {WORD_DIMENSIONS} dimensions")
    attributes, values = write_attributes(folder / "words.csv", WANTED), random_vectors(WORD_DIMENSIONS)
    forms = {
        "word2vec binary": [row.astype("<f4").tobytes() for row in values],
        "word2vec text": [" ".join(f"{value:.4f}" for value in row).encode() for row in values],
    }
    met = []
    for form, vectors in forms.items():
        peaks = []
        for count in WORDS:
            path = write_vectors(folder / "words", f"{count} {WORD_DIMENSIONS}", vectors, count, b" ")
            taken, peak = in_fresh_process(partial(time_reading, path, attributes))
            peaks.append(peak / MEGABYTE)
            print(f"       {form}, {path.stat().st_size / MEGABYTE:.0f} MB file: {peaks[-1]:.0f} MB, {taken:.1f} s")
        met.append(at_most(f"{form}, growth for ten times the words", peaks[1] - peaks[0], GROWTH_TARGET, "MB"))
    return met


def check_time(folder: Path, repeats: int) -> list[bool]:
    vectors = [",".join(map(str, row)).encode() for row in random_vectors(DIMENSIONS)]
    header = ",".join(["id", *(f"d{j}" for j in range(DIMENSIONS))])
    path = write_vectors(folder / "vectors.csv", header, vectors, ROWS, b",")
    attributes = write_attributes(folder / "attributes.csv", ROWS)
    print(f"A CSV of {ROWS:,} x {DIMENSIONS} ({path.stat().st_size / MEGABYTE:.0f} MB), best of {repeats}")
    # Take turns, so that other load on the machine slows both.
    turns = [(time_reading(path, attributes), seconds(partial(pd.read_csv, path))) for _ in range(repeats)]
    ours, theirs = np.min(turns, axis=0)
    return [at_most(f"read_study with the join, {ours:.1f} s, to pandas.read_csv, {theirs:.1f} s", ours / theirs, 2)]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reading", description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="runs of each timing (default: %(default)s)")
    parser.add_argument("--only", choices=["time", "memory"], help="run one of the two checks")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("give at least 1 repeat")

    with tempfile.TemporaryDirectory() as folder:
        # Memory comes first, since on Linux a new process inherits its parent's peak.
        met = [] if options.only == "time" else check_memory(Path(folder))
        met += [] if options.only == "memory" else check_time(Path(folder), options.repeats)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
