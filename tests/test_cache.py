"""The cache that threads share."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from composcope import InputError
from composcope.cache import Cache
from composcope.errors import OUT_OF_MEMORY


@pytest.mark.parametrize("bounds", [(), (5,)])
def test_neither_a_hit_nor_a_miss_waits_for_another_key(bounds):
    cache = Cache(*bounds)
    cache.get("hit", lambda: 1)
    with ThreadPoolExecutor(1) as other:

        def slow():
            return [other.submit(cache.get, key, lambda: 2).result(10) for key in ("hit", "miss")]

        assert cache.get("slow", slow) == [1, 2]


def test_a_key_is_computed_once_however_many_threads_ask():
    cache, calls, all_asking = Cache(), [], threading.Barrier(8)

    def make():
        calls.append(1)
        threading.Event().wait(0.1)
        return object()

    def ask(_):
        all_asking.wait(10)
        return cache.get("key", make)

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(ask, range(8)))) == 1
    assert calls == [1]


def test_an_exception_is_not_cached():
    def exhaust():
        raise MemoryError

    cache = Cache()
    with pytest.raises(ZeroDivisionError):
        cache.get("key", lambda: 1 / 0)
    with pytest.raises(InputError, match=OUT_OF_MEMORY):
        cache.get("key", exhaust)
    assert cache.get("key", lambda: 1) == 1


@pytest.mark.parametrize("bounds", [{"max_entries": 2}, {"max_bytes": 25}])
def test_the_least_recently_used_value_is_evicted(bounds):
    cache = Cache(**bounds)
    for key in "abac":
        cache.get(key, lambda: "first", 10)
    assert [cache.get(key, lambda: "second", 10) for key in "acb"] == ["first", "first", "second"]


def test_a_pickled_cache_has_its_values_and_its_bound():
    cache = Cache(1)
    cache.get("a", lambda: 1)
    copy = pickle.loads(pickle.dumps(cache))
    assert [copy.get(key, lambda: 2) for key in "aba"] == [1, 2, 2]
