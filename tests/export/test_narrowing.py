"""What leaves the dashboard says how the study was narrowed, and reads well."""

import io
from html import unescape

import pandas as pd
import pytest

from composcope import analyze
from composcope.api.analysing import run_workspace
from composcope.datasets.known_answer import known_answer
from composcope.display import number, p_text
from composcope.export.outputs import methods_paragraph
from composcope.export.report import report_html
from composcope.export.writers import csv_bytes
from composcope.sections import failures, verdict
from composcope.sections.verdict import headline
from composcope.study.filters import DerivedAttribute, Filter
from composcope.study.workspace import Workspace


@pytest.fixture(scope="module")
def narrowed():
    study = known_answer()
    has_a = ["a" in label for label in study.labels]
    tiny, large = (study.ids[(study.columns["size"] == size) & has_a] for size in ("tiny", "large"))
    found = DerivedAttribute("odd", tuple(tiny[:9])), DerivedAttribute("out of sight", tuple(large[:9]))
    chosen = Filter(("lamp",), False, "size", ("tiny", "huge"), "a", found)
    flags = {large[0]: "a hidden note", tiny[0]: "a seen note"}
    return run_workspace(Workspace(study, chosen, permutations=19, flags=flags))


def test_the_report_the_summary_and_the_methods_name_the_filter_and_found_attributes(narrowed):
    facts = (
        f"keeps {len(narrowed.study)} of the 600 entities",
        "'size' is 'tiny', 'huge'",
        "contains 'a'",
        "attributes: 'lamp'",
        "1 attribute found in these data: 'odd'.",
    )
    opening = unescape(report_html(narrowed).partition("<h2>")[0])
    for text in (opening, headline(narrowed), methods_paragraph(narrowed)):
        assert [fact for fact in facts if fact not in text] == []
    assert verdict.filter_sentences(analyze(known_answer(), permutations=0)) == []


def test_a_flag_that_the_filter_hides_is_still_exported(narrowed):
    whole, flags = narrowed.workspace.study, narrowed.workspace.flags
    table = pd.read_csv(io.BytesIO(csv_bytes(failures.flagged_rows(narrowed.residuals, whole, flags))))
    assert list(table["id"]) == list(flags)[::-1]
    assert list(table["cosine"].isna()) == [False, True]
    assert "<td>a hidden note</td>" in report_html(narrowed)


def test_the_report_fits_a_phone(browser, narrowed, tmp_path):
    narrowed.report(path := tmp_path / "report.html")
    page = browser.new_context(viewport={"width": 390, "height": 720}).new_page()
    page.goto(path.as_uri())
    page.locator(".main-svg").first.wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_small_and_large_numbers_have_no_exponent():
    assert (number(0.007, 2), number(-0.000312), number(2_345_678.0)) == ("0.007", "-0.00031", "2,300,000")
    assert p_text(0.00001) == "p = 0.00001"
