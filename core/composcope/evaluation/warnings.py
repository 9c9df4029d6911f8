"""Write the warnings that a reader should see before trusting a result."""

from collections.abc import Iterator

import numpy as np

from composcope.analysis.arrays import Array, distinct_rows, row_chunks
from composcope.analysis.design import DesignMatrix, recurs
from composcope.analysis.linearity.cca import Cca
from composcope.analysis.models.least_squares import HeldOutWeights
from composcope.analysis.preprocessing import dominant_dimensions
from composcope.errors import format_names, pluralise
from composcope.evaluation.dependence import Dependence
from composcope.study import Study

MANY_LACKING = 0.1  # warn if at least this fraction of the rows cannot be composed from the others


class DominantDimensions(str):
    """The warning about dominant dimensions. It has its own type so that a page can offer the fix beside it."""


def about_data(study: Study, embeddings: Array, dependence: Dependence) -> Iterator[str]:
    names, columns = np.array(study.attribute_names, dtype=object), study.matrix.tocsc()
    constant = (columns.max(axis=0) - columns.min(axis=0)).toarray() == 0
    if constant.any():
        yield (
            f"Constant attributes: {format_names(names[constant])}. They play no part in the CCA. "
            "In the additive fit, one that every entity has acts as an intercept."
        )
    varying = np.flatnonzero(~constant)
    first, kinds = distinct_rows(columns[:, varying].T @ np.random.default_rng(0).random((len(study), 2)))
    duplicates = [" = ".join(names[varying[kinds == kind]]) for kind in np.flatnonzero(np.bincount(kinds) > 1)]
    if len(first) < len(varying):
        yield (
            f"Duplicate attributes: {format_names(duplicates)}. They always occur together, "
            "so their effects cannot be separated, and each gets an equal share."
        )
    is_zero = np.concatenate([~embeddings[chunk].any(axis=1) for chunk in row_chunks(*embeddings.shape)])
    if is_zero.any():
        yield (
            f"{pluralise(int(is_zero.sum()), 'entity has', 'entities have')} a zero vector: "
            f"{format_names(study.ids[is_zero])}. A cosine with a zero vector counts as 0."
        )
    yield from _about_dependence(dependence)
    large, share = dominant_dimensions(embeddings)
    if len(large):
        listed = ", ".join(map(str, large[:8])) + (" and more" if len(large) > 8 else "")
        yield DominantDimensions(
            f"{pluralise(len(large), 'dimension')} of {embeddings.shape[1]:,} ({listed}, counted from 0) "
            f"{'holds' if len(large) == 1 else 'hold'} {share:.0%} of the variance, which dominates every additive "
            "score. Standardise the dimensions to give each the same weight."
        )


def _about_dependence(dependence: Dependence) -> Iterator[str]:
    units = dependence.units
    if recurs(units):
        share = f"share a value of '{name}'" if (name := dependence.unit_name) else "repeat a vector or a text"
        yield (
            f"Entities that {share} are not independent, so the test of linearity shuffles and holds them out "
            f"together: the {len(units):,} entities count as {units.max() + 1:,}."
        )
    for words in () if dependence.is_covered else dependence.words:
        yield (
            f"Entities with the same '{words.name}' have the same {format_names(words.columns)}, so the verdict and "
            f"the variance table count its {words.count:,} values as the sample. The shuffles move single entities, "
            f"so their p-values do not generalise to other values of '{words.name}'."
        )


def about_linearity(cca: Cca, rows: int) -> Iterator[str]:
    if cca.embeddings.dimensions + cca.attributes.dimensions > rows - 1:
        yield (
            "The attributes and embeddings together have too many dimensions for so few entities, so the first "
            "correlations are 1 whatever the data. Read the held-out values, or turn reduction on."
        )


def lacks_many(leverage: Array) -> bool:
    return bool(MANY_LACKING <= np.mean(leverage == 1) < 1)


def about_additivity(design: DesignMatrix, weights: HeldOutWeights, queries: int, k: int) -> Iterator[str]:
    if left_out := int(np.count_nonzero(design.row_of < 0)):
        yield f"{pluralise(left_out, 'entity has', 'entities have')} no attribute; the additive step leaves them out."
    if design.is_binary and design.combinations < design.rows:
        yield (
            "Without grouping, entities with the same attributes stay in each other's training rows, "
            "so this no longer tests unseen combinations."
        )
    if (weights.leverage == 1).all():
        yield (
            "Every row has leverage 1: the other rows never determine its attribute vectors, so even a perfectly "
            "additive embedding would score poorly. Use fewer attributes or more combinations."
        )
    elif lacks_many(weights.leverage):
        yield (
            f"{np.count_nonzero(weights.leverage == 1):,} of the {design.rows:,} rows cannot be composed from the "
            "others, usually because they have an attribute that no other row has. They lower every score, so scores "
            "for the remaining rows are given too."
        )
    if 4 * k > design.rows:
        yield (
            f"k = {k} is near the number of rows ({design.rows}): "
            f"guessing alone reaches Hits@{k} of {min(1, k / design.rows):.0%}. Lower k."
        )
    if queries < design.rows:
        yield (
            f"Hits@k, MRR and ranks use one fixed sample of {queries:,} of the {design.rows:,} rows as queries, "
            "for both the real and the shuffled data."
        )
