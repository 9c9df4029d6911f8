"""composcope syntax"""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from composcope.commands import options, terminal
from composcope.datasets.public import PUBLIC
from composcope.encoders.spec import DEFAULT_MODEL, FORMS
from composcope.errors import InputError
from composcope.export.writers import csv_bytes
from composcope.files import replacing, require_writable
from composcope.readers.files.source import Source
from composcope.training.syntax import summary
from composcope.training.syntax.run import SyntaxRun
from composcope.training.syntax.settings import OPTIONAL, Schedule, Selection, networks_named, title
from composcope.training.syntax.sources import NAMED, named_trees
from composcope.training.syntax.teachers import EncoderTeacher
from composcope.training.syntax.trees import read_trees


def _selection(meaning: str) -> Any:
    return Option(help=meaning, rich_help_panel="Selection")


def _training(meaning: str, *flags: str) -> Any:
    return Option(*flags, help=meaning, rich_help_panel="Networks")


def syntax(
    trees: Annotated[str, Argument(help=f"A file of bracketed trees, or one of {', '.join(NAMED)}.")] = "grammar",
    teacher: Annotated[str, Option(help=FORMS.replace("[", "\\["))] = DEFAULT_MODEL,
    download: Annotated[bool, Option("--download", help="Fetch public data that is not on this computer.")] = False,
    heights: Annotated[str, _selection("Of the subtrees; a tagged word has 2.")] = "4,5",
    rules: Annotated[int, _selection("Keep phrases that use only this many commonest rules.")] = Selection.rules,
    train: Annotated[int, _selection("Phrases to train on.")] = Selection.train,
    validation: Annotated[int, _selection("Phrases that choose epochs and penalties.")] = Selection.validation,
    test: Annotated[int, _selection("Phrases that are reported.")] = Selection.test,
    networks: Annotated[str, _training(f"none, or some of {', '.join(OPTIONAL)}.")] = ",".join(Schedule.networks),
    epochs: Annotated[int, _training("Passes over the training phrases.")] = Schedule.epochs,
    learning_rate: Annotated[float, _training("Of Adam.")] = Schedule.learning_rate,
    batch: Annotated[int, _training("Phrases in a step.")] = Schedule.batch,
    fresh: Annotated[bool, _training("Ignore what an earlier run saved.", "--fresh")] = False,
    seed: options.Seed = 0,
    residuals: Annotated[Path | None, Option(metavar="FILE.csv", help="Write the test phrases' errors.")] = None,
    as_json: options.Json = False,
) -> None:
    """Rebuild phrase vectors with one module for each grammar rule. Run it again to resume."""
    require_writable(residuals, trees)
    listed = options.names(heights) or []
    if not all(height.isdecimal() for height in listed):
        raise InputError(f"--heights is '{heights}'. List whole numbers, such as 4,5.")
    selection = Selection(tuple(map(int, listed)), rules, train, validation, test, seed)
    schedule, encoder = Schedule(networks_named(networks), epochs, learning_rate, batch), EncoderTeacher(teacher)
    is_named = trees in NAMED and not Path(trees).is_file()
    if is_named and trees in PUBLIC:
        print(f"Data: {PUBLIC[trees].terms}", file=sys.stderr)
    with terminal.progress_bars() as progress:
        sentences = (
            named_trees(trees, download=download, progress=progress) if is_named else read_trees(Source.at(trees))
        )
        run = SyntaxRun(sentences, NAMED[trees] if is_named else Path(trees).name, encoder, selection, schedule)
        result = run.run(progress, resume=not fresh)
    if residuals is not None:
        with replacing(residuals) as stream:
            stream.write(csv_bytes(summary.residuals(result)))
    terminal.warn(result.notes)
    if as_json:
        terminal.print_json(summary.as_dict(result))
        return
    terminal.print_table(summary.answer(result), summary.model_table(result))
    terminal.print_table(f"{title(result.best_tree)} minus each rival; below 0 is better", summary.gaps(result))
    if result.transfer:
        terminal.print_table("The determiner-noun module on other first words", summary.transfer_table(result))
