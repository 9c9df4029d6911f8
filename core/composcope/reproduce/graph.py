"""The first paper's experiment on MovieLens 1M, whose users are embedded from their ratings alone."""

from collections.abc import Iterable, Iterator, Mapping

from composcope.api import analyze
from composcope.progress import Progress
from composcope.reproduce.rows import SHUFFLED, Row, curves, measured_row, not_comparable
from composcope.training.graphs.datasets import movielens
from composcope.training.graphs.names import MODEL_NAMES, Model
from composcope.training.graphs.run import GraphTraining
from composcope.training.graphs.settings import suited_to

MODELS: tuple[Model, ...] = ("transe", "distmult")
SHUFFLES, PAPERS_EPOCHS, MAX_WEIGHTS = 99, 300, 12
RATINGS = 1_000_209
UNSCALED = "The L2 loss grows with the vectors' length, which the paper does not give."


def run(progress: Progress, *, download: bool, epochs: int | None = None) -> list[Row]:
    graph, users = movielens("ml-1m", download=download, progress=progress)
    rows, other_data = [], ""
    if len(graph.triples) != RATINGS:
        other_data = f"The file has {len(graph.triples):,} ratings, and MovieLens 1M has {RATINGS:,}."
    for model in MODELS:

        def report(task: str, done: int, total: int, name: str = MODEL_NAMES[model]) -> None:
            progress(f"{name}: {task.lower()}", done, total)

        training = GraphTraining(graph, users, suited_to(graph, model, epochs=epochs)).run(report)
        rows += not_comparable(_measured(training), other_data or epochs_note(training.settings.epochs))
    return rows


def epochs_note(epochs: int) -> str:
    """Say why a run is not comparable if it trained for a different number of epochs than the paper's."""
    return "" if epochs == PAPERS_EPOCHS else f"Training ended at epoch {epochs}, and the paper's at {PAPERS_EPOCHS}."


def _measured(training: GraphTraining) -> Iterator[Row]:
    def row(name: str, value: float, note: str, series: Mapping[str, Iterable[float]] | None = None) -> Row:
        return measured_row("graph", f"{training.settings.model}.{name}", value, note, series)

    last, early = training.settings.epochs, training.early_epoch
    both = "The paper prints one set of figures for both models."
    yield from (row(key, training.history[-1][key], both) for key in ("rmse", "hits1", "hits3", "mrr", "mean_rank"))

    late, at_first = training.linearity(last), training.linearity(early).correlations
    first, attributes = late.correlations[0], "With 30 attributes: gender, age and occupation."
    yield row("rho1", first, attributes, curves(late))
    yield row("rho1_shuffled", late.null_mean[0], attributes)
    yield row("rho1_over_shuffled", first / late.null_mean[0], attributes)
    ratio = f"Epoch {last} over epoch {early}; the paper compares 300 with 5. It depends on how fast training starts."
    yield row("late_over_early", first / at_first[0], ratio, curves(late) | {f"Epoch {early}": at_first})
    yield row("late_over_untrained", first / training.linearity(0).correlations[0], f"Epoch {last} over epoch 0.")

    if training.settings.model == "distmult":
        yield row("rho2", late.correlations[1], attributes, _largest_weights(training))

    scores = analyze(training.study(last, additive=True), permutations=SHUFFLES, k=1).additivity
    cosine, hits, residual = scores["cosine"], scores["hits"], scores["fit_residual"]
    groups = "Over the 14 groups of gender by age, each held out once."
    yield row("cosine", cosine.value, groups, {SHUFFLED: cosine.null})
    yield row("cosine_shuffled", cosine.null_mean, groups)
    yield row("cosine_p", cosine.p_value, groups)
    yield row("additive_hits1", hits.value, groups, {SHUFFLED: hits.null})
    yield from not_comparable([row("fit_residual", residual.value, "", {SHUFFLED: residual.null})], UNSCALED)


def _largest_weights(training: GraphTraining) -> dict[str, list[float]]:
    """Return the largest attribute weights of the second canonical component, as in Figure 7."""
    component = analyze(training.study(training.settings.epochs), permutations=0).component(2)
    weights = component.attributes.set_index("attribute")["weight"]
    largest = weights[weights.abs().nlargest(MAX_WEIGHTS).index].sort_values()
    return {name: [weight] for name, weight in largest.items()}
