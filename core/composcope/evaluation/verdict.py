"""Answer five questions about a result with yes, no or unclear. docs/methods.md states the rules."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from composcope.analysis.anova import MIN_P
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
    "Interactions cannot be separated from noise: no pair of attributes recurs, and no combination has several "
    "independent entities to measure the noise with. Add several entities for each combination, or a third column."
)
HELD_OUT_DEVIATIONS = 2.6  # the folds' training sets overlap, so on noise this z-score has a spread of about 1.3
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
            caveat = f"But that may only reflect which values of {columns} happen to share a label."
            answers[1:] = [
                ("unclear", f"{why} {caveat}") if each == "yes" else (each, why) for each, why in answers[1:]
            ]
    return [Finding(question, *answer) for question, answer in zip(QUESTIONS, answers, strict=True)]


def _by_p(p: float, shuffles: int, can_reach_alpha: bool) -> tuple[Answer, str]:
    if np.isnan(p) or 1 / (shuffles + 1) > ALPHA:
        return "unclear", "too few shuffles for a test"
    if not can_reach_alpha:
        return "unclear", "too few rearrangements exist for a test"
    return "yes" if p <= ALPHA else "no", f"p = {format_decimal(p)}"


def _by_gap(gap: PairedDifference) -> Answer:
    """Decide whether a gain in R2 is real. A gain under 1% does not count."""
    if gap.low > ROUNDING and gap.value >= NEGLIGIBLE:
        return "yes"
    return "no" if gap.high < NEGLIGIBLE else "unclear"


def _shuffled(run: Run, value: float) -> str:
    where = f" within {run.settings.blocks}" if run.settings.blocks else ""
    return "" if np.isnan(value) else f", against {value:z.2f} when shuffled{where}"


def _related(run: Run, linearity: Linearity) -> tuple[Answer, str]:
    """Decide whether attributes and embeddings are related.

    The permutation test is also significant if groups differ only in their spread, so a yes needs confirmation by the
    held-out correlation or the analysis of variance.
    """
    answer, test = _by_p(linearity.p_values[0], len(linearity.null), run.entities.can_reach_alpha)
    first = f"The first correlation is {linearity.correlations[0]:z.2f}{_shuffled(run, linearity.null_mean[0])}"
    held_out = "" if np.isnan(linearity.held_out[0]) else f" Held out, it is {linearity.held_out[0]:z.2f}."
    if run.cca.embeddings.dimensions >= len(run.study) - 1:
        return "unclear", f"{first} (with this many dimensions, any attributes fit perfectly).{held_out}"
    evidence, dependence = f"{first} ({test}).{held_out}", run.dependence
    names = format_names(
        dict.fromkeys(filter(None, [dependence.unit_name, *(words.name for words in dependence.words)]))
    )
    # A few units in many dimensions can fit any labels, so shuffling them can miss an obvious relation.
    is_weak_test = recurs(dependence.units) and not run.settings.blocks and len(linearity.null) + 1 >= 1 / ALPHA
    if answer == "no" and not is_weak_test and _is_in_weak_directions(run):
        return "unclear", (
            f"{evidence} But the low-variance directions that the reduction drops do seem related. "
            "Standardise the dimensions, or turn the reduction off."
        )
    if answer != "yes" and not is_weak_test:
        return answer, evidence
    if _is_confirmed(run):
        reason = "" if answer == "yes" else " The relation is clear when repeated entities count only once."
        return "yes", evidence + reason
    if answer != "yes":
        return answer, evidence
    if names:
        return "unclear", f"{evidence} With so few values of {names}, that could be chance. Add more values."
    return "unclear", f"{evidence} That could be chance. Add more distinct entities."


def _is_in_weak_directions(run: Run) -> bool:
    """Run Bartlett's test on the CCA without reduction, if there are enough entities for it."""
    rows, embeddings, attributes = len(run.study), run.cca.embeddings, run.cca.attributes
    if embeddings.dimensions == embeddings.rank or embeddings.rank + attributes.rank >= rows - 1 or run.settings.blocks:
        return False
    whole = run.shared("whole cca", lambda: fit_cca(run.attributes, run.embeddings, reduction="none", seed=0))
    return bartlett_p(whole, rows) <= STRICT


def _is_confirmed(run: Run) -> bool:
    if run.dependence.is_covered and run.held_out.deviations > HELD_OUT_DEVIATIONS:
        return True
    p_values = column_p_values(run).values()
    return any(p <= max(COLUMNS_ALPHA / len(p_values), MIN_P) for p in p_values)


def _above_chance(run: Run, r2: Score, baselines: Baselines) -> tuple[Answer, str]:
    answer, test = _by_p(r2.p_matched, len(r2.null), run.matched.can_reach_alpha)
    shuffled = r2.matched_null.mean() if len(r2.null) else np.nan
    evidence = f"The plain sum of Guo et al. has R² {r2.value:z.2f}{_shuffled(run, shuffled)} ({test})."
    if answer == "no" and not run.settings.blocks and baselines.gap("tuned", "mean").low > ROUNDING:
        return "yes", f"{evidence} That sum has no offset. The tuned sum beats the mean, which chance would not do."
    if run.design.is_binary and run.design.combinations < run.design.rows:
        evidence += " Without grouping, each combination was also in the training rows."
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
        evidence += " More combinations are needed to decide."
    if (composable := baselines.composable()) is not None:
        r2, rows = composable.loc["tuned", ["r2", "rows"]]
        evidence += f" On the {rows:,.0f} rows that can be composed, it has {r2:z.2f}."
    if WORDS in baselines.names and answer == "yes" and _by_gap(baselines.gap("ridge", WORDS)) != "yes":
        words, real = (baselines.scores(name)["r2"] for name in (WORDS, "ridge"))
        evidence += (
            f" Under one fixed penalty, random word vectors reach {words:z.2f} and these vectors {real:z.2f}, so "
            "shared words alone could explain it."
        )
    ceiling = baselines.ceiling
    if ceiling and ceiling["r2"] < 1 - NEGLIGIBLE:
        evidence += f" With so few examples of each combination, no model could pass {ceiling['r2']:z.2f}."
    return answer, evidence


def _above_nearest(run: Run, baselines: Baselines) -> tuple[Answer, str]:
    """Decide whether the sum beats copying a neighbour.

    The `nearest` model averages all rows that tie, so matching on a single column, such as the item, can do better. The
    sum must beat that too.
    """
    gap, nearest = baselines.gap("tuned", "nearest"), baselines.scores("nearest")["r2"]
    sample = f"on {count:,} sampled rows, " if (count := baselines.sampled_rows("nearest")) else ""
    answer = _by_gap(gap)
    evidence = (
        f"R² is {nearest + gap.value:z.2f} for the tuned sum and {nearest:z.2f} for the nearest combination "
        f"({sample}difference {gap.low:+.3f} to {gap.high:+.3f})."
    )
    if answer == "yes" and _by_gap(baselines.gap("tuned", "mean")) != "yes":
        return "unclear", f"{evidence} Neither clearly beats the mean."
    if answer == "yes" and (rival := one_column_rival(run, baselines)) is not None:
        name, r2, answer = rival
        return answer, (
            f"Rows with the same '{name}' are neighbours enough: '{name}' alone reaches {r2:z.2f}, so the others add "
            f"no clear gain. {evidence}"
        )
    remark = {
        "no": f" Any gain is under {NEGLIGIBLE:.0%}." * (gap.high > 0),
        "unclear": " More combinations are needed to decide.",
    }
    return answer, evidence + remark.get(answer, "")


def one_column_rival(run: Run, baselines: Baselines) -> tuple[str, float, Answer] | None:
    """Find a single column that the full sum does not clearly beat, or return None.

    Return the column's name, its R2, and the answer to whether the sum is better.
    """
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
        evidence += f" The effects of {format_names(test.templates)} were removed first."
    if test.lengths >= NEGLIGIBLE:
        evidence += f" Differences in the vectors' lengths explain another {test.lengths:.0%}."
    if test.p_value <= ALPHA and test.share >= NEGLIGIBLE:
        return "yes", evidence
    if test.share_high < NEGLIGIBLE:
        return "no", evidence
    if test.lengths >= NEGLIGIBLE and test.share_high >= test.share + test.lengths:
        return "unclear", (
            f"{evidence} Those differences are an interaction, unless the encoder averages its inputs. "
            "Scaling to unit length would remove them."
        )
    if test.has_hidden_templates:
        return "unclear", (
            f"{evidence} The entities vary in the same few ways in every combination, as they do with shared "
            "templates. That can hide an interaction. Name each entity's template in a column."
        )
    if test.method == "pairs" and test.untested:
        first, second = test.untested[0]
        return "unclear", f"{evidence} Pairs of '{first}' and '{second}' cannot be separated from noise in this design."
    more = "combinations that share pairs" if test.method == "pairs" else "entities in each combination"
    return "unclear", f"{evidence} More {more} are needed to decide."
