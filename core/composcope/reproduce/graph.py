"""Users of MovieLens 1M, embedded from their ratings alone."""

from collections.abc import Iterator

from composcope.api import analyze
from composcope.progress import Progress
from composcope.reproduce.rows import Row, beside_paper
from composcope.training.graphs.datasets import movielens
from composcope.training.graphs.names import MODEL_NAMES, Model
from composcope.training.graphs.run import GraphTraining
from composcope.training.graphs.settings import suited_to

MODELS: tuple[Model, ...] = ("transe", "distmult")
SHUFFLES = 99


def run(progress: Progress, *, download: bool, epochs: int | None = None) -> list[Row]:
    graph, users = movielens("ml-1m", download=download, progress=progress)
    rows = []
    for model in MODELS:

        def report(task: str, done: int, total: int, name: str = MODEL_NAMES[model]) -> None:
            progress(f"{name}: {task.lower()}", done, total)

        training = GraphTraining(graph, users, suited_to(graph, model, epochs=epochs)).run(report)
        rows += [beside_paper("graph", f"{model}.{name}", value, note) for name, value, note in _measured(training)]
    return rows


def _measured(training: GraphTraining) -> Iterator[tuple[str, float, str]]:
    last, early = training.settings.epochs, training.early_epoch
    length = f"After {last} epochs; the paper trains for 300, and prints one set of figures for both models."
    yield from ((key, training.history[-1][key], length) for key in ("rmse", "hits1", "hits3", "mrr", "mean_rank"))

    late = training.linearity(last)
    first, attributes = late.correlations[0], "With 30 attributes: gender, age and occupation."
    yield "rho1", first, attributes
    yield "rho1_shuffled", late.null_mean[0], attributes
    yield "rho1_over_shuffled", first / late.null_mean[0], attributes
    ratio = f"Epoch {last} over epoch {early}; the paper compares 300 with 5. It depends on how fast training starts."
    yield "late_over_early", first / training.linearity(early).correlations[0], ratio
    yield "late_over_untrained", first / training.linearity(0).correlations[0], f"Epoch {last} over epoch 0."

    scores = analyze(training.study(last, additive=True), permutations=SHUFFLES, k=1).additivity
    groups = "Over the 14 groups of gender by age, each held out once."
    yield "cosine", scores["cosine"].value, groups
    yield "cosine_shuffled", scores["cosine"].null_mean, groups
    yield "cosine_p", scores["cosine"].p_value, groups
    yield "additive_hits1", scores["hits"].value, groups
    yield (
        "fit_residual",
        scores["fit_residual"].value,
        "It grows with the vectors' length, which the paper does not give.",
    )
