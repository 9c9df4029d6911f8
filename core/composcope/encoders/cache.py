"""Encoded texts on disk: keyed on content, written by rename, and bounded in size."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from composcope.encoders.backend import EncodedBatch
from composcope.errors import InputError
from composcope.files import atomic_write
from composcope.paths import cache_folder

FORMAT = 1  # raise it when the same key would give other vectors
MAX_BYTES = 4 << 30


def folder() -> Path:
    return cache_folder() / "vectors"


def key_of(identity: tuple[object, ...], all_layers: bool, texts: Sequence[str]) -> str:
    return hashlib.sha256(json.dumps([FORMAT, identity, all_layers, list(texts)]).encode()).hexdigest()


def read(key: str) -> EncodedBatch | None:
    """None if the entry is absent or damaged. The archive's checksums catch a changed byte."""
    path = folder() / f"{key}.npz"
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as entry:
            part = EncodedBatch(entry["layers"], entry["truncated"], entry["missing"], tuple(entry["unknown"].tolist()))
            if entry["key"] != key or entry["shape"].tolist() != list(part.layers.shape):
                return None
    except Exception:  # damage shows as nearly any error of zipfile or NumPy
        return None
    with suppress(OSError):
        os.utime(path)  # the least recently used go first
    return part


def write(key: str, part: EncodedBatch) -> bool:
    """Whether it could be stored. A full disk must not lose vectors that are already computed."""
    try:
        folder().mkdir(parents=True, exist_ok=True)
        with atomic_write(folder() / f"{key}.npz") as stream:
            np.savez(
                stream,
                key=key,
                shape=part.layers.shape,
                layers=part.layers,
                truncated=part.truncated,
                missing=part.missing,
                unknown=np.array(part.unknown, dtype=str),
            )
        _prune()
    except (OSError, InputError):
        return False
    return True


def forget(key: str) -> None:
    with suppress(OSError):
        (folder() / f"{key}.npz").unlink()


def _prune() -> None:
    entries = []
    for path in folder().iterdir():
        with suppress(OSError):  # another process may be pruning too
            state = path.stat()
            if path.suffix == ".npz":
                entries.append((state.st_mtime_ns, state.st_size, path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        if total > MAX_BYTES:
            with suppress(OSError):
                path.unlink()
