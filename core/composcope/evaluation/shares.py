"""What each column of attributes contributes: tuned ridge with it alone and without it, on the same rows."""

from collections import Counter
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.attributes import AttributeRows
from composcope.analysis.models.catalogue import MODELS
from composcope.analysis.models.simple import MeanOfOthers
from composcope.analysis.scoring import Predictor, interval
from composcope.evaluation.baselines import Baselines
from composcope.evaluation.run import Run

MOST_COLUMNS = 40  # each needs two fits
KEYS = ("alone", "without", "loss")


def shares(run: Run, baselines: Baselines) -> pd.DataFrame:
    design, seed, columns = run.design, run.settings.seed, np.array(run.study.attribute_columns)
    mean, rows, whole = MeanOfOthers(design.vectors).predict, np.arange(design.rows), baselines.predictor("tuned")
    fitted = {np.ones(len(columns), dtype=bool).tobytes(): whole}  # of two columns, one alone is the other left out

    def scored(is_used: np.ndarray) -> Predictor:
        if is_used.tobytes() not in fitted:
            attributes = AttributeRows(design.attributes.matrix[:, np.flatnonzero(is_used)])
            guess = MODELS["tuned"].held_out(attributes, design.vectors).predict if is_used.any() else mean
            fitted[is_used.tobytes()] = Predictor.score(guess, mean, design.vectors, rows, rows[:0])
        return fitted[is_used.tobytes()]

    def with_interval(predictor: Predictor) -> list[float]:
        return [predictor.scores()["r2"], *interval(predictor.resampled(seed)["r2"])]

    table = {}
    for name in _columns(run):
        alone, without = scored(columns == name), scored(columns != name)
        table[name] = [*with_interval(alone), *with_interval(without), *astuple(whole.gap(without, seed))]
    headings = [key + end for key in KEYS for end in ("", "_low", "_high")]
    return pd.DataFrame.from_dict(table, orient="index", columns=headings)


def shares_dict(table: pd.DataFrame) -> dict[str, Any]:
    return {
        name: {key: row[key] for key in KEYS}
        | {f"{key}_interval": [row[f"{key}_low"], row[f"{key}_high"]] for key in KEYS}
        for name, row in table.iterrows()
    }


def about_shares(run: Run) -> list[str]:
    count = len(set(run.study.attribute_columns))
    note = f"What each column contributes is given for {MOST_COLUMNS} of the {count:,}: the widest, then the first."
    return [note] if count > MOST_COLUMNS else []


def _columns(run: Run) -> list[str]:
    widths = Counter(run.study.attribute_columns)
    chosen = dict(widths.most_common(MOST_COLUMNS))
    return [name for name in widths if name in chosen]
