"""composcope app"""

import os
import runpy
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from composcope.datasets.built_in import TITLES
from composcope.paths import app_root
from composcope.readers.assemble import read_study
from composcope.ui import launch


def app(
    study: Annotated[
        str | None, Argument(help=f"Open on this study: {', '.join(TITLES)}, or one file that holds everything.")
    ] = None,
    port: Annotated[int | None, Option(min=1, max=65535, help="By default the first free one from 8501.")] = None,
) -> None:
    """Open the dashboard."""
    if study is not None:
        if study not in TITLES:
            read_study(study)  # a bad file is reported here, not in the browser
            study = str(Path(study).resolve())
        os.environ[launch.STUDY_VARIABLE] = study
    # Flags outrank every config file, so the server stays on loopback whatever the current folder holds.
    flags = {"server.address": "127.0.0.1", "browser.gatherUsageStats": "false"}
    flags |= {} if port is None else {"server.port": str(port)}
    sys.argv = ["streamlit", "run", str(app_root() / "app.py"), *(f"--{key}={value}" for key, value in flags.items())]
    runpy.run_module("streamlit", run_name="__main__")
