"""The entity view's experiments on the words of a text."""

import math
from collections.abc import Sequence
from functools import partial

import streamlit as st

from composcope.analysis.arrays import Array
from composcope.display import number
from composcope.encoders.encode import encode
from composcope.encoders.matching import like_study
from composcope.encoders.spec import DEFAULT_MODEL, Encoder
from composcope.errors import InputError
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.rewording import score_wording
from composcope.serving.policy import policy
from composcope.ui.widgets import text
from composcope.ui.widgets.forms import draft, draft_with_default


def explore(result: Evaluation, entity: int, key: str) -> None:
    model, layer = map(result.study.provenance.get, ("encoder", "layer"))
    if not (policy().trusts_visitors or policy().can_encode(model)):
        return
    # A saved study can name any model, so each one is shown and needs its own consent.
    label = f"Which words cause the miss? (uses {text.literal(model or 'an encoder')})"
    if not st.toggle(label, **draft("try_wording" if model in (None, DEFAULT_MODEL) else f"try_wording:{model}")):
        return
    model = model or st.text_input("The model that made these vectors", DEFAULT_MODEL)
    original = result.study.labels[entity]
    edited = st.text_input("Edit the text to score it again", **draft_with_default(f"wording:{key}:{entity}", original))
    try:
        if len(edited) > (most := policy().max_characters):
            raise InputError(f"The text has {len(edited):,} characters. Use {most:,} at most.")
        with st.spinner("Encoding…"):
            encoder = like_study(result.study, Encoder.parse(model), cache=False)
            found = score_wording(result, entity, edited, partial(_encode, encoder, layer))
    except InputError as problem:
        text.error(problem)
        return
    text.shaded_words(found.words)
    was = f" The original has {' and '.join(map(number, found.original))}."
    was = "" if edited == original or math.isnan(found.original[1]) else was
    scores = f"Cosine {number(found.cosine)} and squared error {number(found.squared_error)}"
    st.markdown(text.literal(f"{scores}, against {found.prediction}.{was}"))
    if len(found.words) > 1:
        st.caption("Removing a red word shrinks the miss, and removing a blue one grows it.")


def _encode(model: Encoder, layer: str | None, texts: Sequence[str]) -> Array:
    layer = layer and layer.removeprefix("layer_")
    layers = encode(model, texts, all_layers=layer is not None, cache=False).layers
    if layer is not None and not (layer.isdecimal() and int(layer) < len(layers)):
        raise InputError(f"The study is of layer {layer}, which {model} lacks. Encode the study again.")
    return layers[-1 if layer is None else int(layer)]
