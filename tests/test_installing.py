"""What each system installs, and what the product says where a package is missing. .ci/installed does it for real."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import requires

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import composcope
from composcope.features import GENSIM, MODELS
from composcope.serving.policy import CLASSROOM_VARIABLE
from tests.conftest import ROOT
from tests.readers import samples
from tests.ui.helpers import open_page

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
TORCH = {"torch", "sentence-transformers", "sentencepiece", "transformers"}


def pins(file):
    return [Requirement(line) for line in (ROOT / file).read_text().splitlines() if re.match(r"\w", line)]


def names(requirements, **system):
    return {canonicalize_name(each.name) for each in requirements if not each.marker or each.marker.evaluate(system)}


@pytest.mark.parametrize(
    ("python", "platform", "machine", "kernel", "left_out"),
    [
        ("3.11", "linux", "x86_64", "#1 SMP", set()),
        ("3.13", "linux", "aarch64", "#1 SMP", set()),
        ("3.14", "linux", "x86_64", "#1 SMP", {"gensim"}),
        ("3.15", "linux", "x86_64", "#1 SMP", {"gensim", *TORCH}),
        ("3.12", "darwin", "arm64", "Darwin Kernel Version 23.6.0", set()),
        ("3.12", "darwin", "arm64", "Darwin Kernel Version 22.6.0", TORCH),
        ("3.12", "darwin", "x86_64", "Darwin Kernel Version 24.1.0", TORCH),
        ("3.13", "win32", "AMD64", "10.0.26100", set()),
        ("3.13", "win32", "ARM64", "10.0.26100", {"gensim", *TORCH}),
    ],
)
def test_a_system_is_asked_only_for_what_is_built_for_it(python, platform, machine, kernel, left_out):
    system = {"python_version": python, "sys_platform": platform, "platform_machine": machine}
    asked = [*pins("requirements.txt"), *map(Requirement, PROJECT["dependencies"])]
    assert {canonicalize_name(each.name) for each in asked} - names(
        asked, **system, platform_version=kernel
    ) == left_out


def test_users_get_no_tool_and_everything_that_the_product_needs():
    users, tools = names(pins("requirements.txt")), names(pins("requirements-dev.txt"))
    assert {"pytest", "playwright", "ruff", "mypy", "cca-zoo", "polars"} <= tools - users
    direct = names(map(Requirement, sum(PROJECT["optional-dependencies"].values(), PROJECT["dependencies"])))
    assert direct - users == {"spacy"}  # of no use without a pipeline, which pip cannot pin
    assert "spacy" in tools
    assert not tools & names((Requirement(each) for name in users for each in requires(name) or ()), extra="")


@pytest.mark.parametrize(("target", "has_tools"), [("run", False), ("install", False), ("test", True), ("lint", True)])
def test_only_the_checks_install_the_tools(tmp_path, target, has_tools):
    for name in ("requirements.txt", "requirements-dev.txt", "pyproject.toml"):
        (tmp_path / name).touch()
    arguments = ["make", "--dry-run", "--file", ROOT / "Makefile", target]
    steps = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert re.findall(r"-r (\S+)", steps) == ["requirements-dev.txt" if has_tools else "requirements.txt"]


@pytest.fixture
def remove(monkeypatch):
    def hide(package):
        for name in {package, *(name for name in sys.modules if name.startswith(f"{package}."))}:
            monkeypatch.setitem(sys.modules, name, None)

    return hide


def said_off(name, **state):
    captions = [re.sub(r"[\\\u2060]", "", each.value) for each in open_page(name, **state).caption]
    return [feature for feature in (MODELS, GENSIM) if any(feature.explanation in each for each in captions)]


def test_the_pages_say_which_features_are_off(monkeypatch):
    monkeypatch.setattr("composcope.features.find_spec", lambda name: name not in missing)
    missing = []
    assert said_off("Overview") == []
    missing.append("gensim")
    assert (said_off("Overview"), said_off("Graphs")) == ([GENSIM], [])
    missing.append("torch")
    assert said_off("Overview") == [MODELS, GENSIM]
    assert said_off("Graphs") == said_off("Syntax", syntax_tab="Train") == [MODELS]
    monkeypatch.setenv(CLASSROOM_VARIABLE, "1")
    assert said_off("Overview") == []


def test_what_needs_gensim_says_so(remove, tmp_path):
    model = tmp_path / "model.bin"
    model.write_bytes(samples.fasttext(["red", "car"], tmp_path)[0])
    remove("gensim")
    for name in (model, "glove-twitter-25"):
        with pytest.raises(composcope.InputError, match=r"needs the package gensim\. .*3\.13"):
            composcope.encode(["red"], f"static:{name}")
