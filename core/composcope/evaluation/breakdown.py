"""One entity's prediction, taken apart under the model whose residuals are shown."""

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, double
from composcope.analysis.failures.anatomy import Anatomy, held_weights
from composcope.analysis.models.mixtures import MixtureFit
from composcope.analysis.models.ridge import RidgeFit
from composcope.analysis.retrieval import cosines_to
from composcope.evaluation.evaluation import Evaluation

NEAREST = 5


def of_labels(result: Evaluation, entity: int) -> Anatomy | None:
    """None unless the model is a sum of attribute vectors."""
    run = result.run
    if run.residual_model == "additive":
        return result.anatomy(entity)
    fit = run.residuals.held_out
    return Anatomy.of_ridge(run.design, run.embeddings, fit, entity) if isinstance(fit, RidgeFit) else None


def part_weights(result: Evaluation, entity: int) -> pd.DataFrame:
    """Each part's weight in the held-out weighted sum, and the weight that would fit this entity best."""
    run = result.run
    (design, parts), fit = run.wholes, run.held_out_by("weighted")
    assert isinstance(fit, MixtureFit)
    row = int(design.row_of[entity])
    slots, places = np.array(parts.of_whole(row)).T
    counts = np.concatenate([each[[row]].data for each in parts.counts])
    if parts.is_words:
        fitted = fit.held_out_weights[row, parts.frequency_bands()[places]] * counts / parts.sizes[row]
    else:
        fitted = fit.held_out_weights[row, slots] * counts
    residual = double(run.embeddings[entity]) - fit.predict(np.array([row]))[0]
    return pd.DataFrame(
        {
            "part": [parts.vocabulary[place] for place in places],
            "slot": [parts.slots[slot] for slot in slots],
            "fitted": fitted,
            "held": held_weights(double(parts.vectors[places]), fitted, residual),
        }
    )


def nearest(result: Evaluation, entity: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The other wholes and the parts that are nearest to the composed vector, and to the real one."""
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
