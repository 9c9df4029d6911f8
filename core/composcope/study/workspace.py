"""A study with everything that a user has chosen or noted about it, and the one file that keeps it all."""

import json
import os
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

import numpy as np

from composcope.datasets.built_in import TITLES, built_in
from composcope.errors import InputError
from composcope.readers.assemble import read_paths
from composcope.readers.columns.choices import Choices
from composcope.readers.files.saved import ARRAYS, FORMAT, MANIFEST, is_saved, read_saved
from composcope.readers.files.source import Source
from composcope.study import Study
from composcope.study.filters import Filter, Found
from composcope.study.settings import DEFAULT_PERMUTATIONS, Settings, whole_number

LIBRARIES = ("composcope", "numpy", "scipy", "scikit-learn", "pandas")


def versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


@dataclass(frozen=True)
class Workspace:
    study: Study  # before the filter
    filter: Filter = field(default_factory=Filter)
    settings: Settings = field(default_factory=Settings)
    permutations: int = DEFAULT_PERMUTATIONS
    flags: Mapping[str, str] = field(default_factory=dict)  # a note for each flagged id
    entity: str | None = None  # the id in view

    def write(self, stream: IO[bytes]) -> None:
        study = self.study
        words = {
            "ids": study.ids.tolist(),
            "texts": None if study.texts is None else study.texts.tolist(),
            "attribute_names": study.attribute_names,
            "columns": {name: cells.tolist() for name, cells in study.columns.items()},
            "name": study.name,
            "provenance": dict(study.provenance),
            "notes": study.notes,
        }
        manifest = {
            "format": FORMAT,
            "versions": versions(),
            "study": words,
            "filter": asdict(self.filter),
            "settings": asdict(self.settings),
            "permutations": self.permutations,
            "flags": dict(self.flags),
            "entity": self.entity,
        }
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(MANIFEST, json.dumps(manifest), zipfile.ZIP_DEFLATED)
            for name in ARRAYS:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, getattr(study, name), allow_pickle=False)

    @classmethod
    def read(cls, source: Source) -> "Workspace":
        study, manifest = read_saved(source)
        try:
            entity = manifest["entity"]
            return cls(
                study,
                _filter(manifest["filter"], study),
                Settings(**manifest["settings"]),
                whole_number("permutations", manifest["permutations"], 0),
                {str(key): str(note) for key, note in manifest["flags"].items()},
                None if entity is None else str(entity),
            )
        except (KeyError, TypeError, AttributeError, InputError) as error:
            raise source.damaged(f"its settings are not valid ({error})") from error


def _filter(saved: dict[str, Any], study: Study) -> Filter:
    if saved["column"] is not None and saved["column"] not in study.columns:
        raise InputError(f"it has no column {saved['column']!r}")
    return Filter(
        attributes=tuple(map(str, saved["attributes"])),
        keep_attributes=bool(saved["keep_attributes"]),
        column=saved["column"],
        values=tuple(map(str, saved["values"])),
        containing=str(saved["containing"]),
        found=tuple(Found(str(each["name"]), tuple(map(str, each["ids"]))) for each in saved["found"]),
    )


def open_workspace(
    first: str | os.PathLike[str], attributes: str | os.PathLike[str] | None = None, choices: Choices | None = None
) -> Workspace:
    """From a saved study, a built-in study's name, or files of data."""
    choices = choices or Choices()
    is_built_in = str(first) in TITLES and not Path(first).is_file()
    if not is_built_in and not is_saved(Source.at(first)):
        return Workspace(read_paths(first, attributes, choices))
    if attributes is not None or choices != Choices(blocks=choices.blocks):
        raise InputError(f"{first} is a whole study already. Leave out the attributes and the reading options.")
    return Workspace(built_in(str(first))) if is_built_in else Workspace.read(Source.at(first))
