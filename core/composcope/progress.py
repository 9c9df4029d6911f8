"""The callback through which long work reports its progress and can be cancelled."""

from collections.abc import Callable

# Called with what is being done, the steps finished and the steps in all. It may raise Cancelled.
Progress = Callable[[str, int, int], None]


class Cancelled(Exception):
    """The user stopped the work."""


def silent(task: str, done: int, total: int) -> None:
    """Ignore progress reports."""
