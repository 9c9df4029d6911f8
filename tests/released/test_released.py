"""Whatever a release documented or saved keeps working. Later releases may add to it."""

import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs

import pytest
from streamlit.testing.v1 import AppTest

import composcope
from tests.conftest import ROOT
from tests.released.surface import surface

HERE = Path(__file__).parent
PAGES = "Data Linearity Additivity Composition Failures Compare Graphs Syntax Classroom Paper"
# A seed's shuffles and resamples may change, so whatever rests on them need only stay close.
DRAWN = re.compile(r"null_|p_value|p_matched|difference|relative|normalised|interval|held_out|random_words")
CHANGED = {  # on purpose, each with its upgrade step in CHANGELOG.md
    "/parts/figures/against_meaning is gone": "Pass `against=`",
    "/others/signatures/scores/key/default was \"'ridge_r2'\" and is \"'tuned_r2'\"": 'scores("ridge_r2")',
}


def losses(old, new, place=""):
    """Each thing in `old` that `new` lacks or has changed."""
    if isinstance(old, dict):
        if old and not isinstance(new, dict):
            return [f"{place} is no longer a mapping"]
        gone = [f"{place}/{key} is gone" for key in old if key not in new]
        return gone + [loss for key in old if key in new for loss in losses(old[key], new[key], f"{place}/{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return losses(dict(enumerate(old)), dict(enumerate(new)), place)
    tolerance = {"rel": 0.1, "abs": 0.03} if DRAWN.search(place) else {"rel": 1e-6, "abs": 1e-7}
    is_same = new == (pytest.approx(old, **tolerance) if isinstance(old, float) else old)
    return [] if is_same else [f"{place} was {old!r} and is {new!r}"]


def test_a_loss_is_noticed_and_an_addition_is_not():
    assert losses({"a": {"b": 1.0, "c": [2]}}, {"a": {"b": 1.0, "c": [2], "d": 3}}) == []
    assert losses({"a": {"b": 1.0, "c": [2]}}, {"a": {"c": [3]}}) == ["/a/b is gone", "/a/c/0 was 2 and is 3"]
    assert len(losses({"value": 0.5, "null_mean": 0.5}, {"value": 0.501, "null_mean": 0.51})) == 1


@pytest.mark.parametrize("pinned", sorted(HERE.glob("*.json")), ids=lambda path: path.stem)
def test_the_released_surface_is_whole(pinned):
    assert losses(json.loads(pinned.read_text()), surface()) == list(CHANGED)
    assert all(step in (ROOT / "CHANGELOG.md").read_text() for step in CHANGED.values())


def test_bad_input_is_a_value_error_and_the_version_is_the_changelogs():
    assert issubclass(composcope.InputError, ValueError)
    assert f"## {composcope.__version__}" in (ROOT / "CHANGELOG.md").read_text()


def test_a_study_saved_by_181f033_opens_whole(tmp_path):
    path = ROOT / "tests" / "saved" / "181f033.composcope"
    whole, result = composcope.read_study(path), composcope.load(path)
    assert (len(whole), len(whole.attribute_names), len(result.study)) == (120, 11, 90)
    assert result.study.attribute_names[-1] == "found: cups, odd"
    assert "lamp" not in result.study.attribute_names
    settings = result.settings
    assert (settings.seed, settings.k, settings.group, settings.unit_length) == (7, 2, False, True)
    assert (settings.reduction, settings.components, settings.blocks, result.permutations) == ("none", 3, "colour", 29)
    cosine = result.additivity["cosine"]
    assert cosine.value == pytest.approx(0.834179, abs=1e-6)
    assert cosine.null_mean == pytest.approx(0.616, abs=0.03)
    command = [sys.executable, "-m", "composcope", "analyze", path, "--report", tmp_path / "r.html"]
    subprocess.run(command, check=True, capture_output=True)
    assert all(note in (tmp_path / "r.html").read_text() for note in ("an idiom?", "wrong label"))


def visit(page, query):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=240)
    app.query_params.update(parse_qs(query))
    if page:
        app.switch_page(f"pages/{page}.py")
        app.query_params.update(parse_qs(query))
    app.run()
    assert not (app.exception or app.warning or app.error)
    return {key: value if isinstance(value, list) else [value] for key, value in app.query_params.items()}


@pytest.mark.parametrize(
    ("page", "query"),
    [
        ("", "study=known&noise=1.5&interaction=0.25&holistic=0.1&permutations=19"),
        ("", "study=words&k=3&seed=2&permutations=19&components=4&reduction=none&blocks=meaning"),
        ("", "study=requests&permutations=19&group=0&centre=1&unit_length=1&without=date&without=time"),
        ("", "study=requests&permutations=19&only=date&only=time&only=origin&column=domain&value=travel&contains=the"),
        ("Failures", "study=words&permutations=19&entity=hardly"),
        ("Classroom", "study=requests&lesson=5"),
    ],
)
@pytest.mark.slow
def test_each_link_parameter_is_taken_up_and_written_again(page, query):
    assert visit(page, query) == parse_qs(query)


def test_each_page_is_at_its_name():
    assert all((ROOT / "pages" / f"{page}.py").is_file() for page in PAGES.split())
