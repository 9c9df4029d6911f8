"""How long work reports on itself, and how it is stopped."""

from collections.abc import Callable

# Called with what is being done, the steps finished and the steps in all. It may raise Cancelled.
Progress = Callable[[str, int, int], None]


class Cancelled(Exception):
    """The user stopped the work."""


def silent(task: str, done: int, total: int) -> None:
    """The Progress of a caller who does not watch."""
