"""Rebuilds the stored syntax result: python -m composcope.training.syntax_rebuild"""

from composcope.datasets.built_in import data_folder
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.files import replacing
from composcope.training.syntax.grammar import grammar_trees
from composcope.training.syntax.run import SyntaxRun
from composcope.training.syntax.settings import NAMED
from composcope.training.syntax.stored import BUILT_IN, write_result
from composcope.training.syntax.teachers import EncoderTeacher


def rebuild() -> None:
    run = SyntaxRun(grammar_trees(), NAMED["grammar"], EncoderTeacher(DEFAULT_MODEL))
    result, folder = run.run(resume=False, with_nodes=True), data_folder("syntax")
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / BUILT_IN) as stream:
        write_result(result, stream)


if __name__ == "__main__":
    rebuild()
