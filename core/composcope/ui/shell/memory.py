"""A page that runs out of memory shows the remedy, not a traceback."""

from streamlit.runtime.scriptrunner import get_script_run_ctx

from composcope.errors import OUT_OF_MEMORY, InputError, is_out_of_memory
from composcope.ui.widgets import text


def guard() -> None:
    """Holds for the rest of this run. Streamlit otherwise takes such a handler only from an ASGI application."""
    if (context := get_script_run_ctx()) is not None:
        context.on_script_error = _show


def _show(error: Exception) -> bool:
    """Returns whether the error is dealt with."""
    if is_out_of_memory(error):
        text.error(InputError(OUT_OF_MEMORY))
    return is_out_of_memory(error)
