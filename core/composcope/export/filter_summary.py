"""What a filter and found attributes did to a study, and the flags that a filter would hide."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from composcope.errors import format_names, pluralise
from composcope.evaluation.diagnosis import unused_columns
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.scores import entity_names
from composcope.study import Study
from composcope.study.filters import FOUND_MARK

MAX_NAMED = 20
HIDDEN = "hidden by the filter"


def sentences(result: Evaluation) -> list[str]:
    """None for a study that is used whole."""
    whole, chosen, study = result.workspace.study, result.workspace.filter, result.study
    rules, said = [], []
    if chosen.values:
        rules.append(f"whose '{chosen.column}' is {format_names(chosen.values, MAX_NAMED)}")
    if chosen.containing:
        rules.append(f"whose {'id' if whole.texts is None else 'text'} contains '{chosen.containing}'")
    if rules:
        said.append(f"A filter keeps {len(study):,} of the {len(whole):,} entities: those {', and '.join(rules)}.")
    if chosen.attributes:
        action = "keeps only" if chosen.keep_attributes else "leaves out"
        said.append(
            f"A filter {action} {len(chosen.attributes):,} of the {len(whole.attribute_names):,} attributes: "
            f"{format_names(chosen.attributes, MAX_NAMED)}."
        )
    if found := [each.name for each in chosen.found if FOUND_MARK + each.name in study.attribute_names]:
        said.append(
            f"The scores are optimistic, since they use {pluralise(len(found), 'attribute')} found in these data: "
            f"{format_names(found, MAX_NAMED)}."
        )
    return said


def flagged(residuals: pd.DataFrame, whole: Study, flags: Mapping[str, str]) -> pd.DataFrame:
    """The flagged rows of the residual table. Flagged entities that it lacks come last, with no scores."""
    ids = list(flags)
    rows = residuals[residuals["id"].isin(ids)]
    hidden = np.flatnonzero(pd.Index(whole.ids).isin(set(ids) - set(rows["id"])))
    if not len(hidden):
        return rows
    attributes = [whole.describe_attributes(entity) for entity in hidden.tolist()]
    others = entity_names(whole).iloc[hidden].assign(attributes=attributes, cause=HIDDEN, evidence="")
    others = others.join(unused_columns(whole))
    return pd.concat([rows.astype({"size": "Int64"}), others], ignore_index=True)
