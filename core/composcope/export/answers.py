"""Each page's answer, as one sentence computed from a result."""

from composcope.analysis.shuffles import ALPHA
from composcope.errors import counted
from composcope.export.summary import number
from composcope.result import Result, run_of


def p_text(p: float) -> str:
    return f"p = {p:.2g}" if p == p else "no p-value"


def linearity(result: Result) -> str:
    found = result.linearity
    evidence = (
        f"The first correlation is {number(found.correlations[0], 2)} (held out: {number(found.held_out[0], 2)}), "
        f"against {number(found.null_mean[0], 2)} when shuffled ({p_text(found.p_values[0])})."
    )
    if not found.significant:
        return f"No more than chance would give. {evidence}"
    return f"Yes, in {found.significant} of the {counted(len(found.correlations), 'direction')} tested. {evidence}"


def additivity(result: Result) -> str:
    run = run_of(result)
    if run.scorer is None:
        return run.untestable
    cosine, hits = result.additivity["cosine"], result.additivity["hits"]
    opening = "Better than chance" if cosine.p_matched <= ALPHA else "No better than chance"
    return (
        f"{opening}: predictions reach a cosine of {number(cosine.value, 2)} against {number(cosine.null_mean, 2)} "
        f"when shuffled ({p_text(cosine.p_matched)}), and {hits.value:.0%} of the {run.design.rows:,} "
        f"{'combinations' if run.design.is_grouped else 'entities'} are among the {result.settings.k} nearest to "
        "their prediction."
    )


def failures(result: Result) -> str:
    table = result.residuals
    worst = table.iloc[0]
    return (
        f"The worst is “{worst.get('text', worst['id'])[:160]}”, with a cosine of {number(worst['cosine'], 2)} to "
        f"its prediction, where the median is {number(table['cosine'].median(), 2)}."
    )
