"""The test against a user's column, in words and as a table."""

import math

import pandas as pd

from composcope.analysis.shuffles import ALPHA
from composcope.errors import pluralise
from composcope.evaluation.against import as_records, statistic_of
from composcope.export.display import number, p_text, with_interval

NAMES = {"spearman": "Spearman", "auroc": "AUROC"}
CHANCE = {"spearman": 0.0, "auroc": 0.5}


def table(found: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for row in as_records(found):
        key = "spearman" if "spearman" in row else "auroc"
        numbers = pd.Series([row[key], *row["interval"], row["adjusted"], *row["adjusted_interval"]], dtype=float)
        p_values = pd.Series([row["p_value"], row["adjusted_p_value"]], dtype=float).map(number)
        compared = row["column"] if key == "spearman" else f"{row['column']}: {row['value']} over {row['versus']}"
        rows.append(
            {
                "Column": compared,
                "Entities": f"{row['entities']:,}",
                "Left out": f"{row['left_out']:,}",
                "Statistic": f"{NAMES[key]} {with_interval(*numbers[:3])}",
                "p": p_values[0],
                "Adjusted": with_interval(*numbers[3:]),
                "p, adjusted": p_values[1],
            }
        )
    return pd.DataFrame(rows)


def tables(tests: list[pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """By title."""
    found = {}
    for each in tests:
        column, fixed = each[["column", "adjusted_for"]].iloc[0]
        found[f"The residuals against {column} (adjusted for {fixed or 'nothing'})"] = table(each)
    return found


def _clearest(found: pd.DataFrame) -> pd.Series:
    key = statistic_of(found)
    return found.assign(size=-(found[key] - CHANCE[key]).abs()).sort_values(["p_value", "size"]).iloc[0]


def answer(found: pd.DataFrame) -> str:
    key, row = statistic_of(found), _clearest(found)
    # The clearest of several comparisons must clear a higher bar.
    is_clear, is_higher = row["p_value"] * len(found) <= ALPHA, row[key] > CHANCE[key]
    if key == "spearman":
        verb = ("rises" if is_higher else "falls") if is_clear else "does not clearly rise or fall"
        claim = f"Surprise {verb} with “{row['column']}”"
    else:
        how = ("more" if is_higher else "less") if is_clear else "not clearly more or less"
        claim = f"Where “{row['column']}” is “{row['value']}”, entities are {how} surprising than for “{row['versus']}”"
    among = f" That is the clearest of {len(found)} comparisons." if len(found) > 1 else ""
    if words := row["grouped_by"]:
        among += f" Each “{words}” has one value, so the test counts those {row['groups']:,} and not the entities."
    return (
        f"{claim}: {NAMES[key]} {with_interval(row[key], row['low'], row['high'], 2)}, {p_text(row['p_value'])}, "
        f"over {pluralise(row['entities'], 'entity', 'entities')}.{among}"
    )


def adjusted(found: pd.DataFrame) -> str:
    row = _clearest(found)
    if not row["adjusted_for"]:
        return "There are no texts, so nothing is adjusted for length."
    if math.isnan(row["adjusted"]):
        return f"The column cannot be told apart from {row['adjusted_for']}, so there is no adjusted figure."
    figure = with_interval(row["adjusted"], row["adjusted_low"], row["adjusted_high"], 2)
    return f"Adjusted for {row['adjusted_for']}, it is {figure}, {p_text(row['adjusted_p_value'])}."


def left_out(found: pd.DataFrame) -> str:
    count = found["left_out"].iloc[0]
    return f"Left out: {count:,} that cannot be composed or have no value." if count else ""


def scale(found: pd.DataFrame) -> str:
    if statistic_of(found) == "spearman":
        return "Spearman runs from -1 to 1, and 0 is no relation."
    return "AUROC is how often an entity with the first value is the more surprising of two, and 0.5 is chance."
