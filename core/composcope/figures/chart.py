"""A Plotly figure as plain data. Plotly's own objects check each property, which takes longer than the statistics."""

from dataclasses import dataclass, field
from typing import Any, Literal

import plotly.graph_objects as go

Properties = dict[str, Any]


@dataclass
class Chart:
    """A figure's layout and traces, nested as in Plotly's JSON: `marker={"color": ...}`, never `marker_color`."""

    layout: Properties
    traces: list[Properties] = field(default_factory=list)

    def add(self, kind: Literal["scatter", "bar", "heatmap"], **properties: Any) -> None:
        self.traces.append({"type": kind, **properties})

    def add_rule(self, axis: Literal["x", "y"], at: float, line: Properties) -> None:
        """Draw a line across the whole chart, at one value of an axis."""
        other = "y" if axis == "x" else "x"
        along = {f"{axis}ref": axis, f"{axis}0": at, f"{axis}1": at}
        across = {f"{other}ref": f"{other} domain", f"{other}0": 0, f"{other}1": 1}
        self.layout.setdefault("shapes", []).append({"type": "line", "line": line} | along | across)

    def update_layout(self, **changes: Any) -> "Chart":
        self.layout = _merged(self.layout, changes)
        return self

    def to_dict(self) -> Properties:
        return {"data": self.traces, "layout": self.layout}

    def checked(self) -> go.Figure:
        return go.Figure(self.to_dict())

    def unchecked(self) -> go.Figure:
        """Return a figure that skips Plotly's validation. It is fit only for passing to `st.plotly_chart`."""
        return _Unchecked(self)


class _Unchecked(go.Figure):
    """Wraps a chart as a Figure, since Streamlit validates a dict but not a Figure."""

    def __init__(self, chart: Chart) -> None:
        self._chart = chart  # Figure's own set-up would take as long as sending the chart

    def to_dict(self) -> Properties:
        return self._chart.to_dict()


def _merged(old: Properties, changes: Properties) -> Properties:
    return old | {
        key: _merged(old.get(key, {}), value) if isinstance(value, dict) else value for key, value in changes.items()
    }
