"""Write tables to files, so that users' text is never read as a formula or as markup."""

import io
import re
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from composcope.display import number
from composcope.errors import printable
from composcope.files import atomic_write

FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
LONGEST_UNWRAPPED, WRAPPED_SHARE = 40, 0.7  # in LaTeX: characters, and the share of a line for all longer columns
LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # these two would be read as options of the line break before them
    "*": "{*}",
    "²": r"\textsuperscript{2}",
}


def escape_formula(cell: object) -> object:
    """Put an apostrophe before a cell that a spreadsheet would otherwise run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA_START.match(cell) else cell


def csv_bytes(table: pd.DataFrame, separator: str = ",") -> bytes:
    """Write a CSV file. It starts with a byte-order mark, which Excel needs in order to read UTF-8."""
    safe = table.copy()
    for name in (name for name in table.columns if table[name].dtype.kind not in "biuf"):
        safe[name] = table[name].map(escape_formula)
    text = safe.rename(columns=escape_formula).to_csv(sep=separator, index=False, lineterminator="\r\n")
    return text.encode("utf-8-sig", errors="replace")


def excel_bytes(table: pd.DataFrame) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book, stream = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("Table")

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        text = WriteOnlyCell(sheet, NOT_IN_XML.sub(" ", value))
        text.data_type = "s"  # or a leading = would make it a formula
        return text

    with closing(sheet):  # it fills a temporary file
        for row in chain([table.columns], table.itertuples(index=False)):
            sheet.append([cell(value) for value in row])
    book.save(stream)
    return stream.getvalue()


def parquet_bytes(table: pd.DataFrame) -> bytes:
    return table.to_parquet(index=False)


def latex_bytes(table: pd.DataFrame) -> bytes:
    """Write a LaTeX tabular for the booktabs package."""

    def line(cells: object) -> str:
        texts = (number(cell) if isinstance(cell, float) else printable(str(cell)) for cell in np.array(cells, object))
        return " & ".join(text.translate(str.maketrans(LATEX)) for text in texts) + r" \\"

    lengths = {name: cells.astype(str).str.len().max() for name, cells in table.select_dtypes(exclude="number").items()}
    long = [name for name, length in lengths.items() if length > LONGEST_UNWRAPPED]
    wrapped = rf"p{{{WRAPPED_SHARE / max(len(long), 1):.2f}\linewidth}}"
    alignment = "".join(wrapped if name in long else "l" if name in lengths else "r" for name in table.columns)
    if "rank" in table:
        table = table.assign(rank=table["rank"].map(lambda rank: rank if np.isnan(rank) else f"{rank:g}"))
    head = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", line(table.columns), r"\midrule"]
    return "\n".join([*head, *map(line, table.itertuples(index=False)), r"\bottomrule", r"\end{tabular}", ""]).encode()


WRITERS: dict[str, Callable[[pd.DataFrame], bytes]] = {
    ".csv": csv_bytes,
    ".tsv": partial(csv_bytes, separator="\t"),
    ".xlsx": excel_bytes,
    ".parquet": parquet_bytes,
    ".tex": latex_bytes,
}


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a table in the format that the path's suffix names, or else as CSV."""
    with atomic_write(path) as stream:
        stream.write(WRITERS.get(path.suffix.lower(), csv_bytes)(table))


def vector_bytes(vectors: pd.DataFrame) -> bytes:
    """Write an .npz with the rows' names as `id`, which Composcope can open as embeddings."""
    stream = io.BytesIO()
    np.savez(stream, id=np.array(vectors.index, dtype=str), vectors=vectors.to_numpy())
    return stream.getvalue()
