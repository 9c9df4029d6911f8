"""The choices that decide a result, apart from the data and the number of shuffles."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, get_args

from composcope.analysis.linearity.cca import Reduction
from composcope.analysis.models.catalogue import FUNCTIONS, MODELS
from composcope.errors import InputError

DEFAULT_PERMUTATIONS = 999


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
    residuals_of: str | None = None  # a model; by default "weighted" where there are parts, and else "additive"

    def __post_init__(self) -> None:
        for name, least in (("seed", 0), ("k", 1), ("components", 1)):
            object.__setattr__(self, name, whole_number(name, getattr(self, name), least))
        for name in ("group", "standardise", "centre", "unit_length"):
            object.__setattr__(self, name, bool(getattr(self, name)))
        object.__setattr__(self, "blocks", self.blocks or None)
        object.__setattr__(self, "residuals_of", self.residuals_of or None)
        if self.residuals_of not in (None, *MODELS, *FUNCTIONS):
            raise InputError(
                f"No model is called {self.residuals_of!r}. Choose from {', '.join([*MODELS, *FUNCTIONS])}."
            )
        if self.reduction not in get_args(Reduction):
            raise InputError(f"reduction is {self.reduction!r}. Use 'pca', 'random' or 'none'.")

    def changed(self, keywords: dict[str, Any]) -> "Settings":
        if unknown := [name for name in keywords if name not in vars(self)]:
            raise InputError(f"There is no setting '{unknown[0]}'. Choose from {', '.join(vars(self))}.")
        return replace(self, **keywords)


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}. Use a whole number, {least} or more.")
    return int(value)


def whole_numbers(name: str, values: Iterable[int] | str) -> tuple[int, ...]:
    words = values.replace(",", " ").split() if isinstance(values, str) else list(map(str, values))
    if not all(word.isdecimal() for word in words):
        raise InputError(f"The {name} are '{values}'. List whole numbers, such as 4,5.")
    return tuple(map(int, words))
