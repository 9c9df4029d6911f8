"""The form that makes a study from a template and word lists."""

from dataclasses import replace

import streamlit as st

from composcope.designs.grid import Grid
from composcope.designs.lists import as_text
from composcope.designs.presets import PRESETS
from composcope.designs.studies import DESIGN, design_of, encode_design
from composcope.designs.templates import parse_paraphrases
from composcope.designs.testability import headline, what_can_be_tested
from composcope.encoders.spec import DEFAULT_MODEL, Encoder, prompt_advice
from composcope.errors import InputError
from composcope.evaluation.run import MIN_COMBINATIONS, MIN_ENTITIES
from composcope.export.writers import csv_bytes
from composcope.features import FEATURES
from composcope.serving.analyses import load_default_model
from composcope.serving.policy import policy
from composcope.settings import LARGEST
from composcope.ui import page
from composcope.ui.shell import studies
from composcope.ui.views.data.encode import MODEL_HELP
from composcope.ui.widgets import display, forms, text, work

PREVIEW_TEXTS = 200
ICONS = {"yes": ":blue[:material/check:]", "no": ":gray[:material/close:]", "unclear": ":gray[:material/help:]"}
TEMPLATE_HELP = (
    "Put each slot in braces. To use one list twice, name the slots: `The {subject:noun} {verb} the {object:noun}.` "
    "Further lines are paraphrases, with the same slots."
)
LIST_HELP = (
    "Put commas, semicolons or line ends between the options. A comma with nothing after it, as in `not,` adds the "
    "empty option."
)
SAMPLE_HELP = "Combinations are drawn at random, each with all its paraphrases."


def design_experiment() -> None:
    text.say_if_off(*FEATURES)
    _starting_points()
    left, right = st.columns(2)
    try:
        with left:
            grid = _grid_input()
        if grid is not None:
            _require_allowed(grid)
    except InputError as problem:
        with right:
            text.error(problem)
        return
    with right:
        if grid is None:
            st.caption("Type a template and the words for its slots, or edit a starting point. The texts appear here.")
            return
        if grid.texts < MIN_ENTITIES or grid.combinations < MIN_COMBINATIONS:
            st.info(f"To run it, make at least {MIN_ENTITIES} texts, of {MIN_COMBINATIONS} combinations.")
        else:
            _offer_encoding(grid)
        _preview(grid)
        lines = (
            f"{ICONS[each.answer]} **{headline(each)}** {text.literal(each.evidence)}"
            for each in what_can_be_tested(grid)
        )
        st.markdown("  \n".join(lines))


def _starting_points() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("Start from", width="content")
        for key, preset in PRESETS.items():
            if policy().trusts_visitors or preset.model == DEFAULT_MODEL:
                arguments = preset.grid, preset.model
                st.button(preset.title, key=f"start_{key}", help=preset.question, on_click=_fill_in, args=arguments)
        try:
            own = design_of(studies.current())
        except InputError as problem:
            st.caption(text.message(problem))
            return
        if own is not None:
            arguments = own, studies.current().provenance.get("encoder", DEFAULT_MODEL)
            st.button("This study's design", key="start_own", icon=":material/edit:", on_click=_fill_in, args=arguments)


def _fill_in(grid: Grid, model: str) -> None:
    load_default_model()
    st.session_state.update(
        {f"design_list:{name}": as_text(options) for name, options in grid.lists.items()},
        design_template="\n".join(grid.sources),
        design_repeats=grid.repeats,
        design_sample=grid.sample,
        design_seed=grid.seed,
        design_model=model,
    )


def _grid_input() -> Grid | None:
    """Draw the inputs and return their design, or None until the template and every list are filled in."""
    typed = st.text_area(
        "Template",
        placeholder="{adj} {noun}",
        help=TEMPLATE_HELP,
        height="content",
        on_change=load_default_model,
        **forms.draft("design_template"),
    )
    if not typed.strip():
        return None
    lists = {
        name: st.text_area(
            f"Words for {text.literal(name)}",
            help=LIST_HELP,
            height=68,
            on_change=load_default_model,
            **forms.draft(f"design_list:{name}"),
        )
        for name in dict.fromkeys(parse_paraphrases(typed)[0].lists.values())
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.session_state.setdefault("design_sample", None)
        sample = st.number_input(
            "Sample", 1, LARGEST, None, placeholder="All the texts", help=SAMPLE_HELP, **forms.draft("design_sample")
        )
        seed = st.number_input("Sample seed", 0, LARGEST, disabled=sample is None, **forms.draft("design_seed"))
    repeats = st.checkbox("Pair a word with itself too", **forms.draft("design_repeats"))
    if not all(words.strip() for words in lists.values()):
        return None
    return forms.session_cached(
        "design_grid",
        (typed, *lists.items(), repeats, sample, seed),
        lambda: Grid.of(typed, lists, repeats=repeats, sample=sample, seed=seed),
    )


def _require_allowed(grid: Grid) -> None:
    """Refuse a design that has more texts, or longer ones, than this server allows."""
    rules = policy()
    grid.require_fits(rules.limits)
    longest = {slot: max(options, key=len) for slot, options in grid.slots.items()}
    length = max(len(template.fill(longest)) for template in grid.templates)
    if not rules.trusts_visitors and length > rules.max_characters:
        raise InputError(
            f"A text could have {length:,} characters, and this classroom encodes up to {rules.max_characters}. "
            "Shorten the template or the options."
        )


def _preview(grid: Grid) -> None:
    sampled = grid if grid.texts <= PREVIEW_TEXTS else replace(grid, sample=max(PREVIEW_TEXTS, len(grid.templates)))
    shown = forms.session_cached("design_preview", sampled.to_json(), sampled.table)
    note = "" if sampled is grid else f" Here are {len(shown):,} of them, at random."
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{grid.describe_size()}.**{note}", width="stretch")
        st.download_button(
            "Table",
            lambda: csv_bytes(grid.table()),
            "design.csv",
            icon=":material/download:",
            type="tertiary",
            on_click="ignore",
        )
    display.table(shown, height=178, key="design_texts")


def _offer_encoding(grid: Grid) -> None:
    is_owner = policy().trusts_visitors
    if not (is_owner or policy().can_encode()):
        st.caption("This classroom cannot run the model. Download the table, and encode it on your own computer.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = DEFAULT_MODEL
        if is_owner:
            st.session_state.setdefault("design_model", DEFAULT_MODEL)
            model = st.text_input("Model", help=MODEL_HELP, **forms.draft("design_model"))
        is_started = st.button("Run the experiment", icon=":material/play_arrow:", type="primary", key="design_run")
        if not is_owner:
            st.caption(f"With {text.literal(model)}")
    try:
        encoder = Encoder.parse(model)
    except InputError as problem:
        text.error(problem)
        return
    for note in prompt_advice(encoder):
        st.info(text.literal(note))
    inputs = grid.to_json(), str(encoder)
    if is_started:
        work.start("designing", inputs, lambda progress: encode_design(grid, model, progress, cache=is_owner))
    if (study := work.outcome("designing", inputs)) is not None:
        work.forget("designing")
        studies.adopt(study)
        st.rerun()
    current, names = studies.current(), (str(encoder), str(encoder.with_bos(True)))
    if current.provenance.get(DESIGN) == inputs[0] and current.provenance.get("encoder") in names:
        st.success("This experiment is the current study, on every page.")
        with st.container(horizontal=True):
            page.link("Overview", "The verdict")
            page.link("Failures", "The worst misses")
            page.link("Composition", "How the parts combine")
