"""The names of the built-in graphs, models and losses. The command's help reads this without loading NumPy."""

from typing import Literal

Model = Literal["transe", "distmult"]
Loss = Literal["softmax", "margin"]

NAMED = {"simulated": "Simulated ratings", "ml-100k": "MovieLens 100K", "ml-1m": "MovieLens 1M", "wn18rr": "WN18RR"}
MODEL_NAMES = {"transe": "TransE", "distmult": "DistMult"}
