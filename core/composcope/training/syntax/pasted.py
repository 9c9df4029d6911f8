"""Scoring a tree that was not in the run."""

from composcope.analysis.arrays import Array
from composcope.errors import InputError
from composcope.progress import Progress, silent
from composcope.training.syntax.result import SyntaxEvaluation, errors_of
from composcope.training.syntax.teachers import Lexicon, Teacher
from composcope.training.syntax.trees import Tree, parse_trees

MOST_WORDS = 60


def one_tree(text: str) -> Tree:
    first, *others = parse_trees(text, "The pasted tree")
    if others:
        raise InputError(f"{1 + len(others):,} trees were pasted. Paste one at a time.")
    if len(first.words) > MOST_WORDS:
        raise InputError(
            f"The pasted tree has {len(first.words):,} words, and {MOST_WORDS} can be drawn. Paste a part."
        )
    return first


def unseen_rules(result: SyntaxEvaluation, tree: Tree) -> list[str]:
    return sorted(tree.rules - set(result.model.rules))


def node_scores(result: SyntaxEvaluation, tree: Tree, teacher: Teacher, progress: Progress = silent) -> Array:
    """In the order of `Tree.nodes`, and on the scale of the run."""
    nodes, lexicon = list(tree.nodes()), Lexicon.of([tree], teacher, progress)
    if lexicon.vectors.shape[1] != len(result.model.intercept):
        raise InputError(f"{teacher.label} has changed its dimensions since this run. Train again.")
    return errors_of(result.model.predict(nodes, lexicon), teacher.phrases(nodes, progress)) / result.scale
