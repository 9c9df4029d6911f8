"""Each page's answer, as one sentence computed from a result."""

import math

from composcope.analysis.shuffles import ALPHA
from composcope.errors import counted
from composcope.evaluation.evaluation import Evaluation
from composcope.export.display import number
from composcope.export.summary import describe_size

CAUSE_PHRASES = {
    "unseen-attribute": "through an unseen attribute",
    "interaction": "through an interaction",
    "shared-residual": "in a shared direction",
    "few-examples": "for lack of examples",
    "idiosyncratic": "for no clear reason",
}


def p_text(p: float) -> str:
    return "no p-value" if math.isnan(p) else f"p = {p:.2g}"


def linearity(result: Evaluation) -> str:
    found = result.linearity
    evidence = (
        f"The first correlation is {number(found.correlations[0], 2)} (held out: {number(found.held_out[0], 2)}), "
        f"against {number(found.null_mean[0], 2)} when shuffled ({p_text(found.p_values[0])})."
    )
    if not found.significant:
        return f"No more than chance would give. {evidence}"
    return f"Yes, in {found.significant} of the {counted(len(found.correlations), 'direction')} tested. {evidence}"


def additivity(result: Evaluation) -> str:
    run = result.run
    if not run.is_testable:
        return run.untestable
    cosine, hits = result.additivity["cosine"], result.additivity["hits"]
    opening = "Better than chance" if cosine.p_matched <= ALPHA else "No better than chance"
    return (
        f"{opening}: predictions reach a cosine of {number(cosine.value, 2)} against {number(cosine.null_mean, 2)} "
        f"when shuffled ({p_text(cosine.p_matched)}), and {hits.value:.0%} of the {run.design.rows:,} "
        f"{'combinations' if run.design.is_grouped else 'entities'} are among the {result.settings.k} nearest to "
        "their prediction."
    )


def failures(result: Evaluation) -> str:
    table = result.diagnosis.entities
    counts = table["cause"].value_counts().drop(["fine", "untested"], errors="ignore")
    typical = f"the typical miss (cosine {table['cosine'].median():z.2f})"
    is_hopeless = result.additivity["r2"].value <= 0
    caveat = " On the whole, the sum does no better than guessing the mean." if is_hopeless else ""
    if counts.empty:
        return f"None of the {len(table):,} entities stands out from {typical}.{caveat}"
    listed = ", ".join(f"{count:,} {CAUSE_PHRASES[cause]}" for cause, count in counts.items())
    verb = "stands" if counts.sum() == 1 else "stand"
    return f"{counts.sum():,} of the {len(table):,} entities {verb} out from {typical}: {listed}.{caveat}"


def overall(result: Evaluation) -> str:
    """The verdict in brief."""
    _, chance, mean, neighbour, interactions = (finding.answer for finding in result.verdict)
    size = f"{result.study.name} ({describe_size(result)})"
    if not result.is_testable:
        return f"{size} cannot be tested for sums."
    if mean != "yes":
        how = "does worse than" if mean == "no" else "does not clearly beat"
        return f"In {size}, adding up attributes {how} guessing the mean."
    explained = result.comparison.scores("ridge")["r2"]
    rows = "unseen combinations" if result.run.design.is_grouped else "held-out entities"
    doubts = [
        ("shuffling does as well", chance == "no"),
        ("copying a neighbour does better", neighbour == "no"),
        ("that is not clearly better than copying a neighbour", neighbour == "unclear"),
        ("interactions explain more", interactions == "yes"),
    ]
    held = [doubt for doubt, holds in doubts if holds]
    caveat = f", but {', and '.join(held)}" if held else ""
    return f"In {size}, sums of attributes explain {explained:.0%} of how {rows} differ{caveat}."
