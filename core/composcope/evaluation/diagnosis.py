"""Tabulate the failures, each with its cause and a sentence of evidence."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, divide, joint_codes
from composcope.analysis.failures.causes import CAUSES, diagnose, sample_size
from composcope.analysis.failures.interactions import Interaction
from composcope.analysis.models.base import WithLeverage
from composcope.analysis.models.catalogue import FUNCTIONS, MODELS
from composcope.errors import format_names, pluralise
from composcope.evaluation.run import Run
from composcope.evaluation.scores import combination_names, entity_names
from composcope.study import Entities
from composcope.words import words_of

NAMING_WORDS = NAMED_PAIRS = 3
LIFT, LIFT_OF_COMMON_WORD = 2, 10  # times its usual frequency: "not" can name a group, but "of" seldom does
MEASURES = ("surprise", "cosine", "l2", "rank", "leverage")
PLACES = {"unseen-attribute": 1, "untested": 2}  # in a table, after the entities that are ranked
OWN_COLUMNS, PREFIX = ("id", "text", "attributes", "size", *MEASURES, "cause", "evidence", "adds"), "column_"


def model_title(name: str) -> str:
    if name in FUNCTIONS:
        return f"From the parts: {FUNCTIONS[name].title.lower()}"
    return MODELS[name].title


def about_causes(run: Run) -> list[str]:
    tested, most = np.count_nonzero(run.design.row_of >= 0), sample_size(run.design)
    note = f"Pairs that fail and shared misses are sought in a sample of {most:,} entities, then applied to all."
    return [note] if tested > most else []


def by_surprise(run: Run) -> Array:
    """Return the entities that can be composed, the most surprising first. This skips the search for causes."""
    if run.residual_model is None:
        return np.arange(0)
    residuals = run.residuals
    ranked = np.flatnonzero(np.isfinite(residuals.surprise) & (residuals.per_entity(residuals.leverage) != 1))
    return ranked[np.argsort(-residuals.surprise[ranked], kind="stable")]


def untested_table(run: Run) -> pd.DataFrame:
    blank = dict.fromkeys(MEASURES, np.nan)
    return _described(run).assign(**blank, cause="untested", evidence=run.untestable).join(unused_columns(run.study))


def _described(run: Run) -> pd.DataFrame:
    kinds = run.design.combination_of + 1
    return entity_names(run.study).assign(attributes=combination_names(run), size=np.bincount(kinds)[kinds])


def unused_columns(study: Entities) -> pd.DataFrame:
    table, used = pd.DataFrame(index=range(len(study))), set(study.attribute_columns)
    for name, cells in study.columns.items():
        if name not in used:
            heading = name
            while heading in (*OWN_COLUMNS, *table) or (heading != name and heading in study.columns):
                heading = PREFIX + heading
            table[heading] = _as_numbers_if_possible(pd.Series(cells, dtype="str"))
    return table


def _as_numbers_if_possible(cells: pd.Series) -> pd.Series:
    """Convert a column to numbers if every filled cell is one. Codes that would lose a digit, such as 007, do not."""
    numbers, is_filled = pd.to_numeric(cells, errors="coerce"), cells != ""
    is_numeric = is_filled.any() and np.isfinite(numbers[is_filled].astype(float)).all()
    return numbers if is_numeric and not cells.str.match(r"0\d|\d{16}").any() else cells


def _worst_first(table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[np.lexsort((-table["surprise"], table["cause"].map(PLACES).fillna(0)))]


class Diagnosis:
    def __init__(self, run: Run) -> None:
        self._run, self._residuals = run, run.residuals
        self.model = run.residual_model or "tuned"
        self._is_of_parts = self.model in FUNCTIONS
        self._is_sum = not self._is_of_parts and MODELS[self.model].is_sum
        self.causes = diagnose(run.residuals, run.settings.seed, is_sum=self._is_sum)

    @cached_property
    def entities(self) -> pd.DataFrame:
        residuals = self._residuals
        table = _described(self._run).assign(
            surprise=residuals.surprise,
            cosine=residuals.cosine,
            l2=residuals.squared_error,
            rank=residuals.per_entity(residuals.row_ranks),
            leverage=residuals.per_entity(residuals.leverage),
            cause=np.array(CAUSES, dtype=object)[self.causes.cause],
            evidence=self._evidence(),
        )
        return _worst_first(table.join(unused_columns(self._run.study)))

    @property
    def ranked(self) -> pd.DataFrame:
        """The entities that can be composed, most surprising first."""
        return self.entities[~self.entities["cause"].isin(PLACES)]

    @cached_property
    def uncomposable(self) -> pd.DataFrame:
        """The entities that cannot be composed, because the other rows do not determine their attributes' vectors."""
        return self.entities[self.entities["cause"] == "unseen-attribute"]

    @cached_property
    def combinations(self) -> pd.DataFrame:
        """A table of the rows that the model predicts. `id` is the most surprising member of each."""
        residuals, row_of = self._residuals, self._residuals.design.row_of
        members = self.entities.assign(row=row_of[self.entities.index]).query("row >= 0")
        table = members.drop_duplicates("row").set_index("row").sort_index()
        counts = members.groupby(["row", "cause"]).size().sort_values(ascending=False, kind="stable")
        table = table[["id", "attributes", "size", "rank", "leverage"]].assign(
            surprise=residuals.row_error / residuals.expected.row_error,
            cosine=residuals.row_cosine,
            l2=residuals.row_error,
            cause=counts.reset_index().drop_duplicates("row").set_index("row")["cause"],
        )
        return _worst_first(table).reset_index(drop=True)

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """A table of the groups that miss in the same direction, the largest first."""
        study, cluster_of = self._run.study, self.causes.cluster_of
        groups = [np.flatnonzero(cluster_of == number) for number in range(cluster_of.max() + 1)]
        names = distinctive_names(study.labels, groups, has_texts=study.texts is not None)
        rows = [
            (name, len(group), len(set(self._residuals.design.combination_of[group])), list(study.ids[group]))
            for name, group in zip(names, groups, strict=True)
        ]
        return pd.DataFrame(rows, columns=["name", "entities", "combinations", "ids"])

    @cached_property
    def by_attribute(self) -> pd.DataFrame:
        """The mean error and surprise of the entities that have each 0/1 attribute."""
        residuals, values = self._residuals, self._run.attributes.values
        counts = values.T @ (residuals.design.row_of >= 0)
        measures = {"l2": residuals.squared_error, "surprise": residuals.surprise}
        table = pd.DataFrame({"attribute": self._run.study.attribute_names, "entities": counts.astype(int)})
        table = table.assign(
            **{name: divide(values.T @ np.nan_to_num(each), counts) for name, each in measures.items()}
        )
        return table.drop(index=values.indices[values.data != 1]).query("entities > 0").sort_values("surprise")

    def _evidence(self) -> Array:
        """Return each entity's sentence of evidence. Each distinct sentence is written only once, for speed."""
        causes, residuals = self.causes, self._residuals
        kind = np.array(CAUSES)[causes.cause]
        by_row = np.isin(kind, ("unseen-attribute", "few-examples", "whole-combination"))
        detail = np.select(
            [by_row, kind == "interaction", kind == "shared-residual"],
            [-1 - self._residuals.design.row_of, causes.interaction_of, causes.cluster_of],
            np.minimum(np.nan_to_num(residuals.surprise) * 10, 1e15).round().astype(np.int64),
        )
        keys = joint_codes(causes.cause, detail, residuals.surprise < 1)
        _, first, position = np.unique(keys, return_index=True, return_inverse=True)
        return np.array([self._sentence(entity) for entity in first], dtype=object)[position]

    def _sentence(self, entity: int) -> str:
        causes, residuals, design = self.causes, self._residuals, self._residuals.design
        names, row = self._run.study.attribute_names, design.row_of[entity]
        times = f"{residuals.surprise[entity]:,.1f} times {self._expected_phrase}"
        row_times = f"{residuals.row_error[row] / residuals.expected.row_error[row]:,.1f}"
        match CAUSES[causes.cause[entity]]:
            case "unseen-attribute":
                if own := [names[j] for j in design.attributes.matrix[[row]].indices if self._rows_with[j] == 1]:
                    return f"No other row has {format_names(own)}, so nothing can supply its vector."
                return "Its attributes occur elsewhere, but never in a way that determines their sum here (leverage 1)."
            case "interaction":
                return _about_pair(causes.interactions.found[causes.interaction_of[entity]], names)
            case "shared-residual":
                cluster = self.clusters.iloc[causes.cluster_of[entity]]
                lack = (
                    "They share something that this model misses."
                    if not self._is_sum
                    else "An attribute may be missing."
                )
                return (
                    f"It is one of {cluster['entities']:,} entities that miss in the same direction "
                    f"({cluster['name']}). {lack}"
                )
            case "few-examples":
                members = pluralise(design.sizes[row], "member")
                return f"Its combination has only {members}, and misses by {row_times} times what so few would give."
            case "whole-combination":
                group = "The entities with these parts" if self._is_of_parts else "The members of its combination"
                return f"{group} miss together, by {row_times} times the expected error, in a way of their own."
            case "idiosyncratic":
                sought = "pair of attributes or shared direction" if self._is_sum else "shared direction"
                return f"Its error is {times}, and no {sought} explains it."
            case "dragged":
                return (
                    f"Its error is {times}, but the fit is at fault: it is ordinary once the sum has an intercept "
                    "and other failures are set aside."
                )
            case "fine" if residuals.surprise[entity] < 1:
                return f"It is missed no worse than is typical here: its error is {times}."
            case "fine":
                return f"Its error is {times}, which does not stand out in this study."
        if self._is_of_parts and (parts := self._run.study.parts) is not None and parts.sizes[entity]:
            alone = "It has only one word with a vector" if parts.is_words else "Its only part is itself"
            return f"{alone}, so there is nothing to combine."
        if self._is_of_parts:
            return "It has no part with a vector, so there is nothing to combine."
        return "It has no attribute, so there is nothing to add up."

    @property
    def _expected_phrase(self) -> str:
        """A phrase for the expected error that `surprise` is divided by."""
        if self._is_of_parts:
            is_words = self._run.wholes[1].is_words
            return f"the median for {'texts of about its length' if is_words else 'wholes with about as many parts'}"
        if isinstance(self._residuals.held_out, WithLeverage):
            return "what its leverage and group size would give"
        return "what is usual for this model"

    @cached_property
    def _rows_with(self) -> Array:
        return np.bincount(self._residuals.design.attributes.matrix.indices)


def _about_pair(found: Interaction, names: Sequence[str]) -> str:
    pair, *alike = (f"'{names[first]}' with '{names[second]}'" for first, second in (found.pair, *found.alike))
    sentence = (
        f"{pair} departs from their sum: a vector for the pair removes {found.gain:,.1f} times the error that "
        "chance would."
    )
    if not alike:
        return sentence
    others = ", or ".join(alike[:NAMED_PAIRS]) + (", among others" if len(alike) > NAMED_PAIRS else "")
    return f"{sentence} In this design it cannot be told apart from {others}."


def distinctive_names(labels: Array, groups: list[Array], *, has_texts: bool = True) -> list[str]:
    """Name each group of entities by its most over-represented words, or else by some of its members."""
    if not groups:
        return []
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # slow to import

    background = labels[:: 1 + len(labels) // 20_000] if has_texts else labels[:0]
    everywhere = Counter(chain.from_iterable(set(words_of(text)) for text in background))
    names = []
    for group in groups:
        counts = Counter(chain.from_iterable(set(words_of(text)) for text in labels[group[:5000]] if has_texts))
        size = min(len(group), 5000)
        shares = {word: count / size for word, count in counts.items() if count >= max(2, size / 10)}
        lifts = {word: share * len(background) / max(everywhere[word], 1) for word, share in shares.items()}
        least = {word: LIFT_OF_COMMON_WORD if word in ENGLISH_STOP_WORDS else LIFT for word in shares}
        ranked = sorted(
            (word for word in shares if lifts[word] > least[word]), key=lambda w: (-shares[w] * np.log(lifts[w]), w)
        )
        examples = "like " + ", ".join(label[:24] for label in labels[group[:2]])
        names.append(", ".join(ranked[:NAMING_WORDS]) or examples)
    return names
