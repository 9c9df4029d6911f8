"""How the runs in view compare with the papers, in a sentence and a table."""

from collections import Counter
from collections.abc import Mapping
from html import escape

from composcope.errors import counted
from composcope.reproduce import EXPERIMENTS
from composcope.reproduce.comparison import Verdict, tally, verdicts, why_differing
from composcope.reproduce.published import exhibits_of
from composcope.ui.views.paper.runs import InView

HEADINGS = ("Experiment", "Run", "✓ Agree", "≈ Roughly", "≠ Differ", "○ Not comparable")
COUNTED: tuple[Verdict, ...] = ("agrees", "agrees roughly", "differs", "not comparable")


def sentence(views: Mapping[str, InView]) -> str:
    total = sum((tally(exhibits_of(key), view.run.by_name) for key, view in views.items()), Counter[Verdict]())
    kinds = {
        view.is_recorded: "the project's recorded runs" if view.is_recorded else "your runs" for view in views.values()
    }
    if not kinds:
        return "Here are the two papers' values, as published. Run an experiment to set your own beside them."
    return (
        f"In {' and '.join(kinds.values())}, {counted(total['agrees'], 'value agrees', 'values agree')} with the "
        f"papers and {total['agrees roughly']} more roughly, {counted(total['differs'], 'differs', 'differ')}, and "
        f"{counted(total['not comparable'], 'is', 'are')} not comparable."
    )


def table(views: Mapping[str, InView]) -> str:
    lines = []
    for key, view in views.items():
        measured, exhibits = view.run.by_name, exhibits_of(key)
        counts = tally(exhibits, measured)
        unlike = " ".join(filter(None, dict.fromkeys(measured[name].unlike for name in verdicts(exhibits, measured))))
        reasons = [f"≠ {reason}" for reason in why_differing(exhibits, measured)] + [f"○ {unlike}"] * bool(unlike)
        numbers = "".join(
            f'<td data-heading="{heading}">{counts[verdict]}</td>'
            for heading, verdict in zip(HEADINGS[2:], COUNTED, strict=True)
        )
        lines.append(
            f"<tr><th>{EXPERIMENTS[key].title}</th><td>{'Recorded' if view.is_recorded else 'Yours'}</td>{numbers}"
            f'<td class="why">{"<br>".join(map(escape, reasons))}</td></tr>'
        )
    head = "".join(f"<th>{heading}</th>" for heading in (*HEADINGS, "Why"))
    body = f'<thead><tr class="sides">{head}</tr></thead><tbody>{"".join(lines)}</tbody>'
    return f'<div class="exhibit outcome"><table>{body}</table></div>'
