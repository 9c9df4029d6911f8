"""Time and memory for designs with many attributes, rows or dimensions. Each runs in a fresh process."""

import argparse
import sys
from dataclasses import dataclass
from functools import partial

import composcope
from benchmarks.measuring import MEGABYTE, at_most, in_fresh_process, lexical_design, seconds, whole_analysis

SHUFFLES = 39
MEMORY_TARGET, CLIFF_TARGET = 1_200, 2


@dataclass(frozen=True)
class Job:
    rows: int
    dimensions: int
    columns: int
    levels: int
    is_one_shuffle: bool = False

    def __str__(self) -> str:
        what = "one shuffle" if self.is_one_shuffle else f"{SHUFFLES} shuffles, verdict and causes"
        return f"{self.rows:,} x {self.dimensions:,}, {self.columns} columns of {self.levels:,} values: {what}"

    def time(self) -> float:
        embeddings, table = lexical_design(self.rows, self.dimensions, self.columns, self.levels)
        analyze = composcope.analyze  # loads the libraries, which is not timed
        if not self.is_one_shuffle:
            return seconds(partial(whole_analysis, embeddings, table, shuffles=SHUFFLES))
        result = analyze(embeddings, table, permutations=1)
        return seconds(partial(result.extend, 1 + SHUFFLES)) / SHUFFLES


def measure(job: Job) -> tuple[float, float]:
    """Print and return a job's seconds and peak megabytes."""
    taken, peak = in_fresh_process(job.time)
    print(f"{job}: {taken:.3g} s, {peak / MEGABYTE:,.0f} MB", flush=True)
    return taken, peak / MEGABYTE


def check_cliff() -> bool:
    """Compare a shuffle on each side of 3,000 rows, above which the real pairing ranks only a sample too."""
    costs = [measure(Job(rows, 64, 2, 100, is_one_shuffle=True))[0] for rows in (3_000, 3_100)]
    return at_most("The slower shuffle to the faster", max(costs) / min(costs), CLIFF_TARGET)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.lexical", description=__doc__)
    parts = ["lexical", "narrow", "cliff", "wide"]
    parser.add_argument("--only", choices=parts, help="run one part")
    parser.add_argument("--columns", type=int, choices=[2, 3], default=2, help="that share the 2,000 attributes")
    options = parser.parse_args()

    chosen, met = [options.only] if options.only else parts, []
    if "lexical" in chosen:
        _, peak = measure(Job(20_000, 300, options.columns, round(2_000 / options.columns)))
        met.append(at_most("Peak memory", peak, MEMORY_TARGET, "MB"))
    if "narrow" in chosen:
        measure(Job(100_000, 4, 2, 250))
    if "cliff" in chosen:
        met.append(check_cliff())
    if "wide" in chosen:
        measure(Job(2_000, 4_096, 2, 50))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
