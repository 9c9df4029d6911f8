"""Lesson 8: an image's vector can hold which shape has which colour, and the model can still pick the wrong caption."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

from composcope.datasets import shapes
from composcope.datasets.built_in import built_in
from composcope.evaluation.captions import Match, match
from composcope.evaluation.order import swap
from composcope.evaluation.run import Run
from composcope.lessons.script import Outcome
from composcope.readers.columns.options import ReadOptions
from composcope.readers.objects import read_objects
from composcope.sections.captions import about_image
from composcope.settings import Settings
from composcope.study.images import Captions

CHANGES = {"colour": "Name another colour", "shape": "Name another shape", "swapped": "Swap the two colours"}
EXAMPLE = "red circle, blue square"
NEARLY_ALWAYS, MOSTLY = 0.9, 0.65


@cache
def _captions(change: str) -> Captions:
    """Set the right captions against those in which the left shape is misnamed, or the colours are swapped."""
    scenes = shapes.scenes()
    if change == "swapped":
        wrong = shapes.with_colours_swapped(scenes)
    else:
        names, shown = [*(shapes.COLOURS if change == "colour" else shapes.SHAPES)], scenes.filter(like=change)
        absent = [[name for name in names if name not in row] for row in shown.to_numpy().tolist()]
        wrong = scenes.assign(**{f"left {change}": [each[row % len(each)] for row, each in enumerate(absent)]})
    return shapes.against(wrong)


@cache
def matches(change: str) -> Match:
    scored = match(built_in("shapes").replace(captions=_captions(change)))
    assert scored is not None
    return scored


def example(change: str) -> tuple[str | None, str]:
    """Return one drawing, and a sentence on its two captions."""
    entity = shapes.scenes().index.get_loc(EXAMPLE)
    return built_in("shapes").thumbnails([EXAMPLE])[0], about_image(_captions(change), entity)


@cache
def seen_in_images() -> float:
    """Return how often the drawings' own vectors tell which of two shapes has which colour.

    This is the test of word order, run for each two shapes, with a shape in the place of a grammatical role.
    """
    scenes, vectors, accuracies = shapes.scenes(), built_in("shapes").embeddings, []
    for pair in combinations(shapes.SHAPES, 2):
        has_both = scenes.filter(like="shape").isin(pair).all(axis=1).to_numpy()
        rows = scenes[has_both]
        is_left, colours = rows["left shape"].to_numpy() == pair[0], rows.filter(like="colour").to_numpy()
        roles = pd.DataFrame(np.where(is_left[:, None], colours, colours[:, ::-1]), columns=list(pair))
        study = read_objects(vectors[has_both], roles.assign(is_left=is_left), ReadOptions())[0].study
        accuracies.append(swap(Run(study, Settings()), *pair).accuracy)
    return float(np.mean(accuracies))


def outcome(change: str) -> Outcome:
    scored = matches(change)
    sentence = f"The model picks the right caption for {scored.accuracy:.0%} of {len(scored.table)} drawings."
    if change != "swapped":
        return Outcome(sentence, None)
    sentence += f" Yet their own vectors tell which shape has which colour {seen_in_images():.0%} of the time."
    return Outcome(
        sentence, "always" if scored.accuracy >= NEARLY_ALWAYS else "mostly" if scored.accuracy >= MOSTLY else "half"
    )
