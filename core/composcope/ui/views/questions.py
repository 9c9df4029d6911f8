"""The questions that a user puts to a study on a page: a contrast, a split, and the prediction of a combination.

The choices come from the study before its filter. Streamlit forgets a choice that is no longer among the options.
"""

from typing import Any

import streamlit as st

from composcope.errors import InputError, format_names
from composcope.evaluation import prediction
from composcope.evaluation.contrast import values_of_column
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.split import MAX_VALUES, NOTHING, cells_of_split
from composcope.naming import stored_namer
from composcope.sections import captions as caption_section
from composcope.sections import contrast as contrasts
from composcope.sections import split as splits
from composcope.serving.cache import cached_on_fit
from composcope.study import Study
from composcope.study.questions import PAIR, own_contrast, own_splits
from composcope.ui.shell import controls, studies
from composcope.ui.views.additivity import hold_out_pair
from composcope.ui.widgets import display, text
from composcope.ui.widgets.forms import draft, draft_with_default

MAX_LISTED = 200
MAX_OFFERED_VALUES = 500


def further_questions(result: Evaluation) -> None:
    st.subheader("Ask more of the fit", anchor=False)
    tabs = {
        "Is a change one direction?": contrast,
        "Across a split": split,
        "Hold out a pair": hold_out_pair,
        "Predict a combination": predict,
    }
    names = sorted(tabs, key=lambda name: not (tabs[name] is split and own_splits(studies.current())))
    for tab, name in zip(st.tabs(names, key="question_tab", on_change="rerun"), names, strict=True):
        if tab.open:
            with tab:
                tabs[name](result)


def open_entity(entity_id: str) -> None:
    """Choose an entity from a table's callback. `follow_click` then switches to the Failures page."""
    st.session_state.update(entity=entity_id, opens_failures=True)


def follow_click() -> None:
    if st.session_state.pop("opens_failures", False):
        st.switch_page("pages/Failures.py")


def captions(result: Evaluation) -> None:
    if (match := result.match) is None:
        return
    st.subheader("Is the right caption nearer?", anchor=False)
    with st.container(key="match_answer"):
        text.answer(caption_section.answer(match))
    if len(confused := caption_section.confused_table(match)):
        key = f"confused:{result.study.digest[:12]}"
        display.selectable_table(
            confused, confused["Id"], open_entity, key=key, study=result.study, height=min(len(confused), 4) * 56 + 38
        )
        st.caption("These images are nearer to their wrong caption, the most confused first. Click one to open it.")
    follow_click()


def contrast(result: Evaluation) -> None:
    study, scope = result.study, studies.current_key()
    asked, labels = own_contrast(study), studies.current().label_columns
    with st.container(horizontal=True):
        asked = asked or _choose_contrast(studies.current(), scope)
        kinds = [name for name in labels if asked and name not in (asked[0], PAIR)]
        by = (
            st.selectbox("Group the pairs by", kinds, None, placeholder="Nothing", **draft(f"by:{scope}"))
            if kinds
            else None
        )
    controls.ask(scope, contrast=asked, by=(by,) if by else ())
    if not asked:
        st.caption("Choose a column and two of its values. Rows that differ in nothing else are paired.")
        return
    try:
        with st.spinner("Pairing the rows…"):
            tested = result.contrast(asked[0], asked[1], asked[2], by)
    except InputError as problem:
        text.error(problem)
        return
    with st.container(key="contrast_answer"):
        st.markdown(text.literal(contrasts.answer(tested)))
    left, right = st.columns([2, 3])
    with left:
        display.chart(contrasts.arrows(tested), contrasts.READING, key="contrast_arrows")
    with right:
        pairs, ids = contrasts.pair_table(tested).head(MAX_LISTED), tested.table["second_id"]
        widths = {name: st.column_config.TextColumn(width=210) for name in ("From", "To")}
        key = f"contrast_pairs:{study.digest[:12]}:{hash((asked, by, result.settings))}"
        options: dict[str, Any] = {"column_ids": {"From": tested.table["first_id"]}, "column_config": widths}
        display.selectable_table(pairs, ids, open_entity, key=key, study=study, height=318, **options)
        st.caption("The pairs that break the rule most come first. Click either side to open it.")
    display.table(contrasts.table(tested))
    st.caption(
        "An analogy adds the others' mean change to a pair's first vector, and hits if the second is then the nearest. "
        "The usual score bars the first vector, which is often nearer still."
    )
    follow_click()


def _choose_contrast(study: Study, scope: str) -> tuple[str, ...]:
    columns = list(dict.fromkeys([*study.attribute_columns, *study.label_columns]))[:MAX_OFFERED_VALUES]
    column = st.selectbox("Column", columns, None, **draft(f"contrast_column:{scope}"))
    if column is None or len(values := values_of_column(study, column)[:MAX_OFFERED_VALUES]) < 2:
        return ()
    first, second = (
        st.selectbox(
            label,
            values,
            format_func=lambda value: value or NOTHING,
            **draft_with_default(f"contrast_{label}:{scope}:{column}", default),
        )
        for label, default in zip(("From", "To"), values, strict=False)
    )
    return column, first, second


def chosen_split(result: Evaluation) -> tuple[str, ...]:
    """Return the split that was chosen on this page, or else the study's own, or nothing."""
    asked = controls.current_tests(studies.current_key(), result.study).get("split")
    return asked or next(iter(own_splits(studies.current())), ())


def split_answer(result: Evaluation) -> None:
    """Answer in one sentence for a study that has a split of its own."""
    try:
        with st.spinner("Fitting the training rows…"):
            text.answer(splits.answer(result.split(*chosen_split(result))))
    except InputError as problem:
        text.error(problem)


def split(result: Evaluation) -> None:
    study, scope, own = studies.current(), studies.current_key(), chosen_split(result)
    columns = [name for name in study.label_columns if len(set(study.columns[name])) <= MAX_VALUES]
    if not columns:
        st.caption("Add a column to your table that says which rows are for training, such as train and test.")
        return
    with st.container(horizontal=True):
        column = st.selectbox(
            "Column", columns, None, **draft_with_default(f"split_column:{scope}", own[0] if own else None)
        )
        if column is not None:
            values = [value for value in dict.fromkeys(cells_of_split(study, column)) if value]
            default = own[1] if own and own[1] in values else next(iter(values), None)
            train = st.selectbox(
                "Fit on the rows with", values, **draft_with_default(f"split_value:{scope}:{column}", default)
            )
    controls.ask(scope, split=() if column is None else (column, train))
    if column is None:
        st.caption("Choose a column. The sum is fitted on the rows with one of its values, and scored on the others.")
        return
    try:
        with st.spinner("Fitting the training rows…"):
            scores = result.split(column, train)
    except InputError as problem:
        text.error(problem)
        return
    with st.container(key="split_answer"):
        st.markdown(text.literal(splits.answer(scores)))
    left, right = st.columns([2, 3])
    with left:
        display.chart(splits.chart(scores), splits.READING, key="split_scores")
    with right:
        display.table(splits.table(scores))
        with st.expander("R² of the other predictors"):
            display.table(splits.other_predictors(scores))
    st.caption("Failures lists this fit's misses, under Across the split.")


def predict(result: Evaluation) -> None:
    study = result.study
    if not result.design.is_binary:
        st.caption("This study has attributes that are numbers. In Python, `result.predict` takes their values.")
        return
    default = cached_on_fit(result, "never together", lambda each: prediction.never_together(each.study))
    names = list(dict.fromkeys([*studies.current().attribute_names, *study.attribute_names]))
    chosen = st.multiselect(
        "Add these attributes", names, **draft_with_default(f"predict:{studies.current_key()}", default)
    )
    if not chosen:
        return
    if hidden := [name for name in chosen if name not in study.attribute_names]:
        text.error(InputError(f"The filter leaves no entity with {format_names(hidden)}. Loosen it, or choose others."))
        return
    vector = result.predict(chosen)
    has_all = (study.matrix[:, [study.attribute_names.index(name) for name in chosen]].sum(axis=1) == len(chosen)).sum()
    seen = f"{has_all:,} of the entities {'has' if has_all == 1 else 'have'}" if has_all else "No entity has"
    sentence = f"{seen} {'all of these' if len(chosen) > 1 else 'this'}."
    settings = result.settings
    if (namer := stored_namer(study)) and not (settings.standardise or settings.centre):
        words = namer.nearest_words(vector - study.embeddings.mean(axis=0))
        sentence += f" The words nearest to their sum are {', '.join(words)}."
    st.markdown(text.literal(sentence))
    nearest = prediction.nearest_entities(result.run, vector)
    shown = nearest.drop(columns="id").rename(columns=str.capitalize)
    display.selectable_table(
        shown, nearest["id"], open_entity, key=f"predicted:{hash((study.digest, *chosen))}", study=study
    )
    st.caption("The entities nearest to the tuned sum, with everything measured from the mean. Click one to open it.")
    follow_click()
