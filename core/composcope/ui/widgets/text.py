"""Show sentences, quotations and messages. Labels and alerts render Markdown, so users' text is escaped here."""

import re
from collections.abc import Sequence
from html import escape

import streamlit as st

from composcope.errors import abridge, without_flags
from composcope.evaluation.verdict import Finding
from composcope.features import Feature
from composcope.serving.policy import policy
from composcope.study.marked import Span


def literal(text: object) -> str:
    """Escape `text`, so that Markdown shows it as it is."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))
    # Links, emoji and arrows are made after escapes are read. An invisible joiner breaks those patterns.
    return re.sub(r"(\\:(?=\S)|\\@|\bwww(?=\\\.)|\\[<>-](?=\\[=>-]))", "\\1\u2060", escaped)


def message(content: object) -> str:
    """Escape an error, a note or a warning, and remove its hints about command-line flags."""
    return literal(without_flags(abridge(str(content))))


def answer(sentence: str) -> None:
    """Show the sentence that answers a page's question."""
    st.html(f'<p class="answer">{escape(sentence)}</p>')


def quote(
    text: str, detail: str = "", *, is_failure: bool = True, marks: Sequence[Span] = (), image: str | None = None
) -> None:
    """Show an entity's text, with the spans in `marks` highlighted, and beside it the image at a data URI."""
    kind, body, at = "entity" if is_failure else "entity ordinary", "", 0
    for start, stop, label in marks:
        name = label and f" <small>{escape(label)}</small>"
        body, at = f"{body}{escape(text[at:start])}<mark>{escape(text[start:stop])}{name}</mark>", stop
    picture = f'<img src="{escape(image)}" alt="">' if image else ""
    st.html(f'<div class="{kind}">{picture}<p>{body}{escape(text[at:])}</p><small>{escape(detail)}</small></div>')


def verdict(findings: list[Finding]) -> None:
    rows = "".join(
        f'<tr><th>{escape(each.question)}</th><td><b class="{each.answer}">{each.answer.capitalize()}</b></td>'
        f"<td>{escape(each.evidence)}</td></tr>"
        for each in findings
    )
    st.html(f'<table class="verdict">{rows}</table>')


def closed_in_class(what: str) -> bool:
    """In a classroom, say that a feature is turned off. Return whether it is."""
    if not policy().trusts_visitors:
        st.caption(f":material/school: {what} is turned off in this classroom. It works on your own computer.")
    return not policy().trusts_visitors


def say_if_off(*features: Feature) -> None:
    """Tell the owner, who can install packages, which of these features lack one."""
    for feature in features:
        if feature.is_off and policy().trusts_visitors:
            st.caption(f":material/extension_off: {literal(feature.explanation)}")


def error(problem: Exception) -> None:
    st.error(message(problem), icon=":material/error:")


def glossary(title: str, terms: dict[str, str]) -> None:
    with st.expander(title, icon=":material/menu_book:"):
        st.markdown("\n".join(f"- **{term}.** {meaning}" for term, meaning in terms.items()))


def notes(warnings: list[str] | tuple[str, ...], title: str = "to keep in mind") -> None:
    if warnings:
        with st.expander(
            f"{len(warnings)} {'thing' if len(warnings) == 1 else 'things'} {title}", icon=":material/info:"
        ):
            st.markdown("\n".join(f"- {message(warning)}" for warning in warnings))
