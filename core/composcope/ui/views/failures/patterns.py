"""The Failures page's other tabs, and what a found attribute changed."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from composcope.analysis.models.catalogue import FUNCTIONS, MODELS
from composcope.errors import counted
from composcope.evaluation import neighbours
from composcope.evaluation.evaluation import Evaluation
from composcope.export.display import number
from composcope.figures import failures
from composcope.ui.page import View
from composcope.ui.shell.marks import Marks
from composcope.ui.views.failures import entity, explorer
from composcope.ui.widgets import display, text


def found_attributes(view: View, marks: Marks) -> None:
    """Drawn before the result is asked for, so that an attribute which broke the analysis can be undone."""
    if not marks.found:
        return
    latest = marks.found[-1]
    with st.container(border=True, key="found"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"New attribute **{text.literal(latest.name)}**, for {counted(len(latest.ids), 'entity', 'entities')}. "
                "It was found in these data, so the gain and the p-values are optimistic. "
                "The figures are of the paper's sum; a function of the parts takes no notice of attributes."
            )
            st.button("Undo", icon=":material/undo:", on_click=marks.undo_found)
        view = replace(view, settings=replace(view.settings, residuals_of="additive"))
        earlier = replace(view, filter=replace(view.filter, found=view.filter.found[:-1]))
        results = [each.result(with_shuffles=False) for each in (earlier, view)]
        if all(result.is_testable for result in results):
            with st.container(horizontal=True):
                for name, row in neighbours.before_and_after(results[0], results[1], latest.ids).iterrows():
                    st.metric(name, f"{number(row['Before'])} → {number(row['After'])}")


@st.fragment
def combinations(result: Evaluation, marks: Marks, key: str) -> None:
    is_of_parts = result.run.residual_model in FUNCTIONS
    if is_of_parts and result.run.residuals.design.sizes.max() == 1:
        st.info(
            "A function of the parts predicts each whole on its own, and no two entities have the same parts. "
            "To see combinations of labels, choose a model of the labels above."
        )
        return
    table = result.diagnosis.combinations.head(explorer.MOST_ROWS)
    shown = table[["attributes", "surprise", "cause", "size", "cosine", "l2", "rank", "leverage"]]
    if is_of_parts:
        examples = pd.Series(result.study.labels, result.study.ids)[table["id"]].to_numpy()
        shown = shown.assign(attributes=examples).rename(columns={"attributes": "whole"}).drop(columns="leverage")
    display.selectable_table(
        shown.rename(columns=str.capitalize), table["id"], entity.select, key=f"rows:{key}", height=318
    )
    row = "the mean of the entities with the same parts" if is_of_parts else "a combination's mean"
    st.caption(f"Each row is {row}, with its members' commonest cause. Click to open its worst member.")
    entities = result.diagnosis.entities.dropna(subset="l2")
    entity.show(result, entity.selected_row(entities, entities[entities["id"] == table["id"].iloc[0]]), marks, key)


def clusters(result: Evaluation, marks: Marks, key: str) -> None:
    diagnosis = result.diagnosis
    if diagnosis.clusters.empty:
        st.info("No group of entities misses in a shared direction, so nothing points to a missing attribute.")
        return
    lacks = "something that its parts lack" if diagnosis.model in FUNCTIONS else "an attribute that is not listed"
    st.caption(f"Each group misses in one direction, as if it had {lacks}.")
    columns = st.columns(2)
    for position, cluster in enumerate(diagnosis.clusters.itertuples()):
        members = diagnosis.entities[diagnosis.entities["id"].isin(cluster.ids)]
        with columns[position % 2].container(border=True):
            st.markdown(
                f"**{text.literal(cluster.name)}** · {cluster.entities:,} entities in "
                f"{counted(cluster.combinations, 'combination')}"
            )
            st.text("\n".join(label[:140] for label in members.get("text", members["id"])[:3]))
            with st.container(horizontal=True):
                st.button(
                    "Make an attribute",
                    key=f"make:{position}",
                    on_click=marks.add_found,
                    args=(cluster.name, cluster.ids),
                )
                st.button("List them", key=f"list:{position}", on_click=_list_entities, args=(key, cluster.ids))


def _list_entities(key: str, ids: list[str]) -> None:
    explorer.choose_many(key, ids)
    st.session_state["failures_tab"] = "Entities"


def attributes(result: Evaluation) -> None:
    names, found = result.study.attribute_names, result.diagnosis.causes.interactions.found
    named = "; ".join(f"{names[each.pair[0]]} with {names[each.pair[1]]}" for each in found)
    model = result.diagnosis.model
    are_pairs_sought = model in MODELS and MODELS[model].is_sum
    if not are_pairs_sought:
        st.markdown("Pairs that depart from their sum are sought only under a sum of the labels. Choose one above.")
    else:
        st.markdown(
            text.literal(f"Pairs that depart from their sum: {named}." if found else "No pair departs from its sum.")
        )
    left, right = st.columns([2, 3])
    with left:
        reading = "The mean surprise of the entities with each attribute, worst at the top. 1 is what noise gives."
        display.chart(failures.by_attribute(result), reading, key="by_attribute")
    if not are_pairs_sought:
        return
    with right:
        reading = (
            "The error that a pair's own vector would remove, in multiples of chance. Blank pairs cannot be tested."
        )
        display.chart(failures.interactions(result), reading, key="interactions")


def flagged(result: Evaluation, marks: Marks) -> None:
    table = result.diagnosis.entities
    rows = table[table["id"].isin(marks.flags)]
    if rows.empty:
        st.info("Nothing is flagged yet. Each entity has a Flag button beside its scores.")
        return
    shown = {"Entity": rows.get("text", rows["id"]), "Note": rows["id"].map(marks.flags), "Cause": rows["cause"]}
    display.table(pd.DataFrame(shown), wide=("Entity", "Note"))
    explorer.download(rows, marks, "Export the flagged entities")
