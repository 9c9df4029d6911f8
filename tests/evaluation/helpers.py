"""Helpers that several files of tests share."""

import os

from scipy import stats

TRIALS = int(os.environ.get("TRIALS", "40"))

MAX_FALSE = stats.binom.ppf(0.999, TRIALS, 0.05) / TRIALS
