"""A result as a few readable tables, for the terminal and for notebooks."""

import math

import pandas as pd

from composcope.errors import pluralise
from composcope.evaluation.baselines import SCORES, title
from composcope.evaluation.diagnosis import model_title
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.scores import score_name
from composcope.evaluation.variance import row_name
from composcope.export import against, composition, filter_summary, order
from composcope.export.display import number, with_interval

SHOWN_COMPONENTS = 5
SHOWN_FAILURES = 5
SHOWN_COLUMNS = 8


def describe_size(result: Evaluation) -> str:
    run = result.run
    return (
        f"{pluralise(len(run.study), 'entity', 'entities')}, {pluralise(run.embeddings.shape[1], 'dimension')}, "
        f"{pluralise(run.attributes.shape[1], 'attribute')}, {pluralise(run.design.combinations, 'combination')}"
    )


def linearity_table(result: Evaluation, most: int | None = None) -> pd.DataFrame:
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


def additivity_table(result: Evaluation, full: bool = False) -> pd.DataFrame:
    columns = {"Real": "value", "The paper's shuffle": "null_mean"}
    columns |= {"Difference": "difference", "Relative": "relative"} if full else {}
    columns |= {"Normalised": "normalised", "p": "p_matched", "The paper's p": "p_value"}
    return pd.DataFrame(
        {"Score": score_name(key, result.settings.k)}
        | {heading: number(getattr(score, field)) for heading, field in columns.items()}
        for key, score in result.additivity.items()
    )


def verdict_table(result: Evaluation) -> pd.DataFrame:
    return pd.DataFrame(result.verdict).rename(columns=str.capitalize)


def predictor_table(scores: pd.DataFrame, k: int) -> pd.DataFrame:
    table = scores[list(SCORES)].map(number).rename(columns=lambda key: score_name(key, k))
    table.insert(0, "Predictor", scores.index.map(title))
    return table


def baseline_table(result: Evaluation) -> pd.DataFrame:
    table = predictor_table(result.baselines, result.settings.k)
    for name in table.index:
        if rows := result.comparison.sampled_rows(name):
            table.loc[name, "Predictor"] += f" (sample of {rows:,})"
    return table


def composable_table(result: Evaluation, scores: pd.DataFrame) -> pd.DataFrame:
    return predictor_table(scores, result.settings.k).assign(Rows=scores["rows"].map("{:,.0f}".format))


def shares_table(result: Evaluation) -> pd.DataFrame:
    headings = {"alone": "R² alone", "without": "R² without it", "loss": "Lost without it"}
    return pd.DataFrame(
        {"Column": column}
        | {name: with_interval(row[key], row[f"{key}_low"], row[f"{key}_high"]) for key, name in headings.items()}
        for column, row in result.shares.sort_values("loss", ascending=False, kind="stable").iterrows()
    )


def variance_table(result: Evaluation, most_columns: int | None = None) -> pd.DataFrame:
    """With `most_columns`, only so many of the largest columns, and as many pairs."""
    table = result.variance
    place = table.groupby("kind")["share"].rank(method="first", ascending=False)
    return pd.DataFrame(
        {
            "Source": row_name(kind, columns),
            "Share": f"{share:z.1%}",
            "95% interval": "–" if math.isnan(low) else f"{low:.1%} to {high:.1%}",
            "p": number(p),
        }
        for kind, columns, share, low, high, p in table[place <= (most_columns or len(table))].to_numpy()
    )


def further_tables(result: Evaluation, most_columns: int | None = None) -> dict[str, pd.DataFrame]:
    """Those that only some designs have, by title."""
    found = {}
    if (scores := result.composable) is not None:
        found["Baselines, on the rows that can be composed"] = composable_table(result, scores)
    if rows := len(result.variance):
        shown = variance_table(result, most_columns)
        part = f" (the largest {len(shown)} of {rows:,} rows)" if len(shown) < rows else ""
        found[f"Shares of the variance between combinations{part}"] = shown
    if (columns := len(result.shares)) > 1:
        shown = shares_table(result)[:most_columns]
        part = f" (the {len(shown)} of {columns:,} that are missed most)" if len(shown) < columns else ""
        found[f"Held out, with each column alone and without it{part}"] = shown
    return found


def sections(result: Evaluation) -> dict[str, pd.DataFrame]:
    linearity = result.linearity
    passed = (
        f"{linearity.significant} of the {pluralise(len(linearity.correlations), 'component')} tested beat the shuffles"
    )
    found = {"Verdict": verdict_table(result), f"Linearity: {passed}": linearity_table(result, SHOWN_COMPONENTS)}
    if result.is_testable:
        found["Additivity: each row predicted from the others"] = additivity_table(result)
        found["Baselines, on the same rows"] = baseline_table(result)
        found |= further_tables(result, SHOWN_COLUMNS)
    found |= composition.tables(result)
    for heading, rows in failure_tables(result, SHOWN_FAILURES).items():
        shown = {"Entity": rows.get("text", rows["id"]), "Surprise": rows["surprise"].map(number)}
        found[heading] = pd.DataFrame(shown | {"Cause": rows["cause"]})
    return found | own_tests(result)


def failure_tables(result: Evaluation, most: int) -> dict[str, pd.DataFrame]:
    """The first rows of the residual table, by title: the worst, and apart those that cannot be composed."""
    if (model := result.run.residual_model) is None:
        return {}
    ranked, apart = result.diagnosis.ranked, result.diagnosis.apart
    found = {
        f"Most surprising, with “{model_title(model)}”": ranked.head(most),
        f"Cannot be composed from the others, so not ranked ({len(apart):,} in all)": apart.head(most),
    }
    return {heading: rows for heading, rows in found.items() if len(rows)}


def own_tests(result: Evaluation, most_pairs: int = order.SHOWN_PAIRS) -> dict[str, pd.DataFrame]:
    found = against.tables(result.tested_against)
    for swap in result.word_orders:
        found |= order.tables(swap, most_pairs)
    return found


def headline(result: Evaluation) -> str:
    size = f"{result.study.name}: {describe_size(result)}; {pluralise(result.permutations, 'shuffle')}"
    return f"{size}. {' '.join(said)}" if (said := filter_summary.sentences(result)) else size
