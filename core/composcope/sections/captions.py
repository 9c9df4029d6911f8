"""Does the model prefer an image's right caption to its wrong one?"""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from composcope.errors import pluralise
from composcope.evaluation.captions import Match
from composcope.sections.base import Section, Tables
from composcope.study.images import Captions

SHOWN_IMAGES, REPORTED_IMAGES = 5, 25


class CaptionMatch(Section):
    @property
    def is_asked(self) -> bool:
        return self.result.study.captions is not None

    def to_dict(self) -> dict[str, Any]:
        return {} if (match := self.result.match) is None else {"match": match.to_dict()}

    def summary(self, *, full: bool) -> dict[str, pd.DataFrame]:
        if (match := self.result.match) is None:
            return {}
        tables = {"Is the right caption nearer?": pd.DataFrame({"Answer": [answer(match)]})}
        worst = confused_table(match).head(REPORTED_IMAGES if full else SHOWN_IMAGES)
        return tables | ({"The images that are confused most": worst} if len(worst) else {})

    def tables(self) -> Tables:
        return {} if (match := self.result.match) is None else {"captions": match.table.copy}

    def findings(self) -> list[str]:
        return [] if (match := self.result.match) is None else [answer(match)]

    def methods(self) -> Iterator[str]:
        if self.is_asked:
            yield (
                "An image was matched if its cosine with its right caption exceeded that with its wrong one. The "
                "interval is Wilson's, with the sample size reduced for rows that share an image or their captions."
            )


def answer(match: Match) -> str:
    low, high = match.interval
    verdict = "better than" if low > 0.5 else "worse than" if high < 0.5 else "not clearly different from"
    return (
        f"The right caption is nearer than the wrong one for {match.accuracy:.0%} of "
        f"{pluralise(len(match.table), 'image')} (95% interval {low:.0%} to {high:.0%}), which is {verdict} the 50% of "
        "guessing."
    )


def about_image(captions: Captions, entity: int) -> str:
    (right, wrong), (near, far) = captions.texts[entity], captions.cosines[entity]
    return f"Its right caption, “{right}”, has a cosine of {near:.3f}. Its wrong caption, “{wrong}”, has {far:.3f}."


def confused_table(match: Match) -> pd.DataFrame:
    headings = {"id": "Id", "right": "Right caption", "wrong": "Wrong caption", "margin": "Margin"}
    return match.confused.filter(headings).rename(columns=headings)
