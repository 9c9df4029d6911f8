"""What each column of attributes contributes: tuned ridge with it alone and without it, on the same rows."""

from collections import Counter
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.models.catalogue import MODELS
from composcope.analysis.models.simple import MeanOfOthers
from composcope.analysis.scoring import Predictor, interval
from composcope.evaluation.baselines import Baselines
from composcope.evaluation.run import Run

MOST_COLUMNS = 40  # each needs two fits
KEYS = ("alone", "without", "loss")


def shares(run: Run, baselines: Baselines) -> pd.DataFrame:
    seed, columns, whole = run.settings.seed, np.array(run.study.attribute_columns), baselines.predictor("tuned")

    def with_interval(predictor: Predictor) -> list[float]:
        return [predictor.scores()["r2"], *interval(predictor.resampled(seed)["r2"])]

    table = {}
    for name in reported_columns(run):
        alone, without = (_tuned_with(run, baselines, is_used) for is_used in (columns == name, columns != name))
        table[name] = [*with_interval(alone), *with_interval(without), *astuple(whole.gap(without, seed))]
    headings = [key + end for key in KEYS for end in ("", "_low", "_high")]
    return pd.DataFrame.from_dict(table, orient="index", columns=headings)


def best_alone(run: Run, baselines: Baselines) -> tuple[str, Predictor] | None:
    """The column that does best with no other. None if there is only one."""
    columns, names = np.array(run.study.attribute_columns), reported_columns(run)
    if len(names) < 2:
        return None
    alone = {name: _tuned_with(run, baselines, columns == name) for name in names}
    return max(alone.items(), key=lambda item: item[1].scores()["r2"])


def _tuned_with(run: Run, baselines: Baselines, is_used: Array) -> Predictor:
    def make() -> Predictor:
        design = run.design
        mean, rows = MeanOfOthers(design.vectors).predict, np.arange(design.rows)
        attributes = AttributeRows(design.attributes.matrix[:, np.flatnonzero(is_used)])
        guess = MODELS["tuned"].held_out(attributes, design.vectors).predict if is_used.any() else mean
        return Predictor.score(guess, mean, design.vectors, rows, rows[:0])

    return baselines.predictor("tuned") if is_used.all() else run.shared(("tuned with", is_used.tobytes()), make)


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


def reported_columns(run: Run) -> list[str]:
    widths = Counter(run.study.attribute_columns)
    chosen = dict(widths.most_common(MOST_COLUMNS))
    return [name for name in widths if name in chosen]
