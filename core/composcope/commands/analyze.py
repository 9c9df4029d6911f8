"""composcope analyze"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from composcope import api
from composcope.analysis.cca import Reduction
from composcope.commands import options, terminal
from composcope.commands.options import OUTPUT, READING, TESTING
from composcope.errors import InputError
from composcope.export.summary import predictor_table, print_summary
from composcope.export.tables import csv_bytes
from composcope.files import replacing, require_writable
from composcope.readers.assemble import read_paths
from composcope.readers.choices import Choices
from composcope.settings import DEFAULT_PERMUTATIONS


def analyze(
    embeddings: Annotated[Path, Argument(help="The vectors, or one file that holds everything.")],
    attributes: Annotated[Path | None, Argument(help="The attributes.")] = None,
    use: options.Use = None,
    id_column: options.Id = None,
    text: options.Text = None,
    role: options.Roles = None,
    layer: Annotated[str | None, Option(help="The layer, array or sheet of vectors.", rich_help_panel=READING)] = None,
    sheet: Annotated[str | None, Option(help="The sheet or array of attributes.", rich_help_panel=READING)] = None,
    bins: Annotated[int, Option(help="Bins for a column with the role 'bins'.", rich_help_panel=READING)] = 4,
    by_position: Annotated[
        bool, Option("--by-position", help="Pair rows in order, not by id.", rich_help_panel=READING)
    ] = False,
    long_form: Annotated[
        bool | None, Option(help="Whether there is a row for each entity and label.", rich_help_panel=READING)
    ] = None,
    header: Annotated[
        bool | None, Option(help="Whether the attributes start with headings.", rich_help_panel=READING)
    ] = None,
    blocks: options.Blocks = None,
    group: options.Group = True,
    k: options.K = 5,
    permutations: options.Permutations = DEFAULT_PERMUTATIONS,
    seed: options.Seed = 0,
    centre: options.Centre = False,
    unit_length: options.UnitLength = False,
    reduction: Annotated[
        Reduction, Option(help="How the CCA narrows wide embeddings.", rich_help_panel=TESTING)
    ] = "pca",
    components: Annotated[int, Option(help="Canonical components to test.", rich_help_panel=TESTING)] = 15,
    hold_out: Annotated[
        str | None, Option(metavar="A,B", help="Also hold out all rows with both attributes.", rich_help_panel=TESTING)
    ] = None,
    as_json: options.Json = False,
    residuals: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write each entity's error.", rich_help_panel=OUTPUT)
    ] = None,
) -> None:
    """Test how far embeddings are the sum of their attributes."""
    require_writable(residuals, embeddings, attributes)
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
    study = read_paths(embeddings, attributes, choices)
    with terminal.progress_bars() as progress:
        result = api.analyze(
            study,
            permutations=permutations,
            seed=seed,
            group=group,
            k=k,
            blocks=blocks,
            centre=centre,
            unit_length=unit_length,
            reduction=reduction,
            components=components,
            on_batch=lambda so_far: progress("Shuffling", so_far.permutations, permutations),
        )
    harder = None if pair is None else result.hold_out(*pair)
    if residuals is not None:
        with replacing(residuals) as stream:
            stream.write(csv_bytes(result.residuals))
    terminal.warn(result.warnings)
    if as_json:
        terminal.print_json(result.to_dict() | ({} if harder is None else {"hold_out": harder.to_dict("index")}))
        return
    print_summary(result, terminal.console())
    if harder is not None:
        terminal.print_table(f"With every row that has {hold_out} held out", predictor_table(harder, k))
