"""Tables 3 and 6: the SGD sentences through checkpoints of one training run."""

import re
from dataclasses import replace

from composcope.encoders.spec import Encoder
from composcope.errors import InputError
from composcope.progress import Progress
from composcope.reproduce.published import STEPS
from composcope.reproduce.rows import Row, not_comparable
from composcope.reproduce.scores import additive_rows, encoded, grouped, of_model, require_found

MULTIBERTS = ",".join(f"google/multiberts-seed_0-step_{steps}k" for steps in STEPS)
ANY_SEED = re.compile(r"google/multiberts-seed_\d+-step_(\d+)k,pooling=cls")
BETWEEN_NAMES = re.compile(r",(?!\s*(?:untrained\s*(?:,|$)|pooling=|bos=|prompt=))")


def run(progress: Progress, *, download: bool, checkpoints: str = MULTIBERTS) -> list[Row]:
    encoders = named(checkpoints)
    require_found(encoders, "The option 'checkpoints' names the models, with commas between.")
    rows = []
    for encoder, (place, unlike) in zip(encoders, places(encoders), strict=True):
        study = encoded(encoder, progress, download=download)
        found = additive_rows("stages", place, grouped(study, study.embeddings), with_shuffles=False)
        if not unlike:
            seed = f"With {encoder.label}; the paper does not name its seed."
            found = [replace(row, note=f"{seed} {row.note}") for row in found]
        rows += not_comparable(of_model(found, encoder, study), unlike)
    return rows


def named(checkpoints: str) -> list[Encoder]:
    """Each with CLS pooling, unless it names another."""
    encoders = [Encoder.parse(name) for name in BETWEEN_NAMES.split(checkpoints) if name.strip()]
    if not encoders:
        raise InputError("No checkpoint is named. List models or folders from first to last, with commas between.")
    return [
        replace(each, pooling="cls") if (each.kind, each.pooling) == ("transformer", "auto") else each
        for each in encoders
    ]


def places(encoders: list[Encoder]) -> list[tuple[str, str]]:
    """For each checkpoint, its row of the tables, and why it is not comparable with that row.

    A MultiBERTs checkpoint has the row of its step. Of other models, the first and last stand in for the two ends.
    """
    matches = [ANY_SEED.fullmatch(str(encoder)) for encoder in encoders]
    steps = [int(match[1]) if match else None for match in matches]
    ends = {0: STEPS[0], len(encoders) - 1: STEPS[-1]} if len(encoders) > 1 else {}
    found = []
    for at, (encoder, step) in enumerate(zip(encoders, steps, strict=True)):
        if step in STEPS and steps.index(step) == at:
            found.append((f"step{step}k", ""))
        elif step is None and at in ends and ends[at] not in steps:
            found.append((f"step{ends[at]}k", f"{encoder.label} stands in for MultiBERTs at {ends[at]:,}k steps."))
        else:
            found.append((f"checkpoint{at + 1}", f"{encoder.label} has no row in the paper."))
    return found
