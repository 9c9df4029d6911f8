import streamlit as st

from composcope.errors import InputError
from composcope.serving.policy import policy
from composcope.training.syntax import summary
from composcope.ui import page
from composcope.ui.views.syntax import results, training
from composcope.ui.widgets import text

page.start("Syntax", "Can a phrase's vector be rebuilt along its syntax tree?")
try:
    runs = training.syntax_runs()
    key, result, _ = runs.pick()
except InputError as problem:
    text.error(problem)
    st.stop()
text.answer(summary.answer(result))
running = st.container()

tabs = {
    "Models": lambda: results.models(result),
    "Worst phrases": lambda: results.worst_phrases(result, key),
    "Rules": lambda: results.rules(result),
    "Learning curves": lambda: results.curves(result),
    "Teachers": lambda: results.teachers(result, runs),
    "Transfer": lambda: results.generalising(result),
}
if policy().trusts_visitors:
    tabs |= {"Your sentence": lambda: results.scorer(result, key), "Train": lambda: training.chooser(runs)}
for tab, draw in zip(st.tabs(list(tabs), key="syntax_tab", on_change="rerun"), tabs.values(), strict=True):
    if tab.open:
        with tab:
            draw()
with running:
    training.watch(runs)

st.caption(text.literal(summary.inputs(result)))
text.notes(result.notes)
with st.expander("How this is computed"):
    st.markdown(
        "The *teacher* encodes each word and each phrase. A tree model has one *module* for each grammar rule, which "
        "turns the vectors of a node's children into the node's own. In a dependency tree, a head takes its dependents "
        "one at a time, with one module for each relation. The error is the mean squared distance from the "
        "teacher's vector at the top, over that between two phrases. No sentence or text is in two parts.\n\n"
        "- **Linear**, **Nonlin** and **Double** are the paper's: one layer, one with a ReLU, and two. They start "
        "at random. **Linear from the average** starts as the mean of its children.\n"
        "- **Child weights** multiplies each child by one number. **Tree ridge** adds one matrix, shared by all "
        "rules, and an offset for each rule.\n"
        "- **Bag-of-words ridge** maps the mean of the words to the phrase, and knows no syntax.\n"
        "- **Wrong trees** are borrowed from other phrases of the same length.\n\n"
        "Intervals resample the source sentences. Only the tops of trees are trained on, so the colours of lower "
        "nodes show how the same modules do on spans shorter than they were fitted to."
    )
