"""Tables as files in which users' text stays text."""

import re

import pandas as pd

FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")


def inert(cell: object) -> object:
    """A leading apostrophe stops a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA_START.match(cell) else cell


def csv_bytes(table: pd.DataFrame) -> bytes:
    texts = {name: table[name].map(inert) for name in table.columns if table[name].dtype.kind not in "biuf"}
    safe = table.assign(**texts).rename(columns=inert)
    return safe.to_csv(index=False, lineterminator="\r\n").encode(errors="replace")
