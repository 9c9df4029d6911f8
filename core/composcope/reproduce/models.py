"""Table 2 and Figures 2(b), 4, 5 and 6: the SGD sentences through SBERT, a GPT and a Llama."""

from composcope.datasets.public_studies import PAPERS_MODEL
from composcope.encoders.spec import Encoder
from composcope.progress import Progress
from composcope.reproduce.rows import Row, not_comparable
from composcope.reproduce.scores import (
    additive_rows,
    encode_sentences,
    grouped_design,
    label_with_model,
    linearity_rows,
    require_models,
)

GPT, LLAMA = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M"


def run(progress: Progress, *, download: bool, gpt: str = GPT, llama: str = LLAMA) -> list[Row]:
    unnamed = {"GPT": Encoder.parse(gpt), "Llama": Encoder.parse(llama)}
    require_models(unnamed.values(), "The options 'gpt' and 'llama' name the models.")
    rows = []
    for role, encoder in {"SBERT": Encoder(PAPERS_MODEL), **unnamed}.items():
        study = encode_sentences(encoder, progress, download=download)
        design = grouped_design(study, study.embeddings)
        model_rows = additive_rows("models", role.lower(), design, with_shuffles=role in unnamed)
        if role == "GPT":  # the paper has no CCA of Llama
            model_rows += linearity_rows("models", "gpt.correlation1", study, progress)
        stand_in = f"{encoder.label} stands in for the paper's {role}, which it does not name."
        rows += not_comparable(label_with_model(model_rows, encoder, study), stand_in if role in unnamed else "")
    return rows
