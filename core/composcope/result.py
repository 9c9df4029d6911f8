"""The result of an analysis, which can be printed, drawn, reported and saved."""

import os
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from composcope.display import Details, Displayed
from composcope.errors import InputError, format_names, within_memory
from composcope.evaluation.evaluation import Evaluation
from composcope.export import outputs
from composcope.export.report import report_html
from composcope.files import atomic_write
from composcope.naming import Explanation, can_point
from composcope.readers.files.saved import write_workspace
from composcope.sections.explanations import named_clusters, namer_of, namer_with, with_names
from composcope.sections.verdict import headline


class Result(Evaluation, Displayed):
    """The statistics of a study after some number of shuffles. `analyze` and `load` return one, and it never changes.

    Printing it gives a summary. The number to report is the held-out R² of the tuned sum, with its interval:
    `baselines.loc["tuned", ["r2", "r2_low", "r2_high"]]`.

    Attributes:
        verdict: five findings, each with a `question`, an `answer` (yes, no or unclear) and its `evidence`.
        warnings: sentences on what to keep in mind.
        linearity: the canonical `correlations`, with their `p_values` and `held_out` values.
        additivity: the held-out scores of the plain sum by key, such as "cosine", each with its shuffled values.
        baselines: a DataFrame of each predictor's held-out scores, with 95% intervals.
        composable: the same, over the rows that the others determine. None unless a tenth or more are not.
        variance: a DataFrame of the share of the variance that each column and each pair of columns explains.
        shares: a DataFrame of the held-out R² with each column alone, and without it.
        interactions: the test of interactions, with `p_value`, `share` and `share_high`.
        composition: with parts, a DataFrame that scores each way of combining them; otherwise None.
        functions: with parts, the `best` function, the slots' `weights` and the shares `explained`.
        residuals: a DataFrame with a row for each entity, the most surprising first.
        combinations: the same, with a row for each combination of attributes.
        clusters: a DataFrame of the groups of entities that miss in the same direction.
        match: with captions, the `accuracy` of the right against the wrong, with its `interval`; otherwise None.
        attribute_vectors: a DataFrame of each attribute's least-squares vector.
        study: the study, after any filter.
        settings: the options in force.
        permutations: the number of shuffles drawn.

    Example:
        >>> import composcope
        >>> result = composcope.load("phrases", permutations=99)
        >>> print(f"{result.baselines.loc['tuned', 'r2']:.2f}")
        0.93
        >>> result.residuals["id"].iloc[0]
        'white house'
        >>> result.extend(199).permutations
        199
    """

    @property
    def warnings(self) -> list[str]:
        return outputs.warnings(self)

    @cached_property
    def residuals(self) -> pd.DataFrame:
        """A row for each entity, the most surprising first. Where misses can be named, `adds` has the names."""
        return with_names(self.diagnosis_table(), namer_of(self))

    @property
    def clusters(self) -> pd.DataFrame:
        """A row for each group of entities that miss in the same direction."""
        return named_clusters(self, namer_of(self))

    @within_memory()
    def explain(self, id: str, encoder: str | None = None) -> Explanation:
        """Say what the model adds to the parts of one entity.

        Args:
            id: The entity's id, or its text.
            encoder: The model that made the vectors. It is needed in the same cases as `explain_with` of `analyze`.
                On first use it encodes up to 20,000 words, which are cached.
        """
        matches = [np.flatnonzero(cells == str(id)) for cells in (self.study.ids, self.study.labels)]
        if not len(entities := np.concatenate(matches)):
            raise InputError(f"No entity has the id or text {format_names([id])}. Take one from `residuals`.")
        namer = namer_with(self, encoder or self.workspace.explain_with)
        return namer.explain(int(entities[0]), with_pairs=can_point(namer))

    def details(self) -> Displayed:
        """Return a view of this result that prints every table, where the result itself prints the main ones."""
        return Details(self, lambda: (headline(self), outputs.summary(self, full=True)))

    @within_memory()
    def to_dict(self) -> dict[str, Any]:
        """Return all that `composcope analyze --json` prints. An undefined value is None."""
        return outputs.to_dict(self)

    def figures(self) -> dict[str, Figure]:
        """Return the main charts by name, as Plotly figures."""
        return {figure.name: figure.chart.checked() for figure in outputs.figures(self)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the study with its filter and settings as one file, which `load` and the dashboard open."""
        with atomic_write(path) as stream:
            write_workspace(self.workspace, stream)

    @within_memory()
    def report(self, path: str | os.PathLike[str]) -> None:
        """Write an HTML report that opens offline."""
        with atomic_write(path) as stream:
            stream.write(report_html(self).encode())

    def _summary(self) -> tuple[str, dict[str, pd.DataFrame]]:
        return headline(self), outputs.summary(self)
