"""A sweep as readable tables and sentences."""

import pandas as pd

from composcope.errors import counted, name_some
from composcope.evaluation.scores import score_name
from composcope.export.display import number
from composcope.study import Entities
from composcope.study.settings import Settings
from composcope.sweeps.points import Point
from composcope.sweeps.sweep import Sweep

HEADINGS = {
    "value": "Real",
    "low": "95% from",
    "high": "to",
    "held_out": "Held out",
    "null_mean": "Shuffled",
    "difference": "Difference",
    "relative": "Relative",
    "normalised": "Normalised",
    "p_corrected": "p, corrected",
}


def score_table(sweep: Sweep, key: str) -> pd.DataFrame:
    scores = sweep.scores(key).dropna(axis=1, how="all")
    columns = {heading: scores[name].map(number) for name, heading in HEADINGS.items() if name in scores}
    return pd.DataFrame({"Embedding": scores["label"]} | columns)


def difference_table(sweep: Sweep, first: Point, second: Point) -> pd.DataFrame:
    table = sweep.difference(first, second)
    names = [score_name(key, sweep.settings.k) for key in table.index]
    return pd.DataFrame({"Score": names} | {HEADINGS[name]: list(table[name].map(number)) for name in table})


def sized(entities: Entities) -> str:
    size = f"{counted(len(entities), 'entity', 'entities')}, {counted(len(entities.attribute_names), 'attribute')}"
    return f"{entities.name} ({size})"


def inputs(sweep: Sweep) -> str:
    """The study and the settings that its numbers come from."""
    settings, usual = sweep.settings, Settings()
    named = {
        "group": "no grouping",
        "k": f"k = {settings.k}",
        "standardise": "standardised",
        "centre": "centred",
        "unit_length": "unit length",
        "reduction": f"reduction: {settings.reduction}",
        "components": counted(settings.components, "component"),
        "blocks": f"blocks: {settings.blocks}",
    }
    facts = [counted(sweep.permutations, "shuffle"), f"seed {settings.seed}"]
    facts += [words for name, words in named.items() if getattr(settings, name) != getattr(usual, name)]
    return f"This sweep is of {sized(sweep.plan.entities)}, with {', '.join(facts)}."


def best_point(sweep: Sweep) -> str:
    scores = sweep.scores("ridge_r2").dropna(subset="value").sort_values("value", ascending=False)
    if scores.empty:
        return "No embedding has a score yet."
    best, worst = scores.iloc[0], scores.iloc[-1]
    least = f", and {worst['label']} least (R² {worst['value']:.2f})" if len(scores) > 1 else ""
    rivals = [point.label for point in sweep.rivals(sweep.points[best.name])]
    doubt = f" The best one's lead over {name_some(rivals, 3)} is within the noise." if rivals else ""
    return f"On {sweep.plan.entities.name}, {best['label']} adds up best (ridge R² {best['value']:.2f}){least}.{doubt}"


def paired_answer(sweep: Sweep, first: Point, second: Point) -> str:
    gap, low, high = sweep.difference(first, second).loc["ridge_r2"]
    evidence = f"the difference in ridge R² is {gap:+.3f} (95% interval {low:+.3f} to {high:+.3f})"
    if low > 0 or high < 0:
        return f"Sums work {'better' if low > 0 else 'worse'} in {first.label} than in {second.label}: {evidence}."
    return f"It is unclear which adds up better: {evidence}."
