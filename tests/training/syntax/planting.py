"""Teachers whose answer is known."""

import zlib
from functools import cache

import numpy as np

from composcope.training.syntax.grammar import grammar_trees
from composcope.training.syntax.run import SyntaxRun
from composcope.training.syntax.settings import Schedule, Selection

WIDTH = 4


@cache
def sentences():
    return grammar_trees(900)


@cache
def drawn(name, *shape):
    return np.random.default_rng(zlib.crc32(name.encode())).normal(size=shape)


class RandomTeacher:
    name = label = "planted"
    notes = ()

    def words(self, words, progress):
        return np.array([drawn(word, WIDTH) for word in words])

    def phrases(self, trees, progress):
        return np.array([self.vector(tree) for tree in trees])

    def vector(self, tree):
        return drawn(f"phrase {tree.text}", WIDTH)


class LinearTeacher(RandomTeacher):
    """Each rule has a matrix of its own."""

    def vector(self, tree):
        if not tree.children:
            return drawn(tree.word, WIDTH)
        turn = np.linalg.qr(drawn(tree.rule, WIDTH * len(tree.children), WIDTH))[0]
        return np.concatenate([self.vector(child) for child in tree.inputs]) @ turn


class WeightedTeacher(RandomTeacher):
    """Each child of each rule has a weight of its own."""

    def vector(self, tree):
        if not tree.children:
            return drawn(tree.word, WIDTH)
        return np.exp(0.6 * drawn(tree.rule, len(tree.children))) @ [self.vector(child) for child in tree.inputs]


def planted_run(teacher, *networks, train=300, epochs=2, rules=45):
    selection = Selection(rules=rules, train=train, validation=train // 5, test=train // 4)
    return SyntaxRun(sentences(), "planted", teacher, selection, Schedule(networks, epochs, 0.04, 100))
