"""A finished run of an experiment, and its file."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from composcope.reproduce.rows import Row

FORMAT = 1


@dataclass(frozen=True)
class Measured:
    experiment: str
    options: dict[str, str]  # those that were set, as typed
    rows: list[Row]

    def to_bytes(self) -> bytes:
        return json.dumps({"format": FORMAT} | asdict(self)).encode()

    @classmethod
    def read(cls, path: Path) -> "Measured":
        content = json.loads(path.read_bytes())
        if content["format"] != FORMAT:
            raise ValueError(f"format {content['format']} is not known")
        rows = [
            Row(str(row["name"]), _number(row["paper"]), _number(row["measured"]), str(row["note"]))
            for row in content["rows"]
        ]
        return cls(content["experiment"], {name: str(value) for name, value in content["options"].items()}, rows)

    @property
    def settings(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in self.options.items()) or "the default options"


def _number(value: float | None) -> float | None:
    return None if value is None else float(value)
