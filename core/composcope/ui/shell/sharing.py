"""Everything that leaves the dashboard: a link, a saved study, a report, tables, and the way to repeat a view."""

import io
from collections.abc import Callable
from urllib.parse import urlencode

import streamlit as st

from composcope.datasets.built_in import TITLES, built_in
from composcope.export import recipes
from composcope.export.report import report_html
from composcope.export.tables import NEED_ADDITIVITY, TABLES
from composcope.export.writers import WRITERS, vector_bytes
from composcope.result import Result, run_of
from composcope.study.filters import Filter
from composcope.study.workspace import Workspace
from composcope.ui.shell import studies

FORMATS = {"CSV": ".csv", "Parquet": ".parquet", "LaTeX": ".tex"}


def _download(label: str, content: Callable[[], bytes | str], name: str) -> None:
    st.download_button(label, content, name, icon=":material/download:", on_click="ignore")


@st.dialog("Share and export", width="medium", on_dismiss=lambda: st.session_state.update(sharing_on=None))
def dialog(workspace: Workspace, so_far: Result | None) -> None:
    def saved() -> bytes:
        workspace.write(stream := io.BytesIO())
        return stream.getvalue()

    if not st.session_state.get("is_linkable"):
        st.caption("A link never carries an upload. To share this study, save it.")
    else:
        parameters = urlencode({key: st.query_params.get_all(key) for key in st.query_params}, doseq=True)
        st.code(f"{st.context.url or ''}?{parameters}", None, wrap_lines=True)
        st.caption("This link opens the same view. Flags and found attributes need a saved study.")
    with st.container(horizontal=True):
        _download("Save the study", saved, recipes.SAVED_NAME)
        if so_far is not None:
            _download(
                "Report", lambda: report_html(so_far.extend(workspace.permutations), workspace.flags), "report.html"
            )
        if so_far is not None and run_of(so_far).scorer is not None:
            _download("Attribute vectors", lambda: vector_bytes(so_far.attribute_vectors), "attribute-vectors.npz")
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
    _recipes(workspace)


def _tables(so_far: Result, permutations: int) -> None:
    names = [name for name in TABLES if run_of(so_far).scorer is not None or name not in NEED_ADDITIVITY]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Table", names, format_func=str.capitalize)
        suffix = FORMATS[st.selectbox("Format", list(FORMATS))]
        _download("Table", lambda: WRITERS[suffix](TABLES[name](so_far.extend(permutations))), name + suffix)


def _recipes(workspace: Workspace) -> None:
    key = studies.current_key()
    is_plain = key in TITLES and workspace.study.digest == built_in(key).digest and workspace.filter == Filter()
    source = key if is_plain else recipes.SAVED_NAME
    st.markdown("**Repeat this view**" + ("" if is_plain else ", once the study is saved"))
    st.code(recipes.command(source, workspace.settings, workspace.permutations), "bash", wrap_lines=True)
    st.code(recipes.python(source, workspace.settings, workspace.permutations), "python", wrap_lines=True)
