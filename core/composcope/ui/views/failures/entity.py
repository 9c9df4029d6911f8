"""Show one entity that was opened from a table or a chart."""

from textwrap import shorten

import pandas as pd
import streamlit as st

from composcope.analysis.models.catalogue import FUNCTIONS
from composcope.display import number
from composcope.evaluation import entity_details
from composcope.evaluation.evaluation import Evaluation
from composcope.sections.captions import about_image
from composcope.sections.failures import CAUSE_TITLES
from composcope.serving.cache import cached_on_fit
from composcope.study import Study, marked
from composcope.ui.shell import links, studies
from composcope.ui.shell.annotations import Annotations
from composcope.ui.views.failures import breakdown, names, wording
from composcope.ui.widgets import display, text

MAX_MEMBERS = 500


def select(entity_id: str) -> None:
    st.session_state["entity"] = entity_id


def forget() -> None:
    st.session_state.pop("entity", None)
    links.write_entity(None)


def close_if_missing(study: Study) -> None:
    """Close the open entity if this study lacks its id, or has another text under that id."""
    state = st.session_state
    chosen, (last, label) = state.get("entity"), state.get("entity_shown", (None, None))
    labels = study.labels[study.ids == chosen]
    if not len(labels) or (chosen == last and labels[0] != label):
        forget()


def selected_row(table: pd.DataFrame, shown: pd.DataFrame) -> pd.Series:
    """Return the row of the chosen entity if the study has it, or else the first row that is shown."""
    chosen = table[table["id"] == st.session_state.get("entity")]
    return (chosen if len(chosen) else shown if len(shown) else table).iloc[0]


def show(result: Evaluation, row: pd.Series, marks: Annotations, key: str) -> None:
    entity = int(row.name)
    st.session_state["entity_shown"] = row["id"], result.study.labels[entity]
    links.write_entity(row["id"] if row["id"] == st.session_state.get("entity") else None)
    quoted, words = marked.shown(result.study, entity)
    name = "" if row["id"] == quoted else f" · {'id ' if result.study.has_ids else ''}{row['id']}"
    text.quote(quoted, f"{row['attributes']}{name}", marks=words, image=result.study.thumbnails([row["id"]])[0])
    if result.study.captions is not None:
        st.markdown(text.literal(about_image(result.study.captions, entity)))
    has_picture, is_of_parts = (
        names.show(result, entity, names.current_namer(result)),
        result.residual_model in FUNCTIONS,
    )
    left, right = st.columns([6, 1], vertical_alignment="center")
    left.markdown(f"**{CAUSE_TITLES[row['cause']]}.** {text.literal(row['evidence'])}")
    with right:
        _flag(marks, row["id"], result.study.labels[entity])
    if not (has_picture or is_of_parts):
        breakdown.label_picture(result, entity)
    if result.study.texts is not None and marked.contexts(result.study) is None:  # rewording encodes a text alone
        wording.explore(result, entity, key)
    _surroundings(result, entity, f"{key}:{entity}", "parts" if is_of_parts else "attributes")
    with st.expander("Details of the prediction", key="entity_details"):
        _scores(result, row)
        if has_picture and not is_of_parts:
            breakdown.label_picture(result, entity)
        (breakdown.of_parts if is_of_parts else breakdown.of_labels)(result, entity, select, f"{key}:{entity}")
        breakdown.unnamed_content(result, entity)


def _scores(result: Evaluation, row: pd.Series) -> None:
    design = result.misses.design
    rank = result.misses.rank_of(int(design.row_of[row.name]))
    unit = "combination" if design.is_grouped and result.residual_model not in FUNCTIONS else "vector"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.metric("Surprise", number(row["surprise"], 2), help="The squared error over what is expected. 1 is usual.")
        st.metric("Cosine", number(row["cosine"]), help="Between this embedding and its held-out prediction.")
        st.metric("Squared error", number(row["l2"]))
        st.metric(f"Rank of its {unit}", f"{rank:g} of {design.rows:,}", help="Among all, by cosine to the prediction.")
        if pd.notna(row["leverage"]):
            st.metric("Leverage", number(row["leverage"], 2), help="At 1, the other rows cannot determine this one.")


def _flag(marks: Annotations, entity_id: str, label: str) -> None:
    item = f"{studies.current_key()}:{entity_id}"  # so that a late click or an unsaved note cannot reach another
    is_flagged, field = entity_id in marks.flags, f"note:{item}"
    popover = st.popover("Flagged" if is_flagged else "Flag", icon=":material/flag:", key=f"flag_box:{item}")
    with popover, st.form(f"flag:{item}", border=False):
        st.caption(text.literal(shorten(label, 90, placeholder="…")))
        st.text_area("Note", marks.flags.get(entity_id, ""), key=field)
        with st.container(horizontal=True):
            st.form_submit_button(
                "Save flag", on_click=lambda: marks.flags.update({entity_id: st.session_state[field]})
            )
            st.form_submit_button("Remove", on_click=marks.unflag, args=(entity_id,), disabled=not is_flagged)


def _surroundings(result: Evaluation, entity: int, key: str, shared: str) -> None:
    others = entity_details.same_combination(result, entity)
    left, right = st.columns(2)
    with left:
        st.markdown("**Others that fail the same way**")
        alike = cached_on_fit(result, "failing alike", entity_details.failing_alike, entity)
        shown = alike[["cosine", "entity"]].rename(columns=str.capitalize)
        display.selectable_table(shown, alike["id"], select, key=f"alike:{key}", study=result.study)
    if others.empty:
        return
    with right:
        st.markdown(f"**Others with the same {shared}** ({len(others):,})")
        others = others.head(MAX_MEMBERS)
        shown = pd.DataFrame({"Surprise": others["surprise"], "Entity": others.get("text", others["id"])})
        display.selectable_table(shown, others["id"], select, key=f"members:{key}", study=result.study, height=213)
