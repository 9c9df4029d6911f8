"""composcope sweep"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import composcope
from composcope.commands import options, terminal
from composcope.datasets.titles import TITLES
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
    compare: Annotated[str | None, Option(metavar="A,B", help="Two points, by name or number from 1.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run the jobs on this Dask cluster.")] = None,
    use: options.Use = None,
    id_column: options.Id = None,
    text: options.Text = None,
    target: options.Target = None,
    role: options.Roles = None,
    encoding: options.Encoding = None,
    where: options.Where = None,
    permutations: options.Permutations = 999,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Compare how additive layers, checkpoints, models or files are. More additive does not mean better."""
    from composcope.api.sweeping import SweepInterrupted

    given = options.given(context, "attributes", "embeddings", "model", "as_json")
    try:
        with terminal.progress_bars() as progress:
            result = composcope.sweep(attributes, embeddings or (), models=model or (), progress=progress, **given)
    except SweepInterrupted as interruption:
        terminal.show(interruption.result, as_json=as_json)
        raise
    terminal.show(result, as_json=as_json)
