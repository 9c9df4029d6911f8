"""How often each of the verdict's five answers is right, in generated worlds. Prints a Markdown table."""

import argparse
import sys

from tests.worlds import CANNOT_ANSWER, CLEARLY_NONE, EFFECT, HIDDEN, NO_EFFECT, TOPICS, UNDEFINED, WORLDS, Trials

MARKS = {EFFECT: "E", HIDDEN: "H", NO_EFFECT: "N", CLEARLY_NONE: "N!", CANNOT_ANSWER: "U", UNDEFINED: "–"}
ANSWERS = ("yes", "no", "unclear")


def cells(trials: Trials) -> list[str]:
    return [
        f"{MARKS[truth]} {'/'.join(f'{100 * trials.rate(question, answer):.0f}' for answer in ANSWERS)}"
        for question, truth in enumerate(trials.world.truths)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.verdicts", description=__doc__)
    parser.add_argument("--seeds", type=int, default=40, help="studies from each world (default: %(default)s)")
    parser.add_argument("--shuffles", type=int, default=99, help="shuffles in each analysis (default: %(default)s)")
    parser.add_argument("--only", default="", metavar="TEXT", help="run the worlds whose name holds this")
    options = parser.parse_args()
    worlds = {name: world for name, world in WORLDS.items() if options.only in name}
    if options.seeds < 1 or options.shuffles < 19 or not worlds:
        parser.error("give at least 1 seed and 19 shuffles, and a part of some world's name")

    print(f"Percent yes/no/unclear in {options.seeds} seeds with {options.shuffles} shuffles, after the truth:")
    print(", ".join(f"{mark} {truth}" for truth, mark in MARKS.items()), end="\n\n")
    print(f"| World | {' | '.join(TOPICS)} |\n|---|{'---|' * len(TOPICS)}")
    misses = []
    for name, world in worlds.items():
        trials = Trials.of(world, options.seeds, options.shuffles)
        print(f"| {name} | {' | '.join(cells(trials))} |", flush=True)
        misses += [f"MISSED {name}: {miss}" for miss in trials.misses()]
    print("", *misses or ["met    every target"], sep="\n")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
