"""Build the attribute matrix from columns that have roles."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from composcope.analysis.arrays import Array
from composcope.analysis.parts import WORDS
from composcope.errors import InputError, format_names, pluralise
from composcope.readers.columns.annotated import AnnotatedTable
from composcope.readers.columns.options import ATTRIBUTE_ROLES, ReadOptions, names_words
from composcope.readers.columns.parts import common_words
from composcope.readers.files.labels import (
    RECORDS,
    absent_marks,
    flag_values,
    label_key,
    label_separator,
    merge_spellings,
    split_labels,
)
from composcope.readers.files.numbers import numbers_of, vectors_of
from composcope.study.attributes import OTHERS, as_sparse, column_in, indicators, one_hot_runs, stand_in_names
from composcope.study.limits import Limits, require_at_most


@dataclass
class Attributes:
    """An attribute matrix that is built one block of columns at a time, within the size limits."""

    file: str
    limits: Limits
    names: list[str] = field(default_factory=list)
    sources: list[str | None] = field(default_factory=list)  # None for a flag
    blocks: list[sparse.csc_array] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    stored: int = 0

    def add(self, source: str | None, names: list[str], block: Array | sparse.csr_array) -> None:
        if not names:
            return
        self.names += names
        self.sources += [source] * len(names)
        require_at_most(self.file, len(self.names), self.limits.attributes, "attribute columns", so_far=True)
        # Blocks are CSC, because in CSR each of thousands of flags would need an offset for every entity.
        self.blocks.append(as_sparse(block, self.limits, self.file).tocsc())
        self.stored += self.blocks[-1].nnz
        require_at_most(self.file, self.stored, self.limits.values, "attribute values other than 0", so_far=True)

    def matrix(self) -> sparse.csc_array:
        return sparse.hstack(self.blocks, format="csc")

    def columns(self, matrix: sparse.csc_array) -> list[str] | None:
        """Name the column that each attribute came from, or return None for a bare array.

        Neighbouring flags that one-hot encode a single category count as one column.
        """
        names = self.names
        if names == stand_in_names(len(names)):
            return None
        columns = [column_in(name) if each is None else each for name, each in zip(names, self.sources, strict=True)]
        for start, stop in one_hot_runs(matrix, [column is None for column in columns]):
            columns[start:stop] = [f"{names[start]} to {names[stop - 1]}"] * (stop - start)
        return [column or name for column, name in zip(columns, names, strict=True)]


def build_attributes(
    annotated: AnnotatedTable, options: ReadOptions, texts: Array | None, *, holds_embeddings: bool
) -> Attributes:
    """Turn each attribute column into attributes. Unless the table `holds_embeddings`, its vectors become some too."""
    file = annotated.table.name
    built = Attributes(file, annotated.table.limits)
    if annotated.matrix is not None and not holds_embeddings:
        built.add(OTHERS, stand_in_names(annotated.matrix.shape[1]), annotated.matrix)
    headings = annotated.having(*ATTRIBUTE_ROLES, *(() if holds_embeddings else ("vector",)))
    parts = (
        {annotated.table.find(name) for name in options.part_columns(annotated.table)} if options.use is None else set()
    )
    for heading in headings:
        match annotated.roles[heading]:
            case "flag":
                built.add(None, [heading], _flags(annotated, heading))
            case "number":
                built.add(heading, [heading], _numbers(annotated, heading))
            case "bins":
                built.add(heading, *_binned(heading, _numbers(annotated, heading), options.bins))
            case "vector" | "features":
                vectors = vectors_of(annotated.table, heading, annotated.place)
                built.add(heading, [f"{heading} {j + 1}" for j in range(vectors.shape[1])], vectors)
            case role:
                max_labels = built.limits.attributes // len(headings) if heading in parts else None
                labels, block = _indicators(annotated, heading, built.notes, max_labels)
                is_clear = role == "labels" and len(annotated.having("labels")) == 1 and not set(labels) & set(headings)
                built.add(heading, labels if is_clear else [f"{heading}={label}" for label in labels], block)
    if captions := options.image_columns(annotated.table)[1:]:  # an image is then made of its right caption's words
        texts = annotated.table.columns[annotated.table.require(captions[0])].texts
    if not built.names and (captions or names_words(options.parts)) and texts is not None:
        words, block, note = common_words(file, list(texts))
        built.add(WORDS, words, block)
        built.notes.append(note)
    if not built.names:
        columns = f": its columns are {format_names(annotated.table.columns, 8)}" if annotated.table.columns else ""
        more = "Give a file of attributes as well" if holds_embeddings else "Add a column of labels"
        raise InputError(f"{file} holds no attributes{columns}. {more}, or choose the attribute columns (--use).")
    if numbers := annotated.having("number"):
        built.notes.append(
            f"{file}: {format_names(numbers)} {'is' if len(numbers) == 1 else 'are'} read as numbers, so entities are "
            "not grouped. For codes or ranges, give the role 'category' or 'bins'."
        )
    return built


def _flags(annotated: AnnotatedTable, heading: str) -> Array:
    values, codes = annotated.table.columns[heading].distinct
    meanings = flag_values(values) or ({"": False} if values == [""] else None)
    for code, value in enumerate(values):
        if (flag_values([value]) if meanings is None else meanings[value]) is None and (value or meanings):
            fault = f"'{value[:40]}' is not yes or no" if meanings is None else "the value is missing"
            raise InputError(
                f"{annotated.table.name}, {annotated.place(int(np.argmax(codes == code)))}, column '{heading}': "
                f"{fault}. "
                "Put in 0 or 1, or give the column the role 'category'."
            )
    if meanings is None:
        raise InputError(f"{annotated.table.name}, column '{heading}', mixes {format_names(values)}. Use 0 and 1.")
    return np.array([meanings[value] for value in values], dtype=np.uint8)[codes]


def _numbers(annotated: AnnotatedTable, heading: str) -> Array:
    values = numbers_of(annotated.table, heading, annotated.place).astype(np.float64)
    if not np.isfinite(values).all():
        raise InputError(
            f"{annotated.table.name}, {annotated.place(int(np.argmin(np.isfinite(values))))}, column '{heading}': the "
            "number is missing (NaN) or infinite. Fill it in, remove the row, or leave the column out (--use)."
        )
    return values


def _binned(heading: str, values: Array, bins: int) -> tuple[list[str], sparse.csr_array]:
    """Cut the values into bins of about equal counts, each named after the range that it holds."""
    edges = np.unique(np.quantile(values, np.linspace(0, 1, bins + 1)[1:-1]))
    kinds = np.unique(np.searchsorted(edges, values), return_inverse=True)[1]
    members = (values[kinds == kind] for kind in range(kinds.max() + 1))
    ranges = [dict.fromkeys(f"{edge:.12g}" for edge in (held.min(), held.max())) for held in members]
    block = sparse.eye_array(len(ranges), dtype=np.uint8, format="csr")[kinds]
    return [f"{heading}={' to '.join(edges)}" for edges in ranges], block


def _indicators(
    annotated: AnnotatedTable, heading: str, notes: list[str], max_labels: int | None
) -> tuple[list[str], sparse.csr_array]:
    """Return a column's labels and their 0/1 matrix. With `max_labels`, only the commonest are included."""
    values, codes = annotated.table.columns[heading].distinct
    where = f"{annotated.table.name}, column '{heading}'"
    if any(map(RECORDS.match, values)):
        raise InputError(f"{where}, holds lists of records. Put the labels that you want in a column of their own.")
    is_list = annotated.roles[heading] == "labels"
    separator = label_separator(values)
    cells = [split_labels(value, separator) if is_list else [value] for value in values]
    absent = absent_marks(label for cell in cells for label in cell)
    counts: Counter[str] = Counter()
    for cell, rows in zip(cells, np.bincount(codes), strict=True):
        counts.update({label: int(rows) for label in cell if label not in absent})
    if max_labels is not None and len(counts) > max_labels:
        notes.append(f"{where}: only the {max_labels:,} commonest of its {len(counts):,} parts are attributes too.")
        counts = Counter(dict(counts.most_common(max_labels)))
    spelling = merge_spellings(counts)
    if merged := [f"{label} → {spelled}" for label, spelled in spelling.items() if label != spelled]:
        notes.append(f"{where}: merged labels that differ only in case or spacing ({format_names(merged)}).")
    kinds = {label_key(label) for label in spelling.values()}
    if with_full_stop := sorted(
        {each for each in spelling.values() if each.endswith(".") and label_key(each[:-1]) in kinds}
    ):
        notes.append(
            f"{where}: {format_names(with_full_stop)} also occurs with no final full stop, and the two count as "
            "different labels. If they mean the same, correct one."
        )
    position = {label: j for j, label in enumerate(sorted(set(spelling.values()), key=str.casefold))}
    require_at_most(where, len(position), annotated.table.limits.attributes, "different labels")
    block = indicators(
        [[position[spelling[each]] for each in cell if each in spelling] for cell in cells], len(position)
    )
    sizes = np.diff(block.indptr)[codes]
    require_at_most(where, int(sizes.sum()), annotated.table.limits.values, "attribute values other than 0")
    if not is_list and (empty := int(np.count_nonzero(sizes == 0))):
        notes.append(f"{where}: {pluralise(empty, 'row has', 'rows have')} no value, and no attribute from it.")
    return list(position), block[codes]
