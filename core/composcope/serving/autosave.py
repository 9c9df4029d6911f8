"""Autosave work in the user's data folder, with one folder for each item.

In a classroom nothing is written, and nothing that is there can be read.
"""

import json
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import IO, Any, Generic, TypeVar
from uuid import uuid4

from composcope.datasets.titles import TITLES
from composcope.errors import InputError, is_out_of_memory
from composcope.files import atomic_write
from composcope.paths import home_folder
from composcope.progress import Progress
from composcope.serving.policy import policy

T = TypeVar("T")

FORMAT = 1
ABOUT = "about.json"
KINDS = {
    "studies": "Study",
    "marks": "Notes on a built-in study",
    "sweeps": "Sweep",
    "graphs": "Graph run",
    "syntax": "Syntax run",
    "paper": "Paper run",
}
RUN = "run.npz"  # the file of a graph run or a syntax run
MARKS, VIEW, FACTS = "marks.json", "view.json", "facts.json"
ENTRY_TYPES = {"flags": str, "found": list, "study": str}

Record = dict[str, dict[str, Any]]  # the content of a JSON file: entries by section and name


@dataclass(frozen=True)
class SavedItem:
    """One saved study or run. `key` names its folder, so it must be a digest or a random id, never users' text."""

    kind: str
    key: str

    @property
    def folder(self) -> Path:
        return home_folder() / self.kind / self.key

    @property
    def title(self) -> str:
        try:
            return self.read(ABOUT, lambda path: str(json.loads(path.read_bytes())["title"]))
        except InputError:
            return self.key

    @property
    def changed(self) -> datetime:
        with suppress(OSError):  # another tab may have just deleted it
            return datetime.fromtimestamp(self.folder.stat().st_mtime).astimezone()
        return datetime.now().astimezone()

    @property
    def size(self) -> int:
        total = 0
        for path in self.folder.rglob("*"):
            with suppress(OSError):
                total += path.stat().st_size
        return total

    def has(self, name: str) -> bool:
        with suppress(OSError):
            return policy().trusts_visitors and (self.folder / name).exists()
        return False

    def save(self, title: str, name: str, write: Callable[[IO[bytes]], object]) -> None:
        """Write one file of the item, and give the item this title unless it has one."""
        self.write(name, write)
        if not self.has(ABOUT):
            self.rename(title)

    def write(self, name: str, write: Callable[[IO[bytes]], object]) -> None:
        if not policy().trusts_visitors:
            return
        self._require_known_format()
        try:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(self.folder / name) as stream:
                write(stream)
        except (OSError, InputError) as error:
            reason = getattr(error.__cause__ or error, "strerror", error)
            raise InputError(
                f"This work could not be autosaved in {home_folder()} ({reason}). A reload or a restart may lose "
                "it. Free some space, or set COMPOSCOPE_HOME to another folder."
            ) from error

    def read(self, name: str, read: Callable[[Path], T]) -> T:
        if not policy().trusts_visitors:
            raise InputError("A classroom shows no autosaved work. Open it on your own computer.")
        self._require_known_format()
        path = self.folder / name
        try:
            return read(path)
        except Exception as error:  # a damaged file can fail in any way
            if is_out_of_memory(error):
                raise
            raise InputError(
                f"The autosaved file {path} is damaged or from a later version, so it is left as it is. "
                "Restore it from a backup or remove it. The Data page can delete the whole item."
            ) from error

    def rename(self, title: str) -> None:
        self.write(ABOUT, lambda stream: stream.write(json.dumps({"format": FORMAT, "title": title}).encode()))

    def delete(self) -> None:
        try:
            if policy().trusts_visitors and self.folder.exists():
                shutil.rmtree(self.folder)
        except OSError as error:
            raise InputError(f"{self.folder} cannot be deleted ({error.strerror}). Check its permissions.") from error

    def _require_known_format(self) -> None:
        """Refuse an item from a later version. A damaged about.json is ignored, so that the other files still open."""
        try:
            is_later = json.loads((self.folder / ABOUT).read_bytes())["format"] > FORMAT
        except (OSError, ValueError, LookupError, TypeError):
            return
        if is_later:
            raise InputError(
                f"The autosaved work in {self.folder} is from a later version, so it is left as it is. "
                "Upgrade Composcope to open it."
            )


@dataclass(eq=False, kw_only=True)
class AutosavedWork(ABC, Generic[T]):
    """The work of a job that autosaves its result. Calling it again after a cancellation resumes it."""

    title: str
    key: str = field(default_factory=lambda: uuid4().hex)  # of the saved item
    result: T | None = None  # set once there is something to show
    save_error: InputError | None = None

    @abstractmethod
    def __call__(self, progress: Progress) -> T: ...

    def finish(self, result: T, kind: str, title: str, file: str, write: Callable[[IO[bytes]], object]) -> T:
        """Save the result as one file. If that fails, the result can still be shown."""
        try:
            SavedItem(kind, self.key).save(title, file, write)
        except InputError as problem:
            self.save_error = problem
        self.title, self.result = title, result
        return result


def items(kind: str) -> list[SavedItem]:
    """Return the saved items of one kind, oldest first."""
    listed = sorted(home_folder().glob(f"{kind}/*/{ABOUT}")) if policy().trusts_visitors else []
    return sorted((SavedItem(kind, about.parent.name) for about in listed), key=lambda item: item.changed)


def merged(record: Record, changes: Record) -> Record:
    """Merge changes into a record. A changed entry moves to the end of its section, so that the latest is last."""
    return record | {
        section: {name: value for name, value in record.get(section, {}).items() if name not in entries} | entries
        for section, entries in changes.items()
    }


def apply_changes(record: Record, changes: Record) -> Record:
    """Return the record with the changes made. A change to None removes the entry."""
    return {
        section: {name: value for name, value in entries.items() if value is not None}
        for section, entries in merged(record, changes).items()
    }


def read_record(item: SavedItem, name: str) -> Record:
    return item.read(name, _parse) if item.has(name) else {}


def write_record(item: SavedItem, name: str, record: Record) -> None:
    content = json.dumps({"format": FORMAT, **record}).encode()
    item.save(TITLES.get(item.key, item.key), name, lambda stream: stream.write(content))


def _parse(path: Path) -> Record:
    record = json.loads(path.read_bytes())
    if record.pop("format") != FORMAT:
        raise ValueError("another format")
    for section, entries in record.items():
        if not all(isinstance(value, ENTRY_TYPES.get(section, object)) for value in entries.values()):
            raise ValueError(f"the {section} are not valid")
    return record
