"""A finished graph run as one file, with its graph and attributes, so that it opens without them."""

from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy import sparse

from composcope.readers.files.saved import SPARSE_PARTS
from composcope.study import Entities
from composcope.training.checkpoints import read_arrays, require_format, write_arrays
from composcope.training.graphs.graph import Graph, GraphAttributes
from composcope.training.graphs.run import GraphTraining
from composcope.training.graphs.settings import GraphSettings

FORMAT = 1


def write_run(training: GraphTraining, stream: IO[bytes]) -> None:
    graph, described = training.graph, training.described
    arrays = {f"epoch{epoch}": vectors for epoch, vectors in training.snapshots.items()}
    arrays["triples"] = graph.triples.astype(np.min_scalar_type(graph.triples.max()))
    facts: dict[str, Any] = {
        "format": FORMAT,
        "graph": {
            key: getattr(graph, key) for key in ("name", "entities", "relations", "ratings", "users", "notes", "layout")
        },
        "settings": asdict(training.settings),
        "history": training.history,
        "epochs": list(training.snapshots),
    }
    if described is not None:
        fields = described.entities.fields()
        matrix = fields.pop("attributes")
        arrays |= {"row_of": described.row_of} | {part: getattr(matrix, part) for part in SPARSE_PARTS}
        facts |= {"entities": fields, "additive": described.additive}
    write_arrays(stream, arrays, facts)


def read_run(path: Path) -> GraphTraining:
    arrays, facts = read_arrays(path)
    require_format(path, facts["format"], FORMAT)
    saved, described = facts["graph"], None
    graph = Graph(
        saved["name"],
        np.array(saved["entities"], dtype=object),
        tuple(saved["relations"]),
        arrays["triples"].astype(np.int64),
        None if saved["ratings"] is None else np.array(saved["ratings"]),
        saved["users"],
        tuple(saved["notes"]),
        saved["layout"],
    )
    if (fields := facts.get("entities")) is not None:
        shape = len(fields["ids"]), len(fields["attribute_names"])
        matrix = sparse.csr_array(tuple(arrays[part] for part in SPARSE_PARTS), shape=shape)
        matrix.check_format()
        described = GraphAttributes(Entities(matrix, **fields), arrays["row_of"], tuple(facts["additive"]))
    settings = GraphSettings(**facts["settings"] | {"snapshots": tuple(facts["settings"]["snapshots"])})
    snapshots = {epoch: arrays[f"epoch{epoch}"] for epoch in facts["epochs"]}
    return GraphTraining(graph, described, settings, history=facts["history"], snapshots=snapshots)
