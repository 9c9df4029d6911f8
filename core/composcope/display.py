"""A headline and a few tables, shown alike in the terminal and in notebooks."""

import io
import math
from collections.abc import Callable
from html import escape

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from composcope.errors import abridge, format_decimal, printable


class Displayed:
    @property
    def warnings(self) -> list[str]:
        raise NotImplementedError

    def _summary(self) -> tuple[str, dict[str, pd.DataFrame]]:
        """Return the headline, and the tables by title."""
        raise NotImplementedError

    def __rich_console__(self, *_: object) -> list[Text | Table]:
        headline, tables = self._summary()
        return [Text(printable(headline)), *(part for title, table in tables.items() for part in titled(title, table))]

    def __repr__(self) -> str:
        text = io.StringIO()
        Console(file=text, width=100, force_jupyter=False, color_system=None).print(self)
        return "\n".join([text.getvalue(), *(f"Warning: {printable(abridge(warning))}" for warning in self.warnings)])

    def _repr_html_(self) -> str:
        headline, tables = self._summary()
        parts = [f"<p>{escape(headline)}</p>"]
        for title, table in tables.items():
            parts += [
                f"<p><b>{escape(title)}</b></p>",
                table.astype(object).map(cell_text).to_html(index=False, escape=True, border=0),
            ]
        return "".join(parts + [f"<p>Warning: {escape(abridge(warning))}</p>" for warning in self.warnings])


class Details(Displayed):
    """A view of a result that prints the longer summary which `summarise` returns, with the result's warnings."""

    def __init__(self, result: Displayed, summarise: Callable[[], tuple[str, dict[str, pd.DataFrame]]]) -> None:
        self._result, self._summarise = result, summarise

    @property
    def warnings(self) -> list[str]:
        return self._result.warnings

    def _summary(self) -> tuple[str, dict[str, pd.DataFrame]]:
        return self._summarise()


def number(value: float, digits: int = 3) -> str:
    if not np.isfinite(value):
        return "–"
    if value == 0 or 10**-digits <= abs(value) < 1e6:
        return f"{value:.{digits}f}"
    return format_decimal(value) if 1e-7 <= abs(value) < 1e9 else f"{value:.1e}"


def with_interval(value: float, low: float, high: float, digits: int = 3) -> str:
    if not np.isfinite([value, low, high]).all():
        return number(value, digits)
    return f"{value:z.{digits}f} ({low:z.{digits}f} to {high:z.{digits}f})"


def p_text(p: float) -> str:
    return "no p-value" if np.isnan(p) else f"p = {format_decimal(p)}"


def cell_text(value: object) -> str:
    return number(value) if isinstance(value, float) else "–" if value is pd.NA else str(value)


def titled(title: str, table: pd.DataFrame) -> tuple[Text, Table]:
    drawn, table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False), table.astype(object).map(cell_text)
    for heading in table.columns:
        is_numeric = table[heading].astype(str).str.fullmatch(r"[-+–.,\de]*").all()
        drawn.add_column(Text(printable(str(heading))), justify="right" if is_numeric else "left", overflow="fold")
    for row in table.itertuples(index=False):
        drawn.add_row(*(Text(printable(cell)) for cell in row))
    return Text(f"\n{printable(title)}", style="bold"), drawn


def two_places(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:z.2f}"
