"""What the command that starts the server tells the pages."""

import os
from functools import cache
from importlib.util import find_spec

from composcope.encoders.spec import DEFAULT_MODEL
from composcope.study.workspace import Workspace, open_workspace

STUDY_VARIABLE = "COMPOSCOPE_STUDY"
CLASSROOM_VARIABLE = "COMPOSCOPE_CLASSROOM"


def opening_study() -> str | None:
    """The name of a built-in study, or the path of a file."""
    return os.environ.get(STUDY_VARIABLE)


@cache
def opening_file(path: str) -> Workspace:
    return open_workspace(path)


def is_classroom() -> bool:
    """Whether visitors are strangers, who may not use the server's files, network, keys or time freely."""
    return os.environ.get(CLASSROOM_VARIABLE) == "1"


def has_encoder() -> bool:
    """Whether the default model can be used. In a classroom it must already be on this computer."""
    if find_spec("sentence_transformers") is None:
        return False
    from huggingface_hub import try_to_load_from_cache

    return not is_classroom() or isinstance(try_to_load_from_cache(DEFAULT_MODEL, "model.safetensors"), str)
