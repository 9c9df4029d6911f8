"""Options that several commands share."""

from collections.abc import Callable, Mapping
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any, Literal

from typer import Context, Option

from composcope.errors import InputError
from composcope.settings import Setting

READING, FILTER, TESTING, OUTPUT = "Reading", "Filter", "Testing", "Output"

Use = Annotated[str | None, Option(metavar="COL,COL", help="The attribute columns.", rich_help_panel=READING)]
Id = Annotated[str | None, Option("--id", metavar="COL", help="The column of ids.", rich_help_panel=READING)]
Text = Annotated[str | None, Option(metavar="COL", help="The column of texts.", rich_help_panel=READING)]
Target = Annotated[
    str | None, Option(metavar="COL", help="The column of words to encode inside the texts.", rich_help_panel=READING)
]
Images = Annotated[
    str | None,
    Option(metavar="COL", help="The column of image files, named from the table's folder.", rich_help_panel=READING),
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
Permutations = Annotated[int, Option(help="The number of shuffles.", rich_help_panel=TESTING)]
Seed = Annotated[int, Option(help="Decides every random choice.", rich_help_panel=TESTING)]
Device = Annotated[str | None, Option(metavar="cpu|cuda|mps", help="Where models run. By default a GPU, if any.")]
Json = Annotated[bool, Option("--json", help="Print JSON.", rich_help_panel=OUTPUT)]


Command = Callable[..., None]


def with_settings(rows: Mapping[str, Setting]) -> Callable[[Command], Command]:
    """Give a command a flag for each of these settings. The command reads their values with `given`."""

    def add_flags(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            command(**{name: value for name, value in arguments.items() if name not in rows})

        parameters = [*signature(command).parameters.values(), *(_parameter(name, row) for name, row in rows.items())]
        vars(run)["__signature__"] = signature(command).replace(parameters=parameters)
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return add_flags


def _parameter(name: str, row: Setting) -> Parameter:
    kind: Any = (
        Literal[tuple(row.choices)] if row.choices else (str | None) if row.default is None else type(row.default)
    )
    flags = [] if kind is bool else [f"--{name.replace('_', '-')}"]
    option = Option(*flags, metavar=row.metavar, help=row.help, rich_help_panel=TESTING)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=row.default, annotation=Annotated[kind, option])


def given(context: Context, *but: str) -> dict[str, Any]:
    """Return the options that were typed on the command line, as keywords of the Python function."""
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
