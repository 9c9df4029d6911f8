"""Messages fit a page as well as the terminal, and name rows as a spreadsheet does."""

import ast
import io
import re

import openpyxl
import pytest

import composcope
from composcope.display import number, p_text
from composcope.errors import InputError, format_decimal, without_flags
from tests.conftest import ROOT

FOR_THE_TERMINAL = ("commands", "cli.py", "recipes.py", "internals.py")


def strings_in(path):
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Constant) and node not in docstrings and isinstance(node.value, str):
            yield node.value


def test_no_message_shows_a_flag_on_a_page():
    paths = [*(ROOT / "core").rglob("*.py"), *(ROOT / "pages").glob("*.py"), ROOT / "app.py"]
    shown = [path for path in paths if not set(path.relative_to(ROOT).parts) & set(FOR_THE_TERMINAL)]
    flagged = [said for path in shown for said in strings_in(path) if re.search(r"(?<![\w-])--[a-z]", said)]
    assert len(flagged) > 10
    assert [said for said in flagged if re.search(r"(?<![\w-])--[a-z]", without_flags(said))] == []


def test_small_and_large_numbers_are_written_out():
    assert [number(0.007, 2), number(-0.00042), number(2_345_678.0)] == ["0.007", "-0.00042", "2,300,000"]
    assert [p_text(0.00001), p_text(0.048), format_decimal(1000.0, 3)] == ["p = 0.00001", "p = 0.048", "1,000"]


def test_a_path_like_a_home_folder_is_only_missing():
    with pytest.raises(InputError, match="There is no file ~no-such-user"):
        composcope.read_study("~no-such-user/x.npy")


def written(rows, kind):
    if kind == "csv":
        return "".join(",".join(f'"{cell}"' if "\n" in cell else cell for cell in row) + "\n" for row in rows).encode()
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize(("kind", "count"), [("csv", 20), ("xlsx", 20), ("csv", 20_000)])
@pytest.mark.parametrize("is_tidy", [True, False])
@pytest.mark.parametrize(("column", "cell"), [(2, ""), (3, "oops"), (4, "NaN")])
def test_a_row_has_the_number_that_a_spreadsheet_shows(kind, count, is_tidy, column, cell, tmp_path):
    rows = [["id", "text", "shiny", "d0", "d1", "d2"]]
    rows += [[f"e{i}", f"the thing {i}", str(i % 2), f"{i}.5", "0.25", "0.75"] for i in range(count)]
    rows[-2][column] = cell
    if not is_tidy:
        rows[2][1] = "two\nlines"
        rows = [[], ["My study"], [], *rows[:5], [], *rows[5:]]
    (path := tmp_path / f"table.{kind}").write_bytes(written(rows, kind))
    with pytest.raises(InputError, match=rf"row {len(rows) - 1:,}\b"):
        composcope.read_study(path)
