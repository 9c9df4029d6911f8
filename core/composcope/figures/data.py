"""Charts of a study's attributes."""

import numpy as np

from composcope.analysis import attributes
from composcope.figures import style
from composcope.figures.chart import Chart
from composcope.study import Study

MAX_ATTRIBUTES = 32


def counts(study: Study) -> Chart:
    shown = attributes.commonest(study.matrix, MAX_ATTRIBUTES)
    names = [study.attribute_names[j] for j in shown]
    figure = style.new_figure("Entities", height=int(np.clip(140 + 15 * len(names), 340, 760)))
    figure.add(
        "bar",
        x=attributes.occurrences(study.matrix)[shown],
        y=np.arange(len(shown)),
        orientation="h",
        marker={"color": style.REAL},
        hovertext=[style.hover_text(name) for name in names],
        hovertemplate="%{hovertext}: %{x:,}<extra></extra>",
    )
    return figure.update_layout(yaxis=style.named_axis(names) | {"autorange": "reversed"}, margin={"t": 10})


def co_occurrence(study: Study) -> Chart:
    shown = attributes.commonest(study.matrix, MAX_ATTRIBUTES)
    values = attributes.co_occurrence(study.matrix[:, shown])
    np.fill_diagonal(values, np.nan)
    is_binary = study.matrix.dtype == np.uint8
    meaning = "Entities with both" if is_binary else "Correlation"
    return style.heat_map(values, [study.attribute_names[j] for j in shown], meaning, is_signed=not is_binary)
