"""Collect each kind of output from all the sections of a result."""

from typing import Any

import pandas as pd

from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.scores import plain_numbers
from composcope.sections import sections_of
from composcope.sections.base import Figure, Section, Tables

JSON_FORMAT = 1


def to_dict(result: Evaluation) -> dict[str, Any]:
    content = {key: value for section in sections_of(result) for key, value in section.to_dict().items()}
    return plain_numbers({"format": JSON_FORMAT, **content, "warnings": warnings(result)})


def summary(result: Evaluation, *, full: bool = False) -> dict[str, pd.DataFrame]:
    return {title: table for section in _asked_first(result) for title, table in section.summary(full=full).items()}


def tables(result: Evaluation) -> Tables:
    return {name: make for section in sections_of(result) for name, make in section.tables().items()}


def figures(result: Evaluation) -> list[Figure]:
    return [figure for section in _asked_first(result) for figure in section.figures()]


def findings(result: Evaluation, *, asked: bool) -> list[str]:
    """Return the answers to the questions that the user asked, or to the others."""
    return [sentence for section in sections_of(result) if section.is_asked == asked for sentence in section.findings()]


def methods_paragraph(result: Evaluation) -> str:
    return " ".join(sentence for section in sections_of(result) for sentence in section.methods())


def warnings(result: Evaluation) -> list[str]:
    return [*result.analysis_warnings, *(warning for section in sections_of(result) for warning in section.warnings())]


def _asked_first(result: Evaluation) -> list[Section]:
    return sorted(sections_of(result), key=lambda section: not section.is_asked)
