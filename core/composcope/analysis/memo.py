"""Values that are made when first asked for, and then shared."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from composcope.errors import within_memory

T = TypeVar("T")


class Memo:
    """Safe to share by threads, and to pickle. On Python 3.11, cached_property would lock every instance at once."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def get(self, name: Hashable, make: Callable[[], T]) -> T:
        if name in self._values:  # without waiting while another thread makes something else
            return self._values[name]
        with self._lock, within_memory():
            if name not in self._values:
                self._values[name] = make()
            return self._values[name]

    def __getstate__(self) -> dict[str, Any]:
        return {"_values": self._values}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())
