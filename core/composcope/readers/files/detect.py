"""Recognise a file's format by its content, and pass it to the right parser."""

import re
import zipfile
from dataclasses import replace
from pathlib import Path

from composcope.errors import InputError, format_names
from composcope.readers.corpora.paradigms import is_unimorph, read_unimorph
from composcope.readers.corpora.slots import (
    has_brackets,
    holds_slot_files,
    is_atis,
    is_token_per_line,
    read_atis,
    read_slot_files,
    read_token_per_line,
    with_slots,
)
from composcope.readers.corpora.treebanks import is_treebank, read_treebank, require_treebank_fits
from composcope.readers.files.arrays import Arrays, read_matlab, read_npy, read_npz, read_safetensors, read_torch
from composcope.readers.files.delimited import read_delimited, start_of
from composcope.readers.files.images import IMAGE_NAME, DiskFolder, table_among_images
from composcope.readers.files.lines import holds_lines, read_lines
from composcope.readers.files.numbers import with_base64_read
from composcope.readers.files.records import read_json, with_mappings_spread
from composcope.readers.files.saved import MANIFEST
from composcope.readers.files.source import Source
from composcope.readers.files.structured import read_arrow, read_parquet
from composcope.readers.files.table import Table
from composcope.readers.files.word_vectors import WordVectors, recognise_word_vectors
from composcope.readers.files.workbooks import read_workbook
from composcope.study.limits import require_at_most

SNIFF_CHARACTERS = 50_000  # enough to recognise a format
READERS = {
    is_treebank: read_treebank,
    is_unimorph: read_unimorph,
    is_atis: read_atis,
    is_token_per_line: read_token_per_line,
}
Contents = Table | Arrays | WordVectors

OLD_TORCH_MAGIC = rb"\x80.(\x95.{8})?\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19"
REFUSED_BYTES = {
    rb"\x80[\x02-\x05].{0,40}gensim": (
        "one of gensim's own files, which is a pickle, and unpickling can run code. Where it was made, export it "
        "with KeyedVectors.load(path).save_word2vec_format('vectors.bin', binary=True); for a full model, use .wv"
    ),
    rb"\x80[\x02-\x05]": (
        "a pickle, and unpickling can run code. Where it was made, export arrays with numpy.save, tables with "
        "to_parquet, and gensim's vectors with save_word2vec_format"
    ),
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook. Save it as .xlsx, with no password",
    rb"\x89HDF": "an HDF5 file. Export the array with numpy.save",
    rb"MATLAB 7\.3": "a MATLAB 7.3 file, which is HDF5. In MATLAB, save it again with the option -v7",
    rb"I[xwHBNR][A-Za-z2]{2}..\0\0.{4}\0{4}": (
        "a FAISS index. Export its vectors with numpy.save(path, index.reconstruct_n(0, index.ntotal))"
    ),
    rb"SQLite format 3\0": "an SQLite database. Export the table as CSV; from Chroma, save what get() gives as JSON",
    rb".{8}DUCK.\0": "a DuckDB database. Export the table as Parquet",
    rb"FEA1\0|ORC\n|Obj\x01": "a Feather 1, ORC or Avro table. Save it as Parquet",
    rb"<stata_dta>|\$FL[23]@": "a Stata or SPSS table. Export it as CSV",
    rb"GGUF.\0": "a GGUF model. Serve it and name the service as the encoder, or export vectors with numpy.save",
    rb"\x28\xb5\x2f\xfd|\x04\x22\x4d\x18|7z\xbc\xaf|Rar!\x1a": (
        "packed with Zstandard, LZ4, 7-Zip or RAR. Unpack it, and give the file inside"
    ),
    rb"(RDX\d\n)?X\n\0\0\0": "one of R's own files. Export the table with write.csv",
    rb"\x89PNG\r\n|\xff\xd8\xff[\xdb-\xee]": "an image. Give a table that names your images (--images)",
    rb"%PDF": "a PDF document. Give the data as CSV or .npy",
    rb".{257}ustar": "a tar archive. Unpack it, and give the file inside",
}
REFUSED_TEXT = {
    r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body)\b": (
        "an HTML web page, as a failed download or a sharing link gives. Download the raw file again"
    ),
    r"\0?(?:[\t-~]\0){6}": (
        "UTF-16 text with no byte-order mark. Save it as UTF-8, or name its encoding (--encoding): "
        "utf-16-le or utf-16-be"
    ),
    r"version https://git-lfs": "a Git LFS pointer, not the data. Fetch the file with git lfs pull",
    r"\s*\Z": "empty. Save or download it again",
}


def read_corpus(source: Source, max_rows: int) -> Table | None:
    """Read the file if it is in one of the corpus formats. Otherwise return None."""
    start = start_of(source)[:SNIFF_CHARACTERS]
    require_treebank_fits(source, max_rows, {})
    for recognises, read in READERS.items():
        if recognises(start):
            decoded = source.text()
            return read(source, decoded.text, max_rows).noting(*decoded.notes)
    return None


def open_contents(
    source: Source,
    *,
    sheet: str | None = None,
    has_header: bool | None = None,
    max_rows: int = 0,
    may_be_lines: bool = False,
) -> Contents:
    """Parse a file of any supported format into a table, arrays or word vectors."""
    contents = _parsed(source, sheet, has_header, max_rows or source.limits.entities, may_be_lines)
    if isinstance(contents, Table):
        beside = DiskFolder(source.content.parent.absolute()) if isinstance(source.content, Path) else None
        return replace(with_cells_read(replace(contents, limits=source.limits)), folder=contents.folder or beside)
    return replace(contents, limits=source.limits)


def with_cells_read(table: Table) -> Table:
    """Expand cells that hold mappings, tags or slot markup into columns, and decode base64 vectors."""
    return table if table.corpus else with_slots(with_base64_read(with_mappings_spread(table)))


def _parsed(source: Source, sheet: str | None, has_header: bool | None, max_rows: int, may_be_lines: bool) -> Contents:
    head = source.head
    if head.startswith(b"\x93NUMPY"):
        return read_npy(source)
    if head.startswith(b"PAR1") and b"\0" in head:
        return read_parquet(source, max_rows=max_rows)
    if re.match(rb"ARROW1\0|\xff{4}.{2}\0\0\x10\0\0\0", head, re.DOTALL):
        return read_arrow(source, max_rows=max_rows)
    if head.startswith(b"MATLAB 5.0 MAT-file"):
        return read_matlab(source)
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _open_archive(source, sheet, has_header, max_rows)
    if head[8:9] == b"{" and 2 <= int.from_bytes(head[:8], "little") <= 100_000_000:
        return read_safetensors(source)
    if re.match(OLD_TORCH_MAGIC, head, re.DOTALL):
        return read_torch(source)
    text = source.start.text[:4096]
    reasons = [reason for magic, reason in REFUSED_BYTES.items() if re.match(magic, head, re.DOTALL)]
    reasons += [reason for start, reason in REFUSED_TEXT.items() if re.match(start, text, re.IGNORECASE)]
    if reasons:
        raise InputError(f"{source.name} is {reasons[0]}.")
    if has_header is None and (corpus := read_corpus(source, max_rows)) is not None:
        return corpus
    if (words := recognise_word_vectors(source)) is not None:
        return words
    if re.search(r"[\x00-\x08\x0e-\x19]", text):
        raise InputError(
            f"{source.name} is in no format that Composcope knows, or is damaged. "
            "Save vectors with numpy.save, and tables as CSV or Parquet."
        )
    if re.match(r'(?:(?://|#|```).*\n)*\s*(\{\s*["}]|\[\s*[\[{]|\[\s*-?\d[^\]\n]*,[^\]\n]*\]\s*\n)', text):
        return read_json(source, max_rows=max_rows)
    may_be_lines |= has_header is None and has_brackets(text.splitlines())
    if may_be_lines and holds_lines(source):
        return read_lines(source, max_rows)
    return read_delimited(source, has_header=has_header, max_rows=max_rows)


def _open_archive(source: Source, sheet: str | None, has_header: bool | None, max_rows: int) -> Contents:
    with source.open(seekable=True) as stream, zipfile.ZipFile(stream) as archive:
        members = archive.namelist()
        unpacked = sum(member.file_size for member in archive.infolist())
    if members and all(member.endswith(".npy") for member in members):
        return read_npz(source)  # each array is checked on its own, since only one is loaded
    require_at_most(source.name, unpacked, source.limits.unpacked_bytes, "bytes when unpacked")
    if "xl/workbook.xml" in members:
        return read_workbook(source, sheet=sheet, has_header=has_header, max_rows=max_rows)
    if any(member.endswith("data.pkl") for member in members):
        return read_torch(source)
    if holds_slot_files(members):
        return read_slot_files(source)
    if MANIFEST in members:
        raise InputError(f"{source.name} is a saved study, which holds everything. Open it alone.")
    if "content.xml" in members:
        raise InputError(f"{source.name} is an OpenDocument file. Save it as .xlsx or CSV.")
    if any(map(IMAGE_NAME.fullmatch, members)):
        inner, folder = table_among_images(source, members)
        if isinstance(table := _parsed(inner, sheet, has_header, max_rows, False), Table):
            return replace(table, folder=folder)
    held = format_names(members) or "nothing"
    raise InputError(f"{source.name} is a zip archive that holds {held}. Unpack it, and give the file inside.")
