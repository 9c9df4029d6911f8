"""The middle of the entity view: what the prediction is made of, and what it lands near."""

import math
from collections.abc import Callable

import pandas as pd
import streamlit as st

from composcope.evaluation import entity_details
from composcope.evaluation.evaluation import Evaluation
from composcope.sections import failures
from composcope.serving.cache import cached_on_fit
from composcope.serving.policy import policy
from composcope.ui.widgets import display, text
from composcope.ui.widgets.forms import draft

Select = Callable[[str], None]


def of_parts(result: Evaluation, entity: int, select: Select, key: str) -> None:
    def open_whole(entity_id: str) -> None:
        if entity_id:
            select(entity_id)

    is_words = result.functions.parts.is_words
    *sides, last = (*st.columns(2), st.container()) if is_words else st.columns(3)  # sentences need the width
    lists = cached_on_fit(result, "nearest", entity_details.nearest_to_whole, entity)
    for column, which, found in zip(sides, ("composed", "real"), lists, strict=True):
        with column:
            st.markdown(f"**Nearest to the {which} vector**")
            names = found["name"].where(found["id"] != "", found["name"] + " (a part)")
            shown = pd.DataFrame({"Cosine": found["cosine"], "Neighbour": names})
            display.selectable_table(shown, found["id"], open_whole, key=f"near_{which}:{key}", study=result.study)
    with last:
        st.markdown("**The weight of each part**")
        weights = cached_on_fit(result, "part weights", entity_details.part_weights, entity)
        shown = weights[["part", "fitted", "held"]].set_axis(["Part", "Fitted", "Really holds"], axis=1)
        if is_words:
            shown = shown.sort_values("Really holds", ascending=False)
        display.table(shown, height=213 if len(shown) > entity_details.NEAREST else "auto")
    st.caption(
        "The lists show what the parts would mean together, and what the whole means to the encoder. Fitted is the "
        "weighted sum's weight, learnt from the other wholes; the next column is what would fit this whole best."
    )


def unnamed_content(result: Evaluation, entity: int) -> None:
    parts = result.study.parts
    if parts is None or not parts.is_words:
        return
    # A class shares one server, and this fits matrices to the whole study.
    if not (policy().trusts_visitors or st.toggle("Show what its words add to its labels", **draft("unnamed"))):
        return
    if not math.isnan(share := result.functions.unnamed_share(entity)):
        st.markdown(
            f"**Labels and words.** Of what the tuned sum of its labels misses, {share:.0%} is content that the "
            f"labels do not name but its words supply. Even its words do not explain the other {1 - share:.0%}."
        )


def of_labels(result: Evaluation, entity: int, select: Select, key: str) -> None:
    st.markdown("**What the prediction retrieves**")
    found = cached_on_fit(result, "retrieved", entity_details.retrieved, entity)
    shown = found.assign(attributes=found["attributes"] + found["is_own"].map({True: "  ✓ its own", False: ""}))
    shown = shown[["cosine", "attributes", "example"]].rename(columns=str.capitalize)
    display.selectable_table(shown, found["id"], select, key=f"retrieved:{key}", study=result.study)


def label_picture(result: Evaluation, entity: int) -> None:
    anatomy, names = (
        cached_on_fit(result, "anatomy", entity_details.label_anatomy, entity),
        result.study.attribute_names,
    )
    if anatomy is None:
        st.caption("This prediction is not a sum of attribute vectors, so it cannot be laid out head to tail.")
        return
    left, right = st.columns(2)
    with left:
        start = "" if result.residual_model == "additive" else ", from the shared offset"
        display.chart(
            failures.head_to_tail(anatomy, names),
            f"The attribute vectors laid head to tail{start}. The dashed gap to the real vector is at its true length.",
            key="head_to_tail",
        )
    with right:
        shares = pd.DataFrame({"Attribute": [names[j] for j in anatomy.present], "Share": anatomy.shares})
        bar = st.column_config.ProgressColumn(
            "Share of the prediction", format="percent", min_value=0, max_value=1, color="blue"
        )
        display.table(shares.nlargest(6, "Share").round(2), column_config={"Share": bar})
        if result.design.sizes[result.design.row_of[entity]] > 1:
            own = "Its own detail" if result.study.texts is None else "Wording"
            st.markdown(
                f"**{own}** accounts for {anatomy.wording_share:.0%} of the miss: the distance from its "
                f"combination's mean. The **combination**'s own miss accounts for {1 - anatomy.wording_share:.0%}."
            )
        exclusive = cached_on_fit(result, "exclusive", entity_details.exclusive_attributes)
        if (change := anatomy.best_relabelling(exclusive)) is None:
            st.markdown("**Labels.** No change of a single label would help.")
        else:
            added, removed = ("".join(f"*{text.literal(names[j])}*" for j in each) for each in change[:2])
            action = f"Adding {added}" if added else f"Removing {removed}"
            if added and removed:
                action = f"Replacing {removed} with {added}"
            st.markdown(
                f"**Labels.** {action} would help most, and cut the squared error by {change[2]:.0%}. "
                "A large cut suggests a wrong label."
            )
