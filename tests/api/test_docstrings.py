"""The public docstrings name every parameter and member, and their examples run."""

import doctest
import inspect
import re

import pytest

import composcope
from composcope.api.graphs import GraphResult
from composcope.api.sweeping import SweepResult
from composcope.api.syntax import SyntaxResult
from composcope.api.texts import EncodedTexts

EXPORTS = [getattr(composcope, name) for name in composcope.__all__ if name != "InputError"]
FUNCTIONS = list(filter(inspect.isfunction, EXPORTS))
PUBLIC = [*EXPORTS, EncodedTexts, SweepResult, GraphResult, SyntaxResult]
NEED_MINILM = [composcope.encode, EncodedTexts, composcope.train_syntax, SyntaxResult]


def each_of(things):
    return pytest.mark.parametrize("public", things, ids=lambda each: each.__name__)


def entries(public, heading):
    """List the names that a section of a Google-style docstring describes."""
    section = re.search(rf"^{heading}:\n((?: .*\n)+)", inspect.getdoc(public), re.MULTILINE)
    return re.findall(r"^    \**(\w+)(?:\(.*?\))?: \S", section[1], re.MULTILINE) if section else []


def run_examples(public):
    runner, report = doctest.DocTestRunner(verbose=False), []
    for test in doctest.DocTestFinder().find(public, globs={}):  # so each example must import what it uses
        runner.run(test, out=report.append)
    assert not runner.failures, "".join(report)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@each_of(PUBLIC)
def test_there_is_an_example(public):
    assert doctest.DocTestParser().get_examples(public.__doc__)


@each_of(FUNCTIONS)
def test_every_parameter_and_the_return_value_are_described(public):
    assert entries(public, "Args") == list(inspect.signature(public).parameters)
    assert "\nReturns:\n" in inspect.getdoc(public)


@each_of([EncodedTexts, SweepResult, GraphResult, SyntaxResult])
def test_every_method_and_property_of_a_result_is_described(public):
    members = {name for name in vars(public) if not name.startswith("_")}
    assert members <= {*entries(public, "Attributes"), *entries(public, "Methods")}


@each_of([each for each in PUBLIC if each not in NEED_MINILM])
def test_the_examples_run(public):
    run_examples(public)


@each_of(NEED_MINILM)
def test_the_examples_with_a_model_run(public, minilm):
    run_examples(public)
