"""A saved study: a zip archive of .npy arrays and one JSON file. docs/formats.md describes it."""

import json
import zipfile
from collections.abc import Callable
from dataclasses import asdict
from typing import IO, Any

import numpy as np
from scipy import sparse

from composcope.analysis.arrays import Array
from composcope.errors import InputError
from composcope.readers.files.arrays import npy_values
from composcope.readers.files.source import Source
from composcope.study import Study
from composcope.study.entities import stand_in_ids
from composcope.study.filters import Filter, Found
from composcope.study.limits import require_at_most
from composcope.study.settings import Settings, whole_number
from composcope.study.workspace import Workspace, versions

FORMAT = 2
MANIFEST = "composcope.json"
SPARSE_PARTS = ("data", "indices", "indptr")
WORDS = ("ids", "texts", "attribute_names", "columns", "name", "provenance", "notes")
ADDED_IN_2 = ("attribute_columns", "has_ids")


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
        "study": {key: fields[key] for key in (*WORDS, *ADDED_IN_2)},
        "filter": asdict(workspace.filter),
        "settings": asdict(workspace.settings),
        "permutations": workspace.permutations,
        "flags": dict(workspace.flags),
        "entity": workspace.entity,
    }
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(MANIFEST, json.dumps(manifest, default=np.ndarray.tolist), zipfile.ZIP_DEFLATED)
        for name, values in _members(workspace.study).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)


def _members(study: Study) -> dict[str, Array]:
    """The arrays to store, by name. A reader ignores those that it does not know, so more may be added."""
    return {"embeddings": study.embeddings} | {
        f"attributes.{part}": getattr(study.matrix, part) for part in SPARSE_PARTS
    }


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
        if manifest["format"] not in (1, FORMAT):
            raise InputError(
                f"{source.name} has format {manifest['format']!r:.20}, and this version reads up to {FORMAT}. "
                "Upgrade Composcope to open it."
            )

        def member(name: str) -> Array:
            return npy_values(source, archive.open(f"{name}.npy"))

        embeddings, saved = member("embeddings"), manifest["study"]
        source.limits.require_matrix_fits(source.name, *embeddings.shape)
        words = {key: saved[key] for key in WORDS}
        if not all(isinstance(text, str) for text in (words["name"], *words["notes"], *words["provenance"].values())):
            raise source.damaged("its name, notes or provenance are not text")
        shape = len(embeddings), len(words["attribute_names"])
        source.limits.require_attributes_fit(source.name, *shape)
        if manifest["format"] == 1:
            return Study(
                embeddings, member("attributes"), **words, has_ids=words["ids"] != stand_in_ids(shape[0])
            ), manifest
        words |= {"attribute_columns": saved["attribute_columns"], "has_ids": bool(saved["has_ids"])}
        return Study(embeddings, _sparse_attributes(source, member, shape), **words), manifest


def _sparse_attributes(source: Source, member: Callable[[str], Array], shape: tuple[int, int]) -> sparse.csr_array:
    """SciPy's compiled code trusts the indices, and its own check lets some faults through."""
    data, indices, indptr = (member(f"attributes.{part}") for part in SPARSE_PARTS)
    if not (
        data.dtype.kind in "uf"
        and indices.dtype.kind == indptr.dtype.kind == "i"
        and indptr.shape == (shape[0] + 1,)
        and data.shape == indices.shape == (indptr[-1],)
        and indptr[0] == 0
        and (indptr[:-1] <= indptr[1:]).all()
        and ((indices >= 0) & (indices < shape[1])).all()
        and (matrix := sparse.csr_array((data, indices, indptr), shape=shape)).has_canonical_format
    ):
        raise source.damaged("the indices of its attributes do not fit together")
    return matrix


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
