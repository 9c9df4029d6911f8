"""composcope design"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from composcope.commands import terminal
from composcope.errors import InputError, format_names, printable
from composcope.files import require_writable

FORMATS = (".csv", ".tsv", ".xlsx", ".parquet")
TEMPLATE_HELP = 'Such as "{adj} {noun}" or "The {subject:noun} {verb} the {object:noun}." Several are paraphrases.'
LIST_HELP = "A list's words; repeat for each list. A comma with nothing after it adds the empty option."


def design(
    templates: Annotated[list[str], Argument(metavar="TEMPLATE...", help=TEMPLATE_HELP)],
    out: Annotated[Path, Option(metavar="FILE", help=f"Where to write the table: {', '.join(FORMATS)}.")],
    lists: Annotated[list[str] | None, Option("--list", metavar="NAME=A,B,C", help=LIST_HELP)] = None,
    repeats: Annotated[bool, Option("--repeats", help="Let a word be paired with itself.")] = False,
    sample: Annotated[int | None, Option(metavar="N", help="Draw at most this many texts at random.")] = None,
    seed: Annotated[int, Option(help="Decides the sample.")] = 0,
) -> None:
    """Make a table of texts from a template and word lists."""
    from composcope.designs.grid import Grid
    from composcope.designs.testability import headline, what_can_be_tested
    from composcope.export.writers import escape_formula, write_table

    require_writable(out, formats=FORMATS)
    grid = Grid.of(templates, _named(lists or []), repeats=repeats, sample=sample, seed=seed)
    table = grid.table()
    write_table(table, out)
    changed = [cell for cell in dict.fromkeys(table.to_numpy().ravel()) if escape_formula(cell) != cell]
    if changed and out.suffix.lower() not in (".xlsx", ".parquet"):
        advice = "Write .xlsx or .parquet to keep them as they are."
        terminal.warn([f"{format_names(changed, 3)} got an apostrophe in front, so no spreadsheet runs them. {advice}"])
    print(printable(f"Wrote {grid.describe_size()}, to {out}."))
    for each in what_can_be_tested(grid):
        print(printable(f"{headline(each)} {each.evidence}"))
    following = ["composcope", "analyze", str(out), "--parts", ",".join(grid.slots)]
    print(printable(f"Next: {shlex.join(following)}"))


def _named(lists: list[str]) -> dict[str, str]:
    named: dict[str, str] = {}
    for each in lists:
        name, equals, words = (part.strip() for part in each.partition("="))
        if not (name and equals):
            raise InputError(f"--list {format_names([each])} has no name. Write it as NAME=A,B,C, such as adj=red,old.")
        if name in named:
            raise InputError(f"--list gives '{name}' twice. Put all its words in one list.")
        named[name] = words
    return named
