"""A result as a few readable tables, for the terminal and for notebooks."""

import io
from html import escape

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from composcope.errors import counted
from composcope.evaluation.baselines import SCORES, TITLES
from composcope.evaluation.scores import score_name
from composcope.result import Result, run_of

SHOWN_COMPONENTS = 5
SHOWN_FAILURES = 5


def number(value: float, digits: int = 3) -> str:
    if not np.isfinite(value):
        return "–"
    return f"{value:.{digits}f}" if value == 0 or 10**-digits <= abs(value) < 1e6 else f"{value:.1e}"


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)


def describe_size(result: Result) -> str:
    run = run_of(result)
    return (
        f"{counted(len(run.study), 'entity', 'entities')}, {counted(run.embeddings.shape[1], 'dimension')}, "
        f"{counted(run.attributes.shape[1], 'attribute')}, {counted(run.design.combinations, 'combination')}"
    )


def linearity_table(result: Result, most: int | None = None) -> pd.DataFrame:
    linearity = result.linearity
    columns = {
        "Correlation": linearity.correlations,
        "Shuffled": linearity.null_mean,
        "Held out": linearity.held_out,
        "p": linearity.p_values,
    }
    table = pd.DataFrame(columns).map(number)
    table.insert(0, "Component", [str(i + 1) for i in range(len(table))])
    return table[:most]


def additivity_table(result: Result, full: bool = False) -> pd.DataFrame:
    columns = {"Real": "value", "Shuffled": "null_mean"}
    columns |= {"Difference": "difference", "Relative": "relative"} if full else {}
    columns |= {"Normalised": "normalised", "p": "p_value", "p, size-matched": "p_matched"}
    return pd.DataFrame(
        {"Score": score_name(key, result.settings.k)}
        | {heading: number(getattr(score, field)) for heading, field in columns.items()}
        for key, score in result.additivity.items()
    )


def verdict_table(result: Result) -> pd.DataFrame:
    return pd.DataFrame(result.verdict).rename(columns=str.capitalize)


def predictor_table(scores: pd.DataFrame, k: int) -> pd.DataFrame:
    table = scores[list(SCORES)].map(number).rename(columns=lambda key: score_name(key, k))
    table.insert(0, "Predictor", scores.index.map(TITLES))
    return table


def sections(result: Result) -> dict[str, pd.DataFrame]:
    linearity = result.linearity
    passed = (
        f"{linearity.significant} of the {counted(len(linearity.correlations), 'component')} tested beat the shuffles"
    )
    found = {"Verdict": verdict_table(result), f"Linearity: {passed}": linearity_table(result, SHOWN_COMPONENTS)}
    if run_of(result).scorer is not None:
        found["Additivity: each row predicted from the others"] = additivity_table(result)
        found["Baselines, on the same rows"] = predictor_table(result.baselines, result.settings.k)
        worst = result.residuals.head(SHOWN_FAILURES)
        found["Most surprising"] = pd.DataFrame(
            {
                "Entity": worst.get("text", worst["id"]),
                "Surprise": worst["surprise"].map(number),
                "Cause": worst["cause"],
            }
        )
    return found


def text_table(table: pd.DataFrame) -> Table:
    drawn = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in table.columns:
        is_numeric = table[heading].astype(str).str.fullmatch(r"[-+–.,\de]*").all()
        drawn.add_column(Text(printable(str(heading))), justify="right" if is_numeric else "left", overflow="fold")
    for row in table.itertuples(index=False):
        drawn.add_row(*(Text(printable(str(cell))) for cell in row))
    return drawn


def print_summary(result: Result, console: Console) -> None:
    console.print(Text(printable(_headline(result))))
    for title, table in sections(result).items():
        console.print(Text(f"\n{title}", style="bold"))
        console.print(text_table(table))


def as_text(result: Result) -> str:
    text = io.StringIO()
    print_summary(result, Console(file=text, width=100, force_jupyter=False, color_system=None))
    return "\n".join([text.getvalue(), *(f"Warning: {printable(warning)}" for warning in result.warnings)])


def as_html(result: Result) -> str:
    parts = [f"<p>{escape(_headline(result))}</p>"]
    for title, table in sections(result).items():
        parts += [f"<p><b>{escape(title)}</b></p>", table.to_html(index=False, escape=True, border=0)]
    return "".join(parts + [f"<p>Warning: {escape(warning)}</p>" for warning in result.warnings])


def _headline(result: Result) -> str:
    return f"{result.study.name}: {describe_size(result)}; {counted(result.permutations, 'shuffle')}"
