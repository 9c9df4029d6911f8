"""composcope sweep"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import composcope
from composcope.commands import options, terminal
from composcope.commands.options import OUTPUT
from composcope.datasets.titles import TITLES
from composcope.files import require_writable
from composcope.settings import SETTINGS
from composcope.sweeps.presets import PRESETS


@options.with_settings({name: row for name, row in SETTINGS.items() if row.in_sweeps})
def sweep(
    context: Context,
    attributes: Annotated[str, Argument(help=f"A table of attributes, with texts for models; or {', '.join(TITLES)}.")],
    embeddings: Annotated[list[Path] | None, Argument(help="Files of embeddings. Each layer is a point.")] = None,
    model: Annotated[list[str] | None, Option(metavar="NAME[@REVISION]", help="A model. Repeat for more.")] = None,
    layers: Annotated[bool, Option("--layers", help="Every layer of each model.")] = False,
    preset: Annotated[str | None, Option(help=f"One of {', '.join(PRESETS)}.")] = None,
    untrained: Annotated[bool, Option("--untrained", help="Add each model with random weights, as a control.")] = False,
    compare: Annotated[str | None, Option(metavar="A,B", help="Two points, by name or number from 1.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run the jobs on this Dask cluster.")] = None,
    use: options.Use = None,
    id_column: options.Id = None,
    text: options.Text = None,
    target: options.Target = None,
    images: options.Images = None,
    role: options.Roles = None,
    encoding: options.Encoding = None,
    where: options.Where = None,
    permutations: options.Permutations = 999,
    device: options.Device = None,
    details: Annotated[bool, Option("--details", help="Print every table.", rich_help_panel=OUTPUT)] = False,
    as_json: options.Json = False,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE.csv", help="Write each point's scores. Or .tsv .xlsx .parquet .tex", rich_help_panel=OUTPUT
        ),
    ] = None,
) -> None:
    """Compare how additive layers, checkpoints, models or files are. More additive does not mean better."""
    from composcope.api.sweeping import SweepInterrupted, SweepResult
    from composcope.export import writers

    def finish(result: SweepResult) -> None:
        try:
            if out is not None:
                writers.write_table(result.table(), out)
        finally:  # print the results even if writing a file fails
            terminal.show(result.details() if details and not as_json else result, as_json=as_json)

    word_vectors = [name.removeprefix("static:") for name in model or ()]
    require_writable(out, attributes, *embeddings or (), *word_vectors, formats=writers.WRITERS)
    given = options.given(context, "attributes", "embeddings", "model", "details", "as_json", "out")
    try:
        with terminal.progress_bars() as progress:
            result = composcope.sweep(attributes, embeddings or (), models=model or (), progress=progress, **given)
    except SweepInterrupted as interruption:
        finish(interruption.result)
        raise
    finish(result)
