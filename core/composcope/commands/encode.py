"""composcope encode"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import composcope
from composcope.commands import options, terminal
from composcope.encoders.spec import DEFAULT_MODEL, Encoder
from composcope.errors import InputError, printable
from composcope.files import require_writable

MODEL_HELP = (
    "A name or folder, optionally with @REVISION ,pooling=cls ,untrained ,bos=no ,prompt=TEXT. "
    "Or static:FILE, or openai:MODEL."
)


def encode(
    table: Annotated[Path, Argument(help="A table with a column of texts or words.")],
    out: Annotated[Path, Option(metavar="FILE.npz", help="Where to write the vectors and their ids.")],
    model: Annotated[str, Option(metavar="SPEC", help=MODEL_HELP)] = DEFAULT_MODEL,
    all_layers: Annotated[bool, Option("--all-layers", help="Write every layer.")] = False,
    id_column: options.Id = None,
    text: options.Text = None,
    target: options.Target = None,
    images: options.Images = None,
    sheet: Annotated[str | None, Option(help="The sheet of a workbook.", rich_help_panel=options.READING)] = None,
    encoding: options.Encoding = None,
    cache: Annotated[bool, Option(help="Reuse and keep vectors on disk.")] = True,
    device: options.Device = None,
) -> None:
    """Encode a table's texts or images, for `composcope analyze FILE.npz TABLE`."""
    require_writable(out, table, Encoder.parse(model).model)
    if out.suffix.lower() != ".npz":
        raise InputError(f"--out is {out}, and the vectors go with their ids in a NumPy archive. End the name in .npz.")
    with terminal.progress_bars() as progress:
        encoded = composcope.encode(
            table,
            model,
            all_layers=all_layers,
            id=id_column,
            text=text,
            target=target,
            images=images,
            sheet=sheet,
            encoding=encoding,
            cache=cache,
            device=device,
            progress=progress,
        )
    encoded.save(out)
    terminal.warn(encoded.warnings)
    print(printable(f"Wrote {encoded.describe_size()}, to {out}."))
