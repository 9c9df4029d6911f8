"""The result of an analysis, which can be printed, drawn, reported and saved."""

import os
from typing import Any

import pandas as pd
from plotly.graph_objects import Figure

from composcope.display import Displayed
from composcope.errors import within_memory
from composcope.evaluation.evaluation import Evaluation
from composcope.export import outputs
from composcope.export.report import report_html
from composcope.files import atomic_write
from composcope.readers.files.saved import write_workspace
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
