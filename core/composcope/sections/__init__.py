"""One module for each question. The summary, the JSON, the tables, the charts and the report all loop over SECTIONS."""

from composcope.evaluation.evaluation import Evaluation
from composcope.sections import (
    additivity,
    against,
    captions,
    composition,
    contrast,
    explanations,
    failures,
    linearity,
    order,
    split,
    variance,
    verdict,
)
from composcope.sections.base import Section

SECTIONS: list[type[Section]] = [
    verdict.Verdict,
    linearity.Linearity,
    additivity.Additivity,
    variance.Variance,
    composition.Composition,
    failures.Failures,
    explanations.Explanations,
    split.Split,
    contrast.Contrasts,
    captions.CaptionMatch,
    against.Against,
    order.WordOrder,
]


def sections_of(result: Evaluation) -> list[Section]:
    return [section(result) for section in SECTIONS]
