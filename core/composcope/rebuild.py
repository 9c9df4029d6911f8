"""Rebuild the computed files under data/: python -m composcope.rebuild [PART ...]"""

import shutil
import sys

import numpy as np

from composcope.datasets.built_in import ATTRIBUTE_COLUMNS, data_folder, part_cells, save_request_layers, table_of
from composcope.datasets.shapes import save_shapes
from composcope.encoders.encode import encode
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.encoders.vocabulary import save_vocabulary
from composcope.files import atomic_write
from composcope.lessons.phrases import save_lesson_vectors
from composcope.training.graphs.run import built_in_training
from composcope.training.syntax.grammar import grammar_trees
from composcope.training.syntax.result import BUILT_IN, BUILT_IN_DEPENDENCIES, write_result
from composcope.training.syntax.run import SyntaxRun
from composcope.training.syntax.settings import NAMED, Schedule, Selection
from composcope.training.syntax.sources import parse_sentences
from composcope.training.syntax.teachers import EncoderTeacher

SENTENCES = "Built-in sentences"
# Train on everything from two words to whole sentences, since every span of a user's sentence is scored.
EVERY_SPAN = Selection(heights=tuple(range(3, 11)), train=2500, validation=400, test=400)
FULL_PRECISION = ("requests", "words")  # the other studies are stored at 16 bits to keep the package small


def built_in_sentences() -> list[str]:
    """Return statements from the built-in grammar, and the questions and commands of the Requests study."""
    statements = [f"{tree.text[0].upper()}{tree.text[1:]}." for tree in grammar_trees(1500)]
    return [*statements, *table_of("requests")["text"]]


def dependencies() -> None:
    bank, teacher = parse_sentences("\n".join(built_in_sentences()), SENTENCES), EncoderTeacher(DEFAULT_MODEL)
    _save_syntax_run(SyntaxRun.on(bank, SENTENCES, teacher, EVERY_SPAN, Schedule(networks=())), BUILT_IN_DEPENDENCIES)


def syntax() -> None:
    _save_syntax_run(SyntaxRun(grammar_trees(), NAMED["grammar"], EncoderTeacher(DEFAULT_MODEL)), BUILT_IN)


def _save_syntax_run(run: SyntaxRun, file: str) -> None:
    result, folder = run.run(resume=False, with_nodes=True), data_folder("syntax")
    folder.mkdir(parents=True, exist_ok=True)
    with atomic_write(folder / file) as stream:
        write_result(result, stream)


def studies() -> None:
    for key in ATTRIBUTE_COLUMNS:
        save_wholes(key)
        save_parts(key)


def save_wholes(key: str) -> None:
    table = table_of(key)
    encoded = encode(DEFAULT_MODEL, list(table.get("text", table["id"])), all_layers=True, cache=False)
    with atomic_write(data_folder(key) / "vectors.npy") as stream:
        np.save(stream, encoded.vectors if key in FULL_PRECISION else encoded.vectors.astype(np.float16))
    if key == "requests":
        save_request_layers(encoded.layers)


def save_parts(key: str) -> None:
    parts = sorted({part for rows in part_cells(key).values() for row in rows for part in row})
    vectors = encode(DEFAULT_MODEL, parts, cache=False).vectors
    with atomic_write(data_folder(key) / "parts.npz") as stream:
        np.savez_compressed(stream, parts=np.array(parts), vectors=vectors.astype(np.float16))


def graph() -> None:
    shutil.rmtree(data_folder("graph"), ignore_errors=True)
    training = built_in_training().run(resume=False)
    for epoch, vectors in training.snapshots.items():  # a finished run needs no optimiser state
        training.checkpoints.save(f"epoch-{epoch}", {"entities": vectors}, training.history[: epoch + 1])


PARTS = {
    "studies": studies,
    "vocabulary": save_vocabulary,
    "shapes": save_shapes,
    "graph": graph,
    "lessons": save_lesson_vectors,
    "syntax": syntax,
    "dependencies": dependencies,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
