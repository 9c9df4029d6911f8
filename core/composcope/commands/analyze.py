"""composcope analyze"""

from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option

from composcope.commands import options, terminal
from composcope.commands.options import FILTER, OUTPUT, READING, TESTING
from composcope.encoders.devices import running_on
from composcope.errors import InputError
from composcope.files import atomic_write, require_writable

Reduction = Literal["pca", "random", "none"]
OUTPUTS = ("as_json", "residuals", "report", "save", "attribute_vectors")


def _filter(kind: str, meaning: str) -> Any:
    return Option(metavar=kind, help=meaning, rich_help_panel=FILTER)


def _reading(meaning: str, *flags: str) -> Any:
    return Option(*flags, help=meaning, rich_help_panel=READING)


def _testing(kind: str, meaning: str) -> Any:
    return Option(metavar=kind, help=meaning, rich_help_panel=TESTING)


def _output(kind: str, meaning: str) -> Any:
    return Option(metavar=f"FILE{kind}", help=meaning, rich_help_panel=OUTPUT)


def analyze(
    context: Context,
    embeddings: Annotated[Path, Argument(help="The vectors; or one file with everything, a saved or built-in study.")],
    attributes: Annotated[Path | None, Argument(help="The attributes.")] = None,
    use: options.Use = None,
    id_column: options.Id = None,
    text: options.Text = None,
    target: options.Target = None,
    role: options.Roles = None,
    layer: Annotated[str | None, _reading("The layer, array or sheet of vectors; or the model's layer.")] = None,
    sheet: Annotated[str | None, _reading("The sheet or array of attributes.")] = None,
    bins: Annotated[int, _reading("Bins for a column with the role 'bins'.")] = 4,
    by_position: Annotated[bool, _reading("Pair rows in order, not by id.", "--by-position")] = False,
    long_form: Annotated[bool | None, _reading("Whether there is a row for each entity and label.")] = None,
    header: Annotated[bool | None, _reading("Whether the attributes start with headings.")] = None,
    encoding: options.Encoding = None,
    encoder: Annotated[str | None, _reading("Make the vectors from the table's texts, with this model.")] = None,
    parts: Annotated[str | None, _reading("The columns that hold the parts, as COL,COL; or 'words'.")] = None,
    where: options.Where = None,
    contains: Annotated[str | None, _filter("TEXT", "Keep the rows whose text holds this.")] = None,
    only: Annotated[list[str] | None, _filter("A,B", "Keep only these attributes.")] = None,
    without: Annotated[list[str] | None, _filter("A,B", "Leave out these attributes.")] = None,
    blocks: options.Blocks = None,
    group: options.Group = True,
    k: options.K = 5,
    permutations: options.Permutations = 999,
    seed: options.Seed = 0,
    standardise: options.Standardise = False,
    centre: options.Centre = False,
    unit_length: options.UnitLength = False,
    reduction: Annotated[Reduction, Option(help="How the CCA narrows wide vectors.", rich_help_panel=TESTING)] = "pca",
    components: Annotated[int, Option(help="Canonical components to test.", rich_help_panel=TESTING)] = 15,
    hold_out: Annotated[str | None, _testing("A,B", "Also hold out all rows with both attributes.")] = None,
    residuals_of: Annotated[str | None, _testing("MODEL", "Whose residuals to rank, such as tuned or sum.")] = None,
    against: Annotated[list[str] | None, _testing("COL,COL", "Test the residuals against these columns.")] = None,
    adjust_for: Annotated[list[str] | None, _testing("COL,COL", "Adjust those tests for these columns too.")] = None,
    swap: Annotated[str | None, _testing("COL,COL", "Test whether the order of two columns' words counts.")] = None,
    device: options.Device = None,
    as_json: options.Json = False,
    residuals: Annotated[Path | None, _output(".csv", "Write each entity's error. Or .tsv .xlsx .parquet .tex")] = None,
    report: Annotated[Path | None, _output(".html", "Write a report that opens offline.")] = None,
    save: Annotated[Path | None, _output(".composcope", "Save the data and settings as one file.")] = None,
    attribute_vectors: Annotated[Path | None, _output(".npz", "Write the fitted attribute vectors.")] = None,
) -> None:
    """Test how far embeddings are the sum of their attributes."""
    from composcope.api.analysing import kept_columns, require_tests, run_workspace, with_keywords
    from composcope.api.loading import open_workspace
    from composcope.api.sweeping import entities_of
    from composcope.evaluation.hold_out import require_attributes
    from composcope.export import display, summary, writers
    from composcope.readers.columns.options import ReadOptions
    from composcope.study.filters import as_list
    from composcope.study.settings import Settings

    outputs = [residuals, report, save, attribute_vectors]
    inputs = [embeddings, attributes, encoder and encoder.removeprefix("static:")]
    for position, formats in enumerate([writers.WRITERS, [".html", ".htm"], [".composcope", ".zip"], [".npz"]]):
        require_writable(outputs[position], *inputs, *outputs[:position], formats=formats)
    if len(pair := as_list(hold_out)) not in (0, 2) or len(set(pair)) == 1:
        raise InputError(f"--hold-out is '{hold_out}'. Name two attributes, such as city,date.")
    swapped = require_tests(against, adjust_for, swap)
    Settings(residuals_of=residuals_of)  # a misspelled model is reported before any text is encoded
    # A saved study keeps its own settings, except those given on the command line.
    given = options.given(context, "embeddings", "attributes", "hold_out", "adjust_for", "swap", "device", *OUTPUTS)
    reading = {each.name: given.pop(each.name) for each in fields(ReadOptions) if each.name in given}
    given |= {"where": where} if where else {}  # it is the filter too
    given |= {"against": against, "adjust_for": adjust_for, "swap": swap}
    choices = ReadOptions(**reading, keep=(*kept_columns(blocks, where), *as_list(adjust_for), *swapped))
    if pair and encoder and attributes is None and parts is None:  # the table is quicker read twice than encoded
        require_attributes(entities_of(embeddings, choices), pair)
    with running_on(device), terminal.progress_bars() as progress:
        workspace = with_keywords(open_workspace(embeddings, attributes, choices, progress), given)
        # Whatever can be refused comes before the shuffles.
        result = run_workspace(replace(workspace, permutations=0))
        harder = result.hold_out(*pair) if pair else None
        for column in workspace.against if against else ():
            result.against(column, workspace.adjust_for)
        if swapped:
            result.swap(*swapped)
        errors = None if residuals is None else result.residuals
        fitted = None if attribute_vectors is None else result.attribute_vectors
        total = workspace.permutations
        result = result.extend(total, on_batch=lambda so_far: progress("Shuffling", so_far.permutations, total))
    try:
        if save is not None:
            result.save(save)
        if report is not None:
            result.report(report)
        if residuals is not None:
            writers.write_table(errors, residuals)
        if attribute_vectors is not None:
            with atomic_write(attribute_vectors) as stream:
                stream.write(writers.vector_bytes(fitted))
    finally:  # a disk that has filled up must not cost the results too
        terminal.warn(result.warnings)
        if as_json:
            content = result.to_dict()
            if harder is not None:
                content["hold_out"] = harder.to_dict("index")
            terminal.print_json(content)
        else:
            terminal.print_rich(result)
            if harder is not None:
                table = summary.predictor_table(harder, result.settings.k)
                terminal.print_rich(*display.titled(f"With every row that has {hold_out} held out", table))
