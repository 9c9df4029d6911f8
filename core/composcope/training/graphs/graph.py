"""A knowledge graph, and the attributes of some of its entities. The attributes never enter training."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, group_means
from composcope.analysis.attributes import AttributeRows
from composcope.errors import InputError, format_names, pluralise
from composcope.evaluation.run import MIN_ENTITIES
from composcope.study import Entities

MIN_TRIPLES = 20
MAX_RATINGS = 50


@dataclass(frozen=True, eq=False)
class Graph:
    name: str
    entities: Array  # names
    relations: tuple[str, ...]
    triples: Array  # the indices of head, relation and tail
    ratings: Array | None = None  # each relation's value, where relations are ratings
    users: int = 0  # in a bipartite graph, this many entities come first and are users; the rest are items
    notes: tuple[str, ...] = ()
    layout: str = ""  # how the columns of a user's table were read

    @classmethod
    def of(
        cls, name: str, heads: Array, relations: Array, tails: Array, *, is_ratings: bool, is_separate: bool = False
    ) -> "Graph":
        """Build a graph from three columns. With `is_ratings`, the relations are numbers.

        With `is_ratings` or `is_separate`, heads and tails have separate ids, so that user 7 is not item 7.
        """
        relation_codes, relation_names = pd.factorize(np.asarray(relations), sort=True)
        if is_ratings and not 2 <= len(relation_names) <= MAX_RATINGS:
            raise InputError(
                f"{name} has {pluralise(len(relation_names), 'different rating')}. Each is a relation, so 2 to "
                f"{MAX_RATINGS} are needed. Round the ratings, or name the right columns."
            )
        if is_ratings or is_separate:
            (left, users), (right, items) = (pd.factorize(np.asarray(column)) for column in (heads, tails))
            names = np.array([*map(str, users), *(f"item {item}" for item in items)], dtype=object)
            graph = cls(
                name,
                names,
                tuple(f"{value:g}" if is_ratings else value for value in relation_names),
                np.column_stack([left, relation_codes, right + len(users)]),
                relation_names.astype(float) if is_ratings else None,
                len(users),
            )
        else:
            codes, names = pd.factorize(np.concatenate([np.asarray(column, dtype=object) for column in (heads, tails)]))
            triples = np.column_stack([codes[: len(relation_codes)], relation_codes, codes[len(relation_codes) :]])
            graph = cls(name, names, tuple(relation_names), triples)
        return graph._without_repeats()

    @property
    def describable(self) -> Array:
        """Return the names of the entities that can have attributes: the users, if there are any, or else all."""
        return self.entities[: self.users or None]

    @cached_property
    def digest(self) -> str:
        content = hashlib.sha256(np.ascontiguousarray(self.triples, dtype=np.int64).data)
        content.update(repr((len(self.entities), self.relations, self.users)).encode())
        if self.users and self.ratings is None:  # the same triples are scored differently when they are ratings
            content.update(b"links")
        return content.hexdigest()

    def _without_repeats(self) -> "Graph":
        """Drop repeated triples, which could otherwise be in both the training and the held-out part."""
        same = self.triples if self.ratings is None else self.triples[:, ::2]
        is_repeat = pd.DataFrame(same).duplicated(keep="last").to_numpy()
        if np.count_nonzero(~is_repeat) < MIN_TRIPLES:
            raise InputError(f"{self.name} has {np.count_nonzero(~is_repeat)} triples. Give at least {MIN_TRIPLES}.")
        what = "repeats of another triple" if self.ratings is None else "a user's earlier ratings of the same item"
        notes = (f"{self.name}: left out {is_repeat.sum():,} rows, {what}.",) if is_repeat.any() else ()
        return replace(self, triples=self.triples[~is_repeat], notes=notes)


@dataclass(frozen=True, eq=False)
class GraphAttributes:
    """Entities that have attributes but no embeddings yet. Each stands for one or more of the graph's entities."""

    entities: Entities
    row_of: Array  # for each entity of the graph, its row in `entities`, or -1
    additive: tuple[str, ...] = ()  # the attributes for the additivity test, if it should not use all

    @classmethod
    def by_id(cls, graph: Graph, entities: Entities, additive: Sequence[str] = ()) -> "GraphAttributes":
        names = pd.Index(graph.describable, dtype=object)
        is_known = pd.Index(entities.ids, dtype=object).isin(names)
        if not is_known.any():
            raise InputError(
                f"No id of the attributes ({format_names(entities.ids, 3)}) is in {graph.name} "
                f"({format_names(names, 3)}). "
                "Give the attributes an id column with the graph's own names."
            )
        if not is_known.all():
            absent = entities.ids[~is_known]
            note = f"Left out {pluralise(len(absent), 'id')} that the graph lacks: {format_names(absent)}."
            entities = entities.select(rows=is_known).replace(notes=[*entities.notes, note])
        if len(entities) < MIN_ENTITIES or len(AttributeRows.standardised(entities.matrix).distinct()[0]) < 2:
            raise InputError(
                f"The attributes describe {pluralise(len(entities), 'entity', 'entities')} of {graph.name}. "
                f"Give at least {MIN_ENTITIES}, which must not all have the same attributes."
            )
        row_of = np.full(len(graph.entities), -1)
        row_of[: len(names)] = pd.Index(entities.ids, dtype=object).get_indexer(names)
        return cls(entities, row_of, tuple(additive))

    def vectors(self, of_entities: Array) -> Array:
        """Average the vectors of the graph's entities into one for each row of `entities`."""
        return group_means(of_entities, self.row_of, len(self.entities)).astype(np.float32)
