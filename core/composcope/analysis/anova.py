"""Multivariate analysis of variance, for any design: how much does each column of attributes explain?

With H the projection on all attributes and H_j that without column j, D = H - H_j gives the column's sum of squares
|DU|^2. On noise its mean is sum_i D_ii s_i, where s_i = |e_i|^2 / R_ii estimates row i's variance. The ratio of the two
is tested as F. Its degrees of freedom allow for correlated dimensions (Huynh and Feldt 1976) and uneven variances.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import f as fisher

from composcope.analysis.arrays import Array, divide, row_dots
from composcope.analysis.attributes import AttributeRows
from composcope.analysis.interaction_test import Share
from composcope.analysis.linalg import ROUNDING, Regression, random_projection

MIN_P = 0.001  # as for 999 shuffles; the F approximation is unreliable below this


@dataclass(frozen=True)
class Anova:
    """Shares of the variance between rows."""

    columns: dict[str, Share]  # what each column explains beyond all the others
    model: Share  # what all the columns explain together


def analyse_variance(
    attributes: AttributeRows, vectors: Array, columns: Sequence[str], wanted: Sequence[str], pairs: float = 0.0
) -> Anova | None:
    """Split the variance among columns. Return None if the fit is saturated, so that noise cannot be estimated.

    Args:
        columns: the column that each attribute came from.
        wanted: the columns to compute a share for.
        pairs: the share of the variance that is known to be interactions, and so is not noise.
    """
    fit, vectors = Regression(attributes), random_projection(vectors)
    if not fit.freedom or not (total := np.square(vectors).sum()):
        return None
    residuals = fit.residuals(vectors)
    residual_squares = max(np.square(residuals).sum(), ROUNDING * total)
    noise = residuals * divide(np.ones(()), np.sqrt(fit.slack))[:, None]
    variances = np.where(fit.slack > 0, row_dots(noise, noise), residual_squares / fit.freedom)
    variances += ROUNDING * total / len(vectors)
    noise_fraction = max(1 - pairs * total / residual_squares, 0)
    dimensions = _independent_dimensions(residuals, fit.freedom)

    def added_share(others_residuals: Array, others_slack: Array) -> Share:
        explained, weights = others_residuals - residuals, np.maximum(others_slack - fit.slack, 0)
        if weights.sum() < 0.5:  # the other columns already span this one
            return Share(0.0, 0.0, 0.0)
        squares, chance = np.square(explained).sum(), weights @ variances
        freedoms = (dimensions * _freedom(each, variances) for each in (weights, fit.slack))
        p = float(np.clip(fisher.sf(squares / chance, *freedoms), MIN_P, 1)) if squares > 1e-9 * total else 1.0
        share = (squares - noise_fraction * chance) / total
        # The first-order effect of each row's noise on the ratio.
        influence = row_dots(explained - share * (vectors - residuals), noise) - share * row_dots(residuals, noise) / 2
        return Share.of(share, 2 * np.sqrt(len(influence) * influence.var()) / total, p)

    model, shares = added_share(vectors, np.full(len(vectors), 1 - 1 / len(vectors))), {}
    for name in wanted:
        if (is_other := np.array(columns) != name).any():
            others = Regression(AttributeRows(attributes.matrix[:, is_other]))
            shares[name] = added_share(others.residuals(vectors), others.slack)
        else:
            shares[name] = model
    return Anova(shares, model)


def _freedom(weights: Array, variances: Array) -> float:
    """Return Satterthwaite's degrees of freedom, using a bound on the variance of a projection's sum of squares."""
    return float((weights @ variances) ** 2 / (weights @ variances**2))


def _independent_dimensions(residuals: Array, freedom: int) -> float:
    scatter = residuals.T @ residuals if len(residuals) > residuals.shape[1] else residuals @ residuals.T
    seen = float(divide(np.trace(scatter) ** 2, np.square(scatter).sum()))
    return float(np.clip(((freedom + 1) * seen - 2) / max(freedom - seen, 1e-3), 1, residuals.shape[1]))
