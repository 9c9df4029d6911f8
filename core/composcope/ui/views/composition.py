"""The Composition page: the functions of the parts, and the offer to give a study parts."""

from functools import partial

import streamlit as st

from composcope.analysis.parts import WORDS
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.encoders.studies import with_parts
from composcope.errors import InputError
from composcope.evaluation.evaluation import Evaluation
from composcope.export import composition as words
from composcope.figures import composition as charts
from composcope.progress import Progress
from composcope.readers.columns.parts import parts_of
from composcope.serving.cache import once_for_any_k
from composcope.serving.policy import policy
from composcope.study import Study
from composcope.ui.shell import studies
from composcope.ui.widgets import display, forms, text, work

ITS_WORDS, COLUMNS = "Its words", "Columns"


def compare(result: Evaluation) -> None:
    if not result.functions.is_testable:
        text.answer(result.functions.untestable)
        text.notes(result.functions.warnings[1:])
        return
    with st.spinner("Fitting each function…"):
        sentence = once_for_any_k(result, "composition", words.answer)
    text.answer(sentence)
    left, right = st.columns(2)
    with left:
        display.chart(once_for_any_k(result, "functions", charts.functions), charts.READING, key="functions")
    with right:
        display.chart(once_for_any_k(result, "leads", charts.leads), charts.LEAD_READING, key="leads")
    left, right = st.columns(2)
    is_words = result.functions.parts.is_words
    with left:
        reading = f"How much {'a word' if is_words else 'each slot'} counts in the weighted sum."
        display.chart(once_for_any_k(result, "weights", charts.weights), reading, key="weights")
    if is_words:
        with right:
            reading = "What the labels explain of held-out texts, what the words add to that, and what is left."
            display.chart(once_for_any_k(result, "explained", charts.explained), reading, key="explained")
    table = once_for_any_k(result, "functions table", words.functions_table).rename(columns={"R2": "R²"})
    with st.container() if is_words else right:
        display.table(table if is_words else table[["Function", "Cosine", "R²"]])
    if caption := words.about_the_rows(result):
        st.caption(caption)
    text.notes(result.functions.warnings)


def offer_parts(study: Study) -> None:
    """The study with its parts becomes the current one."""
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
    if study.texts is None and not study.columns:
        return "It has no texts or columns to take them from."
    if not (policy().trusts_visitors or policy().can_encode(study.provenance.get("encoder"))):
        return "This classroom cannot run the model that made it. That works on your own computer."
    return None


def _start_on_request(study: Study, key: str) -> tuple[list[str], str]:
    """Returns the parts and the model as the form has them now."""
    kinds = [kind for kind, is_there in ((ITS_WORDS, study.texts is not None), (COLUMNS, study.columns)) if is_there]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        parts = [WORDS]
        if st.radio("The parts are", kinds, horizontal=True, **forms.kept(f"kind_of_{key}")) == COLUMNS:
            parts = st.multiselect("Columns of parts, in order", list(study.columns), **forms.kept(f"columns_of_{key}"))
        model = study.provenance.get("encoder") or st.text_input(
            "The model that made these vectors", DEFAULT_MODEL, **forms.kept(f"model_of_{key}")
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
        if len(distinct) > rules.most_parts or any(len(part) > rules.most_characters for part in distinct):
            raise InputError(
                f"This classroom encodes up to {rules.most_parts:,} parts of {rules.most_characters} characters each, "
                f"and these {len(distinct):,} do not fit. Use a smaller study, or your own computer."
            )
    found = with_parts(study, parts, model, progress, cache=rules.trusts_visitors)
    return found.replace(name=f"{study.name}, with parts")
