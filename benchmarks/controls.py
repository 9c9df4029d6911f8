"""How often real vectors get a "yes" for labels that were drawn at random. Prints a Markdown table."""

import argparse
import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

import composcope
from benchmarks.measuring import public_data
from composcope.encoders.spec import DEFAULT_MODEL
from tests.worlds import TOPICS, random_labels

MAX_YES = 0.1


def studies() -> Iterator[tuple[str, composcope.Study, list[str]]]:
    """Yield each study with its name and its columns of words."""
    yield "Phrases", composcope.load("phrases", permutations=0).study, ["noun", "adjective"]
    yield "Who does what", composcope.load("who", permutations=0).study, ["subject", "object"]
    verbs = public_data("verbs-minilm")
    yield "Verb forms", composcope.read_study(*verbs.glob("*.npy"), *verbs.glob("*.csv")), ["lemma"]
    treebank = public_data("en_pud-ud-test.conllu")
    yield "PUD's verbs", composcope.read_study(treebank, encoder=DEFAULT_MODEL, where="upos=VERB"), ["lemma"]


def rates(study: composcope.Study, words: list[str], seeds: int, shuffles: int) -> np.ndarray:
    """Return how often each question gets a "yes". Half of the seeds draw two columns of labels, and half three."""
    answers = []
    for seed in range(seeds):
        labelled = random_labels(study, words, np.random.default_rng(seed), levels=(3, 3, 2)[: 2 + seed % 2])
        answers.append([each.answer for each in composcope.analyze(labelled, permutations=shuffles, seed=seed).verdict])
    return (np.array(answers) == "yes").mean(axis=0)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.controls", description=__doc__)
    parser.add_argument("--seeds", type=int, default=40, help="draws of labels for each row (default: %(default)s)")
    parser.add_argument("--shuffles", type=int, default=99, help="shuffles in each analysis (default: %(default)s)")
    options = parser.parse_args()
    print(f"Percent of answers that are yes, in {options.seeds} draws with {options.shuffles} shuffles:", end="\n\n")
    print(f"| Vectors | Labels | {' | '.join(TOPICS)} |\n|---|---|{'---|' * len(TOPICS)}")
    misses = []
    for name, study, words in studies():
        for chosen in pd.unique(pd.Series([(), tuple(words[:1]), tuple(words)])):
            yes_rates = rates(study, list(chosen), options.seeds, options.shuffles)
            labels = f"Random for each {' and each '.join(chosen) or 'entity'}"
            print(f"| {name} | {labels} | {' | '.join(f'{100 * rate:.0f}' for rate in yes_rates)} |", flush=True)
            misses += [f"MISSED {name}, {labels}: {TOPICS[i]}" for i in np.flatnonzero(yes_rates > MAX_YES)]
        own = [each.answer for each in composcope.analyze(study, permutations=options.shuffles).verdict]
        print(f"| {name} | Its own | {' | '.join(own)} |", flush=True)
        misses += [] if own[0] == "yes" else [f"MISSED {name}: its own labels are not related"]
    print("", *misses or ["met    every target"], sep="\n")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
