"""A saved study: a zip archive of two .npy arrays and one JSON file. docs/formats.md describes it."""

import json
import zipfile
from dataclasses import asdict
from typing import IO, Any

import numpy as np

from composcope.errors import InputError
from composcope.readers.files.arrays import npy_values
from composcope.readers.files.limits import require_at_most
from composcope.readers.files.source import Source
from composcope.study import Study
from composcope.study.entities import stand_in_ids
from composcope.study.filters import Filter, Found
from composcope.study.settings import Settings, whole_number
from composcope.study.workspace import Workspace, versions

FORMAT = 1
MANIFEST = "composcope.json"
ARRAYS = ("embeddings", "attributes")
WORDS = ("ids", "texts", "attribute_names", "columns", "name", "provenance", "notes")


def is_saved(source: Source) -> bool:
    if not source.head.startswith(b"PK\x03\x04"):
        return False
    with source.open(seekable=True) as stream, zipfile.ZipFile(stream) as archive:
        return MANIFEST in archive.namelist()


def write_workspace(workspace: Workspace, stream: IO[bytes]) -> None:
    fields = workspace.study.fields()
    manifest = {
        "format": FORMAT,
        "versions": versions(),
        "study": {key: fields[key] for key in WORDS},
        "filter": asdict(workspace.filter),
        "settings": asdict(workspace.settings),
        "permutations": workspace.permutations,
        "flags": dict(workspace.flags),
        "entity": workspace.entity,
    }
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(MANIFEST, json.dumps(manifest, default=np.ndarray.tolist), zipfile.ZIP_DEFLATED)
        for name in ARRAYS:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, fields[name], allow_pickle=False)


def read_workspace(source: Source) -> Workspace:
    study, manifest = _read_study(source)
    try:
        entity = manifest["entity"]
        return Workspace(
            study,
            _filter(manifest["filter"], study),
            Settings(**manifest["settings"]),
            whole_number("permutations", manifest["permutations"], 0),
            {str(key): str(note) for key, note in manifest["flags"].items()},
            None if entity is None else str(entity),
        )
    except (KeyError, TypeError, AttributeError, InputError) as error:
        raise source.damaged(f"its settings are not valid ({error})") from error


def _read_study(source: Source) -> tuple[Study, dict[str, Any]]:
    """The study, and the rest of the manifest."""
    with source.open(seekable=True) as stream, zipfile.ZipFile(stream) as archive:
        size = archive.getinfo(MANIFEST).file_size
        require_at_most(source.name, size, source.limits.upload_bytes, "bytes of text")
        manifest = json.loads(archive.read(MANIFEST))
        if manifest["format"] != FORMAT:
            raise InputError(
                f"{source.name} has format {manifest['format']!r:.20}, and this version reads format {FORMAT}. "
                "Upgrade Composcope to open it."
            )
        embeddings, attributes = (npy_values(source, archive.open(f"{name}.npy")) for name in ARRAYS)
        source.limits.require_matrix_fits(source.name, *embeddings.shape)
        require_at_most(source.name, attributes.shape[1], source.limits.attributes, "attribute columns")
        words = {key: manifest["study"][key] for key in WORDS}
        if not all(isinstance(text, str) for text in (words["name"], *words["notes"], *words["provenance"].values())):
            raise source.damaged("its name, notes or provenance are not text")
        return Study(embeddings, attributes, **words, has_ids=words["ids"] != stand_in_ids(len(embeddings))), manifest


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
