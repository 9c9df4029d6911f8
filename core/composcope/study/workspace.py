"""A study with everything that a user has chosen or noted about it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version

from composcope.settings import DEFAULT_PERMUTATIONS, Settings
from composcope.study import Study
from composcope.study.filters import Filter

LIBRARIES = ("composcope", "numpy", "scipy", "scikit-learn", "pandas")
TESTS = (
    "against",
    "adjust_for",
    "swap",
    "hold_out",
    "split",
    "contrast",
    "by",
)  # the fields that ask for further tests


def versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


@dataclass(frozen=True)
class Workspace:
    study: Study  # before the filter
    filter: Filter = field(default_factory=Filter)
    settings: Settings = field(default_factory=Settings)
    permutations: int = DEFAULT_PERMUTATIONS
    flags: Mapping[str, str] = field(default_factory=dict)  # a note for each flagged id
    entity: str | None = None  # the id in view
    against: tuple[str, ...] = ()  # the columns that every output tests the residuals against
    adjust_for: tuple[str, ...] = ()  # the columns that those tests hold fixed
    swap: tuple[str, ...] = ()  # the two columns whose word order every output tests, or none
    hold_out: tuple[str, ...] = ()  # two attributes whose rows every output also holds out together, or none
    split: tuple[str, ...] = ()  # a column and its training value, or none
    contrast: tuple[str, ...] = ()  # a column and two of its values, or none
    by: tuple[str, ...] = ()  # the column whose values each get a row of the contrast, or none
    explain: bool = False  # whether every output explains the worst misses
    explain_with: str | None = None  # a model that the user has named for that. It is not saved
