"""Where the dashboard's own files are."""

from pathlib import Path


def app_root() -> Path:
    """The folder that holds app.py, pages, assets and data: inside the wheel, or the checkout."""
    package = Path(__file__).resolve().parent
    packaged = package / "_app"
    return packaged if packaged.is_dir() else package.parents[1]
