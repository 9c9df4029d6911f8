"""The analysis of one study under one set of settings: its exact statistics, and the shuffles drawn so far."""

import copy
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from composcope.analysis.additivity import GRAM_ROWS, AdditiveScorer, query_rows
from composcope.analysis.arrays import Array
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.design import DesignMatrix, copy_sets, design_of_wholes, make_design, recurs
from composcope.analysis.failures.residuals import Residuals
from composcope.analysis.linearity.cca import (
    CcaShuffles,
    HeldOutCca,
    Variates,
    fit_cca,
    held_out_correlations,
    variates,
)
from composcope.analysis.models.base import HeldOut, Scope, affordable_rows
from composcope.analysis.models.catalogue import FUNCTIONS, MODELS
from composcope.analysis.models.least_squares import LeastSquaresHeldOut, held_out_weights
from composcope.analysis.models.ridge import RidgeFit
from composcope.analysis.parallel import run_parallel
from composcope.analysis.parts import WORDS, Parts
from composcope.analysis.preprocessing import Preprocessing
from composcope.analysis.shuffles import Shuffler, Stream, UnitShuffler
from composcope.cache import Cache
from composcope.errors import InputError, format_names, pluralise
from composcope.evaluation import warnings
from composcope.evaluation.dependence import dependence_of
from composcope.settings import Settings
from composcope.study import Entities, Study
from composcope.study.filters import FOUND_COLUMN
from composcope.study.marked import contexts

MAX_WHOLES = 20_000  # for functions with matrices
MIN_ENTITIES = 6
MIN_COMBINATIONS = 3
LARGEST_BATCH, BATCH_SECONDS = 400, 1.0
VALUES_AT_ONCE = 1 << 19  # keeps the working arrays of a batch in the processor's cache

T = TypeVar("T")
Nulls = dict[str, Array]  # "correlations", "stepwise", "plain.<score>" and "matched.<score>", by shuffle


class Run:
    """Computes once everything that does not depend on the number of shuffles. Threads may share a Run."""

    def __init__(self, study: Study, settings: Settings) -> None:
        self.study, self.settings = study, settings
        self.attributes = AttributeRows.standardised(study.matrix)
        require_enough(study, self.attributes)
        _require_variation(study)
        self.preprocessing = Preprocessing.of(
            study.embeddings, standardise=settings.standardise, centre=settings.centre, unit_length=settings.unit_length
        )
        self.embeddings = self.preprocessing.apply(study.embeddings)
        # Words in context are duplicates only if their sentences match too.
        texts = study.texts if (sentences := contexts(study)) is None else sentences
        self.copies = copy_sets(study.embeddings, None if texts is None else _text_codes(texts))
        self.dependence = dependence_of(study, self.attributes, self.copies)
        self._blocks = _block_codes(study, settings.blocks)
        self.warnings = [*study.notes, *warnings.about_data(study, self.embeddings, self.dependence)]

        self.cca = fit_cca(self.attributes, self.embeddings, reduction=settings.reduction, seed=settings.seed)
        self.components = min(settings.components, len(self.cca.correlations))
        self.cca_shuffles = CcaShuffles(self.cca, self.attributes, self.components)
        self.warnings += warnings.about_linearity(self.cca, len(study))

        self.design = make_design(self.attributes, self.embeddings, self._blocks, group=settings.group)
        self._notes = tuple(self.warnings)
        self._fits = Cache()  # shared with the runs for other seeds
        self._start_seed()
        self._start_scoring()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def with_settings(self, settings: Settings) -> "Run":
        """Return a run for other settings with the same `fit_key`. It shares the CCA and all other unaffected work."""
        run = copy.copy(self)
        run.settings = settings
        if settings.seed != self.settings.seed:
            run._start_seed()
            run._start_scoring()
        elif settings.k != self.settings.k:
            run._inherited = max(self.nulls, self._inherited, key=lambda nulls: len(nulls.get("stepwise", ())))
            run._start_scoring()
        return run

    def _start_seed(self) -> None:
        kinds, seed = self.design.combination_of, self.settings.seed
        row_kinds = None if self.design.is_grouped else kinds[kinds >= 0]
        self.entities: Shuffler | UnitShuffler = Shuffler(self._blocks, seed, Stream.ENTITIES, kinds)
        if recurs(self.dependence.units):
            self.entities = UnitShuffler(self.dependence.units, self._blocks, seed, kinds)
        self.plain = Shuffler(self.design.blocks, seed, Stream.COMBINATIONS, row_kinds)
        self.matched = Shuffler(self.design.size_strata, seed, Stream.MATCHED, row_kinds)
        self._sizes_differ = len(np.unique(self.matched.strata)) > len(np.unique(self.plain.strata))
        self._inherited: Nulls = {}  # the shuffles of a run with another k
        self.memo = Cache()  # shared with the runs for other values of k

    def _start_scoring(self) -> None:
        self.warnings = list(self._notes)
        self.untestable = ""  # why additivity cannot be tested; empty if it can
        self._scorer = self._make_scorer()
        self.warnings += self._about_rearrangements()

        self.nulls: Nulls = {}
        self._seconds_per_shuffle: float | None = None  # measured on the latest batch
        self._lock = threading.Lock()

    @property
    def is_testable(self) -> bool:
        return not self.untestable

    def testable(self) -> "Run":
        if self.untestable:
            raise InputError(self.untestable)
        return self

    @property
    def scorer(self) -> AdditiveScorer:
        if self._scorer is None:
            raise InputError(self.untestable)
        return self._scorer

    @property
    def shuffles(self) -> int:
        return len(self.nulls.get("stepwise", ()))

    def seconds_left(self, total: int) -> float | None:
        return None if self._seconds_per_shuffle is None else self._seconds_per_shuffle * max(total - self.shuffles, 0)

    def shuffle(self, total: int, threads: int | None = None) -> Iterator[int]:
        """Draw shuffles until there are `total`, and yield their number after each batch."""
        while self.shuffles < total:
            with self._lock:
                start = self.shuffles
                # Start with small batches, so that a first result shows quickly. Large studies never use big ones.
                size = min(max(19, start + 1), LARGEST_BATCH, max(1, (1 << 30) // self.embeddings.size))
                size = (
                    min(size, max(4, int(BATCH_SECONDS / self._seconds_per_shuffle)))
                    if self._seconds_per_shuffle
                    else size
                )
                if start < total:
                    began, stop = time.perf_counter(), min(start + size, total)
                    batch = self._batch(start, stop, threads)
                    self._seconds_per_shuffle = (time.perf_counter() - began) / (stop - start)
                    old = self.nulls
                    self.nulls = {key: np.concatenate([old[key], new]) if old else new for key, new in batch.items()}
            yield min(self.shuffles, total)

    @property
    def held_out(self) -> HeldOutCca:
        def make() -> HeldOutCca:
            return held_out_correlations(self.cca, self.dependence.units, self.components)

        return self._fits.get("held-out correlations", make)

    def shared(self, name: Hashable, make: Callable[[], T]) -> T:
        """Compute a value once, and share it with the runs for other seeds and other values of k."""
        return self._fits.get(name, make)

    @property
    def sampled_memo(self) -> Cache:
        """Return the cache for values that use the seed only to sample a large study. A small study shares them."""
        return self._fits if len(self.study) <= GRAM_ROWS else self.memo

    @property
    def attribute_variates(self) -> Variates:
        return self._fits.get("attributes", lambda: variates(self.cca.attributes, None, self.components))

    @property
    def embedding_variates(self) -> Variates:
        return self._fits.get("embeddings", lambda: variates(self.cca.embeddings, self.embeddings, self.components))

    @property
    def least_squares(self) -> LeastSquaresHeldOut:
        return self._fits.get("least squares", lambda: LeastSquaresHeldOut(self.scorer.weights, self.design.vectors))

    @property
    def tuned(self) -> RidgeFit:
        fit = self.held_out_by("tuned")
        assert isinstance(fit, RidgeFit)
        return fit

    @property
    def effects(self) -> Array:
        """Return each attribute's vector in the tuned ridge model, whose intercept holds what all entities share.

        If every row has exactly one value of a column, the penalty makes that column's vectors sum to zero.
        """
        vectors = self.tuned.attribute_vectors
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.where(lengths > 1e-9 * lengths.max(), vectors, 0)  # a constant attribute's is rounding error

    @property
    def wholes(self) -> tuple[DesignMatrix, Parts]:
        """Return the design that functions of the parts predict, and the parts of its rows."""
        if (parts := self.study.parts) is None:
            raise InputError(f"{self.study.name} has no parts. Name the columns that hold them, or use its words.")

        def make() -> tuple[DesignMatrix, Parts]:
            prepared = replace(parts, vectors=self.preprocessing.apply(parts.vectors))
            return design_of_wholes(prepared, self.attributes, self.embeddings, self.study.labels)

        return self._fits.get("wholes", make)

    def held_out_by(self, name: str) -> HeldOut:
        """Return the leave-one-out predictions of a model (for the design's rows) or a function (for the wholes)."""

        def make() -> HeldOut:
            if name in FUNCTIONS:
                return FUNCTIONS[name].held_out(self.wholes[1], self.wholes[0].vectors)
            return MODELS[name].held_out(self.testable().design.attributes, self.design.vectors)

        return self.least_squares if name == "additive" else self._fits.get(("held out", name), make)

    @property
    def residual_models(self) -> list[str]:
        """List the models that can predict every row of this study, starting with the default."""
        names = [
            name for name, model in MODELS.items() if affordable_rows(model.scope, self.design.rows) == self.design.rows
        ]
        names = names if self.is_testable else []
        if self.study.parts is not None and self.wholes[0].combinations >= MIN_COMBINATIONS:
            design, parts = self.wholes
            usable = (name for name, each in FUNCTIONS.items() if each.suits(parts))
            names += [name for name in usable if FUNCTIONS[name].scope is Scope.EVERY_ROW or design.rows <= MAX_WHOLES]
        default = "weighted" if "weighted" in names and not self._has_labels_to_add else "tuned"
        return sorted(names, key=lambda name: name != default)

    @property
    def _has_labels_to_add(self) -> bool:
        """Return whether the study has attributes besides its words, from which nearly every row can be composed."""
        if not self.is_testable or set(self.study.attribute_columns) - {FOUND_COLUMN} == {WORDS}:
            return False
        return bool(np.mean(self.scorer.weights.leverage == 1) < warnings.MANY_LACKING)

    @property
    def residual_model(self) -> str | None:
        """Name the model whose residuals are analysed as failures. Return None if no model can predict the rows."""
        names, asked = self._fits.get("residual models", lambda: self.residual_models), self.settings.residuals_of
        if asked in FUNCTIONS and self.study.parts is not None and "weighted" not in names:
            asked = None  # a saved study must still open; a warning explains that nothing can be composed
        if asked is not None and asked not in names:
            remedy = f"Choose from {format_names(names, 20)}." if names else self.untestable
            raise InputError(f"'{asked}' cannot predict every row of {self.study.name}. {remedy}")
        return asked or next(iter(names), None)

    @property
    def residuals(self) -> Residuals:
        name = self.residual_model or "tuned"
        design, parts = self.wholes if name in FUNCTIONS else (self.design, None)
        queries = query_rows(design.rows, self.settings.seed)

        def make() -> Residuals:
            lengths = None if parts is None else parts.sizes
            return Residuals(design, self.held_out_by(name), self.embeddings, queries, lengths)

        return self.sampled_memo.get(("residuals", name), make)

    def _make_scorer(self) -> AdditiveScorer | None:
        weights = held_out_weights(self.design.attributes)
        if self.design.rows < MIN_COMBINATIONS:
            reason = f"only {pluralise(self.design.rows, 'row has', 'rows have')} any attribute"
        elif not weights.can_compose.any():
            reason = (
                "no two combinations share an attribute, as with a single categorical column, "
                "so there is nothing to compose one from"
            )
        else:
            scorer = AdditiveScorer(weights, self.design.vectors, k=self.settings.k, seed=self.settings.seed)
            self.warnings += warnings.about_additivity(self.design, weights, len(scorer.queries), self.settings.k)
            if np.isnan(scorer.real["r2"]):
                self.warnings.append("R2 is undefined: every combination has the same mean vector.")
            return scorer
        self.untestable = f"Additivity cannot be tested: {reason}. Add a second kind of attribute."
        self.warnings.append(self.untestable)
        return None

    def _about_rearrangements(self) -> Iterator[str]:
        tests: dict[str, Shuffler | UnitShuffler] = {"the correlations": self.entities}
        if self.is_testable:
            tests |= {"the additive scores": self.matched}
        if stuck := [name for name, shuffler in tests.items() if not shuffler.can_reach_alpha]:
            yield (
                f"Too few rearrangements exist for {' or '.join(stuck)} to reach p = 0.05, however strong the "
                "effect. Add combinations, or use larger blocks."
            )

    def _batch(self, start: int, stop: int, threads: int | None) -> Nulls:
        def linear(orders: Array) -> Nulls:
            return dict(zip(("correlations", "stepwise"), self.cca_shuffles.statistics(orders), strict=True))

        batch: Nulls = {}
        # For each prefix of the keys in Nulls: the scoring function, the shuffler, and the cost of one shuffle.
        tests: dict[str, tuple[Callable[[Array], Nulls], Shuffler | UnitShuffler, int]] = {}
        if stop <= len(self._inherited.get("stepwise", ())):
            batch = {key: self._inherited[key][start:stop] for key in ("correlations", "stepwise")}
        else:
            tests[""] = linear, self.entities, self.cca_shuffles.values_per_shuffle
        if (scorer := self._scorer) is not None:
            tests["plain."] = scorer.scores, self.plain, scorer.values_per_shuffle
            if self._sizes_differ:
                tests["matched."] = scorer.scores, self.matched, scorer.values_per_shuffle
        jobs = []
        for prefix, (score, shuffler, cost) in tests.items():
            step = max(1, VALUES_AT_ONCE // cost)
            jobs += [
                partial(_score_shuffles, prefix, score, shuffler, at, min(at + step, stop))
                for at in range(start, stop, step)
            ]
        pieces = run_parallel(jobs, threads)
        for key in dict.fromkeys(key for piece in pieces for key in piece):
            batch[key] = np.concatenate([piece[key] for piece in pieces if key in piece])
        plain = {key.replace("plain.", "matched."): values for key, values in batch.items() if key.startswith("plain.")}
        return plain | batch


def _score_shuffles(
    prefix: str, score: Callable[[Array], Nulls], shuffler: Shuffler | UnitShuffler, start: int, stop: int
) -> Nulls:
    return {prefix + key: values for key, values in score(shuffler.draw(start, stop)).items()}


def require_enough(study: Entities, attributes: AttributeRows) -> None:
    if len(study) < MIN_ENTITIES:
        raise InputError(
            f"Too few rows: there {'is' if len(study) == 1 else 'are'} only "
            f"{pluralise(len(study), 'entity', 'entities')}. Give at least {MIN_ENTITIES}, or loosen the filter."
        )
    kinds = len(attributes.distinct()[0])
    if kinds < MIN_COMBINATIONS:
        raise InputError(
            f"The attributes {format_names(study.attribute_names)} form only {pluralise(kinds, 'combination')}. "
            f"At least {MIN_COMBINATIONS} are needed: use more attributes, or entities that differ in them."
        )


def _require_variation(study: Study) -> None:
    if not np.ptp(study.embeddings, axis=0).any():
        raise InputError(
            "The embeddings are constant: every entity has the same vector, so there is nothing to explain. "
            "Check that the export wrote each entity's own vector."
        )


def _text_codes(texts: Array) -> Array:
    """Give each distinct text a code. Each empty text gets its own, so that they do not count as duplicates."""
    codes: dict[object, int] = {}
    return np.array([codes.setdefault(text or i, len(codes)) for i, text in enumerate(texts)])


def _block_codes(study: Study, column: str | None) -> Array:
    if column is None:
        return np.zeros(len(study), dtype=np.intp)
    if column not in study.columns:
        choices = f"Choose from {format_names(study.columns, 20)}." if study.columns else "Add it to the attributes."
        raise InputError(f"There is no column '{column}' to take blocks from. {choices}")
    return np.unique(study.columns[column], return_inverse=True)[1]
