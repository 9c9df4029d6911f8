"""A sweep: the points that have finished so far, their ranking, and the differences between them."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import asdict, astuple, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.design import make_design
from composcope.analysis.models.catalogue import MODELS
from composcope.analysis.models.least_squares import held_out_weights
from composcope.analysis.models.simple import MeanOfOthers
from composcope.analysis.scoring import PairedDifference, RowMetrics, interval
from composcope.analysis.shuffles import step_down
from composcope.cache import Cache
from composcope.errors import InputError, format_names, pluralise
from composcope.evaluation.baselines import ROUNDING, has_word_control, random_words
from composcope.evaluation.scores import entity_names, plain_numbers
from composcope.progress import Progress, silent
from composcope.sections.variance import variance_json
from composcope.settings import Settings
from composcope.study import Entities, Study
from composcope.sweeps.plan import Plan
from composcope.sweeps.points import FailedPoint, Point, PointCallback
from composcope.sweeps.running import run_plan

SUMS = {"tuned_r2": "tuned", "ridge_r2": "ridge"}  # the scores that have no shuffles, and their predictors
KEYS = (*SUMS, "r2", "cosine", "hits", "l2", "fit_residual", "rho1")
PAIRED = {key: (name, "r2") for key, name in SUMS.items()}
PAIRED |= {key: ("additive", key) for key in ("r2", "cosine", "hits")}
OVER_WORDS = ["over_words", "over_words_low", "over_words_high"]
SUMMED_SHARES = {"shared": "Shared by columns", "pair": "Pairs of attributes", "rest": "The rest"}
# The last digit shown. The ridge penalty makes two exact sums differ by less, but consistently in every resample.
MIN_LEAD = 0.001
# A share of the variance. Without this floor, the tiny errors of a nearly exact sum would look like misses.
MIN_TYPICAL_ERROR = 0.01


class SharedRows:
    """What all points share, since it depends only on the entities: each row's leverage, and the control's scores."""

    def __init__(self, entities: Entities, settings: Settings, model: str) -> None:
        """`model` names the sum that the points are ranked by."""
        # A design's rows and their order depend on neither vectors nor blocks, so placeholders will do.
        vectors, blocks = np.zeros((len(entities), 1)), np.zeros(len(entities), dtype=np.intp)
        design = make_design(AttributeRows.standardised(entities.matrix), vectors, blocks, group=settings.group)
        self.leverage: Array = held_out_weights(design.attributes).leverage
        self.is_composable: Array = (design.row_of >= 0) & (self.leverage[design.row_of] < 1)  # for each entity
        self.control: RowMetrics | None = None  # that sum's scores on random word vectors, if there are texts
        if entities.texts is not None and has_word_control(entities):
            words, rows = random_words(design, entities.texts, settings.seed), np.arange(design.rows)
            predict = MODELS[model].held_out(design.attributes, words).predict
            control = RowMetrics.score(predict, MeanOfOthers(words).predict, words, rows, rows[:0])
            self.control = control if np.isfinite(control.scores()["r2"]) else None


def is_lead(gap: PairedDifference) -> bool:
    """Return whether a difference in R² is larger than both noise and rounding."""
    return gap.low > ROUNDING and gap.value >= MIN_LEAD


@dataclass(eq=False)
class Sweep:
    plan: Plan
    settings: Settings
    permutations: int
    arrived: list[Point | FailedPoint] = field(default_factory=list)
    recall: Callable[[Point], Study | None] | None = None  # loads a point's study, if it was saved
    is_interrupted: bool = False
    memo: Cache = field(default_factory=Cache, repr=False)  # shared with its copies

    def run(
        self, progress: Progress = silent, *, scheduler: str | None = None, keep: PointCallback | None = None
    ) -> "Sweep":
        for outcome in run_plan(
            self.plan, self.settings, self.permutations, scheduler=scheduler, progress=progress, keep=keep
        ):
            self.arrived.append(outcome)
        return self

    def so_far(self) -> "Sweep":
        """Return a copy that does not change as more points finish."""
        return replace(self, arrived=list(self.arrived))

    @property
    def points(self) -> list[Point]:
        points = [outcome for outcome in self.arrived if isinstance(outcome, Point)]
        return sorted(points, key=lambda point: (point.job, point.layer))

    @property
    def failures(self) -> list[FailedPoint]:
        return sorted((each for each in self.arrived if isinstance(each, FailedPoint)), key=lambda failure: failure.job)

    @property
    def untuned(self) -> list[Point]:
        """List the points that lack the tuned sum, because they were saved in format 1 and their vectors are gone."""
        return [point for point in self.points if "tuned" not in point.predictors]

    @property
    def ranked_by(self) -> str:
        """Name the score that ranks the points: the tuned sum's R², unless too few points have it."""
        return "ridge_r2" if self.untuned and len(self.points) - len(self.untuned) < 2 else "tuned_r2"

    @property
    def rows(self) -> SharedRows:
        model = SUMS[self.ranked_by]
        return self.memo.get(model, lambda: SharedRows(self.plan.entities, self.settings, model))

    def ranking(self) -> list[tuple[Point, RowMetrics]]:
        """List the scored points from most to least additive, each with the metrics that rank it."""
        name = SUMS[self.ranked_by]
        pairs = [(each, each.predictors[name]) for each in self.points if name in each.predictors]
        scored = [pair for pair in pairs if np.isfinite(pair[1].scores()["r2"])]
        return sorted(scored, key=lambda pair: -pair[1].scores()["r2"])

    def control_score(self) -> dict[str, float] | None:
        """Return the ranking score of random word vectors, with its interval."""
        if (control := self.rows.control) is None:
            return None
        low, high = interval(control.resampled(self.settings.seed)["r2"])
        return {"value": control.scores()["r2"], "low": low, "high": high}

    def point(self, label: str) -> Point:
        """Find a point by its label, or by its number from 1."""
        labels = [point.label for point in self.points]
        if label not in labels and not (label.isdecimal() and 1 <= int(label) <= len(labels)):
            raise InputError(
                f"The sweep has no point '{label}'. Give its number, or one of {format_names(labels, 20)}."
            )
        return self.points[labels.index(label) if label in labels else int(label) - 1]

    def scores(self, key: str) -> pd.DataFrame:
        """Tabulate one score for each point: its value, interval and null, and p corrected over the sweep."""
        points = self.points
        table = pd.DataFrame({"label": [each.label for each in points], "series": [each.series for each in points]})
        table[["low", "high"]] = np.reshape([each.intervals.get(key, (np.nan, np.nan)) for each in points], (-1, 2))
        if key in SUMS:
            sums = [each.predictors.get(SUMS[key]) for each in points]
            table["value"] = [np.nan if each is None else each.scores()["r2"] for each in sums]
            if key == self.ranked_by and (control := self.rows.control) is not None:
                seed = self.settings.seed
                table[OVER_WORDS] = [
                    [np.nan] * 3 if each is None else astuple(each.gap(control, seed)) for each in sums
                ]
            return table
        scores = [each.scores[key] for each in points]
        table = table.join(pd.DataFrame([score.to_dict() for score in scores], dtype=float))
        if key == "rho1":
            tested = np.array([each.stepwise for each in points])
            table["held_out"] = [each.held_out for each in points]
        else:
            tested = np.array([np.append(score.value, score.matched_null) for score in scores])
            tested *= 1 if scores[0].higher_is_better else -1
        return table.assign(p_corrected=step_down(tested, table["p_matched"].to_numpy()))

    def table(self) -> pd.DataFrame:
        """Tabulate every score for each point. The tuned R² also has its interval, and its lead over random words."""
        tuned = self.scores("tuned_r2").rename(
            columns={"value": "tuned_r2", "low": "tuned_r2_low", "high": "tuned_r2_high"}
        )
        columns = ["label", "tuned_r2", "tuned_r2_low", "tuned_r2_high", *OVER_WORDS]
        return tuned.filter(columns).assign(**{key: self.scores(key)["value"] for key in KEYS if key not in tuned})

    def shares(self, max_columns: int) -> pd.DataFrame:
        """Tabulate the shares of the variance, with a row for each point. The result is empty if no point has any.

        The headings are pairs of a kind and a name: the largest columns, then all pairs of columns, then the rest.
        """
        rows = [
            (position, kind, columns[0] if kind == "column" else SUMMED_SHARES[kind], share)
            for position, point in enumerate(self.points)
            for kind, columns, share, *_ in point.variance.itertuples(index=False)
        ]
        if not rows:
            return pd.DataFrame()
        shares = pd.DataFrame(rows, columns=["point", "kind", "name", "share"])
        table = shares.pivot_table("share", "point", ["kind", "name"], aggfunc="sum")
        largest = table[["column"]].max().nlargest(max_columns).index
        summed = [heading for heading in SUMMED_SHARES.items() if heading in table]
        return table[[*largest, *summed]].reindex(range(len(self.points)))

    def difference(self, first: Point, second: Point) -> pd.DataFrame:
        """Subtract the second point's scores from the first's, with 95% intervals from the same resampled rows."""
        rows = {
            key: astuple(first.predictors[name].gap(second.predictors[name], self.settings.seed, score))
            for key, (name, score) in PAIRED.items()
            if name in first.predictors and name in second.predictors
        }
        return pd.DataFrame.from_dict(rows, orient="index", columns=["difference", "low", "high"])

    @staticmethod
    def shared_errors(first: Point, second: Point) -> str | None:
        """Name the predictor for which both points have entity errors. Format 1 has only those of the paper's fit."""
        shared = first.entity_errors.keys() & second.entity_errors.keys()
        return next((name for name in ("tuned", "additive") if name in shared), None)

    def disagreements(self, first: Point, second: Point) -> pd.DataFrame:
        """List the entities, starting with those that the sum misses in one point and not in the other.

        A difference of errors would only list the noisier point's worst entities. So each error is divided by its own
        point's typical error, and `ratio` is the larger of the two results over the smaller. An error below the typical
        one is no miss, and counts as 1. Entities that no sum can compose are left out, since every point misses them.
        """
        if (name := self.shared_errors(first, second)) is None:
            raise InputError(
                f"{first.label} and {second.label} were saved with the errors of different fits, so their entities "
                "cannot be compared. Run the sweep again."
            )
        table = entity_names(self.plan.entities)
        table = table.assign(first_error=first.entity_errors[name], second_error=second.entity_errors[name])
        table = table[self.rows.is_composable].dropna(subset=["first_error", "second_error"])
        errors = table[["first_error", "second_error"]].astype(float)
        relative = (errors / errors.median().clip(lower=MIN_TYPICAL_ERROR)).to_numpy()
        in_first, in_second = np.maximum(relative, 1).T
        table = table.assign(
            first_relative=relative[:, 0],
            second_relative=relative[:, 1],
            ratio=np.maximum(in_first / in_second, in_second / in_first),
            stands_out_in=np.select([in_first > in_second, in_second > in_first], [first.label, second.label], ""),
        )
        return table.sort_values("ratio", ascending=False, kind="stable", ignore_index=True)

    def study_of(self, point: Point, progress: Progress = silent) -> Study:
        """Return a point as a study, from its saved vectors or else by running its job again."""
        if self.recall is not None and (stored := self.recall(point)) is not None:
            return stored
        job, base = self.plan.jobs[point.job], self.plan.entities
        layers, notes = job.embeddings(base, progress)
        return job.study(base, point.label, layers, point.layer, notes)

    def plan_again(self) -> Plan:
        """Return a plan that can be run again, by loading any vectors that are only on disk."""
        jobs = list(self.plan.jobs)
        for point in self.points:
            if (job := jobs[point.job]).encoder is None and job.vectors is None:
                jobs[point.job] = replace(job, vectors=self.study_of(point).embeddings)
        return replace(self.plan, jobs=tuple(jobs))

    @property
    def warnings(self) -> list[str]:
        points = self.points
        counts = Counter(warning for point in points for warning in point.warnings)
        messages = [
            warning
            if count == len(points)
            else f"{format_names((point.label for point in points if warning in point.warnings), 3)}: {warning}"
            for warning, count in counts.items()
        ]
        by_fingerprint = defaultdict(list)
        for point in points:
            by_fingerprint[point.fingerprint].append(point.label)
        messages += [
            f"{format_names(labels)} give identical vectors. Some published checkpoints hold the same weights."
            for labels in by_fingerprint.values()
            if len(labels) > 1
        ]
        if self.is_interrupted:
            messages.append(f"The sweep was interrupted after {pluralise(len(points), 'point')}. The rest are missing.")
        return messages + [f"{failure.label} failed: {failure.message}" for failure in self.failures]

    def to_dict(self) -> dict[str, Any]:
        tables = {key: self.scores(key).drop(columns=["label", "series"]) for key in KEYS} if self.points else {}
        points = [
            {"label": point.label, "dimensions": point.dimensions}
            | {key: table.iloc[i].to_dict() for key, table in tables.items()}
            | {"variance": variance_json(point.variance)}
            for i, point in enumerate(self.points)
        ]
        control = self.control_score() if self.points else None
        return plain_numbers(
            {
                "format": 1,
                "settings": asdict(self.settings) | {"permutations": self.permutations},
                "points": points,
                "controls": {} if control is None else {"random_words": {self.ranked_by: control}},
                "failures": [{"label": each.label, "message": each.message} for each in self.failures],
                "warnings": self.warnings,
            }
        )
