"""One person's own studies, and what they have noted about any study.

The owner's desk writes each change to the shelf, and reads from there, so that all tabs see the same. What cannot be
written stays in memory, on top of what is read. In a classroom nothing is written, so that is everything.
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
from typing import Any

from composcope.api.opening import open_workspace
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
HOURS = 4
MAX_VISITORS = 500
MAX_BYTES = 1 << 30
STUDY_VARIABLE = "COMPOSCOPE_STUDY"

opening_file = cache(open_workspace)


def numbered(title: str, taken: Collection[str]) -> str:
    """The title, or if it is taken, the title with a number that is higher than any of its versions has."""
    if title not in taken:
        return title
    name = _name_and_number(title)[0]
    return f"{name} ({1 + max(number for other, number in map(_name_and_number, taken) if other == name)})"


def _name_and_number(title: str) -> tuple[str, int]:
    name, number = NUMBERED.fullmatch(title).groups()  # type: ignore[union-attr]  # it matches any text
    return name, int(number or 1)


def item_of(key: str) -> autosave.SavedItem:
    """Windows allows no colon in a folder's name."""
    return autosave.SavedItem("marks", key) if key in TITLES else autosave.SavedItem("studies", key.replace(":", "-"))


class StudyStore:
    def __init__(self) -> None:
        self._held: dict[str, Study] = {}  # the studies that are not on the shelf
        self._titles: dict[str, str] = {}  # of those
        self._sizes: dict[str, int] = {}  # of those that count against a visitor's share
        self._changes: dict[tuple[str, str], Record] = {}  # that are not on the shelf, by study and file
        self._change_sizes: dict[tuple[str, str], int] = {}
        self._problems: dict[tuple[str, str], str] = {}
        self._loaded = Cache(MAX_LOADED)
        self._lock = threading.RLock()
        # A key goes into the link. A visitor's must not tell a classmate which file it was.
        self._salt = "" if policy().trusts_visitors else secrets.token_hex()

    def __contains__(self, key: object) -> bool:
        if not isinstance(key, str) or not OWN_KEY.fullmatch(key):
            return False
        return key in self._held or item_of(key).has(autosave.ABOUT)

    def __getitem__(self, key: str) -> Study:
        study = self._held.get(key) or self._stored(key)
        name = self.record(key, FACTS).get("study", {}).get("name")
        if name in (None, study.name):
            return study
        return self._loaded.get((study.digest, name), lambda: study.replace(name=name), study.embeddings.nbytes)

    @property
    def size(self) -> int:
        """Roughly, the bytes that are held in memory alone."""
        with self._lock:
            return sum(self._sizes.values()) + sum(self._change_sizes.values())

    def key_for(self, study: Study, *, is_public: bool = False) -> str:
        for key, title in self.titles().items():
            with suppress(InputError):  # a digest covers the name, so a renamed study is found by its title
                if title == study.name and self[key].digest == study.digest:
                    return key
        digest = hashlib.sha256((self._salt + study.digest).encode()).hexdigest()
        return f"{'pub' if is_public else 'own'}:{digest[:12]}"

    def titles(self) -> dict[str, str]:
        found = {item.key.replace("-", ":"): item.title for item in autosave.items("studies")} | self._titles
        return {
            key: found[key]
            for key in sorted(found, key=lambda key: _name_and_number(found[key].casefold()))
            if key in self
        }

    def has_room_for(self, key: str, study: Study) -> bool:
        rules = policy()
        if key in self or not self._sizes:
            return True
        return len(self._sizes) < rules.max_studies and self.size + _size_of(study) <= rules.max_stored_bytes

    def add(self, key: str, study: Study, *, is_shared: bool = False) -> None:
        """`is_shared` marks the study that the server opens on, which takes no memory of a visitor's own."""
        with self._lock:
            with suppress(InputError):  # a damaged copy is mended
                if key in self._held or (key in self and self._stored(key).digest == study.digest):
                    return
            is_new, title = key not in self, self._unused(key, study.name)
            self._titles[key] = title
            self._held[key] = study
            if not is_shared:
                self._sizes[key] = _size_of(study)
            self._shelve(key, STUDY, partial(self._write_study, key))
            if is_new and title != study.name:  # so that pages, reports and files all use the numbered name
                self.change(key, FACTS, {"study": {"name": title}})

    def rename(self, key: str, title: str) -> None:
        with self._lock:
            title = self._unused(key, title)
            if key in self._held:
                self._titles[key] = title
            elif key in self:
                item_of(key).rename(title)
            self.change(key, FACTS, {"study": {"name": title}})

    def delete(self, key: str) -> None:
        """An own study with all that belongs to it, or the marks on a built-in one."""
        with self._lock:
            item_of(key).delete()
            self._release(key)
            for entries in (self._changes, self._change_sizes, self._problems):
                for place in [place for place in entries if place[0] == key]:
                    del entries[place]

    def record(self, key: str, name: str) -> Record:
        with self._lock:
            try:
                stored = autosave.read_record(item_of(key), name)
            except InputError as problem:
                stored, self._problems[key, name] = {}, str(problem)
            else:
                if (key, name) not in self._changes:
                    self._problems.pop((key, name), None)
            return autosave.changed(stored, self._changes.get((key, name), {}))

    def change(self, key: str, name: str, changes: Record) -> str | None:
        """Set some entries of a record, and leave the rest as other tabs set them. Returns what went wrong."""
        with self._lock:
            if key not in TITLES and key not in self:
                return "This study has been deleted, so the change is not kept."
            waiting = autosave.merged(self._changes.get((key, name), {}), changes)
            size = len(json.dumps(waiting))
            if size > policy().max_annotation_bytes:
                return "This classroom has no room for more notes on this study. Shorten or remove some."
            self._changes[key, name], self._change_sizes[key, name] = waiting, size
            if key not in self._held:
                self._shelve(key, name, partial(self._write_record, key, name))
            return self._problems.get((key, name)) or self._problems.get((key, STUDY))

    def marked_built_ins(self) -> list[str]:
        return [key for key in TITLES if any(self.record(key, MARKS).values()) or (key, MARKS) in self._problems]

    def problems(self, current: str) -> list[str]:
        """Why any work is not on the shelf, and which files of the current study cannot be read."""
        with self._lock:
            wanted = {current, *self._held, *(key for key, _ in self._changes)}
            return list(dict.fromkeys(problem for (key, _), problem in self._problems.items() if key in wanted))

    def retry(self) -> None:
        with self._lock:
            for key in list(self._held):
                self._shelve(key, STUDY, partial(self._write_study, key))
            for key, name in list(self._changes):
                self.change(key, name, {})

    def _shelve(self, key: str, name: str, write: Callable[[], None]) -> None:
        if not policy().trusts_visitors:
            return
        try:
            write()
        except InputError as problem:
            self._problems[key, name] = str(problem)
        else:
            self._problems.pop((key, name), None)

    def _write_study(self, key: str) -> None:
        study = self._held[key]
        item_of(key).save(self._titles[key], STUDY, partial(write_workspace, Workspace(study)))
        self._stored(key, study)
        self._release(key)

    def _write_record(self, key: str, name: str) -> None:
        """A file that cannot be read is not written over."""
        item = item_of(key)
        autosave.write_record(item, name, autosave.changed(autosave.read_record(item, name), self._changes[key, name]))
        del self._changes[key, name], self._change_sizes[key, name]

    def _stored(self, key: str, just_written: Study | None = None) -> Study:
        def cached(path: Path) -> Study:
            def load() -> Study:
                return read_workspace(Source.at(path)).study if just_written is None else just_written

            state = path.stat()
            return self._loaded.get((key, state.st_mtime_ns, state.st_size), load, state.st_size)

        return item_of(key).read(STUDY, cached)

    def _release(self, key: str) -> None:
        entries: dict[str, Any]
        for entries in (self._held, self._titles, self._sizes):
            entries.pop(key, None)

    def _unused(self, key: str, title: str) -> str:
        return numbered(title, {each for other, each in (TITLES | self.titles()).items() if other != key})


def _size_of(study: Study) -> int:
    vectors = study.embeddings.nbytes + (0 if study.parts is None else study.parts.vectors.nbytes)
    cells = (study.ids, study.labels, *study.columns.values())
    return vectors + 12 * study.matrix.nnz + sum(8 * len(each) + sum(map(len, each)) for each in cells)


@cache
def owners_store(home: Path) -> StudyStore:
    """One for all tabs, so that its lock puts their changes in order."""
    for folder in home.glob("*/*"):
        remove_abandoned(folder)
    return StudyStore()


class Visitors:
    """When it is full, newcomers are turned away: nobody's work makes room for another's."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._desks: dict[str, tuple[StudyStore, float, int]] = {}  # with when it was last used, and its size then
        self._lock = threading.Lock()

    def desk_of(self, token: str) -> StudyStore:
        with self._lock:
            self._expire()
            return self._desks[token][0] if token in self._desks else StudyStore()

    def keep(self, token: str, desk: StudyStore) -> bool:
        """Returns whether the desk will be there after a reload."""
        size = desk.size
        with self._lock:
            self._expire()
            if self._desks.get(token, (desk,))[0] is not desk:  # a tab left open past the hours must not oust a new one
                return False
            self._desks.pop(token, None)
            if len(self._desks) >= MAX_VISITORS:
                self._desks = {each: kept for each, kept in self._desks.items() if kept[0].size}
            has_room = len(self._desks) < MAX_VISITORS
            if has_room and size + sum(kept[2] for kept in self._desks.values()) <= MAX_BYTES:
                self._desks[token] = desk, self._clock(), size
            return token in self._desks

    def _expire(self) -> None:
        earliest = self._clock() - 3600 * HOURS
        self._desks = {token: kept for token, kept in self._desks.items() if kept[1] > earliest}


def opening_study() -> str | None:
    """The name of a built-in study, or the path of a file."""
    return os.environ.get(STUDY_VARIABLE)
