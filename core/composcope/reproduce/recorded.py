"""The file of a finished experiment, and the recorded runs that ship with the package.

To record them again: python -m composcope.reproduce.recorded [KEY ...]
"""

import json
import sys
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from composcope.container import open_json
from composcope.datasets.built_in import data_folder
from composcope.errors import InputError, format_names
from composcope.files import atomic_write
from composcope.progress import silent
from composcope.reproduce.published import published_results
from composcope.reproduce.registry import EXPERIMENTS
from composcope.reproduce.rows import Row

FORMAT = 2
BERT = "google-bert/bert-base-uncased"
OPTIONS = {
    "graph": {"epochs": "300"},
    "stages": {"checkpoints": f"{BERT},untrained,{BERT}"},
    "syntax": {"teacher": "mpnet", "networks": "linear,nonlin,double"},
}


@dataclass(frozen=True)
class Measured:
    """A finished run of an experiment."""

    experiment: str
    options: dict[str, str]  # those that were set, as typed
    rows: list[Row]

    def to_bytes(self) -> bytes:
        """Encode the run as JSON with one row on each line, so that a recorded run gives readable diffs."""
        head = json.dumps({"format": FORMAT, "experiment": self.experiment, "options": self.options})
        rows = ",\n".join(json.dumps(asdict(row)) for row in self.rows)
        return f'{head[:-1]}, "rows": [\n{rows}\n]}}\n'.encode()

    @classmethod
    def read(cls, path: Path) -> "Measured":
        with open_json(path, [FORMAT]) as content:
            options = {name: str(value) for name, value in content["options"].items()}
            return cls(content["experiment"], options, [_row(row) for row in content["rows"]])

    @property
    def by_name(self) -> dict[str, Row]:
        return {row.name: row for row in self.rows}

    @property
    def settings(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in self.options.items()) or "the default options"


def _row(row: dict[str, Any]) -> Row:
    return Row(
        str(row["name"]),
        _number(row["paper"]),
        _number(row["measured"]),
        str(row["note"]),
        unlike=str(row["unlike"]),
        subject=str(row["subject"]),
        series={label: [float(value) for value in values] for label, values in row["series"].items()},
    )


def _number(value: float | None) -> float | None:
    return None if value is None else float(value)


def recorded_file(key: str) -> Path:
    return data_folder("paper") / f"{key}.json"


@cache
def recorded(key: str) -> Measured | None:
    """Return the run of an experiment that ships with the package, if there is one."""
    return Measured.read(path) if (path := recorded_file(key)).is_file() else None


def record(key: str) -> None:
    """Run an experiment, and save it under data/paper.

    Only scores are saved, since extracts of the data and fitted weights fall under the data's licence.
    """
    if key not in EXPERIMENTS:
        raise InputError(f"No experiment is called '{key}'. Choose from {format_names(EXPERIMENTS, 20)}.")
    options, results = OPTIONS.get(key, {}), published_results(key)
    extracts = {value.name for each in results if each.is_example for value in each.values}
    weights = {name for each in results for plot in each.plots if plot.kind == "weights" for name in plot.rows}
    rows = [
        replace(row, series={}) if row.name in weights else row
        for row in EXPERIMENTS[key].run(silent, download=False, **options)
        if row.name not in extracts
    ]
    recorded_file(key).parent.mkdir(exist_ok=True)
    with atomic_write(recorded_file(key)) as stream:
        stream.write(Measured(key, options, rows).to_bytes())


if __name__ == "__main__":
    try:
        for chosen in sys.argv[1:] or EXPERIMENTS:
            record(chosen)
    except InputError as problem:
        print(problem, file=sys.stderr)
        sys.exit(2)
