"""One study under one set of settings: the exact statistics, and the shuffles drawn so far."""

import copy
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from composcope.analysis.additivity import AdditiveScorer
from composcope.analysis.arrays import Array, distinct_rows
from composcope.analysis.design import make_design
from composcope.analysis.failures.residuals import Residuals
from composcope.analysis.linearity.cca import Variates, assign_folds, fit_cca, held_out_correlations, variates
from composcope.analysis.linearity.cca_shuffles import CcaShuffles
from composcope.analysis.models.least_squares import LeastSquaresHeldOut, held_out_weights
from composcope.analysis.preprocessing import duplicate_sets, preprocess, standardise
from composcope.analysis.shuffles import Shuffler, Stream
from composcope.errors import InputError, counted, name_some
from composcope.evaluation import warnings
from composcope.evaluation.memo import Memo
from composcope.study import Entities, Study
from composcope.study.settings import Settings

FEWEST_ENTITIES = 6
FEWEST_COMBINATIONS = 3
LARGEST_BATCH = 100
VALUES_AT_ONCE = 1 << 18  # keeps the working arrays of a batch in the processor's cache

Nulls = dict[str, Array]  # "correlations", "stepwise", "plain.<score>" and "matched.<score>", by shuffle


class Run:
    """Everything that does not depend on the number of shuffles is computed once. Safe to share by threads."""

    def __init__(self, study: Study, settings: Settings) -> None:
        self.study, self.settings = study, settings
        self.attributes = standardise(study.attributes)
        require_enough(study, self.attributes)
        _require_variation(study)
        self.embeddings = preprocess(study.embeddings, centre=settings.centre, unit_length=settings.unit_length)
        texts = None if study.texts is None else _text_codes(study.texts)
        self._duplicates = duplicate_sets(study.embeddings, texts)
        blocks = _block_codes(study, settings.blocks)
        self.warnings = [*study.notes, *warnings.about_data(study, self.embeddings, self._duplicates)]

        self.cca = fit_cca(self.attributes, self.embeddings, reduction=settings.reduction, seed=settings.seed)
        self.components = min(settings.components, len(self.cca.correlations))
        self.cca_shuffles = CcaShuffles(self.cca, self.attributes, self.components)
        self.warnings += warnings.about_linearity(self.cca, len(study), settings)

        self.design = make_design(self.attributes, self.embeddings, blocks, group=settings.group)
        kinds = self.design.combination_of
        row_kinds = None if self.design.is_grouped else kinds[kinds >= 0]
        self.entities = Shuffler(blocks, settings.seed, Stream.ENTITIES, kinds)
        self.plain = Shuffler(self.design.blocks, settings.seed, Stream.COMBINATIONS, row_kinds)
        self.matched = Shuffler(self.design.size_strata, settings.seed, Stream.MATCHED, row_kinds)
        self._sizes_differ = len(np.unique(self.matched.strata)) > len(np.unique(self.plain.strata))
        self._notes = tuple(self.warnings)
        self._inherited: Nulls = {}  # the shuffles of a run with another k
        self.memo = Memo()  # shared with the runs for other values of k
        self._start_scoring()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def with_k(self, k: int) -> "Run":
        """The run for another k, which shares the CCA and the memo."""
        twin = copy.copy(self)
        twin.settings, twin.warnings = replace(self.settings, k=k), list(self._notes)
        twin._inherited = max(self.nulls, self._inherited, key=lambda nulls: len(nulls.get("stepwise", ())))
        twin._start_scoring()
        return twin

    def _start_scoring(self) -> None:
        self.untestable = ""  # why there is no additive step, if there is none
        self._scorer = self._make_scorer()
        self.warnings += self._about_rearrangements()

        self.nulls: Nulls = {}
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

    def shuffle(self, total: int) -> Iterator[int]:
        """Draw shuffles until there are `total`, and yield their number after each batch."""
        while self.shuffles < total:
            with self._lock:
                start = self.shuffles
                # Small batches first, so that something can be drawn at once. Large studies keep them small.
                size = min(max(19, start + 1), LARGEST_BATCH, max(1, (1 << 30) // self.embeddings.size))
                if start < total:
                    batch = self._batch(start, min(start + size, total))
                    old = self.nulls
                    self.nulls = {key: np.concatenate([old[key], new]) if old else new for key, new in batch.items()}
            yield min(self.shuffles, total)

    @cached_property
    def held_out(self) -> Array:
        folds = assign_folds(self._duplicates, self.settings.seed)
        return held_out_correlations(self.cca, folds, self.components)

    @cached_property
    def attribute_variates(self) -> Variates:
        return variates(self.cca.attributes, self.attributes, self.components)

    @cached_property
    def embedding_variates(self) -> Variates:
        return variates(self.cca.embeddings, self.embeddings, self.components)

    @property
    def least_squares(self) -> LeastSquaresHeldOut:
        return self.memo.get("least squares", lambda: LeastSquaresHeldOut(self.scorer.weights, self.design.vectors))

    @property
    def residuals(self) -> Residuals:
        return self.memo.get(
            "residuals", lambda: Residuals(self.design, self.least_squares, self.embeddings, self.scorer.queries)
        )

    def _make_scorer(self) -> AdditiveScorer | None:
        weights = held_out_weights(self.design.attributes)
        if self.design.rows < FEWEST_COMBINATIONS:
            reason = f"only {counted(self.design.rows, 'row has', 'rows have')} any attribute"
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
        tests = {"the correlations": self.entities}
        if self.is_testable:
            tests |= {"the additive scores": self.plain}
            tests |= {"p_matched": self.matched} if self._sizes_differ else {}
        if stuck := [name for name, shuffler in tests.items() if not shuffler.can_reach_alpha]:
            yield (
                f"Too few rearrangements exist for {' or '.join(stuck)} to reach p = 0.05, however strong the "
                "effect. Add combinations, or use larger blocks."
            )

    def _batch(self, start: int, stop: int) -> Nulls:
        def linear(orders: Array) -> Nulls:
            return dict(zip(("correlations", "stepwise"), self.cca_shuffles.statistics(orders), strict=True))

        if stop <= len(self._inherited.get("stepwise", ())):
            batch = {key: self._inherited[key][start:stop] for key in ("correlations", "stepwise")}
        else:
            batch = _in_pieces(linear, self.entities, start, stop, self.cca_shuffles.values_per_shuffle)
        if (scorer := self._scorer) is not None:
            plain = matched = _in_pieces(scorer.scores, self.plain, start, stop, scorer.values_per_shuffle)
            if self._sizes_differ:
                matched = _in_pieces(scorer.scores, self.matched, start, stop, scorer.values_per_shuffle)
            batch |= {f"plain.{key}": values for key, values in plain.items()}
            batch |= {f"matched.{key}": values for key, values in matched.items()}
        return batch


def _in_pieces(score: Callable[[Array], Nulls], shuffler: Shuffler, start: int, stop: int, cost: int) -> Nulls:
    step = max(1, VALUES_AT_ONCE // cost)
    pieces = [score(shuffler.draw(first, min(first + step, stop))) for first in range(start, stop, step)]
    return {key: np.concatenate([piece[key] for piece in pieces]) for key in pieces[0]}


def require_enough(study: Entities, attributes: Array) -> None:
    if len(study) < FEWEST_ENTITIES:
        raise InputError(
            f"Too few rows: there {'is' if len(study) == 1 else 'are'} only "
            f"{counted(len(study), 'entity', 'entities')}. Give at least {FEWEST_ENTITIES}, or loosen the filter."
        )
    kinds = len(distinct_rows(attributes)[0])
    if kinds < FEWEST_COMBINATIONS:
        raise InputError(
            f"The attributes {name_some(study.attribute_names)} form only {counted(kinds, 'combination')}. "
            f"At least {FEWEST_COMBINATIONS} are needed: use more attributes, or entities that differ in them."
        )


def _require_variation(study: Study) -> None:
    if not np.ptp(study.embeddings, axis=0).any():
        raise InputError(
            "The embeddings are constant: every entity has the same vector, so there is nothing to explain. "
            "Check that the export wrote each entity's own vector."
        )


def _text_codes(texts: Array) -> Array:
    """One number for each distinct text. Entities with no text are not each other's duplicates."""
    codes: dict[object, int] = {}
    return np.array([codes.setdefault(text or i, len(codes)) for i, text in enumerate(texts)])


def _block_codes(study: Study, column: str | None) -> Array:
    if column is None:
        return np.zeros(len(study), dtype=np.intp)
    if column not in study.columns:
        choices = f"Choose from {name_some(study.columns, 20)}." if study.columns else "Add it to the attributes."
        raise InputError(f"There is no column '{column}' to take blocks from. {choices}")
    return np.unique(study.columns[column], return_inverse=True)[1]
