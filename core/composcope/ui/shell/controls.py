"""Draw the sidebar's filter and settings. Their values are in the session state, so that every page has them."""

from dataclasses import asdict
from itertools import cycle
from typing import Any

import streamlit as st

from composcope.encoders.spec import DEFAULT_MODEL
from composcope.serving.policy import policy
from composcope.settings import SETTINGS, Settings
from composcope.study import Study
from composcope.study.filters import Filter
from composcope.study.workspace import TESTS, Workspace
from composcope.ui.shell import drafts
from composcope.ui.shell.annotations import annotations_of
from composcope.ui.widgets.forms import persistent

SHUFFLE_COUNTS = (19, 99, 199, 499, 999, 1999, 4999, 9999)
# The settings that all studies share. Those with no default name a column or a model, so they are stored by study.
DEFAULTS = {name: row.default for name, row in SETTINGS.items() if row.default is not None}
ONLY, ALL_BUT = "Only these", "All but these"


def restore_filter(scope: str, chosen: Filter, blocks: str | None) -> None:
    """Set the sidebar's filter. Call this only from a callback, or before the sidebar is drawn."""
    state = st.session_state
    state[f"attribute_mode:{scope}"] = ONLY if chosen.keep_attributes else ALL_BUT
    state[f"attributes:{scope}"] = list(chosen.attributes)
    state[f"containing:{scope}"], state[f"blocks:{scope}"] = chosen.containing, blocks
    state[f"values:{scope}:{state.get(f'column:{scope}')}"] = []
    if chosen.column is not None:
        state[f"column:{scope}"], state[f"values:{scope}:{chosen.column}"] = chosen.column, list(chosen.values)


def choose_residuals(scope: str, name: str | None) -> None:
    st.session_state[f"residuals_of:{scope}"] = name


def restore(scope: str, workspace: Workspace) -> None:
    """Set the sidebar's filter and settings, and the chosen tests, from a workspace."""
    settings = asdict(workspace.settings)
    blocks = settings.pop("blocks")
    choose_residuals(scope, settings.pop("residuals_of"))
    restore_filter(scope, workspace.filter, blocks if blocks in workspace.study.columns else None)
    st.session_state.update(settings | {"permutations": workspace.permutations, "entity": workspace.entity})
    if workspace.explain and workspace.study.provenance.get("encoder") == DEFAULT_MODEL and policy().trusts_visitors:
        name_misses_with(scope, DEFAULT_MODEL)
    if tests := {name: names for name in TESTS if (names := getattr(workspace, name))}:
        chosen: dict[str, object] = {"tests": tests, "adjust_for": list(workspace.adjust_for)}
        chosen |= {"split_column": workspace.split[0]} if workspace.split else {}
        chosen |= {"by": workspace.by[0]} if workspace.by else {}
        chosen |= {"hold_out": " + ".join(workspace.hold_out)} if workspace.hold_out else {}
        if workspace.contrast:
            column = chosen["contrast_column"] = workspace.contrast[0]
            for label, side in zip(("From", "To"), workspace.contrast[1:], strict=True):
                drafts.put(f"contrast_{label}:{scope}:{column}", side)
        for name, value in (chosen | ({"against": workspace.against[0]} if workspace.against else {})).items():
            drafts.put(f"{name}:{scope}", value)


def ask(scope: str, **tests: tuple[str, ...]) -> None:
    """Record the questions that a page shows, so that the exports answer them too."""
    drafts.put(f"tests:{scope}", st.session_state.get(f"tests:{scope}", {}) | tests)


def name_misses_with(scope: str, model: str) -> None:
    """Have the exports explain the worst misses too, since this model has named them on the page."""
    drafts.put(f"explain_with:{scope}", model)


def current_tests(scope: str, study: Study) -> dict[str, Any]:
    """Return the tests that came with a saved study or were chosen on a page, as fields of a workspace."""
    state = st.session_state
    tests, column = dict(state.get(f"tests:{scope}", {})), state.get(f"against:{scope}")
    if column in study.columns:
        tests["against"] = tuple(dict.fromkeys([*tests.get("against", ()), column]))
        others = state.get(f"adjust_for:{scope}", ())
        tests["adjust_for"] = tuple(each for each in others if each in study.columns.keys() - {column})
    model = state.get(f"explain_with:{scope}")
    return tests | ({"explain": True, "explain_with": model} if model else {})


def current_filter(scope: str) -> Filter:
    """Return the sidebar's filter. `scope` is the study's key, since each study has its own filter."""
    state = st.session_state
    names, column = state.get(f"attributes:{scope}", ()), state.get(f"column:{scope}")
    values = state.get(f"values:{scope}:{column}", ())
    return Filter(
        attributes=tuple(names),
        keep_attributes=state.get(f"attribute_mode:{scope}") == ONLY and bool(names),
        column=column if values else None,
        values=tuple(values),
        containing=state.get(f"containing:{scope}", "").strip(),
        found=tuple(annotations_of(scope).found),
    )


def current_settings(scope: str) -> tuple[Settings, int]:
    """Return the sidebar's settings, and the number of shuffles."""
    state, rules = st.session_state, policy()
    chosen = {key: state.get(key, value) for key, value in DEFAULTS.items()}
    chosen |= {name: state.get(f"{name}:{scope}") for name in ("blocks", "residuals_of")}
    shuffles: int = state.get("permutations", rules.default_shuffles)
    return Settings(**chosen), int(min(shuffles, rules.max_shuffles))


def _label_columns(study: Study, key: str) -> list[str]:
    """List the columns to offer. One that a link or a saved study chose is included, even if it has many values."""
    offered = {*study.label_columns, st.session_state.get(key)}
    # The attributes have a filter of their own, so their columns come last.
    return sorted((name for name in study.columns if name in offered), key=set(study.attribute_columns).__contains__)


def filter_controls(study: Study, scope: str) -> Filter:
    with st.expander("Attributes and rows", icon=":material/filter_list:", key="filter_panel"):
        st.radio("Attributes in use", [ALL_BUT, ONLY], horizontal=True, **persistent(f"attribute_mode:{scope}"))
        st.multiselect(
            "Attributes",
            study.attribute_names,
            placeholder=f"All {len(study.attribute_names):,} in use",
            label_visibility="collapsed",
            **persistent(f"attributes:{scope}"),
        )
        if columns := _label_columns(study, f"column:{scope}"):
            column = st.selectbox("Keep rows by", columns, **persistent(f"column:{scope}"))
            st.multiselect(
                "Values to keep",
                sorted(set(study.columns[column])),
                placeholder="Any value",
                label_visibility="collapsed",
                **persistent(f"values:{scope}:{column}"),
            )
        st.text_input("Keep rows that contain", placeholder="Any text", **persistent(f"containing:{scope}"))
    return current_filter(scope)


def setting_controls(study: Study, scope: str) -> tuple[Settings, int]:
    for key, value in DEFAULTS.items():
        st.session_state.setdefault(key, value)
    most = policy().max_shuffles
    st.session_state["permutations"] = current_settings(scope)[1]
    counts = sorted({count for count in SHUFFLE_COUNTS if count <= most} | {st.session_state["permutations"]})
    rows = {name: row for name, row in SETTINGS.items() if row.label}
    with st.expander("Settings", icon=":material/tune:", key="settings_panel"):
        for name, row in rows.items():
            if isinstance(row.default, bool):
                st.toggle(row.label, help=row.help, **persistent(name))
        st.selectbox(
            "Shuffle within",
            _label_columns(study, f"blocks:{scope}"),
            None,
            placeholder="No blocks",
            help=SETTINGS["blocks"].help,
            **persistent(f"blocks:{scope}"),
        )
        st.select_slider("Shuffles", counts, **persistent("permutations"))
        numbers = [name for name, row in rows.items() if type(row.default) is int]
        for column, name in zip(cycle(st.columns(2)), numbers):
            column.number_input(rows[name].label, rows[name].minimum, help=rows[name].help, **persistent(name))
        for name, row in rows.items():
            if row.choices:
                titles = row.choices.__getitem__
                st.selectbox(row.label, list(row.choices), format_func=titles, help=row.help, **persistent(name))
    return current_settings(scope)
