"""The sentences, tables and JSON that summarise a syntax result."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.scoring import PairedDifference
from composcope.errors import decimal, pluralise
from composcope.training.syntax.result import SyntaxEvaluation
from composcope.training.syntax.settings import CONTROLS, PUBLISHED, model_and_ablation, title

VERBS = {"better": "beats", "worse": "does not beat", "undecided": "does not clearly beat"}
COMPARED_CONTROLS = ("bag_ridge", "tree_ridge_flat", "tree_ridge_tags", "tree_ridge_wrong")
COLUMNS = {name: title(name) for name in PUBLISHED} | {
    "linear_mean": "From average",
    "tree_ridge": "Tree ridge",
    "tree_ridge_wrong": "Wrong trees",
    "bag_ridge": "Bag ridge",
    "mean": "Mean",
}


def format_gap(gap: PairedDifference) -> str:
    return f"{gap.value:+.3f}, 95% interval {gap.low:+.3f} to {gap.high:+.3f}".replace("-", "−")


def answer(result: SyntaxEvaluation) -> str:
    best = result.best_tree
    return (
        f"{title(best)}, the best tree model, has an error of {result.score(best):.3f} on "
        f"{len(result.test):,} unseen phrases and {VERBS[result.gap(best, 'bag_ridge').outcome]} the bag-of-words "
        f"ridge ({result.score('bag_ridge'):.3f}); guessing the mean gives {result.score('mean'):.3f}."
        f"{_caution(result)}"
    )


def _caution(result: SyntaxEvaluation) -> str:
    sentences = pluralise(len(set(result.sentences)), "sentence")
    caution = f" Caution: the test phrases come from only {sentences}, too few to trust this comparison. Test on more."
    return caution if result.has_few_sentences else ""


def run_title(result: SyntaxEvaluation) -> str:
    return f"{result.teacher_label} on {_trees(result)}"


def _trees(result: SyntaxEvaluation) -> str:
    return f"{result.source} (dependencies)" if result.has_dependencies else result.source


def inputs(result: SyntaxEvaluation) -> str:
    """Say which trees, teacher and settings the run used."""
    sizes, schedule = result.sizes, result.schedule
    rates = " or ".join(map(decimal, schedule.tried_rates))
    length = f"{'up to ' if schedule.patience else ''}{pluralise(schedule.epochs, 'epoch')}"
    seeds = f", averaged over {schedule.seeds} seeds" if schedule.seeds > 1 else ""
    networks = f" Networks: {length} at a rate of {rates}{seeds}."
    parsed = f", parsed by {result.parser}" if result.parser else ""
    return (
        f"Trees: {_trees(result)}{parsed}. Teacher: {result.teacher_label}. {sizes['modules']:,} modules; "
        f"{sizes['train']:,} phrases train, {sizes['validation']:,} choose the settings and {sizes['test']:,} test. "
        f"Heights {', '.join(map(str, result.selection.heights))}; seed {result.selection.seed}."
        f"{networks if schedule.networks else ''}"
    )


def gaps(result: SyntaxEvaluation) -> pd.DataFrame:
    """Compare the best tree model with each control. The ablated ones show how much of its lead is due to syntax."""
    rows = [(title(control), *asdict(result.gap(result.best_tree, control)).values()) for control in COMPARED_CONTROLS]
    return pd.DataFrame(rows, columns=["Against", "Difference", "95% from", "to"])


def model_table(result: SyntaxEvaluation) -> pd.DataFrame:
    rows = [
        (title(name), result.score(name), result.r2(name), result.score(name, "validation"), fit.epoch)
        for name, fit in result.fits.items()
    ]
    return pd.DataFrame(rows, columns=["Model", "Score", "R²", "Validation", "Epoch"]).astype({"Epoch": "Int64"})


def seed_table(result: SyntaxEvaluation) -> pd.DataFrame:
    """Tabulate each network's chosen rate and epochs, and its test scores over the seeds. Empty without tuning."""
    rows = [
        (
            title(name),
            decimal(fit.rate),
            ", ".join(str(epoch) for epoch, _ in fit.seeds),
            result.score(name),
            min(result.seed_scores(name)),
            max(result.seed_scores(name)),
            VERBS[result.gap(name, "mean").outcome].capitalize(),
        )
        for name, fit in result.fits.items()
        if fit.rate is not None and len(fit.trials) * len(fit.seeds) > 1
    ]
    return pd.DataFrame(rows, columns=["Network", "Rate", "Epochs", "Score", "Lowest", "Highest", "Against the mean"])


def teacher_table(results: Iterable[SyntaxEvaluation], published: dict[str, dict[str, float]]) -> pd.DataFrame:
    """Tabulate scores with a row for each teacher and a column for each model, followed by the published ones."""
    rows = [
        {"Teacher": result.teacher_label, "Trees": _trees(result)}
        | {column: result.score(name) if name in result.fits else np.nan for name, column in COLUMNS.items()}
        for result in results
    ]
    rows += [
        {"Teacher": teacher, "Trees": "As published"} | {title(name): score for name, score in scores.items()}
        for teacher, scores in published.items()
    ]
    return pd.DataFrame(rows)


def residuals(result: SyntaxEvaluation) -> pd.DataFrame:
    """Tabulate the test phrases, worst first. The index is the position in `result.test`."""
    errors = result.fits[result.explained].errors["test"]
    table = pd.DataFrame(
        {
            "id": [f"s{source + 1}-p{position + 1}" for position, source in enumerate(result.sentences)],
            "text": [tree.text for tree in result.test],
            "score": errors / result.scale,
            "bag_ridge_score": result.fits["bag_ridge"].errors["test"] / result.scale,
            "cosine": result.cosines,
            "l2": np.sqrt(errors * len(result.model.intercept)),
            "rank": result.ranks,
            "surprise": errors / (errors.mean() or 1),
            "rule": [tree.rule for tree in result.test],
            "height": [tree.height for tree in result.test],
            "tree": list(map(str, result.test)),
        }
    )
    return table.sort_values("score", ascending=False, kind="stable")


def rule_table(result: SyntaxEvaluation) -> pd.DataFrame:
    """Tabulate, for each production or relation, the mean score of the test phrases that use it, worst first."""
    table = residuals(result)
    table["rule"] = [sorted({node.rule for node in result.test[i].nodes() if node.children}) for i in table.index]
    by_rule = table.explode("rule").groupby("rule")
    scores = by_rule.agg(
        phrases=("score", "size"), score=("score", "mean"), bag=("bag_ridge_score", "mean"), worst=("text", "first")
    )
    return scores.sort_values("score", ascending=False, kind="stable").reset_index()


def transfer_table(result: SyntaxEvaluation) -> pd.DataFrame:
    rows = [
        (kind.capitalize(), each["phrases"], each["module"] / result.scale, each["average"] / result.scale)
        for kind, each in result.transfer.items()
    ]
    return pd.DataFrame(rows, columns=["First word", "Phrases", "Module", "Plain average"])


def as_dict(result: SyntaxEvaluation) -> dict[str, Any]:
    models = {
        name: {
            "uses_true_trees": name not in CONTROLS and not model_and_ablation(name)[1],
            "score": result.score(name),
            "interval": list(result.interval(name)),
            "r2": result.r2(name),
            "validation": result.score(name, "validation"),
            "epoch": fit.epoch,
            "validation_by_epoch": [error / result.scale for _, error in fit.curve],
            "learning_rate": fit.rate,
            "validation_by_rate": {decimal(rate): error and error / result.scale for rate, error in fit.trials},
            "by_seed": [{"epoch": epoch, "score": error / result.scale} for epoch, error in fit.seeds],
            "minus_mean": asdict(result.gap(name, "mean")),
            "by_height": {str(height): score for height, score in result.by_height(name).items()},
        }
        for name, fit in result.fits.items()
    }
    return {
        "format": 1,
        "source": result.source,
        "formalism": "dependencies" if result.has_dependencies else "constituents",
        "parser": result.parser or None,
        "teacher": result.teacher,
        "settings": asdict(result.selection) | asdict(result.schedule),
        "sizes": result.sizes,
        "scale": result.scale,
        "answer": answer(result),
        "best_tree": result.best_tree,
        "best_tree_minus": {control: asdict(result.gap(result.best_tree, control)) for control in COMPARED_CONTROLS},
        "models": models,
        "transfer": result.transfer,
        "warnings": result.notes,
    }
