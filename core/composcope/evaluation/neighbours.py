"""Entities in their surroundings: what a prediction retrieves, and who is alike or fails alike."""

import numpy as np
import pandas as pd

from composcope.analysis.failures.anatomy import neighbourhood_map, residual_cosines, residual_map
from composcope.evaluation.diagnosis import Diagnosis
from composcope.evaluation.run import Run
from composcope.result import Result, diagnosis_of, run_of

RETRIEVED = 5


def retrieved(result: Result, entity: int) -> pd.DataFrame:
    """The rows nearest to the entity's prediction, each with the member that is most typical of it."""
    run = run_of(result)
    own = int(run.design.row_of[entity])
    rows, cosines = run.residuals.retrieved(own, RETRIEVED)
    members = [run.design.members(row) for row in rows]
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


def same_combination(result: Result, entity: int) -> pd.DataFrame:
    """The other entities with these attributes, as rows of the residual table."""
    kinds, table = run_of(result).design.combination_of, diagnosis_of(result).entities
    return table[(kinds[table.index] == kinds[entity]) & (table.index != entity)]


def failing_alike(result: Result, entity: int) -> pd.DataFrame:
    """Entities of other combinations whose residuals point most nearly the same way."""
    run = run_of(result)
    cosines, kinds = residual_cosines(run.residuals, entity), run.design.combination_of
    others = np.flatnonzero((kinds != kinds[entity]) & (kinds >= 0))
    best = others[np.argsort(-cosines[others], kind="stable")[:RETRIEVED]]
    return pd.DataFrame({"id": run.study.ids[best], "cosine": cosines[best], "entity": run.study.labels[best]})


def map_points(run: Run, by_neighbourhood: bool, most: int) -> pd.DataFrame:
    """The residual table with a place on the map for each row. Past `most`, the worst and a sample of the rest."""
    table = run.extra(Diagnosis).entities.dropna(subset="l2")
    if len(table) > most:
        worst = most // 5
        table = pd.concat([table[:worst], table[worst:].sample(most - worst, random_state=0)])
    vectors = run.residuals.vectors(table.index.to_numpy())
    clusters = run.extra(Diagnosis).causes.cluster_of[table.index]
    x, y = (neighbourhood_map(vectors, run.settings.seed) if by_neighbourhood else residual_map(vectors, clusters)).T
    return table.assign(x=x, y=y)


def before_and_after(before: Result, after: Result, ids: tuple[str, ...]) -> pd.DataFrame:
    """What a new attribute changed. Entities' errors compare exactly; rows' scores are of different rows."""
    columns = {}
    for name, result in (("Before", before), ("After", after)):
        run = run_of(result)
        errors = pd.Series(run.residuals.squared_error)
        columns[name] = {
            "Squared error of the chosen entities": errors[pd.Index(run.study.ids).isin(ids)].mean(),
            "Squared error of all entities": errors.mean(),
            f"Cosine over {'combinations' if run.design.is_grouped else 'rows'}": result.additivity["cosine"].value,
        }
    return pd.DataFrame(columns)
