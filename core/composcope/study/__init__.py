"""The data under test, with its filter and settings."""

from composcope.study.entities import Entities
from composcope.study.study import Study

__all__ = ["Entities", "Study"]
