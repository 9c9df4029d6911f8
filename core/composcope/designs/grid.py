"""Templates and word lists, checked, and the table of texts that they make."""

import json
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from composcope.designs.fillings import Fillings
from composcope.designs.lists import Options, options_of
from composcope.designs.templates import TEMPLATE, TEXT, Template, parse_paraphrases
from composcope.errors import InputError, counted, name_some
from composcope.study.limits import Limits
from composcope.study.settings import whole_number

FORMAT = 1


@dataclass(frozen=True)
class Grid:
    templates: tuple[Template, ...]
    lists: Mapping[str, tuple[str, ...]]
    repeats: bool = False  # whether a word may be paired with itself
    sample: int | None = None  # the most texts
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
            given = f" The lists given are {name_some(lists, 12)}." if lists else ""
            raise InputError(
                f"The template {name_some([parsed[0].source])} has no list for {name_some(lacking, 12)}.{given} "
                "Add the list (--list), or correct the name."
            )
        if unused := [name for name in lists if name not in wanted]:
            raise InputError(f"No slot uses the list {name_some(unused)}. Add a slot for it, or leave it out.")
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
        """Each slot's options."""
        return {slot: self.lists[name] for slot, name in self.templates[0].lists.items()}

    @property
    def possible(self) -> int:
        """The combinations of the whole grid."""
        return self._fillings.count

    @property
    def combinations(self) -> int:
        """A sample keeps all the paraphrases of each combination that it draws."""
        return self.possible if self.sample is None else min(self.possible, self.sample // len(self.templates))

    @property
    def texts(self) -> int:
        return self.combinations * len(self.templates)

    def describe_size(self) -> str:
        size, combinations = counted(self.texts, "text"), counted(self.combinations, "combination")
        if self.combinations < self.possible:
            combinations = f"a sample of {self.combinations:,} of {self.possible:,} combinations"
        if len(self.templates) > 1:
            return f"{size}: {combinations}, in {len(self.templates)} wordings each"
        return f"{size}: {combinations}" if self.combinations < self.possible else size

    def require_fits(self, limits: Limits) -> None:
        """From counts alone, before any text is made."""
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
        """The texts in the order of the lists, with each slot's word, and the template if there are several."""
        self.require_fits(Limits())
        slots, rows = self.slots, []
        for positions in sorted(map(self._fillings.numbered, self._numbers())):
            words = {slot: options[at] for (slot, options), at in zip(slots.items(), positions, strict=True)}
            rows += [[template.fill(words), *words.values()] for template in self.templates]
        table = pd.DataFrame(rows, columns=[TEXT, *slots])
        if len(self.templates) > 1:
            table[TEMPLATE] = [f"{TEMPLATE} {i + 1}" for i in range(len(self.templates))] * self.combinations
        return table

    @cached_property
    def _fillings(self) -> Fillings:
        return Fillings(list(self.slots.values()), repeats=self.repeats)

    def _numbers(self) -> Iterable[int]:
        if self.combinations == self.possible:
            return range(self.possible)
        # Python's own generator, since the count may not fit in 64 bits.
        generator, drawn = random.Random(self.seed), set[int]()
        while len(drawn) < self.combinations:
            drawn.add(generator.randrange(self.possible))
        return drawn
