"""The studies that ship with the package. They open offline and without torch."""

from functools import cache
from pathlib import Path

from composcope.datasets.known_answer import known_answer
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.paths import app_root
from composcope.readers.assemble import read_study
from composcope.study import Study

TITLES = {"requests": "Requests", "words": "Word building", "known": "Known answer"}
DESCRIPTIONS = {
    "requests": "Requests to an assistant, with the concepts that each mentions. Some are negated, idiomatic or "
    "sarcastic.",
    "words": "English words as a root plus suffixes. Some, like 'hardly' and 'department', do not mean the sum.",
    "known": "Generated vectors whose truth is known. Set the noise, interaction and holistic items yourself.",
}
ATTRIBUTE_COLUMNS = {"requests": ["concepts"], "words": ["root", "suffixes"]}


def data_folder(key: str) -> Path:
    return app_root() / "data" / key


@cache
def built_in(key: str) -> Study:
    if key == "known":
        return known_answer()
    folder = data_folder(key)
    study = read_study(folder / "vectors.npy", folder / "entities.csv", use=ATTRIBUTE_COLUMNS[key])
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
