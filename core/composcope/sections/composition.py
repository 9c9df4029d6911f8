"""Which way of combining the parts comes closest? The functions of the parts, beside the sum of the labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.models.catalogue import FUNCTIONS
from composcope.analysis.scoring import PairedDifference
from composcope.encoders.spec import without_owner
from composcope.errors import pluralise
from composcope.evaluation.composition import LABELS
from composcope.evaluation.evaluation import Evaluation
from composcope.figures import style
from composcope.figures.chart import Chart
from composcope.sections.base import Figure, Section, Tables
from composcope.study import Study

FUNCTIONS_TITLE = "Composition: each whole predicted from its parts"
EXPLAINED_NAMES = {"labels": "The labels", "parts": "The words, beyond the labels", "left": "Left unexplained"}
NEGLIGIBLE = 0.005  # of R2; a paired interval can be clear of zero for a lead that rounds to nothing
PHRASES = {
    "sum": "the plain sum of the parts",
    "product": "the product of the parts",
    "weighted": "the weighted sum of the parts",
    "dilation": "dilation",
    "matrices": "a matrix for each slot",
    "lexical": "a matrix for each first part",
}
READING = "Further right is closer, and 0 is guessing the mean. Lines, if they show past the dots, are 95% intervals."
LEAD_READING = "On the same wholes. A line that crosses the dotted one is no clear lead."
SEGMENTS = {"labels": ("Labels", style.NEUTRAL), "parts": ("Words add", style.REAL), "left": ("Left", style.SELECTED)}


class Composition(Section):
    def to_dict(self) -> dict[str, Any]:
        return {} if self.result.study.parts is None else {"composition": self.result.functions.to_dict()}

    def summary(self, *, full: bool) -> dict[str, pd.DataFrame]:
        if (parts := self.result.study.parts) is None:
            return {}
        functions, heading = self.result.functions, "Words, by the texts that have them" if parts.is_words else "Slot"
        if functions.untestable:
            return {FUNCTIONS_TITLE: pd.DataFrame([{"Answer": functions.untestable}])}
        if not full:
            return {FUNCTIONS_TITLE: pd.DataFrame([{"Answer": answer(self.result)}])}
        caption = about_the_rows(self.result)
        tables = {
            f"{FUNCTIONS_TITLE}. {caption}" if caption else FUNCTIONS_TITLE: functions_table(self.result),
            "Weights of the weighted sum": functions.weights.rename_axis(heading).reset_index(name="Weight"),
        }
        if parts.is_words:
            shares = pd.Series(functions.explained).rename(EXPLAINED_NAMES)
            tables["What explains the texts"] = shares.rename_axis("Source").reset_index(name="Share of the variance")
        return tables

    def tables(self) -> Tables:
        if self.result.study.parts is None:
            return {}
        return {"composition": lambda: self.result.functions.table().reset_index(names="function")}

    def figures(self) -> Iterator[Figure]:
        if self._is_tested:
            title = "Which way of combining the parts comes closest?"
            yield Figure("composition", title, READING, functions_chart(self.result))

    def findings(self) -> list[str]:
        return [] if self.result.study.parts is None else [answer(self.result)]

    def methods(self) -> Iterator[str]:
        if not self._is_tested:
            return
        functions, parts = self.result.functions, self.result.functions.parts
        source = "its words" if parts.is_words else f"its parts ({', '.join(parts.slots)})"
        twins = "" if parts.twins is None else ", with any that have the same words,"
        yield (
            f"Each of {functions.design.rows:,} wholes was held out{twins} and predicted from the vectors of "
            f"{source} by {pluralise(len(functions.names), 'function')} ({', '.join(functions.names)})."
        )

    @property
    def _is_tested(self) -> bool:
        return self.result.study.parts is not None and self.result.functions.is_testable


def source(study: Study) -> str:
    """Name the study, and the model that made its vectors if that is known."""
    model, layer = study.provenance.get("encoder"), study.provenance.get("layer")
    if model is None:
        return study.name
    return f"{study.name} ({without_owner(model)}{'' if layer is None else f', layer {layer}'})"


def title(result: Evaluation, name: str) -> str:
    if name != LABELS:
        return FUNCTIONS[name].title
    is_refitted = result.functions.differs_from_baselines
    return f"The sum of the labels, {f'refitted to these {_wholes(result)}' if is_refitted else 'tuned'}"


def _wholes(result: Evaluation) -> str:
    functions = result.functions
    return pluralise(functions.design.rows, "single text" if functions.parts.is_words else "whole")


def about_the_rows(result: Evaluation) -> str:
    """Explain why the sum of the labels has a different R2 here than among the baselines, if it does."""
    if not result.functions.differs_from_baselines:
        return ""
    design = result.design
    rows = "means of combinations" if design.sizes.max() > 1 else "entities"
    return (
        f"The rows here are {_wholes(result)}, while the test of additivity scores {design.rows:,} {rows}, "
        "so the sum of the labels has another R² there."
    )


def answer(result: Evaluation) -> str:
    """Say which function comes closest. It has a lead only if the paired interval excludes zero."""
    functions, opening = result.functions, f"In {source(result.study)},"
    if functions.untestable:
        return functions.untestable
    table, best = functions.table(), functions.best
    if not table.loc[best, "r2_low"] > 0:
        return f"{opening} no way of combining the parts is clearly better than guessing the mean."
    r2 = table["r2"].map("{:z.2f}".format)
    rivals = [name for name in functions.names if name != best and not _is_lead(functions.gap(best, name))]
    if rivals:
        lead = (
            f"{PHRASES[best]} reaches a held-out R² of {r2[best]}, "
            f"with no clear lead over {PHRASES[rivals[0]]} ({r2[rivals[0]]}),"
        )
    else:
        lead = f"{PHRASES[best]} comes closest, with a held-out R² of {r2[best]},"
    standing = "is not clearly ahead of or behind"
    if _is_lead(functions.gap(best, LABELS)):
        standing = "is ahead of"
    elif _is_lead(functions.gap(LABELS, best)):
        standing = "is behind"
    rows = f" on the same {_wholes(result)}" if functions.differs_from_baselines else ""
    return f"{opening} {lead} and {standing} the sum of the labels{rows} ({r2[LABELS]})."


def _is_lead(gap: PairedDifference) -> bool:
    return gap.low > 0 and gap.value >= NEGLIGIBLE


def functions_table(result: Evaluation) -> pd.DataFrame:
    table = result.functions.table()

    def between(key: str) -> list[str]:
        return [f"{low:z.3f} to {high:z.3f}" for low, high in table[[f"{key}_low", f"{key}_high"]].to_numpy()]

    shown = {
        "Function": [title(result, name) for name in table.index],
        "Cosine": table["cosine"],
        "R2": table["r2"],
        "95% interval": between("r2"),
        "Lead over labels": table["lead"].where(table.index != LABELS),
        "Its interval": [*between("lead")[:-1], "–"],
    }
    return pd.DataFrame(shown).reset_index(drop=True)


def functions_chart(result: Evaluation) -> Chart:
    return _intervals(result, "r2", "Held-out R²").update_layout(xaxis={"zeroline": True, "rangemode": "tozero"})


def leads_chart(result: Evaluation) -> Chart:
    figure = _intervals(result, "lead", "Lead in R² over the sum of the labels")
    figure.add_rule("x", 0, line={"color": style.NEUTRAL, "dash": "dot"})
    return figure.update_layout(xaxis={"zeroline": False, "rangemode": "tozero"})


def _intervals(result: Evaluation, key: str, axis_title: str) -> Chart:
    table, figure = result.functions.table(), style.new_figure(axis_title, height=250)
    names = ["Sum of the labels" if name == LABELS else FUNCTIONS[name].brief_title for name in table.index]
    for position, (name, row) in enumerate(table.iterrows()):
        value, low, high = row[[key, f"{key}_low", f"{key}_high"]]
        colour = style.NEUTRAL if name == LABELS else style.REAL
        style.add_estimate(figure, position, names[position], (value, low, high), colour)
    axis = style.named_axis(names) | {"range": [len(table) - 0.4, -0.6]}
    return figure.update_layout(yaxis=axis, showlegend=False, margin={"t": 10})


def weights_chart(result: Evaluation) -> Chart:
    found = result.functions.weights
    meaning = "Words, by how many texts have them" if result.functions.parts.is_words else ""
    figure = style.new_figure(meaning, "Weight", height=220)
    figure.add(
        "bar",
        x=np.arange(len(found)),
        y=found.to_numpy(),
        marker={"color": style.REAL},
        texttemplate="%{y:.2f}",
        hoverinfo="skip",
    )
    return figure.update_layout(xaxis=style.named_axis(found.index), margin={"t": 10}, bargap=0.5)


def explained_chart(result: Evaluation) -> Chart:
    figure = style.new_figure("Share of the variance", height=220)
    for key, share in result.functions.explained.items():
        name, colour = SEGMENTS[key]
        figure.add(
            "bar",
            x=[share],
            y=[0],
            name=f"{name}: {share:.0%}",
            orientation="h",
            marker={"color": colour},
            hoverinfo="name",
        )
    return figure.update_layout(barmode="stack", bargap=0.5, xaxis={"tickformat": ".0%"}, yaxis={"visible": False})
