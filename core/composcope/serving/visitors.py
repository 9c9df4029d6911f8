"""The desks of a classroom's visitors, which outlive a reload. Each is found by its browser's random token."""

import threading
import time
from collections.abc import Callable

from composcope.serving.desk import Desk

HOURS = 4
MOST_VISITORS = 500
MOST_BYTES = 1 << 30


class Visitors:
    """When it is full, newcomers are turned away: nobody's work makes room for another's."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._desks: dict[str, tuple[Desk, float, int]] = {}  # with when it was last used, and its size then
        self._lock = threading.Lock()

    def desk_of(self, token: str) -> Desk:
        with self._lock:
            self._expire()
            return self._desks[token][0] if token in self._desks else Desk()

    def keep(self, token: str, desk: Desk) -> bool:
        """Returns whether the desk will be there after a reload."""
        size = desk.size
        with self._lock:
            self._expire()
            if self._desks.get(token, (desk,))[0] is not desk:  # a tab left open past the hours must not oust a new one
                return False
            self._desks.pop(token, None)
            if len(self._desks) >= MOST_VISITORS:
                self._desks = {each: kept for each, kept in self._desks.items() if kept[0].size}
            has_room = len(self._desks) < MOST_VISITORS
            if has_room and size + sum(kept[2] for kept in self._desks.values()) <= MOST_BYTES:
                self._desks[token] = desk, self._clock(), size
            return token in self._desks

    def _expire(self) -> None:
        earliest = self._clock() - 3600 * HOURS
        self._desks = {token: kept for token, kept in self._desks.items() if kept[1] > earliest}
