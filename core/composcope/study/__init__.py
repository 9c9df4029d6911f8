"""What is tested, and the choices made about it."""

from composcope.study.entities import Entities
from composcope.study.study import Study

__all__ = ["Entities", "Study"]
