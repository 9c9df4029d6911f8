"""The public functions: one for each command."""

from composcope.api.analysing import analyze, load
from composcope.api.graphs import train_graph
from composcope.api.loading import read_study
from composcope.api.sweeping import sweep
from composcope.api.syntax import train_syntax
from composcope.api.texts import design, encode

__all__ = ["analyze", "design", "encode", "load", "read_study", "sweep", "train_graph", "train_syntax"]
