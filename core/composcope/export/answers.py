"""Each page's answer, as one sentence computed from a result."""

import math

from composcope.analysis.models.catalogue import FUNCTIONS
from composcope.analysis.shuffles import ALPHA
from composcope.errors import pluralise
from composcope.evaluation.diagnosis import model_title
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.variance import row_name
from composcope.evaluation.verdict import NEGLIGIBLE, one_column_rival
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
NOTABLE_GAP = 0.05  # between the variance that sums hold and their held-out R2
NAMED_COLUMNS = 3


def _rounded(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:z.2f}"


def linearity(result: Evaluation) -> str:
    found = result.linearity
    evidence = (
        f"The first correlation is {_rounded(found.correlations[0])} (held out: {_rounded(found.held_out[0])}), "
        f"against {_rounded(found.null_mean[0])} when shuffled ({p_text(found.p_values[0])})."
    )
    related = result.verdict[0]
    if related.answer == "no":
        return f"No more than chance would give. {evidence}"
    if related.answer == "unclear" or not found.significant:
        return f"{related.answer.capitalize()}. {related.evidence}"
    return f"Yes, in {found.significant} of the {pluralise(len(found.correlations), 'direction')} tested. {evidence}"


def additivity(result: Evaluation) -> str:
    run = result.run
    if not run.is_testable:
        return run.untestable
    cosine, hits = result.additivity["cosine"], result.additivity["hits"]
    _, chance, mean, *_ = (finding.answer for finding in result.verdict)
    opening = AGAINST_CHANCE[chance]
    if chance == "yes" and mean != "yes":
        opening += f", but {_against_mean(result)} guessing the mean"
    return (
        f"{opening}: the tuned sum has a held-out R² of {_rounded(result.comparison.scores('tuned')['r2'])}. "
        f"The paper's sum reaches a cosine of {_rounded(cosine.value)} against {_rounded(cosine.null_mean)} "
        f"when shuffled, and {hits.value:.0%} of the {run.design.rows:,} "
        f"{'combinations' if run.design.is_grouped else 'entities'} are among the {result.settings.k} nearest to "
        "their prediction."
    )


def _against_mean(result: Evaluation) -> str:
    if result.verdict[2].answer == "unclear":
        return "not clearly better than"
    return "under 1% better than" if result.comparison.gap("tuned", "mean").low > 0 else "no better than"


def variance(result: Evaluation) -> str:
    """Which columns count."""
    table = result.variance
    if table.empty:
        return "The attributes fit every combination exactly, so nothing shows how much of that is noise."
    columns, pairs = (table[table["kind"] == kind].sort_values("share", ascending=False) for kind in ("column", "pair"))
    is_clear = (columns["p_value"] <= ALPHA) & (columns["share"] >= NEGLIGIBLE)
    clear, others = columns[is_clear], [names[0] for names in columns["columns"][~is_clear]]
    said = [f"“{names[0]}” {share:.0%}" for names, share in clear[["columns", "share"]].to_numpy()[:NAMED_COLUMNS]]
    if len(clear) > NAMED_COLUMNS:
        more = clear[NAMED_COLUMNS:]
        said.append(f"{pluralise(len(more), 'more column')} {more['share'].sum():.0%}")
    sentences = ["No column clearly explains 1% or more of the variance, beyond what the others do."]
    if said:
        said[0] = " explains ".join(said[0].rsplit(" ", 1))
        listed = f"{', '.join(said[:-1])} and {said[-1]}" if len(said) > 1 else said[0]
        sentences = [f"Of the variance between combinations, {listed}."]
        if others:
            which = f"“{others[0]}” adds" if len(others) == 1 else f"The other {len(others):,} columns each add"
            sentences.append(f"{which} under 1%, or no more than chance.")
    shared, rest = (table["share"][table["kind"] == kind].sum() for kind in ("shared", "rest"))
    if shared >= NEGLIGIBLE:
        sentences.append(f"Columns that overlap share another {shared:.0%}.")
    elif shared <= -NEGLIGIBLE:
        sentences.append(f"The columns are not independent, so these shares count {-shared:.0%} twice.")
    if pairs.empty:
        sentences.append(f"The last {rest:.0%} is no sum: this design cannot tell its interactions from noise.")
    elif result.verdict[-1].answer == "yes":
        most = f", most of all {row_name('pair', pairs['columns'].iloc[0])}" if len(pairs) > 1 else ""
        if (share := pairs["share"].sum()) >= result.interactions.share / 2:
            sentences.append(f"Pairs of attributes add {share:.0%}{most}.")
        else:
            sentences.append(f"Of the rest, {result.interactions.share:.0%} is interactions that no pair accounts for.")
    in_sums, held_out = 1 - rest - pairs["share"].sum(), result.comparison.scores("tuned")["r2"]
    if clear.size and in_sums - held_out >= NOTABLE_GAP:
        sentences.append(
            f"Unseen combinations reach only {max(held_out, 0):.0%}, since each attribute's vector must be estimated "
            "from the few others that have it."
        )
    return " ".join(sentences)


def failures(result: Evaluation) -> str:
    diagnosis = result.diagnosis
    table, apart, model = diagnosis.ranked, len(diagnosis.apart), f"“{model_title(diagnosis.model)}”"
    if table.empty:
        return f"With {model}, no entity can be composed from the others, so none is ranked."
    counts = table["cause"][table["surprise"] >= 1].value_counts().drop("fine", errors="ignore")
    entities, typical = (
        pluralise(len(table), "entity", "entities"),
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
        return f"In {size}, adding up attributes is {_against_mean(result)} guessing the mean.{_composable(result)}"
    explained = result.comparison.scores("tuned")["r2"]
    rows = "unseen combinations" if result.run.design.is_grouped else "held-out entities"
    sentences = [f"In {size}, tuned sums of attributes explain {explained:.0%} of how {rows} differ."]
    if chance == "no":
        sentences.append("But shuffled vectors do as well.")
    if neighbour != "yes":
        rival = one_column_rival(result.run, result.comparison)
        simpler = "copying a neighbour" if rival is None else f"“{rival[0]}” alone"
        if rival is None and result.comparison.gap("tuned", "nearest").high < 0:
            sentences.append("Copying a neighbour does better.")
        else:
            sentences.append(f"That is {'no' if neighbour == 'no' else 'not clearly'} better than {simpler}.")
    if interactions == "yes":
        sentences.append(f"Interactions between attributes account for {result.interactions.share:.0%}.")
    return " ".join(sentences) + _composable(result)


def _composable(result: Evaluation) -> str:
    if (scores := result.composable) is None:
        return ""
    rows, r2 = scores.loc["tuned", ["rows", "r2"]]
    return f" Over the {rows:,.0f} of {result.run.design.rows:,} that can be composed from the others, R² is {r2:z.2f}."
