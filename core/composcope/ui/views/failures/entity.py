"""One entity, opened from a table or a chart."""

import pandas as pd
import streamlit as st

from composcope.evaluation import neighbours
from composcope.evaluation.evaluation import Evaluation
from composcope.export.display import number
from composcope.figures import failures
from composcope.serving.cache import once_for_any_k
from composcope.ui.shell.marks import Marks
from composcope.ui.views.failures import wording
from composcope.ui.widgets import display, text

MOST_MEMBERS = 500


def select(entity_id: str) -> None:
    st.session_state["entity"] = entity_id
    if st.session_state.get("is_linkable"):  # a fragment's run does not reach the code that writes the link
        st.query_params["entity"] = entity_id


def selected_row(table: pd.DataFrame, shown: pd.DataFrame) -> pd.Series:
    """The chosen entity if this study has it, else the first of those shown."""
    chosen = table[table["id"] == st.session_state.get("entity")]
    return (chosen if len(chosen) else shown if len(shown) else table).iloc[0]


def show(result: Evaluation, row: pd.Series, marks: Marks, key: str) -> None:
    run, entity = result.run, int(row.name)
    text.quote(row.get("text", row["id"]), f"{row['attributes']} · id {row['id']}")
    st.markdown(f"**{row['cause'].capitalize()}.** {text.literal(row['evidence'])}")
    rank = run.residuals.rank_of(int(run.design.row_of[entity]))
    unit = "combination" if run.design.is_grouped else "vector"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.metric("Surprise", number(row["surprise"], 2), help="The squared error over what is expected. 1 is usual.")
        st.metric("Cosine", number(row["cosine"]), help="Between this embedding and its held-out prediction.")
        st.metric("Squared error", number(row["l2"]))
        st.metric(
            f"Rank of its {unit}", f"{rank:g} of {run.design.rows:,}", help="Among all, by cosine to the prediction."
        )
        st.metric("Leverage", number(row["leverage"], 2), help="At 1, the other rows cannot determine this one.")
        _flag(marks, row["id"])
    _anatomy(result, entity)
    if result.study.texts is not None:
        wording.explore(result, entity, key)
    _surroundings(result, entity, f"{key}:{entity}")


def _flag(marks: Marks, entity_id: str) -> None:
    is_flagged, field = entity_id in marks.flags, f"note:{entity_id}"
    with st.popover("Flagged" if is_flagged else "Flag", icon=":material/flag:"), st.form("flag", border=False):
        st.text_area("Note", marks.flags.get(entity_id, ""), key=field)
        with st.container(horizontal=True):
            st.form_submit_button(
                "Save flag", on_click=lambda: marks.flags.update({entity_id: st.session_state[field]})
            )
            st.form_submit_button("Remove", on_click=marks.unflag, args=(entity_id,), disabled=not is_flagged)


def _anatomy(result: Evaluation, entity: int) -> None:
    anatomy, names = result.anatomy(entity), result.study.attribute_names
    left, right = st.columns(2)
    with left:
        reading = "The attribute vectors laid head to tail. The dashed gap to the real vector is at its true length."
        display.chart(
            once_for_any_k(result, "head to tail", failures.head_to_tail, entity), reading, key="head_to_tail"
        )
    with right:
        shares = pd.DataFrame({"Attribute": [names[j] for j in anatomy.present], "Share": anatomy.shares})
        bar = st.column_config.ProgressColumn(
            "Share of the prediction", format="percent", min_value=0, max_value=1, color="blue"
        )
        display.table(shares.nlargest(6, "Share").round(2), column_config={"Share": bar})
        if result.run.design.sizes[result.run.design.row_of[entity]] > 1:
            st.markdown(
                f"**Wording** accounts for {anatomy.wording_share:.0%} of the miss: the distance from its "
                f"combination's mean. The **combination**'s own miss accounts for {1 - anatomy.wording_share:.0%}."
            )
        else:
            st.markdown("It is alone in its row, so its wording cannot be told from its combination.")
        if (flip := anatomy.best_flip()) is None:
            st.markdown("**Labels.** No single attribute, added or removed, would help.")
        else:
            action = "Removing" if anatomy.attributes[flip[0]] else "Adding"
            st.markdown(
                f"**Labels.** {action} *{text.literal(names[flip[0]])}* would help most, and cut the squared error "
                f"by {flip[1]:.0%}. A large cut suggests a wrong label."
            )


def _surroundings(result: Evaluation, entity: int, key: str) -> None:
    st.markdown("**What the prediction retrieves**")
    found = once_for_any_k(result, "retrieved", neighbours.retrieved, entity)
    shown = found.assign(attributes=found["attributes"] + found["is_own"].map({True: "  ✓ its own", False: ""}))
    shown = shown[["cosine", "attributes", "example"]].rename(columns=str.capitalize)
    display.selectable_table(shown, found["id"], select, key=f"retrieved:{key}")

    left, right = st.columns(2)
    with left:
        st.markdown("**Others that fail the same way**")
        alike = once_for_any_k(result, "failing alike", neighbours.failing_alike, entity)
        shown = alike[["cosine", "entity"]].rename(columns=str.capitalize)
        display.selectable_table(shown, alike["id"], select, key=f"alike:{key}")
    with right:
        others = neighbours.same_combination(result, entity)
        st.markdown(f"**Others with the same attributes** ({len(others):,})")
        others = others.head(MOST_MEMBERS)
        shown = pd.DataFrame({"Surprise": others["surprise"], "Entity": others.get("text", others["id"])})
        display.selectable_table(shown, others["id"], select, key=f"members:{key}", height=213)
