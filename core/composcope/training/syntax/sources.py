"""The sets of trees that have a name."""

from composcope.progress import Progress, silent
from composcope.training.syntax.grammar import grammar_trees
from composcope.training.syntax.treebank import treebank
from composcope.training.syntax.trees import Tree


def named_trees(key: str, *, download: bool, progress: Progress = silent) -> list[Tree]:
    return grammar_trees() if key == "grammar" else treebank(download=download, progress=progress)
