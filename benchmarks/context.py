"""Time encoding a treebank's words in context against its sentences: python -m benchmarks.context [FILE.conllu]"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measuring import at_most, seconds
from composcope import read_study
from composcope.datasets.public import obtain
from composcope.encoders.encode import encode
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.readers.corpora.treebanks import sentences

TARGET = 1.5
REPEATS = 3


def main(path: Path) -> bool:
    texts = [sentence.text for sentence in sentences(path.name, path.read_text(encoding="utf-8"))]
    encode(DEFAULT_MODEL, texts[:32], cache=False)  # loads the model

    def whole_treebank() -> None:
        with tempfile.TemporaryDirectory() as os.environ["COMPOSCOPE_CACHE"]:
            read_study(path, encoder=DEFAULT_MODEL)

    rounds = [
        (seconds(lambda: encode(DEFAULT_MODEL, texts, cache=False)), seconds(whole_treebank)) for _ in range(REPEATS)
    ]
    once, words = np.min(rounds, axis=0)
    print(f"{len(texts):,} sentences: {once:.2f} s. From the file to a study of every word: {words:.2f} s")
    return at_most("Words in context", words / once, TARGET, "times")


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]) if sys.argv[1:] else obtain("pud", download=False)))
