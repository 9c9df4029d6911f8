"""One entity's surroundings: what its prediction retrieves, and who shares its attributes."""

import numpy as np
import pandas as pd

from composcope.result import Result, run_of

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
    kinds, table = run_of(result).design.combination_of, result.residuals
    return table[(kinds[table.index] == kinds[entity]) & (table.index != entity)]
