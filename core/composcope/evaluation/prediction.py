"""Use the tuned sum to predict the vector of any combination of attributes."""

from collections.abc import Mapping
from numbers import Real

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, column_means, divide
from composcope.analysis.attributes import AttributeRows, co_occurrence, commonest, exclusive_groups
from composcope.analysis.retrieval import cosines_to
from composcope.errors import InputError, format_names
from composcope.evaluation.run import Run
from composcope.study import Study
from composcope.study.cells import FALSE, TRUE
from composcope.study.filters import Names, as_list

NEAREST, MAX_TRIED = 5, 200

Combination = Mapping[str, object] | Names


def predict(run: Run, combination: Combination) -> Array:
    names = run.study.attribute_names
    row = np.zeros(len(names))
    for name, value in _named_values(run.study, combination).items():
        if name not in names:
            raise InputError(f"No attribute is called {format_names([name])}. Choose from {format_names(names, 20)}.")
        if not np.isfinite(value):
            raise InputError(f"The value of '{name}' is {value}. Give a number, or leave it out to use its mean.")
        column = run.study.matrix[:, [names.index(name)]].toarray()
        if not np.isin(column, (0, 1)).all():
            row[names.index(name)] = divide(np.array(value - column.mean()), column.std())
        elif value in (0, 1) or (value == -1 and {"-1", "-1.0"} & set(run.study.columns.get(name, ()))):
            row[names.index(name)] = value == 1
        else:
            raise InputError(f"'{name}' is either present or absent, and its value is {value:g}. Give 1 or 0.")
    return run.tuned.fitted(AttributeRows.of(row[None]))[0]


def _named_values(study: Study, combination: Combination) -> dict[str, float]:
    names = study.attribute_names
    if not isinstance(combination, Mapping):
        return dict.fromkeys(as_list(combination, names.__contains__), 1.0)
    values = {}
    for column, value in combination.items():
        if column in names and isinstance(value, Real | np.bool_):
            values[column] = float(value)
        elif column in names and str(value).casefold() in TRUE | FALSE:
            values[column] = float(str(value).casefold() in TRUE)
        else:
            labels = as_list(value, lambda label: True)  # type: ignore[arg-type]  # any one value is a label too
            values |= {
                label if f"{column}={label}" not in names and label in names else f"{column}={label}": 1.0
                for label in labels
            }
    return values


def nearest_entities(run: Run, vector: Array) -> pd.DataFrame:
    """List the entities that are nearest to a vector. All are measured from their mean, which every vector holds."""
    mean = column_means(run.embeddings)
    cosines = cosines_to(vector - mean, run.embeddings - mean.astype(run.embeddings.dtype))
    best = np.argsort(-cosines, kind="stable")[:NEAREST].tolist()
    attributes = [run.study.describe_attributes(entity) for entity in best]
    return pd.DataFrame(
        {"id": run.study.ids[best], "entity": run.study.labels[best], "cosine": cosines[best], "attributes": attributes}
    )


def never_together(study: Study) -> list[str]:
    """Pick two common attributes that an entity could have together: if possible, two that none has."""
    common = commonest(study.matrix, MAX_TRIED)
    exclusive = exclusive_groups(study.matrix, study.attribute_columns)[common]
    is_possible = np.triu(exclusive[:, None] != exclusive, 1)
    is_unseen = is_possible & (co_occurrence(study.matrix[:, common]) == 0)
    pairs = np.argwhere(is_unseen if is_unseen.any() else is_possible)
    return [study.attribute_names[j] for j in common[pairs[pairs.sum(axis=1).argmin()] if len(pairs) else [0]]]
