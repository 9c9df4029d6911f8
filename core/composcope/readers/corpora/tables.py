"""Helpers that the corpus readers share."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from composcope.readers.files.table import Column, Table


def lines_of(text: str) -> list[str]:
    """Split at line ends only. `splitlines` also splits at characters that a token may hold."""
    return re.split(r"\r\n?|\n", text)


def blocks(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each run of non-empty lines, with the number of its first line."""
    for is_filled, run in groupby(enumerate(lines_of(text), start=1), key=lambda line: bool(line[1].strip())):
        if is_filled:
            numbers, lines = zip(*run, strict=True)
            yield numbers[0], list(lines)


def label_list(labels: Iterable[str]) -> str:
    return json.dumps(list(dict.fromkeys(labels)), ensure_ascii=False)


def declared(cells: Sequence[str], role: str) -> Column:
    """Make a column whose role is fixed by the file's format."""
    return replace(Column.of(cells), role=role)


def corpus_table(
    name: str, corpus: str, cells: Mapping[str, Sequence[str]], roles: Mapping[str, str], lines: Sequence[int]
) -> Table:
    """Build a table from the non-empty columns. One that is not in `roles` is ignored unless the user asks for it."""
    filled = {heading: each for heading, each in cells.items() if any(each)}
    columns = [declared(each, roles.get(heading, "ignore")) for heading, each in filled.items()]
    return Table.of(name, list(filled), columns, corpus=corpus, row_numbers=np.array(lines))
