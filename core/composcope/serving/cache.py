"""Values that all viewers share."""

import gc
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from composcope.evaluation.evaluation import Evaluation

T = TypeVar("T")

MAX_BYTES = 1 << 30
MAX_GARBAGE = 64 << 20


class LRUCache(Generic[T]):
    """Values shared by all viewers, bounded in number and size. The least recently used go first."""

    def __init__(self, most: int, max_bytes: int = MAX_BYTES) -> None:
        self._most, self._most_bytes = most, max_bytes
        self._entries: OrderedDict[Hashable, tuple[T, int]] = OrderedDict()
        self._lock = threading.Lock()
        self._garbage = 0

    def get(self, key: Hashable, make: Callable[[], T], size: int = 0) -> T:
        with self._lock:
            if key not in self._entries:
                self._entries[key] = make(), size
            self._entries.move_to_end(key)
            while len(self._entries) > 1 and (
                len(self._entries) > self._most or sum(size for _, size in self._entries.values()) > self._most_bytes
            ):
                self._garbage += self._entries.popitem(last=False)[1][1]
            if self._garbage > MAX_GARBAGE:
                # A run and its memo refer to each other, and the collector counts objects, not their bytes.
                gc.collect()
                self._garbage = 0
            return self._entries[key][0]

    def discard(self, key: Hashable) -> None:
        with self._lock:
            self._entries.pop(key, None)


_made: WeakKeyDictionary[Evaluation, LRUCache[Any]] = WeakKeyDictionary()


def cached_on_result(result: Evaluation, name: str, make: Callable[..., T], *arguments: Hashable) -> T:
    """`make(result, *arguments)`, shared under its name by all who view this result."""
    return _made.setdefault(result, LRUCache(24)).get((name, arguments), lambda: make(result, *arguments))


def cached_on_fit(result: Evaluation, name: str, make: Callable[..., T], *arguments: Hashable) -> T:
    """Like `cached_on_result`, for what depends on neither k nor the shuffles."""
    shelf: LRUCache[Any] = result.run.memo.get("shelf", lambda: LRUCache(32))
    return shelf.get((name, result.run.residual_model, arguments), lambda: make(result, *arguments))
