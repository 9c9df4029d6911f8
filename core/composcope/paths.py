"""Where the dashboard's own files, the cache and autosaved work are."""

import os
from functools import cache
from pathlib import Path

from platformdirs import user_cache_dir, user_data_dir


@cache
def app_root() -> Path:
    """The folder that holds app.py, pages, assets and data: inside the wheel, or the checkout."""
    package = Path(__file__).resolve().parent
    packaged = package / "_app"
    return packaged if packaged.is_dir() else package.parents[1]


def expanded(location: str | os.PathLike[str]) -> Path:
    """With ~ as the home folder. Path.expanduser would raise on a name such as ~data, which is left as it is."""
    return Path(os.path.expanduser(location))  # noqa: PTH111


def cache_folder() -> Path:
    """Where downloads and encoded texts are kept. It may not exist yet."""
    return expanded(os.environ.get("COMPOSCOPE_CACHE") or user_cache_dir("composcope", appauthor=False))


def home_folder() -> Path:
    """Where the dashboard autosaves work. It may not exist yet."""
    return expanded(os.environ.get("COMPOSCOPE_HOME") or user_data_dir("composcope", appauthor=False))
