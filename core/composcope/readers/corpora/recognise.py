"""Which corpus a text file is, if any."""

from composcope.readers.corpora.paradigms import is_unimorph, read_unimorph
from composcope.readers.corpora.slots import is_atis, is_token_per_line, read_atis, read_token_per_line
from composcope.readers.corpora.treebanks import is_treebank, read_treebank, require_treebank_fits
from composcope.readers.files.delimited import start_of
from composcope.readers.files.source import Source
from composcope.readers.files.table import Table

ENOUGH = 50_000  # characters, to tell a format by
READERS = {
    is_treebank: read_treebank,
    is_unimorph: read_unimorph,
    is_atis: read_atis,
    is_token_per_line: read_token_per_line,
}


def read_corpus(source: Source, most_rows: int) -> Table | None:
    start = start_of(source)[:ENOUGH]
    require_treebank_fits(source, most_rows, {})
    for recognises, read in READERS.items():
        if recognises(start):
            decoded = source.text()
            return read(source, decoded.text, most_rows).noting(*decoded.notes)
    return None
