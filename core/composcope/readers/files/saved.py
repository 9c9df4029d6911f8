"""A saved study: a zip archive of two .npy arrays and one JSON file. docs/formats.md describes it."""

import json
import zipfile
from typing import Any

from composcope.errors import InputError
from composcope.readers.files import limits
from composcope.readers.files.arrays import npy_values
from composcope.readers.files.source import Source
from composcope.study import Study

FORMAT = 1
MANIFEST = "composcope.json"
ARRAYS = ("embeddings", "attributes")
WORDS = ("ids", "texts", "attribute_names", "columns", "name", "provenance", "notes")


def is_saved(source: Source) -> bool:
    if not source.head.startswith(b"PK\x03\x04"):
        return False
    with source.open(seekable=True) as stream, zipfile.ZipFile(stream) as archive:
        return MANIFEST in archive.namelist()


def read_saved(source: Source) -> tuple[Study, dict[str, Any]]:
    """The study, and the rest of the manifest."""
    with source.open(seekable=True) as stream, zipfile.ZipFile(stream) as archive:
        size = archive.getinfo(MANIFEST).file_size
        limits.require_at_most(source.name, size, limits.UPLOAD_BYTES, "bytes of text")
        manifest = json.loads(archive.read(MANIFEST))
        if manifest["format"] != FORMAT:
            raise InputError(
                f"{source.name} has format {manifest['format']!r:.20}, and this version reads format {FORMAT}. "
                "Upgrade Composcope to open it."
            )
        embeddings, attributes = (npy_values(source, archive.open(f"{name}.npy")) for name in ARRAYS)
        limits.require_matrix_fits(source.name, *embeddings.shape)
        limits.require_at_most(source.name, attributes.shape[1], limits.ATTRIBUTES, "attribute columns")
        words = {key: manifest["study"][key] for key in WORDS}
        if not all(isinstance(text, str) for text in (words["name"], *words["notes"], *words["provenance"].values())):
            raise source.damaged("its name, notes or provenance are not text")
        return Study(embeddings, attributes, **words), manifest
