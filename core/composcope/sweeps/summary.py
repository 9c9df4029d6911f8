"""The tables and sentences that summarise a sweep."""

import numpy as np
import pandas as pd

from composcope.analysis.scoring import PairedDifference, RowMetrics, interval
from composcope.display import number, with_interval
from composcope.errors import format_names, pluralise
from composcope.evaluation.scores import score_name
from composcope.evaluation.warnings import lacks_many
from composcope.settings import Settings
from composcope.study import Entities
from composcope.sweeps.points import Point
from composcope.sweeps.sweep import MIN_LEAD, OVER_WORDS, SUMS, Sweep, is_lead

HEADINGS = {
    "value": "Real",
    "low": "95% from",
    "high": "to",
    "held_out": "Held out",
    "p_corrected": "p",
    "null_mean": "Free shuffle",
    "difference": "Difference",
    "relative": "Relative",
    "normalised": "Normalised",
}
NOT_BETTER = "More additive does not mean better."
CONTROL = "Random word vectors (control)"
MAX_COLUMNS = 5  # whose shares of the variance are shown
MIN_RATIO = 1.1  # a smaller disagreement is not worth a row
ABOUT_ERRORS = "Each error is a multiple of that embedding's typical error."


def ranking_table(sweep: Sweep) -> pd.DataFrame:
    """Tabulate the points and the control, best first. `Point` is the number by which a point can be named."""
    scores = sweep.scores(sweep.ranked_by)
    rows = [each | {"number": str(position)} for position, each in enumerate(scores.to_dict("records"), 1)]
    if (control := sweep.control_score()) is not None:
        rows.append(control | {"label": CONTROL, "number": "–"})
    table = pd.DataFrame(rows).sort_values("value", ascending=False, kind="stable")
    heading = f"{score_name(sweep.ranked_by, sweep.settings.k)} (95% interval)"
    return pd.DataFrame(
        {"Embedding": row.label, heading: with_interval(row.value, row.low, row.high), "Point": row.number}
        for row in table.itertuples()
    )


def about_ranking(sweep: Sweep) -> str:
    """Say how the points compare with the control, and what the ranking does not show."""
    return f"{_control_caveat(sweep)} {NOT_BETTER}".strip()


def shares_table(sweep: Sweep) -> pd.DataFrame:
    """Tabulate each point's shares of the variance. The result is empty if no point has any."""
    if (shares := sweep.shares(MAX_COLUMNS)).empty:
        return shares
    table = shares.map(lambda share: "–" if np.isnan(share) else f"{share:z.1%}")
    table.columns = [f"“{name}”" if kind == "column" else name for kind, name in shares.columns]
    table.insert(0, "Embedding", [point.label for point in sweep.points])
    return table


def about_shares(sweep: Sweep) -> str:
    """Say which shares of the variance are not shown, if any."""
    sentences = []
    if any(sum(point.variance["kind"] == "column") > MAX_COLUMNS for point in sweep.points):
        sentences.append(f"Only the {MAX_COLUMNS} largest columns are shown.")
    if labels := [point.label for point in sweep.untuned]:
        sentences.append(f"The shares of {format_names(labels, 3)} need saved vectors, which are gone.")
    if any(point.variance.empty and "tuned" in point.predictors for point in sweep.points):
        sentences.append("There are no shares where the attributes fit every combination exactly.")
    return " ".join(sentences)


def worst_disagreements(disagreements: pd.DataFrame, count: int) -> pd.DataFrame:
    """Return the first rows of `Sweep.disagreements`, without those on which the points all but agree."""
    return disagreements[disagreements["ratio"] >= MIN_RATIO].head(count)


def disagreement_table(rows: pd.DataFrame) -> pd.DataFrame:
    errors = rows[["first_relative", "second_relative"]]
    return pd.DataFrame(
        {
            "Entity": rows.get("text", rows["id"]),
            "Stands out in": rows["stands_out_in"],
            "Error there": errors.max(axis=1).map("{:.1f}×".format),
            "In the other": errors.min(axis=1).map("{:.1f}×".format),
        }
    )


def score_table(sweep: Sweep, key: str) -> pd.DataFrame:
    scores = sweep.scores(key).dropna(axis=1, how="all")
    columns = {heading: scores[name].map(number) for name, heading in HEADINGS.items() if name in scores}
    if "over_words" in scores:
        gaps = scores[OVER_WORDS].itertuples(index=False)
        columns["Minus random words (95% interval)"] = pd.Series([with_interval(*gap) for gap in gaps])
    return pd.DataFrame({"Embedding": scores["label"]} | columns)


def about_table(key: str) -> str:
    """Explain the columns of a score that has shuffles."""
    test = "from the stepwise test" if key == "rho1" else "size-matched"
    return f"p is {test} and corrected for the sweep; the columns after it use the free shuffle of Guo et al."


def difference_table(sweep: Sweep, first: Point, second: Point) -> pd.DataFrame:
    table = sweep.difference(first, second)
    names = [score_name(key, sweep.settings.k) for key in table.index]
    return pd.DataFrame({"Score": names} | {HEADINGS[name]: list(table[name].map(number)) for name in table})


def sized(entities: Entities) -> str:
    """Name the study, with its numbers of entities and attributes."""
    size = f"{pluralise(len(entities), 'entity', 'entities')}, {pluralise(len(entities.attribute_names), 'attribute')}"
    return f"{entities.name} ({size})"


def inputs(sweep: Sweep) -> str:
    """Say which study and settings the sweep used."""
    settings, defaults = sweep.settings, Settings()
    descriptions = {
        "group": "no grouping",
        "k": f"k = {settings.k}",
        "standardise": "standardised",
        "centre": "centred",
        "unit_length": "unit length",
        "reduction": f"reduction: {settings.reduction}",
        "components": pluralise(settings.components, "component"),
        "blocks": f"blocks: {settings.blocks}",
    }
    details = [pluralise(sweep.permutations, "shuffle"), f"seed {settings.seed}"]
    details += [
        description for name, description in descriptions.items() if getattr(settings, name) != getattr(defaults, name)
    ]
    return f"This sweep is of {sized(sweep.plan.entities)}, with {', '.join(details)}."


def opening(sweep: Sweep) -> str:
    """Say which point is the most additive. A second sentence follows only if the ranking itself is in doubt."""
    if not (ranking := sweep.ranking()):
        return "No embedding has a score yet."
    sentences = [_describe_ranking(sweep), _composable_caveat(sweep), _untuned_caveat(sweep)]
    if all(point.intervals[sweep.ranked_by][0] <= 0 for point, _ in ranking):
        sentences.insert(1, "No sum clearly predicts more than the mean does.")
    return " ".join(filter(None, sentences))


def paired_answer(sweep: Sweep, first: Point, second: Point) -> str:
    """Say which of two points is more additive, if the difference is clear."""
    table = sweep.difference(first, second)
    key = next(key for key in SUMS if key in table.index)
    gap = PairedDifference(*table.loc[key])
    if np.isnan(gap.value):
        return f"{first.label} and {second.label} cannot be compared, since one of them has no R²."
    span = f"(95% interval {gap.low:+z.3f} to {gap.high:+z.3f})"
    evidence = f"the difference in {_r2_name(key)} is {gap.value:+z.3f} {span}"
    if is_lead(gap) or is_lead(PairedDifference(-gap.value, -gap.high, -gap.low)):
        return f"{first.label} is {'more' if gap.value > 0 else 'less'} additive than {second.label}: {evidence}."
    if max(abs(gap.low), abs(gap.high)) < MIN_LEAD:
        return f"{first.label} and {second.label} are equally additive, to within rounding: {evidence}."
    return f"It is unclear which is more additive: {evidence}."


def _r2_name(key: str) -> str:
    return f"{SUMS[key]} R²"


def _r2(predictor: RowMetrics) -> str:
    return f"{predictor.scores()['r2']:z.3f}"


def _describe_ranking(sweep: Sweep) -> str:
    (first, top), *others = sweep.ranking()
    study, score = sweep.plan.entities.name, f"{_r2_name(sweep.ranked_by)} {_r2(top)}"
    if not others:
        return f"On {study}, {first.label} has {score}."
    rivals = [point.label for point, each in others if not is_lead(top.gap(each, sweep.settings.seed))]
    last, bottom = others[-1]
    if not rivals:
        return f"On {study}, {first.label} is the most additive ({score}), and {last.label} the least ({_r2(bottom)})."
    least = "" if last.label in rivals else f" The least additive is {last.label} ({_r2(bottom)})."
    return (
        f"On {study}, {first.label} comes first ({score}), but cannot be told from {format_names(rivals, 2)}: "
        f"the difference is within noise or rounding.{least}"
    )


def _composable_caveat(sweep: Sweep) -> str:
    """Warn if the ranking is decided by rows with an attribute that no other row has, which any sum misses."""
    if not lacks_many(leverage := sweep.rows.leverage):
        return ""
    ranking = [(point, each.on(leverage < 1)) for point, each in sweep.ranking()]
    point, top = max(ranking, key=lambda pair: pair[1].scores()["r2"])
    first, overall = ranking[0]
    if not is_lead(top.gap(overall, sweep.settings.seed)):
        return ""
    return (
        f"But {np.count_nonzero(leverage == 1):,} of the {len(leverage):,} rows cannot be composed from the others, "
        f"and on the rest {point.label} is more additive than {first.label} ({_r2(top)} against {_r2(overall)})."
    )


def _control_caveat(sweep: Sweep) -> str:
    """Warn if random word vectors are as additive as some of the points."""
    if (control := sweep.rows.control) is None:
        return ""
    ranking, seed = sweep.ranking(), sweep.settings.seed
    matched = [point.label for point, each in ranking if not is_lead(each.gap(control, seed))]
    if not matched:
        return ""
    if len(matched) < len(ranking):
        return f"Random word vectors ({_r2(control)}) are about as additive as {format_names(matched, 3)}, or more so."
    how = "even more" if is_lead(control.gap(ranking[0][1], seed)) else "about as"
    is_real = interval(control.resampled(seed)["r2"])[0] > 0
    why = ", so shared words alone could explain these scores" if is_real else ""
    return f"Random word vectors are {how} additive ({_r2(control)}){why}."


def _untuned_caveat(sweep: Sweep) -> str:
    """Warn about the points that lack the tuned sum."""
    if not (labels := [point.label for point in sweep.untuned]):
        return ""
    gone = f"The saved vectors of {format_names(labels, 3)} are gone, and the tuned sum needs them"
    if sweep.ranked_by == "tuned_r2":
        return f"{gone}, so this ranks only the other points."
    return f"{gone}, so this uses ridge with penalty 1, which can put a noisy sum above an exact one."
