"""The ways to fill slots so that no word occurs twice, counted and numbered without listing them.

Words that fit the same slots form a pool. A filling hands each pool in turn some of the slots that are still free, and
a pool of n words fills k slots in n! / (n - k)! ways. The empty option is a pool that fills any slots in one way.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import combinations
from math import perm

from composcope.readers.files.labels import label_key


class Fillings:
    def __init__(self, options: Sequence[Sequence[str]], *, repeats: bool) -> None:
        """`options` has each slot's words. With `repeats`, a word may fill several slots."""
        places: dict[object, dict[int, int]] = {}  # for each word, its position in each slot's list
        for slot, listed in enumerate(options):
            for position, word in enumerate(listed):
                places.setdefault((slot, word) if repeats and word else label_key(word), {})[slot] = position
        self._empty: Mapping[int, int] = places.pop("", {})
        pools: dict[frozenset[int], list[Mapping[int, int]]] = {}
        for place in places.values():
            pools.setdefault(frozenset(place), []).append(place)
        self._pools, self._slots = list(pools.items()), frozenset(range(len(options)))
        # For each pool and the slots that are free before it, the ways to fill those. The last is for the empty option.
        self._ways = [dict.fromkeys(_subsets(frozenset(self._empty), len(options)), 1)]
        for fitting, words in reversed(self._pools):
            ways: dict[frozenset[int], int] = {}
            for left, later in self._ways[0].items():
                for taken in _subsets(fitting - left, len(words)):
                    ways[left | taken] = ways.get(left | taken, 0) + perm(len(words), len(taken)) * later
            self._ways.insert(0, ways)
        self.count = self._ways[0].get(self._slots, 0)
        self._branches = cache(self._branches_of)

    def numbered(self, number: int) -> tuple[int, ...]:
        """One of the `count` fillings, as a position in each slot's list."""
        free, chosen = self._slots, dict(self._empty)
        for pool, (_, words) in enumerate(self._pools):
            for taken, size in self._branches(pool, free):  # noqa: B007
                if number < size:
                    break
                number -= size
            unused, free = list(words), free - taken
            for slot in sorted(taken):
                number, word = divmod(number, len(unused))
                chosen[slot] = unused.pop(word)[slot]
        return tuple(chosen[slot] for slot in range(len(self._slots)))

    def _branches_of(self, pool: int, free: frozenset[int]) -> list[tuple[frozenset[int], int]]:
        """The slots that a pool may take, each with the number of fillings that follow."""
        (fitting, words), later = self._pools[pool], self._ways[pool + 1]
        return [
            (taken, perm(len(words), len(taken)) * later[free - taken])
            for taken in _subsets(fitting & free, len(words))
            if free - taken in later
        ]


def _subsets(slots: frozenset[int], most: int) -> list[frozenset[int]]:
    return [frozenset(some) for size in range(min(len(slots), most) + 1) for some in combinations(sorted(slots), size)]
