"""Two of a study's own entities that show what is tested: an ordinary one, and the one that is missed most."""

from dataclasses import dataclass
from textwrap import shorten

import numpy as np

from composcope.encoders.spec import without_owner
from composcope.errors import pluralise
from composcope.evaluation.diagnosis import by_surprise, model_title
from composcope.evaluation.evaluation import Evaluation

CANDIDATES = 25  # around the median surprise


@dataclass(frozen=True)
class Example:
    id: str
    text: str
    detail: str


def typical(result: Evaluation) -> Example:
    """A short one, with two attributes or more if there is such a one."""
    study, ranked = result.study, by_surprise(result.run)
    start = max(len(ranked) - CANDIDATES, 0) // 2
    candidates = ranked[start : start + CANDIDATES] if len(ranked) else np.arange(min(len(study), CANDIDATES))
    counts = np.diff(study.matrix.indptr)
    entity = min(candidates.tolist(), key=lambda each: (counts[each] < 2, len(study.labels[each])))
    model, numbers = study.provenance.get("encoder"), pluralise(study.embeddings.shape[1], "number")
    vector = f"{without_owner(model)} turns it into {numbers}" if model else f"Its embedding has {numbers}"
    attributes = shorten(study.describe_attributes(entity), 120, placeholder=" …")
    detail = f"An example, labelled {attributes}. {vector}. Are they the sum of one vector for each label?"
    return _example(result, entity, detail)


def worst(result: Evaluation) -> Example | None:
    if not len(ranked := by_surprise(result.run)):
        return None
    surprise, model = result.run.residuals.surprise[ranked[0]], model_title(result.run.residual_model or "tuned")
    return _example(result, ranked[0], f"The worst failure, at {surprise:.1f} times the usual error of “{model}”.")


def _example(result: Evaluation, entity: int, detail: str) -> Example:
    label = str(result.study.labels[entity])
    return Example(result.study.ids[entity], label if len(label) <= 120 else f"{label[:119]}…", detail)
