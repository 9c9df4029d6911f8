"""Everything that leaves the dashboard: a link, a saved study, a report, tables, and the way to repeat a view."""

import io
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from urllib.parse import urlencode

import streamlit as st

from composcope.datasets.built_in import built_in
from composcope.datasets.titles import TITLES
from composcope.errors import InputError
from composcope.evaluation.evaluation import Evaluation
from composcope.export import outputs
from composcope.export.names import file_name, saved_name
from composcope.export.report import report_html
from composcope.export.writers import WRITERS, vector_bytes
from composcope.readers.files.saved import write_workspace
from composcope.sections.base import attempt
from composcope.serving import recipes
from composcope.study.workspace import Workspace
from composcope.ui.shell import studies

FORMATS = {"CSV": ".csv", "Excel": ".xlsx", "Parquet": ".parquet", "LaTeX": ".tex"}


def _download(label: str, content: Callable[[], bytes | str], name: str) -> None:
    st.download_button(label, content, name, icon=":material/download:", on_click="ignore")


@st.dialog("Share and export", width="medium", on_dismiss=lambda: st.session_state.update(sharing_on=None))
def dialog(workspace: Workspace, so_far: Evaluation | None) -> None:
    so_far = so_far and Evaluation(so_far.run, so_far.permutations, workspace)

    named = partial(file_name, workspace.study)

    def saved() -> bytes:
        write_workspace(workspace, stream := io.BytesIO())
        return stream.getvalue()

    if not st.session_state.get("is_linkable"):
        st.caption("A link never carries an upload. To share this study, save it.")
    else:
        parameters = urlencode({key: st.query_params.get_all(key) for key in st.query_params}, doseq=True)
        st.code(f"{st.context.url or ''}?{parameters}", None, wrap_lines=True)
        st.caption("This link opens the same study, filter and settings. Save the study to share flags and tests too.")
    with st.container(horizontal=True):
        _download("Save the study", saved, saved_name(workspace))
        if so_far is not None:
            _download("Report", lambda: report_html(so_far.extend(workspace.permutations)), named("report.html"))
        if so_far is not None and so_far.is_testable:
            _download(
                "Attribute vectors", lambda: vector_bytes(so_far.attribute_vectors), named("attribute-vectors.npz")
            )
    if so_far is not None:
        _tables(so_far, workspace.permutations)
    formats = ["png", "svg"]
    chosen = st.radio(
        "The camera above each chart saves",
        formats,
        formats.index(st.session_state.get("chart_format", "png")),
        format_func=str.upper,
        horizontal=True,
    )
    if chosen != st.session_state.get("chart_format", "png"):
        st.session_state["chart_format"] = chosen
        st.rerun()
    _recipes(workspace if so_far is None else _without_refused_tests(so_far, workspace))


def _without_refused_tests(result: Evaluation, workspace: Workspace) -> Workspace:
    """Drop the tests that the filtered study cannot answer, since the command would stop at them."""

    def checked(test: Callable[..., object], names: tuple[str, ...], *more: str) -> tuple[str, ...]:
        return () if not names or isinstance(attempt(test, *names, *more), InputError) else names

    contrast = checked(result.contrast, workspace.contrast, *workspace.by)
    against = tuple(
        name for name in workspace.against if checked(partial(result.against, adjust_for=workspace.adjust_for), (name,))
    )
    return replace(
        workspace,
        against=against,
        adjust_for=workspace.adjust_for if against else (),
        split=checked(result.split, workspace.split),
        hold_out=checked(result.hold_out, workspace.hold_out),
        contrast=contrast,
        by=workspace.by if contrast else (),
    )


def _tables(so_far: Evaluation, permutations: int) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Table", list(outputs.tables(so_far)), format_func=str.capitalize)
        suffix = FORMATS[st.selectbox("Format", list(FORMATS))]
        saved_as = file_name(so_far.study, name + suffix)
        _download("Table", lambda: WRITERS[suffix](outputs.tables(so_far.extend(permutations))[name]()), saved_as)


def _recipes(workspace: Workspace) -> None:
    key = studies.current_key()
    is_built_in = key in TITLES and workspace.study.digest == built_in(key).digest
    origin = recipes.Origin((key,)) if is_built_in else st.session_state.get(f"origin:{key}")
    is_narrowed_twice = origin is not None and "where" in origin.reading and bool(workspace.filter.values)
    # With files, --against, --split and --by take their column out of the attributes.
    tested = {*workspace.against, *workspace.split[:1], *workspace.by}
    is_attribute_tested = not is_built_in and tested & set(workspace.study.attribute_columns)
    origin = None if workspace.filter.found or is_narrowed_twice or is_attribute_tested else origin
    st.markdown("**Repeat this view**" + ("" if origin else ", once the study is saved"))
    st.code(recipes.command(origin, workspace), "bash", wrap_lines=True)
    st.code(recipes.python(origin, workspace), "python", wrap_lines=True)
