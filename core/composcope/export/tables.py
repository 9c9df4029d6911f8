"""A result's tables by name, with numbers as numbers."""

from collections.abc import Callable

import pandas as pd

from composcope.evaluation.evaluation import Evaluation


def _linearity(result: Evaluation) -> pd.DataFrame:
    table = pd.DataFrame(result.linearity.to_dict(), dtype=float)
    return table.set_axis(table.index + 1).reset_index(names="component")


def _additivity(result: Evaluation) -> pd.DataFrame:
    scores = {key: score.to_dict() for key, score in result.additivity.items()}
    return pd.DataFrame.from_dict(scores, orient="index", dtype=float).reset_index(names="score")


TABLES: dict[str, Callable[[Evaluation], pd.DataFrame]] = {
    "verdict": lambda result: pd.DataFrame(result.verdict),
    "linearity": _linearity,
    "additivity": _additivity,
    "baselines": lambda result: result.baselines.reset_index(names="predictor"),
    "entities": lambda result: result.residuals,
    "combinations": lambda result: result.combinations,
}
NEED_ADDITIVITY = ("baselines", "combinations")
