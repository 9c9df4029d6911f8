"""Is the whole the sum of its parts? The verdict, what was analysed, and two example entities."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd

from composcope.encoders.spec import without_owner
from composcope.errors import format_names, pluralise
from composcope.evaluation.diagnosis import by_surprise
from composcope.evaluation.evaluation import Evaluation
from composcope.evaluation.verdict import one_column_rival
from composcope.naming import stored_namer
from composcope.sections.additivity import against_mean
from composcope.sections.base import Section, Tables
from composcope.study.filters import FOUND_MARK
from composcope.study.workspace import versions

VERDICT_TITLE = "Verdict"
CANDIDATES = 25  # around the median surprise
TERMS = {
    "Entity": "A sentence, word or other thing, with its vector (the embedding) and its attributes.",
    "Combination": "A set of attributes that some entities have. Their vectors are averaged, unless grouping is off.",
    "Shuffled": "The same score once vectors are dealt out at random: what chance gives. "
    "The free shuffle, that of Guo et al., swaps any two combinations.",
    "p": "The share of all pairings tried, the real one included, that score at least as well as the real one. It "
    "swaps only combinations with about as many entities. The free shuffle's p swaps any, and is too small if sizes "
    "differ.",
    "Held out": "Scored on entities or combinations that took no part in the fit.",
    "Canonical correlation": "How closely the best mix of attributes follows the best mix of dimensions. "
    "Each later component is the best that is left.",
    "R²": "The share of the differences between vectors that a prediction explains. "
    "1 is perfect, 0 is guessing the mean, and below 0 is worse than that.",
    "Cosine": "How nearly two vectors point the same way. Anything that all vectors share raises it.",
    "Hits@k, MRR": "How often the true vector is among the k nearest to its prediction; the mean of 1 over its rank.",
    "L2, fit residual": "The mean squared held-out error; the length of all the errors when nothing is held out.",
    "Plain sum": "One vector for each attribute, fitted by least squares and added up, as in Guo et al.",
    "Ridge sum": "The same sum with a shared offset and a penalty on long vectors, which steadies rare attributes.",
    "Tuned sum": "The ridge sum with the penalty that gives the least held-out error. "
    "The verdict and its R² rest on this sum.",
    "Share of the variance": "How much of the differences between combinations a column, or a pair of columns, "
    "explains, less what noise would seem to. It is fitted on all combinations, so it runs higher than R².",
    "Interactions": "What a pair of attributes adds beyond its sum, as a share of the variance. They can be told from "
    "noise only where a pair recurs in several combinations, or a combination has several entities.",
    "Can be composed": "Said of a row whose sum the others determine. One with an attribute of its own cannot be.",
    "Standardise": "Give every dimension mean 0 and the same spread, so that a few large ones cannot rule the scores.",
    "Ceiling": "The best score possible, given that a combination's entities differ among themselves.",
}
MAX_NAMED = 20


class Verdict(Section):
    def to_dict(self) -> dict[str, Any]:
        result, run = self.result, self.result.run
        data = {
            "entities": len(run.study),
            "dimensions": run.embeddings.shape[1],
            "attributes": run.attributes.shape[1],
            "combinations": run.design.combinations,
            "attribute_rank": run.cca.attributes.rank,
            "embedding_rank": run.cca.embeddings.rank,
            "cca_dimensions": run.cca.embeddings.dimensions,
            "rows": run.design.rows,
            "leverage_one": np.count_nonzero(run.least_squares.leverage == 1) if result.is_testable else None,
        }
        settings = asdict(result.settings) | {"permutations": result.permutations} | result.workspace.filter.keywords()
        return {"data": data, "settings": settings, "verdict": [asdict(finding) for finding in result.verdict]}

    def summary(self, *, full: bool) -> dict[str, pd.DataFrame]:
        return {VERDICT_TITLE: pd.DataFrame(self.result.verdict).rename(columns=str.capitalize)}

    def tables(self) -> Tables:
        return {"verdict": lambda: pd.DataFrame(self.result.verdict)}

    def methods(self) -> Iterator[str]:
        result, study, settings = self.result, self.result.study, self.result.settings
        preprocessing = {
            "standardised in each dimension": settings.standardise,
            "centred": settings.centre,
            "scaled to unit length": settings.unit_length,
        }
        steps = " and then ".join(name for name, is_on in preprocessing.items() if is_on) or "without preprocessing"
        kind, width = "image embeddings" if study.is_of_images else "embeddings", study.embeddings.shape[1]
        yield (
            f"We analysed {len(study):,} {kind} of {pluralise(width, 'dimension')} ({steps}) "
            f"against {pluralise(len(study.attribute_names), 'attribute')}, using Composcope "
            f"{versions()['composcope']}, which implements the two-step test of Guo et al."
        )
        yield from filter_sentences(result)
        within = f" within values of '{settings.blocks}'" if settings.blocks else ""
        yield (
            f"P-values are (b + 1) / (B + 1) for B = {pluralise(result.permutations, 'shuffle')}{within}, with seed "
            f"{settings.seed}; the verdict uses shuffles among combinations of like size."
        )


def headline(result: Evaluation) -> str:
    """Return the first line of the summary, which says what was analysed."""
    size = f"{result.study.name}: {describe_size(result)}; {pluralise(result.permutations, 'shuffle')}"
    return f"{size}. {' '.join(sentences)}" if (sentences := filter_sentences(result)) else size


@dataclass(frozen=True)
class Example:
    id: str
    text: str
    detail: str


def typical_example(result: Evaluation) -> Example:
    """Pick a short entity of about median surprise, with two attributes or more if possible."""
    study, ranked = result.study, by_surprise(result.run)
    start = max(len(ranked) - CANDIDATES, 0) // 2
    candidates = ranked[start : start + CANDIDATES] if len(ranked) else np.arange(min(len(study), CANDIDATES))
    counts = np.diff(study.matrix.indptr)
    entity = min(candidates.tolist(), key=lambda each: (counts[each] < 2, len(study.labels[each])))
    model, numbers = study.provenance.get("encoder"), pluralise(study.embeddings.shape[1], "number")
    vector = f"{without_owner(model)} turns it into {numbers}" if model else f"Its embedding has {numbers}"
    attributes = shorten(study.describe_attributes(entity), 120, placeholder=" …")
    detail = f"An example, labelled {attributes}. {vector}. Are they the sum of one vector for each label?"
    return _example(result, entity, detail)


def worst_example(result: Evaluation) -> Example | None:
    """Return the entity that the tuned sum misses most, since that is the model that the verdict describes."""
    if not result.is_testable:
        return None
    run = result.run.with_settings(replace(result.settings, residuals_of="tuned"))
    if not len(ranked := by_surprise(run)):
        return None
    detail = f"The worst failure, at {run.residuals.surprise[ranked[0]]:.1f} times the usual error."
    if (namer := stored_namer(result.study)) is not None:
        (name,) = namer.names([ranked[0]])
        detail += f" The model adds something like “{name}”." if name else " No word describes it."
    return _example(result, ranked[0], detail)


def _example(result: Evaluation, entity: int, detail: str) -> Example:
    label = str(result.study.labels[entity])
    return Example(result.study.ids[entity], label if len(label) <= 120 else f"{label[:119]}…", detail)


def answer(result: Evaluation) -> str:
    """Give the verdict in one or two sentences."""
    _, chance, mean, neighbour, interactions = (finding.answer for finding in result.verdict)
    size = f"{result.study.name} ({describe_size(result)})"
    if not result.is_testable:
        return f"{size} cannot be tested for sums."
    if (result.run.scorer.weights.leverage == 1).all():
        return f"In {size}, no row can be composed from the others, so it is unclear whether attributes add up."
    if mean != "yes":
        return f"In {size}, adding up attributes is {against_mean(result)} guessing the mean.{_composable(result)}"
    explained = result.comparison.scores("tuned")["r2"]
    rows = "unseen combinations" if result.design.is_grouped else "held-out entities"
    sentences = [f"In {size}, tuned sums of attributes explain {explained:.0%} of how {rows} differ."]
    if chance == "no":
        sentences.append("But shuffled vectors do as well.")
    if neighbour != "yes":
        rival = one_column_rival(result.run, result.comparison)
        simpler = "copying a neighbour" if rival is None else f"“{rival[0]}” alone"
        if rival is None and result.comparison.gap("tuned", "nearest").high < 0:
            sentences.append("Copying a neighbour does better.")
        else:
            sentences.append(f"That is {'no' if neighbour == 'no' else 'not clearly'} better than {simpler}.")
    if interactions == "yes":
        sentences.append(f"Interactions between attributes account for {result.interactions.share:.0%}.")
    return " ".join(sentences) + _composable(result)


def _composable(result: Evaluation) -> str:
    if (scores := result.composable) is None:
        return ""
    rows, r2 = scores.loc["tuned", ["rows", "r2"]]
    return f" Over the {rows:,.0f} of {result.design.rows:,} that can be composed from the others, R² is {r2:z.2f}."


def describe_size(result: Evaluation) -> str:
    run = result.run
    return (
        f"{pluralise(len(run.study), 'entity', 'entities')}, {pluralise(run.embeddings.shape[1], 'dimension')}, "
        f"{pluralise(run.attributes.shape[1], 'attribute')}, {pluralise(run.design.combinations, 'combination')}"
    )


def filter_sentences(result: Evaluation) -> list[str]:
    """Say what the filter and any derived attributes did to the study."""
    whole, chosen, study = result.workspace.study, result.workspace.filter, result.study
    rules, said = [], []
    if chosen.values:
        rules.append(f"whose '{chosen.column}' is {format_names(chosen.values, MAX_NAMED)}")
    if chosen.containing:
        rules.append(f"whose {'id' if whole.texts is None else 'text'} contains '{chosen.containing}'")
    if rules:
        said.append(f"A filter keeps {len(study):,} of the {len(whole):,} entities: those {', and '.join(rules)}.")
    if chosen.attributes:
        action = "keeps only" if chosen.keep_attributes else "leaves out"
        said.append(
            f"A filter {action} {len(chosen.attributes):,} of the {len(whole.attribute_names):,} attributes: "
            f"{format_names(chosen.attributes, MAX_NAMED)}."
        )
    if found := [each.name for each in chosen.found if FOUND_MARK + each.name in study.attribute_names]:
        said.append(
            f"The scores are optimistic, since they use {pluralise(len(found), 'attribute')} found in these data: "
            f"{format_names(found, MAX_NAMED)}."
        )
    return said
