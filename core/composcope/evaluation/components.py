"""A run's numbers as tables with names."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd

from composcope.errors import InputError
from composcope.evaluation.run import Run
from composcope.study import Entities


@dataclass(frozen=True)
class Component:
    attributes: pd.DataFrame  # attribute, weight, loading
    dimensions: pd.DataFrame  # dimension, weight, loading
    scores: pd.DataFrame  # id, text, attribute_score, embedding_score


def component(run: Run, number: int) -> Component:
    if not (isinstance(number, Integral) and 1 <= number <= run.components):
        raise InputError(f"There is no component {number!r}. Choose from 1 to {run.components}.")
    a, u, column = run.attribute_variates, run.embedding_variates, number - 1
    sides = [
        pd.DataFrame({label: names, "weight": side.weights[:, column], "loading": side.loadings[:, column]})
        for label, names, side in (
            ("attribute", run.study.attribute_names, a),
            ("dimension", np.arange(len(u.weights)), u),
        )
    ]
    scores = named(run.study).assign(attribute_score=a.scores[:, column], embedding_score=u.scores[:, column])
    return Component(sides[0], sides[1], scores)


def combination_names(run: Run) -> pd.Series:
    """Each entity's attributes in words."""
    _, first, kinds = np.unique(run.design.combination_of, return_index=True, return_inverse=True)
    chunks = np.array_split(first, 1 + len(first) // 5000)  # Arrow holds text in a third of Python's memory
    names = pd.concat(pd.Series([run.study.describe_attributes(i) for i in chunk], dtype="str") for chunk in chunks)
    return names.iloc[kinds].reset_index(drop=True)


def named(study: Entities) -> pd.DataFrame:
    return pd.DataFrame({"id": study.ids} | ({} if study.texts is None else {"text": study.texts}))
