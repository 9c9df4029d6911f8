"""Reading and writing a saved study: a zip archive of .npy arrays and one JSON file. See docs/formats.md."""

import io
import zipfile
from collections.abc import Callable
from dataclasses import asdict
from typing import IO, Any

import numpy as np

from composcope.analysis.arrays import Array
from composcope.analysis.parts import Parts
from composcope.container import csr_arrays, decode_header, encode_header, read_csr
from composcope.errors import InputError
from composcope.readers.files.arrays import npy_values
from composcope.readers.files.source import Source
from composcope.settings import Settings, whole_number
from composcope.study import Study
from composcope.study.entities import stand_in_ids
from composcope.study.filters import DerivedAttribute, Filter
from composcope.study.images import Captions, Image
from composcope.study.limits import require_at_most
from composcope.study.workspace import TESTS, Workspace, versions

FORMAT = 3
READABLE_FORMATS = (1, 2, FORMAT)
MANIFEST = "composcope.json"
STUDY_FIELDS = ("ids", "texts", "attribute_names", "columns", "name", "provenance", "notes")
STUDY_FIELDS_SINCE_FORMAT_2 = ("attribute_columns", "has_ids")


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
        "study": {key: fields[key] for key in (*STUDY_FIELDS, *STUDY_FIELDS_SINCE_FORMAT_2)},
        "filter": asdict(workspace.filter),
        "settings": asdict(workspace.settings),
        "permutations": workspace.permutations,
        "flags": dict(workspace.flags),
        "entity": workspace.entity,
        "tests": {name: getattr(workspace, name) for name in TESTS} | {"explain": workspace.explain},
    }
    if (parts := workspace.study.parts) is not None:
        manifest["parts"] = {"slots": parts.slots, "vocabulary": parts.vocabulary, "is_words": parts.is_words}
    if (images := workspace.study.images) is not None:
        manifest["images"] = [(image.digest, len(image.thumbnail)) for image in images]
    if (captions := workspace.study.captions) is not None:
        manifest["captions"] = captions.texts
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(MANIFEST, encode_header(manifest), zipfile.ZIP_DEFLATED)
        for name, values in _members(workspace.study).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)


def _members(study: Study) -> dict[str, Array]:
    """Return the arrays to store, by name. Readers ignore names that they do not know, so more may be added."""
    members = {"embeddings": study.embeddings}
    matrices = csr_arrays(study.matrix, "attributes.")
    if study.parts is not None:
        members["parts.vectors"] = study.parts.vectors
        for slot, counts in enumerate(study.parts.counts):
            matrices |= csr_arrays(counts.sorted_indices(), f"parts.{slot}.")
    if study.images is not None:
        members["thumbnails"] = np.frombuffer(b"".join(image.thumbnail for image in study.images), np.uint8)
    if study.captions is not None:
        members["captions"] = study.captions.cosines
    return members | matrices


def read_workspace(source: Source) -> Workspace:
    study, manifest = _read_study(source)
    try:
        entity, tests = manifest["entity"], manifest["tests"] if manifest["format"] > 2 else dict.fromkeys(TESTS, ())
        sizes = {"swap": 2, "hold_out": 2, "split": 2, "contrast": 3, "by": 1}
        if wrong := [name for name, size in sizes.items() if len(tests.get(name, ())) not in (0, size)]:
            raise InputError(f"its test '{wrong[0]}' has the wrong number of names")
        asked: dict[str, Any] = {name: tuple(map(str, tests.get(name, ()))) for name in TESTS}
        return Workspace(
            study,
            _filter(manifest["filter"], study),
            Settings(**manifest["settings"]),
            whole_number("permutations", manifest["permutations"], 0),
            {str(key): str(note) for key, note in manifest["flags"].items()},
            None if entity is None else str(entity),
            explain=tests.get("explain") is True,
            **asked,
        )
    except (KeyError, TypeError, AttributeError, InputError) as error:
        raise source.damaged(f"its settings are not valid ({error})") from error


def _read_study(source: Source) -> tuple[Study, dict[str, Any]]:
    """Read the study, and return it with the whole manifest."""
    with source.open(seekable=True) as stream, zipfile.ZipFile(stream) as archive:
        size = archive.getinfo(MANIFEST).file_size
        require_at_most(source.name, size, source.limits.upload_bytes, "bytes of text")
        manifest = decode_header(source.name, archive.read(MANIFEST), READABLE_FORMATS)

        def member(name: str) -> Array:
            return npy_values(source, archive.open(f"{name}.npy"))

        embeddings, saved = member("embeddings"), manifest["study"]
        source.limits.require_matrix_fits(source.name, *embeddings.shape)
        fields = {key: saved[key] for key in STUDY_FIELDS}
        if not all(
            isinstance(text, str) for text in (fields["name"], *fields["notes"], *fields["provenance"].values())
        ):
            raise source.damaged("its name, notes or provenance are not text")
        shape = len(embeddings), len(fields["attribute_names"])
        source.limits.require_attributes_fit(source.name, *shape)
        if manifest["format"] == 1:
            return Study(
                embeddings, member("attributes"), **fields, has_ids=fields["ids"] != stand_in_ids(shape[0])
            ), manifest
        fields |= {"attribute_columns": saved["attribute_columns"], "has_ids": bool(saved["has_ids"])}
        parts = _parts(source, member, manifest["parts"], embeddings.shape) if "parts" in manifest else None
        if "images" in manifest:
            fields["images"] = _images(source, manifest["images"], member("thumbnails").tobytes())
        if "captions" in manifest:
            texts = np.array([[str(text) for text in pair] for pair in manifest["captions"]], dtype=object)
            fields["captions"] = Captions(texts, np.ascontiguousarray(member("captions"), np.float64))
        return Study(embeddings, read_csr(member, shape, "attributes."), **fields, parts=parts), manifest


def _images(source: Source, saved: list[tuple[str, int]], thumbnails: bytes) -> list[Image]:
    stream = io.BytesIO(thumbnails)
    return [Image(str(digest), source.read_exactly(stream, size)) for digest, size in saved]


def _parts(source: Source, member: Callable[[str], Array], saved: dict[str, Any], shape: tuple[int, ...]) -> Parts:
    slots, vocabulary, vectors = saved["slots"], saved["vocabulary"], member("parts.vectors")
    for names in (slots, vocabulary):
        if not (isinstance(names, list) and 0 < len({name for name in names if isinstance(name, str)}) == len(names)):
            raise source.damaged("the names of its parts are not distinct texts")
    if vectors.dtype.kind != "f" or vectors.shape != (len(vocabulary), shape[1]):
        raise source.damaged("the vectors of its parts do not fit its embeddings")
    counts = [read_csr(member, (shape[0], len(vocabulary)), f"parts.{slot}.") for slot in range(len(slots))]
    are_counts = all(((each.data >= 1) & (each.data < 2**32)).all() for each in counts)
    if not are_counts or (saved["is_words"] and len(slots) > 1):
        raise source.damaged("the counts of its parts are not valid")
    doubles = tuple(each.astype(np.float64) for each in counts)
    return Parts(tuple(slots), doubles, tuple(vocabulary), vectors, bool(saved["is_words"]))


def _filter(saved: dict[str, Any], study: Study) -> Filter:
    kinds = {"attributes": list, "keep_attributes": bool, "values": list, "containing": str, "found": list}
    if wrong := [key for key, kind in kinds.items() if not isinstance(saved[key], kind)]:
        raise InputError(f"its filter's {wrong[0]} is of the wrong type")
    if saved["column"] is not None and saved["column"] not in study.columns:
        raise InputError(f"it has no column {saved['column']!r}")
    return Filter(
        attributes=tuple(map(str, saved["attributes"])),
        keep_attributes=saved["keep_attributes"],
        column=saved["column"],
        values=tuple(map(str, saved["values"])),
        containing=saved["containing"],
        found=tuple(DerivedAttribute(str(each["name"]), tuple(map(str, each["ids"]))) for each in saved["found"]),
    )
