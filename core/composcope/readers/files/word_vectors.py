"""Stream word2vec, GloVe and fastText files, so that only the wanted words are held in memory.

gensim's loaders keep every word, and stop at a token that holds a space.
"""

import io
import re
import struct
from collections import Counter
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import IO

import numpy as np

from composcope.analysis.arrays import Array
from composcope.errors import InputError, format_names, import_extra
from composcope.readers.files.source import HEAD_BYTES, Source
from composcope.readers.files.table import cell_text
from composcope.study.cells import PLAIN
from composcope.study.limits import LINE_BYTES, Limits

FASTTEXT_MAGIC = struct.pack("<i", 793712314)
COUNT_LINE = re.compile(r"\s*(\d{1,12})[ \t]+(\d{1,9})[ \t\r]*\n", re.ASCII)
MAX_WORD_BYTES = 10_000

Wanted = Container[str] | None
Entries = Iterator[tuple[str, Array]]


@dataclass(frozen=True)
class WordVectors:
    name: str
    entries: Callable[[Wanted], Entries]
    limits: Limits = field(default_factory=Limits)
    notes: tuple[str, ...] = ()
    size: int | None = None  # known for those that are in memory

    @classmethod
    def of(cls, source: Source, parse: Callable[[Source, IO[bytes], Wanted], Entries], *notes: str) -> "WordVectors":
        def entries(wanted: Wanted) -> Entries:
            with source.open() as stream:
                yield from parse(source, stream, wanted)

        return cls(source.name, entries, source.limits, notes)

    def read(self, wanted: Wanted) -> tuple[list[str], Array]:
        words, vectors = [], []
        for word, vector in self.entries(wanted):
            words.append(word)
            vectors.append(vector)
            self.limits.require_matrix_fits(self.name, len(words), len(vector), so_far=True)
        # A large vocabulary may repeat a word with an invisible character added. The plain spelling wins.
        spelled = set(words)
        rows = [i for i, word in enumerate(words) if word == cell_text(word) or cell_text(word) not in spelled]
        return [words[i] for i in rows], np.stack([vectors[i] for i in rows]) if rows else np.empty((0, 0))

    def spelling(self) -> str:
        """Write a sentence with examples of the file's words. Short ones are skipped, as they are often punctuation."""
        first = [word for word, _ in islice(self.entries(None), 200)]
        return f"It spells its own words like {format_names([w for w in first if len(w) > 3][:3] or first[:3])}."


def is_wanted(word: str, wanted: Wanted) -> bool:
    return bool(tidy := cell_text(word)) and (wanted is None or tidy in wanted)


def recognise_word_vectors(source: Source) -> WordVectors | None:
    if source.head.startswith(FASTTEXT_MAGIC):
        return WordVectors.of(source, _fasttext_entries)
    if _text_layout(source) is not None:
        return WordVectors.of(source, _text_entries, *source.start.notes)
    counts = COUNT_LINE.match(source.head[:40].decode("latin-1"))
    if counts and re.search(rb"[\x00-\x08\x0e-\x1f\x80-\xff]", source.head[:4096]):
        return WordVectors.of(source, _binary_entries)
    return None


def _text_layout(source: Source) -> tuple[int | None, int] | None:
    """Return the declared number of words, if any, and the dimensions. Returns None if this is no word-vector text."""
    text = source.start.text.replace("\r\n", "\n").replace("\r", "\n")
    counts = COUNT_LINE.match(text)
    lines = [line.rstrip(" \t") for line in text[counts.end() if counts else 0 :].split("\n", 60)]
    lines = [line for line in (lines[:-1] if len(lines) > 60 or len(source.head) == HEAD_BYTES else lines) if line]
    rows = [re.split(r"[ \t]+", line) for line in lines]
    widths = [_trailing_numbers(row) for row in rows]
    if not rows or widths[0] < 2:
        return None
    if counts:
        return int(counts[1]), int(counts[2])
    width = Counter(widths).most_common(1)[0][0]
    has_words = 2 * sum(bool(row[0]) and not PLAIN.fullmatch(row[0]) for row in rows) > len(rows)
    is_header = rows[0][-width:] in ([str(i + first) for i in range(width)] for first in (0, 1))
    is_table = is_header or lines[0].count("\t") > 1 or all(re.search("[,;]", row[0]) for row in rows)
    is_table |= all(re.match(r'".+" ', line) for line in lines)  # R quotes its row names
    return (None, width) if has_words and width > 1 and not is_table else None


def _trailing_numbers(row: list[str]) -> int:
    numbers = (PLAIN.fullmatch(token) or token.lower() == "nan" for token in reversed(row[1:]))
    return next((count for count, is_one in enumerate(numbers) if not is_one), len(row) - 1)


def _text_entries(source: Source, stream: IO[bytes], wanted: Wanted) -> Entries:
    declared, width = _text_layout(source) or (None, 0)
    source.limits.require_matrix_fits(source.name, 0, width)
    text = io.TextIOWrapper(stream, source.start.encoding, errors="replace")  # the original tool cuts words at a byte
    seen = -1 if declared is not None else 0
    for number, line in enumerate(iter(lambda: text.readline(LINE_BYTES), ""), start=1):
        if not (line := line.replace("\t", " ").rstrip(" \n")):
            continue
        seen += 1
        if not seen:
            continue
        if line.count(" ") == width and "  " not in line:
            word, _, numbers = line.partition(" ")
        else:  # the token holds spaces, or the numbers are aligned
            parts = re.split(" +", line)
            word, numbers = " ".join(parts[:-width]), " ".join(parts[-width:])
            is_long = len(parts) > width + 1 and "." in parts[-width - 1] and _trailing_numbers(parts) == len(parts) - 1
            if len(parts) <= width or (is_long and wanted is not None and parts[0] in wanted and word not in wanted):
                raise InputError(
                    f"{source.name}, line {number:,} ('{cell_text(parts[0])[:40]}'), has {len(parts) - 1:,} numbers "
                    f"where {width:,} are expected. Correct the line, or download the file again."
                )
        if is_wanted(word, wanted):
            try:
                yield word, np.array(numbers.replace(",", ".").split(" "), dtype=np.float64)
            except ValueError as error:
                raise InputError(
                    f"{source.name}, line {number:,} ('{word[:40]}'): {str(error)[:80]}. Correct the line."
                ) from error
    if declared is not None and seen < declared:
        raise source.damaged(f"its first line promises {declared:,} words, and it has {seen:,}")


class _Buffer:
    """A reader that can read up to a delimiter faster than byte by byte."""

    def __init__(self, source: Source, stream: IO[bytes]) -> None:
        self._source, self._stream, self._data, self._at = source, stream, b"", 0

    def until(self, delimiter: bytes) -> bytes:
        end = self._data.find(delimiter, self._at, self._at + MAX_WORD_BYTES)
        if end < 0:
            self._fill(MAX_WORD_BYTES)
            end = self._data.find(delimiter, 0, MAX_WORD_BYTES)
            if end < 0:
                raise self._source.damaged("it ends too early, or a word has no end")
        return self.take(end + 1 - self._at)[:-1]

    def take(self, size: int) -> bytes:
        if self._at + size > len(self._data):
            self._fill(size)
            if size > len(self._data):
                raise self._source.damaged("it ends too early")
        self._at += size
        return self._data[self._at - size : self._at]

    def skip(self, size: int) -> None:
        beyond = self._at + size - len(self._data)
        self._at = min(self._at + size, len(self._data))
        if beyond > 0:
            self._stream.seek(beyond, io.SEEK_CUR)

    def rest(self) -> bytes:
        self._fill(MAX_WORD_BYTES)
        return self._data

    def _fill(self, size: int) -> None:
        self._data, self._at = self._data[self._at :] + self._stream.read(max(size, 1 << 16)), 0


def _binary_entries(source: Source, stream: IO[bytes], wanted: Wanted) -> Entries:
    count, width = map(int, stream.readline().split())
    source.limits.require_matrix_fits(source.name, count if wanted is None else 0, width)
    buffer = _Buffer(source, stream)
    for _ in range(count):
        # The original tool cuts long words at a byte, sometimes inside a character.
        word = buffer.until(b" ").lstrip(b"\n").decode(errors="replace")
        vector = buffer.take(4 * width)
        if is_wanted(word, wanted):
            yield word, np.frombuffer(vector, "<f4")
    if buffer.rest().strip():
        raise source.damaged(f"it goes on after the {count:,} float32 vectors that its first line promises")


def _fasttext_entries(source: Source, stream: IO[bytes], wanted: Wanted) -> Entries:
    """Yield each wanted word with its vector, which is the mean of its own row and those of its character n-grams."""
    ft_ngram_hashes = import_extra("gensim.models.fasttext", "gensim").ft_ngram_hashes
    buffer = _Buffer(source, stream)
    _, version, width, *_, model, buckets, shortest, longest, _, _ = struct.unpack("<14id", buffer.take(64))
    entries, words, _, _, pruned = struct.unpack("<3i2q", buffer.take(28))
    source.limits.require_matrix_fits(source.name, words if wanted is None else 0, width)
    has_ngrams = buckets > 0 and longest > 0 and not (version == 11 and model == 3)
    if not (width > 0 and 0 <= shortest < 100 and 0 <= longest < 100):
        raise source.damaged("its header is not valid")
    words_by_row: dict[int, list[int]] = {}
    wanted_words: list[str] = []
    for row in range(entries):
        raw = buffer.until(b"\0").decode(errors="replace")
        buffer.take(9)
        if row < words and is_wanted(raw, wanted):
            ngrams = ft_ngram_hashes(raw, shortest, longest, buckets) if has_ngrams and raw != "</s>" else []
            for needed in (row, *(words + bucket for bucket in ngrams)):
                words_by_row.setdefault(needed, []).append(len(wanted_words))
            wanted_words.append(raw)
    if pruned > 0 or buffer.take(1) != b"\0":
        raise InputError(f"{source.name} is a quantised fastText model. Use its .bin or .vec file.")
    rows, columns = struct.unpack("<2q", buffer.take(16))
    if columns != width or rows <= max(words_by_row, default=0):
        raise source.damaged("its matrix does not fit its vocabulary")
    source.limits.require_matrix_fits(source.name, len(wanted_words), width)
    sums, counts, at = np.zeros((len(wanted_words), width)), np.zeros(len(wanted_words)), 0
    with np.errstate(all="ignore"):  # a damaged value is reported later, with its word
        for row in sorted(words_by_row):
            buffer.skip(4 * width * (row - at))
            np.add.at(sums, words_by_row[row], np.frombuffer(buffer.take(4 * width), "<f4"))
            np.add.at(counts, words_by_row[row], 1)
            at = row + 1
        means = (sums / counts[:, None]).astype(np.float32)
    yield from zip(wanted_words, means, strict=True)
