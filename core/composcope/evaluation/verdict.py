"""Five plain questions, each answered yes, no or unclear. docs/methods.md states the rules."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from composcope.analysis.scoring import Gap
from composcope.analysis.shuffles import ALPHA
from composcope.evaluation.baselines import ROUNDING, WORDS, Baselines
from composcope.evaluation.run import Run
from composcope.evaluation.scores import Linearity, Score

Answer = Literal["yes", "no", "unclear"]

QUESTIONS = (
    "Are attributes and embeddings related?",
    "Do unseen combinations add up better than chance?",
    "Better than guessing the mean?",
    "Better than copying a neighbour?",
    "Do interactions help?",
)


@dataclass(frozen=True)
class Finding:
    question: str
    answer: Answer
    evidence: str


def decide(run: Run, linearity: Linearity, r2: Score, baselines: Baselines | None) -> list[Finding]:
    answers = [_related(run, linearity)]
    if baselines is None or np.isnan(r2.value):
        answers += [("unclear", run.untestable or "R² is undefined: all combinations have the same mean.")] * 4
    else:
        answers += [_above_chance(run, r2, baselines), _above_mean(baselines)]
        answers += [_above_nearest(baselines), _interactions(baselines)]
    return [Finding(question, *answer) for question, answer in zip(QUESTIONS, answers, strict=True)]


def _by_p(p: float, shuffles: int, can_reach_alpha: bool) -> tuple[Answer, str]:
    if np.isnan(p) or 1 / (shuffles + 1) > ALPHA:
        return "unclear", "too few shuffles for a test"
    if not can_reach_alpha:
        return "unclear", "too few rearrangements exist for a test"
    return "yes" if p <= ALPHA else "no", f"p = {p:.2g}"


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
    first = f"The first correlation is {linearity.correlations[0]:z.2f}"
    return answer, f"{first}{_shuffled(run, linearity.null_mean[0])} ({test}).{held_out}"


def _above_chance(run: Run, r2: Score, baselines: Baselines) -> tuple[Answer, str]:
    answer, test = _by_p(r2.p_matched, len(r2.null), run.matched.can_reach_alpha)
    shuffled = r2.matched_null.mean() if len(r2.null) else np.nan
    evidence = f"The paper's fit has R² {r2.value:z.2f}{_shuffled(run, shuffled)} (size-matched, {test})."
    if answer == "no" and not run.settings.blocks and _by_gap(baselines.gap("ridge", "mean")) == "yes":
        return "yes", f"{evidence} That fit lacks an intercept; ridge beats even the mean, as chance does not."
    if run.design.is_binary and run.design.combinations < run.design.rows:
        evidence += " Without grouping, these combinations were not unseen."
    return answer, evidence


def _above_mean(baselines: Baselines) -> tuple[Answer, str]:
    gap = baselines.gap("ridge", "mean")
    ceiling = f" Sampling noise allows {baselines.ceiling['r2']:z.2f}." if baselines.ceiling else ""
    evidence = f"Ridge has R² {gap.value:z.2f} (95% interval {gap.low:z.2f} to {gap.high:z.2f}); the mean has 0."
    if WORDS in baselines.names and _by_gap(gap) == "yes" and _by_gap(baselines.gap("ridge", WORDS)) != "yes":
        words = baselines.scores(WORDS)["r2"]
        evidence += f" Random word vectors reach {words:z.2f}, so shared words alone could explain it."
    return _by_gap(gap), evidence + ceiling


def _contest(baselines: Baselines, name: str, other: str, words: tuple[str, str]) -> tuple[Answer, str]:
    gap = baselines.gap(name, other)
    evidence = (
        f"R² is {baselines.scores(name)['r2']:z.2f} {words[0]} and {baselines.scores(other)['r2']:z.2f} {words[1]} "
        f"(difference {gap.low:+.3f} to {gap.high:+.3f})."
    )
    if _by_gap(gap) == "yes" and baselines.scores(name)["r2"] <= 0:
        return "unclear", f"{evidence} Neither beats the mean."
    return _by_gap(gap), evidence


def _above_nearest(baselines: Baselines) -> tuple[Answer, str]:
    return _contest(baselines, "ridge", "nearest", ("for ridge", "for the nearest combination"))


def _interactions(baselines: Baselines) -> tuple[Answer, str]:
    answer, evidence = _contest(baselines, "pairwise", "ridge", ("with pairs of attributes", "without"))
    # Pair terms also weaken the penalty, which alone helps on nearly noiseless sums.
    if answer != "no" and _by_gap(baselines.gap("pairwise", "unshrunk")) == "no":
        return "no", f"{evidence} A sum with a weaker penalty beats the pairs."
    return answer, evidence
