"""Twenty-dimensional WordNet vectors, and their correlation with word vectors."""

from pathlib import Path

from composcope.datasets.word_vectors import default_vectors, require_consent
from composcope.progress import Progress
from composcope.reproduce.rows import Row, beside_paper
from composcope.training.graphs.datasets import SYNSET_RULE
from composcope.training.graphs.run import GraphTraining
from composcope.training.graphs.settings import suited_to
from composcope.training.graphs.sources import named_graph


def run(progress: Progress, *, download: bool, vectors: str | None = None, epochs: int | None = None) -> list[Row]:
    source = str(default_vectors()) if vectors is None else vectors.removeprefix("static:")
    require_consent(source, download=download)
    graph, words = named_graph("wn18rr", download=download, vectors=source, progress=progress)
    training = GraphTraining(graph, words, suited_to(graph, "transe", epochs=epochs)).run(progress)
    last, quality = training.settings.epochs, training.history[-1]
    how = f"Filtered ranks of the tail. TransE, softmax loss, {last} epochs; the paper has a margin loss and 300."
    how = " ".join([how, *training.parts.notes])
    rows = [beside_paper("wordnet", key, quality[key], how) for key in ("hits1", "hits3", "hits10", "mrr", "mean_rank")]
    found, matching = training.linearity(last), f"With {Path(source).name}. {SYNSET_RULE}"
    measured = {
        "words": len(training.study(last)),
        "rho1": found.correlations[0],
        "rho1_shuffled": found.null_mean[0],
        "rho1_held_out": found.held_out[0],
        "rho1_p": found.p_values[0],
    }
    return rows + [beside_paper("wordnet", name, value, matching) for name, value in measured.items()]
