"""UniMorph: a lemma, a form and its features on each line."""

import re

from composcope.errors import InputError
from composcope.readers.corpora.tables import corpus_table, label_list, lines_of
from composcope.readers.files.source import Source
from composcope.readers.files.table import Table

UNIMORPH = "UniMorph"
KIND_OF_WORD = re.compile(r"N|PROPN|ADJ|PRO|CLF|ART|DET|V(\.[A-Z]+)?|ADV|AUX|ADP|COMP|CONJ|NUM|PART|INTJ")
FEATURE = re.compile(r"(?:[^;|(]|\([^)]*\)?)+")  # NOM(3;SG) is one
ROLES = {"lemma": "category", "form": "text", "features": "labels"}


def is_unimorph(start: str) -> bool:
    rows = [line.split("\t") for line in lines_of(start)[:200] if line.strip()]
    tags = [FEATURE.findall(row[2]) if len(row) in (3, 4) and not row[2].islower() else [] for row in rows]
    fits = [any(map(KIND_OF_WORD.fullmatch, each)) for each in tags]
    return any(fits[:1]) and sum(fits) > 0.8 * len(rows) and 2 * sum(len(each) > 1 for each in tags) > len(rows)


def read_unimorph(source: Source, text: str, most_rows: int) -> Table:
    rows = {number: line.split("\t") for number, line in enumerate(lines_of(text), start=1) if line.strip()}
    source.limits.require_table_fits(source.name, len(rows), len(ROLES), most_rows)
    for number, row in rows.items():
        if len(row) < 3 or not all(map(str.strip, row[:3])):
            raise InputError(
                f"{source.name}, line {number:,}, lacks a lemma, a form or features. Give all three, with tabs between."
            )
    features = [[tag.strip() for tag in FEATURE.findall(row[2])] for row in rows.values()]
    cells = {
        "lemma": [row[0] for row in rows.values()],
        "form": [row[1] for row in rows.values()],
        "features": list(map(label_list, features)),
        "pos": [next(filter(KIND_OF_WORD.fullmatch, each), "") for each in features],
    }
    return corpus_table(source.name, UNIMORPH, cells, ROLES, list(rows))
