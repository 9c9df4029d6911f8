"""One network at each learning rate, then at the best of them from more seeds."""

from collections.abc import Callable

import numpy as np

from composcope.errors import InputError, decimal
from composcope.training.syntax.result import Fit
from composcope.training.syntax.settings import Schedule, title


class Diverged(InputError):
    """A network's error is no longer a number."""


def tuned(train: Callable[[float, int], Fit], schedule: Schedule) -> Fit:
    """`train` takes a rate and the number of a repeat. Only the validation part chooses; errors are the seeds' mean."""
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


def doubts(name: str, fit: Fit, schedule: Schedule) -> list[str]:
    """Where a search ended at its own edge."""
    rates, found = schedule.tried_rates, []
    if len(rates) > 1 and fit.rate is not None and fit.rate in (rates[0], rates[-1]):
        edge = "lowest" if fit.rate == rates[0] else "highest"
        found.append(f"{title(name)} did best at the {edge} rate tried, {decimal(fit.rate)}. Try rates beyond it.")
    if schedule.patience and any(epoch == schedule.epochs for epoch, _ in fit.seeds):
        found.append(f"{title(name)} was still improving at its last epoch, {schedule.epochs}. Allow more epochs.")
    return found
