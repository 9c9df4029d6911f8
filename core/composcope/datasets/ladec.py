"""LADEC: English compounds, their two parts, and people's ratings of how far the parts give the meaning."""

import io
from pathlib import Path

import pandas as pd

from composcope.errors import InputError, name_some
from composcope.readers.files.source import Source

SLOTS = ["c1", "c2"]
RATINGS = ["ratingcmp", "ratingC1", "ratingC2"]  # of the compound and of each part, from 0 (opaque) to 100
HEADINGS = ["stim", *SLOTS, *RATINGS, "correctParse", "isPlural"]


def read_ladec(path: Path) -> pd.DataFrame:
    """The rated compounds, each once and rightly split: `stim`, the slots, the ratings and `plural`, all as text."""
    source = Source.at(path)
    with source.open() as stream:
        table = pd.read_csv(io.StringIO(source.decode(stream.read()).text), dtype=str, keep_default_na=False)
    remedy = "Replace it with LADEC's table, LADECv1-2019.csv."
    if absent := [heading for heading in HEADINGS if heading not in table]:
        raise InputError(f"{path} lacks the columns {name_some(absent, len(HEADINGS))}. {remedy}")
    is_rated = pd.to_numeric(table["ratingcmp"], errors="coerce").notna()
    table = table[is_rated & (table["correctParse"] == "yes")].drop_duplicates("stim")
    if table.empty:
        raise InputError(f"{path} has no rated compound with a correct parse. {remedy}")
    plural = table["isPlural"].map({"0": "no", "1": "yes"}).fillna("")
    return table[["stim", *SLOTS, *RATINGS]].assign(plural=plural)
