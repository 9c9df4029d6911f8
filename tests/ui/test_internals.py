"""Streamlit's private names are used in one module, and the pages work without them."""

import builtins
import re

import pytest
import streamlit as st

from composcope.serving.policy import CLASSROOM, CLASSROOM_VARIABLE
from composcope.ui import internals
from tests.conftest import ROOT
from tests.ui.helpers import answer, checked, open_page, said, use

PRIVATE_IMPORT = re.compile(r"(from|import) (streamlit\.(?!typing\b)|starlette)|from streamlit import")


def test_only_one_module_imports_private_names():
    sources = [ROOT / "app.py", *(ROOT / "pages").glob("*.py"), *(ROOT / "core").rglob("*.py")]
    assert [path.name for path in sources if PRIVATE_IMPORT.search(path.read_text("utf-8"))] == ["internals.py"]


@pytest.mark.slow
def test_without_the_private_names_a_visitor_can_upload_but_only_within_the_limit(monkeypatch, caplog):
    def moved(name, globals=None, *arguments, real=builtins.__import__, **options):
        if globals is vars(internals):
            raise ImportError(name)
        return real(name, globals, *arguments, **options)

    monkeypatch.setattr(builtins, "__import__", moved)
    monkeypatch.setenv(CLASSROOM_VARIABLE, "1")
    internals._warn_once.cache_clear()
    app = use(open_page("Data"))
    assert "mine.csv" in answer(app)
    assert st.get_option("server.maxUploadSize") > 10
    assert "--server.maxUploadSize=10" in caplog.text

    too_large = "large.csv", bytes(CLASSROOM.limits.upload_bytes + 1), "text/csv"
    checked(app.file_uploader(key="embeddings_file").set_value(too_large).run())
    assert "large.csv is larger than the limit of 10 MB" in said(app.toast)
    assert "large.csv" not in said(app.markdown)
