"""Is each image nearer to its right caption than to its wrong one?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from composcope.analysis.arrays import Array
from composcope.study import Study

TIE = 1e-6  # cosines that differ by less than this differ only by rounding
MIN_GROUPS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Match:
    """How often a model puts an image nearer to its right caption than to its wrong one.

    Attributes:
        accuracy: The share of the images for which it does. A tie counts as half, and guessing gives 0.5.
        interval: The 95% interval of that share. It allows for rows that share an image or their two captions.
        table: A DataFrame with each image's `id`, its `right` and `wrong` captions, their cosines with the image,
            and the `margin` of the right one. The most confused image comes first.

    Example:
        >>> import composcope
        >>> match = composcope.load("shapes", permutations=0).match
        >>> bool(match.interval[0] < match.accuracy < match.interval[1])
        True
    """

    accuracy: float
    interval: tuple[float, float]
    table: pd.DataFrame

    @property
    def confused(self) -> pd.DataFrame:
        """The rows of `table` in which the wrong caption is nearer."""
        return self.table[self.table["margin"] < -TIE]

    def to_dict(self) -> dict[str, Any]:
        counts = {"images": len(self.table), "confused": self.confused["id"].tolist()}
        return {"accuracy": self.accuracy, "interval": list(self.interval)} | counts

    def __repr__(self) -> str:
        return f"<Match: accuracy {self.accuracy:.1%} ({self.interval[0]:.1%} to {self.interval[1]:.1%})>"


def match(study: Study) -> Match | None:
    if (captions := study.captions) is None:
        return None
    margins = captions.cosines[:, 0] - captions.cosines[:, 1]
    scores = np.where(np.abs(margins) <= TIE, 0.5, margins > 0)
    groupings = [["\n".join(sorted(pair)) for pair in captions.texts]]
    groupings += [] if study.images is None else [[image.digest for image in study.images]]
    size = min(_effective_size(scores, np.unique(groups, return_inverse=True)[1]) for groups in groupings)
    table = pd.DataFrame({"id": study.ids})
    table[["right", "wrong"]], table[["right_cosine", "wrong_cosine"]] = captions.texts, captions.cosines
    accuracy = float(scores.mean())
    return Match(accuracy, _wilson(accuracy, size), table.assign(margin=margins).sort_values("margin", kind="stable"))


def _effective_size(scores: Array, group_of: Array) -> float:
    """Return how many independent rows would estimate the mean as well as these groups do (Korn and Graubard).

    With only a few groups, such as two captions for all images, the groups are taken as fixed.
    """
    rows, groups, mean = len(scores), int(group_of.max()) + 1, scores.mean()
    if groups < MIN_GROUPS or groups == rows:
        return rows
    if mean in (0, 1):
        return groups
    shares = np.bincount(group_of) / rows
    variance = (np.square(np.bincount(group_of, scores - mean)) / (1 - shares)).sum() / rows**2
    freedom = max(1 / np.square(shares).sum() - 1, 1)  # the effective number of groups
    size = mean * (1 - mean) / max(variance, 1e-12) * (stdtrit(rows - 1, 0.975) / stdtrit(freedom, 0.975)) ** 2
    return min(rows, float(size))


def _wilson(share: float, size: float) -> tuple[float, float]:
    pull = float(ndtri(0.975)) ** 2 / size
    half = (pull * share * (1 - share) + pull**2 / 4) ** 0.5
    return max(0.0, (share + pull / 2 - half) / (1 + pull)), min(1.0, (share + pull / 2 + half) / (1 + pull))
