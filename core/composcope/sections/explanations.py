"""What does the model add to the parts? The worst misses, named in words and drawn."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array
from composcope.analysis.failures.naming import parts_in_plane
from composcope.errors import InputError
from composcope.evaluation.diagnosis import by_surprise
from composcope.evaluation.evaluation import Evaluation
from composcope.figures import style
from composcope.figures.chart import Chart
from composcope.naming import Explanation, Namer, can_point, namer_for, stored_namer
from composcope.sections.base import Section, Tables, attempt

EXPLAINED = 10
MAX_NAMED = 2000
MAX_LABELLED_PARTS = 5
WORDS_READING = "The words nearest to what is added. A bar that passes the dotted line is more than chance."
PICTURE_READING = "Blue is the closest that a weighted sum of the parts can come. The orange gap is at its true size."
POINTER_NOTE = "The marked pair adds up least. It is a pointer, not a detector: every text has such a pair."


class Explanations(Section):
    def to_dict(self) -> dict[str, Any]:
        return {"explanations": [each.to_dict() for each in self._worst]} if self._worst else {}

    def summary(self, *, full: bool) -> dict[str, pd.DataFrame]:
        if not self._worst:
            return {}
        table = self._table().drop(columns=["id", "name", "chance"]).rename(columns=lambda name: name.capitalize())
        title = f"What the model adds to the parts of the worst misses (chance gives {self._worst[0].chance:.2f})"
        title += ". The pair that adds up least is a pointer, not a detector." * bool(
            (table["Adds up least"] != "").any()
        )
        return {title: table.loc[:, (table != "").any()]}

    def tables(self) -> Tables:
        return {"explanations": self._table} if self.result.workspace.explain else {}

    def methods(self) -> Iterator[str]:
        if (namer := namer_of(self.result)) is not None and self.result.residual_model:
            yield (
                f"A miss was named by the nearest of {len(namer.vocabulary.words):,} words to {namer.miss}, if "
                f"that cosine passed the 95th percentile for random directions ({namer.chance:.2f})."
            )

    def warnings(self) -> list[str]:
        problem = _asked_namer(self.result)
        return [f"The misses were not named. {problem}"] if isinstance(problem, InputError) else []

    @cached_property
    def _worst(self) -> list[Explanation]:
        if not isinstance(namer := _asked_namer(self.result), Namer):
            return []
        key = "explanations", self.result.residual_model, self.result.workspace.explain_with
        worst = by_surprise(self.result.run)[:EXPLAINED].tolist()
        return self.result.run.memo.get(key, lambda: [namer.explain(i, with_pairs=can_point(namer)) for i in worst])

    def _table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "id": each.id,
                "entity": each.text,
                "name": each.name,
                "nearest words": ", ".join(each.words["word"][:3]) if each.name else "none beyond chance",
                "cosine": each.words["cosine"].max(),
                "chance": each.chance,
                "adds up least": "" if each.pairs is None else " ".join(each.pairs.loc[0, ["first", "second"]]),
            }
            for each in self._worst
        )


def _asked_namer(result: Evaluation) -> Namer | InputError | None:
    if not result.workspace.explain:
        return None
    return attempt(namer_with, result, result.workspace.explain_with)


def namer_with(result: Evaluation, model: str | None) -> Namer:
    """Return the namer for a model that the user has named, which may have to encode its vocabulary."""
    return result.run.shared(("namer", model), lambda: namer_for(result.study, model))


def namer_of(result: Evaluation) -> Namer | None:
    """Return the namer that was asked for, or else one that needs no model, or else None."""
    asked = _asked_namer(result)
    return asked if isinstance(asked, Namer) else stored_namer(result.study)


def with_names(rows: pd.DataFrame, namer: Namer | None) -> pd.DataFrame:
    """Add the column `adds` to rows of the residual table. Only the first MAX_NAMED rows are named."""
    if namer is None:
        return rows
    named = rows.index[:MAX_NAMED]
    table = rows.copy()
    table.insert(table.columns.get_loc("evidence") + 1, "adds", pd.Series(namer.names(named.tolist()), named))
    return table


def named_clusters(result: Evaluation, namer: Namer | None) -> pd.DataFrame:
    """Return the groups that miss alike, each with the word that is nearest to its mean residual."""
    clusters = result.diagnosis.clusters
    if namer is None or result.settings.standardise:  # standardised residuals are not in the words' space
        return clusters.copy()
    members = (np.flatnonzero(result.diagnosis.causes.cluster_of == number)[:MAX_NAMED] for number in clusters.index)
    return clusters.assign(
        towards=[namer.name_of_direction(result.misses.vectors(each).mean(axis=0)) for each in members]
    )


def word_bars(explanation: Explanation) -> Chart:
    words, chance = explanation.words, explanation.chance
    figure = style.new_figure("Cosine with what is added", height=200)
    figure.add(
        "bar",
        x=words["cosine"],
        y=np.arange(len(words)),
        orientation="h",
        marker={"color": np.where(words["cosine"] > chance, style.SELECTED, style.faded(style.NEUTRAL, 0.6)).tolist()},
        hovertemplate="%{x:.2f}<extra></extra>",
    )
    figure.add_rule("x", chance, line={"color": style.NEUTRAL, "dash": "dot"})
    label = {"x": chance, "y": 1, "yref": "paper", "yanchor": "bottom", "text": "chance", "showarrow": False}
    return figure.update_layout(
        xaxis={"range": [0, 1.1 * max(chance, words["cosine"].max())]},
        yaxis=style.named_axis(words["word"]) | {"autorange": "reversed"},
        annotations=[label],
        margin={"t": 22},
    )


def parts_picture(text: str, whole: Array, parts: Sequence[str], vectors: Array, name: str, height: int = 200) -> Chart:
    """Draw the parts head to tail, the real vector, and the gap between them."""
    steps, gap = parts_in_plane(whole, vectors)
    ends, figure = np.cumsum([0, *steps]), style.new_figure(height=height)
    longest = [i for i in np.argsort(-steps)[:MAX_LABELLED_PARTS] if steps[i] > 0.08 * ends[-1]]
    labels = []
    for i in range(len(parts)):
        style.add_arrow(figure, (ends[i], 0), (ends[i + 1], 0), style.REAL, f"{parts[i]}: {steps[i]:z.2f}")
    for row, i in enumerate(sorted(longest)):
        place = {"x": (ends[i] + ends[i + 1]) / 2, "y": 0, "yshift": -13 - 13 * (row % 2) * (len(longest) > 3)}
        if len(parts) == 2:  # side by side, so that they cannot overlap in a small picture
            place |= {"x": ends[1], "xanchor": ("right", "left")[i], "xshift": (-2, 2)[i]}
        labels.append(place | {"text": style.shortened(parts[i], 14), "font": {"color": style.REAL}})
    style.add_arrow(figure, (0, 0), (ends[-1], gap), style.NEUTRAL, text)
    style.add_arrow(figure, (ends[-1], 0), (ends[-1], gap), style.SELECTED, f"The gap: {gap:.2f}", dash="dot")
    real = {"x": ends[-1] / 2, "y": gap / 2, "xanchor": "right", "yanchor": "bottom"}
    added = {"x": ends[-1], "y": gap / 2, "xanchor": "left", "xshift": 4, "font": {"color": style.SELECTED}}
    labels += [
        real | {"text": style.shortened(text, 18) if len(text) <= 18 else "the real vector"},
        added | {"text": f"+ {style.shortened(name, 16)}" if name else "the gap"},
    ]
    bare = {"visible": False}
    return figure.update_layout(
        xaxis=bare,
        yaxis=bare | {"scaleanchor": "x"},
        showlegend=False,
        margin={"t": 4, "b": 4, "l": 4, "r": 4},
        annotations=[each | {"showarrow": False} for each in labels],
    )
