"""The table of settings. Each row becomes a flag of the command, a link's parameter and a field of a saved study.

The command's help reads this module, so it imports no numerical library at the top.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Integral
from typing import Any, Literal

from composcope.errors import InputError

DEFAULT_PERMUTATIONS = 999
LARGEST = 2**53 - 1  # the largest whole number that JSON and a page's field hold exactly


@dataclass(frozen=True)
class Setting:
    """One row of the table. The type of its default, which is bool, int, str or None, decides how it is read."""

    default: bool | int | str | None
    help: str
    label: str = ""  # of its widget in the sidebar. With no label, it has no widget
    minimum: int = 0
    maximum: float = LARGEST
    choices: Mapping[str, str] = field(default_factory=dict)  # each value that a text may have, with its label
    metavar: str | None = None
    when_changed: str = ""  # what the sidebar calls it under "In force"
    in_sweeps: bool = True

    def checked(self, name: str, value: object) -> object:
        """Return the value in this setting's type, or raise InputError."""
        if isinstance(self.default, bool):
            if isinstance(value, Iterable):  # "no" would count as true
                raise InputError(f"{name} is {value!r:.60}. Use True or False.")
            return bool(value)
        if isinstance(self.default, int):
            return whole_number(name, value, self.minimum, self.maximum)
        if self.choices and not (isinstance(value, str) and value in self.choices):
            *others, last = map(repr, self.choices)
            raise InputError(f"{name} is {value!r}. Use {', '.join(others)} or {last}.")
        if not isinstance(value, str | None):
            raise InputError(f"{name} is {value!r:.60}. Give one name, as text.")
        return value or None


def setting(default: Any, help: str, **details: Any) -> Any:
    return field(default=default, metadata={"row": Setting(default, help, **details)})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The choices that decide a result, apart from the data and the number of shuffles."""

    seed: int = setting(0, "Decides the shuffles and the samples.", label="Seed", maximum=math.inf)
    group: bool = setting(
        True,
        "Average the entities that share all attributes, so that each prediction is of an unseen combination.",
        label="Group by combination",
        when_changed="no grouping",
    )
    k: int = setting(5, "A hit has the true vector among the k nearest.", label="k", minimum=1)
    standardise: bool = setting(
        False,
        "First give each dimension mean 0 and variance 1, so that a few large ones cannot drown the rest.",
        label="Standardise",
        when_changed="standardising",
    )
    centre: bool = setting(False, "Subtract the mean embedding.", label="Centre", when_changed="centring")
    unit_length: bool = setting(
        False, "Scale each embedding to length 1, after any centring.", label="Unit length", when_changed="unit length"
    )
    reduction: Literal["pca", "random", "none"] = setting(
        "pca",
        "How the CCA narrows embeddings that have more than a quarter as many dimensions as entities.",
        label="Wide embeddings",
        choices={"pca": "PCA", "random": "Random projection", "none": "No reduction"},
        in_sweeps=False,
    )
    components: int = setting(15, "How many canonical components to test.", minimum=1, in_sweeps=False)
    blocks: str | None = setting(
        None,
        "Shuffle only within this column's values. Within topics, that tests what is left once the topic is known.",
        metavar="COL",
        when_changed="blocks",
    )
    residuals_of: str | None = setting(
        None, "Whose residuals to rank, such as tuned or sum.", metavar="MODEL", in_sweeps=False
    )

    def __post_init__(self) -> None:
        for name, row in SETTINGS.items():
            object.__setattr__(self, name, row.checked(name, getattr(self, name)))
        if self.residuals_of is not None:
            from composcope.analysis.models.catalogue import FUNCTIONS, MODELS

            if self.residuals_of not in (names := [*MODELS, *FUNCTIONS]):
                raise InputError(f"No model is called {self.residuals_of!r}. Choose from {', '.join(names)}.")

    @property
    def fit_key(self) -> "Settings":
        """A key that is equal for settings that give the same CCA, design and predictions."""
        return replace(self, k=1, residuals_of=None, seed=self.seed if self.reduction == "random" else 0)

    def changed(self, keywords: dict[str, Any]) -> "Settings":
        if unknown := [name for name in keywords if name not in vars(self)]:
            raise InputError(f"There is no setting '{unknown[0]}'. Choose from {', '.join(vars(self))}.")
        return replace(self, **keywords)


SETTINGS: dict[str, Setting] = {each.name: each.metadata["row"] for each in fields(Settings)}


def whole_number(name: str, value: object, least: int, most: float = LARGEST) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}. Use a whole number, {least} or more.")
    if int(value) > most:
        raise InputError(f"{name} is {value}, and the limit is {most:,}. Use a smaller number.")
    return int(value)


def whole_numbers(name: str, values: Iterable[int] | str) -> tuple[int, ...]:
    words = values.replace(",", " ").split() if isinstance(values, str) else list(map(str, values))
    if not all(word.isdecimal() for word in words):
        raise InputError(f"The {name} are '{values}'. List whole numbers, such as 4,5.")
    return tuple(map(int, words))
