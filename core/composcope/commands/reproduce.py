"""`composcope reproduce`: a paper's published values beside those measured now."""

from typing import Annotated

from typer import Argument, Option

from composcope.commands import options, terminal
from composcope.encoders.devices import running_on
from composcope.errors import InputError, format_names
from composcope.reproduce import EXPERIMENTS
from composcope.reproduce.published import printed_values, published_results
from composcope.reproduce.registry import VECTORS

_SETTABLE = "; ".join(
    f"{key}: {', '.join(option.name for option in each.options)}" for key, each in EXPERIMENTS.items() if each.options
)


def reproduce(
    key: Annotated[str, Argument(metavar="|".join(EXPERIMENTS), help="The experiment to run.")],
    download: Annotated[bool, Option("--download", help="Fetch data that is not on this computer.")] = False,
    vectors: Annotated[str | None, Option(metavar="FILE_OR_NAME", help=VECTORS.help)] = None,
    pairs: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help=f"An option of the experiment ({_SETTABLE}).")
    ] = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Run one of the papers' experiments, and print each published value beside the measured one."""
    import pandas as pd

    from composcope.display import titled
    from composcope.reproduce.comparison import notes_of, numbered_notes, shown, verdicts

    if key not in EXPERIMENTS:
        raise InputError(f"No experiment is called '{key}'. Choose from {format_names(EXPERIMENTS, 20)}.")
    if bad := [pair for pair in pairs or () if "=" not in pair]:
        raise InputError(f"--set '{bad[0]}' gives no value. Write it as NAME=VALUE.")
    experiment = EXPERIMENTS[key]
    chosen = {name: value for name, _, value in (pair.partition("=") for pair in pairs or ())}
    chosen |= {} if vectors is None else {"vectors": vectors}
    terminal.credit(*experiment.needs)
    with running_on(device), terminal.progress_bars() as progress:
        rows = experiment.run(progress, download=download, **chosen)
    if as_json:
        terminal.print_json([row.to_dict() for row in rows])
        return
    printed, notes = printed_values(key), numbered_notes(rows)
    judged = verdicts(published_results(key), {row.name: row for row in rows})
    cells = [
        (
            row.name,
            printed.get(row.name) or shown(row.paper),
            shown(row.measured),
            judged.get(row.name, ""),
            ", ".join(str(notes[note]) for note in notes_of(row)),
        )
        for row in rows
    ]
    title = f"{experiment.title}: {'; '.join(experiment.covers)}"
    terminal.print_rich(
        *titled(title, pd.DataFrame(cells, columns=["Name", "Published", "Measured", "Verdict", "Note"]))
    )
    if notes:
        terminal.print_rich(*titled("Notes", pd.DataFrame({"Note": list(notes.values()), "Text": list(notes)})))
