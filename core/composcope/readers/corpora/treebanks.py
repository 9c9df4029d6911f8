"""Read CoNLL-U and CoNLL-U Plus. Each word is an entity, with its sentence as context."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import conllu
from conllu.exceptions import ParseException

from composcope.errors import InputError, pluralise
from composcope.readers.corpora.tables import blocks, corpus_table
from composcope.readers.files.source import Source
from composcope.readers.files.table import Table
from composcope.study.filters import as_list
from composcope.study.marked import IN_CONTEXT, Span, marked

FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
PLAIN_FIELDS = ("lemma", "upos", "xpos", "deprel")
COLUMNS_LINE = re.compile(r"\s*#\s*global\.columns\s*=\s*(ID\b[^\r\n]*)", re.IGNORECASE)
FIRST_WORD = re.compile(r"(?:(?:#.*)?\r?\n)*+[01](?:[-.]\d+)?(?:\t[^\t\n]+){5}\t(?:\d+|_)(?:\t[^\t\n]+){3}$", re.M)
ROLES = {"id": "id", "form": "text", "upos": "category", "feats": "labels", "deprel": "category"}


@dataclass(frozen=True)
class Sentence:
    line: int  # of its first word
    name: str
    text: str
    words: list[Any]  # conllu's tokens, without multiword tokens and empty nodes
    places: list[Span]  # of each word in the text
    empty_nodes: int


def is_treebank(start: str) -> bool:
    """Recognise CoNLL-U. Unlike a plain table of ten columns, it has comments, _ cells or numbering that restarts."""
    is_plain = FIRST_WORD.match(start) and re.search(r"^(#|\r?\n1[\t-])|\t_\t", start, re.M)
    return bool(is_plain or COLUMNS_LINE.match(start))


def fields_of(start: str) -> tuple[str, ...]:
    """Return the names of the fields, which CoNLL-U Plus gives in its first line."""
    return tuple(match[1].lower().split()) if (match := COLUMNS_LINE.match(start)) else FIELDS


def require_treebank_fits(source: Source, max_words: int, where: Mapping[str, Any]) -> None:
    """Refuse a treebank with too many wanted words. Counting them in the raw bytes is much quicker than parsing.

    If `where` filters by a morphological feature, the words can be counted only after parsing.
    """
    start = source.head[:50_000].decode("utf-8-sig", errors="replace")
    if not is_treebank(start):
        return
    fields, line = fields_of(start), r"\n\d+\t"
    for name, values in where.items():
        if name not in fields or name not in PLAIN_FIELDS:
            return
        line += rf"(?:[^\t\n]*\t){{{fields.index(name) - 1}}}(?:{'|'.join(map(re.escape, as_list(values)))})\s"
    count, pattern = 0, re.compile(line.encode())
    with source.open() as stream:
        for chunk in source.chunks(stream):
            count += sum(1 for _ in pattern.finditer(chunk))  # a word at a chunk's edge is left for the exact count
            if count > max_words:
                raise InputError(
                    f"{source.name} has more than {max_words:,} words{' of that kind' if where else ''}, and the limit "
                    f"is {source.limits.entities:,} entities. Keep only some of them (--where), or use a part of the "
                    "file."
                )


def sentences(name: str, text: str) -> Iterator[Sentence]:
    names = fields_of(text)
    if "form" not in names:
        raise InputError(f"{name} has no column FORM, so it has no words to encode. Add it.")
    for first, lines in blocks(text):
        rows = [number for number, line in enumerate(lines, start=first) if not line.startswith("#")]
        for number in rows:
            if (fields := lines[number - first].rstrip().count("\t") + 1) != len(names):
                raise InputError(
                    f"{name}, line {number:,}, has {pluralise(fields, 'field')} where CoNLL-U has {len(names)}. "
                    "Separate them with tabs, and write _ for an empty one."
                )
        try:
            tokens = conllu.parse_token_and_metadata("\n".join(lines), names)
        except ParseException as error:
            raise InputError(f"{name}, in the sentence at line {first:,}: {error} Correct it.") from error
        for token in tokens if names != FIELDS else ():
            token.update(dict.fromkeys(set(FIELDS) - set(names)))
        if words := [token for token in tokens if isinstance(token["id"], int)]:
            empty_nodes = sum(isinstance(token["id"], tuple) and token["id"][1] == "." for token in tokens)
            sentence, places = _aligned(tokens, tokens.metadata.get("text", ""))
            yield Sentence(rows[0], tokens.metadata.get("sent_id", ""), sentence, words, places, empty_nodes)


def _written_tokens(tokens: Any) -> list[tuple[Any, list[str]]]:
    """List each token as it is written in the text, with the forms of the words that it contains."""
    written: list[tuple[Any, list[str]]] = []
    covered = 0
    for token in tokens:
        if isinstance(number := token["id"], int):
            written += [] if number <= covered else [(token, [])]
            written[-1][1].append(token["form"])
        elif number and number[1] == "-":
            written.append((token, []))
            covered = number[2]
    return written


def _aligned(tokens: Any, text: str) -> tuple[str, list[Span]]:
    """Return the text and each word's span in it. A missing or mismatched text is rebuilt from the tokens."""
    written = _written_tokens(tokens)
    if "".join(text.split()) != "".join("".join(token["form"] for token, _ in written).split()):
        text = ""
    if not all(token["form"] in text for token, _ in written):
        spaced = (t["form"] + ("" if (t["misc"] or {}).get("SpaceAfter") == "No" else " ") for t, _ in written)
        text = "".join(spaced).strip()
    places, at = [], 0
    for token, forms in written:
        start = max(text.find(token["form"], at), at)
        at = start + len(token["form"])
        if "".join(forms) != token["form"]:  # French "du" is the words "de" and "le"
            places += [Span(start, at)] * len(forms)
            continue
        for form in forms:
            places.append(Span(start, start := start + len(form)))
    return text, places


def with_forms(name: str, parsed: list[Sentence]) -> tuple[list[Sentence], list[str]]:
    """Drop the sentences whose words were removed for licensing reasons. Returns the rest, and a note if any went."""
    usable = [sentence for sentence in parsed if any(word["form"] != "_" for word in sentence.words)]
    problem = f"{name} has _ in place of every word in {len(parsed) - len(usable):,} of its {len(parsed):,} sentences"
    if 2 * len(usable) < len(parsed):
        raise InputError(f"{problem}, so there is nothing to encode. Merge the text in, as the treebank's README says.")
    return usable, [f"{problem}. Those are left out."] if len(usable) < len(parsed) else []


def read_treebank(source: Source, text: str, max_rows: int) -> Table:
    cells: dict[str, list[str]] = defaultdict(list)
    features: list[dict[str, list[str]]] = []
    parsed, notes = with_forms(source.name, list(sentences(source.name, text)))
    numbers = [sentence.line for sentence in parsed for _ in sentence.words]
    source.limits.require_table_fits(source.name, len(numbers), 1, max_rows)
    plain = [*PLAIN_FIELDS, *(field for field in fields_of(text) if field not in FIELDS)]
    has_names = len({sentence.name for sentence in parsed} - {""}) == len(parsed)
    for position, sentence in enumerate(parsed, start=1):
        name = sentence.name if has_names else str(position)
        for word, place in zip(sentence.words, sentence.places, strict=True):
            features.append(own := {key: (value or "").split(",") for key, value in (word["feats"] or {}).items()})
            row = {"id": f"{name}:{word['id']}", "form": word["form"]}
            row |= {key: "" if word[key] in ("_", None) else word[key] for key in plain}
            row |= {"feats": "|".join(f"{key}={value}" for key, values in own.items() for value in values)}
            row |= {"sent_id": name, "token_id": str(word["id"]), IN_CONTEXT: marked(sentence.text, [place])}
            for key, value in row.items():
                cells[key].append(value)
    keys = sorted({key for own in features for key in own} - set(cells))
    source.limits.require_table_fits(source.name, len(numbers), len(keys), max_rows)
    cells |= {key: ["|".join(own.get(key, ())) for own in features] for key in keys}
    table = corpus_table(source.name, "CoNLL-U", cells, ROLES, numbers)
    lists = {
        key: replace(table.columns[key], has_lists=True) for key in keys if any("|" in each for each in cells[key])
    }
    return replace(table, columns=table.columns | lists).noting(*notes, *_notes(source.name, parsed))


def _notes(name: str, parsed: list[Sentence]) -> Iterator[str]:
    if empty := sum(sentence.empty_nodes for sentence in parsed):
        yield f"{name}: skipped {pluralise(empty, 'empty node')}, since they have no place in the text."
    if fused := sum(sentence.places.count(place) > 1 for sentence in parsed for place in sentence.places):
        yield f"{name}: {fused:,} words are fused in multiword tokens, and each gets its whole token's vector."
