"""A result as a few readable tables, for the terminal and for notebooks."""

import pandas as pd

from composcope.errors import counted
from composcope.evaluation.baselines import SCORES, title
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.scores import score_name
from composcope.export.display import number

SHOWN_COMPONENTS = 5
SHOWN_FAILURES = 5


def describe_size(result: Evaluation) -> str:
    run = result.run
    return (
        f"{counted(len(run.study), 'entity', 'entities')}, {counted(run.embeddings.shape[1], 'dimension')}, "
        f"{counted(run.attributes.shape[1], 'attribute')}, {counted(run.design.combinations, 'combination')}"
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
    columns = {"Real": "value", "Shuffled": "null_mean"}
    columns |= {"Difference": "difference", "Relative": "relative"} if full else {}
    columns |= {"Normalised": "normalised", "p": "p_value", "p, size-matched": "p_matched"}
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


def sections(result: Evaluation) -> dict[str, pd.DataFrame]:
    linearity = result.linearity
    passed = (
        f"{linearity.significant} of the {counted(len(linearity.correlations), 'component')} tested beat the shuffles"
    )
    found = {"Verdict": verdict_table(result), f"Linearity: {passed}": linearity_table(result, SHOWN_COMPONENTS)}
    if result.is_testable:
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


def headline(result: Evaluation) -> str:
    return f"{result.study.name}: {describe_size(result)}; {counted(result.permutations, 'shuffle')}"
