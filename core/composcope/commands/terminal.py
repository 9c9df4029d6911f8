"""Results go to standard output; progress and warnings go to standard error."""

import json
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich import progress as bars
from rich.console import Console

from composcope.datasets.public import PUBLIC
from composcope.errors import abridge, printable
from composcope.progress import Progress, silent


def print_json(content: Any) -> None:
    from composcope.evaluation.scores import plain_numbers

    print(json.dumps(plain_numbers(content), indent=2, allow_nan=False))


def print_rich(*parts: Any) -> None:
    Console(width=shutil.get_terminal_size((110, 24)).columns, highlight=False).print(*parts)


def show(result: Any, *, as_json: bool) -> None:
    warn(result.warnings)
    if as_json:
        print_json(result.to_dict())
    else:
        print_rich(result)


def credit(*keys: str) -> None:
    for key in keys:
        if key in PUBLIC and not Path(key).is_file():
            print(f"Data: {PUBLIC[key].terms}", file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"Warning: {printable(abridge(warning))}", file=sys.stderr)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    errors = Console(stderr=True)
    if not errors.is_terminal:
        yield silent
        return
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    tasks: dict[str, bars.TaskID] = {}
    with bars.Progress(*columns, console=errors, transient=True, redirect_stdout=False) as shown:

        def report(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = shown.add_task(printable(task))
            shown.update(tasks[task], completed=done, total=total, visible=done < total)

        yield report
