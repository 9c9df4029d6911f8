import pandas as pd
import streamlit as st

from composcope.designs.studies import DESIGN
from composcope.errors import pluralise
from composcope.figures import data
from composcope.serving.policy import policy
from composcope.ui import page
from composcope.ui.shell import studies
from composcope.ui.views.data import design, encode, public_studies, saved_items, upload
from composcope.ui.widgets import display, text

PREVIEW_ROWS, PREVIEW_DIMENSIONS = 200, 48

view = page.start("Data", "What is being tested?")
key, headline = studies.current_key(), st.container()

built_in, designed, public, own, texts, work = st.tabs(
    [
        "Built-in studies",
        "Design an experiment",
        "Public studies",
        "Upload embeddings",
        "Encode texts or images",
        "Your work",
    ],
    key="source",
)
with built_in:
    studies.buttons("data")
with designed:
    design.design_experiment()
with public:
    public_studies.choose_public_study()
with own:
    upload.upload_embeddings()
    if not policy().trusts_visitors:
        st.caption(saved_items.where())
with texts:
    encode.encode_texts()
with work:
    saved_items.list_work()
if studies.current_key() != key:
    st.rerun()

# The study is read after the tabs are drawn, because a filter that leaves no rows stops the page.
with headline:
    study, whole = view.study, view.whole
    before = f"{pluralise(len(whole), 'entity', 'entities')} and {pluralise(len(whole.attribute_names), 'attribute')}"
    in_force = {"the filter": any(view.filter.keywords().values()), "the found attributes": view.filter.found}
    changes = " and ".join(name for name, is_on in in_force.items() if is_on)
    text.answer(
        f"{studies.titles()[key]}: {pluralise(len(study), 'entity', 'entities')}, each with a vector of "
        f"{pluralise(study.embeddings.shape[1], 'dimension')}, and "
        f"{pluralise(len(study.attribute_names), 'attribute')}."
        + (f" Without {changes}, it has {before}." if changes else "")
    )
st.subheader("The current study", anchor=False)
facts = (f"{topic.capitalize()}: {fact}" for topic, fact in study.provenance.items() if topic != DESIGN)
st.caption(text.literal(" · ".join(facts)))
text.notes(study.notes, "noted while reading")
shown = range(min(len(study), PREVIEW_ROWS))
preview = pd.DataFrame(
    {
        "Id": study.ids[shown],
        "Text": study.labels[shown],
        "Attributes": [study.describe_attributes(entity) for entity in shown],
        "Embedding": list(study.embeddings[shown, :PREVIEW_DIMENSIONS].astype(float)),
    }
)
if study.images is not None:
    preview.insert(0, "Image", study.thumbnails(preview["Id"]))
display.table(
    preview.drop(columns="Text") if study.texts is None else preview,
    wide=("Text",),
    height=250,
    column_config={
        "Embedding": st.column_config.LineChartColumn(color="blue"),
        "Image": st.column_config.ImageColumn(),
    },
)
drawn = pluralise(min(PREVIEW_DIMENSIONS, study.embeddings.shape[1]), "dimension")
st.caption(f"The first {len(shown):,} of {len(study):,} entities. Each line draws the first {drawn} of a vector.")

note = f" The {data.MAX_ATTRIBUTES} commonest are shown." if len(study.attribute_names) > data.MAX_ATTRIBUTES else ""
left, right = st.columns([2, 3])
with left:
    display.chart(
        data.counts(study),
        f"Each bar counts the entities that have an attribute. Rare attributes are fitted poorly.{note}",
        key="counts",
    )
with right:
    how_to_read = (
        "Stronger cells are pairs that often occur together. If two attributes always occur together, their effects "
        "cannot be separated."
    )
    display.chart(data.co_occurrence(study), how_to_read, key="co_occurrence")
