"""Read plain texts, one to a line. There is no header, and commas and quotation marks are part of the text."""

import re

from composcope.readers.files.delimited import Dialect, start_of, unpack
from composcope.readers.files.header import filled, usual_width
from composcope.readers.files.source import Source
from composcope.readers.files.table import Table, cell_text

TEXT = "text"
TEXT_HEADING = re.compile(r"(\w+_)?(text|sentence|utterance|phrase|document|caption|prompt)s?", re.IGNORECASE)
TITLE_ROWS = 5


def holds_lines(source: Source) -> bool:
    """Tell plain lines from a table.

    A table has a heading such as 'text', or splits evenly at a separator. In prose, a space follows each comma.
    """
    start = start_of(source)
    if TEXT_HEADING.fullmatch(next(iter(_lines(start)), "").strip('"')):
        return False
    for separator in "\t;,|":
        rows = [row for row in Dialect(separator, is_quoted=separator != "\t").sample(start) if filled(row)]
        if (width := usual_width(rows)) < 2:
            continue
        even = [row for row in rows if len(row) == width]
        is_headed = any(TEXT_HEADING.fullmatch(cell.strip()) for row in even[:TITLE_ROWS] for cell in row)
        is_tight = re.search(rf"{re.escape(separator)}[^\s\d]", start[:2000]) or separator == "\t"
        if is_headed or (len(even) >= 0.8 * len(rows) and is_tight):
            return False
    return True


def read_lines(source: Source, max_rows: int) -> Table:
    decoded = source.decode(unpack(source, 1, max_rows)[0])
    return lines_table(source.name, decoded.text).noting(*decoded.notes)


def lines_table(name: str, text: str) -> Table:
    return Table.of(name, [TEXT], [_lines(text)])


def _lines(text: str) -> list[str]:
    return [tidy for line in re.split(r"[\r\n]+", text) if (tidy := cell_text(line))]
