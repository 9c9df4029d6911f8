"""composcope train-graph"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import composcope
from composcope.commands import options, terminal
from composcope.files import require_writable
from composcope.training.graphs.names import NAMED, Loss, Model


def _training(meaning: str, *flags: str) -> Any:
    return Option(*flags, help=meaning, rich_help_panel="Training (the defaults suit the graph)")


def train_graph(
    context: Context,
    graph: Annotated[str, Argument(help=f"A table of triples or ratings, or one of {', '.join(NAMED)}.")],
    attributes: Annotated[Path | None, Argument(help="Attributes of the entities or users, with ids.")] = None,
    columns: Annotated[
        str | None, Option(metavar="H,R,T", help="The head, relation and tail; or user, rating and item.")
    ] = None,
    ratings: Annotated[bool | None, Option("--ratings/--triples", help="Whether relations are ratings.")] = None,
    separate: Annotated[bool | None, Option("--separate/--shared", help="Whether head 7 and tail 7 differ.")] = None,
    use: options.Use = None,
    id_column: options.Id = None,
    role: options.Roles = None,
    encoding: options.Encoding = None,
    vectors: Annotated[str | None, Option(help="For wn18rr: word vectors to correlate with.")] = None,
    download: Annotated[bool, Option("--download", help="Fetch public data that is not on this computer.")] = False,
    model: Annotated[Model, _training("The scoring function.")] = "transe",
    loss: Annotated[Loss | None, _training("The loss.")] = None,
    dimensions: Annotated[int | None, _training("The length of a vector.")] = None,
    epochs: Annotated[int | None, _training("The paper trains for 300.")] = None,
    learning_rate: Annotated[float | None, _training("It falls linearly to 0.")] = None,
    weight_decay: Annotated[float | None, _training("Of AdamW.")] = None,
    batch: Annotated[int | None, _training("Triples in a step.")] = None,
    negatives: Annotated[int | None, _training("Corrupted entities for each triple.")] = None,
    margin: Annotated[float | None, _training("Of the margin loss.")] = None,
    snapshots: Annotated[str | None, _training("Epochs to keep, such as 1,5,20.")] = None,
    validate: Annotated[bool, _training("Score on a validation part, for tuning.", "--validate")] = False,
    fresh: Annotated[bool, _training("Ignore the snapshots of an earlier run.", "--fresh")] = False,
    seed: options.Seed = 0,
    out: Annotated[Path | None, Option(metavar="FILE.npz", help="Write the snapshots, for analyze or sweep.")] = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Train TransE or DistMult, and watch attributes emerge. Run it again to resume."""
    require_writable(out, graph, attributes, vectors, formats=[".npz"])
    terminal.credit(graph)
    with terminal.progress_bars() as progress:
        result = composcope.train_graph(**options.given(context, "out", "as_json"), progress=progress)
    try:
        if out is not None:
            result.save(out)
    finally:  # print the results even if writing a file fails
        terminal.show(result, as_json=as_json)
