"""A graph with its attributes, by name or from a user's files."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from composcope.errors import InputError, format_names
from composcope.progress import Progress, silent
from composcope.readers.assemble import read_entities
from composcope.readers.columns.annotated import AnnotatedTable, attribute_table
from composcope.readers.columns.options import ReadOptions
from composcope.readers.columns.roles import ID_NAME
from composcope.readers.files.detect import Contents
from composcope.readers.files.source import Source
from composcope.readers.files.table import Column, Table, plain_name
from composcope.readers.objects import contents_of
from composcope.training.graphs import datasets
from composcope.training.graphs.graph import Graph, GraphAttributes
from composcope.training.graphs.triples import Layout, graph_of, guess_layout, is_row_index, open_triples, stem

Loaded = tuple[Graph, GraphAttributes | None]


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
    choices: ReadOptions,
    *,
    columns: Sequence[str] | None = None,
    is_ratings: bool | None = None,
    is_separate: bool | None = None,
) -> Loaded:
    table = triples if isinstance(triples, Table) else open_triples(triples, columns)
    contents = None if attributes is None else contents_of(attributes, choices)
    keys = [choices.id] if choices.id else keys_of(contents)
    layout = guess_layout(table, columns, is_ratings=is_ratings, is_separate=is_separate, described=keys)
    graph = graph_of(table, layout)
    if contents is None:
        return graph, None
    side = attribute_table(contents, choices)
    named = choices.id or next((name for name, role in choices.roles.items() if role == "id"), None)
    if (key := guess_id(side, graph, layout) if named is None else side.table.require(named)) is None:
        raise InputError(
            f"{side.table.name} has no column of ids: its columns are {format_names(side.table.columns, 8)}. "
            f"Add one called '{layout.head}', with the graph's own names ({format_names(graph.describable, 3)})."
        )
    return graph, describe(graph, layout, contents, replace(choices, id=key))


def keys_of(attributes: Contents | None) -> list[str]:
    """The columns that could be their key. One called 'id' says nothing of what they describe."""
    columns = attributes.columns if isinstance(attributes, Table) else {}
    keys = [heading for heading, column in columns.items() if _is_unique(column)]
    return [] if any(ID_NAME.fullmatch(plain_name(heading)) for heading in keys) else keys


def _is_unique(column: Column) -> bool:
    return not column.holds_number_lists and len(column.distinct[0]) >= 0.9 * len(column)


def guess_id(side: AnnotatedTable, graph: Graph, layout: Layout) -> str | None:
    """The column that holds the graph's names. A row index holds numbered users by accident, so it comes last."""
    names, table = set(graph.describable), side.table
    found = {}
    for heading, column in table.columns.items():
        is_namesake = column.is_named and stem(heading) == stem(layout.head)
        is_key = side.roles[heading] in ("id", "index") or is_namesake
        if is_key or _is_unique(column):
            found[heading] = is_namesake, len(names.intersection(column.distinct[0]))
    most = max(known for _, known in found.values()) if found else 0

    def rank(heading: str) -> tuple[int, ...]:
        is_namesake, known = found[heading]
        return is_namesake, 2 * known > most, not is_row_index(table, heading), side.roles[heading] == "id", known

    return max(found, key=rank, default=None)


def describe(graph: Graph, layout: Layout, attributes: Contents, choices: ReadOptions) -> GraphAttributes:
    side = attribute_table(attributes, choices)
    key, name = str(side.first("id")), side.table.name
    if layout.is_separate and side.table.columns[key].is_named and stem(key) == stem(layout.tail) != stem(layout.head):
        raise InputError(
            f"{name} describes '{layout.tail}', but attributes belong to the user or head, which is '{layout.head}'. "
            "Swap those two columns of the graph, or choose another id."
        )
    entities = read_entities(side.noting(f"{name}: read '{key}' as the id."), choices)
    return GraphAttributes.by_id(graph, entities)
