"""Loading a graph with its attributes, by name or from a user's files."""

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
    """Load a built-in or public graph. WN18RR has attributes only if `vectors` names word vectors."""
    if key == "simulated":
        return datasets.simulated_ratings()
    if key != "wn18rr":
        return datasets.movielens(key, download=download, progress=progress)
    graph = datasets.wn18rr(download=download, progress=progress)
    return graph, datasets.with_word_vectors(graph, vectors, progress) if vectors else None


def own_graph(
    triples: Source | Table,
    attributes: Any,
    options: ReadOptions,
    *,
    columns: Sequence[str] | None = None,
    is_ratings: bool | None = None,
    is_separate: bool | None = None,
) -> Loaded:
    """Load a user's graph and attributes, guessing any columns that are not named."""
    table = triples if isinstance(triples, Table) else open_triples(triples, columns)
    contents = None if attributes is None else contents_of(attributes, options)
    keys = [options.id] if options.id else keys_of(contents)
    layout = guess_layout(table, columns, is_ratings=is_ratings, is_separate=is_separate, described=keys)
    graph = graph_of(table, layout)
    if contents is None:
        return graph, None
    annotated = attribute_table(contents, options)
    id_column = options.id or next((name for name, role in options.roles.items() if role == "id"), None)
    if (key := guess_id(annotated, graph, layout) if id_column is None else annotated.table.require(id_column)) is None:
        raise InputError(
            f"{annotated.table.name} has no column of ids: its columns are {format_names(annotated.table.columns, 8)}. "
            f"Add one called '{layout.head}', with the graph's own names ({format_names(graph.describable, 3)})."
        )
    return graph, describe(graph, layout, contents, replace(options, id=key))


def keys_of(attributes: Contents | None) -> list[str]:
    """List the columns that could be the attributes' key, as hints of which entities they describe.

    If the key is just called 'id', there is no hint, and the list is empty.
    """
    columns = attributes.columns if isinstance(attributes, Table) else {}
    keys = [heading for heading, column in columns.items() if _is_unique(column)]
    return [] if any(ID_NAME.fullmatch(plain_name(heading)) for heading in keys) else keys


def _is_unique(column: Column) -> bool:
    return not column.holds_number_lists and len(column.distinct[0]) >= 0.9 * len(column)


def guess_id(annotated: AnnotatedTable, graph: Graph, layout: Layout) -> str | None:
    """Guess which column holds the graph's names. A row index can match numbered users by chance, so it ranks low."""
    names, table = set(graph.describable), annotated.table
    candidates = {}
    for heading, column in table.columns.items():
        is_named_like_head = column.is_named and stem(heading) == stem(layout.head)
        is_key = annotated.roles[heading] in ("id", "index") or is_named_like_head
        if is_key or _is_unique(column):
            candidates[heading] = is_named_like_head, len(names.intersection(column.distinct[0]))
    max_matches = max(matches for _, matches in candidates.values()) if candidates else 0

    def rank(heading: str) -> tuple[int, ...]:
        is_named_like_head, matches = candidates[heading]
        return (
            is_named_like_head,
            2 * matches > max_matches,
            not is_row_index(table, heading),
            annotated.roles[heading] == "id",
            matches,
        )

    return max(candidates, key=rank, default=None)


def describe(graph: Graph, layout: Layout, attributes: Contents, options: ReadOptions) -> GraphAttributes:
    """Read the attributes, and match them to the graph's entities by id."""
    annotated = attribute_table(attributes, options)
    key, name = str(annotated.first("id")), annotated.table.name
    if (
        layout.is_separate
        and annotated.table.columns[key].is_named
        and stem(key) == stem(layout.tail) != stem(layout.head)
    ):
        raise InputError(
            f"{name} describes '{layout.tail}', but attributes belong to the user or head, which is '{layout.head}'. "
            "Swap those two columns of the graph, or choose another id."
        )
    entities = read_entities(annotated.noting(f"{name}: read '{key}' as the id."), options)
    return GraphAttributes.by_id(graph, entities)
