"""How far embeddings are the sum of their parts, and where they are not."""

from importlib.metadata import version

from composcope.api import analyze, load
from composcope.errors import InputError
from composcope.readers.assemble import read_study
from composcope.result import Result
from composcope.study import Study

__all__ = ["InputError", "Result", "Study", "analyze", "load", "read_study"]
__version__ = version("composcope")
