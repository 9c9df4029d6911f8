"""Options that several commands share."""

from typing import Annotated, Any

from typer import Context, Option

from composcope.errors import InputError

READING, FILTER, TESTING, OUTPUT = "Reading", "Filter", "Testing", "Output"

Use = Annotated[str | None, Option(metavar="COL,COL", help="The attribute columns.", rich_help_panel=READING)]
Id = Annotated[str | None, Option("--id", metavar="COL", help="The column of ids.", rich_help_panel=READING)]
Text = Annotated[str | None, Option(metavar="COL", help="The column of texts.", rich_help_panel=READING)]
Target = Annotated[
    str | None, Option(metavar="COL", help="The column of words to encode inside the texts.", rich_help_panel=READING)
]
Where = Annotated[
    list[str] | None, Option(metavar="COL=V,V", help="Keep the rows with these values.", rich_help_panel=FILTER)
]
Roles = Annotated[
    list[str] | None,
    Option("--role", metavar="COL=ROLE", help="How to read a column, such as age=bins.", rich_help_panel=READING),
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="Of text that is not UTF-8, such as cp1251.", rich_help_panel=READING)
]
Blocks = Annotated[
    str | None, Option(metavar="COL", help="Shuffle only within this column's values.", rich_help_panel=TESTING)
]
Group = Annotated[bool, Option(help="Average entities that share a combination.", rich_help_panel=TESTING)]
K = Annotated[int, Option("--k", help="A hit has the true vector among the k nearest.", rich_help_panel=TESTING)]
Permutations = Annotated[int, Option(help="The number of shuffles.", rich_help_panel=TESTING)]
Seed = Annotated[int, Option(help="Decides every random choice.", rich_help_panel=TESTING)]
Standardise = Annotated[bool, Option(help="Give each dimension mean 0 and variance 1.", rich_help_panel=TESTING)]
Centre = Annotated[bool, Option(help="Subtract the mean embedding.", rich_help_panel=TESTING)]
UnitLength = Annotated[bool, Option(help="Scale embeddings to length 1.", rich_help_panel=TESTING)]
Device = Annotated[str | None, Option(metavar="cpu|cuda|mps", help="Where models run. By default a GPU, if any.")]
Json = Annotated[bool, Option("--json", help="Print JSON.", rich_help_panel=OUTPUT)]


def given(context: Context, *but: str) -> dict[str, Any]:
    """The options on the command line, as the keywords of the Python function."""
    keywords = {
        "id" if name == "id_column" else name: value
        for name, value in context.params.items()
        if name not in but and (source := context.get_parameter_source(name)) and source.name == "COMMANDLINE"
    }
    if "role" in keywords:
        keywords["roles"] = _roles(keywords.pop("role"))
    return keywords


def _roles(pairs: list[str]) -> dict[str, Any]:
    if bad := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"--role '{bad[0]}' names no role. Write it as COLUMN=ROLE, such as age=bins.")
    return {column: role for column, _, role in (pair.rpartition("=") for pair in pairs)}
