"""What the command that starts the server tells the pages."""

import os

STUDY_VARIABLE = "COMPOSCOPE_STUDY"


def opening_study() -> str | None:
    """The name of a built-in study, or the path of a file."""
    return os.environ.get(STUDY_VARIABLE)
