"""The project's own runs, which the Paper page opens with: python -m composcope.reproduce.recorded [KEY ...]"""

import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

from composcope.datasets.built_in import data_folder
from composcope.errors import InputError, name_some
from composcope.files import replacing
from composcope.progress import silent
from composcope.reproduce.published import exhibits_of
from composcope.reproduce.registry import EXPERIMENTS
from composcope.reproduce.stored import Measured

BERT = "google-bert/bert-base-uncased"
OPTIONS = {
    "stages": {"checkpoints": f"{BERT},untrained,{BERT}"},
    "syntax": {"teacher": "mpnet", "networks": "linear,nonlin,double"},
}


def recorded_file(key: str) -> Path:
    return data_folder("paper") / f"{key}.json"


@cache
def recorded(key: str) -> Measured | None:
    return Measured.read(path) if (path := recorded_file(key)).is_file() else None


def record(key: str) -> None:
    """Only scores are kept. Extracts of the data and fitted weights fall under the data's licence."""
    if key not in EXPERIMENTS:
        raise InputError(f"No experiment is called '{key}'. Choose from {name_some(EXPERIMENTS, 20)}.")
    options, exhibits = OPTIONS.get(key, {}), exhibits_of(key)
    extracts = {value.name for each in exhibits if each.is_example for value in each.values}
    weights = {name for each in exhibits for plot in each.plots if plot.kind == "weights" for name in plot.rows}
    rows = [
        replace(row, series={}) if row.name in weights else row
        for row in EXPERIMENTS[key].run(silent, download=False, **options)
        if row.name not in extracts
    ]
    recorded_file(key).parent.mkdir(exist_ok=True)
    with replacing(recorded_file(key)) as stream:
        stream.write(Measured(key, options, rows).to_bytes())


if __name__ == "__main__":
    try:
        for chosen in sys.argv[1:] or EXPERIMENTS:
            record(chosen)
    except InputError as problem:
        print(problem, file=sys.stderr)
        sys.exit(2)
