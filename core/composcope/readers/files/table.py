"""A table as it is in the file, before any column is given a role."""

import json
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeGuard

import numpy as np
import pyarrow as pa

from composcope.analysis.arrays import Array
from composcope.cache import Cache
from composcope.errors import InputError, format_names
from composcope.readers.files.images import Folder
from composcope.study.limits import Limits


def cell_text(value: object) -> str:
    """Format a cell as a person would type it: 7 for 7.0, nothing for a missing value, and no stray spaces."""
    if isinstance(value, str):
        return value.strip() if value.isascii() else _clean(value)
    if isinstance(value, np.generic | np.ndarray) or is_tensor(value):
        return cell_text(value.tolist())
    if isinstance(value, dict):
        return json.dumps({cell_text(key): each for key, each in value.items()}, ensure_ascii=False, default=cell_text)
    if isinstance(value, bytes):
        return cell_text(value.decode(errors="replace"))
    if isinstance(value, float):
        return "" if np.isnan(value) else str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)
    if isinstance(value, list | tuple | set | frozenset):
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return json.dumps(list(items), ensure_ascii=False, default=cell_text)
    return "" if value is None or type(value).__name__ in ("NAType", "NaTType") else str(value)


def is_tensor(value: object) -> TypeGuard[Any]:
    return hasattr(type(value), "requires_grad")


def tensor_values(tensor: Any) -> Array:
    tensor = tensor.detach().cpu().to_dense()
    return (tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor).numpy()


def _clean(text: str) -> str:
    valid = text.encode(errors="replace").decode()
    return unicodedata.normalize("NFC", valid).strip().strip("\ufeff\u200b").strip()


def plain_name(name: str) -> str:
    """Normalise the letter case and spacing of a heading."""
    return "_".join(name.casefold().replace("-", " ").split())


@dataclass(frozen=True, eq=False)
class Column:
    cells: Any  # an Arrow array of text, numbers or lists of numbers
    is_named: bool = True
    is_categorical: bool = False  # the source declares it categorical
    is_level: bool = False  # it is a level of a MultiIndex
    has_lists: bool = False  # its format says that a cell may hold several labels
    role: Any = None  # set if the format fixes the role

    @classmethod
    def of(cls, values: Any, *, is_named: bool = True) -> "Column":
        """Keep numbers and vectors as they are. Anything else becomes text."""
        if is_tensor(next(iter(values), None)):
            values = [tensor_values(each).squeeze()[()] if is_tensor(each) else each for each in values]
        try:
            cells = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError, ValueError):
            return cls(pa.array([cell_text(value) for value in values], pa.large_string()), is_named)
        cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        if pa.types.is_float16(cells.type):
            cells = cells.cast(pa.float32())
        column = cls(cells, is_named)
        if column.holds_text or column.holds_numbers or column.holds_number_lists:
            return column
        return cls(pa.array([cell_text(value) for value in cells.to_pylist()], pa.large_string()), is_named)

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def holds_text(self) -> bool:
        return bool(pa.types.is_string(self.cells.type) or pa.types.is_large_string(self.cells.type))

    @property
    def holds_numbers(self) -> bool:
        return _is_number(self.cells.type)

    @property
    def holds_number_lists(self) -> bool:
        kind = self.cells.type
        is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
        return is_list and _is_number(kind.value_type)

    @cached_property
    def distinct(self) -> tuple[list[str], Array]:
        """Return the distinct texts in order of appearance, and each row's index into them."""
        if self.holds_number_lists:
            raw, codes = self.cells.to_pylist(), np.arange(len(self))
        else:
            cells = self.cells.combine_chunks() if isinstance(self.cells, pa.ChunkedArray) else self.cells
            encoded = cells.dictionary_encode(null_encoding="encode")
            raw, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
            if self.holds_text and not cells.null_count and "".join(raw).isascii() and raw == [*map(str.strip, raw)]:
                return raw, codes.astype(np.intp)
        position: dict[str, int] = {}
        merged = np.array([position.setdefault(cell_text(value), len(position)) for value in raw], dtype=np.intp)
        return list(position), merged[codes]

    @property
    def texts(self) -> Array:
        values, codes = self.distinct
        return np.array(values, dtype=object)[codes]

    def sample(self, max_cells: int = 200) -> list[str]:
        """Return the non-empty cells of the first rows or, if those are all empty, of the whole column."""
        cells = [text for value in self.cells[:max_cells].to_pylist() if (text := cell_text(value))]
        return cells or [text for text in self.distinct[0] if text][:max_cells]

    def take(self, rows: Array) -> "Column":
        return replace(self, cells=self.cells.take(rows))


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: dict[str, Column]
    notes: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()  # all the sheets of its workbook
    sheet: str | None = None  # the sheet that it was read from
    separator: str = ""
    corpus: str = ""  # the kind of corpus that it is, if any
    row_numbers: Array = field(default_factory=lambda: np.empty(0, dtype=np.intp))  # as a spreadsheet shows them
    limits: Limits = field(default_factory=Limits)
    folder: Folder | None = None  # where the files that its cells name are. A table that is uploaded alone has none
    memo: Cache = field(default_factory=Cache, init=False, repr=False)

    @classmethod
    def of(cls, name: str, headings: Sequence[str], cells: Iterable[Any], **details: Any) -> "Table":
        columns: dict[str, Column] = {}
        for position, (heading, values) in enumerate(zip(headings, cells, strict=True), start=1):
            column = values if isinstance(values, Column) else Column.of(values, is_named=bool(heading))
            if not heading and not column.sample():
                continue
            if heading in columns:
                if column.cells.equals(columns[heading].cells):
                    continue
                raise InputError(f"{name} has two different columns called '{heading}'. Rename one of them.")
            columns[heading or f"column {position}"] = column
        rows = len(next(iter(columns.values()), ()))
        if not rows:
            raise InputError(f"{name} has no rows of data. Give one row for each entity.")
        details.setdefault("row_numbers", np.arange(1, rows + 1))
        return cls(name, columns, **details)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def find(self, heading: str) -> str | None:
        """Return the heading that matches this one, ignoring letter case, or None."""
        if heading in self.columns:
            return heading
        return next((name for name in self.columns if plain_name(name) == plain_name(heading)), None)

    def require(self, heading: str) -> str:
        if (match := self.find(heading)) is None:
            raise InputError(f"{self.name} has no column '{heading}'. Choose from {format_names(self.columns, 20)}.")
        return match

    def take(self, rows: Array) -> "Table":
        if np.array_equal(rows, np.arange(len(self))):
            return self
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, row_numbers=self.row_numbers[rows])

    def noting(self, *notes: str) -> "Table":
        """Return a copy with these notes added."""
        return replace(self, notes=(*self.notes, *notes)) if notes else self


def _is_number(kind: Any) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))
