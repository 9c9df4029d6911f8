"""Scoring a user's own tree or sentence with the model of a finished run."""

from composcope.analysis.arrays import Array
from composcope.errors import InputError
from composcope.progress import Progress, silent
from composcope.training.syntax.result import SyntaxEvaluation, built_in_dependencies, built_in_result, errors_of
from composcope.training.syntax.settings import DEFAULT_PARSER
from composcope.training.syntax.sources import form_of, trees_in
from composcope.training.syntax.teachers import Lexicon, Teacher
from composcope.training.syntax.trees import Tree

MAX_WORDS = 60


def result_for(text: str, shown: SyntaxEvaluation) -> SyntaxEvaluation:
    """Return the run that can score this text: the one shown, or else the built-in run for its kind of tree.

    Constituency and dependency trees share no modules, so a run on one kind cannot score the other.
    """
    has_dependencies = form_of(text) != "brackets" or one_tree(text).head is not None
    if shown.has_dependencies == has_dependencies:
        return shown
    return built_in_dependencies() if has_dependencies else built_in_result()


def one_tree(text: str, parser: str = "", progress: Progress = silent) -> Tree:
    first, *others = trees_in(text, "Your text", parser or DEFAULT_PARSER, progress).trees
    if others:
        raise InputError(f"Your text holds {1 + len(others):,} sentences or trees. Give one at a time.")
    if len(first.words) > MAX_WORDS:
        raise InputError(f"Your text has {len(first.words):,} words, and {MAX_WORDS} can be drawn. Give a part.")
    return first


def unseen_rules(result: SyntaxEvaluation, tree: Tree) -> list[str]:
    return sorted(tree.rules - set(result.model.rules))


def node_scores(result: SyntaxEvaluation, tree: Tree, teacher: Teacher, progress: Progress = silent) -> Array:
    """Return each node's error on the run's scale, in the order of `Tree.nodes`."""
    nodes, lexicon = list(tree.nodes()), Lexicon.of([tree], teacher, progress)
    if lexicon.vectors.shape[1] != len(result.model.intercept):
        raise InputError(f"{teacher.label} has changed its dimensions since this run. Train again.")
    return errors_of(result.model.predict(nodes, lexicon), teacher.phrases(nodes, progress)) / result.scale
