"""Turn selected entities into a new attribute, and show what the latest such attribute changed."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from composcope.display import number
from composcope.errors import pluralise
from composcope.evaluation import entity_details
from composcope.ui.page import View
from composcope.ui.shell.annotations import Annotations
from composcope.ui.widgets import text

IN_BANNER = "found_in_banner"


def make_button(marks: Annotations, ids: list[str], name: Callable[[], str], *, key: str, obstacle: str = "") -> None:
    """Draw the button that makes an attribute. Change `key` with `ids`, so a late click cannot act on other ids."""
    if any(set(each.ids) == set(ids) for each in marks.found):
        obstacle = "These entities already have an attribute of their own."
    make = _ignoring_double_click(marks, lambda: marks.add_found(name(), ids))
    st.button("Make an attribute", key=f"make:{key}", on_click=make, disabled=bool(obstacle), help=obstacle or None)
    if marks.found != st.session_state[IN_BANNER]:  # a double click can lose the button's own value
        st.rerun()  # the whole page, not just a fragment


def _ignoring_double_click(marks: Annotations, change: Callable[[], None]) -> Callable[[], None]:
    """Wrap a callback so that the second click of a double click does nothing."""
    drawn_with = list(marks.found)
    return lambda: change() if list(marks.found) == drawn_with else None


def banner(view: View, marks: Annotations) -> None:
    """List the new attributes, with Undo. Call this before the analysis, so one that breaks it can be undone."""
    st.session_state[IN_BANNER] = list(marks.found)
    if not marks.found:
        return
    *others, latest = marks.found
    with st.container(border=True, key="found"):
        for each in others:  # these lines also move Undo, so that a double click does not undo twice
            st.markdown(
                f"Attribute **{text.literal(each.name)}**, for {pluralise(len(each.ids), 'entity', 'entities')}."
            )
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"New attribute **{text.literal(latest.name)}**, for "
                f"{pluralise(len(latest.ids), 'entity', 'entities')}. "
                "It was found in these data, so the gain and the p-values are optimistic. "
                "The figures are of the tuned sum; a function of the parts takes no notice of attributes."
            )
            st.button(
                "Undo",
                key=f"undo:{latest.name}",
                icon=":material/undo:",
                on_click=_ignoring_double_click(marks, marks.undo_found),
            )
        view = replace(view, settings=replace(view.settings, residuals_of="tuned"))
        earlier = replace(view, filter=replace(view.filter, found=view.filter.found[:-1]))
        results = [each.result(with_shuffles=False) for each in (earlier, view)]
        if all(result.is_testable for result in results):
            with st.container(horizontal=True):
                for name, row in entity_details.before_and_after(results[0], results[1], latest.ids).iterrows():
                    st.metric(name, f"{number(row['Before'])} → {number(row['After'])}")
