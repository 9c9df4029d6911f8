import streamlit as st

from composcope.datasets.built_in import built_in
from composcope.evaluation.order import swappable
from composcope.sections.failures import ABOUT_THE_MODEL
from composcope.settings import Settings
from composcope.study.filters import Filter
from composcope.ui import page
from composcope.ui.views import composition
from composcope.ui.widgets import text

view = page.start("Composition", "Which way of combining the parts comes closest?")
if view.whole.parts is not None:
    result = view.result(with_shuffles=False)
    composition.compare(result)
    composition.word_order(result)
else:
    composition.offer_parts(view.whole)
    if swappable(view.study):
        composition.word_order(view.result(with_shuffles=False))
    else:
        st.markdown(composition.NO_SHARED_WORDS)
    example = built_in("phrases")
    st.subheader(text.literal(f"Meanwhile, the built-in {example.name}"), anchor=False)
    composition.compare(page.View(example, Filter(), Settings(), 0).result(with_shuffles=False))

st.markdown(ABOUT_THE_MODEL)
page.link("Failures", "See the wholes that are missed most", study="phrases" if view.whole.parts is None else None)
with st.expander("How this is computed"):
    st.markdown(
        "Each part is encoded alone, by the model that encoded the whole. For parts $p$ and $q$:\n"
        "- **Sum** is $p + q$, and **Product** multiplies them element by element.\n"
        "- **Weighted** is $ap + bq$. A word of a text is weighted by how many of the texts have it.\n"
        "- **Dilation** stretches $q$ along $p$.\n"
        "- **Matrices** adds $Pp + Qq$ to the weighted sum, and **Lexical** adds $M_p q$, with a matrix for each "
        "first part.\n"
        "- **The sum of the labels** never sees the parts' vectors: it learns one vector for each attribute.\n\n"
        "For R², each has an offset and a fitted scale. Each whole is predicted by a fit to the others, and the "
        "intervals come from resampling the wholes. Texts with the same words are held out and resampled together."
    )
