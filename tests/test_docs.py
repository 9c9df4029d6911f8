"""The docs' links lead somewhere, and the tutorial and the recipes run as they are written."""

import re
import shlex
import sys

import pytest

from composcope import cli
from composcope.encoders.spec import IMAGE_MODEL
from tests.conftest import ROOT, require_model

DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md")])
DECIMAL = r"-?\d+\.\d+"


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def anchors(page):
    """Return the anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_leads_somewhere(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# One, `two`\n[a](#one-two) [b](page.md#three) [c](gone.md) [d](https://example.org)")
    assert broken_links(page) == ["page.md#three", "gone.md"]


def test_the_readme_lists_every_page():
    readme = prose(ROOT / "README.md")
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in readme] == []


@pytest.fixture
def run_commands(tmp_path, monkeypatch, minilm):
    """Return a function that runs a page's shell commands in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(page, *analysis_flags):
        for line in "".join(code_blocks(page, "sh")).replace("\\\n", "").splitlines():
            words = [str(ROOT / word) if word.startswith("docs/") else word for word in shlex.split(line)]
            monkeypatch.setattr(sys, "argv", words if words[1] == "design" else [*words, *analysis_flags])
            with pytest.raises(SystemExit) as stopped:
                cli.main()
            assert stopped.value.code == 0, line

    return run


def assert_quoted(page, output, rounding):
    printed = " ".join(output.split())
    for line in "".join(code_blocks(page, "text")).splitlines():
        pattern = f"({DECIMAL})".join(map(re.escape, re.split(DECIMAL, " ".join(line.split()))))
        match = re.search(pattern, printed)
        assert match, line
        quoted = [float(number) for number in re.findall(DECIMAL, line)]
        # Another processor may round the last digit the other way.
        assert [float(number) for number in match.groups()] == pytest.approx(quoted, abs=rounding), line


def test_the_tutorial_prints_what_it_quotes(run_commands, capsys, tmp_path):
    tutorial = DOCS / "tutorial.md"
    run_commands(tutorial)
    for code in code_blocks(tutorial, "python"):
        exec(code, {})
    assert_quoted(tutorial, capsys.readouterr().out, 0.0015)
    assert {"report.html", "misses.csv"} <= {path.name for path in tmp_path.iterdir()}


def test_the_recipes_run(run_commands, capsys):
    run_commands(DOCS / "recipes.md", "--permutations", "19")
    printed = capsys.readouterr().out
    assert all(words in printed for words in ("white house", "irregular", "Word order", "most additive"))


@pytest.mark.model
def test_the_recipe_for_images_prints_what_it_quotes(run_commands, capsys, tmp_path):
    require_model(IMAGE_MODEL)
    exec(code_blocks(DOCS / "images.md", "python")[0], {})
    run_commands(DOCS / "images.md")
    assert_quoted(DOCS / "images.md", capsys.readouterr().out, 0.011)
    assert "data:image/jpeg" in (tmp_path / "report.html").read_text(encoding="utf-8")
