"""Rebuilds the stored syntax results: python -m composcope.training.syntax_rebuild"""

from composcope.datasets.built_in import data_folder, table_of
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.files import replacing
from composcope.training.syntax.grammar import grammar_trees
from composcope.training.syntax.parsing import parse_sentences
from composcope.training.syntax.run import SyntaxRun
from composcope.training.syntax.settings import NAMED, Schedule, Selection
from composcope.training.syntax.stored import BUILT_IN, BUILT_IN_DEPENDENCIES, write_result
from composcope.training.syntax.teachers import EncoderTeacher

SENTENCES = "Built-in sentences"
# From two words to whole sentences, since every span of a typed sentence is scored.
EVERY_SPAN = Selection(heights=tuple(range(3, 11)), train=2500, validation=400, test=400)


def built_in_sentences() -> list[str]:
    """Statements from the grammar, and the questions and commands of Requests."""
    statements = [f"{tree.text[0].upper()}{tree.text[1:]}." for tree in grammar_trees(1500)]
    return [*statements, *table_of("requests")["text"]]


def rebuild_dependencies() -> None:
    bank, teacher = parse_sentences("\n".join(built_in_sentences()), SENTENCES), EncoderTeacher(DEFAULT_MODEL)
    _store(SyntaxRun.on(bank, SENTENCES, teacher, EVERY_SPAN, Schedule(networks=())), BUILT_IN_DEPENDENCIES)


def rebuild() -> None:
    _store(SyntaxRun(grammar_trees(), NAMED["grammar"], EncoderTeacher(DEFAULT_MODEL)), BUILT_IN)


def _store(run: SyntaxRun, file: str) -> None:
    result, folder = run.run(resume=False, with_nodes=True), data_folder("syntax")
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / file) as stream:
        write_result(result, stream)


if __name__ == "__main__":
    rebuild()
    rebuild_dependencies()
