"""Results go to standard output; progress and warnings go to standard error."""

import json
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
from rich import progress as bars
from rich.console import Console
from rich.text import Text

from composcope.evaluation.scores import plain_numbers
from composcope.export.summary import printable, text_table
from composcope.progress import Progress


def console() -> Console:
    return Console(width=shutil.get_terminal_size((110, 24)).columns, highlight=False)


def print_json(content: Any) -> None:
    print(json.dumps(plain_numbers(content), indent=2, allow_nan=False))


def print_table(title: str, table: pd.DataFrame) -> None:
    console().print(Text(f"\n{printable(title)}", style="bold"), text_table(table))


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"Warning: {printable(warning)}", file=sys.stderr)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    errors = Console(stderr=True)
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    tasks: dict[str, bars.TaskID] = {}
    with bars.Progress(
        *columns, console=errors, transient=True, disable=not errors.is_terminal, redirect_stdout=False
    ) as shown:

        def report(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = shown.add_task(printable(task))
            shown.update(tasks[task], completed=done, total=total, visible=done < total)

        yield report
