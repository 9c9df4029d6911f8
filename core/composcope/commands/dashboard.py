"""composcope app"""

import os
import runpy
import socket
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from composcope.commands import options, terminal
from composcope.datasets.titles import TITLES
from composcope.encoders import devices
from composcope.errors import InputError
from composcope.paths import app_root

EVERY_INTERFACE = "0.0.0.0"
CLASSROOM_PORT = 8501


def app(
    study: Annotated[
        str | None, Argument(help=f"Open on {', '.join(TITLES)}, a saved study, or one file that holds everything.")
    ] = None,
    port: Annotated[int | None, Option(min=1, max=65535, help="By default 8501.")] = None,
    classroom: Annotated[
        bool, Option("--classroom", help="Serve the local network, with visitors' rights and uploads limited.")
    ] = False,
    address: Annotated[str | None, Option(help="With --classroom: listen on this one address.")] = None,
    device: options.Device = None,
) -> None:
    """Open the dashboard."""
    from composcope.serving import store

    if address is not None and not classroom:
        raise InputError("--address needs --classroom, since otherwise visitors could read this computer's files.")
    if device is not None:
        os.environ[devices.VARIABLE] = devices.checked(device)  # for every thread and process of the server
    if study is not None:
        if study not in TITLES:
            study = str(Path(study).resolve())
            store.opening_file(study)  # a bad file is reported here, and a classroom's limits do not apply to it
        os.environ[store.STUDY_VARIABLE] = study
    # Flags outrank every config file, so the server stays on loopback whatever the current folder holds.
    flags: dict[str, object] = {"server.address": "127.0.0.1", "browser.gatherUsageStats": "false"}
    flags |= {} if port is None else {"server.port": port}
    flags |= _open_classroom(address or EVERY_INTERFACE, port or CLASSROOM_PORT) if classroom else {}
    sys.argv = ["streamlit", "run", str(app_root() / "app.py"), *(f"--{key}={value}" for key, value in flags.items())]
    runpy.run_module("streamlit", run_name="__main__")


def _open_classroom(address: str, port: int) -> dict[str, object]:
    """Restrict the process, fit the built-in studies, and return the server's flags."""
    import psutil

    from composcope.serving.analyses import warm_up
    from composcope.serving.policy import CLASSROOM_OPTIONS, restrict

    restrict()
    with terminal.progress_bars() as progress:
        warm_up(progress)
    own = [each.address for card in psutil.net_if_addrs().values() for each in card if each.family == socket.AF_INET]
    outward = [host for host in own if not host.startswith(("127.", "169.254."))] or ["127.0.0.1"]
    for host in outward if address == EVERY_INTERFACE else [address]:
        print(f"The class can open http://{host}:{port}", flush=True)
    return {
        "server.address": address,
        "server.port": port,
        "server.headless": "true",
        **CLASSROOM_OPTIONS,
        "logger.hideWelcomeMessage": "true",  # Streamlit's own would ask a web service for this computer's address
    }
