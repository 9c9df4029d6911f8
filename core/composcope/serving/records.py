"""The small files beside an autosaved study. Each holds sections of named entries, which change one at a time."""

import json
from pathlib import Path
from typing import Any

from composcope.datasets.titles import TITLES
from composcope.serving.shelf import Item

FORMAT = 1
MARKS, VIEW, FACTS = "marks.json", "view.json", "facts.json"
KINDS_OF_ENTRY = {"flags": str, "found": list, "study": str}

Record = dict[str, dict[str, Any]]


def merged(record: Record, changes: Record) -> Record:
    """An entry that changes moves to the end of its section, so the latest is last."""
    return record | {
        section: {name: value for name, value in record.get(section, {}).items() if name not in entries} | entries
        for section, entries in changes.items()
    }


def changed(record: Record, changes: Record) -> Record:
    """A change to None removes the entry."""
    return {
        section: {name: value for name, value in entries.items() if value is not None}
        for section, entries in merged(record, changes).items()
    }


def read(item: Item, name: str) -> Record:
    return item.read(name, _parse) if item.has(name) else {}


def write(item: Item, name: str, record: Record) -> None:
    content = json.dumps({"format": FORMAT, **record}).encode()
    item.keep(TITLES.get(item.key, item.key), name, lambda stream: stream.write(content))


def _parse(path: Path) -> Record:
    record = json.loads(path.read_bytes())
    if record.pop("format") != FORMAT:
        raise ValueError("another format")
    for section, entries in record.items():
        if not all(isinstance(value, KINDS_OF_ENTRY.get(section, object)) for value in entries.values()):
            raise ValueError(f"the {section} are not valid")
    return record
