"""Each page's answer, as one sentence computed from a result."""

import math

from composcope.analysis.models.catalogue import FUNCTIONS
from composcope.errors import counted
from composcope.evaluation.diagnosis import model_title
from composcope.evaluation.evaluation import Evaluation
from composcope.export.display import p_text
from composcope.export.summary import describe_size

CAUSE_PHRASES = {
    "interaction": "through an interaction",
    "shared-residual": "in a shared direction",
    "few-examples": "for lack of examples",
    "whole-combination": "with their whole combination",
    "idiosyncratic": "for no clear reason",
    "dragged": "through a distorted fit",
}
AGAINST_CHANCE = {"yes": "Better than chance", "no": "No better than chance", "unclear": "Unclear"}
AGAINST_MEAN = {"no": "no better than", "unclear": "not clearly better than"}


def _rounded(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:z.2f}"


def linearity(result: Evaluation) -> str:
    found = result.linearity
    evidence = (
        f"The first correlation is {_rounded(found.correlations[0])} (held out: {_rounded(found.held_out[0])}), "
        f"against {_rounded(found.null_mean[0])} when shuffled ({p_text(found.p_values[0])})."
    )
    if not found.significant:
        return f"No more than chance would give. {evidence}"
    return f"Yes, in {found.significant} of the {counted(len(found.correlations), 'direction')} tested. {evidence}"


def additivity(result: Evaluation) -> str:
    run = result.run
    if not run.is_testable:
        return run.untestable
    cosine, hits = result.additivity["cosine"], result.additivity["hits"]
    _, chance, mean, *_ = (finding.answer for finding in result.verdict)
    opening = AGAINST_CHANCE[chance]
    if chance == "yes" and mean != "yes":
        opening += f", but {AGAINST_MEAN[mean]} guessing the mean"
    return (
        f"{opening}: the tuned sum has a held-out R² of {_rounded(result.comparison.scores('tuned')['r2'])}. "
        f"The paper's sum reaches a cosine of {_rounded(cosine.value)} against {_rounded(cosine.null_mean)} "
        f"when shuffled, and {hits.value:.0%} of the {run.design.rows:,} "
        f"{'combinations' if run.design.is_grouped else 'entities'} are among the {result.settings.k} nearest to "
        "their prediction."
    )


def contributions(result: Evaluation) -> str:
    table = result.shares.sort_values("loss", ascending=False, kind="stable")
    if len(table) < 2:
        return "All the attributes come from one column, so there is no other to compare it with."
    name, first = table.index[0], table.iloc[0]
    if not first["loss_low"] > 0:
        return f"None of the {len(table):,} columns is clearly missed when it is left out."
    everything = result.comparison.scores("tuned")["r2"]
    return (
        f"Of the {len(table):,} columns, “{name}” is missed most: without it, R² falls from {everything:z.2f} "
        f"to {first['without']:z.2f}. Alone, it reaches {first['alone']:z.2f}."
    )


def failures(result: Evaluation) -> str:
    diagnosis = result.diagnosis
    table, apart, model = diagnosis.ranked, len(diagnosis.apart), f"“{model_title(diagnosis.model)}”"
    if table.empty:
        return f"With {model}, no entity can be composed from the others, so none is ranked."
    counts = table["cause"][table["surprise"] >= 1].value_counts().drop("fine", errors="ignore")
    entities, typical = (
        counted(len(table), "entity", "entities"),
        f"the typical miss (cosine {table['cosine'].median():z.2f})",
    )
    found = f"none of the {entities} stands out from {typical}"
    if not counts.empty:
        listed = ", ".join(f"{count:,} {CAUSE_PHRASES[cause]}" for cause, count in counts.items())
        verb = "stands" if counts.sum() == 1 else "stand"
        found = f"{counts.sum():,} of the {entities} {verb} out from {typical}: {listed}"
    aside = f" Another {apart:,} cannot be composed from the others." if apart else ""
    return f"With {model}, {found}.{aside}{_against_the_mean(result, diagnosis.model)}"


def _against_the_mean(result: Evaluation, model: str) -> str:
    if model == "additive":
        r2 = result.additivity["r2"].value
    else:
        r2 = (result.functions if model in FUNCTIONS else result.comparison).predictor(model).scores()["r2"]
    if model == "mean" or not r2 <= 0:
        return ""
    caveat = " On the whole, this model does no better than guessing the mean."
    if model == "additive" and result.comparison.gap("tuned", "mean").low > 0:
        return f"{caveat} The tuned sum does, so choose “{model_title('tuned')}” to see its failures."
    return caveat


def overall(result: Evaluation) -> str:
    """The verdict in brief."""
    _, chance, mean, neighbour, interactions = (finding.answer for finding in result.verdict)
    size = f"{result.study.name} ({describe_size(result)})"
    if not result.is_testable:
        return f"{size} cannot be tested for sums."
    if (result.run.scorer.weights.leverage == 1).all():
        return f"In {size}, no row can be composed from the others, so it is unclear whether attributes add up."
    if mean != "yes":
        return f"In {size}, adding up attributes is {AGAINST_MEAN[mean]} guessing the mean.{_composable(result)}"
    explained = result.comparison.scores("tuned")["r2"]
    rows = "unseen combinations" if result.run.design.is_grouped else "held-out entities"
    doubts = [
        ("shuffling does as well", chance == "no"),
        ("copying a neighbour does better", neighbour == "no"),
        ("that is not clearly better than copying a neighbour", neighbour == "unclear"),
        ("interactions explain more", interactions == "yes"),
    ]
    held = [doubt for doubt, holds in doubts if holds]
    caveat = f", but {', and '.join(held)}" if held else ""
    found = f"tuned sums of attributes explain {explained:.0%} of how {rows} differ"
    return f"In {size}, {found}{caveat}.{_composable(result)}"


def _composable(result: Evaluation) -> str:
    if (scores := result.composable) is None:
        return ""
    rows, r2 = scores.loc["tuned", ["rows", "r2"]]
    return f" Over the {rows:,.0f} of {result.run.design.rows:,} that can be composed from the others, R² is {r2:z.2f}."
