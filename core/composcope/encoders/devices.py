"""Where models run. The choice belongs to the machine, so no study, link or cache key holds it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from composcope.errors import InputError, format_names, import_extra

VARIABLE = "COMPOSCOPE_DEVICE"
NAME = re.compile(r"auto|cpu|mps|cuda(:\d+)?")

_asked: ContextVar[str | None] = ContextVar("device", default=None)


@contextmanager
def running_on(device: str | None) -> Iterator[None]:
    """Every model that this thread runs in the block uses the device. None leaves the choice as it is."""
    token = _asked.set(asked() if device is None else checked(device))
    try:
        yield
    finally:
        _asked.reset(token)


def asked() -> str | None:
    return _asked.get()


def checked(device: object, place: str = "") -> str:
    name = str(device).strip().lower()  # a torch.device prints as its name
    if not NAME.fullmatch(name):
        raise InputError(f"There is no device {format_names([device])}{place}. Choose auto, cpu, cuda, cuda:1 or mps.")
    return name


def chosen() -> str:
    """PyTorch's name for the device in force."""
    torch = import_extra("torch", "models")
    name = asked() or checked(os.environ.get(VARIABLE) or "auto", f", which {VARIABLE} names")
    present = ["cuda", *(f"cuda:{i}" for i in range(torch.cuda.device_count()))] if torch.cuda.is_available() else []
    present += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    if name not in ("auto", *present):
        raise InputError(f"PyTorch finds no device '{name}' on this computer. Choose from {format_names(present, 12)}.")
    return present[0] if name == "auto" else name
