"""Choose the device that models run on. It depends on the machine, so no study, link or cache key records it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from composcope.errors import InputError, format_names, import_extra

VARIABLE = "COMPOSCOPE_DEVICE"
NAME = re.compile(r"auto|cpu|mps|cuda(:\d+)?")

_requested: ContextVar[str | None] = ContextVar("device", default=None)


@contextmanager
def running_on(device: str | None) -> Iterator[None]:
    """Run this thread's models on `device` inside the block. None keeps the current choice."""
    token = _requested.set(asked() if device is None else checked(device))
    try:
        yield
    finally:
        _requested.reset(token)


def asked() -> str | None:
    return _requested.get()


def checked(device: object, place: str = "") -> str:
    name = str(device).strip().lower()  # a torch.device prints as its name
    if not NAME.fullmatch(name):
        raise InputError(f"There is no device {format_names([device])}{place}. Choose auto, cpu, cuda, cuda:1 or mps.")
    return name


def chosen() -> str:
    """Return PyTorch's name for the device to use."""
    torch = import_extra("torch", "models")
    name = asked() or checked(os.environ.get(VARIABLE) or "auto", f", which {VARIABLE} names")
    present = ["cuda", *(f"cuda:{i}" for i in range(torch.cuda.device_count()))] if torch.cuda.is_available() else []
    present += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    if name not in ("auto", *present):
        raise InputError(f"PyTorch finds no device '{name}' on this computer. Choose from {format_names(present, 12)}.")
    return present[0] if name == "auto" else name
