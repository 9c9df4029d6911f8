"""Free play: a whole against its parts, and attributes that were never seen together."""

from functools import cache

import numpy as np
import pandas as pd

from composcope.analysis.arrays import Array, double, row_cosines, unit_rows
from composcope.analysis.descriptions import co_occurrence
from composcope.datasets.built_in import built_in
from composcope.lessons.arithmetic import Terms, total, written
from composcope.lessons.figures import OWN
from composcope.lessons.phrases import compounds

SHOWN = 8
OPENING_PAIR = ("cuisine", "pet")
SUM = "Sum of the parts"


def examples() -> dict[str, list[str]]:
    """Wholes and their parts, all with stored vectors."""
    table = compounds()
    return {
        whole: phrase.split()
        for phrase, paraphrase in zip(table["phrase"], table["paraphrase"], strict=True)
        for whole in (phrase, paraphrase)
    }


def against_whole(whole: str, parts: Terms, embeddings: Array) -> tuple[pd.Series, str]:
    """The cosine of the whole, which is the first row, with the sum of the others and with each; and a sentence."""
    compared = np.vstack([total(parts, embeddings[1:]), unit_rows(embeddings[1:])])
    cosines = pd.Series(row_cosines(compared, unit_rows(embeddings[0])), [SUM, *(word for _, word in parts)])
    alone = cosines.iloc[1:]
    return cosines, (
        f"“{whole}” has a cosine of {cosines.iloc[0]:z.2f} with {written(parts)}. "
        f"The nearest single part is “{alone.idxmax()}”, at {alone.max():z.2f}."
    )


@cache
def strangers() -> dict[str, list[str]]:
    """For each attribute of the Requests study, those that no request has along with it."""
    study = built_in("requests")
    names, together = np.array(study.attribute_names), co_occurrence(study.matrix)
    return {str(name): names[row == 0].tolist() for name, row in zip(names, together, strict=True) if not row.all()}


@cache
def _requests() -> tuple[Array, Array, Array]:
    """The mean request, the attributes' vectors, and the requests' directions from that mean."""
    study = built_in("requests")
    centre = double(study.embeddings).mean(axis=0)
    centred = study.embeddings - centre
    return centre, np.linalg.pinv(double(study.matrix.toarray()), rtol=1e-10) @ centred, unit_rows(centred)


def unseen_pair(first: str, second: str, own: Array | None = None) -> tuple[pd.DataFrame, str]:
    """The requests nearest to the sum of two attributes, and a sentence about them."""
    study, (centre, attribute_vectors, directions) = built_in("requests"), _requests()
    columns = [study.attribute_names.index(name) for name in (first, second)]
    direction = unit_rows(unit_rows(attribute_vectors[columns]).sum(axis=0))  # at equal lengths, so neither drowns
    cosines = directions @ direction
    rows = np.argsort(-cosines, kind="stable")[:SHOWN]
    has_first, has_second = study.matrix[rows][:, columns].toarray().T == 1
    kinds = np.select([has_first, has_second], [f"Has {first}", f"Has {second}"], "Has neither")
    sentence = (
        f"None of {len(study):,} requests has both {first} and {second}. Of the {SHOWN} nearest to their sum, "
        f"{first} is in {has_first.sum()} and {second} in {has_second.sum()}."
    )
    table = pd.DataFrame({"text": study.labels[rows], "kind": kinds, "cosine": cosines[rows]})
    if own is not None:
        cosine = unit_rows(own - centre) @ direction
        table.loc[len(table)] = "Your request", OWN, cosine
        sentence += f" Yours has a cosine of {cosine:z.2f}, in place {(cosines > cosine).sum() + 1:,}."
    return table.sort_values("cosine", ascending=False, kind="stable"), sentence
