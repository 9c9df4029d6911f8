"""The studies that ship with the package. They open offline and without torch."""

from functools import cache
from pathlib import Path

from composcope.datasets.known_answer import known_answer
from composcope.datasets.titles import TITLES
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.paths import app_root
from composcope.readers.assemble import read_paths
from composcope.readers.columns.choices import Choices
from composcope.study import Study

ATTRIBUTE_COLUMNS = {"requests": ["concepts"], "words": ["root", "suffixes"]}


def data_folder(key: str) -> Path:
    return app_root() / "data" / key


@cache
def built_in(key: str) -> Study:
    if key == "known":
        return known_answer()
    folder = data_folder(key)
    study = read_paths(folder / "vectors.npy", folder / "entities.csv", Choices(use=ATTRIBUTE_COLUMNS[key]))
    return study.replace(
        name=TITLES[key],
        texts=study.labels,
        attribute_names=[_short_name(key, name) for name in study.attribute_names],
        provenance={"labels": "written for Composcope; model-labelled", "encoder": DEFAULT_MODEL},
        notes=(),
    )


def _short_name(key: str, name: str) -> str:
    if key != "words":
        return name
    return name.removeprefix("root=") if name.startswith("root=") else f"-{name}"
