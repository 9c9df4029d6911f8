"""How far embeddings are the sum of their parts, and where they are not."""

from importlib import import_module
from typing import TYPE_CHECKING

from composcope.errors import InputError

if TYPE_CHECKING:
    from composcope.api import analyze, design, encode, load, read_study, sweep, train_graph, train_syntax
    from composcope.result import Result
    from composcope.study import Study

__all__ = [
    "InputError",
    "Result",
    "Study",
    "analyze",
    "design",
    "encode",
    "load",
    "read_study",
    "sweep",
    "train_graph",
    "train_syntax",
]


def __getattr__(name: str) -> object:
    """Import a public name on first use, so that the command's help needs none of the numerical libraries."""
    if name == "__version__":
        return import_module("importlib.metadata").version("composcope")
    if name not in __all__:
        raise AttributeError(f"module 'composcope' has no attribute '{name}'")
    return getattr(import_module(f"composcope.{name.lower() if name in ('Result', 'Study') else 'api'}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
