"""Validate templates and word lists, and generate the table of texts.

The ways to fill the slots are counted and numbered without listing them, so that a huge design can be sampled. Words
that fit the same slots form a pool. An assignment gives each pool in turn some of the slots that are still free, and a
pool of n words fills k slots in n! / (n - k)! ways. The empty option is a pool that fills any slots in one way.
"""

import json
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from math import perm

import pandas as pd

from composcope.designs.lists import Options, options_of
from composcope.designs.templates import TEMPLATE, TEXT, Template, parse_paraphrases
from composcope.errors import InputError, format_names, pluralise
from composcope.readers.files.labels import label_key
from composcope.settings import whole_number
from composcope.study.limits import Limits

FORMAT = 1


class SlotAssignments:
    def __init__(self, options: Sequence[Sequence[str]], *, repeats: bool) -> None:
        """Count the assignments. `options` lists each slot's words. With `repeats`, a word may fill several slots."""
        places: dict[object, dict[int, int]] = {}  # for each word, its position in each slot's list
        for slot, listed in enumerate(options):
            for position, word in enumerate(listed):
                places.setdefault((slot, word) if repeats and word else label_key(word), {})[slot] = position
        self._empty: Mapping[int, int] = places.pop("", {})
        pools: dict[frozenset[int], list[Mapping[int, int]]] = {}
        for place in places.values():
            pools.setdefault(frozenset(place), []).append(place)
        self._pools, self._slots = list(pools.items()), frozenset(range(len(options)))
        # _ways[i][free] counts the ways for pools i onwards to fill the slots `free`. The empty option comes last.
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
        """Return assignment `number`, from 0 to `count` - 1, as an index into each slot's list."""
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
        """List the sets of slots that a pool may take, each with the number of assignments that result."""
        (fitting, words), later = self._pools[pool], self._ways[pool + 1]
        return [
            (taken, perm(len(words), len(taken)) * later[free - taken])
            for taken in _subsets(fitting & free, len(words))
            if free - taken in later
        ]


def _subsets(slots: frozenset[int], max_size: int) -> list[frozenset[int]]:
    return [
        frozenset(some) for size in range(min(len(slots), max_size) + 1) for some in combinations(sorted(slots), size)
    ]


@dataclass(frozen=True)
class Grid:
    templates: tuple[Template, ...]
    lists: Mapping[str, tuple[str, ...]]
    repeats: bool = False  # whether a word may be paired with itself
    sample: int | None = None  # the maximum number of texts
    seed: int = 0

    @classmethod
    def of(
        cls,
        templates: Sequence[str] | str,
        lists: Mapping[str, Options],
        *,
        repeats: bool = False,
        sample: int | None = None,
        seed: int = 0,
    ) -> "Grid":
        parsed = parse_paraphrases(templates)
        wanted = list(dict.fromkeys(parsed[0].lists.values()))
        if lacking := [name for name in wanted if name not in lists]:
            given = f" The lists given are {format_names(lists, 12)}." if lists else ""
            raise InputError(
                f"The template {format_names([parsed[0].source])} has no list for {format_names(lacking, 12)}.{given} "
                "Add the list (--list), or correct the name."
            )
        if unused := [name for name in lists if name not in wanted]:
            raise InputError(f"No slot uses the list {format_names(unused)}. Add a slot for it, or leave it out.")
        options = {name: options_of(name, lists[name]) for name in wanted}
        if all("" in each for each in options.values()) and not all("".join(each.fixed).strip() for each in parsed):
            raise InputError("Every slot may be empty, so one text would be blank. Remove one list's empty option.")
        sample = None if sample is None else whole_number("sample", sample, len(parsed))
        return cls(parsed, options, bool(repeats), sample, whole_number("seed", seed, 0))

    @classmethod
    def from_json(cls, text: str) -> "Grid":
        try:
            saved = json.loads(text)
            if saved["format"] != FORMAT:
                raise InputError(f"it has format {saved['format']!r:.20}, and this version reads {FORMAT}")
            return cls.of(**{key: saved[key] for key in cls.__dataclass_fields__})
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(f"This study's design cannot be read ({error}). Its results do not need it.") from error

    def to_json(self) -> str:
        fields = {key: getattr(self, key) for key in self.__dataclass_fields__}
        return json.dumps({"format": FORMAT, **fields, "templates": self.sources}, ensure_ascii=False)

    @property
    def sources(self) -> list[str]:
        return [template.source for template in self.templates]

    @property
    def slots(self) -> dict[str, tuple[str, ...]]:
        """Map each slot to its options."""
        return {slot: self.lists[name] for slot, name in self.templates[0].lists.items()}

    @property
    def possible(self) -> int:
        """Count the combinations of the whole grid, before sampling."""
        return self._assignments.count

    @property
    def combinations(self) -> int:
        """Count the combinations that are used. A sample includes every paraphrase of each one that it draws."""
        return self.possible if self.sample is None else min(self.possible, self.sample // len(self.templates))

    @property
    def texts(self) -> int:
        return self.combinations * len(self.templates)

    def describe_size(self) -> str:
        size, combinations = pluralise(self.texts, "text"), pluralise(self.combinations, "combination")
        if self.combinations < self.possible:
            combinations = f"a sample of {self.combinations:,} of {self.possible:,} combinations"
        if len(self.templates) > 1:
            return f"{size}: {combinations}, in {len(self.templates)} wordings each"
        return f"{size}: {combinations}" if self.combinations < self.possible else size

    def require_fits(self, limits: Limits) -> None:
        """Check the design's size from counts alone, before any text is generated."""
        if (words := sum(len(set(options) - {""}) for options in self.slots.values())) > limits.attributes:
            raise InputError(
                f"The slots have {words:,} words in all, and the limit is {limits.attributes:,}. Shorten the lists."
            )
        if not self.possible:
            raise InputError(
                "The lists have too few words to fill every slot with a different one. Add words, or let a word be "
                "paired with itself (--repeats)."
            )
        if self.texts > limits.entities:
            remedy = "take a sample (--sample N)" if self.sample is None else "take a smaller sample"
            raise InputError(
                f"The design makes {self.texts:,} texts, and the limit is {limits.entities:,}. Shorten the lists, or "
                f"{remedy}."
            )

    def table(self) -> pd.DataFrame:
        """Generate the texts in list order, with a column for each slot. Several templates add a `template` column."""
        self.require_fits(Limits())
        slots, rows = self.slots, []
        for positions in sorted(map(self._assignments.numbered, self._numbers())):
            words = {slot: options[at] for (slot, options), at in zip(slots.items(), positions, strict=True)}
            rows += [[template.fill(words), *words.values()] for template in self.templates]
        table = pd.DataFrame(rows, columns=[TEXT, *slots])
        if len(self.templates) > 1:
            table[TEMPLATE] = [f"{TEMPLATE} {i + 1}" for i in range(len(self.templates))] * self.combinations
        return table

    @cached_property
    def _assignments(self) -> SlotAssignments:
        return SlotAssignments(list(self.slots.values()), repeats=self.repeats)

    def _numbers(self) -> Iterable[int]:
        if self.combinations == self.possible:
            return range(self.possible)
        # Use Python's own generator, since the count may not fit in 64 bits.
        generator, drawn = random.Random(self.seed), set[int]()
        while len(drawn) < self.combinations:
            drawn.add(generator.randrange(self.possible))
        return drawn
