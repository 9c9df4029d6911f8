"""Draw charts, tables, progress bars and pickers in the same way on every page."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from composcope.figures.chart import Chart
from composcope.serving.jobs import Job
from composcope.study import Entities
from composcope.ui.widgets import text

T = TypeVar("T")

SURPRISE_COLUMN = st.column_config.NumberColumn(
    format="%.2f", help="The squared error over what leverage and group size alone would give."
)
MAX_THUMBNAILS = 200  # in one table, since each is sent again whenever the table is drawn
CHART_TOOLS = {"displaylogo": False, "modeBarButtonsToRemove": ["autoScale2d", "zoomIn2d", "zoomOut2d"]}


def chart(figure: Chart, caption: str = "", *, key: str, on_select: Callable[[list[str]], None] | None = None) -> None:
    """Draw a chart, with a caption on how to read it. `on_select` gets the customdata of the selected points."""

    def selected() -> None:
        points = st.session_state[key].selection.points
        if on_select is not None:
            on_select([point["customdata"][0] for point in points if point.get("customdata")])

    kind = st.session_state.get("chart_format", "png")
    export_options = {"format": kind, "filename": key, "scale": 3 if kind == "png" else 1}
    if on_select is None:  # a swipe scrolls the page, and the toolbar still offers a zoom
        figure = Chart(figure.layout | {"dragmode": False}, figure.traces)
    st.plotly_chart(
        figure.unchecked(),
        key=key,
        config=CHART_TOOLS | {"toImageButtonOptions": export_options},
        on_select="ignore" if on_select is None else selected,
    )
    if caption:
        st.caption(caption)


def table(rows: pd.DataFrame, *, wide: tuple[str, ...] = (), **options: Any) -> None:
    config: dict[str, Any] = {
        name: st.column_config.NumberColumn(format="%.3f") for name in rows.columns if rows[name].dtype.kind == "f"
    }
    config |= {"Rank": st.column_config.NumberColumn(format="plain"), "Surprise": SURPRISE_COLUMN}
    config |= {name: st.column_config.TextColumn(width="large") for name in wide}
    config |= options.pop("column_config", {})
    st.dataframe(rows, hide_index=True, column_config=config, lazy=False, placeholder="–", **options)


def selectable_table(
    rows: pd.DataFrame,
    ids: pd.Series,
    choose: Callable[[str], None],
    *,
    key: str,
    opened: str | None = None,
    study: Entities | None = None,
    column_ids: Mapping[str, pd.Series] | None = None,
    **options: Any,
) -> None:
    """Draw a table in which a click calls `choose` with the row's id. `key` must change when the rows do.

    If another widget can choose too, pass the chosen id as `opened`, so that only its row is highlighted. If the ids
    are those of a `study` with images, the first rows get thumbnails. A column in `column_ids` has ids of its own.
    """
    if study is not None and study.images is not None:
        thumbnails = pd.Series(study.thumbnails(ids.iloc[: min(len(rows), MAX_THUMBNAILS)]), name="Image", dtype=object)
        rows = pd.concat([thumbnails, rows.reset_index(drop=True)], axis=1)
        hint = f"The first {MAX_THUMBNAILS} rows have a thumbnail." if len(rows) > MAX_THUMBNAILS else None
        column = {"Image": st.column_config.ImageColumn(width=72, help=hint)}
        options |= {"column_config": options.get("column_config", {}) | column, "row_height": 56}

    def highlighted() -> list[int]:
        return [row for row, _ in st.session_state[key]["selection"]["cells"]] if key in st.session_state else []

    def selected() -> None:
        for row, column in st.session_state[key]["selection"]["cells"][:1]:
            if (chosen := (column_ids or {}).get(column, ids).iloc[row]) != opened:
                choose(chosen)

    if opened is not None and highlighted() != (wanted := (ids == opened).to_numpy().nonzero()[0][:1].tolist()):
        st.session_state[key] = {"selection": {"cells": [(row, rows.columns[0]) for row in wanted]}}
    table(rows, key=key, on_select=selected, selection_mode="single-cell", **options)


def with_time_left(label: str, seconds: float | None) -> str:
    """Add the rough time left to a label, unless it is only a few seconds."""
    if seconds is None or seconds < 5:
        return label
    if seconds < 90:
        return f"{label}, about {5 * round(seconds / 5)} seconds left"
    minutes = seconds / 60
    return (
        f"{label}, about {minutes:.0f} minutes left"
        if minutes < 120
        else f"{label}, about {minutes / 60:.0f} hours left"
    )


def watch(
    job: Job[T],
    *,
    key: str,
    while_running: Callable[[], None] | None = None,
    when_ended: Callable[[], None] | None = None,
    can_cancel: bool = True,
) -> T | None:
    """Show a job's progress and a button to cancel it, or how it ended. Return its value once it has one.

    Exactly one of the two callbacks is called. If the caller checked the job itself, it could end in between.
    """
    job.wait(0.25)
    if not job.is_running:
        if job.error is not None:
            text.error(job.error)
        elif job.is_cancelled and job.value is None:
            st.info("Cancelled.")
        if when_ended is not None:
            when_ended()
        return job.value

    @st.fragment(run_every=0.8)
    def poll() -> None:
        if not job.is_running:
            st.rerun()
        stage, done, total = job.progress
        with st.container(horizontal=True, vertical_alignment="center"):
            label = "Stopping" if job.is_cancelled else f"{stage}: {done:,} of {total:,}" if total > 1 else stage
            st.progress(min(done / max(total, 1), 1.0), text.literal(with_time_left(label, job.seconds_left)))
            st.button("Cancel", key=f"cancel_{key}", on_click=job.cancel, disabled=job.is_cancelled or not can_cancel)
        if while_running is not None:
            while_running()

    poll()
    return None


def pick(
    label: str,
    titles: dict[str, str],
    default: str,
    *,
    key: str,
    on_pick: Callable[[], object] | None = None,
    **options: Any,
) -> str:
    """Draw a select box if there are several titles. Return the choice, or `default` if it is not among them."""
    state, widget = st.session_state, f"{key}_picker"
    chosen = str(state[key]) if state.get(key) in titles else default

    def picked() -> None:
        state[key] = state[widget]
        if on_pick is not None:
            on_pick()

    if len(titles) > 1:
        # The browser sends back the title, so no two may be the same.
        counts = Counter(titles.values())
        shown = {
            name: title if counts[title] == 1 else f"{title} ({at})"
            for at, (name, title) in enumerate(titles.items(), 1)
        }
        state[widget] = chosen
        st.selectbox(label, list(shown), format_func=shown.__getitem__, key=widget, on_change=picked, **options)
    return chosen
