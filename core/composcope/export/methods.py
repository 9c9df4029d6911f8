"""The paragraph that says how a result was made."""

import math
from collections.abc import Iterator

from composcope.analysis.design import recurs
from composcope.analysis.order import SWAPS
from composcope.errors import format_decimal, pluralise
from composcope.evaluation.diagnosis import model_title
from composcope.evaluation.evaluation import Evaluation
from composcope.export import filter_summary
from composcope.study.workspace import versions

INTERACTIONS = {
    "pairs": "Interactions were estimated as a variance component for each pair of columns, after removing differences "
    "in the vectors' lengths, and tested against random flips of the residuals' signs.",
    "members": "Interactions were tested as lack of fit, the combinations' mean residuals against the spread of their "
    "members, after removing differences in the vectors' lengths, by random flips of the residuals' signs.",
    None: "This design cannot tell interactions from noise, so they were not tested.",
}


def methods_paragraph(result: Evaluation) -> str:
    run, settings = result.run, result.settings
    preprocessing = {
        "standardised in each dimension": settings.standardise,
        "centred": settings.centre,
        "scaled to unit length": settings.unit_length,
    }
    steps = [name for name, is_on in preprocessing.items() if is_on]
    side = run.cca.embeddings
    how = "random projection" if settings.reduction == "random" else "PCA"
    reduced = f", after reducing the embeddings to {side.dimensions:,} dimensions by {how}"
    reduced = reduced if side.dimensions < side.rank else ""
    within = f" within values of '{settings.blocks}'" if settings.blocks else ""
    sentences = [
        f"We analysed {len(run.study):,} embeddings of {pluralise(run.embeddings.shape[1], 'dimension')} "
        f"({' and then '.join(steps) or 'without preprocessing'}) against "
        f"{pluralise(len(run.study.attribute_names), 'attribute')}, "
        f"using Composcope {versions()['composcope']}, which implements the two-step test of Guo et al.",
        *filter_summary.sentences(result),
        f"Linearity was measured by exact canonical correlation analysis{reduced}; the first "
        f"{pluralise(run.components, 'component')} were tested stepwise (Winkler et al. 2020), and held-out "
        "correlations "
        "came from five folds.",
    ]
    if recurs(run.dependence.units):
        alike = f"a value of '{name}'" if (name := run.dependence.unit_name) else "a text or a vector"
        sentences.append(f"Entities that share {alike} were shuffled together, and shared a fold.")
    if not run.is_testable:
        sentences.append(run.untestable)
    else:
        rows = "mean vectors of attribute combinations" if run.design.is_grouped else "entities"
        sentences.append(
            f"For additivity, each of the {run.design.rows:,} {rows} was predicted from all the others by least "
            f"squares with no intercept, and scored by cosine, Hits@{settings.k}, squared error and R². The verdict "
            "rests on ridge regression with a free intercept and the penalty with the least leave-one-out error "
            f"({format_decimal(result.comparison.penalty, 3)}), which was compared with nearest-neighbour and mean "
            "baselines by 95% intervals from a paired bootstrap."
        )
        tested = result.interactions
        if sampled := result.comparison.sampled_rows("nearest"):
            sentences.append(f"The nearest neighbour was scored on a fixed sample of {sampled:,} rows.")
        sentences.append(INTERACTIONS[None if math.isnan(tested.p_value) else tested.method])
        if len(result.variance):
            sentences.append(
                "Each column's share of the variance is the squared error that leaving it out adds, less what noise "
                "would add, with an F test corrected for correlated dimensions (Huynh and Feldt 1976)."
            )
    sentences.append(
        f"P-values are (b + 1) / (B + 1) for B = {pluralise(result.permutations, 'shuffle')}{within}, with seed "
        f"{settings.seed}; the verdict uses shuffles among combinations of like size."
    )
    return " ".join([*sentences, *_further(result)])


def _further(result: Evaluation) -> Iterator[str]:
    if (parts := result.study.parts) is not None and result.functions.is_testable:
        source = "its words" if parts.is_words else f"its parts ({', '.join(parts.slots)})"
        twins = "" if result.functions.parts.twins is None else ", with any that have the same words,"
        yield (
            f"Each of {result.functions.design.rows:,} wholes was held out{twins} and predicted from the vectors of "
            f"{source} by {pluralise(len(result.functions.names), 'function')} ({', '.join(result.functions.names)})."
        )
    if (model := result.run.residual_model) is not None:
        yield f"Failures are the held-out residuals of “{model_title(model)}”."
    for table in result.tested_against:
        column, fixed, words = table[["column", "adjusted_for", "grouped_by"]].iloc[0]
        group = f"the entities of each '{words}'" if words else "each combination and its copies"
        statistic = "Spearman's correlation" if "spearman" in table else "AUROC"
        yield (
            f"Their surprise was compared with '{column}' by {statistic}"
            f"{f', before and after adjusting for {fixed}' if fixed else ''}, with a bootstrap interval and a "
            f"two-sided permutation test that both keep {group} together."
        )
    for swap in (each for each in result.word_orders if each.has_enough_pairs):
        yield (
            f"The order of '{swap.columns[0]}' and '{swap.columns[1]}' was predicted for each of "
            f"{pluralise(len(swap.pairs), 'unordered pair')} of words from all the other pairs, on the rows that also "
            f"occur swapped, and tested against {SWAPS} random swaps of whole pairs."
        )
