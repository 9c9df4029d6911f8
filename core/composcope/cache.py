"""A thread-safe cache that computes each value once."""

import gc
import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from composcope.errors import within_memory

T = TypeVar("T")

MAX_BYTES = 1 << 30
MAX_GARBAGE = 64 << 20  # bytes of evicted values, above which the garbage collector is run


class Cache:
    """Compute each key's value on first use. Past either bound, evict the least recently used values.

    Each key has its own lock, so a thread waits only for the value that it asked for. Use this in place of
    `cached_property` on shared objects: on Python 3.11, that has one lock for all instances. A cache can be pickled.
    """

    def __init__(self, max_entries: float = math.inf, max_bytes: float = MAX_BYTES) -> None:
        self._max_entries, self._max_bytes = max_entries, max_bytes
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()  # each value with its size
        self._evicted_bytes = 0
        self._create_locks()

    def get(self, key: Hashable, make: Callable[[], T], size: int = 0) -> T:
        """Return the value for `key`, and call `make` if there is none. If `make` raises, nothing is cached.

        `size` is the number of bytes that the value counts towards `max_bytes`.
        """
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                return self._entries[key][0]
            key_lock = self._key_locks.setdefault(key, threading.RLock())
        with key_lock, within_memory():
            if (entry := self._entries.get(key)) is not None:  # another thread made it while this one waited
                return entry[0]
            value = make()
            self._add(key, value, size)
            return value

    def discard(self, key: Hashable) -> None:
        with self._lock:
            self._entries.pop(key, None)

    def _add(self, key: Hashable, value: object, size: int) -> None:
        with self._lock:
            self._entries[key] = value, size
            while len(self._entries) > 1 and self._is_too_large():
                self._evicted_bytes += self._entries.popitem(last=False)[1][1]
            if self._evicted_bytes <= MAX_GARBAGE:
                return
            self._evicted_bytes = 0
        # A run is in a reference cycle with its own cache, and the collector counts objects, not their bytes.
        gc.collect()

    def _is_too_large(self) -> bool:
        total_bytes = sum(size for _, size in self._entries.values())
        return len(self._entries) > self._max_entries or total_bytes > self._max_bytes

    def _create_locks(self) -> None:
        self._lock = threading.Lock()  # never held while a value is made
        # A key's lock exists only while some thread holds it or waits for it.
        self._key_locks: WeakValueDictionary[Hashable, threading.RLock] = WeakValueDictionary()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return vars(self) | {"_entries": self._entries.copy(), "_lock": None, "_key_locks": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._create_locks()
