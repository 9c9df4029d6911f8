"""Set up a page: its menu, its sidebar and the study that it shows.

Every page calls `start` first. A direct link skips app.py, so no page may depend on that script.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from urllib.parse import urlencode

import streamlit as st

from composcope.cache import Cache
from composcope.errors import OUT_OF_MEMORY, InputError, is_out_of_memory
from composcope.evaluation.evaluation import Evaluation
from composcope.paths import app_root
from composcope.serving.analyses import Analysis, analysis_of
from composcope.serving.cache import cached_on_fit
from composcope.serving.policy import policy
from composcope.settings import SETTINGS, Settings
from composcope.study import Study
from composcope.study.filters import Filter
from composcope.study.workspace import Workspace
from composcope.ui import internals
from composcope.ui.shell import access, autosave, controls, drafts, links, sharing, studies
from composcope.ui.shell.annotations import annotations_of
from composcope.ui.widgets import display, text

MENU = {
    "Start": {"Overview": "home", "Data": "database"},
    "Test the study": {
        "Linearity": "show_chart",
        "Additivity": "add_circle",
        "Composition": "merge",
        "Failures": "troubleshoot",
        "Compare": "compare_arrows",
    },
    "Train": {"Graphs": "hub", "Syntax": "account_tree"},
    "Learn": {"Classroom": "school", "Paper": "article"},
}
PAGES = [page for group in MENU.values() for page in group]
WITHOUT_STUDY = (*MENU["Train"], *MENU["Learn"])
FIRST_WAIT = 4.0  # seconds for which a page waits for a result before it shows a placeholder

_filtered = Cache(12)


@dataclass(frozen=True)
class View:
    """The study, filter and settings that one viewer has chosen, and the analysis of them."""

    whole: Study
    filter: Filter
    settings: Settings
    permutations: int

    @cached_property
    def study(self) -> Study:
        """The filtered study. If the filter leaves nothing, this shows the reason and stops the page."""
        try:
            return _filtered_study(self.whole, self.filter)
        except InputError as problem:
            text.error(problem)
            st.stop()

    @cached_property
    def named_study(self) -> Study:
        """The filtered study, with the filter in its name."""
        return _filtered.get((self.study.digest, self.filter, "named"), lambda: self.filter.in_name(self.study))

    @cached_property
    def analysis(self) -> Analysis:
        # The session holds the analysis, so that it survives being evicted from the shared cache.
        st.session_state["analysis"] = analysis = analysis_of(self.study, self.settings)
        return analysis

    @cached_property
    def key(self) -> str:
        """A part for the key of any widget that must forget its selection when the result changes."""
        return f"{self.study.digest[:12]}:{hash(self.settings)}"

    def result(self, *, with_shuffles: bool = True) -> Evaluation:
        """Return the result so far. If there is an error or no result yet, show that and stop the page."""
        wanted = self.wanted if with_shuffles else 0
        result = self.analysis.result(wanted, at_least=policy().first_shuffles, wait=FIRST_WAIT)
        if (error := self.analysis.take_error()) is not None:
            text.error(error)
            st.stop()
        if result is None:
            st.fragment(self._wait_for_fit, run_every=policy().poll_seconds)(wanted)
            st.stop()
        return result

    def live(self, draw: Callable[[Evaluation], None]) -> None:
        """Call `draw` with the result now, and again as more shuffles arrive."""
        is_shuffling = self.result().permutations < self.wanted

        @st.fragment(run_every=policy().poll_seconds if is_shuffling else None)
        def redraw() -> None:
            result = self.analysis.result(self.wanted)
            if result is None or self.analysis.error or (is_shuffling and result.permutations >= self.wanted):
                st.rerun()  # only a full run ends the polling
            draw(result)
            self._shuffle_status(result)

        redraw()

    @property
    def _stop_key(self) -> tuple[object, ...]:
        return self.whole.digest, self.filter, self.settings, self.permutations

    @property
    def wanted(self) -> int:
        """The number of shuffles to show: all that were asked for, or those drawn before Stop."""
        key, count = st.session_state.get("stopped", (None, 0))
        return count if key == self._stop_key else self.permutations

    @property
    def is_stopped(self) -> bool:
        return self.wanted < self.permutations

    def _shuffle_status(self, result: Evaluation) -> None:
        done, total = result.permutations, self.permutations
        with st.container(horizontal=True, vertical_alignment="center", key="shuffle_status"):
            if done >= total:
                st.caption(f"{done:,} shuffles, seed {self.settings.seed}", text_alignment="right")
                return
            left = None if self.is_stopped else result.run.seconds_left(total)
            st.progress(done / total, display.with_time_left(f"{done:,} of {total:,} shuffles", left))
            if self.is_stopped:
                if st.button("Continue"):
                    del st.session_state["stopped"]
                    st.rerun()
            elif st.button("Stop"):
                st.session_state["stopped"] = self._stop_key, done
                self.analysis.withdraw(total)
                st.rerun()

    def _wait_for_fit(self, wanted: int) -> None:
        if self.analysis.result(wanted) is not None or self.analysis.error is not None:
            st.rerun()
        st.info(f"Fitting {len(self.study):,} entities. The charts appear in a moment.", icon=":material/hourglass:")


def start(name: str, question: str) -> View:
    """Draw the menu, the shared controls and the page's question."""
    assets = app_root() / "assets"
    st.set_page_config(f"{name} · Composcope", str(assets / "icon.svg"), layout="wide")
    st.html(assets / "style.css")
    st.logo(str(assets / "logo.svg"), size="large", icon_image=str(assets / "icon.svg"))
    access.check()
    internals.handle_errors(_show_out_of_memory)
    drafts.restore()
    links.follow()
    autosave.sync()
    with st.sidebar, st.container(key="menu", gap=None):
        for group, pages in MENU.items():
            st.caption(group)
            for page, icon in pages.items():
                link(page, page, icon)
    # Pages without a study hide these controls but still draw them, because the URL carries their values.
    with st.sidebar, st.container(key="idle_controls" if name in WITHOUT_STUDY else "study_controls"):
        studies.picker()
        study = studies.current()
        chosen = controls.filter_controls(study, studies.current_key())
        settings, permutations = controls.setting_controls(study, studies.current_key())
        if changes := _active_options(chosen, settings):
            st.caption(f"In force: {', '.join(changes)}.")
        if st.button("Share and export", icon=":material/share:", width="stretch"):
            st.session_state["sharing_on"] = name  # in the state, since the last shuffles rerun the page
    view = View(study, chosen, _usable_settings(study, chosen, settings), permutations)
    if (allowed := policy().shuffles_for(study, settings.group, permutations)) < permutations:
        view = replace(view, permutations=allowed)
        st.sidebar.caption(f"In this classroom, a study of so many rows gets {allowed} shuffles.")
    links.write(study, chosen, view.settings, view.wanted if view.is_stopped else permutations, name)
    st.title(question, anchor=False)
    links.show_notes()
    autosave.show_notes()
    if st.session_state.get("sharing_on") == name:
        sharing.dialog(_workspace(view), _result_so_far(study, chosen, view.settings))
    return view


def _show_out_of_memory(error: Exception) -> bool:
    """Show the remedy in place of a traceback if memory ran out. Return whether the error was handled."""
    if is_out_of_memory(error):
        text.error(InputError(OUT_OF_MEMORY))
    return is_out_of_memory(error)


def _workspace(view: View) -> Workspace:
    """Return the view for export as the pages show it, with only the shuffles that were drawn before any Stop."""
    key, entity = studies.current_key(), st.session_state.get("entity")
    flags, tests = dict(annotations_of(key).flags), controls.current_tests(key, view.whole)
    return Workspace(view.whole, view.filter, view.settings, view.wanted, flags, entity, **tests)


def link(page: str, label: str, icon: str = "arrow_forward", *, study: str | None = None) -> None:
    """Draw a link to another page, which can also switch to a built-in study."""
    query = {studies.OPEN: study} if study else {}
    script = "app.py" if page == "Overview" else f"pages/{page}.py"
    try:
        st.page_link(script, label=label, icon=f":material/{icon}:", query_params=query)
    except st.errors.StreamlitAPIException:  # a page that is run as the main script has no others to link to
        st.markdown(f"[{label}](/{'' if page == 'Overview' else page}?{urlencode(query)})")


def _filtered_study(whole: Study, chosen: Filter) -> Study:
    return _filtered.get((whole.digest, chosen), lambda: chosen.apply(whole), whole.embeddings.nbytes)


def _result_so_far(whole: Study, chosen: Filter, settings: Settings) -> Evaluation | None:
    try:
        return analysis_of(_filtered_study(whole, chosen), settings).result(0, wait=FIRST_WAIT)
    except InputError:  # the filter leaves no rows, which the page reports later
        return None


def _usable_settings(whole: Study, chosen: Filter, settings: Settings) -> Settings:
    """Return the settings, with the default residuals unless the filtered study is known to allow the chosen model."""
    if settings.residuals_of is None:
        return settings
    defaults = replace(settings, residuals_of=None)
    result = _result_so_far(whole, chosen, defaults)
    return settings if result is not None and settings.residuals_of in residual_models(result) else defaults


def residual_models(result: Evaluation) -> list[str]:
    return cached_on_fit(result, "residual models", attrgetter("run.residual_models"))


def _active_options(chosen: Filter, settings: Settings) -> list[str]:
    """Name the filters and settings that differ from the defaults, which a closed panel would hide."""
    flags = {
        "an attribute filter": chosen.attributes,
        "a row filter": chosen.values or chosen.containing,
        "attributes found in the data": chosen.found,
    }
    flags |= {row.when_changed: getattr(settings, name) != row.default for name, row in SETTINGS.items()}
    return [name for name, is_on in flags.items() if name and is_on]
