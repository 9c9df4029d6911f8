"""The Failures page's other tabs."""

from functools import partial
from textwrap import shorten

import pandas as pd
import streamlit as st

from composcope.analysis.models.catalogue import FUNCTIONS, MODELS
from composcope.errors import InputError, pluralise
from composcope.evaluation.evaluation import Evaluation
from composcope.export.names import file_name
from composcope.figures import style
from composcope.sections import against, failures
from composcope.sections.against import READING, surprise_by
from composcope.sections.explanations import named_clusters
from composcope.sections.split import miss_table
from composcope.serving.cache import cached_on_fit
from composcope.study import Study
from composcope.ui.shell import studies
from composcope.ui.shell.annotations import Annotations
from composcope.ui.views.failures import derived, entity, explorer, names
from composcope.ui.widgets import display, text
from composcope.ui.widgets.forms import draft, draft_with_default


@st.fragment
def combinations(result: Evaluation, marks: Annotations, key: str) -> None:
    is_of_parts = result.residual_model in FUNCTIONS
    if is_of_parts and result.misses.design.sizes.max() == 1:
        st.info(
            "A function of the parts predicts each whole on its own, and no two entities are the same whole. "
            "To see combinations of labels, choose a model of the labels above."
        )
        return
    table = result.diagnosis.combinations.head(explorer.MAX_ROWS)
    shown = table[["attributes", "surprise", "cause", "size", "cosine"]].assign(cause=failures.in_words(table["cause"]))
    if is_of_parts:
        examples = pd.Series(result.study.labels, result.study.ids)[table["id"]].to_numpy()
        shown = shown.assign(attributes=examples).rename(columns={"attributes": "whole"})
    entities = result.diagnosis.entities.dropna(subset="l2")
    chosen = entity.selected_row(entities, entities[entities["id"] == table["id"].iloc[0]])
    row_of = pd.Series(result.misses.design.row_of, result.study.ids)
    own_row = table["id"][row_of[table["id"]].to_numpy() == row_of[chosen["id"]]]
    display.selectable_table(
        shown.rename(columns=str.capitalize),
        table["id"],
        entity.select,
        key=f"rows:{key}",
        study=result.study,
        opened=next(iter(own_row), chosen["id"]),
        height=318,
    )
    row = "the mean of the entities that are one whole" if is_of_parts else "a combination's mean"
    st.caption(f"Each row is {row}, with its members' commonest cause. Click to open its worst member.")
    entity.show(result, chosen, marks, key)


def clusters(result: Evaluation, marks: Annotations, key: str) -> None:
    diagnosis = result.diagnosis
    if diagnosis.clusters.empty:
        st.info("No group of entities misses in a shared direction, so nothing points to a missing attribute.")
        return
    lacks = "something that its parts lack" if diagnosis.model in FUNCTIONS else "an attribute that is not listed"
    st.caption(f"Each group misses in one direction, as if it had {lacks}.")
    columns = st.columns(2)
    for position, cluster in enumerate(named_clusters(result, names.current_namer(result)).itertuples()):
        members = diagnosis.entities[diagnosis.entities["id"].isin(cluster.ids)]
        with columns[position % 2].container(border=True):
            st.markdown(
                f"**{text.literal(cluster.name)}** · {cluster.entities:,} entities in "
                f"{pluralise(cluster.combinations, 'combination')}"
            )
            if (adds := getattr(cluster, "towards", None)) is not None:
                named = f"Their misses point towards “{adds}”." if adds else "No word describes their miss."
                st.markdown(text.literal(named))
            st.text("\n".join(label[:140] for label in members.get("text", members["id"])[:3]))
            with st.container(horizontal=True):
                item = f"{key}:{cluster.ids[0]}"  # no entity is in two groups
                derived.make_button(marks, cluster.ids, partial(str, cluster.name), key=item)
                st.button("List them", key=f"list:{item}", on_click=_list_entities, args=(key, cluster.ids))


def _list_entities(key: str, ids: list[str]) -> None:
    explorer.narrow_to(key, ids)
    st.session_state["failures_tab"] = "Entities"


def attributes(result: Evaluation) -> None:
    labels, pairs = result.study.attribute_names, result.diagnosis.causes.interactions.found
    named = "; ".join(f"{labels[each.pair[0]]} with {labels[each.pair[1]]}" for each in pairs)
    model = result.diagnosis.model
    is_sum = model in MODELS and MODELS[model].is_sum
    are_pairs_sought = is_sum and len(result.diagnosis.causes.interactions.pairs) > 0
    if is_sum and not are_pairs_sought:
        st.markdown(
            "No pair of attributes can be tested, since none occurs often enough to tell it from one odd entity."
        )
    elif not is_sum:
        st.markdown("Pairs that depart from their sum are sought only under a sum of the labels. Choose one above.")
    else:
        st.markdown(
            text.literal(f"Pairs that depart from their sum: {named}." if pairs else "No pair departs from its sum.")
        )
    left, right = st.columns([2, 3])
    with left:
        reading = "The mean surprise of the entities with each attribute, worst at the top. 1 is what noise gives."
        display.chart(failures.by_attribute(result), reading, key="by_attribute")
    if not are_pairs_sought:
        return
    with right:
        display.chart(failures.interactions(result), failures.PAIRS_READING, key="interactions")


def split_misses(result: Evaluation, split: tuple[str, ...], key: str) -> None:
    try:
        misses = result.split_misses(*split).head(explorer.MAX_ROWS)
    except InputError as problem:
        text.error(problem)
        return
    st.markdown(text.literal(f"These are the misses of the tuned sum when it is fitted on “{split[1]}” alone."))
    chosen = entity.selected_row(misses, misses)
    rows_key = f"rows:split:{key}:{split}"
    display.selectable_table(
        miss_table(misses),
        misses["id"],
        entity.select,
        key=rows_key,
        opened=chosen["id"],
        study=result.study,
        height=318,
    )
    image, attributes = result.study.thumbnails([chosen["id"]])[0], result.study.describe_attributes(chosen.name)
    text.quote(chosen.get("text", chosen["id"]), attributes, image=image)
    lacking = " It has an attribute that no training row has, so the sum cannot supply that part." * bool(
        chosen["unseen"]
    )
    st.markdown(f"Its squared error is {chosen['surprise']:,.1f} times the median of the training rows.{lacking}")
    st.button(
        "Open it in the fit to all rows", key="open_in_all_rows", on_click=_open_among_entities, args=(chosen["id"],)
    )


def _open_among_entities(entity_id: str) -> None:
    entity.select(entity_id)
    st.session_state["failures_tab"] = "Entities"


def flagged(result: Evaluation, marks: Annotations, whole: Study, key: str) -> None:
    rows = failures.flagged_rows(explorer.named_table(result), whole, marks.flags)
    if rows.empty:
        st.info("Nothing is flagged yet. Each entity has a Flag button beside its scores.")
        return
    chosen, labels = entity.selected_row(rows, rows), rows.get("text", rows["id"])
    shown = pd.DataFrame(
        {"Entity": labels, "Note": rows["id"].map(dict(marks.flags)), "Cause": failures.in_words(rows["cause"])}
    )
    table_key = f"rows:flagged:{key}:{hash(tuple(rows['id']))}"
    display.selectable_table(shown, rows["id"], entity.select, key=table_key, opened=chosen["id"], study=whole)
    if hidden := int(rows["cause"].eq(failures.HIDDEN).sum()):
        st.caption(f"The sidebar's filter hides {hidden:,} of these from the analysis. The export has them, unscored.")
    with st.container(horizontal=True):
        explorer.download(rows, marks, "Export the flagged entities", file_name(whole, "flagged.csv"))
        label = f"Unflag {text.literal(shorten(labels[chosen.name], 40, placeholder='…'))}"
        st.button(
            label, key=f"unflag:{chosen['id']}", icon=":material/close:", on_click=marks.unflag, args=(chosen["id"],)
        )
    if pd.notna(chosen["l2"]):
        scored = result.diagnosis.entities
        entity.show(result, scored[scored["id"] == chosen["id"]].iloc[0], marks, key)


@st.fragment
def against_column(result: Evaluation) -> None:
    st.subheader("Do the misses follow something that you know?", anchor=False)
    study = result.study
    used = {*study.attribute_columns, *(study.parts.slots if study.parts else ())}
    columns = sorted(study.columns, key=lambda name: name in used)  # those that the model never saw come first
    if not columns:
        st.markdown("Add a column to your table, such as a rating or a frequency, to test it here.")
        return
    left, right = st.columns(2)
    scope = studies.current_key()
    column = left.selectbox("Test the surprise against", columns, **draft_with_default(f"against:{scope}", columns[0]))
    others = right.multiselect(
        "Also adjust for", [name for name in columns if name != column], **draft(f"adjust_for:{scope}")
    )
    try:
        with st.spinner("Shuffling and resampling"):
            found = result.against(column, others)
    except InputError as problem:
        text.error(problem)
        return
    st.markdown(f"**{text.literal(against.answer(found))}**")
    st.markdown(text.literal(f"{against.adjusted(found)} {against.left_out(found)}"))
    reading = READING + style.sample_note(len(study) - found["left_out"].iloc[0])
    display.chart(cached_on_fit(result, "surprise by", surprise_by, column), reading, key="surprise_by")
    if len(found) > 1:
        display.table(against.table(found))
    st.caption(f"{against.scale(found)} Brackets hold 95% intervals.")
