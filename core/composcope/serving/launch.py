"""The study that the command which starts the server asks the pages to open on."""

import os
from functools import cache

from composcope.api.opening import open_workspace

STUDY_VARIABLE = "COMPOSCOPE_STUDY"

opening_file = cache(open_workspace)


def opening_study() -> str | None:
    """The name of a built-in study, or the path of a file."""
    return os.environ.get(STUDY_VARIABLE)
