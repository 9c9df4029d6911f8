"""composcope syntax"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import composcope
from composcope.commands import options, terminal
from composcope.encoders.spec import DEFAULT_MODEL, FORMS
from composcope.files import require_writable
from composcope.training.syntax.settings import DEFAULT_PARSER, NAMED, OPTIONAL, Schedule, Selection

TREES = f"A file of bracketed trees, CoNLL-U or plain sentences, or one of {', '.join(NAMED)}."


def _selection(meaning: str) -> Any:
    return Option(help=meaning, rich_help_panel="Selection")


def _training(meaning: str, *flags: str) -> Any:
    return Option(*flags, help=meaning, rich_help_panel="Networks")


def syntax(
    context: Context,
    trees: Annotated[str, Argument(help=TREES)] = "grammar",
    teacher: Annotated[str, Option(help=FORMS.replace("[", "\\["))] = DEFAULT_MODEL,
    parser: Annotated[str, Option(help="The spaCy pipeline for plain sentences.")] = DEFAULT_PARSER,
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
    rates: Annotated[str, _training("Learning rates to choose from on the validation part, as in 5e-5,5e-4.")] = "",
    patience: Annotated[int, _training("Stop after this many epochs with no gain; 0 never does.")] = Schedule.patience,
    seeds: Annotated[int, _training("Train each network this often, and report the spread.")] = Schedule.seeds,
    fresh: Annotated[bool, _training("Ignore what an earlier run saved.", "--fresh")] = False,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
    residuals: Annotated[Path | None, Option(metavar="FILE.csv", help="Write the test phrases' errors.")] = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Rebuild phrase vectors with one module for each rule or relation. Run it again to resume."""
    from composcope.export.writers import WRITERS, write_table

    require_writable(residuals, trees, teacher.removeprefix("static:"), formats=WRITERS)
    terminal.credit(trees)
    with terminal.progress_bars() as progress:
        result = composcope.train_syntax(**options.given(context, "residuals", "as_json"), progress=progress)
    try:
        if residuals is not None:
            write_table(result.residuals, residuals)
    finally:  # print the results even if writing a file fails
        terminal.show(result, as_json=as_json)
