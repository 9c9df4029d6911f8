"""A graph with its attributes, by name or from a user's files."""

from collections.abc import Sequence
from typing import Any

from composcope.progress import Progress, silent
from composcope.readers.assemble import read_entities
from composcope.readers.columns.choices import Choices
from composcope.readers.files.source import Source
from composcope.readers.files.table import Table
from composcope.readers.in_memory import side_of
from composcope.training.graphs import datasets
from composcope.training.graphs.graph import Described, Graph
from composcope.training.graphs.triples import read_graph

Loaded = tuple[Graph, Described | None]


def named_graph(key: str, *, download: bool, vectors: str | None = None, progress: Progress = silent) -> Loaded:
    """WordNet's attributes are word vectors, if any are named."""
    if key == "simulated":
        return datasets.simulated_ratings()
    if key != "wn18rr":
        return datasets.movielens(key, download=download, progress=progress)
    graph = datasets.wn18rr(download=download, progress=progress)
    return graph, datasets.with_word_vectors(graph, vectors, progress) if vectors else None


def own_graph(
    triples: Source | Table,
    attributes: Any,
    choices: Choices,
    *,
    columns: Sequence[str] | None = None,
    is_ratings: bool | None = None,
) -> Loaded:
    graph = read_graph(triples, columns=columns, is_ratings=is_ratings)
    if attributes is None:
        return graph, None
    side = side_of(attributes, choices)
    if side.first("id") is None and (index := side.first("index")) is not None:
        side = side.keyed_by(index)  # users numbered from 1 look like a row index
    return graph, Described.by_id(graph, read_entities(side, choices))
