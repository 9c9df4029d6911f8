"""Hold one user's own studies, with their notes and settings for any study.

The owner's changes are autosaved at once and read back from disk, so that all tabs see the same. A change that cannot
be written stays in memory, on top of what is read. In a classroom nothing is written, so everything stays in memory.
"""

import hashlib
import json
import os
import re
import secrets
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from composcope.api.loading import open_workspace
from composcope.cache import Cache
from composcope.datasets.titles import TITLES
from composcope.errors import InputError
from composcope.files import remove_abandoned
from composcope.readers.files.saved import read_workspace, write_workspace
from composcope.readers.files.source import Source
from composcope.serving import autosave
from composcope.serving.autosave import FACTS, MARKS, Record
from composcope.serving.policy import policy
from composcope.study import Study
from composcope.study.workspace import Workspace

OWN_KEY = re.compile(r"(own|pub):[0-9a-f]{1,12}")
STUDY = "study.composcope"
MAX_LOADED = 6
NUMBERED = re.compile(r"(.*?)(?: \((\d{1,3})\))?", re.DOTALL)
HOURS = 4  # for which a visitor's store outlives their last click
MAX_VISITORS = 500
MAX_BYTES = 1 << 30
STUDY_VARIABLE = "COMPOSCOPE_STUDY"

opening_file = cache(open_workspace)


def numbered(title: str, taken: Collection[str]) -> str:
    """Return the title. If it is taken, add a number that is higher than that of any of its versions."""
    if title not in taken:
        return title
    name = _name_and_number(title)[0]
    return f"{name} ({1 + max(number for other, number in map(_name_and_number, taken) if other == name)})"


def _name_and_number(title: str) -> tuple[str, int]:
    name, number = NUMBERED.fullmatch(title).groups()  # type: ignore[union-attr]  # it matches any text
    return name, int(number or 1)


def item_of(key: str) -> autosave.SavedItem:
    """Return the saved item of a study. Its name has no colon, which Windows does not allow."""
    return autosave.SavedItem("marks", key) if key in TITLES else autosave.SavedItem("studies", key.replace(":", "-"))


class StudyStore:
    def __init__(self) -> None:
        self._unsaved: dict[str, Study] = {}  # the studies that are not on disk
        self._titles: dict[str, str] = {}  # of the unsaved studies
        self._sizes: dict[str, int] = {}  # of the unsaved studies that count against a visitor's limit
        self._changes: dict[tuple[str, str], Record] = {}  # those that are not on disk, by study and file
        self._change_sizes: dict[tuple[str, str], int] = {}
        self._problems: dict[tuple[str, str], str] = {}
        self._loaded = Cache(MAX_LOADED)
        self._lock = threading.RLock()
        # Keys appear in links. The salt stops a classmate from telling which file a visitor's key stands for.
        self._salt = "" if policy().trusts_visitors else secrets.token_hex()

    def __contains__(self, key: object) -> bool:
        if not isinstance(key, str) or not OWN_KEY.fullmatch(key):
            return False
        return key in self._unsaved or item_of(key).has(autosave.ABOUT)

    def __getitem__(self, key: str) -> Study:
        study = self._unsaved.get(key) or self._load(key)
        name = self.record(key, FACTS).get("study", {}).get("name")
        if name in (None, study.name):
            return study
        return self._loaded.get((study.digest, name), lambda: study.replace(name=name), study.embeddings.nbytes)

    @property
    def size(self) -> int:
        """The approximate number of bytes that are in memory and not on disk."""
        with self._lock:
            return sum(self._sizes.values()) + sum(self._change_sizes.values())

    def key_for(self, study: Study, *, is_public: bool = False) -> str:
        """Return the key that this study has in the store, or would get."""
        for key, title in self.titles().items():
            with suppress(InputError):  # a digest covers the name, so a renamed study is found by its title
                if title == study.name and self[key].digest == study.digest:
                    return key
        digest = hashlib.sha256((self._salt + study.digest).encode()).hexdigest()
        return f"{'pub' if is_public else 'own'}:{digest[:12]}"

    def titles(self) -> dict[str, str]:
        titles = {item.key.replace("-", ":"): item.title for item in autosave.items("studies")} | self._titles
        return {
            key: titles[key]
            for key in sorted(titles, key=lambda key: _name_and_number(titles[key].casefold()))
            if key in self
        }

    def has_room_for(self, key: str, study: Study) -> bool:
        rules = policy()
        if key in self or not self._sizes:
            return True
        return len(self._sizes) < rules.max_studies and self.size + _size_of(study) <= rules.max_stored_bytes

    def add(self, key: str, study: Study, *, is_shared: bool = False) -> None:
        """Add a study. `is_shared` is for the one that the server opens on, which counts against no visitor's limit."""
        with self._lock:
            with suppress(InputError):  # a damaged copy is overwritten
                if key in self._unsaved or (key in self and self._load(key).digest == study.digest):
                    return
            is_new, title = key not in self, self._unique_title(key, study.name)
            self._titles[key] = title
            self._unsaved[key] = study
            if not is_shared:
                self._sizes[key] = _size_of(study)
            self._try_writing(key, STUDY, partial(self._write_study, key))
            if is_new and title != study.name:  # so that pages, reports and files all use the numbered name
                self.change(key, FACTS, {"study": {"name": title}})

    def rename(self, key: str, title: str) -> None:
        with self._lock:
            title = self._unique_title(key, title)
            if key in self._unsaved:
                self._titles[key] = title
            elif key in self:
                item_of(key).rename(title)
            self.change(key, FACTS, {"study": {"name": title}})

    def delete(self, key: str) -> None:
        """Delete one of the user's studies with all that belongs to it, or their notes on a built-in study."""
        with self._lock:
            item_of(key).delete()
            self._drop_unsaved(key)
            for entries in (self._changes, self._change_sizes, self._problems):
                for place in [place for place in entries if place[0] == key]:
                    del entries[place]

    def record(self, key: str, name: str) -> Record:
        """Return one of a study's JSON records, including the changes that are not on disk."""
        with self._lock:
            try:
                stored = autosave.read_record(item_of(key), name)
            except InputError as problem:
                stored, self._problems[key, name] = {}, str(problem)
            else:
                if (key, name) not in self._changes:
                    self._problems.pop((key, name), None)
            return autosave.apply_changes(stored, self._changes.get((key, name), {}))

    def change(self, key: str, name: str, changes: Record) -> str | None:
        """Set some entries of a record, and leave the rest as other tabs set them. Return any error message."""
        with self._lock:
            if key not in TITLES and key not in self:
                return "This study has been deleted, so the change is not kept."
            pending = autosave.merged(self._changes.get((key, name), {}), changes)
            size = len(json.dumps(pending))
            if size > policy().max_annotation_bytes:
                return "This classroom has no room for more notes on this study. Shorten or remove some."
            self._changes[key, name], self._change_sizes[key, name] = pending, size
            if key not in self._unsaved:
                self._try_writing(key, name, partial(self._write_record, key, name))
            return self._problems.get((key, name)) or self._problems.get((key, STUDY))

    def annotated_built_ins(self) -> list[str]:
        return [key for key in TITLES if any(self.record(key, MARKS).values()) or (key, MARKS) in self._problems]

    def problems(self, current: str) -> list[str]:
        """Say why any work is not on disk, and which files of the current study cannot be read."""
        with self._lock:
            keys = {current, *self._unsaved, *(key for key, _ in self._changes)}
            return list(dict.fromkeys(problem for (key, _), problem in self._problems.items() if key in keys))

    def retry(self) -> None:
        """Try again to write everything that is not on disk."""
        with self._lock:
            for key in list(self._unsaved):
                self._try_writing(key, STUDY, partial(self._write_study, key))
            for key, name in list(self._changes):
                self.change(key, name, {})

    def _try_writing(self, key: str, name: str, write: Callable[[], None]) -> None:
        if not policy().trusts_visitors:
            return
        try:
            write()
        except InputError as problem:
            self._problems[key, name] = str(problem)
        else:
            self._problems.pop((key, name), None)

    def _write_study(self, key: str) -> None:
        study = self._unsaved[key]
        item_of(key).save(self._titles[key], STUDY, partial(write_workspace, Workspace(study)))
        self._load(key, study)
        self._drop_unsaved(key)

    def _write_record(self, key: str, name: str) -> None:
        """Write the pending changes. A file that cannot be read raises an error, and so is not overwritten."""
        item = item_of(key)
        autosave.write_record(
            item, name, autosave.apply_changes(autosave.read_record(item, name), self._changes[key, name])
        )
        del self._changes[key, name], self._change_sizes[key, name]

    def _load(self, key: str, just_written: Study | None = None) -> Study:
        """Read a study from disk, unless the cache has it and the file has not changed."""

        def cached(path: Path) -> Study:
            def load() -> Study:
                return read_workspace(Source.at(path)).study if just_written is None else just_written

            state = path.stat()
            return self._loaded.get((key, state.st_mtime_ns, state.st_size), load, state.st_size)

        return item_of(key).read(STUDY, cached)

    def _drop_unsaved(self, key: str) -> None:
        entries: dict[str, Any]
        for entries in (self._unsaved, self._titles, self._sizes):
            entries.pop(key, None)

    def _unique_title(self, key: str, title: str) -> str:
        return numbered(title, {each for other, each in (TITLES | self.titles()).items() if other != key})


def _size_of(study: Study) -> int:
    vectors = study.embeddings.nbytes + (0 if study.parts is None else study.parts.vectors.nbytes)
    cells = (study.ids, study.labels, *study.columns.values())
    thumbnails = 0 if study.images is None else sum(len(image.thumbnail) for image in study.images)
    return vectors + thumbnails + 12 * study.matrix.nnz + sum(8 * len(each) + sum(map(len, each)) for each in cells)


@cache
def owners_store(home: Path) -> StudyStore:
    """Return the owner's store. All tabs share it, so that its lock orders their changes."""
    for folder in home.glob("*/*"):
        remove_abandoned(folder)
    return StudyStore()


class _Visitor(NamedTuple):
    store: StudyStore
    last_seen: float
    size: int  # of the store at that time


class Visitors:
    """The stores of a classroom's visitors. When it is full, newcomers are refused, and nobody's work is evicted."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._visitors: dict[str, _Visitor] = {}  # by cookie
        self._lock = threading.Lock()

    def store_of(self, token: str) -> StudyStore:
        with self._lock:
            self._expire()
            return self._visitors[token].store if token in self._visitors else StudyStore()

    def register(self, token: str, store: StudyStore) -> bool:
        """Note that a visitor is using this store. Return whether it will be there after a reload."""
        size = store.size
        with self._lock:
            self._expire()
            # A tab that was left open until its store expired must not replace the store of a newer tab.
            if token in self._visitors and self._visitors[token].store is not store:
                return False
            self._visitors.pop(token, None)
            if len(self._visitors) >= MAX_VISITORS:
                self._visitors = {other: each for other, each in self._visitors.items() if each.store.size}
            has_room = len(self._visitors) < MAX_VISITORS
            if has_room and size + sum(each.size for each in self._visitors.values()) <= MAX_BYTES:
                self._visitors[token] = _Visitor(store, self._clock(), size)
            return token in self._visitors

    def _expire(self) -> None:
        earliest = self._clock() - 3600 * HOURS
        self._visitors = {token: each for token, each in self._visitors.items() if each.last_seen > earliest}


def opening_study() -> str | None:
    """Return the study that the server was started on: the name of a built-in one, or the path of a file."""
    return os.environ.get(STUDY_VARIABLE)
