"""Charts of what the additive model gets wrong."""

import pandas as pd
import plotly.graph_objects as go

from composcope.figures import style


def errors(table: pd.DataFrame, selected: str | None = None) -> go.Figure:
    """Rows of the residual table as points. Each point's customdata is its id."""
    drawn = table.iloc[style.drawn_points(table["l2"].to_numpy())]
    figure = style.new_figure("Cosine to the prediction", "Squared error", height=380)
    figure.add_scatter(
        x=drawn["cosine"],
        y=drawn["l2"],
        mode="markers",
        marker={"color": style.REAL, "size": 7, "opacity": 0.55},
        customdata=drawn[["id"]],
        hovertext=[style.hover_text(text) for text in drawn.get("text", drawn["id"])],
        hoverinfo="text",
    )
    chosen = table[table["id"] == selected]
    ring = {"color": style.SELECTED, "size": 16, "symbol": "circle-open", "line": {"width": 3}}
    figure.add_scatter(x=chosen["cosine"], y=chosen["l2"], mode="markers", marker=ring, hoverinfo="skip")
    return figure.update_layout(showlegend=False, margin={"t": 10})
