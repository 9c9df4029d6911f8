"""The experiments' runs: started from the page, autosaved, and found again after a reload."""

from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from weakref import WeakValueDictionary

import streamlit as st

from composcope.errors import InputError
from composcope.paths import home_folder
from composcope.progress import Progress
from composcope.reproduce import Experiment
from composcope.reproduce.recorded import Measured, recorded
from composcope.serving.autosave import SavedItem, items
from composcope.serving.policy import policy
from composcope.serving.tasks import Task
from composcope.ui.widgets import display, text

KIND, FILE = "paper", "run.json"
RECORDED = "recorded"


@dataclass(frozen=True)
class InView:
    run: Measured
    is_recorded: bool = False

    @property
    def heading(self) -> str:
        return "Recorded" if self.is_recorded else "Measured"


@dataclass(eq=False)
class Attempt:
    experiment: Experiment
    options: dict[str, str]
    key: str = ""  # of its item, once it has a result
    title: str = ""
    unsaved: InputError | None = None
    task: Task[Measured] = field(init=False)

    def __post_init__(self) -> None:
        self.task = Task(self._work)

    def _work(self, progress: Progress) -> Measured:
        experiment = self.experiment
        found = Measured(experiment.key, self.options, experiment.run(progress, download=True, **self.options))
        content = found.to_bytes()
        self.key = f"{experiment.key}-{sha256(content).hexdigest()[:16]}"
        self.title = f"{experiment.title}, {datetime.now().astimezone():%d %b %H:%M:%S}"
        try:
            SavedItem(KIND, self.key).keep(self.title, FILE, lambda stream: stream.write(content))
        except InputError as problem:
            self.unsaved = problem
        return found


_started: WeakValueDictionary[tuple[Path, str], Attempt] = WeakValueDictionary()  # held by its thread while it runs


def start(experiment: Experiment, options: dict[str, str]) -> None:
    _attempts()[experiment.key] = _started[home_folder(), experiment.key] = Attempt(experiment, options)


def is_running(key: str) -> bool:
    """A reloaded page takes up the run that an earlier one began."""
    attempt = _started.get((home_folder(), key)) if policy().trusts_visitors else None
    if attempt is None or not attempt.task.is_running:
        return False
    _attempts()[key] = attempt
    return True


def shown(key: str) -> InView | None:
    """Draw the progress and the picker, and return the chosen result. A run that fails leaves it as it was."""
    state, choice = st.session_state, f"paper_run_{key}"
    unsaved: dict[str, tuple[Attempt, Measured]] = state.setdefault(f"paper_unsaved_{key}", {})
    attempt = _attempts().get(key)
    if attempt is not None and (found := display.watch(attempt.task, key=f"experiment_{key}")) is not None:
        state[choice] = _attempts().pop(key).key
        if attempt.unsaved is not None:
            unsaved[attempt.key] = attempt, found
    ours = recorded(key)
    titles = {RECORDED: "Recorded by the project"} if ours else {}
    titles |= {item.key: item.title for item in items(KIND) if item.key.startswith(f"{key}-")}
    titles |= {name: each.title for name, (each, _) in unsaved.items()}
    if not titles:
        return None
    chosen = display.pick("Run", titles, list(titles)[-1], key=choice, width=460)
    if ours is not None and chosen == RECORDED:
        settings = text.literal(ours.settings)
        st.markdown(f"**Recorded** values were measured by the project, with {settings}. None is from this computer.")
        return InView(ours, is_recorded=True)
    if chosen in unsaved:
        attempt, found = unsaved[chosen]
        text.error(InputError(attempt.unsaved))
    else:
        try:
            found = SavedItem(KIND, chosen).read(FILE, Measured.read)
        except InputError as damage:
            text.error(damage)
            return None
    st.markdown(f"Measured values are from **{text.literal(titles[chosen])}**, with {text.literal(found.settings)}.")
    return InView(found)


def _attempts() -> dict[str, Attempt]:
    return st.session_state.setdefault("experiments", {})
