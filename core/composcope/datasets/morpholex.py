"""Read MorphoLex, which splits English words into prefixes, roots and suffixes, and select the first paper's words."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from composcope.errors import InputError
from composcope.progress import Progress, silent
from composcope.readers.files.source import Source

HEADINGS = "Word", "MorphoLexSegm"
MAX_SUFFIXES = 3
COMMON_SUFFIX = 10  # a suffix is used only if at least this many words have it
COMMON_ROOT = 3

# A segmentation looks like {<un<(weigh)>t>}>y>>er>.
_ROOT, _SUFFIX, _PREFIX = (re.compile(rf"{start}([^<>(){{}}]+){end}") for start, end in ((r"\(", r"\)"), ">>", "<<"))
_WORD_SHEET = re.compile(r"\d+-\d+-\d+")


@dataclass(frozen=True)
class Word:
    text: str
    root: str
    suffixes: tuple[str, ...]


def read_morpholex(path: Path, progress: Progress = silent) -> dict[str, str]:
    """Read each word's segmentation, from the workbook or from a table of two tab-separated columns."""
    source = Source.at(path)
    segmentations = dict(_from_workbook(source, progress) if source.head.startswith(b"PK") else _from_table(source))
    if not segmentations:
        raise InputError(
            f"{path} has no words. Give MorphoLex's workbook, whose sheets have the columns {' and '.join(HEADINGS)}, "
            "or a table of those two columns."
        )
    return segmentations


def suffixed_words(segmentations: dict[str, str]) -> list[Word]:
    """Select the words with no prefix, one root and one to three common suffixes.

    They are sorted, so that the workbook and the table give the same order.
    """
    words = []
    for text, segmentation in sorted(segmentations.items()):
        roots, suffixes = _ROOT.findall(segmentation), _SUFFIX.findall(segmentation)
        if len(roots) == 1 and 1 <= len(suffixes) <= MAX_SUFFIXES and not _PREFIX.search(segmentation):
            words.append(Word(text, roots[0], tuple(dict.fromkeys(suffixes))))
    common = common_suffixes(words)
    return [word for word in words if common.issuperset(word.suffixes)]


def longest(words: Iterable[Word]) -> list[Word]:
    """Select the words with three distinct suffixes, which the additivity study uses."""
    return [word for word in words if len(word.suffixes) == MAX_SUFFIXES]


def common_suffixes(words: Iterable[Word]) -> set[str]:
    return _frequent((suffix for word in words for suffix in word.suffixes), COMMON_SUFFIX)


def common_roots(words: Iterable[Word]) -> set[str]:
    return _frequent((word.root for word in words), COMMON_ROOT)


def suffixes_in(segmentation: str) -> set[str]:
    return set(_SUFFIX.findall(segmentation))


def _frequent(parts: Iterable[str], min_count: int) -> set[str]:
    return {part for part, count in Counter(parts).items() if count >= min_count}


def _from_table(source: Source) -> Iterator[tuple[str, str]]:
    with source.open() as stream:
        lines = source.decode(stream.read()).text.splitlines()
    for number, line in enumerate(lines, start=1):
        cells = tuple(cell.strip() for cell in line.split("\t"))
        if not any(cells) or cells == HEADINGS:
            continue
        if len(cells) != 2:
            raise InputError(
                f"{source.name}, line {number:,} ('{line[:40]}'), is not a word, a tab and a segmentation. "
                "Correct the line, or use MorphoLex's workbook."
            )
        yield cells[0], cells[1]


def _from_workbook(source: Source, progress: Progress) -> Iterator[tuple[str, str]]:
    import openpyxl

    with source.open() as stream:
        content = io.BytesIO(stream.read())
        book = openpyxl.load_workbook(content, read_only=True, data_only=True)
    sheets = [sheet for sheet in book if _WORD_SHEET.fullmatch(sheet.title.strip())]
    for done, sheet in enumerate(sheets):
        progress("Reading MorphoLex", done, len(sheets))
        sheet.reset_dimensions()  # some writers record a wrong size
        with source.open():  # turns an error from a damaged sheet into an InputError that names the file
            rows = list(sheet.iter_rows(values_only=True))
        # Not every sheet starts in the first column.
        start = next((i for i, row in enumerate(rows) if set(HEADINGS) <= set(row)), None)
        if start is None:
            continue
        places = [rows[start].index(heading) for heading in HEADINGS]
        for row in rows[start + 1 :]:
            word, segmentation = (row[place] if place < len(row) else None for place in places)
            if word is not None and segmentation is not None:
                # Excel converted the words "true" and "false" to booleans.
                yield str(word).lower() if isinstance(word, bool) else str(word).strip(), str(segmentation).strip()
    progress("Reading MorphoLex", len(sheets), len(sheets))
