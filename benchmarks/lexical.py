"""Designs with many attributes, rows or dimensions, against the release. Each side runs in a fresh process."""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import astuple, dataclass
from functools import partial

import composcope
from benchmarks.measuring import (
    MEGABYTE,
    RELEASE,
    ROOT,
    at_least,
    at_most,
    lexical_design,
    peak_bytes,
    released,
    seconds,
    whole_analysis,
)

SHUFFLES = 39
SPEED_TARGET, MEMORY_TARGET, CLIFF_TARGET = 8, 1_200, 1.5
NOW = "now"

Sides = dict[str, dict[str, str]]  # the environment of each version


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
        """Through the released interface only, since the release runs this too."""
        embeddings, table = lexical_design(self.rows, self.dimensions, self.columns, self.levels)
        analyze = composcope.analyze  # loads the libraries, which is not timed
        if not self.is_one_shuffle:
            return seconds(partial(whole_analysis, embeddings, table, shuffles=SHUFFLES))
        result = analyze(embeddings, table, permutations=1)
        return seconds(partial(result.extend, 1 + SHUFFLES)) / SHUFFLES


def measure(job: Job, sides: Sides) -> dict[str, tuple[float, float]]:
    """Seconds and peak megabytes for each side."""
    print(job, flush=True)
    command = [sys.executable, "-m", "benchmarks.lexical", "--job", json.dumps(astuple(job))]
    found = {}
    for side, environment in sides.items():
        taken, peak = json.loads(subprocess.check_output(command, cwd=ROOT, env=environment))
        print(f"       {side}: {taken:.3g} s, {peak:,.0f} MB", flush=True)
        found[side] = taken, peak
    return found


def check_lexical(job: Job, sides: Sides) -> list[bool]:
    found = measure(job, sides)
    met = [at_most("Peak memory", found[NOW][1], MEMORY_TARGET, "MB")]
    if RELEASE in found:
        met.append(at_least(f"Faster than {RELEASE}", found[RELEASE][0] / found[NOW][0], SPEED_TARGET))
    return met


def check_cliff(sides: Sides) -> bool:
    costs = [measure(Job(rows, 64, 2, 100, is_one_shuffle=True), sides)[NOW][0] for rows in (3_000, 3_100)]
    return at_most("The dearer shuffle to the cheaper", max(costs) / min(costs), CLIFF_TARGET)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.lexical", description=__doc__)
    parts = ["lexical", "narrow", "cliff", "wide"]
    parser.add_argument("--only", choices=parts, help="run one part")
    parser.add_argument("--columns", type=int, choices=[2, 3], default=2, help="that share the 2,000 attributes")
    parser.add_argument("--skip-release", action="store_true", help=f"do not run {RELEASE}, which takes minutes")
    parser.add_argument("--job", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        print(json.dumps([Job(*options.job).time(), peak_bytes() / MEGABYTE]))
        return 0

    chosen, met = [options.only] if options.only else parts, []
    with released() as old:
        sides = {NOW: dict(os.environ)} if options.skip_release else {NOW: dict(os.environ), RELEASE: old}
        if "lexical" in chosen:
            met += check_lexical(Job(20_000, 300, options.columns, round(2_000 / options.columns)), sides)
        if "narrow" in chosen:
            measure(Job(100_000, 4, 2, 250), sides)
        if "cliff" in chosen:
            met.append(check_cliff(sides))
        if "wide" in chosen:
            measure(Job(2_000, 4_096, 2, 50), sides)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
