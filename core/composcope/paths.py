"""Locate the dashboard's own files, the cache and autosaved work."""

import os
from functools import cache
from pathlib import Path

from platformdirs import user_cache_dir, user_data_dir


@cache
def app_root() -> Path:
    """Return the folder that holds app.py, pages, assets and data, in the installed wheel or in the checkout."""
    package = Path(__file__).resolve().parent
    packaged = package / "_app"
    return packaged if packaged.is_dir() else package.parents[1]


def expanded(location: str | os.PathLike[str]) -> Path:
    """Expand ~ to the home folder. A name such as ~data is left as it is, where Path.expanduser would raise."""
    return Path(os.path.expanduser(location))  # noqa: PTH111


def cache_folder() -> Path:
    """Return the folder for downloads and encoded texts. It may not exist yet."""
    return expanded(os.environ.get("COMPOSCOPE_CACHE") or user_cache_dir("composcope", appauthor=False))


def home_folder() -> Path:
    """Return the folder where the dashboard autosaves work. It may not exist yet."""
    return expanded(os.environ.get("COMPOSCOPE_HOME") or user_data_dir("composcope", appauthor=False))
