"""Syntax modules on the Penn Treebank sample, with the controls that the paper lacks."""

from collections.abc import Iterator

from composcope.encoders.spec import DEFAULT_MODEL, Encoder
from composcope.progress import Progress
from composcope.reproduce.rows import Row, measured_row, not_comparable
from composcope.training.syntax.result import SyntaxEvaluation
from composcope.training.syntax.run import SyntaxRun
from composcope.training.syntax.settings import NAMED, PUBLISHED, Schedule, Selection, networks_named, title
from composcope.training.syntax.sources import treebank
from composcope.training.syntax.summary import COMPARED_CONTROLS, format_gap
from composcope.training.syntax.teachers import EncoderTeacher

TEACHERS = {
    "minilm": DEFAULT_MODEL,
    "bert": "google-bert/bert-base-uncased,pooling=cls",
    "mpnet": "sentence-transformers/all-mpnet-base-v2",
    **{f"gtr-t5-{size}": f"sentence-transformers/gtr-t5-{size}" for size in ("base", "large", "xl")},
}
SAMPLE = "The phrases come from a sample of the Penn Treebank, and are not the paper's own."


def run(
    progress: Progress,
    *,
    download: bool,
    teacher: str = "minilm",
    networks: str = ",".join(Schedule.networks),
    epochs: int = Schedule.epochs,
    batch: int = Schedule.batch,
    phrases: int = Selection.train,
) -> list[Row]:
    encoder = EncoderTeacher(TEACHERS.get(teacher.strip().lower(), teacher))
    held_out = {part: max(5, getattr(Selection, part) * phrases // Selection.train) for part in ("validation", "test")}
    selection = Selection(train=phrases, validation=held_out["validation"], test=held_out["test"])
    schedule = Schedule(networks_named(networks), epochs, batch=batch)
    trees = treebank(download=download, progress=progress)
    result = SyntaxRun(trees, NAMED["treebank"], encoder, selection, schedule).run(progress)
    return [*_score_rows(result), *not_comparable(_published_rows(result, encoder.encoder), SAMPLE)]


def _score_rows(result: SyntaxEvaluation) -> Iterator[Row]:
    best, on_test = result.best_tree, f"{result.teacher_label}, on {len(result.test):,} test phrases."
    yield from (Row(name, None, result.score(name), on_test) for name in result.fits)
    yield Row("best_tree", None, result.score(best), f"{title(best)}, chosen on the validation part.")
    for control in COMPARED_CONTROLS:
        gap = result.gap(best, control)
        yield Row(f"best_tree_minus.{control}", None, gap.value, f"Paired by phrase: {format_gap(gap)}.")
    for name in dict.fromkeys([best, "bag_ridge", "mean"]):
        yield Row(f"r2.{name}", None, result.r2(name), on_test)
    if result.deeper_heights:
        deeper = f"On {len(result.deeper_heights):,} phrases deeper than any in training."
        yield from (Row(f"deeper.{name}", None, result.score(name, "deeper"), deeper) for name in result.fits)


def _published_rows(result: SyntaxEvaluation, encoder: Encoder) -> Iterator[Row]:
    key = next((key for key, name in TEACHERS.items() if Encoder.parse(name) == encoder), "teacher")
    as_published = f"The best validation score in {result.schedule.epochs} epochs, which is what the paper reports."
    for name in PUBLISHED:
        if name in result.fits:
            curve = {title(name): [validation / result.scale for _, validation in result.fits[name].curve]}
            yield measured_row("syntax", f"{key}.{name}", result.score(name, "validation"), as_published, curve)
    sizes, drawn = result.sizes, "Drawn from the treebank's sample, split by sentence. The test part is extra."
    yield measured_row("syntax", "trees", sizes["train"] + sizes["validation"], drawn)
    for name, part in (("training_trees", "train"), ("validation_trees", "validation"), ("modules", "modules")):
        yield measured_row("syntax", name, sizes[part], drawn)
    unscaled = f"With {result.teacher_label}. An MSE grows with the vectors' length, so compare the order only."
    for kind, errors in result.transfer.items():
        yield measured_row("syntax", f"probe.{kind}", errors["module"], unscaled)
        yield Row(f"probe_score.{kind}", None, errors["module"] / result.scale, "The same MSE on the paper's scale.")
