"""The choices that decide a result, apart from the data and the number of shuffles."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, get_args

from composcope.analysis.linearity.cca import Reduction
from composcope.analysis.models.catalogue import FUNCTIONS, MODELS
from composcope.errors import InputError

DEFAULT_PERMUTATIONS = 999
LARGEST = 2**53 - 1  # whole number that JSON and a page's field hold exactly


@dataclass(frozen=True, kw_only=True)
class Settings:
    seed: int = 0
    group: bool = True
    k: int = 5
    standardise: bool = False
    centre: bool = False
    unit_length: bool = False
    reduction: Reduction = "pca"
    components: int = 15
    blocks: str | None = None  # a column of the study; shuffles stay within its values
    residuals_of: str | None = None  # a model; None leaves it to `Run.residual_models`

    def __post_init__(self) -> None:
        for name, least, most in (("seed", 0, math.inf), ("k", 1, LARGEST), ("components", 1, LARGEST)):
            object.__setattr__(self, name, whole_number(name, getattr(self, name), least, most))
        for name in ("group", "standardise", "centre", "unit_length"):
            if isinstance(value := getattr(self, name), Iterable):  # "no" would count as true
                raise InputError(f"{name} is {value!r:.60}. Use True or False.")
            object.__setattr__(self, name, bool(value))
        for name in ("blocks", "residuals_of"):
            if not isinstance(value := getattr(self, name), str | None):
                raise InputError(f"{name} is {value!r:.60}. Give one name, as text.")
            object.__setattr__(self, name, value or None)
        if self.residuals_of not in (None, *MODELS, *FUNCTIONS):
            raise InputError(
                f"No model is called {self.residuals_of!r}. Choose from {', '.join([*MODELS, *FUNCTIONS])}."
            )
        if self.reduction not in get_args(Reduction):
            raise InputError(f"reduction is {self.reduction!r}. Use 'pca', 'random' or 'none'.")

    @property
    def fit_key(self) -> "Settings":
        """Equal for settings that give the same CCA, design and predictions."""
        return replace(self, k=1, residuals_of=None, seed=self.seed if self.reduction == "random" else 0)

    def changed(self, keywords: dict[str, Any]) -> "Settings":
        if unknown := [name for name in keywords if name not in vars(self)]:
            raise InputError(f"There is no setting '{unknown[0]}'. Choose from {', '.join(vars(self))}.")
        return replace(self, **keywords)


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
