"""Start, watch and pick the runs of a page: sweeps, graph and syntax trainings, and the papers' experiments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

import streamlit as st

from composcope.errors import InputError
from composcope.paths import home_folder
from composcope.serving import autosave
from composcope.serving.autosave import AutosavedWork, SavedItem
from composcope.serving.jobs import Job, Slot
from composcope.serving.policy import policy
from composcope.serving.store import numbered
from composcope.ui.shell import browser
from composcope.ui.widgets import display, forms, text

T = TypeVar("T")

BUILT_IN = "built-in"


def slot_of(name: str) -> Slot:
    """Return the slot for one kind of run. The owner's is the same in every browser, as their autosaved work is."""
    return Slot(home_folder() if policy().trusts_visitors else browser.cookie_token(), name)


def choose(name: str, key: str) -> None:
    """Make the picker of the runs with this name show the run with this key."""
    st.session_state[f"{name}_shown"] = key


@dataclass(frozen=True)
class Runs(Generic[T]):
    """The runs of one kind: built-in ones, autosaved ones, and those that are still jobs on the server.

    A job stays in the registry until its result is on disk. From then on, the run is read from there.
    """

    kind: str  # one of autosave.KINDS
    read: Callable[[SavedItem], T]
    built_in: Mapping[str, tuple[str, Callable[[], T]]]  # each key's title and loader; the last is the default
    prefix: str = ""  # of the keys of these runs, if several pickers share a kind
    label: str = "Run"
    allows_several: bool = False  # jobs at once

    @property
    def name(self) -> str:
        return f"{self.prefix}{self.kind}"

    @property
    def is_running(self) -> bool:
        return any(job.is_running for job in self._jobs())

    @property
    def latest_work(self) -> AutosavedWork[T] | None:
        return _work(jobs[-1]) if (jobs := self._jobs()) else None

    def start(self, inputs: object, work: AutosavedWork[T]) -> None:
        """Start a run, and choose it once it has a result. The inputs of a cancelled run resume that run."""
        if self.allows_several:
            replaced = [job for job in self._jobs() if job.inputs == inputs or not (job.is_running or _is_unsaved(job))]
        else:
            replaced = [job for job in self._jobs() if _work(job).result is None]
            work = next((_work(job) for job in replaced if job.inputs == inputs and job.error is None), work)
        # A cancelled job saves a checkpoint as it stops, which the new one may resume from.
        job = slot_of(self.name).start(inputs, work, replacing=replaced, wait=True)
        st.session_state[f"{self.name}_awaited"] = job.work

    def clear_errors(self, unless_inputs: object = None) -> None:
        """Remove the failed jobs, except one with these inputs: an error is shown until its inputs change."""
        failed = [job for job in self._jobs() if job.error is not None and not _is_unsaved(job)]
        slot_of(self.name).remove(*(job for job in failed if job.inputs != unless_inputs))

    def watch(
        self, while_running: Callable[[], None] | None = None, when_cancelled: Callable[[], None] | None = None
    ) -> bool:
        """Show the latest job's progress, its error, or a button to resume it. Return whether it is yet to finish."""
        job = next(reversed(self._jobs()), None)
        is_running = job is not None and job.is_running
        if self._choose_awaited():
            st.rerun()  # the page may have drawn an earlier run already
        if job is None or (not is_running and _work(job).result is not None):
            return False
        title = _work(job).title
        if is_running:
            st.caption(text.literal(f"Running {title}. It is autosaved when it ends, even if you leave."))
            display.watch(job, key=self.name, while_running=while_running, when_ended=st.rerun)
        elif job.error is not None:
            self.show_errors(f"{title} failed, so an earlier run is shown. ")
            return False
        else:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.info(text.literal(f"Cancelled: {title}."))
                st.button(
                    "Resume",
                    key=f"resume_{self.name}",
                    type="primary",
                    on_click=self.start,
                    args=(job.inputs, job.work),
                )
                st.button("Discard", key=f"discard_{self.name}", on_click=slot_of(self.name).remove, args=(job,))
            if when_cancelled is not None:
                when_cancelled()
        return True

    def show_errors(self, lead: str = "") -> None:
        """Show the errors of the failed jobs. They outlive a reload, so a button dismisses them."""
        if errors := [job.error for job in self._jobs() if job.error is not None]:
            with st.container(horizontal=True, vertical_alignment="center"):
                text.error(InputError(lead + " ".join(map(str, errors))))
                st.button("Dismiss", key=f"dismiss_{self.name}", on_click=self.clear_errors)

    def titles(self) -> dict[str, str]:
        """Return a distinct title for each run's key: the built-in runs first, then the others from old to new."""
        in_memory = self._in_memory()  # before the disk is listed, since a run may be moving there
        own = {item.key: item.title for item in autosave.items(self.kind) if item.key.startswith(self.prefix)}
        for key, job in in_memory.items():
            own[key] = own.pop(key, _work(job).title) + (" (not saved)" if _is_unsaved(job) else "")
        titles = {key: title for key, (title, _) in self.built_in.items()}
        for key, title in own.items():
            titles[key] = numbered(title, titles.values())
        return titles

    def load(self, key: str) -> T:
        if key in self.built_in:
            return self.built_in[key][1]()
        if (job := self._in_memory().get(key)) is not None and (result := _work(job).result) is not None:
            return result
        return self.read(SavedItem(self.kind, key))

    def pick(self) -> tuple[str, T, Job[Any] | None]:
        """Draw the picker. Return the chosen run's key and result, and its job if that is still running.

        The newest run is shown until the user chooses one. If the chosen run cannot be read, the built-in one is.
        """
        self._choose_awaited()
        in_memory, newest_first = self._in_memory(), dict(reversed(self.titles().items()))
        key = display.pick(
            self.label,
            newest_first,
            next(iter(newest_first)),
            key=f"{self.name}_shown",
            on_pick=self.clear_errors,
            help="Finished runs are autosaved. Rename or delete them on the Data page.",
            width=560,
        )
        choose(self.name, key)
        if key in self.built_in:
            return key, self.load(key), None
        if (job := in_memory.get(key)) is not None:
            is_running, work = job.is_running, _work(job)
            if (result := work.result) is None or not (is_running or work.save_error):
                st.rerun()  # the job has just ended
            if work.save_error is not None:
                st.warning(text.message(work.save_error))
            return key, result, job if is_running else None
        item = SavedItem(self.kind, key)
        try:
            version = key, item.changed, item.size
            return key, forms.session_cached(f"{self.name}_loaded", version, lambda: self.read(item)), None
        except InputError as problem:
            if not self.built_in:
                raise
            text.error(InputError(f"{problem} The built-in {self.label.lower()} is shown instead."))
            return (key := list(self.built_in)[-1]), self.load(key), None

    def _jobs(self) -> list[Job[Any]]:
        """Return the jobs, oldest first, after removing those whose results are safely on disk."""
        slot = slot_of(self.name)
        ended = [job for job in slot.jobs() if not job.is_running and job.error is None]
        slot.remove(*(job for job in ended if _work(job).result is not None and not _is_unsaved(job)))
        return slot.jobs()

    def _in_memory(self) -> dict[str, Job[Any]]:
        """Return the jobs that have a result which the disk does not hold whole, by the run's key."""
        jobs = [job for job in self._jobs() if job.is_running or _is_unsaved(job)]
        return {_work(job).key: job for job in jobs if _work(job).result is not None}

    def _choose_awaited(self) -> bool:
        """Choose the run that this tab started or saw running, if it now has a result. Return whether it had."""
        state, awaited = st.session_state, f"{self.name}_awaited"
        for job in self._jobs():
            if job.is_running and _work(job).result is None:
                state[awaited] = job.work
        if awaited not in state or state[awaited].result is None:
            return False
        choose(self.name, state.pop(awaited).key)
        return True


def _work(job: Job[Any]) -> AutosavedWork[Any]:
    return cast(AutosavedWork[Any], job.work)


def _is_unsaved(job: Job[Any]) -> bool:
    return _work(job).result is not None and _work(job).save_error is not None
