"""composcope analyze"""

from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from composcope.analysis.linearity.cca import Reduction
from composcope.api import run_workspace
from composcope.commands import options, terminal
from composcope.commands.options import OUTPUT, READING, TESTING
from composcope.errors import InputError
from composcope.export.report import report_html
from composcope.export.summary import predictor_table, print_summary
from composcope.export.writers import WRITERS, csv_bytes, vector_bytes
from composcope.files import replacing, require_writable
from composcope.readers.columns.choices import Choices
from composcope.result import Result
from composcope.study.settings import DEFAULT_PERMUTATIONS, Settings
from composcope.study.workspace import Workspace, open_workspace


def _reading(meaning: str, *flags: str) -> Any:
    return Option(*flags, help=meaning, rich_help_panel=READING)


def _output(kind: str, meaning: str) -> Any:
    return Option(metavar=f"FILE{kind}", help=meaning, rich_help_panel=OUTPUT)


def analyze(
    context: Context,
    embeddings: Annotated[Path, Argument(help="The vectors; or one file with everything, a saved or built-in study.")],
    attributes: Annotated[Path | None, Argument(help="The attributes.")] = None,
    use: options.Use = None,
    id_column: options.Id = None,
    text: options.Text = None,
    role: options.Roles = None,
    layer: Annotated[str | None, _reading("The layer, array or sheet of vectors.")] = None,
    sheet: Annotated[str | None, _reading("The sheet or array of attributes.")] = None,
    bins: Annotated[int, _reading("Bins for a column with the role 'bins'.")] = 4,
    by_position: Annotated[bool, _reading("Pair rows in order, not by id.", "--by-position")] = False,
    long_form: Annotated[bool | None, _reading("Whether there is a row for each entity and label.")] = None,
    header: Annotated[bool | None, _reading("Whether the attributes start with headings.")] = None,
    blocks: options.Blocks = None,
    group: options.Group = True,
    k: options.K = 5,
    permutations: options.Permutations = DEFAULT_PERMUTATIONS,
    seed: options.Seed = 0,
    centre: options.Centre = False,
    unit_length: options.UnitLength = False,
    reduction: Annotated[Reduction, Option(help="How the CCA narrows wide vectors.", rich_help_panel=TESTING)] = "pca",
    components: Annotated[int, Option(help="Canonical components to test.", rich_help_panel=TESTING)] = 15,
    hold_out: Annotated[
        str | None, Option(metavar="A,B", help="Also hold out all rows with both attributes.", rich_help_panel=TESTING)
    ] = None,
    as_json: options.Json = False,
    residuals: Annotated[Path | None, _output(".csv", "Write each entity's error. Also .parquet or .tex.")] = None,
    report: Annotated[Path | None, _output(".html", "Write a report that opens offline.")] = None,
    save: Annotated[Path | None, _output(".composcope", "Save the data and settings as one file.")] = None,
    attribute_vectors: Annotated[Path | None, _output(".npz", "Write the fitted attribute vectors.")] = None,
) -> None:
    """Test how far embeddings are the sum of their attributes."""
    outputs = [residuals, report, save, attribute_vectors]
    for position, path in enumerate(outputs):
        require_writable(path, embeddings, attributes, *outputs[:position])
    pair = options.names(hold_out)
    if pair is not None and len(pair) != 2:
        raise InputError(f"--hold-out is '{hold_out}'. Name two attributes, such as city,date.")
    choices = Choices(
        use=options.names(use),
        id=id_column,
        text=text,
        roles=options.roles(role),
        blocks=blocks,
        layer=layer,
        sheet=sheet,
        bins=bins,
        by_position=by_position,
        long_form=long_form,
        header=header,
    )
    workspace = _with_flags(open_workspace(embeddings, attributes, choices), context)
    with terminal.progress_bars() as progress:
        result = run_workspace(
            workspace, lambda so_far: progress("Shuffling", so_far.permutations, workspace.permutations)
        )
    harder = None if pair is None else result.hold_out(*pair)
    _write(result, workspace, *outputs)
    terminal.warn(result.warnings)
    if as_json:
        terminal.print_json(result.to_dict() | ({} if harder is None else {"hold_out": harder.to_dict("index")}))
        return
    print_summary(result, terminal.console())
    if harder is not None:
        terminal.print_table(f"With every row that has {hold_out} held out", predictor_table(harder, result.settings.k))


def _with_flags(workspace: Workspace, context: Context) -> Workspace:
    """A saved study keeps its own settings, except those given on the command line."""
    given = {
        name: value
        for name, value in context.params.items()
        if (source := context.get_parameter_source(name)) is not None and source.name == "COMMANDLINE"
    }
    settings = replace(
        workspace.settings, **{each.name: given[each.name] for each in fields(Settings) if each.name in given}
    )
    return replace(workspace, settings=settings, permutations=given.get("permutations", workspace.permutations))


def _write(result: Result, workspace: Workspace, *paths: Path | None) -> None:
    residuals, report, save, vectors = paths
    if save is not None:
        with replacing(save) as stream:
            workspace.write(stream)
    if residuals is not None:
        with replacing(residuals) as stream:
            stream.write(WRITERS.get(residuals.suffix.lower(), csv_bytes)(result.residuals))
    if report is not None:
        with replacing(report) as stream:
            stream.write(report_html(result, workspace.flags).encode())
    if vectors is not None:
        with replacing(vectors) as stream:
            stream.write(vector_bytes(result.attribute_vectors))
