"""Table 2 and Figures 2(b), 4, 5 and 6: the SGD sentences through SBERT, a GPT and a Llama."""

from composcope.datasets.public_studies import PAPERS_MODEL
from composcope.encoders.spec import Encoder
from composcope.progress import Progress
from composcope.reproduce.rows import Row, not_comparable
from composcope.reproduce.scores import additive_rows, encoded, grouped, linearity_rows, of_model, require_found

GPT, LLAMA = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M"


def run(progress: Progress, *, download: bool, gpt: str = GPT, llama: str = LLAMA) -> list[Row]:
    unnamed = {"GPT": Encoder.parse(gpt), "Llama": Encoder.parse(llama)}
    require_found(unnamed.values(), "The options 'gpt' and 'llama' name the models.")
    rows = []
    for role, encoder in {"SBERT": Encoder(PAPERS_MODEL), **unnamed}.items():
        study = encoded(encoder, progress, download=download)
        design = grouped(study, study.embeddings)
        found = additive_rows("models", role.lower(), design, with_shuffles=role in unnamed)
        if role == "GPT":  # the paper has no CCA of Llama
            found += linearity_rows("models", "gpt.correlation1", study, progress)
        stand_in = f"{encoder.label} stands in for the paper's {role}, which it does not name."
        rows += not_comparable(of_model(found, encoder, study), stand_in if role in unnamed else "")
    return rows
