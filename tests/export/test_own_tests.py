"""Composition, word order and the test against a column, in what is printed, drawn and exported."""

import numpy as np
import pytest

from composcope import analyze
from composcope.datasets.built_in import built_in
from composcope.export.outputs import methods_paragraph, summary, tables
from composcope.export.report import report_html
from composcope.export.writers import WRITERS
from composcope.sections.composition import FUNCTIONS_TITLE


@pytest.mark.parametrize("labels", [("subject", "verb", "object"), ("verb",)])
@pytest.mark.slow
def test_everything_is_shown_whether_or_not_the_labels_can_be_tested(labels):
    study = built_in("who")
    study = study.select(attributes=[name for name in study.attribute_names if name.startswith(labels)])
    study = study.replace(columns={"<b>rating</b>": np.arange(792) % 7, "kind": ["<i>a</i>", "b", "c"] * 264})
    result = analyze(study, permutations=0, residuals_of="weighted")
    assert result.is_testable == (len(labels) > 1)
    assert "against" not in tables(result)
    result = analyze(study, permutations=19, residuals_of="weighted", against=list(study.columns))

    report, titles = report_html(result), "\n".join(summary(result))
    for part in (FUNCTIONS_TITLE, "Most surprising, with “From the parts", "against kind", "Word order of subject"):
        assert part in titles
        assert part in report
    assert "<b>rating</b>" not in report
    assert "<i>a</i>" not in report
    assert {"composition", "failures", "against_kind", "swap_subject_object"} <= result.figures().keys()
    assert all(part in methods_paragraph(result) for part in ("792 wholes", "'kind' by AUROC", "66 unordered pairs"))
    assert {"composition", "against", "order", "swaps", "combinations"} <= set(tables(result))
    assert all(write(tables(result)[name]()) for name in tables(result) for write in WRITERS.values())
    assert len(tables(result)["against"]()) == 3


def test_entities_that_cannot_be_composed_are_listed_apart():
    study = built_in("who")
    study = study.select(rows=np.r_[0, 66:792]).replace(parts=None)  # "dog" is the subject only once
    found = summary(analyze(study, permutations=0))
    worst, apart = (next(found[title] for title in found if title.startswith(start)) for start in ("Most", "Cannot"))
    assert apart["Entity"].tolist() == [study.texts[0]]
    assert study.texts[0] not in worst["Entity"].tolist()
