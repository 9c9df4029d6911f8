"""The Failures page's linked table, map and entity view."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from composcope.analysis.failures.causes import CAUSES
from composcope.errors import pluralise
from composcope.evaluation import entity_details
from composcope.evaluation.diagnosis import PREFIX, distinctive_names, model_title
from composcope.evaluation.evaluation import Evaluation
from composcope.export.names import file_name
from composcope.export.writers import csv_bytes
from composcope.figures import style
from composcope.figures.chart import Chart
from composcope.sections import failures
from composcope.sections.explanations import with_names
from composcope.serving.cache import cached_on_fit
from composcope.serving.policy import policy
from composcope.ui import page
from composcope.ui.shell import controls, studies
from composcope.ui.shell.annotations import Annotations
from composcope.ui.views.failures import derived, entity, names
from composcope.ui.widgets import display
from composcope.ui.widgets.forms import draft, draft_with_default

MAX_ROWS = 20_000
PLOTS = ("Map", "Close-up", "Errors")
GRID = "Grid"
READINGS = {
    GRID: "A stronger colour is a more surprising miss. Click one to open it.",
    "Map": "Residuals by PCA, with a spoke for each shared miss.",
    "Close-up": "Clumps miss alike (t-SNE); distances between them mean little.",
    "Errors": "The worst are at the top left.",
}

Search = tuple[str, str | None]  # words, and a cause


def narrow_to(key: str, ids: list[str]) -> None:
    st.session_state["selection"] = key, ids
    entity.forget()


def _selection(key: str) -> list[str]:
    owner, ids = st.session_state.get("selection", (None, []))
    return ids if owner == key else []


def _choose_points(key: str, ids: list[str]) -> None:
    """Narrow the table to a lasso's points, or open one clicked point. A click outside the selection clears it."""
    if len(ids) > 1:
        narrow_to(key, ids)
    elif ids:
        if ids[0] not in _selection(key):
            st.session_state.pop("selection", None)
        entity.select(ids[0])


def named_table(result: Evaluation) -> pd.DataFrame:
    """Return the residual table, with the misses' names if there are any."""
    if (namer := names.current_namer(result)) is None:
        return result.diagnosis.entities
    with st.spinner("Naming the misses…"):
        return cached_on_fit(result, "named table", lambda each: with_names(each.diagnosis.entities, namer))


def _grid_columns(result: Evaluation) -> list[pd.Series] | None:
    return failures.grid_columns(result.study)


@st.fragment
def entities(result: Evaluation, marks: Annotations, key: str) -> None:
    table, selection = named_table(result).dropna(subset="l2"), _selection(key)
    if cached_on_fit(result, "grid columns", _grid_columns) is None:
        left, right = st.container(key="explorer").columns([3, 2])
    else:
        right, left = st.container(key="explorer").columns(2)  # the grid comes first
    with left:
        search = _search_controls(table)
        matching = _matching(table, search)
        listed = matching[matching["id"].isin(selection)] if selection else matching
        if st.session_state.pop("has_searched", False) and not listed["id"].eq(st.session_state.get("entity")).any():
            entity.forget()
        chosen = entity.selected_row(table, listed)
        opened = chosen["id"] if len(listed) else None
        is_unranked = listed.index.isin(result.diagnosis.uncomposable.index)
        rows_key = f"{key}:{hash((search, tuple(selection)))}"
        _list(result, listed[~is_unranked], opened, f"table:{rows_key}", 318)
        _actions(result, listed, marks, rows_key, is_narrowed=len(listed) < len(table), has_selection=bool(selection))
    with right:
        _plot(result, search, opened, selection, key, len(matching))
    place = st.container()  # always there, so that the entity below keeps its place
    if is_unranked.any():
        title = f"{pluralise(int(is_unranked.sum()), 'entity', 'entities')} cannot be composed from the others"
        with place.expander(title, expanded=bool(is_unranked.all())):
            st.caption("Nothing else determines their prediction, so their misses are not ranked with the rest.")
            _list(result, listed[is_unranked], opened, f"apart:{rows_key}", 213)
    if listed.empty:
        st.info("No entity matches. Change the search, or clear it.")
        return
    entity.show(result, chosen, marks, key)


def _list(result: Evaluation, listed: pd.DataFrame, opened: str | None, key: str, height: int) -> None:
    rows = listed.head(MAX_ROWS)
    shown = rows.assign(entity=rows.get("text", rows["id"]), cause=failures.in_words(rows["cause"]))
    has_grid = cached_on_fit(result, "grid columns", _grid_columns) is not None  # which shows the attributes
    shown = shown.filter(["entity", "adds", "surprise", "cause", *["attributes"] * (not has_grid)])
    widths = {"Adds": 105} | ({"Entity": 300} if shown["entity"].str.len().max() > 30 else {})
    display.selectable_table(
        shown.rename(columns=str.capitalize),
        rows["id"],
        entity.select,
        key=key,
        opened=opened,
        study=result.study,
        height=height,
        column_config={name: st.column_config.TextColumn(width=width) for name, width in widths.items()},
    )


def _search_controls(table: pd.DataFrame) -> Search:
    """Draw the search box and the choice of cause. Each study has its own values for them."""
    scope = studies.current_key()
    offered = {*table["cause"].unique(), st.session_state.get(f"cause:{scope}")}  # a filter must not clear the choice
    causes = [cause for cause in CAUSES if cause in offered]
    common: dict[str, Any] = {
        "label_visibility": "collapsed",
        "on_change": lambda: st.session_state.update(has_searched=True),
    }
    with st.container(horizontal=True):
        hint = "Search texts, ids and attributes"
        query = st.text_input("Search", placeholder=hint, **draft(f"search:{scope}"), **common)
        cause = st.selectbox(
            "Cause",
            causes,
            None,
            format_func=failures.CAUSE_TITLES.__getitem__,
            placeholder="Any cause",
            width=190,
            **draft(f"cause:{scope}"),
            **common,
        )
    return query.strip(), cause


def _matching(table: pd.DataFrame, search: Search) -> pd.DataFrame:
    query, cause = search
    if query:
        words = table.filter(["id", "text", "attributes"])
        table = table[words.apply(lambda cells: cells.str.contains(query, case=False, regex=False)).any(axis=1)]
    return table[table["cause"] == cause] if cause else table


def _plot(result: Evaluation, search: Search, chosen: str | None, selection: list[str], key: str, matches: int) -> None:
    has_grid = cached_on_fit(result, "grid columns", _grid_columns) is not None
    plots = (GRID,) * has_grid + (PLOTS if policy().trusts_visitors else PLOTS[::2])
    with st.container(horizontal=True, gap="small"):
        plot = st.segmented_control(
            "Plot",
            plots,
            required=True,
            label_visibility="collapsed",
            **draft_with_default(f"failures_plot{'_grid' * has_grid}", plots[0]),
        )
        column = None
        if result.study.columns and plot != GRID:
            column = st.selectbox(
                "Colour by",
                list(result.study.columns),
                None,
                placeholder="Colour by",
                label_visibility="collapsed",
                **draft(f"colour_by:{studies.current_key()}"),
            )
    holder = st.container()
    switch, reading = [st.container()] * 2 if plot == GRID else st.columns([1, 3], gap="xsmall")
    is_lasso = plot != GRID and switch.toggle("Lasso", key="lasso")
    action = "Draw around points to list them." if is_lasso else "Click a point to open it."
    note = style.sample_note(matches if plot == "Errors" else len(result.study))
    reading.caption(READINGS[plot] if plot == GRID else f"{READINGS[plot]} {action}{note}")
    with holder:
        with st.spinner("Laying out the map…"):
            figure = cached_on_fit(result, "failures plot", _figure, plot, search, chosen, tuple(selection), column)
        # With the lasso on, Streamlit passes on no click. The figure is shared, so a copy is changed.
        figure = replace(figure).update_layout(dragmode="lasso" if is_lasso else "pan")
        display.chart(figure, key="map", on_select=lambda ids: _choose_points(key, ids))


def _figure(
    result: Evaluation, plot: str, search: Search, chosen: str | None, selection: tuple[str, ...], column: str | None
) -> Chart:
    colours = None if column is None else pd.Series(result.study.columns[column])
    if plot == GRID and (columns := _grid_columns(result)) is not None:
        return failures.grid(_matching(result.diagnosis.ranked, search), columns, chosen).update_layout(height=345)
    if plot == "Errors":
        figure = failures.errors(_matching(result.diagnosis.entities.dropna(subset="l2"), search), chosen, colours)
    else:
        points = entity_details.map_points(result, plot != "Map", style.MAX_POINTS)
        figure = failures.residual_map(_matching(points, search), chosen, among=points, colours=colours)
    return failures.with_marked(figure, selection).update_layout(height=335)


def _actions(
    result: Evaluation, listed: pd.DataFrame, marks: Annotations, key: str, *, is_narrowed: bool, has_selection: bool
) -> None:
    study = result.study

    def name() -> str:
        return distinctive_names(study.labels, [listed.index.to_numpy()], has_texts=study.texts is not None)[0]

    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        cut = f"; the first {MAX_ROWS:,} listed" if len(listed) > MAX_ROWS else ""
        st.caption(f"{pluralise(len(listed), 'entity', 'entities')}{' selected' if has_selection else ''}{cut}")
        if has_selection:
            st.button("Clear", key=f"clear:{key}", on_click=lambda: st.session_state.pop("selection", None))
        download(listed, marks, "Export", file_name(study, "entities.csv"))
        if is_narrowed and len(listed) > 1:
            derived.make_button(marks, list(listed["id"]), name, key=key)
        else:
            hint = "List two entities or more, but not all: use the lasso, or search."
            derived.make_button(marks, [], name, key=key, obstacle=hint)


def download(rows: pd.DataFrame, marks: Annotations, label: str, name: str) -> None:
    def content() -> bytes:
        flags = dict(marks.flags)
        table = rows.rename(columns={each: PREFIX + each for each in ("flagged", "note")})  # a user's own columns
        return csv_bytes(table.assign(flagged=rows["id"].isin(flags), note=rows["id"].map(flags)))

    st.download_button(label, content, name, "text/csv", icon=":material/download:", on_click="ignore")


def model_picker(result: Evaluation, scope: str) -> None:
    models = page.residual_models(result)

    def choose() -> None:
        name = st.session_state["residuals_picker"]
        controls.choose_residuals(scope, None if name == models[0] else name)

    # The widget has its own key, since it shows the default where the study cannot use what was chosen.
    st.session_state["residuals_picker"] = result.residual_model
    with st.container(key="model_corner", horizontal=True, vertical_alignment="center", gap="small"):
        st.caption("Residuals of", width="content")
        st.selectbox(
            "Residuals of",
            models,
            format_func=model_title,
            key="residuals_picker",
            on_change=choose,
            label_visibility="collapsed",
        )
