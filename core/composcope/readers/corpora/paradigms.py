"""Read UniMorph files, which have a lemma, a form and its features on each line."""

import re

from composcope.errors import InputError
from composcope.readers.corpora.tables import corpus_table, label_list, lines_of
from composcope.readers.files.source import Source
from composcope.readers.files.table import Table

UNIMORPH = "UniMorph"
KIND_OF_WORD = re.compile(r"N|PROPN|ADJ|PRO|CLF|ART|DET|V(\.[A-Z]+)?|ADV|AUX|ADP|COMP|CONJ|NUM|PART|INTJ")
FEATURE = re.compile(r"(?:[^;|(]|\([^)]*\)?)+")  # with whatever it nests, as in NOM(3;SG)
ROLES = {"lemma": "category", "form": "text", "features": "labels"}


def is_unimorph(start: str) -> bool:
    return _column_of_features(start) is not None


def _column_of_features(start: str) -> int | None:
    """Find the column of features. It is the third, or the second in the files of some shared tasks."""
    rows = [line.split("\t") for line in lines_of(start)[:200] if line.strip()]
    for at in (2, 1):
        tags = [FEATURE.findall(row[at]) if len(row) in (3, 4) and not row[at].islower() else [] for row in rows]
        fits = [any(map(KIND_OF_WORD.fullmatch, each)) for each in tags]
        if any(fits[:1]) and sum(fits) > 0.8 * len(rows) and 2 * sum(len(each) > 1 for each in tags) > len(rows):
            return at
    return None


def _unnested(cell: str) -> list[str]:
    """Flatten nested features: N;GEN(PL) gives N, GEN and PL. Those of a possessor or argument get a prefix: NOM:PL."""
    outer = [tag.strip() for tag in FEATURE.findall(cell)]
    is_verb, features, heads = any(tag in ("V", "AUX") for tag in outer), [], [""]
    for name, mark in re.findall(r"([^;,|()]*)([;,|()]|$)", cell):
        if name := name.strip():
            features.append(heads[-1] + name)
        if mark == "(":
            heads.append(f"{heads[-1]}{name}:" if is_verb or name.startswith("PSS") else heads[-1])
        elif mark == ")" and len(heads) > 1:
            heads.pop()
    return features


def read_unimorph(source: Source, text: str, max_rows: int) -> Table:
    rows = {number: line.split("\t") for number, line in enumerate(lines_of(text), start=1) if line.strip()}
    source.limits.require_table_fits(source.name, len(rows), len(ROLES), max_rows)
    for number, row in rows.items():
        if len(row) < 3 or not all(map(str.strip, row[:3])):
            raise InputError(
                f"{source.name}, line {number:,}, lacks a lemma, a form or features. Give all three, with tabs between."
            )
    at = _column_of_features(text[:50_000]) or 2
    features = [_unnested(row[at]) for row in rows.values()]
    cells = {
        "lemma": [row[0] for row in rows.values()],
        "form": [row[3 - at] for row in rows.values()],
        "features": list(map(label_list, features)),
        "pos": [next(filter(KIND_OF_WORD.fullmatch, each), "") for each in features],
    }
    return corpus_table(source.name, UNIMORPH, cells, ROLES, list(rows))
