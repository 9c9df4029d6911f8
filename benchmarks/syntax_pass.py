"""The batched pass over trees against a plain recursive one: python -m benchmarks.syntax_pass"""

import os
import sys

import numpy as np
import torch

from benchmarks.measuring import at_least, public_data, seconds
from composcope.training.syntax.networks import TreeNetwork
from composcope.training.syntax.selection import rules_of, select
from composcope.training.syntax.settings import Selection
from composcope.training.syntax.sources import treebank
from composcope.training.syntax.teachers import Lexicon
from tests.training.syntax.reference import recursive

WIDTH = 384  # MiniLM's


def main() -> bool:
    os.environ["COMPOSCOPE_DATA"] = str(public_data("treebank.zip").parent)
    trees = select(treebank(download=False), Selection()).parts["train"]
    words = sorted({word for tree in trees for word in tree.words})
    vectors = np.random.default_rng(0).standard_normal((len(words), WIDTH), np.float32)
    network = TreeNetwork("linear", rules_of(trees), Lexicon(vectors, {word: row for row, word in enumerate(words)}))

    def plain() -> torch.Tensor:
        return torch.stack([recursive(network, tree) for tree in trees])

    np.testing.assert_allclose(network.predict(trees), plain(), atol=1e-5)
    batched, one_by_one = seconds(lambda: network.predict(trees), repeats=3), seconds(plain, repeats=3)
    label = f"{len(trees):,} trees: {batched:.2f} s batched against {one_by_one:.2f} s recursively"
    return at_least(label, one_by_one / batched, 3)


if __name__ == "__main__":
    sys.exit(not main())
