"""What an analysis found, ready to draw, print, report and save."""

import os

import pandas as pd
from plotly.graph_objects import Figure

from composcope.errors import within_memory
from composcope.evaluation.evaluation import Evaluation
from composcope.export import summary
from composcope.export.display import Displayed
from composcope.export.report import report_html
from composcope.figures.catalogue import main_figures
from composcope.files import atomic_write
from composcope.readers.files.saved import write_workspace


class Result(Evaluation, Displayed):
    """The statistics of a study after some number of shuffles. `analyze` makes one; it never changes."""

    def figures(self) -> dict[str, Figure]:
        """The main charts by name, as Plotly figures."""
        return main_figures(self)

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
        return summary.headline(self), summary.sections(self)
