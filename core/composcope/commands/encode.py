"""composcope encode"""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

from composcope.analysis.arrays import Array
from composcope.commands import options, terminal
from composcope.encoders import encode as encoding
from composcope.encoders.spec import DEFAULT_MODEL, Encoder
from composcope.errors import InputError, counted
from composcope.export.summary import printable
from composcope.files import replacing, require_writable
from composcope.readers.assemble import open_attributes
from composcope.readers.columns.choices import Choices
from composcope.readers.columns.repeats import one_row_each
from composcope.readers.columns.sides import Side, attribute_side
from composcope.readers.files.source import Source

MODEL_HELP = "A name or folder, optionally with @REVISION ,pooling=cls ,untrained. Or static:FILE, or openai:MODEL."


def encode(
    table: Annotated[Path, Argument(help="A table with a column of texts or words.")],
    out: Annotated[Path, Option(metavar="FILE.npz", help="Where to write the vectors and their ids.")],
    model: Annotated[str, Option(metavar="SPEC", help=MODEL_HELP)] = DEFAULT_MODEL,
    all_layers: Annotated[bool, Option("--all-layers", help="Write every layer.")] = False,
    id_column: options.Id = None,
    text: options.Text = None,
    cache: Annotated[bool, Option(help="Reuse and keep vectors on disk.")] = True,
) -> None:
    """Encode a table's texts, for `composcope analyze FILE.npz TABLE`."""
    encoder = Encoder.parse(model)
    require_writable(out, table, encoder.model)
    if out.suffix.lower() != ".npz":
        raise InputError(f"--out is {out}, and the vectors go with their ids in a NumPy archive. End the name in .npz.")
    side, texts = _read(table, Choices(id=id_column, text=text))
    with terminal.progress_bars() as progress:
        encoded = encoding.encode(encoder, list(texts), all_layers=all_layers, progress=progress, cache=cache)

    kept, ids = ~encoded.missing, side.values("id")
    arrays: dict[str, Any] = {"text": texts[kept].astype(str)} if ids is None else {"id": ids[kept].astype(str)}
    if len(encoded.layers) > 1:
        arrays |= {f"layer_{number}": layer[kept] for number, layer in enumerate(encoded.layers)}
    else:
        arrays["vectors"] = encoded.vectors[kept]
    with replacing(out) as stream:
        np.savez(stream, encoder=str(encoder), **arrays)
    terminal.warn([*side.table.notes, *encoded.notes])
    size = f"{counted(encoded.vectors.shape[1], 'dimension')} and {counted(len(encoded.layers), 'layer')}"
    print(printable(f"Wrote {counted(int(kept.sum()), 'text')}, with {size}, to {out}."))


def _read(table: Path, choices: Choices) -> tuple[Side, Array]:
    side = attribute_side(open_attributes(Source.at(table), choices), choices)
    if choices.id is not None:
        side.table.require(choices.id)
    side = one_row_each(side, long_form=None)
    heading = side.first("text", "id") if choices.text is None else side.table.require(choices.text)
    if heading is None:
        raise InputError(f"{side.table.name} has no column of texts. Add one called 'text', or name it (--text).")
    texts = side.table.columns[heading].texts
    if (texts == "").any():
        place = side.place(int(np.argmax(texts == "")))
        raise InputError(f"{side.table.name}, {place}, has no text. Fill it in, or remove the row.")
    return side, texts
