"""Twenty-dimensional WordNet vectors under two losses, and their correlation with word vectors."""

from pathlib import Path

from composcope.datasets.word_vectors import FILES, GOOGLE_NEWS, default_vectors, require_consent
from composcope.progress import Progress
from composcope.reproduce.graph import PAPERS_EPOCHS, epochs_note
from composcope.reproduce.rows import Row, curves, measured_row, not_comparable
from composcope.training.graphs.datasets import SYNSET_RULE
from composcope.training.graphs.run import GraphTraining
from composcope.training.graphs.settings import suited_to
from composcope.training.graphs.sources import named_graph

SOFTMAX = "The softmax loss is not the paper's."


def run(progress: Progress, *, download: bool, vectors: str | None = None, epochs: int | None = None) -> list[Row]:
    source = str(default_vectors()) if vectors is None else vectors.removeprefix("static:")
    require_consent(source, download=download)
    graph, words = named_graph("wn18rr", download=download, vectors=source, progress=progress)
    name = Path(source).name
    other_vectors = "" if name in (GOOGLE_NEWS, *FILES) else f"{name} stands in for the full GoogleNews vectors."
    margin = suited_to(graph, "transe", loss="margin", epochs=PAPERS_EPOCHS if epochs is None else epochs)
    rows = []
    for prefix, settings, unlike in (
        ("margin.", margin, epochs_note(margin.epochs)),
        ("", suited_to(graph, "transe", epochs=epochs), SOFTMAX),
    ):

        def report(task: str, done: int, total: int, loss: str = settings.loss) -> None:
            progress(f"{loss.capitalize()} loss: {task.lower()}", done, total)

        training = GraphTraining(graph, words, settings).run(report)
        rows += not_comparable(_ranking_rows(training, prefix), unlike)
        rows += not_comparable(_linearity_rows(training, prefix, name), other_vectors or unlike)
    shared = measured_row("wordnet", "words", len(training.study(0)), f"With {name}. {SYNSET_RULE}")
    return rows + not_comparable([shared], other_vectors)


def _ranking_rows(training: GraphTraining, prefix: str) -> list[Row]:
    settings, quality = training.settings, training.history[-1]
    how = f"Filtered ranks of the tail. TransE, {settings.loss} loss, {settings.epochs} epochs."
    how = " ".join([how, *training.parts.notes])
    keys = ("hits1", "hits3", "hits10", "mrr", "mean_rank")
    return [measured_row("wordnet", prefix + key, quality[key], how) for key in keys]


def _linearity_rows(training: GraphTraining, prefix: str, vectors: str) -> list[Row]:
    linearity, matching = training.linearity(training.settings.epochs), f"With {vectors}. {SYNSET_RULE}"
    others = {
        "rho1_shuffled": linearity.null_mean[0],
        "rho1_held_out": linearity.held_out[0],
        "rho1_p": linearity.p_values[0],
    }
    return [
        measured_row("wordnet", f"{prefix}rho1", linearity.correlations[0], matching, curves(linearity)),
        *(measured_row("wordnet", prefix + name, value, matching) for name, value in others.items()),
    ]
