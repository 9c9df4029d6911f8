"""A result's tables by name, with numbers as numbers."""

import math
from collections.abc import Callable

import pandas as pd

from composcope.evaluation.evaluation import Evaluation


def _linearity(result: Evaluation) -> pd.DataFrame:
    table = pd.DataFrame(result.linearity.to_dict(), dtype=float)
    return table.set_axis(table.index + 1).reset_index(names="component")


def _additivity(result: Evaluation) -> pd.DataFrame:
    scores = {key: score.to_dict() for key, score in result.additivity.items()}
    return pd.DataFrame.from_dict(scores, orient="index", dtype=float).reset_index(names="score")


def _interactions(result: Evaluation) -> pd.DataFrame:
    found = result.interactions
    return pd.DataFrame([{key: getattr(found, key) for key in ("method", "p_value", "share", "share_high")}])


def _variance(result: Evaluation) -> pd.DataFrame:
    table = result.variance
    return table.assign(columns=[" × ".join(columns) for columns in table["columns"]])


def _composable(result: Evaluation) -> pd.DataFrame:
    scores = result.composable
    return (result.baselines if scores is None else scores).reset_index(names="predictor")


def _word_order(result: Evaluation) -> pd.DataFrame:
    return pd.DataFrame(swap.to_dict() | {"columns": ", ".join(swap.columns)} for swap in result.word_orders)


def _pairs(result: Evaluation) -> pd.DataFrame:
    return _stacked([swap.pairs.assign(columns=", ".join(swap.columns)) for swap in result.word_orders])


def _composition(result: Evaluation) -> pd.DataFrame:
    return pd.DataFrame() if (scores := result.composition) is None else scores.reset_index(names="function")


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


TABLES: dict[str, Callable[[Evaluation], pd.DataFrame]] = {
    "verdict": lambda result: pd.DataFrame(result.verdict),
    "linearity": _linearity,
    "additivity": _additivity,
    "baselines": lambda result: result.baselines.reset_index(names="predictor"),
    "composable": _composable,
    "variance": _variance,
    "shares": lambda result: result.shares.reset_index(names="column"),
    "interactions": _interactions,
    "entities": lambda result: result.residuals,
    "combinations": lambda result: result.combinations,
    "composition": _composition,
    "against": lambda result: _stacked(result.tested_against),
    "order": _word_order,
    "swaps": _pairs,
}


def table_names(result: Evaluation) -> list[str]:
    """The tables that this result has."""
    is_testable, has_order = result.is_testable, bool(result.word_orders)
    has = {
        "baselines": is_testable,
        "composable": is_testable and result.composable is not None,
        "variance": len(result.variance) > 0,
        "shares": is_testable and len(result.shares) > 1,
        "interactions": math.isfinite(result.interactions.p_value),
        "combinations": result.run.residual_model is not None,
        "composition": result.study.parts is not None,
        "against": bool(result.tested_against),
        "order": has_order,
        "swaps": any(swap.has_enough_pairs for swap in result.word_orders),
    }
    return [name for name in TABLES if has.get(name, True)]
