import streamlit as st

from composcope.export import answers
from composcope.figures import failures, style
from composcope.result import run_of
from composcope.ui import entity, page, text, widgets

MOST_ROWS = 20_000

view = page.start("Failures", "Where does the sum fail?")
result = view.result(with_shuffles=False)
if run_of(result).scorer is None:
    text.answer(run_of(result).untestable)
    st.stop()
text.answer(answers.failures(result))


@st.fragment
def explore() -> None:
    table = result.residuals.dropna(subset="l2")
    query = st.text_input("Search", placeholder="Search texts, ids and attributes", label_visibility="collapsed")
    words = table.filter(["id", "text", "attributes"])
    found = table[words.apply(lambda cells: cells.str.contains(query.strip(), case=False, regex=False)).any(axis=1)]
    chosen = entity.selected_row(table, found)
    left, right = st.columns([3, 2])
    with left:
        rows = found.head(MOST_ROWS)
        shown = rows.assign(entity=rows.get("text", rows["id"]))[["entity", "l2", "cosine", "rank", "attributes"]]
        shown = shown.rename(columns=str.capitalize)
        widgets.selectable_table(shown, rows["id"], entity.select, key=f"table:{view.key}:{query}", height=380)
        st.caption(f"{len(rows):,} of {len(table):,} entities, worst first. Click a row to open it.")
    with right:
        reading = f"The worst are at the top left. Click a point to open it.{style.sample_note(len(found))}"
        figure = failures.errors(found, chosen["id"])
        widgets.chart(figure, reading, key="errors", on_select=lambda ids: entity.select(ids[0]) if ids else None)
    entity.show(result, chosen, view.key)


explore()
