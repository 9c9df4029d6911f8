"""The choices that decide a result, apart from the data and the number of shuffles."""

from dataclasses import dataclass
from numbers import Integral
from typing import get_args

from composcope.analysis.linearity.cca import Reduction
from composcope.errors import InputError

DEFAULT_PERMUTATIONS = 999


@dataclass(frozen=True, kw_only=True)
class Settings:
    seed: int = 0
    group: bool = True
    k: int = 5
    centre: bool = False
    unit_length: bool = False
    reduction: Reduction = "pca"
    components: int = 15
    blocks: str | None = None  # a column of the study; shuffles stay within its values

    def __post_init__(self) -> None:
        for name, least in (("seed", 0), ("k", 1), ("components", 1)):
            object.__setattr__(self, name, whole_number(name, getattr(self, name), least))
        for name in ("group", "centre", "unit_length"):
            object.__setattr__(self, name, bool(getattr(self, name)))
        if self.reduction not in get_args(Reduction):
            raise InputError(f"reduction is {self.reduction!r}. Use 'pca', 'random' or 'none'.")


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}. Use a whole number, {least} or more.")
    return int(value)
