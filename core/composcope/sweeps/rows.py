"""What the rows of a sweep show without any embedding. It is the same for every point, so it is computed once."""

import numpy as np

from composcope.analysis.arrays import Array
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.design import make_design
from composcope.analysis.models.catalogue import MODELS
from composcope.analysis.models.least_squares import held_out_weights
from composcope.analysis.models.simple import MeanOfOthers
from composcope.analysis.scoring import Predictor
from composcope.evaluation.baselines import has_word_control, random_words
from composcope.study import Entities
from composcope.study.settings import Settings


class Rows:
    def __init__(self, entities: Entities, settings: Settings, model: str) -> None:
        """`model` is the sum that the points are ranked by."""
        # Neither vectors nor blocks decide which rows a design has, or their order.
        vectors, blocks = np.zeros((len(entities), 1)), np.zeros(len(entities), dtype=np.intp)
        design = make_design(AttributeRows.standardised(entities.matrix), vectors, blocks, group=settings.group)
        self.leverage: Array = held_out_weights(design.attributes).leverage
        self.control: Predictor | None = None  # random word vectors under that sum, where there are texts
        if entities.texts is not None and has_word_control(entities):
            words, rows = random_words(design, entities.texts, settings.seed), np.arange(design.rows)
            guess = MODELS[model].held_out(design.attributes, words).predict
            control = Predictor.score(guess, MeanOfOthers(words).predict, words, rows, rows[:0])
            self.control = control if np.isfinite(control.scores()["r2"]) else None
