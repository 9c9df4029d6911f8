"""Show a result's warnings."""

from operator import attrgetter

import streamlit as st

from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.warnings import DominantDimensions
from composcope.serving.cache import cached_on_result
from composcope.ui.widgets import text


def offer_standardising(result: Evaluation) -> None:
    """Warn if a few dimensions dominate, and offer to standardise. This can change the answer, so it goes above it."""
    for warning in result.run.warnings:
        if isinstance(warning, DominantDimensions):
            st.warning(text.message(warning), icon=":material/warning:")
            st.button("Turn on Standardise", on_click=lambda: st.session_state.update(standardise=True))


def others(result: Evaluation) -> None:
    """List the remaining warnings in an expander."""
    warnings = cached_on_result(result, "warnings", attrgetter("analysis_warnings"))
    text.notes([warning for warning in warnings if not isinstance(warning, DominantDimensions)])
