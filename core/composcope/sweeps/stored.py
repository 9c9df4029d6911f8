"""Reading and writing the files of a saved sweep: its outline, its points and its studies. See docs/sweeps.md."""

from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from composcope.analysis.retrieval import Ranks
from composcope.analysis.scoring import RowMetrics
from composcope.container import encode_header, open_json, open_npz, write_npz
from composcope.evaluation.scores import Score
from composcope.evaluation.variance import HEADINGS
from composcope.readers.files.saved import read_workspace, write_workspace
from composcope.readers.files.source import Source
from composcope.settings import Settings
from composcope.study import Entities, Study
from composcope.study.workspace import Workspace
from composcope.sweeps.plan import Job, Plan, without_vectors
from composcope.sweeps.points import FailedPoint, Point
from composcope.sweeps.sweep import Sweep

FORMAT = 2
# A point of format 1 has no tuned sum and no variance table, and its entity errors are those of the paper's fit.
READABLE_FORMATS = (1, FORMAT)
POINT_FIELDS = ("job", "layer", "label", "series", "dimensions", "fingerprint", "held_out", "intervals", "warnings")


def write_outline(sweep: Sweep, stream: IO[bytes], *, is_finished: bool) -> None:
    """Write the plan, the settings, the failures and the list of points."""
    outline = {
        "format": FORMAT,
        "title": sweep.plan.title,
        "jobs": [{key: value for key, value in vars(job).items() if key != "vectors"} for job in sweep.plan.jobs],
        "settings": asdict(sweep.settings),
        "permutations": sweep.permutations,
        "points": [(point.job, point.layer, point.label) for point in sweep.points],
        "failures": [asdict(failure) for failure in sweep.failures],
        "is_finished": is_finished,
    }
    stream.write(encode_header(outline))


def read_outline(path: Path, entities: Entities) -> tuple[Sweep, list[tuple[int, int, str]], bool]:
    """Return the sweep without its points, the job, layer and label of each point, and whether it finished."""
    with open_json(path, READABLE_FORMATS) as outline:
        jobs = tuple(Job(**job | {"made_by": tuple(map(tuple, job["made_by"]))}) for job in outline["jobs"])
        sweep = Sweep(Plan(outline["title"], entities, jobs), Settings(**outline["settings"]), outline["permutations"])
        sweep.arrived += [FailedPoint(**failure) for failure in outline["failures"]]
        points = [(job, layer, label) for job, layer, label in outline["points"]]
        return sweep, points, outline["is_finished"]


def write_point(point: Point, stream: IO[bytes]) -> None:
    header = {"format": FORMAT} | {name: getattr(point, name) for name in POINT_FIELDS}
    header["scores"] = {key: (each.value, each.p_value, each.p_matched) for key, each in point.scores.items()}
    header["predictors"] = {name: each.k for name, each in point.predictors.items()}
    header["variance"] = point.variance.to_numpy()
    arrays: dict[str, Any] = {"stepwise": point.stepwise}
    arrays |= {f"errors.{name}": errors for name, errors in point.entity_errors.items()}
    arrays |= {f"null.{key}": [each.null, each.matched_null] for key, each in point.scores.items()}
    arrays |= {
        f"rows.{name}": [each.cosine, each.error, each.mean_error, each.ranks.above, each.ranks.tied]
        for name, each in point.predictors.items()
    }
    write_npz(stream, header, arrays, compress=True, header_first=True)


def read_point(path: Path) -> Point:
    with open_npz(path, READABLE_FORMATS) as (header, arrays):
        header["intervals"] = {key: tuple(ends) for key, ends in header["intervals"].items()}
        scores, predictors = {}, {}
        for key, (value, p_value, p_matched) in header["scores"].items():
            null, matched_null = arrays[f"null.{key}"]
            scores[key] = Score(key, value, null, matched_null, p_value, p_matched)
        for name, k in header["predictors"].items():
            cosine, error, mean_error, above, tied = arrays[f"rows.{name}"]
            predictors[name] = RowMetrics(cosine, error, mean_error, Ranks(above, tied), k)
        if header["format"] == 1:
            arrays["errors.additive"] = arrays["entity_errors"]
        variance = [(kind, tuple(columns), *share) for kind, columns, *share in header.get("variance", [])]
        return Point(
            **{name: header[name] for name in POINT_FIELDS},
            scores=scores,
            predictors=predictors,
            stepwise=arrays["stepwise"],
            entity_errors={name: arrays[f"errors.{name}"] for name in predictors if f"errors.{name}" in arrays},
            variance=pd.DataFrame(variance, columns=HEADINGS),
        )


def write_study(study: Study, stream: IO[bytes]) -> None:
    write_workspace(Workspace(study), stream)


def read_study(path: Path) -> Study:
    return read_workspace(Source.at(path)).study


def write_entities(entities: Entities, stream: IO[bytes]) -> None:
    """Save the entities as a study. A study needs vectors, so they get a column of zeros."""
    write_study(Study.of(entities, np.zeros((len(entities), 1), np.float32)), stream)


def read_entities(path: Path) -> Entities:
    return without_vectors(read_study(path))
