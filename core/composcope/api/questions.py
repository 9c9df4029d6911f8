"""Read the further questions that a call asks, and refuse those that the study's design cannot answer."""

from collections.abc import Mapping
from typing import Any

from composcope.errors import InputError
from composcope.evaluation.against import values_of
from composcope.evaluation.contrast import find_pairs
from composcope.evaluation.split import require_pair, rows_by_value
from composcope.study import Entities
from composcope.study.filters import as_list, require_columns
from composcope.study.questions import column_and_values, own_contrast, own_splits
from composcope.study.workspace import TESTS

Questions = dict[str, tuple[str, ...]]


def columns_named(keywords: Mapping[str, Any]) -> tuple[list[str], tuple[str, ...]]:
    """Check what can be checked before any file is read.

    Returns the columns that are no attributes unless `use` names them, and the others that the study must keep. A
    column of parts stays an attribute when a split or a grouping names it.
    """
    against, swap = keywords.get("against"), as_list(keywords.get("swap"))
    if len(swap) not in (0, 2) or len(set(swap)) == 1:
        raise InputError(
            f"The columns to swap (--swap) are '{','.join(swap)}'. Name two columns, such as subject,object."
        )
    split, _ = (column_and_values(name, keywords.get(name)) for name in ("split", "contrast"))
    parts = as_list(keywords.get("parts"))
    grouping = [name for name in (*split[:1], *as_list(keywords.get("by"))) if name not in parts]
    return [*([against] if isinstance(against, str) else against or ()), *grouping], (
        *as_list(keywords.get("adjust_for")),
        *swap,
    )


def questions_for(study: Entities, keywords: Mapping[str, Any], earlier: Questions | None = None) -> Questions:
    """Return the questions among these keywords, added to any `earlier` ones, as fields of a workspace."""
    asked: Questions = {}
    for name in (name for name in TESTS if keywords.get(name) is not None):
        if name in ("split", "contrast"):
            asked[name] = column_and_values(name, keywords[name])
        elif name == "hold_out":
            asked[name] = require_pair(study, keywords[name])
        else:
            asked[name] = require_columns(study, keywords[name], or_attributes=name == "swap")
    questions = (earlier or {}) | ({"adjust_for": ()} if "against" in asked else {}) | asked
    if questions.get("adjust_for") and not questions.get("against"):
        raise InputError("Adjusting (--adjust-for) needs a test of the residuals. Name its column too (--against).")
    contrast, by = questions.get("contrast") or own_contrast(study), questions.get("by", ())
    if len(by) > bool(contrast):
        raise InputError("The rows of a contrast (--contrast) can be grouped by one column (--by). Name both.")
    for column in asked.get("against", ()):
        if values_of(study, column).nunique() < 2:
            raise InputError(
                f"'{column}' has fewer than 2 values, so the residuals cannot be tested against it. Fill it in."
            )
    # Residuals come from a fit to all rows, so they cannot say how a split generalises.
    splits = [each for each in own_splits(study) if each[0] in asked.get("against", ())]
    if splits and not questions.get("split"):
        questions["split"] = splits[0]
    if asked.get("split"):
        rows_by_value(study, *asked["split"])
    if contrast and ("contrast" in asked or "by" in asked):
        find_pairs(study, *contrast, *by)
    return questions
