"""What the command that starts the server tells the pages."""

import os

STUDY_VARIABLE = "COMPOSCOPE_STUDY"
CLASSROOM_VARIABLE = "COMPOSCOPE_CLASSROOM"


def opening_study() -> str | None:
    """The name of a built-in study, or the path of a file."""
    return os.environ.get(STUDY_VARIABLE)


def is_classroom() -> bool:
    """Whether visitors are strangers, who may not use the server's files, network, keys or time freely."""
    return os.environ.get(CLASSROOM_VARIABLE) == "1"
