"""Checkpoints in the cache folder, from which long training resumes."""

import hashlib
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from composcope.analysis.arrays import Array
from composcope.container import open_npz, write_npz
from composcope.errors import InputError
from composcope.files import atomic_write
from composcope.paths import cache_folder

MAX_RUNS = 40
MAX_BYTES = 4 << 30


@dataclass(frozen=True)
class Checkpoints:
    folder: Path

    @classmethod
    def for_run(cls, *identity: object) -> "Checkpoints":
        """Return the checkpoints for these data and settings, and evict the oldest runs if the cache is too large."""
        root = cache_folder() / "training"
        own = root / hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
        try:
            others = sorted((run for run in root.glob("*") if run != own), key=lambda run: -run.stat().st_mtime)
            sizes = np.cumsum([sum(file.stat().st_size for file in run.glob("*")) for run in others])
            for position, run in enumerate(others):
                if position >= MAX_RUNS or sizes[position] > MAX_BYTES:
                    shutil.rmtree(run, ignore_errors=True)
        except OSError:
            pass  # another process is evicting them too
        return cls(own)

    def save(self, name: str, arrays: Mapping[str, Array], header: Any = None) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{self.folder} cannot be made ({error.strerror}). Set COMPOSCOPE_CACHE.") from error
        with atomic_write(self.folder / f"{name}.npz") as stream:
            write_npz(stream, header, arrays)

    def load(self, name: str) -> tuple[dict[str, Array], Any] | None:
        """Return a checkpoint's arrays and header, or None if it is missing or damaged."""
        # A checkpoint has no format version, because a run of another version has another folder.
        with suppress(InputError, MemoryError), open_npz(self.folder / f"{name}.npz", None) as (header, arrays):
            return arrays, header
        return None
