"""composcope train-graph"""

import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

from composcope.commands import options, terminal
from composcope.datasets.public import PUBLIC
from composcope.errors import InputError
from composcope.files import replacing, require_writable
from composcope.readers.columns.choices import Choices
from composcope.readers.files.source import Source
from composcope.training.graphs import summary
from composcope.training.graphs.run import GraphTraining, simulated_settings
from composcope.training.graphs.settings import Loss, Model, suited_to
from composcope.training.graphs.sources import NAMED, named_graph, own_graph


def _training(meaning: str, *flags: str) -> Any:
    return Option(*flags, help=meaning, rich_help_panel="Training (the defaults suit the graph)")


def train_graph(
    graph: Annotated[str, Argument(help=f"A table of triples or ratings, or one of {', '.join(NAMED)}.")],
    attributes: Annotated[Path | None, Argument(help="Attributes of the entities or users, with ids.")] = None,
    columns: Annotated[str | None, Option(metavar="H,R,T", help="The head, relation and tail columns.")] = None,
    ratings: Annotated[bool | None, Option("--ratings/--triples", help="Whether relations are ratings.")] = None,
    use: options.Use = None,
    id_column: options.Id = None,
    role: options.Roles = None,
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
    as_json: options.Json = False,
) -> None:
    """Train TransE or DistMult, and watch attributes emerge. Run it again to resume."""
    require_writable(out, graph, attributes)
    if not all(epoch.isdecimal() for epoch in options.names(snapshots) or ()):
        raise InputError(f"--snapshots is '{snapshots}'. List whole numbers, such as 1,5,20.")
    is_named = graph in NAMED and not Path(graph).is_file()
    if is_named and attributes is not None:
        raise InputError(f"{NAMED[graph]} brings its own attributes. Leave out {attributes}.")
    if is_named and graph in PUBLIC:
        print(f"Data: {PUBLIC[graph].terms}", file=sys.stderr)
    changes: dict[str, Any] = {
        "loss": loss,
        "dimensions": dimensions,
        "epochs": epochs,
        "learning_rate": learning_rate,
        "weight_decay": weight_decay,
        "batch": batch,
        "corrupt_entities": negatives,
        "margin": margin,
        "snapshots": tuple(map(int, options.names(snapshots) or ())),
        "validate": validate,
        "seed": seed,
    }
    with terminal.progress_bars() as progress:
        if is_named:
            found, described = named_graph(graph, download=download, vectors=vectors, progress=progress)
        else:
            choices = Choices(use=options.names(use), id=id_column, roles=options.roles(role))
            sources = Source.at(graph), None if attributes is None else Source.at(attributes)
            found, described = own_graph(*sources, choices, columns=options.names(columns), is_ratings=ratings)
        is_simulated = is_named and graph == "simulated"
        settings = simulated_settings(model, **changes) if is_simulated else suited_to(found, model, **changes)
        training = GraphTraining(found, described, settings).run(progress, resume=not fresh)
    if out is not None:
        arrays: dict[str, Any] = {f"epoch{epoch}": matrix for epoch, matrix in training.snapshots.items()}
        with replacing(out) as stream:
            np.savez(stream, id=found.entities.astype(str), **arrays)
    resumed = [] if training.resumed_from is None else [f"Resumed from the snapshot of epoch {training.resumed_from}."]
    terminal.warn([*training.notes, *resumed])
    if as_json:
        terminal.print_json(summary.as_dict(training))
    else:
        terminal.print_table(summary.answer(training), summary.snapshot_table(training))
