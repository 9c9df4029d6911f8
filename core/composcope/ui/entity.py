"""One entity, opened from a table or a chart."""

import pandas as pd
import streamlit as st

from composcope import neighbours
from composcope.export.summary import number
from composcope.result import Result, run_of
from composcope.ui import text, widgets

MOST_MEMBERS = 500


def select(entity_id: str) -> None:
    st.session_state["entity"] = entity_id


def selected_row(table: pd.DataFrame, shown: pd.DataFrame) -> pd.Series:
    """The chosen entity if this study has it, else the first of those shown."""
    chosen = table[table["id"] == st.session_state.get("entity")]
    return (chosen if len(chosen) else shown if len(shown) else table).iloc[0]


def show(result: Result, row: pd.Series, key: str) -> None:
    run, entity = run_of(result), int(row.name)
    text.quote(row.get("text", row["id"]), f"{row['attributes']} · id {row['id']}")
    rank = run.residuals.rank_of(int(run.design.row_of[entity]))
    unit = "combination" if run.design.is_grouped else "vector"
    with st.container(horizontal=True):
        st.metric("Cosine", number(row["cosine"]), help="Between this embedding and its held-out prediction.")
        st.metric("Squared error", number(row["l2"]))
        st.metric("Rank", f"{rank:g} of {run.design.rows:,}", help=f"Of the true {unit}, by cosine to the prediction.")
        st.metric("Leverage", number(row["leverage"], 2), help="At 1, the other rows cannot determine this one.")
        st.metric("Combination size", f"{row['size']:,}")

    st.markdown("**What the prediction retrieves**")
    found = neighbours.retrieved(result, entity)
    shown = found.assign(attributes=found["attributes"] + found["is_own"].map({True: "  ✓ its own", False: ""}))
    shown = shown[["cosine", "attributes", "example"]].rename(columns=str.capitalize)
    widgets.selectable_table(shown, found["id"], select, key=f"retrieved:{key}:{entity}")

    others = neighbours.same_combination(result, entity)
    st.markdown(f"**Others with the same attributes** ({len(others):,})")
    if len(others):
        others = others.head(MOST_MEMBERS)
        shown = pd.DataFrame({"Cosine": others["cosine"], "Entity": others.get("text", others["id"])})
        height = min(35 * len(shown) + 38, 250)
        widgets.selectable_table(
            shown, others["id"], select, key=f"members:{key}:{entity}", wide=("Entity",), height=height
        )
