"""The Failures page's linked table, map and entity view."""

import pandas as pd
import streamlit as st

from composcope.analysis.failures.causes import CAUSES
from composcope.errors import counted
from composcope.evaluation import neighbours
from composcope.evaluation.diagnosis import distinctive_names
from composcope.evaluation.evaluation import Evaluation
from composcope.export.writers import csv_bytes
from composcope.figures import failures, style
from composcope.figures.chart import Chart
from composcope.serving.cache import once_for_any_k
from composcope.serving.policy import policy
from composcope.ui.shell import studies
from composcope.ui.shell.marks import Marks
from composcope.ui.views.failures import entity
from composcope.ui.widgets import display
from composcope.ui.widgets.forms import kept

MOST_ROWS = 20_000
PLOTS = ("Map", "Close-up", "Errors")
READINGS = {
    "Map": "Residuals by PCA, with a spoke for each shared miss. Click a point, or draw around several.",
    "Close-up": "Clumps miss alike (t-SNE); distances between them mean little. Click, or draw around several.",
    "Errors": "The worst are at the top left. Click a point to open it.",
}


Search = tuple[str, str | None]  # words, and a cause


def choose_many(key: str, ids: list[str]) -> None:
    """A click opens one entity. A lasso also narrows the table."""
    if len(ids) > 1:
        st.session_state["selection"] = key, ids
        st.session_state.pop("entity", None)
    elif ids:
        entity.select(ids[0])


@st.fragment
def entities(result: Evaluation, marks: Marks, key: str) -> None:
    table = result.diagnosis.entities.dropna(subset="l2")
    owner, selection = st.session_state.get("selection", (None, []))
    selection = selection if owner == key else []
    left, right = st.columns([3, 2])
    with left:
        search = _search_controls(table)
        matching = _matching(table, search)
        found = matching[matching["id"].isin(selection)] if selection else matching
        chosen = entity.selected_row(table, found)
        is_apart, rows_key = found.index.isin(result.diagnosis.apart.index), f"{key}:{hash((search, tuple(selection)))}"
        _list(found[~is_apart], f"table:{rows_key}", 318)
        _actions(result, found, marks, is_narrowed=len(found) < len(table), has_selection=bool(selection))
    with right:
        _plot(result, search, chosen["id"], selection, key, len(matching))
    if is_apart.any():
        title = f"{counted(int(is_apart.sum()), 'entity', 'entities')} cannot be composed from the others"
        with st.expander(title, expanded=bool(is_apart.all())):
            st.caption("Nothing else determines their prediction, so their misses are not ranked with the rest.")
            _list(found[is_apart], f"apart:{rows_key}", 213)
    entity.show(result, chosen, marks, key)


def _list(found: pd.DataFrame, key: str, height: int) -> None:
    rows = found.head(MOST_ROWS)
    shown = rows.assign(entity=rows.get("text", rows["id"]))
    shown = shown[["entity", "surprise", "cause", "cosine", "l2", "rank", "leverage", "size", "attributes"]]
    shown = shown.drop(columns="leverage") if shown["leverage"].isna().all() else shown
    display.selectable_table(
        shown.rename(columns=str.capitalize),
        rows["id"],
        entity.select,
        key=key,
        height=height,
        column_config={"Entity": st.column_config.TextColumn(width=378)}
        if shown["entity"].str.len().max() > 30
        else {},
    )


def _search_controls(table: pd.DataFrame) -> Search:
    with st.container(horizontal=True):
        placeholder = "Search texts, ids and attributes"
        query = st.text_input("Search", placeholder=placeholder, label_visibility="collapsed").strip()
        causes = sorted(table["cause"].unique(), key=CAUSES.index)
        cause = st.selectbox("Cause", causes, None, placeholder="Any cause", label_visibility="collapsed", width=190)
    return query, cause


def _matching(table: pd.DataFrame, search: Search) -> pd.DataFrame:
    query, cause = search
    if query:
        words = table.filter(["id", "text", "attributes"])
        table = table[words.apply(lambda cells: cells.str.contains(query, case=False, regex=False)).any(axis=1)]
    return table[table["cause"] == cause] if cause else table


def _plot(result: Evaluation, search: Search, chosen: str, selection: list[str], key: str, matches: int) -> None:
    plots = PLOTS if policy().trusts_visitors else PLOTS[::2]
    with st.container(horizontal=True, gap="small"):
        plot = st.segmented_control("Plot", plots, default=PLOTS[0], required=True, label_visibility="collapsed")
        column = None
        if result.study.columns:
            column = st.selectbox(
                "Colour by",
                list(result.study.columns),
                None,
                placeholder="Colour by",
                label_visibility="collapsed",
                **kept(f"colour_by:{studies.current_key()}"),
            )
    with st.spinner("Laying out the map…"):
        figure = once_for_any_k(result, "failures plot", _figure, plot, search, chosen, tuple(selection), column)
    note = style.sample_note(matches if plot == "Errors" else len(result.study))
    display.chart(figure, READINGS[plot] + note, key="map", on_select=lambda ids: choose_many(key, ids))


def _figure(
    result: Evaluation, plot: str, search: Search, chosen: str, selection: tuple[str, ...], column: str | None
) -> Chart:
    colours = None if column is None else pd.Series(result.study.columns[column])
    if plot == "Errors":
        figure = failures.errors(_matching(result.diagnosis.entities.dropna(subset="l2"), search), chosen, colours)
    else:
        points = neighbours.map_points(result, plot != "Map", style.MOST_POINTS)
        figure = failures.residual_map(_matching(points, search), chosen, selection, among=points, colours=colours)
    return figure.update_layout(height=335)


def _actions(result: Evaluation, found: pd.DataFrame, marks: Marks, *, is_narrowed: bool, has_selection: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        listed = f"; the first {MOST_ROWS:,} listed" if len(found) > MOST_ROWS else ""
        st.caption(f"{counted(len(found), 'entity', 'entities')}{' selected' if has_selection else ''}{listed}")
        if has_selection:
            st.button("Clear", on_click=lambda: st.session_state.pop("selection", None))
        download(found, marks, "Export")
        hint = "Narrow the table first: draw around points, or search."
        if st.button(
            "Make an attribute", disabled=not is_narrowed or len(found) < 2, help=None if is_narrowed else hint
        ):
            study = result.study
            name = distinctive_names(study.labels, [found.index.to_numpy()], has_texts=study.texts is not None)[0]
            marks.add_found(name, list(found["id"]))
            st.rerun()


def download(rows: pd.DataFrame, marks: Marks, label: str) -> None:
    def content() -> bytes:
        return csv_bytes(rows.assign(flagged=rows["id"].isin(marks.flags), note=rows["id"].map(marks.flags)))

    st.download_button(label, content, "entities.csv", "text/csv", icon=":material/download:", on_click="ignore")
