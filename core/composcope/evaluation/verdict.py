"""Five plain questions, each answered yes, no or unclear. docs/methods.md states the rules."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from composcope.analysis.interaction_test import InteractionTest
from composcope.analysis.scoring import Gap
from composcope.analysis.shuffles import ALPHA
from composcope.errors import in_full
from composcope.evaluation.baselines import ROUNDING, WORDS, Baselines
from composcope.evaluation.run import Run
from composcope.evaluation.scores import Linearity, Score
from composcope.evaluation.warnings import repeats

Answer = Literal["yes", "no", "unclear"]

QUESTIONS = (
    "Are attributes and embeddings related?",
    "Do unseen combinations add up better than chance?",
    "Better than guessing the mean?",
    "Better than copying a neighbour?",
    "Do interactions help?",
)
NOTHING_COMPOSABLE = "But no row can be composed from the others: add combinations in which each attribute recurs."
NEGLIGIBLE = 0.01  # of the variance
HELD_OUT_DEVIATIONS = 2.5  # over the root of the entities; on noise, the folds overlap to give a deviation of 1.3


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
        sums = [_above_chance(run, r2, baselines), _above_mean(baselines), _above_nearest(baselines)]
        if (run.scorer.weights.leverage == 1).all():
            sums = [("unclear", f"{evidence} {NOTHING_COMPOSABLE}") for _, evidence in sums]
        answers += [*sums, _interactions(interactions)]
    return [Finding(question, *answer) for question, answer in zip(QUESTIONS, answers, strict=True)]


def _by_p(p: float, shuffles: int, can_reach_alpha: bool) -> tuple[Answer, str]:
    if np.isnan(p) or 1 / (shuffles + 1) > ALPHA:
        return "unclear", "too few shuffles for a test"
    if not can_reach_alpha:
        return "unclear", "too few rearrangements exist for a test"
    return "yes" if p <= ALPHA else "no", f"p = {in_full(p)}"


def _by_gap(gap: Gap) -> Answer:
    return "yes" if gap.low > ROUNDING else "no" if gap.high < -ROUNDING else "unclear"


def _shuffled(run: Run, value: float) -> str:
    where = f" within {run.settings.blocks}" if run.settings.blocks else ""
    return "" if np.isnan(value) else f", against {value:z.2f} when shuffled{where}"


def _related(run: Run, linearity: Linearity) -> tuple[Answer, str]:
    answer, test = _by_p(linearity.p_values[0], len(linearity.null), run.entities.can_reach_alpha)
    if run.cca.embeddings.dimensions >= len(run.study) - 1:
        answer, test = "unclear", "so many dimensions fit any attributes perfectly"
    held_out = "" if np.isnan(linearity.held_out[0]) else f" Held out, it is {linearity.held_out[0]:z.2f}."
    if answer == "yes" and (doubt := _held_out_doubt(run, linearity.held_out[0])):
        answer, held_out = "unclear", f"{held_out} {doubt}"
    first = f"The first correlation is {linearity.correlations[0]:z.2f}"
    return answer, f"{first}{_shuffled(run, linearity.null_mean[0])} ({test}).{held_out}"


def _held_out_doubt(run: Run, held_out: float) -> str:
    """Copies void the shuffles, so then the held-out correlation must itself be clear of chance."""
    if not repeats(run.copies):
        return "That is no better than nothing: add entities." if held_out <= 0 else ""
    is_clear = held_out > HELD_OUT_DEVIATIONS / np.sqrt(run.copies.max() + 1)
    return "" if is_clear else "Chance could give that, and copies void the shuffles: add distinct entities."


def _above_chance(run: Run, r2: Score, baselines: Baselines) -> tuple[Answer, str]:
    answer, test = _by_p(r2.p_matched, len(r2.null), run.matched.can_reach_alpha)
    shuffled = r2.matched_null.mean() if len(r2.null) else np.nan
    evidence = f"The paper's plain sum has R² {r2.value:z.2f}{_shuffled(run, shuffled)} (size-matched, {test})."
    if answer == "no" and not run.settings.blocks and _by_gap(baselines.gap("tuned", "mean")) == "yes":
        return "yes", f"{evidence} That sum lacks an offset; tuned ridge beats even the mean, as chance does not."
    if run.design.is_binary and run.design.combinations < run.design.rows:
        evidence += " Without grouping, these combinations were not unseen."
    return answer, evidence


def _above_mean(baselines: Baselines) -> tuple[Answer, str]:
    gap = baselines.gap("tuned", "mean")
    answer = _by_gap(gap)
    evidence = (
        f"Tuned ridge, a sum with an offset and a penalty, has R² {gap.value:z.2f} "
        f"(95% interval {gap.low:z.2f} to {gap.high:z.2f}); the mean has 0."
    )
    if answer == "unclear" and gap.high < NEGLIGIBLE:
        answer, evidence = "no", f"{evidence} Any gain is under {NEGLIGIBLE:.0%}."
    elif answer == "unclear":
        evidence += " More combinations would tell."
    if (composable := baselines.composable()) is not None:
        r2, rows = composable.loc["tuned", ["r2", "rows"]]
        evidence += f" On the {rows:,.0f} rows that can be composed, it has {r2:z.2f}."
    if WORDS in baselines.names and answer == "yes" and _by_gap(baselines.gap("ridge", WORDS)) != "yes":
        words = baselines.scores(WORDS)["r2"]
        evidence += f" Random word vectors reach {words:z.2f}, so shared words alone could explain it."
    ceiling = baselines.ceiling
    return answer, evidence + (f" Sampling noise allows {ceiling['r2']:z.2f}." if ceiling else "")


def _above_nearest(baselines: Baselines) -> tuple[Answer, str]:
    gap, nearest = baselines.gap("tuned", "nearest"), baselines.scores("nearest")["r2"]
    sample = f"on {count:,} sampled rows, " if (count := baselines.sampled_rows("nearest")) else ""
    evidence = (
        f"R² is {nearest + gap.value:z.2f} for tuned ridge and {nearest:z.2f} for the nearest combination "
        f"({sample}difference {gap.low:+.3f} to {gap.high:+.3f})."
    )
    if _by_gap(gap) == "yes" and _by_gap(baselines.gap("tuned", "mean")) != "yes":
        return "unclear", f"{evidence} Neither clearly beats the mean."
    return _by_gap(gap), evidence + (" More combinations would tell." if _by_gap(gap) == "unclear" else "")


def _interactions(test: InteractionTest) -> tuple[Answer, str]:
    if np.isnan(test.p_value):
        return "unclear", why_untested(test)
    what = "Pairs of attributes" if test.method == "pairs" else "Combinations' departures from their sums"
    evidence = (
        f"{what} explain {test.share:.1%} of the variance (at most {test.share_high:.1%}, p = {in_full(test.p_value)})."
    )
    if test.p_value <= ALPHA:
        return "yes", evidence
    if test.share_high < NEGLIGIBLE:
        return "no", evidence
    more = "combinations that share pairs" if test.method == "pairs" else "entities in each combination"
    return "unclear", f"{evidence} More {more} would tell."


def why_untested(test: InteractionTest) -> str:
    if test.method == "members":
        return (
            "Interactions cannot be tested: the members of a combination are not independent, as when all share "
            "the same templates. Add the template as a column."
        )
    return (
        "Interactions cannot be told from noise: no pair of attributes recurs, and no combination has members that "
        "could show the noise. Add several entities for each combination, or a third column."
    )
