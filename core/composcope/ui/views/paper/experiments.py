"""Running the papers' experiments from the Paper page."""

from collections import Counter
from collections.abc import Mapping
from html import escape

import pandas as pd
import streamlit as st

from composcope.datasets.word_vectors import GOOGLE_NEWS, vectors_at_hand
from composcope.errors import pluralise
from composcope.reproduce import EXPERIMENTS, Experiment
from composcope.reproduce.comparison import Verdict, in_words, shown, tally, verdicts, why_differing
from composcope.reproduce.published import PAPERS, published_results
from composcope.reproduce.registry import VECTORS
from composcope.ui.views.paper import results, runs
from composcope.ui.views.paper.runs import InView
from composcope.ui.widgets import display, forms, text
from composcope.ui.widgets.forms import draft

HEADINGS = ("Experiment", "Run", "✓ Agree", "≈ Roughly", "≠ Differ", "○ Not comparable")
COUNTED: tuple[Verdict, ...] = ("agrees", "agrees roughly", "differs", "not comparable")


def section(experiment: Experiment, *, is_open: bool) -> InView | None:
    """Returns the run that it shows. Charts are slow to draw, so only the open tab has them."""
    key = experiment.key
    papers = [title for title, held in PAPERS.items() if any(each.experiment == key for each in held)]
    st.caption(text.literal(f"Published in: {'; '.join(papers)}."))
    _controls(experiment)
    view = runs.shown(key)
    if view is not None:
        st.caption(results.LEGEND)
    for exhibit in published_results(key):
        results.exhibit(exhibit, view, with_figures=is_open)
    placed = {value.name for exhibit in published_results(key) for value in exhibit.values}
    if view is not None and (further := [row for row in view.run.rows if row.name not in placed]):
        with st.expander(f"{pluralise(len(further), f'{view.heading.lower()} value')} that the paper does not print"):
            lines = [(in_words(key, row), shown(row.measured), row.note) for row in further]
            display.table(pd.DataFrame(lines, columns=["What", view.heading, "Note"]), wide=("Note",))
    return view


def _controls(experiment: Experiment) -> None:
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
    if VECTORS in experiment.options and VECTORS.name not in options and (found := vectors_at_hand()) is not None:
        options[VECTORS.name] = str(found)  # so that the result names them
    lacks_vectors = VECTORS in experiment.options and VECTORS.name not in options
    with left:
        is_off = runs.is_running(key) or lacks_vectors
        if forms.consent_button(experiment.needs, "Run", key=f"run_{key}", disabled=is_off):
            runs.start(experiment, options)
            st.rerun()
        if lacks_vectors:
            st.caption(f"No word vectors are on this computer. Under **Vectors**, name a file, or `{GOOGLE_NEWS}`.")


def agreement_sentence(views: Mapping[str, InView]) -> str:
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


def agreement_table(views: Mapping[str, InView]) -> str:
    lines = []
    for key, view in views.items():
        measured, exhibits = view.run.by_name, published_results(key)
        counts = tally(exhibits, measured)
        unlike = " ".join(filter(None, dict.fromkeys(measured[name].unlike for name in verdicts(exhibits, measured))))
        reasons = [f"≠ {reason}" for reason in why_differing(exhibits, measured)] + [f"○ {unlike}"] * bool(unlike)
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
