"""The test of word order, in words and as tables."""

import pandas as pd

from composcope.errors import pluralise
from composcope.evaluation.order import Swap
from composcope.export.display import number, p_text

SHOWN_PAIRS = 5


def answer(swap: Swap) -> str:
    if swap.untestable:
        return swap.untestable
    a, b = swap.columns
    evidence = (
        f"with each of {pluralise(len(swap.pairs), 'pair')} of words held out in turn, “{a}” is told from “{b}” "
        f"{swap.accuracy:.0%} of the time, where guessing gives 50% ({p_text(swap.p_value)})."
    )
    if swap.is_found:
        return f"The vectors carry word order: {evidence}"
    return f"Word order is not found: {evidence} The verdict cannot show this, since a sum needs no order."


def confused(swap: Swap, most: int) -> pd.DataFrame:
    pairs = swap.pairs.head(most)
    table = {
        "Pair": pairs["first"] + ", " + pairs["second"],
        "Right": pairs["accuracy"].map("{:.0%}".format),
        "Agreement": pairs["agreement"].map("{:z.2f}".format),
        "Hardest example": pairs["text"],
        "Swapped": pairs["swapped_text"],
    }
    return pd.DataFrame(table)


def tables(swap: Swap, most: int = SHOWN_PAIRS) -> dict[str, pd.DataFrame]:
    name = " and ".join(swap.columns)
    if swap.untestable:
        return {f"Word order of {name}": pd.DataFrame([{"Answer": swap.untestable}])}
    numbers = {"Accuracy": swap.accuracy, "p": swap.p_value, "R² with roles": swap.r2_with}
    numbers["R² without"] = swap.r2_without
    row = {"Answer": answer(swap)} | {heading: number(value) for heading, value in numbers.items()}
    return {f"Word order of {name}": pd.DataFrame([row]), f"Pairs of {name} most confused": confused(swap, most)}
