"""Read requests annotated with slots and intents. Each request is an entity, and its slots' names are attributes."""

import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import PurePosixPath

from composcope.errors import InputError, pluralise
from composcope.readers.corpora.tables import blocks, corpus_table, declared, label_list, lines_of
from composcope.readers.files.labels import LIST, split_labels
from composcope.readers.files.source import SLOT_FILES, Source
from composcope.readers.files.table import Column, Table
from composcope.study.marked import SLOTS_IN_TEXT, Span, marked

SLOTS = "slots and intents"
TAG = re.compile(r"O|[BIESLU]-\S+")
BRACKETS = re.compile(r"\[([^\W\d][\w.-]*) ?: ?([^\[\]]*[^\[\]\s])\s*\]")
INTENT = re.compile(r"#\s*(?:intent|label)\s*[=:]\s*(.+)")
ATIS_LINE = re.compile(r"BOS\s(?P<words>.+?)\sEOS\s+O\s(?P<tags>.+)\s(?P<intent>\S+)")
MAX_COLUMNS = 30  # only this many columns are searched for tags
Request = tuple[str, list[Span]]


def tagged(tokens: Sequence[str], tags: Sequence[str]) -> Request:
    """Join tokens into a text, and turn their BIO tags into spans."""
    spans: list[Span] = []
    start, before = 0, "O"
    for token, tag in zip(tokens, tags, strict=True):
        if tag[0] in "IEL" and before[0] in "BI" and tag[2:] == before[2:]:
            spans[-1] = spans[-1]._replace(stop=start + len(token))
        elif tag != "O":
            spans.append(Span(start, start + len(token), tag[2:]))
        start, before = start + len(token) + 1, tag
    return " ".join(tokens), spans


def bracketed(cell: str) -> Request:
    """Turn markup such as [date : tomorrow] into plain text and spans."""
    first, *rest = BRACKETS.split(cell)
    text, spans = first, []
    for label, words, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        spans.append(Span(len(text), len(text) + len(words), label))
        text += words + after
    return text, spans


def _table(name: str, requests: list[Request], others: dict[str, list[str]], lines: Sequence[int]) -> Table:
    cells = {
        "text": [text for text, _ in requests],
        "slots": [label_list(span.label for span in spans) for _, spans in requests],
        SLOTS_IN_TEXT: [marked(*request) for request in requests],
    }
    roles = {"text": "text", "slots": "labels", "intent": "category"}
    if any("#" in intent for intent in others["intent"]):  # ATIS joins two intents with #
        others["intent"], roles["intent"] = [label_list(each.split("#")) for each in others["intent"]], "labels"
    return corpus_table(name, SLOTS, cells | others, roles, lines)


def holds_slot_files(members: list[str]) -> bool:
    return any(PurePosixPath(member).name == SLOT_FILES[0] for member in members)


def read_slot_files(source: Source) -> Table:
    """Read an archive with seq.in, seq.out and label, in one folder or in one folder for each split."""
    with source.open(seekable=True) as stream, zipfile.ZipFile(stream) as archive:
        paths = {PurePosixPath(member): member for member in archive.namelist()}
        files = {path: source.decode(archive.read(each)) for path, each in paths.items() if path.name in SLOT_FILES}
    folders = sorted(path.parent for path in files if path.name == SLOT_FILES[0])
    requests: list[Request] = []
    others: dict[str, list[str]] = {"intent": [], "split": []}
    numbers: list[int] = []
    for folder in folders:
        place = source.name if len(folders) == 1 else f"{source.name}, {folder}"
        lines = {name: lines_of(files[folder / name].text.rstrip()) for name in SLOT_FILES if folder / name in files}
        if SLOT_FILES[1] not in lines or len(set(map(len, lines.values()))) > 1:
            held = ", ".join(f"{name} has {pluralise(len(each), 'line')}" for name, each in lines.items())
            raise InputError(f"{place}: {held}. Give seq.in, seq.out and label, with a line for each request.")
        texts, tags, *intents = lines.values()
        for number, (text, line) in enumerate(zip(texts, tags, strict=True), start=1):
            _require_tags(f"{place}, line {number:,} of seq.out", text.split(), line.split())
            requests.append(tagged(text.split(), line.split()))
        numbers += range(1, len(texts) + 1)
        others["intent"] += intents[0] if intents else [""] * len(texts)
        others["split"] += [folder.name if len(folders) > 1 else ""] * len(texts)
    notes = dict.fromkeys(note for each in files.values() for note in each.notes)
    return _table(source.name, requests, others, numbers).noting(*notes)


def _require_tags(place: str, tokens: Sequence[str], tags: Sequence[str]) -> None:
    if len(tokens) != len(tags):
        raise InputError(
            f"{place} has {pluralise(len(tags), 'tag')} for {pluralise(len(tokens), 'word')}. Give one each."
        )
    if bad := next((tag for tag in tags if not TAG.fullmatch(tag)), None):
        raise InputError(f"{place} has the tag '{bad[:40]}'. Write O, or B- or I- and the slot's name.")


def _token_rows(lines: list[str]) -> list[list[str]]:
    words = (line for line in lines if not _is_comment(line) and not line.startswith("-DOCSTART-"))
    return [line.strip().split("\t") if "\t" in line.strip() else line.split() for line in words]


def _is_comment(line: str) -> bool:
    """Tell a comment from a line whose token is a hash sign, which ends in a tag."""
    return line.startswith("#") and (": " in line or " = " in line or not TAG.fullmatch(line.split()[-1]))


def is_token_per_line(start: str) -> bool:
    sentences = [_token_rows(lines) for _, lines in blocks("\n".join(lines_of(start)[:300]))]
    tags = [row[-1] if 1 < len(row) < 10 else "" for rows in sentences for row in rows]
    fits = [bool(TAG.fullmatch(tag)) for tag in tags]
    return len(sentences) > 1 and any(fits[:1]) and sum(fits) > 0.9 * len(tags)


def read_token_per_line(source: Source, text: str, max_rows: int) -> Table:
    requests, intents, numbers = [], [], []
    first = [row for _, lines in islice(blocks(text), 50) for row in _token_rows(lines)]
    is_numbered = all(len(row) > 2 and row[0].isdecimal() for row in first)
    for number, lines in blocks(text):
        if not (rows := _token_rows(lines)):
            continue
        tokens, tags = [row[is_numbered and len(row) > 1] for row in rows], [row[-1] for row in rows]
        _require_tags(f"{source.name}, the sentence at line {number:,},", tokens, tags)
        requests.append(tagged(tokens, tags))
        intents.append(next((match[1] for line in lines if (match := INTENT.fullmatch(line.strip()))), ""))
        numbers.append(number)
        source.limits.require_table_fits(source.name, len(numbers), 1, max_rows, so_far=True)
    table = _table(source.name, requests, {"intent": intents}, numbers)
    has_more_tags = all(len(row) > 2 + is_numbered and TAG.fullmatch(row[-2]) for row in first)
    return table.noting(f"{source.name} has several columns of tags. The last is read.") if has_more_tags else table


def is_atis(start: str) -> bool:
    lines = [line for line in lines_of(start)[:20] if line.strip()]
    return bool(lines) and 2 * sum(bool(ATIS_LINE.fullmatch(line.strip())) for line in lines) > len(lines)


def read_atis(source: Source, text: str, max_rows: int) -> Table:
    """Read ATIS lines: words between BOS and EOS, then a tag for each. The tag of EOS is the intent."""
    lines = {number: line.strip() for number, line in enumerate(lines_of(text), start=1) if line.strip()}
    source.limits.require_table_fits(source.name, len(lines), 1, max_rows)
    requests, intents = [], []
    for number, line in lines.items():
        place = f"{source.name}, line {number:,},"
        if not (match := ATIS_LINE.fullmatch(line)):
            raise InputError(f"{place} is not BOS, words and EOS, followed by their tags and the intent. Correct it.")
        tokens, tags = match["words"].split(), match["tags"].split()
        _require_tags(place, tokens, tags)
        requests.append(tagged(tokens, tags))
        intents.append(match["intent"])
    return _table(source.name, requests, {"intent": intents}, list(lines))


def has_brackets(cells: Sequence[str]) -> bool:
    """Check whether over a quarter of the cells have slot markup. The share is low as many requests have no slot."""
    return 4 * sum(bool(BRACKETS.search(cell)) for cell in cells) > max(len(cells), 4)


def with_slots(table: Table) -> Table:
    """Read a table's column of BIO tags, or of texts with slot markup, as slots."""
    first = islice(table.columns.items(), MAX_COLUMNS)
    for heading, column in sorted(first, key=lambda item: "chunk" in item[0]):  # phrases have BIO tags too
        cells = column.sample(50) if column.holds_text and column.role is None else []
        if any("-" in cell for cell in cells) and _are_tags(cells) and _are_tags(column.distinct[0]):
            return _with_tags(table, heading)
        if has_brackets(cells):
            note = f"{table.name}: brackets such as [date : tomorrow] in '{heading}' are read as slots and their words."
            return _with_requests(table, heading, "slots", list(map(bracketed, column.texts))).noting(note)
    return table


def _items(cell: str) -> list[str]:
    return split_labels(cell, "") if cell.startswith("[") and LIST.fullmatch(cell) else cell.split()


def _are_tags(cells: Sequence[str]) -> bool:
    """Check for a sequence of tags in each cell. With one tag to a cell, the column is an ordinary category."""
    rows = list(map(_items, cells))
    return all(TAG.fullmatch(tag) for row in rows for tag in row) and any(len(row) > 1 for row in rows)


def _with_tags(table: Table, heading: str) -> Table:
    tags = list(map(_items, table.columns[heading].texts))

    def fitting(column: Column) -> int:
        return sum(len(_items(cell)) == len(row) for cell, row in zip(column.texts, tags, strict=True))

    others = [each for each, column in table.columns.items() if each != heading and column.holds_text][:MAX_COLUMNS]
    texts = [each for each in others if not _are_tags(table.columns[each].sample())]
    words = max(
        texts, key=lambda each: (fitting(table.columns[each]), len(table.columns[each].distinct[0])), default=""
    )
    if not words or 2 * fitting(table.columns[words]) <= len(table):  # the names are known, but not their words
        names = [label_list(tag[2:] for tag in row if tag != "O") for row in tags]
        return replace(table, columns=table.columns | {heading: declared(names, "labels")}, corpus=SLOTS)
    tokens = list(map(_items, table.columns[words].texts))
    for number, each, row in zip(table.row_numbers, tokens, tags, strict=True):
        _require_tags(f"{table.name}, row {number:,}, column '{heading}',", each, row)
    return _with_requests(table, words, heading, list(map(tagged, tokens, tags)))


def _with_requests(table: Table, texts: str, slots: str, requests: list[Request]) -> Table:
    columns = {
        texts: declared([text for text, _ in requests], "text"),
        "slot names" if slots == texts else slots: declared(
            [label_list(span.label for span in spans) for _, spans in requests], "labels"
        ),
        SLOTS_IN_TEXT: declared([marked(*request) for request in requests], "ignore"),
    }
    return replace(table, columns=table.columns | columns, corpus=SLOTS)
