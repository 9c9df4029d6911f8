"""The `composcope` command."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

import typer

import composcope
from composcope.commands import analyze, dashboard, design, encode, reproduce, sweep, syntax, train_graph
from composcope.errors import InputError, printable, within_memory

commands = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
commands.command()(dashboard.app)
commands.command()(analyze.analyze)
commands.command()(design.design)
commands.command()(encode.encode)
commands.command()(sweep.sweep)
commands.command()(train_graph.train_graph)
commands.command()(syntax.syntax)
commands.command()(reproduce.reproduce)


@commands.callback(invoke_without_command=True)
def root(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """How far embeddings are the sum of their parts. With no command, opens the dashboard."""
    if version:
        print(composcope.__version__)
        raise typer.Exit
    if context.invoked_subcommand is None:
        dashboard.app()


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a legacy console cannot show every entity's name
    try:
        with within_memory(), _system_errors_as_input_errors():
            commands(prog_name="composcope")
    except InputError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)


@contextmanager
def _system_errors_as_input_errors() -> Iterator[None]:
    """Turn an error of the operating system, such as a full disk, into an InputError."""
    try:
        try:
            yield
        finally:
            _flush_results()
    except BrokenPipeError:  # the pipe was closed early, as by `head`
        sys.exit(1)
    except OSError as error:
        place = f" at {error.filename}" if error.filename else ""
        raise InputError(
            f"Reading or writing failed{place} ({error.strerror or error}). Check the path and the free space."
        ) from error


def _flush_results() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            sys.stdout.close()  # or Python tries again as it exits, and reports that too
        raise
