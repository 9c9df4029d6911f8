"""Five plain questions, each answered yes, no or unclear. docs/methods.md states the rules."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from composcope.analysis.anova import LEAST_P
from composcope.analysis.design import recurs
from composcope.analysis.interaction_test import NEGLIGIBLE, STRICT, InteractionTest
from composcope.analysis.linearity.cca import bartlett_p, fit_cca
from composcope.analysis.scoring import PairedDifference
from composcope.analysis.shuffles import ALPHA
from composcope.errors import format_decimal, format_names
from composcope.evaluation.baselines import ROUNDING, WORDS, Baselines
from composcope.evaluation.run import Run
from composcope.evaluation.scores import Linearity, Score
from composcope.evaluation.variance import best_alone, column_p_values

Answer = Literal["yes", "no", "unclear"]

QUESTIONS = (
    "Are attributes and embeddings related?",
    "Do unseen combinations add up better than chance?",
    "Better than guessing the mean?",
    "Better than copying a neighbour?",
    "Do interactions help?",
)
NOTHING_COMPOSABLE = "But no row can be composed from the others: add combinations in which each attribute recurs."
INTERACTIONS_UNTESTED = (
    "Interactions cannot be told from noise: no pair of attributes recurs, and no combination has members that "
    "could show the noise. Add several entities for each combination, or a third column."
)
HELD_OUT_DEVIATIONS = 2.6  # on noise, the folds overlap to give a deviation of about 1.3
COLUMNS_ALPHA = 0.02  # for all columns together


@dataclass(frozen=True)
class Finding:
    question: str
    answer: Answer
    evidence: str


def decide(
    run: Run, linearity: Linearity, r2: Score, baselines: Baselines | None, interactions: InteractionTest
) -> list[Finding]:
    answers = [_related(run, linearity)]
    if baselines is None or np.isnan(r2.value):
        answers += [("unclear", run.untestable or "R² is undefined: all combinations have the same mean.")] * 4
    else:
        sums = [_above_chance(run, r2, baselines), _above_mean(baselines), _above_nearest(run, baselines)]
        if (run.scorer.weights.leverage == 1).all():
            sums = [("unclear", f"{evidence} {NOTHING_COMPOSABLE}") for _, evidence in sums]
        answers += [*sums, _interactions(interactions)]
        if run.dependence.words and answers[0][0] != "yes":
            columns = format_names(words.name for words in run.dependence.words)
            doubt = f"But that may only reflect which values of {columns} happen to share a label."
            answers[1:] = [("unclear", f"{why} {doubt}") if each == "yes" else (each, why) for each, why in answers[1:]]
    return [Finding(question, *answer) for question, answer in zip(QUESTIONS, answers, strict=True)]


def _by_p(p: float, shuffles: int, can_reach_alpha: bool) -> tuple[Answer, str]:
    if np.isnan(p) or 1 / (shuffles + 1) > ALPHA:
        return "unclear", "too few shuffles for a test"
    if not can_reach_alpha:
        return "unclear", "too few rearrangements exist for a test"
    return "yes" if p <= ALPHA else "no", f"p = {format_decimal(p)}"


def _by_gap(gap: PairedDifference) -> Answer:
    """A gain in R2 counts from 1%."""
    if gap.low > ROUNDING and gap.value >= NEGLIGIBLE:
        return "yes"
    return "no" if gap.high < NEGLIGIBLE else "unclear"


def _shuffled(run: Run, value: float) -> str:
    where = f" within {run.settings.blocks}" if run.settings.blocks else ""
    return "" if np.isnan(value) else f", against {value:z.2f} when shuffled{where}"


def _related(run: Run, linearity: Linearity) -> tuple[Answer, str]:
    """Shuffles also fire when groups differ only in their spread, so the relation must hold on unseen entities too."""
    answer, test = _by_p(linearity.p_values[0], len(linearity.null), run.entities.can_reach_alpha)
    first = f"The first correlation is {linearity.correlations[0]:z.2f}{_shuffled(run, linearity.null_mean[0])}"
    held_out = "" if np.isnan(linearity.held_out[0]) else f" Held out, it is {linearity.held_out[0]:z.2f}."
    if run.cca.embeddings.dimensions >= len(run.study) - 1:
        return "unclear", f"{first} (so many dimensions fit any attributes perfectly).{held_out}"
    evidence, dependence = f"{first} ({test}).{held_out}", run.dependence
    names = format_names(
        dict.fromkeys(filter(None, [dependence.unit_name, *(words.name for words in dependence.words)]))
    )
    # Few units, in many dimensions, fit any labels, so their shuffles can miss a plain relation.
    is_weak_test = recurs(dependence.units) and not run.settings.blocks and len(linearity.null) + 1 >= 1 / ALPHA
    if answer == "no" and not is_weak_test and _is_in_weak_directions(run):
        return "unclear", (
            f"{evidence} But directions of little variance, which the reduction drops, do seem related. "
            "Standardise the dimensions, or turn the reduction off."
        )
    if answer != "yes" and not is_weak_test:
        return answer, evidence
    if _is_confirmed(run):
        return "yes", evidence + ("" if answer == "yes" else " The relation is clear once repeats count only once.")
    if answer != "yes":
        return answer, evidence
    if names:
        return "unclear", f"{evidence} Among the values of {names}, chance could give that: add more of them."
    return "unclear", f"{evidence} Chance could give that: add distinct entities."


def _is_in_weak_directions(run: Run) -> bool:
    """Bartlett's test of the CCA without reduction, where there are entities enough for one."""
    rows, side_u, side_a = len(run.study), run.cca.embeddings, run.cca.attributes
    if side_u.dimensions == side_u.rank or side_u.rank + side_a.rank >= rows - 1 or run.settings.blocks:
        return False
    whole = run.shared("whole cca", lambda: fit_cca(run.attributes, run.embeddings, reduction="none", seed=0))
    return bartlett_p(whole, rows) <= STRICT


def _is_confirmed(run: Run) -> bool:
    if run.dependence.is_covered and run.held_out.deviations > HELD_OUT_DEVIATIONS:
        return True
    p_values = column_p_values(run).values()
    return any(p <= max(COLUMNS_ALPHA / len(p_values), LEAST_P) for p in p_values)


def _above_chance(run: Run, r2: Score, baselines: Baselines) -> tuple[Answer, str]:
    answer, test = _by_p(r2.p_matched, len(r2.null), run.matched.can_reach_alpha)
    shuffled = r2.matched_null.mean() if len(r2.null) else np.nan
    evidence = f"The paper's plain sum has R² {r2.value:z.2f}{_shuffled(run, shuffled)} ({test})."
    if answer == "no" and not run.settings.blocks and baselines.gap("tuned", "mean").low > ROUNDING:
        return "yes", f"{evidence} That sum lacks an offset; the tuned sum beats even the mean, as chance does not."
    if run.design.is_binary and run.design.combinations < run.design.rows:
        evidence += " Without grouping, these combinations were not unseen."
    return answer, evidence


def _above_mean(baselines: Baselines) -> tuple[Answer, str]:
    gap = baselines.gap("tuned", "mean")
    answer = _by_gap(gap)
    evidence = (
        f"The tuned sum, which has an offset and a penalty, has R² {gap.value:z.2f} "
        f"(95% interval {gap.low:z.2f} to {gap.high:z.2f}); the mean has 0."
    )
    if answer == "no" and gap.high > 0:
        evidence += f" Any gain is under {NEGLIGIBLE:.0%}."
    elif answer == "unclear":
        evidence += " More combinations would tell."
    if (composable := baselines.composable()) is not None:
        r2, rows = composable.loc["tuned", ["r2", "rows"]]
        evidence += f" On the {rows:,.0f} rows that can be composed, it has {r2:z.2f}."
    if WORDS in baselines.names and answer == "yes" and _by_gap(baselines.gap("ridge", WORDS)) != "yes":
        words = baselines.scores(WORDS)["r2"]
        evidence += f" Random word vectors reach {words:z.2f}, so shared words alone could explain it."
    ceiling = baselines.ceiling
    if ceiling and ceiling["r2"] < 1 - NEGLIGIBLE:
        evidence += f" With so few examples of each combination, no model could pass {ceiling['r2']:z.2f}."
    return answer, evidence


def _above_nearest(run: Run, baselines: Baselines) -> tuple[Answer, str]:
    """`nearest` averages all rows that tie, so copying by one column, such as the item, can be the better neighbour."""
    gap, nearest = baselines.gap("tuned", "nearest"), baselines.scores("nearest")["r2"]
    sample = f"on {count:,} sampled rows, " if (count := baselines.sampled_rows("nearest")) else ""
    answer, evidence = (
        _by_gap(gap),
        (
            f"R² is {nearest + gap.value:z.2f} for the tuned sum and {nearest:z.2f} for the nearest combination "
            f"({sample}difference {gap.low:+.3f} to {gap.high:+.3f})."
        ),
    )
    if answer == "yes" and _by_gap(baselines.gap("tuned", "mean")) != "yes":
        return "unclear", f"{evidence} Neither clearly beats the mean."
    if answer == "yes" and (rival := one_column_rival(run, baselines)) is not None:
        name, r2, answer = rival
        return answer, f"{evidence} But '{name}' alone reaches {r2:z.2f}, so only that column clearly counts."
    remark = {
        "no": f" Any gain is under {NEGLIGIBLE:.0%}." * (gap.high > 0),
        "unclear": " More combinations would tell.",
    }
    return answer, evidence + remark.get(answer, "")


def one_column_rival(run: Run, baselines: Baselines) -> tuple[str, float, Answer] | None:
    """A column that the whole sum does not clearly beat: its name, its R2, and whether the sum is better."""
    if (best := best_alone(run, baselines)) is None:
        return None
    name, alone = best
    answer = _by_gap(baselines.predictor("tuned").gap(alone, run.settings.seed))
    return None if answer == "yes" else (name, alone.scores()["r2"], answer)


def _interactions(test: InteractionTest) -> tuple[Answer, str]:
    if np.isnan(test.p_value):
        return "unclear", INTERACTIONS_UNTESTED
    evidence = (
        f"{'Pairs of attributes' if test.method == 'pairs' else 'Departures from the sums'} explain {test.share:.1%} "
        f"of the variance (at most {test.share_high:.1%}, p = {format_decimal(test.p_value)})."
    )
    if test.templates:
        evidence += f" The effects of {format_names(test.templates)} were taken out first."
    if test.lengths >= NEGLIGIBLE:
        evidence += f" Differences in the vectors' lengths hold another {test.lengths:.0%}."
    if test.p_value <= ALPHA and test.share >= NEGLIGIBLE:
        return "yes", evidence
    if test.share_high < NEGLIGIBLE:
        return "no", evidence
    if test.lengths >= NEGLIGIBLE and test.share_high >= test.share + test.lengths:
        return "unclear", f"{evidence} That is an interaction unless the encoder averages. Unit length would remove it."
    if test.has_hidden_templates:
        return "unclear", (
            f"{evidence} The members differ in the same few ways in every combination, as with shared templates, and "
            "that can hide an interaction. Name each entity's template in a column."
        )
    if test.method == "pairs" and test.untested:
        first, second = test.untested[0]
        return "unclear", f"{evidence} Pairs of '{first}' and '{second}' cannot be told from noise in this design."
    more = "combinations that share pairs" if test.method == "pairs" else "entities in each combination"
    return "unclear", f"{evidence} More {more} would tell."
