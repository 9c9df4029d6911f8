"""A finished run of an experiment, and its file."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from composcope.reproduce.rows import Row

FORMAT = 2
SUBSET_IN_FORMAT_1 = re.compile(r"These are not the full vectors: .*? of the words\.")


@dataclass(frozen=True)
class Measured:
    experiment: str
    options: dict[str, str]  # those that were set, as typed
    rows: list[Row]

    def to_bytes(self) -> bytes:
        """A row on each line, so that a change to a recorded run can be read."""
        head = json.dumps({"format": FORMAT, "experiment": self.experiment, "options": self.options})
        rows = ",\n".join(json.dumps(asdict(row)) for row in self.rows)
        return f'{head[:-1]}, "rows": [\n{rows}\n]}}\n'.encode()

    @classmethod
    def read(cls, path: Path) -> "Measured":
        content = json.loads(path.read_bytes())
        if content["format"] not in (1, FORMAT):
            raise ValueError(f"format {content['format']} is not known")
        options = {name: str(value) for name, value in content["options"].items()}
        return cls(content["experiment"], options, [_row(row) for row in content["rows"]])

    @property
    def by_name(self) -> dict[str, Row]:
        return {row.name: row for row in self.rows}

    @property
    def settings(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in self.options.items()) or "the default options"


def _row(row: dict[str, Any]) -> Row:
    note = str(row["note"])
    subset = SUBSET_IN_FORMAT_1.match(note)
    return Row(
        str(row["name"]),
        _number(row["paper"]),
        _number(row["measured"]),
        note,
        unlike=str(row.get("unlike", subset[0] if subset else "")),
        subject=str(row.get("subject", "")),
        series={label: [float(value) for value in values] for label, values in dict(row.get("series", {})).items()},
    )


def _number(value: float | None) -> float | None:
    return None if value is None else float(value)
