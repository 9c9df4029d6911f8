"""Tables 3 and 6: the SGD sentences through checkpoints of one training run."""

import re
from dataclasses import replace

from composcope.encoders.spec import Encoder
from composcope.errors import InputError
from composcope.progress import Progress
from composcope.reproduce.published import STEPS
from composcope.reproduce.rows import Row, not_comparable
from composcope.reproduce.scores import (
    additive_rows,
    encode_sentences,
    grouped_design,
    label_with_model,
    require_models,
)

MULTIBERTS = ",".join(f"google/multiberts-seed_0-step_{steps}k" for steps in STEPS)
ANY_SEED = re.compile(r"google/multiberts-seed_\d+-step_(\d+)k,pooling=cls")
BETWEEN_NAMES = re.compile(r",(?!\s*(?:untrained\s*(?:,|$)|pooling=|bos=|prompt=))")


def run(progress: Progress, *, download: bool, checkpoints: str = MULTIBERTS) -> list[Row]:
    encoders = parse_checkpoints(checkpoints)
    require_models(encoders, "The option 'checkpoints' names the models, with commas between.")
    rows = []
    for encoder, (prefix, unlike) in zip(encoders, paper_rows(encoders), strict=True):
        study = encode_sentences(encoder, progress, download=download)
        model_rows = additive_rows("stages", prefix, grouped_design(study, study.embeddings), with_shuffles=False)
        if not unlike:
            seed = f"With {encoder.label}; the paper does not name its seed."
            model_rows = [replace(row, note=f"{seed} {row.note}") for row in model_rows]
        rows += not_comparable(label_with_model(model_rows, encoder, study), unlike)
    return rows


def parse_checkpoints(checkpoints: str) -> list[Encoder]:
    """Parse a list of checkpoints. Each has CLS pooling unless it names another."""
    encoders = [Encoder.parse(name) for name in BETWEEN_NAMES.split(checkpoints) if name.strip()]
    if not encoders:
        raise InputError("No checkpoint is named. List models or folders from first to last, with commas between.")
    return [
        replace(each, pooling="cls") if (each.kind, each.pooling) == ("transformer", "auto") else each
        for each in encoders
    ]


def paper_rows(encoders: list[Encoder]) -> list[tuple[str, str]]:
    """Return, for each checkpoint, its row of the paper's tables and any reason why it is not comparable with it.

    A MultiBERTs checkpoint has the row of its step. Of other models, the first and last stand in for the two ends.
    """
    matches = [ANY_SEED.fullmatch(str(encoder)) for encoder in encoders]
    steps = [int(match[1]) if match else None for match in matches]
    ends = {0: STEPS[0], len(encoders) - 1: STEPS[-1]} if len(encoders) > 1 else {}
    table_rows = []
    for position, (encoder, step) in enumerate(zip(encoders, steps, strict=True)):
        if step in STEPS and steps.index(step) == position:
            table_rows.append((f"step{step}k", ""))
        elif step is None and position in ends and ends[position] not in steps:
            table_rows.append(
                (f"step{ends[position]}k", f"{encoder.label} stands in for MultiBERTs at {ends[position]:,}k steps.")
            )
        else:
            table_rows.append((f"checkpoint{position + 1}", f"{encoder.label} has no row in the paper."))
    return table_rows
