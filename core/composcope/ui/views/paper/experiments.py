"""Run the papers' experiments, and sum up how far their results agree with the published ones."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from html import escape

import pandas as pd
import streamlit as st

from composcope.datasets.word_vectors import GOOGLE_NEWS, vectors_at_hand
from composcope.errors import InputError, pluralise
from composcope.progress import Progress
from composcope.reproduce import EXPERIMENTS, Experiment
from composcope.reproduce.comparison import Verdict, in_words, shown, tally, verdicts, why_differing
from composcope.reproduce.published import PAPERS, published_results
from composcope.reproduce.recorded import Measured, recorded
from composcope.reproduce.registry import VECTORS
from composcope.serving.autosave import AutosavedWork
from composcope.ui.views.paper import results
from composcope.ui.views.paper.results import ShownRun
from composcope.ui.views.runs import Runs
from composcope.ui.widgets import display, forms, text
from composcope.ui.widgets.forms import draft

KIND, FILE = "paper", "run.json"
RECORDED = "recorded"  # the key of the project's own run
HEADINGS = ("Experiment", "Run", "✓ Agree", "≈ Roughly", "≠ Differ", "○ Not comparable")
COUNTED: tuple[Verdict, ...] = ("agrees", "agrees roughly", "differs", "not comparable")


@dataclass(eq=False)
class ExperimentWork(AutosavedWork[Measured]):
    experiment: Experiment
    options: dict[str, str]

    def __call__(self, progress: Progress) -> Measured:
        experiment = self.experiment
        result = Measured(experiment.key, self.options, experiment.run(progress, download=True, **self.options))
        content = result.to_bytes()
        self.key = f"{experiment.key}-{sha256(content).hexdigest()[:16]}"  # so that identical runs are one item
        title = f"{experiment.title}, {datetime.now().astimezone():%d %b %H:%M:%S}"
        return self.finish(result, KIND, title, FILE, lambda stream: stream.write(content))


def runs_of(experiment: Experiment) -> Runs[Measured]:
    run = recorded(experiment.key)
    built_in = {} if run is None else {RECORDED: ("Recorded by the project", lambda: run)}
    return Runs(KIND, lambda item: item.read(FILE, Measured.read), built_in, prefix=f"{experiment.key}-")


def first_tab() -> str:
    """Return the title of an experiment that is running, so that a reload shows its progress, or else of the first."""
    running = (each for each in EXPERIMENTS.values() if runs_of(each).is_running)
    return next(running, next(iter(EXPERIMENTS.values()))).title


def section(experiment: Experiment, *, is_open: bool) -> ShownRun | None:
    """Draw an experiment's tab, and return the run that it shows. Charts are slow, so only the open tab has them."""
    key = experiment.key
    papers = [title for title, contents in PAPERS.items() if any(each.experiment == key for each in contents)]
    st.caption(text.literal(f"Published in: {'; '.join(papers)}."))
    runs = runs_of(experiment)
    _controls(experiment, runs)
    runs.watch()
    view = _pick_run(runs)
    if view is not None:
        st.caption(results.LEGEND)
    last = {(each.page, each.study): each for each in published_results(key)}  # the same link is drawn only once
    for published in published_results(key):
        results.published_result(published, view, with_figures=is_open, with_link=published in last.values())
    printed = {value.name for published in published_results(key) for value in published.values}
    if view is not None and (unprinted := [row for row in view.run.rows if row.name not in printed]):
        with st.expander(f"{pluralise(len(unprinted), f'{view.heading.lower()} value')} that the paper does not print"):
            lines = [(in_words(key, row), shown(row.measured), row.note) for row in unprinted]
            display.table(pd.DataFrame(lines, columns=["What", view.heading, "Note"]), wide=("Note",))
    return view


def _pick_run(runs: Runs[Measured]) -> ShownRun | None:
    """Draw the picker and say where the chosen run's values come from. Return None if there is no run to show."""
    if not (titles := runs.titles()):
        return None
    try:
        key, run, _ = runs.pick()
    except InputError as problem:
        text.error(problem)
        return None
    settings = text.literal(run.settings)
    if key == RECORDED:
        st.markdown(f"**Recorded** values were measured by the project, with {settings}. None is from this computer.")
    else:
        st.markdown(f"Measured values are from **{text.literal(titles.get(key, 'your run'))}**, with {settings}.")
    return ShownRun(run, is_recorded=key == RECORDED)


def _controls(experiment: Experiment, runs: Runs[Measured]) -> None:
    if text.closed_in_class("Running an experiment"):
        return
    key = experiment.key
    left, right = st.columns(2)
    with right:
        st.caption(f"{text.literal(experiment.about)} In a terminal: `composcope reproduce {key}`")
        entered = {
            option.name: st.text_input(
                option.title or option.name.capitalize(),
                help=option.help,
                placeholder="Default",
                **draft(f"{key}_{option.name}"),
            ).strip()
            for option in experiment.options
        }
    options = {name: value for name, value in entered.items() if value}
    if VECTORS in experiment.options and VECTORS.name not in options and (path := vectors_at_hand()) is not None:
        options[VECTORS.name] = str(path)  # so that the result names them
    lacks_vectors = VECTORS in experiment.options and VECTORS.name not in options
    with left:
        is_disabled = runs.is_running or lacks_vectors
        if forms.consent_button(experiment.needs, "Run", key=f"run_{key}", disabled=is_disabled):
            runs.start(options, ExperimentWork(experiment, options, title=experiment.title))
            st.rerun()
        if lacks_vectors:
            st.caption(f"No word vectors are on this computer. Under **Vectors**, name a file, or `{GOOGLE_NEWS}`.")


def agreement_sentence(views: Mapping[str, ShownRun]) -> str:
    total = sum((tally(published_results(key), view.run.by_name) for key, view in views.items()), Counter[Verdict]())
    kinds = {
        view.is_recorded: "the project's recorded runs" if view.is_recorded else "your runs" for view in views.values()
    }
    if not kinds:
        return "Here are the two papers' values, as published. Run an experiment to set your own beside them."
    return (
        f"In {' and '.join(kinds.values())}, {pluralise(total['agrees'], 'value agrees', 'values agree')} with the "
        f"papers and {total['agrees roughly']} more roughly, {pluralise(total['differs'], 'differs', 'differ')}, and "
        f"{pluralise(total['not comparable'], 'is', 'are')} not comparable."
    )


def agreement_table(views: Mapping[str, ShownRun]) -> str:
    """Return an HTML table that counts, for each experiment, the values that agree and those that differ."""
    lines = []
    for key, view in views.items():
        measured, published = view.run.by_name, published_results(key)
        counts = tally(published, measured)
        unlike = " ".join(filter(None, dict.fromkeys(measured[name].unlike for name in verdicts(published, measured))))
        reasons = [f"≠ {reason}" for reason in why_differing(published, measured)] + [f"○ {unlike}"] * bool(unlike)
        numbers = "".join(
            f'<td data-heading="{heading}">{counts[verdict]}</td>'
            for heading, verdict in zip(HEADINGS[2:], COUNTED, strict=True)
        )
        lines.append(
            f"<tr><th>{EXPERIMENTS[key].title}</th><td>{'Recorded' if view.is_recorded else 'Yours'}</td>{numbers}"
            f'<td class="why">{"<br>".join(map(escape, reasons))}</td></tr>'
        )
    head = "".join(f"<th>{heading}</th>" for heading in (*HEADINGS, "Why"))
    body = f'<thead><tr class="sides">{head}</tr></thead><tbody>{"".join(lines)}</tbody>'
    return f'<div class="exhibit outcome"><table>{body}</table></div>'
