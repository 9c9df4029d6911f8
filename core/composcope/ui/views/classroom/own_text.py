"""Ask for a student's own text, and encode it with the default model. It is never written to the disk cache."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import streamlit as st

from composcope.analysis.arrays import Array, unit_rows
from composcope.cache import Cache
from composcope.encoders.encode import encode
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.errors import InputError
from composcope.serving.policy import policy
from composcope.ui.widgets import text
from composcope.ui.widgets.forms import draft

T = TypeVar("T")

_encoded = Cache(256, 32 << 20)


def vectors(texts: Sequence[str]) -> Array:
    def make() -> Array:
        return unit_rows(encode(DEFAULT_MODEL, texts, cache=False).vectors)

    with st.spinner("Encoding. The first text takes longest, while the model loads."):
        return _encoded.get(tuple(texts), make, 4096 * len(texts))


def listed(typed: str) -> list[str]:
    return [item.strip() for item in typed.split(",") if item.strip()]


def ask(key: str, examples: dict[str, str], use: Callable[..., T]) -> T | None:
    """Show a text field for each label in `examples`. Once all are filled in, return `use` applied to their texts."""
    if not policy().can_encode():
        remedy = 'here. To add it, run: pip install ".[models]"' if policy().trusts_visitors else "on this server"
        st.caption(text.literal(f"Your own text needs the language model, which is not installed {remedy}"))
        return None
    max_chars = policy().max_characters
    typed = [
        column.text_input(label, placeholder=example, max_chars=max_chars, **draft(f"{key}_own_{position}"))
        for position, (column, (label, example)) in enumerate(
            zip(st.columns(len(examples)), examples.items(), strict=True)
        )
    ]
    # The browser enforces max_chars, but a visitor need not use a browser.
    texts = [" ".join(each[:max_chars].split()) for each in typed]
    if not all(texts):
        if any(texts):
            st.caption("Fill in the other box too, and press Enter.")
        return None
    try:
        return use(*texts)
    except InputError as problem:
        text.error(problem)
        return None
