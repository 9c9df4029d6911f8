import pandas as pd
import streamlit as st

from composcope.errors import counted
from composcope.figures import data
from composcope.ui import page
from composcope.ui.shell import studies
from composcope.ui.views.data import encode, public_studies, upload
from composcope.ui.widgets import display, text

PREVIEW_ROWS, PREVIEW_DIMENSIONS = 200, 48

view = page.start("Data", "What is being tested?")
whole = view.whole
text.answer(
    f"{whole.name}: {counted(len(whole), 'entity', 'entities')}, each with a vector of "
    f"{counted(whole.embeddings.shape[1], 'dimension')}, and {counted(len(whole.attribute_names), 'attribute')}."
)

built_in, public, own, texts = st.tabs(
    ["Built-in studies", "Public studies", "Upload embeddings", "Encode texts"], key="source"
)
with built_in:
    studies.buttons("data")
with public:
    public_studies.choose_public_study()
with own:
    upload.upload_embeddings()
with texts:
    encode.encode_texts()

study = view.study
st.subheader("The current study", anchor=False)
st.caption(text.literal(" · ".join(f"{topic.capitalize()}: {fact}" for topic, fact in study.provenance.items())))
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
display.table(
    preview.drop(columns="Text") if study.texts is None else preview,
    wide=("Text",),
    height=250,
    column_config={"Embedding": st.column_config.LineChartColumn(color="blue")},
)
drawn = counted(min(PREVIEW_DIMENSIONS, study.embeddings.shape[1]), "dimension")
st.caption(f"The first {len(shown):,} of {len(study):,} entities. Each line draws the first {drawn} of a vector.")

part = f" The {data.MOST_ATTRIBUTES} commonest are shown." if len(study.attribute_names) > data.MOST_ATTRIBUTES else ""
left, right = st.columns([2, 3])
with left:
    display.chart(
        data.counts(study), f"How many entities have each attribute. Rare ones fit poorly.{part}", key="counts"
    )
with right:
    reading = "Stronger cells are pairs that go together. Attributes that never part cannot be told apart."
    display.chart(data.co_occurrence(study), reading, key="co_occurrence")
