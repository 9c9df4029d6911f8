"""Time encoding every layer against one call of SentenceTransformer.encode: python -m benchmarks.encoding [TEXTS]"""

import sys

import numpy as np

from benchmarks.measuring import seconds
from composcope.datasets.built_in import built_in
from composcope.encoders.encode import encode
from composcope.encoders.spec import DEFAULT_MODEL

TARGET = 1.3
REPEATS = 3


def main(count: int = 400) -> bool:
    from sentence_transformers import SentenceTransformer

    texts = list(dict.fromkeys(built_in("requests").labels))[:count]  # distinct, since repeats are encoded once
    reference = SentenceTransformer(DEFAULT_MODEL)
    difference = np.abs(reference.encode(texts) - encode(DEFAULT_MODEL, texts, all_layers=True, cache=False).vectors)
    # Taking turns spreads any other load on the machine over both.
    rounds = [
        (
            seconds(lambda: reference.encode(texts)),
            seconds(lambda: encode(DEFAULT_MODEL, texts, all_layers=True, cache=False)),
        )
        for _ in range(REPEATS)
    ]
    theirs, ours = np.min(rounds, axis=0)
    print(f"{len(texts):,} texts: SentenceTransformer.encode {theirs:.2f} s, all layers {ours:.2f} s")
    print(f"Largest difference in the last layer: {difference.max():.1e}")
    is_met = bool(ours <= TARGET * theirs)
    print("met   " if is_met else "MISSED", f"All layers: {ours / theirs:.2f} times (target: at most {TARGET})")
    return is_met


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:2])))
