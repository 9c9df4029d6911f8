"""How often a miss gets the right name, how often the marked pair is an expression, and how long both take."""

import argparse
import sys
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

import composcope
from benchmarks.measuring import at_least, at_most, public_data, seconds, whole_analysis
from composcope.analysis.arrays import Array, unit_rows
from composcope.analysis.failures.naming import Ranking, Vocabulary
from composcope.datasets.built_in import built_in
from composcope.encoders.encode import encode
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.naming import default_vocabulary, namer_for, weakest_pairs
from composcope.words import words_of

BEST = 3


def vectors(texts: list[str]) -> Array:
    return encode(DEFAULT_MODEL, list(texts), cache=False).vectors


def rankings(vocabulary: Vocabulary, wholes: Array, parts: list[list[str]]) -> list[Ranking]:
    words = sorted({word for each in parts for word in each})
    known = dict(zip(words, vectors(words), strict=True))
    left = [
        vocabulary.leftover(whole, np.array([known[word] for word in each]))
        for whole, each in zip(wholes, parts, strict=True)
    ]
    return vocabulary.rank(np.array(left), parts, BEST)


def hidden_words(vocabulary: Vocabulary, count: int = 500) -> bool:
    """Encode phrases of three random words among the 5,000 commonest, and give only two of them as the parts."""
    rng = np.random.default_rng(0)
    phrases = [rng.choice(vocabulary.words[200:5000], 3, replace=False).tolist() for _ in range(count)]
    wholes = vectors([" ".join(each) for each in phrases])
    hidden = [each.pop(rng.integers(3)) for each in phrases]
    hits = [word in dict(best) for word, best in zip(hidden, rankings(vocabulary, wholes, phrases), strict=True)]
    return at_least(f"A hidden word is among the best three, in {count} phrases", 100 * np.mean(hits), 85, "%")


def exact_sums(vocabulary: Vocabulary) -> list[bool]:
    """Add noise to sums of real words: evenly in all directions, and with the vocabulary's own covariance."""
    rng, parts = np.random.default_rng(0), built_in("phrases").parts
    assert parts is not None
    words = vectors(vocabulary.words[::20])
    noises = {
        "even": rng.normal(size=(1000, words.shape[1])),
        "word-like": rng.normal(size=(1000, len(words))) @ (words - words.mean(axis=0)),
    }
    met = []
    for kind, noise in noises.items():
        pairs = [parts.vectors[rng.choice(len(parts.vectors), 2, replace=False)] for _ in noise]
        wholes = unit_rows(np.array([pair.sum(axis=0) for pair in pairs]) + 0.5 * unit_rows(noise))
        best = vocabulary.rank(np.array(list(map(vocabulary.leftover, wholes, pairs))), [()] * len(pairs), 1)
        named = np.mean([each[0][1] > vocabulary.chance for each in best])
        met.append(at_most(f"Exact sums with {kind} noise that get a name", 100 * named, 10, "%"))
    return met


def compounds(vocabulary: Vocabulary) -> bool:
    """Compare the best words with people's paraphrases of that compound and of each other one, in word2vec."""
    table = pd.read_csv(public_data("nctti_data_en.tsv"), sep="\t", dtype=str).fillna("")
    parts = [words_of(each) for each in table["compound"]]
    best = rankings(vocabulary, vectors(list(table["compound"])), parts)
    paraphrases = [
        [word for word in words_of(" ".join(cells)) if word not in own]
        for cells, own in zip(table.filter(like="Synonyms").to_numpy(), parts, strict=True)
    ]
    # The trailing word makes even one word a text, which is looked up word by word.
    texts = [" ".join([*words, "."]) for words in (*(dict(each) for each in best), *paraphrases)]
    judge = encode(f"static:{public_data('word2vec-subset.bin.gz')}", texts)
    ours, theirs = np.split(unit_rows(judge.vectors), 2)
    usable = ~np.logical_or(*np.split(judge.missing, 2))
    cosines = ours[usable] @ theirs[usable].T
    wins = (cosines.diagonal()[:, None] > cosines).sum(axis=1) / (len(cosines) - 1)
    top = np.array([each[0][1] for each in best])[usable]
    for name, among in (("below chance", top <= vocabulary.chance), ("above chance", top > vocabulary.chance)):
        print(f"       {among.sum()} compounds {name}: {wins[among].mean():.0%}")
    worst = [f"{table['compound'][i]} ({best[i][0][0]})" for i in np.flatnonzero(usable)[np.argsort(wins)[:8]]]
    print(f"       The worst: {', '.join(worst)}")
    return at_least(f"NCTTI, {usable.sum()} compounds: nearer to their own paraphrases", 100 * wins.mean(), 72, "%")


def expressions() -> bool:
    """Use the sentences of 5 to 16 words that have two adjacent words in one strong expression."""
    hits, chances, misses = [], [], []
    for block in public_data("streusle.ud_dev.conllulex").read_text(encoding="utf-8").strip().split("\n\n"):
        rows = [line.split("\t") for line in block.splitlines() if line.partition("\t")[0].isdecimal()]
        rows = [row for row in rows if words_of(row[1]) and " " not in row[1]]
        groups = [row[10].partition(":")[0] for row in rows]
        inside = [a == b != "_" for a, b in pairwise(groups)]
        if 5 <= len(rows) <= 16 and any(inside):
            pairs = weakest_pairs(" ".join(row[1] for row in rows), vectors)
            assert pairs is not None
            hits.append(inside[pairs["position"].iloc[0]])
            chances.append(np.mean(inside))
            misses += [] if hits[-1] else [(pairs["position"].iloc[0] == 0, " ".join(pairs.iloc[0, :2]))]
    print(
        f"       Chance is {np.mean(chances):.0%}. {np.mean([first for first, _ in misses]):.0%} of the misses mark "
        "the first pair."
    )
    print(f"       Some misses: {', '.join(pair for _, pair in misses[:10])}")
    return at_least(f"STREUSLE, {len(hits)} sentences: the pair is in an expression", 100 * np.mean(hits), 42, "%")


def speed() -> list[bool]:
    study = built_in("requests")
    namer = namer_for(study)
    naming = seconds(partial(namer.names, range(len(study))), 3)
    analysis = seconds(partial(whole_analysis, study.replace(parts=None), shuffles=999), 2)
    sentence, variants = study.labels[1], []

    def record(texts: list[str]) -> Array:
        variants.extend(texts)
        return vectors(texts)

    weakest_pairs(sentence, record)
    marking, encoding = seconds(partial(weakest_pairs, sentence, vectors), 9), seconds(partial(vectors, variants), 9)
    return [
        at_most(f"Naming all of Requests, {naming:.2f} s, to its analysis, {analysis:.2f} s", naming / analysis, 1),
        at_most(
            f"Marking a sentence, {marking:.3f} s, to encoding its variants, {encoding:.3f} s", marking / encoding, 1.5
        ),
    ]


def main() -> int:
    argparse.ArgumentParser(prog="python -m benchmarks.naming", description=__doc__).parse_args()
    vocabulary = default_vocabulary()
    print(
        f"Chance is a cosine of {vocabulary.chance:.2f}.",
        composcope.load("phrases", permutations=0).explain("white house"),
    )
    met = [hidden_words(vocabulary), *exact_sums(vocabulary), compounds(vocabulary), expressions(), *speed()]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
