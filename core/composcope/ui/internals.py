"""The only module that uses Streamlit's private names, for what it offers no public call.

Each name is imported where it is used. If a release moves one, only that feature is lost, with a warning in the log.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamlit.delta_generator import DeltaGenerator as DeltaGenerator
else:
    DeltaGenerator = Any  # the type of a container, which only annotations need


def handle_errors(handler: Callable[[Exception], bool]) -> None:
    """Pass this script run's uncaught errors to `handler`. The public way needs an ASGI application."""
    with _optional("A page that runs out of memory shows a traceback."):
        from streamlit.runtime.scriptrunner import get_script_run_ctx

        if (context := get_script_run_ctx()) is not None:
            context.on_script_error = handler


def release_upload(file_id: str) -> None:
    """Free Streamlit's copy of an uploaded file, which it would otherwise hold until the viewer leaves."""
    with _optional("Each upload stays in memory until its viewer leaves."):
        from streamlit.runtime.scriptrunner import get_script_run_ctx

        context: Any = get_script_run_ctx()
        if context is not None:
            context.uploaded_file_mgr.remove_file(context.session_id, file_id)


def set_upload_limit(megabytes: int) -> None:
    """Make the running server refuse larger uploads. `st.set_option` does not accept this option."""
    with _optional(
        f"A file that is too large is refused only after it has arrived. Start with --server.maxUploadSize={megabytes}."
    ):
        from streamlit import config

        config.set_option("server.maxUploadSize", megabytes)


def buffer_uploads_in_memory(size: int) -> None:
    """Stop the web server from passing uploads of up to `size` bytes through a temporary file."""
    with _optional("An upload of more than a megabyte passes through a temporary file."):
        from starlette.formparsers import MultiPartParser

        MultiPartParser.spool_max_size = size


@contextmanager
def _optional(consequence: str) -> Iterator[None]:
    try:
        yield
    except Exception:  # a private name can change in any way
        _warn_once(consequence)


@cache
def _warn_once(consequence: str) -> None:
    logging.getLogger(__name__).warning("This version of Streamlit differs from the tested one. %s", consequence)
