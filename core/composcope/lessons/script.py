"""Load the text of each lesson, and define the outcome that its computation returns."""

import tomllib
from dataclasses import dataclass
from functools import cache

from composcope.paths import app_root


@dataclass(frozen=True)
class Script:
    """One lesson of assets/lessons.toml. The text never says which option is right: the numbers decide."""

    tab: str
    title: str
    introduction: str
    question: str
    options: dict[str, str]
    task: str
    caption: str
    moral: str


@dataclass(frozen=True)
class Outcome:
    sentence: str
    answer: str | None  # the option that came true, once the control has gone far enough to tell


@cache
def scripts() -> dict[int, Script]:
    lessons = tomllib.loads((app_root() / "assets" / "lessons.toml").read_text(encoding="utf-8"))["lesson"]
    return {number: Script(**lesson) for number, lesson in enumerate(lessons, start=1)}
