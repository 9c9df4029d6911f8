"""The Composition page: the functions of the parts, and the offer to give a study parts."""

from functools import partial

import streamlit as st

from composcope.analysis.parts import WORDS
from composcope.display import number
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.encoders.studies import with_parts
from composcope.errors import InputError
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.order import swappable
from composcope.progress import Progress
from composcope.readers.columns.parts import parts_of
from composcope.sections import composition as words
from composcope.sections import order
from composcope.sections.order import READING, agreement
from composcope.serving.cache import cached_on_fit, cached_on_result
from composcope.serving.policy import policy
from composcope.study import Study
from composcope.ui.shell import studies
from composcope.ui.widgets import display, forms, text, work
from composcope.ui.widgets.forms import draft

ITS_WORDS, COLUMNS = "Its words", "Columns"
MAX_PAIRS = 50
NO_SHARED_WORDS = (
    "Word order cannot be tested in this study. That needs two columns that share four words or more, and texts "
    "that also occur with those words swapped, as “the dog chased the cat” and “the cat chased the dog” do."
)


def compare(result: Evaluation) -> None:
    if not result.functions.is_testable:
        text.answer(result.functions.untestable)
        text.notes(result.functions.warnings[1:])
        return
    with st.spinner("Fitting each function…"):
        sentence = cached_on_fit(result, "composition", words.answer)
    text.answer(sentence)
    left, right = st.columns(2)
    with left:
        display.chart(cached_on_fit(result, "functions", words.functions_chart), words.READING, key="functions")
    with right:
        display.chart(cached_on_fit(result, "leads", words.leads_chart), words.LEAD_READING, key="leads")
    left, right = st.columns(2)
    is_words = result.functions.parts.is_words
    with left:
        reading = f"How much {'a word' if is_words else 'each slot'} counts in the weighted sum."
        display.chart(cached_on_fit(result, "weights", words.weights_chart), reading, key="weights")
    if is_words:
        with right:
            reading = "What the labels explain of held-out texts, what the words add to that, and what is left."
            display.chart(cached_on_fit(result, "explained", words.explained_chart), reading, key="explained")
    table = cached_on_fit(result, "functions table", words.functions_table).rename(columns={"R2": "R²"})
    with st.container() if is_words else right:
        display.table(table if is_words else table[["Function", "Cosine", "R²"]])
    if caption := words.about_the_rows(result):
        st.caption(caption)
    text.notes(result.functions.warnings)


def offer_parts(study: Study) -> None:
    """Offer to encode the parts of a study. The result becomes the current study."""
    key = f"parts:{study.digest[:12]}"
    with st.container(border=True):
        obstacle = _obstacle(study)
        advice = obstacle or "Say what they are, and each will be encoded alone."
        st.markdown(f"**{text.literal(study.name)} has no parts with vectors of their own.** {advice}")
        if not obstacle and (found := work.outcome(key, _start_on_request(study, key))) is not None:
            work.forget(key)
            studies.adopt(found)
            st.rerun()


def _obstacle(study: Study) -> str | None:
    if "generated" in study.provenance:
        return "Its vectors are generated, so no model can encode any."
    if study.is_of_images:
        return "Its entities are images, which have no parts that could be encoded alone."
    if study.texts is None and not study.columns:
        return "It has no texts or columns to take them from."
    if not (policy().trusts_visitors or policy().can_encode(study.provenance.get("encoder"))):
        return "This classroom cannot run the model that made it. That works on your own computer."
    return None


def _start_on_request(study: Study, key: str) -> tuple[list[str], str]:
    """Draw the form, and start encoding on a click. Return the parts and the model that the form now has."""
    kinds = [kind for kind, is_there in ((ITS_WORDS, study.texts is not None), (COLUMNS, study.columns)) if is_there]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        parts = [WORDS]
        if st.radio("The parts are", kinds, horizontal=True, **forms.draft(f"kind_of_{key}")) == COLUMNS:
            parts = st.multiselect(
                "Columns of parts, in order", list(study.columns), **forms.draft(f"columns_of_{key}")
            )
        model = study.provenance.get("encoder") or st.text_input(
            "The model that made these vectors", DEFAULT_MODEL, **forms.draft(f"model_of_{key}")
        )
        # A saved study can name any model, so the button shows it, and a click is consent.
        label = "Use these parts" if model == DEFAULT_MODEL else f"Use these parts (loads {text.literal(model)})"
        if st.button(label, type="primary", key="use_parts", disabled=not parts):
            work.start(key, (parts, model), partial(_encoded, study, parts, model))
    return parts, model


def _encoded(study: Study, parts: list[str], model: str, progress: Progress) -> Study:
    rules = policy()
    if not rules.trusts_visitors:
        distinct = {part for rows in parts_of(study, parts).values() for row in rows for part in row}
        if len(distinct) > rules.most_parts or any(len(part) > rules.max_characters for part in distinct):
            raise InputError(
                f"This classroom encodes up to {rules.most_parts:,} parts of {rules.max_characters} characters each, "
                f"and these {len(distinct):,} do not fit. Use a smaller study, or your own computer."
            )
    found = with_parts(study, parts, model, progress, cache=rules.trusts_visitors)
    return found.replace(name=f"{study.name}, with parts")


@st.fragment
def word_order(result: Evaluation) -> None:
    st.subheader("Do the vectors know who does what?", anchor=False)
    if not (choices := cached_on_result(result, "swappable", lambda each: swappable(each.study))):
        st.markdown(NO_SHARED_WORDS)
        return
    columns = choices[0]
    if len(choices) > 1:
        columns = st.selectbox("Swap the words of", choices, format_func=" and ".join, **draft(f"swap:{choices}"))
    try:
        with st.spinner("Holding out each pair of words"):
            found = result.swap(*columns)
    except InputError as problem:
        st.markdown(text.message(problem))
        return
    if found.untestable:
        st.markdown(text.literal(found.untestable))
        return
    st.markdown(text.literal(order.answer(found)))
    with st.container(horizontal=True):
        st.metric("Order told rightly", f"{found.accuracy:.0%}")
        st.metric("R², a vector for each word in each role", number(found.r2_with))
        st.metric("R², one vector for each word", number(found.r2_without))
    display.chart(agreement(found), READING, key="word_order")
    st.markdown("**The pairs that the model confuses most**")
    display.table(order.confused(found, MAX_PAIRS), height=min(len(found.pairs), 6) * 35 + 38)
