"""composcope analyze"""

from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from composcope.commands import options, terminal
from composcope.commands.options import FILTER, OUTPUT, READING, TESTING
from composcope.encoders.devices import running_on
from composcope.files import atomic_write, require_writable
from composcope.settings import SETTINGS, Settings

OUTPUTS = ("as_json", "details", "residuals", "report", "save", "attribute_vectors")


def _filter(kind: str, meaning: str) -> Any:
    return Option(metavar=kind, help=meaning, rich_help_panel=FILTER)


def _reading(meaning: str, *flags: str) -> Any:
    return Option(*flags, help=meaning, rich_help_panel=READING)


def _testing(kind: str, meaning: str) -> Any:
    return Option(metavar=kind, help=meaning, rich_help_panel=TESTING)


def _output(kind: str, meaning: str) -> Any:
    return Option(metavar=f"FILE{kind}", help=meaning, rich_help_panel=OUTPUT)


@options.with_settings(SETTINGS)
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
    pairs: Annotated[
        str | None, _reading("Two columns of texts to contrast, as COL,COL; or 1,2 with no header.")
    ] = None,
    images: options.Images = None,
    captions: Annotated[str | None, _reading("The columns of each image's captions, as RIGHT,WRONG.")] = None,
    where: options.Where = None,
    contains: Annotated[str | None, _filter("TEXT", "Keep the rows whose text holds this.")] = None,
    only: Annotated[list[str] | None, _filter("A,B", "Keep only these attributes.")] = None,
    without: Annotated[list[str] | None, _filter("A,B", "Leave out these attributes.")] = None,
    permutations: options.Permutations = 999,
    hold_out: Annotated[str | None, _testing("A,B", "Also hold out all rows with both attributes.")] = None,
    against: Annotated[list[str] | None, _testing("COL,COL", "Test the residuals against these columns.")] = None,
    adjust_for: Annotated[list[str] | None, _testing("COL,COL", "Adjust those tests for these columns too.")] = None,
    swap: Annotated[str | None, _testing("COL,COL", "Test whether the order of two columns' words counts.")] = None,
    split: Annotated[
        str | None, _testing("COL=TRAIN", "Fit on the rows with this value, and score the others.")
    ] = None,
    contrast: Annotated[
        str | None, _testing("COL=A,B", "Test whether the change from A to B is one direction.")
    ] = None,
    by: Annotated[str | None, _testing("COL", "Give the contrast for each value of this column.")] = None,
    explain: Annotated[
        bool, Option("--explain", help="Say what the worst misses add to their parts.", rich_help_panel=TESTING)
    ] = False,
    explain_with: Annotated[str | None, _testing("MODEL", "Do so with this model, which made the vectors.")] = None,
    details: Annotated[bool, Option("--details", help="Print every table.", rich_help_panel=OUTPUT)] = False,
    device: options.Device = None,
    as_json: options.Json = False,
    residuals: Annotated[Path | None, _output(".csv", "Write each entity's error. Or .tsv .xlsx .parquet .tex")] = None,
    report: Annotated[Path | None, _output(".html", "Write a report that opens offline.")] = None,
    save: Annotated[Path | None, _output(".composcope", "Save the data and settings as one file.")] = None,
    attribute_vectors: Annotated[Path | None, _output(".npz", "Write the fitted attribute vectors.")] = None,
) -> None:
    """Test how far embeddings are the sum of their attributes."""
    from composcope.api.analysing import kept_columns, run_workspace, with_keywords
    from composcope.api.loading import open_workspace
    from composcope.api.questions import columns_named, questions_for
    from composcope.export import writers
    from composcope.naming import namer_for
    from composcope.readers.columns.options import ReadOptions
    from composcope.study.questions import own_contrast

    outputs = [residuals, report, save, attribute_vectors]
    inputs = [embeddings, attributes, encoder and encoder.removeprefix("static:")]
    for position, formats in enumerate([writers.WRITERS, [".html", ".htm"], [".composcope", ".zip"], [".npz"]]):
        require_writable(outputs[position], *inputs, *outputs[:position], formats=formats)
    # A saved study keeps its own settings, except those given on the command line.
    given = options.given(context, "embeddings", "attributes", "device", *OUTPUTS)
    Settings(**{name: given[name] for name in SETTINGS if name in given})  # refuse a bad one before any encoding
    apart, kept = columns_named(given)
    reading = {each.name: given.pop(each.name) for each in fields(ReadOptions) if each.name in given}
    given |= {"against": against} | ({"where": where} if where else {})  # these also decide what is read
    reading |= {"against": apart or None, "keep": (*kept_columns(given.get("blocks"), where), *kept)}
    check = partial(questions_for, keywords=given)
    with running_on(device), terminal.progress_bars() as progress:
        workspace = with_keywords(
            open_workspace(embeddings, attributes, ReadOptions(**reading), progress, check), given, encoder
        )
        # Whatever can be refused comes before the shuffles.
        result = run_workspace(replace(workspace, permutations=0))
        if hold_out:
            result.hold_out(*workspace.hold_out)
        for column in workspace.against if against else ():
            result.against(column, workspace.adjust_for)
        if swap:
            result.swap(*workspace.swap)
        if split:
            result.split(*workspace.split)
        if contrast or pairs:
            result.contrast(*(workspace.contrast or own_contrast(result.study)), *workspace.by)
        if explain or explain_with:
            namer_for(result.study, workspace.explain_with, progress)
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
    finally:  # print the results even if writing a file fails
        terminal.show(result.details() if details and not as_json else result, as_json=as_json)
