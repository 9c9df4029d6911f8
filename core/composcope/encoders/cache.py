"""The disk cache of encoded texts. Entries are keyed on content and written atomically, and the size is bounded."""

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

FORMAT = 2  # increase this when the same key would give different vectors
MAX_BYTES = 4 << 30


def folder() -> Path:
    return cache_folder() / "vectors"


def key_of(identity: tuple[object, ...], all_layers: bool, texts: Sequence[str]) -> str:
    return hashlib.sha256(json.dumps([FORMAT, identity, all_layers, list(texts)]).encode()).hexdigest()


def read(key: str) -> EncodedBatch | None:
    """Return the cached batch, or None if it is absent or damaged. The archive's checksums detect corruption."""
    path = folder() / f"{key}.npz"
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as entry:
            layers = np.hsplit(entry["layers"], np.cumsum(entry["widths"])[:-1])
            batch = EncodedBatch(layers, entry["truncated"], entry["missing"], tuple(entry["unknown"].tolist()))
            if entry["key"] != key or (len(layers[0]), *batch.widths) != (len(batch.missing), *entry["widths"]):
                return None
    except Exception:  # a damaged file can raise nearly any error in zipfile or NumPy
        return None
    with suppress(OSError):
        os.utime(path)  # mark it as recently used, since pruning removes the oldest first
    return batch


def write(key: str, batch: EncodedBatch) -> bool:
    """Store a batch, and return whether that worked. Never raise: a full disk must not lose computed vectors."""
    try:
        folder().mkdir(parents=True, exist_ok=True)
        with atomic_write(folder() / f"{key}.npz") as stream:
            np.savez(
                stream,
                key=key,
                widths=batch.widths,
                layers=np.hstack(batch.layers),
                truncated=batch.truncated,
                missing=batch.missing,
                unknown=np.array(batch.unknown, dtype=str),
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
