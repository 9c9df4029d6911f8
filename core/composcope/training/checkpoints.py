"""What long training keeps on disk, so that it can resume. Arrays and JSON only: nothing is pickled."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from composcope.analysis.arrays import Array
from composcope.errors import InputError
from composcope.files import atomic_write
from composcope.paths import cache_folder

MAX_RUNS = 40
MAX_BYTES = 4 << 30


def write_arrays(stream: IO[bytes], arrays: Mapping[str, Array], facts: Any) -> None:
    text = json.dumps(facts, default=lambda values: values.tolist())
    content: dict[str, Any] = {**arrays, "facts": np.frombuffer(text.encode(), np.uint8)}
    np.savez(stream, **content)


def read_arrays(path: Path) -> tuple[dict[str, Array], Any]:
    with path.open("rb") as stream, np.load(stream, allow_pickle=False) as stored:
        arrays = dict(stored)
    return arrays, json.loads(arrays.pop("facts").tobytes())


def require_format(path: Path, found: object, known: int) -> None:
    if found != known:
        raise InputError(f"{path} has format {found!r:.20}, and this version reads {known}. Upgrade Composcope.")


@dataclass(frozen=True)
class Checkpoints:
    folder: Path

    @classmethod
    def for_run(cls, *identity: object) -> "Checkpoints":
        """The same data and settings find the same folder. The runs used longest ago make room."""
        root = cache_folder() / "training"
        own = root / hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
        try:
            others = sorted((run for run in root.glob("*") if run != own), key=lambda run: -run.stat().st_mtime)
            sizes = np.cumsum([sum(file.stat().st_size for file in run.glob("*")) for run in others])
            for position, run in enumerate(others):
                if position >= MAX_RUNS or sizes[position] > MAX_BYTES:
                    shutil.rmtree(run, ignore_errors=True)
        except OSError:
            pass  # another process is tidying too
        return cls(own)

    def save(self, name: str, arrays: Mapping[str, Array], facts: Any = None) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{self.folder} cannot be made ({error.strerror}). Set COMPOSCOPE_CACHE.") from error
        with atomic_write(self.folder / f"{name}.npz") as stream:
            write_arrays(stream, arrays, facts)

    def load(self, name: str) -> tuple[dict[str, Array], Any] | None:
        """None if it is missing or damaged."""
        try:
            return read_arrays(self.folder / f"{name}.npz")
        except Exception:  # damaged bytes raise errors of many types
            return None
