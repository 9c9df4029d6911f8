"""Compute what the entity view shows: the terms of one entity's prediction, and its neighbours."""

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, double
from composcope.analysis.attributes import exclusive_groups
from composcope.analysis.failures.anatomy import (
    Anatomy,
    best_part_weights,
    neighbourhood_map,
    residual_cosines,
    residual_map,
)
from composcope.analysis.models.mixtures import MixtureFit
from composcope.analysis.models.ridge import RidgeFit
from composcope.analysis.retrieval import cosines_to
from composcope.evaluation.evaluation import Evaluation

RETRIEVED = 5
NEAREST = 5


def retrieved(result: Evaluation, entity: int) -> pd.DataFrame:
    """List the rows nearest to the entity's prediction, each with its most typical member."""
    run = result.run
    own = int(run.residuals.design.row_of[entity])
    rows, cosines = run.residuals.retrieved(own, RETRIEVED)
    members = [run.residuals.design.members(row) for row in rows]
    typical = [group[np.argmin(run.residuals.squared_spread[group])] for group in members]
    return pd.DataFrame(
        {
            "id": run.study.ids[typical],
            "attributes": [run.study.describe_attributes(member) for member in typical],
            "example": run.study.labels[typical],
            "cosine": cosines,
            "is_own": rows == own,
        }
    )


def same_combination(result: Evaluation, entity: int) -> pd.DataFrame:
    """Return the rows of the residual table for the other entities that have the same attributes."""
    kinds, table = result.misses.design.combination_of, result.diagnosis.entities
    return table[(kinds[table.index] == kinds[entity]) & (table.index != entity)]


def failing_alike(result: Evaluation, entity: int) -> pd.DataFrame:
    """List the entities of other combinations whose residuals are most similar in direction to this one's."""
    run = result.run
    cosines, kinds = residual_cosines(run.residuals, entity), run.residuals.design.combination_of
    others = np.flatnonzero((kinds != kinds[entity]) & (kinds >= 0))
    best = others[np.argsort(-cosines[others], kind="stable")[:RETRIEVED]]
    return pd.DataFrame({"id": run.study.ids[best], "cosine": cosines[best], "entity": run.study.labels[best]})


def map_points(result: Evaluation, by_neighbourhood: bool, most: int) -> pd.DataFrame:
    """Add map coordinates to the residual table. Past `most` rows, keep the worst and a sample of the rest."""
    memo = result.run.memo if by_neighbourhood else result.run.sampled_memo
    return memo.get(
        ("map", result.residual_model, by_neighbourhood, most), lambda: _map_points(result, by_neighbourhood, most)
    )


def _map_points(result: Evaluation, by_neighbourhood: bool, most: int) -> pd.DataFrame:
    run, table = result.run, result.diagnosis.entities.dropna(subset="l2")
    if len(table) > most:
        worst = most // 5
        table = pd.concat([table[:worst], table[worst:].sample(most - worst, random_state=0)])
    vectors = run.residuals.vectors(table.index.to_numpy())
    clusters = result.diagnosis.causes.cluster_of[table.index]
    x, y = (neighbourhood_map(vectors, run.settings.seed) if by_neighbourhood else residual_map(vectors, clusters)).T
    return table.assign(x=x, y=y)


def before_and_after(before: Evaluation, after: Evaluation, ids: tuple[str, ...]) -> pd.DataFrame:
    """Compare the errors before and after an attribute was added.

    The entities are the same in both, but the new attribute may split the rows over which the cosine is averaged.
    """
    columns = {}
    for name, result in (("Before", before), ("After", after)):
        run = result.run
        errors, cosine = pd.Series(run.residuals.squared_error), run.residuals.row_cosine.mean()
        columns[name] = {
            "Squared error of the chosen entities": errors[pd.Index(run.study.ids).isin(ids)].mean(),
            "Squared error of all entities": errors.mean(),
            f"Cosine over {'combinations' if run.residuals.design.is_grouped else 'rows'}": cosine,
        }
    return pd.DataFrame(columns)


def label_anatomy(result: Evaluation, entity: int) -> Anatomy | None:
    """Break the entity's prediction down by attribute. Return None unless the model is a sum of attributes."""
    run = result.run
    if run.residual_model == "additive":
        return result.anatomy(entity)
    fit = run.residuals.held_out
    return Anatomy.of_ridge(run.design, run.embeddings, fit, entity) if isinstance(fit, RidgeFit) else None


def exclusive_attributes(result: Evaluation) -> Array:
    return exclusive_groups(result.study.matrix, result.study.attribute_columns)


def part_weights(result: Evaluation, entity: int) -> pd.DataFrame:
    """List each part's weight in the held-out weighted sum, and the weight that would fit this entity best."""
    run = result.run
    (design, parts), fit = run.wholes, run.held_out_by("weighted")
    assert isinstance(fit, MixtureFit)
    row = int(design.row_of[entity])
    slots, places = np.array(parts.of_whole(row)).T
    counts = np.concatenate([each[[row]].data for each in parts.counts])
    if parts.is_words:
        fitted = fit.held_out_weights[row, parts.frequency_bands[places]] * counts / parts.sizes[row]
    else:
        fitted = fit.held_out_weights[row, slots] * counts
    residual = double(run.embeddings[entity]) - fit.predict(np.array([row]))[0]
    return pd.DataFrame(
        {
            "part": [parts.vocabulary[place] for place in places],
            "slot": [parts.slots[slot] for slot in slots],
            "fitted": fitted,
            "held": best_part_weights(double(parts.vectors[places]), fitted, residual),
        }
    )


def nearest_to_whole(result: Evaluation, entity: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """List the other wholes and parts that are nearest to the composed vector, and those nearest to the real one."""
    run = result.run
    design, parts = run.wholes
    own = int(design.row_of[entity])

    def around(vector: Array) -> pd.DataFrame:
        cosines = np.concatenate([cosines_to(vector, design.vectors), cosines_to(vector, parts.vectors)])
        order, rows = np.argsort(-cosines, kind="stable"), []
        for place in order[order != own][:NEAREST]:
            if place < design.rows:
                member = design.members(place)[0]
                rows.append((run.study.ids[member], run.study.labels[member], cosines[place]))
            else:
                rows.append(("", parts.vocabulary[place - design.rows], cosines[place]))
        return pd.DataFrame(rows, columns=["id", "name", "cosine"])  # a part has no id

    return around(run.residuals.predictions(np.array([own]))[0]), around(double(run.embeddings[entity]))
