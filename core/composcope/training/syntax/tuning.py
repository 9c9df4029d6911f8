"""Choosing a network's learning rate, and repeating the best from several seeds."""

from collections.abc import Callable

import numpy as np

from composcope.errors import InputError, decimal
from composcope.training.syntax.result import Fit
from composcope.training.syntax.settings import Schedule, title


class Diverged(InputError):
    """A network's error has become infinite or NaN."""


def tune(train: Callable[[float, int], Fit], schedule: Schedule) -> Fit:
    """Try each rate, then repeat the one that is best on the validation part, and average the seeds' errors.

    `train` takes a rate and the number of the repeat.
    """
    rates = schedule.tried_rates
    trials: dict[float, Fit] = {}
    for rate in rates:  # from the lowest
        try:
            trials[rate] = train(rate, 0)
        except Diverged:
            if not trials:
                raise
    validation = {rate: float(fit.errors["validation"].mean()) for rate, fit in trials.items()}
    best = min(validation, key=validation.__getitem__)
    fits = [trials[best], *(train(best, repeat) for repeat in range(1, schedule.seeds))]
    return Fit(
        {part: np.mean([fit.errors[part] for fit in fits], axis=0) for part in fits[0].errors},
        fits[0].curve,
        best,
        [(rate, validation.get(rate)) for rate in rates],
        [(fit.epoch or 0, float(fit.errors["test"].mean())) for fit in fits],
    )


def tuning_warnings(name: str, fit: Fit, schedule: Schedule) -> list[str]:
    """Warn if the best rate or epoch is at the edge of the range that was tried."""
    rates, warnings = schedule.tried_rates, []
    if len(rates) > 1 and fit.rate is not None and fit.rate in (rates[0], rates[-1]):
        edge = "lowest" if fit.rate == rates[0] else "highest"
        warnings.append(f"{title(name)} did best at the {edge} rate tried, {decimal(fit.rate)}. Try rates beyond it.")
    if schedule.patience and any(epoch == schedule.epochs for epoch, _ in fit.seeds):
        warnings.append(f"{title(name)} was still improving at its last epoch, {schedule.epochs}. Allow more epochs.")
    return warnings
