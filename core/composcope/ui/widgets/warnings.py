"""A result's warnings, with a remedy beside the one that has one."""

from operator import attrgetter

import streamlit as st

from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.warnings import DominantDimensions
from composcope.serving.cache import cached_on_result
from composcope.ui.widgets import text


def offer_standardising(result: Evaluation) -> None:
    """Shown above the answer, since a few loud dimensions can turn it."""
    for warning in result.run.warnings:
        if isinstance(warning, DominantDimensions):
            st.warning(text.message(warning), icon=":material/warning:")
            st.button("Turn on Standardise", on_click=lambda: st.session_state.update(standardise=True))


def others(result: Evaluation) -> None:
    found = cached_on_result(result, "warnings", attrgetter("warnings"))
    text.notes([warning for warning in found if not isinstance(warning, DominantDimensions)])
