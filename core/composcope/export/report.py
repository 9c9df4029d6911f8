"""One HTML file that holds a whole result and opens offline."""

import platform

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from composcope.evaluation.evaluation import Evaluation
from composcope.export import against, answers, composition, filter_summary, glossary, methods, order, summary
from composcope.export.display import cell_text, number
from composcope.figures import shares, variance
from composcope.figures.against import READING as AGAINST_READING
from composcope.figures.catalogue import against_name, main_figures, order_name
from composcope.figures.composition import READING as FUNCTIONS_READING
from composcope.figures.order import READING as ORDER_READING
from composcope.paths import app_root
from composcope.study.workspace import versions

WORST = 25
READINGS = {
    "correlations": ("Linearity", "Blue above the orange band is more than chance. Green holds on unseen entities."),
    "baselines": ("Baselines", "Further right is better. Lines are 95% intervals from the same resampled rows."),
    "variance": ("Which columns count?", variance.READING),
    "shares": ("Held out, with each column alone and without it", shares.READING),
    "cosine": ("Cosine against shuffles", "The further the line is from the bars, the less chance explains."),
    "hits": ("Retrieval against shuffles", "How often the true vector is among those nearest to its prediction."),
    "l2": ("Squared error against shuffles", "How far off the predictions land. Lower is better."),
    "hits_curve": ("Hits@k", "The share of true vectors among the k nearest to their prediction."),
    "composition": ("Which way of combining the parts comes closest?", FUNCTIONS_READING),
    "failures": ("Failures", "The worst are at the top left. Large studies show a sample, with the worst included."),
    "error_by_attribute": ("Surprise by attribute", "The worst attributes are at the top. 1 is what noise gives."),
}


def report_html(result: Evaluation) -> str:
    figures, flags = main_figures(result), result.workspace.flags
    charts = [
        {"key": key, "title": title, "reading": reading, "figure": figures[key].to_json()}
        for key, (title, reading) in _readings(result).items()
        if key in figures
    ]
    tables = {"Canonical correlations": summary.linearity_table(result)}
    if result.is_testable:
        tables["Additive scores"] = summary.additivity_table(result, full=True)
        tables["Baselines"] = summary.baseline_table(result)
        tables |= summary.further_tables(result)
    tables |= {title: table.astype(object).map(cell_text) for title, table in composition.tables(result).items()}
    tables |= {title: _entities(rows) for title, rows in summary.failure_tables(result, WORST).items()}
    tables |= summary.own_tests(result, WORST)
    if flags:
        flagged = filter_summary.flagged(result.residuals, result.workspace.study, flags)
        tables["Flagged entities"] = _entities(flagged).assign(Note=flagged["id"].map(flags))
    environment = Environment(
        loader=FileSystemLoader(app_root() / "assets"), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("report.html").render(
        result=result,
        answer=answers.overall(result),
        narrowing=filter_summary.sentences(result),
        findings=_findings(result),
        charts=charts,
        tables=tables,
        methods=methods.methods_paragraph(result),
        terms=glossary.TERMS | glossary.FAILURE_TERMS,
        versions=versions() | {"Python": platform.python_version()},
        plotly=get_plotlyjs(),
    )


def _readings(result: Evaluation) -> dict[str, tuple[str, str]]:
    columns = [table["column"].iloc[0] for table in result.tested_against]
    readings = READINGS | {against_name(name): (f"Surprise against {name}", AGAINST_READING) for name in columns}
    return readings | {
        order_name(swap): (f"Word order of {' and '.join(swap.columns)}", ORDER_READING) for swap in result.word_orders
    }


def _findings(result: Evaluation) -> list[str]:
    """What the five answers of the verdict do not say."""
    found = [answers.variance(result)] if len(result.variance) else []
    found += [order.answer(swap) for swap in result.word_orders]
    if result.study.parts is not None:
        found.append(composition.answer(result))
    if result.run.residual_model is not None:
        found.append(f"{answers.failures(result)} {composition.ABOUT_THE_MODEL}")
    return found + [f"{against.answer(table)} {against.adjusted(table)}" for table in result.tested_against]


def _entities(rows: pd.DataFrame) -> pd.DataFrame:
    table = rows.filter(["id", "text", "attributes", "surprise", "cosine", "cause", "evidence"])
    numbers = {name: table[name].map(number) for name in ("surprise", "cosine")}
    return table.assign(**numbers).rename(columns=str.capitalize)
