"""The functions that most programs need."""

import os
from dataclasses import replace
from typing import Any

import pandas as pd

from composcope.analysis.linearity.cca import Reduction
from composcope.errors import InputError
from composcope.evaluation.run import Run
from composcope.readers.in_memory import study_from_objects
from composcope.result import OnBatch, Result
from composcope.study import Study
from composcope.study.settings import DEFAULT_PERMUTATIONS, Settings, whole_number
from composcope.study.workspace import Workspace, open_workspace


def analyze(
    embeddings: Any,
    attributes: Any = None,
    *,
    permutations: int = DEFAULT_PERMUTATIONS,
    seed: int = 0,
    group: bool = True,
    k: int = 5,
    blocks: Any = None,
    centre: bool = False,
    unit_length: bool = False,
    reduction: Reduction = "pca",
    components: int = 15,
    on_batch: OnBatch | None = None,
) -> Result:
    """Test how far embeddings are linear in their attributes, and how far they add up.

    Args:
        embeddings: an array or DataFrame with one row for each entity, or a Study.
        attributes: a 0/1 or numeric array, or a DataFrame, whose columns are read as a file's are.
        permutations: how many shuffles to draw.
        seed: decides the shuffles, folds and samples.
        group: average the entities that share a combination of attributes before the additive step.
        k: a prediction is a hit when the true vector is among its k nearest.
        blocks: shuffle only within these: a column's name, or one label for each entity (a Series may go by id).
        centre: subtract the mean embedding first.
        unit_length: then scale each embedding to length 1.
        reduction: how the CCA narrows embeddings that are too wide for the entities: "pca", "random" or "none".
        components: how many canonical components to test.
        on_batch: called with the result so far after each batch of shuffles. Returning False stops early.

    Raises:
        InputError: the data or a setting cannot be used. The message says where, and what to do.
    """
    whole_number("permutations", permutations, 0)
    column = _column_name(blocks, attributes)
    if not isinstance(embeddings, Study):
        study = study_from_objects(embeddings, attributes, blocks=column)
    elif attributes is None:
        study = embeddings
    else:
        raise InputError("A Study already holds its attributes. Leave out the second argument.")
    if blocks is not None and column is None:
        column = "blocks"
        study = study.replace(columns={**study.columns, column: _in_study_order(blocks, study)})
    settings = Settings(
        seed=seed,
        group=group,
        k=k,
        centre=centre,
        unit_length=unit_length,
        reduction=reduction,
        components=components,
        blocks=column,
    )
    return Result(Run(study, settings), 0).extend(permutations, on_batch=on_batch)


def load(saved: str | os.PathLike[str], *, permutations: int | None = None, **settings: Any) -> Result:
    """The result of a saved study, under its own filter and settings, or of a built-in study by name.

    Keywords replace the saved settings, and are those of `analyze`.
    """
    workspace = open_workspace(saved)
    if unknown := [name for name in settings if name not in vars(workspace.settings)]:
        raise InputError(f"There is no setting '{unknown[0]}'. Choose from {', '.join(vars(workspace.settings))}.")
    count = workspace.permutations if permutations is None else permutations
    return run_workspace(replace(workspace, settings=replace(workspace.settings, **settings), permutations=count))


def run_workspace(workspace: Workspace, on_batch: OnBatch | None = None) -> Result:
    run = Run(workspace.filter.apply(workspace.study), workspace.settings)
    return Result(run, 0).extend(workspace.permutations, on_batch=on_batch)


def _column_name(blocks: Any, attributes: Any) -> str | None:
    """A column of the attributes goes by its name, so that it stays with its rows when a join reorders them."""
    if isinstance(blocks, pd.Series) and isinstance(attributes, pd.DataFrame) and isinstance(blocks.name, str):
        return blocks.name if blocks.equals(attributes.get(blocks.name)) else None
    return blocks if isinstance(blocks, str) else None


def _in_study_order(labels: Any, study: Study) -> Any:
    """A Series indexed by the entities' ids goes by id, as the attributes do. Anything else goes by position."""
    if isinstance(labels, pd.Series) and not labels.index.equals(pd.RangeIndex(len(labels))):
        by_id = labels.set_axis(labels.index.map(str))
        if by_id.index.is_unique and set(study.ids) <= set(by_id.index):
            return by_id.loc[study.ids]
    return labels
