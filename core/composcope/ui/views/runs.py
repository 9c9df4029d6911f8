"""The training runs of one kind: the unfinished one, which all tabs share, and the autosaved ones."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any, Generic, TypeVar
from uuid import uuid4

import streamlit as st

from composcope.errors import InputError
from composcope.paths import home_folder
from composcope.progress import Progress
from composcope.serving import autosave
from composcope.serving.tasks import Task
from composcope.ui.widgets import display, text

T = TypeVar("T")

BUILT_IN = "built-in"
FILE = "run.npz"


@dataclass(frozen=True)
class Kind(Generic[T]):
    name: str  # on the shelf
    built_in: Callable[[], T]
    title: Callable[[T], str]
    write: Callable[[T, IO[bytes]], None]
    read: Callable[[Path], T]
    also_built_in: dict[str, Callable[[], T]] = field(default_factory=dict)  # by key; the page opens on none of these


@dataclass(frozen=True)
class Finished(Generic[T]):
    key: str
    result: T
    problem: InputError | None = None  # why it could not be autosaved


@dataclass
class Attempt(Generic[T]):
    """A run that has not finished. `work` is told whether it is being resumed."""

    title: str
    inputs: object
    work: Callable[[Progress, bool], T]
    task: Task[Finished[T]]


_attempts: dict[tuple[Path, str], Attempt[Any] | None] = {}  # on the server, so that a reload finds them


@dataclass
class Runs(Generic[T]):
    kind: Kind[T]
    chosen: str | None = None  # until one is, the newest
    unsaved: dict[str, Finished[T]] = field(default_factory=dict)
    _opened: Finished[T] | None = None

    @classmethod
    def of(cls, kind: Kind[T]) -> "Runs[T]":
        """Takes in a run that has just finished, and chooses it."""
        runs: Runs[T] = st.session_state.setdefault(f"{kind.name}_runs", cls(kind))
        if runs.attempt is not None and (finished := runs.attempt.task.value) is not None:
            runs.chosen, runs._opened, runs.attempt = finished.key, finished, None
            if finished.problem is not None:
                runs.unsaved[finished.key] = finished
        return runs

    @property
    def attempt(self) -> Attempt[T] | None:
        return _attempts.get((home_folder(), self.kind.name))

    @attempt.setter
    def attempt(self, attempt: Attempt[T] | None) -> None:
        _attempts[home_folder(), self.kind.name] = attempt

    def start(self, title: str, inputs: object, work: Callable[[Progress, bool], T]) -> None:
        """With the inputs of a cancelled run, this resumes it."""
        is_resumed = False
        if (earlier := self.attempt) is not None:
            if earlier.inputs == inputs and earlier.task.error is None:
                if not earlier.task.is_cancelled:
                    return  # a double click
                work, is_resumed = earlier.work, True
            earlier.task.cancel()

        def run_and_keep(progress: Progress) -> Finished[T]:
            if earlier is not None:
                earlier.task.wait(600)  # it saves what this run may resume
            result, key = work(progress, is_resumed), uuid4().hex
            try:
                autosave.SavedItem(self.kind.name, key).keep(
                    self.kind.title(result), FILE, partial(self.kind.write, result)
                )
            except InputError as problem:
                return Finished(key, result, problem)
            return Finished(key, result)

        self.attempt = Attempt(title, inputs, work, Task(run_and_keep))

    def note_inputs(self, inputs: object) -> None:
        """An error belongs to the inputs that caused it."""
        if self.attempt is not None and self.attempt.task.error is not None and self.attempt.inputs != inputs:
            self.attempt = None

    def watch(self, while_running: Callable[[], None], when_cancelled: Callable[[], None] | None = None) -> bool:
        """Show the run in hand. Returns whether there is one that is running or can be resumed."""
        if (attempt := self.attempt) is None:
            return False
        task = attempt.task
        if task.is_running:
            st.caption(text.literal(f"Training {attempt.title}. It is autosaved when it ends, even if you leave."))
            display.watch(task, key=self.kind.name, while_running=while_running, when_ended=st.rerun)
        elif task.value is not None:
            st.rerun()
        elif task.error is not None:
            text.error(InputError(f"{attempt.title} failed, so an earlier run is shown. {task.error}"))
            return False
        else:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.info(text.literal(f"Cancelled: {attempt.title}."))
                again = attempt.title, attempt.inputs, attempt.work
                st.button("Resume", key="resume_run", type="primary", on_click=self.start, args=again)
                st.button("Discard", key="discard_run", on_click=setattr, args=(self, "attempt", None))
            if when_cancelled is not None:
                when_cancelled()
        return True

    def titles(self) -> dict[str, str]:
        """Oldest first, and all different."""
        listed = {item.key: item.title for item in autosave.items(self.kind.name)}
        listed |= {key: f"{self.kind.title(each.result)} (not saved)" for key, each in self.unsaved.items()}
        found = {key: f"Built in: {self.kind.title(self.result(key))}" for key in [*self.kind.also_built_in, BUILT_IN]}
        for key, title in listed.items():
            choices = (f"{title} ({copy})" if copy > 1 else title for copy in range(1, len(listed) + 2))
            found[key] = next(choice for choice in choices if choice not in found.values())
        return found

    def result(self, key: str) -> T:
        if key == BUILT_IN:
            return self.kind.built_in()
        if key in self.kind.also_built_in:
            return self.kind.also_built_in[key]()
        if key in self.unsaved:
            return self.unsaved[key].result
        return autosave.SavedItem(self.kind.name, key).read(FILE, self.kind.read)

    def pick(self) -> tuple[str, T]:
        """Draw the picker, and open only the chosen run."""
        titles, widget = self.titles(), f"{self.kind.name}_shown"
        key = self.chosen = self.chosen if self.chosen in titles else list(titles)[-1]
        if len(titles) > 1:
            st.session_state[widget] = key
            st.selectbox(
                "Run",
                list(titles)[::-1],
                format_func=titles.__getitem__,
                key=widget,
                help="Finished runs are autosaved. Rename or delete them on the Data page.",
                on_change=lambda: setattr(self, "chosen", st.session_state[widget]),
            )
        if key in self.unsaved:
            st.warning(text.message(self.unsaved[key].problem))
        try:
            if self._opened is None or self._opened.key != key:
                self._opened = Finished(key, self.result(key))
        except InputError as problem:
            text.error(InputError(f"{problem} The built-in run is shown instead."))
            return BUILT_IN, self.kind.built_in()
        return key, self._opened.result
