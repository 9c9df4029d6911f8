"""Entities with their attributes and embeddings: checked once, then frozen."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from composcope.analysis.arrays import Array
from composcope.analysis.parts import Parts
from composcope.errors import InputError, pluralise, within_memory
from composcope.study.checks import as_matrix, dense, frozen, require_finite
from composcope.study.entities import Entities
from composcope.study.images import Captions, Image
from composcope.study.limits import Limits

OF_THE_MODEL = ("parts", "captions")  # the fields that hold only for the model that made the embeddings


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Study(Entities):
    """Embeddings and attributes, with one row for each entity. Each argument is kept under its own name.

    Args:
        embeddings: entities x dimensions.
        attributes: entities x attributes, 0/1 or continuous, dense or sparse.
        ids: a unique name for each entity.
        texts: what each entity says, if anything.
        attribute_names: a unique name for each attribute.
        attribute_columns: the column that each attribute came from, such as "colour". By default it is inferred.
        columns: further values for each entity, by column name, to filter, block or test the residuals by.
        name: a title for the study.
        provenance: where the data came from, as text by topic.
        notes: what a reader of the results should know about the data. They become warnings.
        has_ids: False if `ids` only count the rows, so that nothing may be joined on them.
        parts: what each entity is made of, with the parts' own vectors, as `read_study` makes them.
        images: each entity's image, as `read_study` reads them.
        captions: a right and a wrong caption for each image, as `read_study` scores them.

    Example:
        >>> import numpy as np
        >>> import composcope
        >>> attributes = np.hstack([np.repeat(np.eye(3), 4, axis=0), np.tile(np.eye(4), (3, 1))])
        >>> embeddings = attributes @ np.random.default_rng(0).normal(size=(7, 16))
        >>> study = composcope.Study(embeddings, attributes, name="Exact sums")
        >>> round(composcope.analyze(study, permutations=19).additivity["r2"].value, 3)
        1.0
    """

    embeddings: Array
    parts: Parts | None
    captions: Captions | None

    @within_memory()
    def __init__(
        self,
        embeddings: Any,
        attributes: Any,
        *,
        ids: Iterable[object] | None = None,
        texts: Iterable[object] | None = None,
        attribute_names: Iterable[object] | None = None,
        attribute_columns: Iterable[object] | None = None,
        columns: Mapping[str, Iterable[object]] | None = None,
        name: str = "Study",
        provenance: Mapping[str, str] | None = None,
        notes: Iterable[str] = (),
        has_ids: bool = True,
        parts: Parts | None = None,
        images: Iterable[Image] | None = None,
        captions: Captions | None = None,
    ) -> None:
        limits = Limits()
        vectors = as_matrix(embeddings, "embeddings", partial(limits.require_matrix_fits, "The matrix of embeddings"))
        labels = as_matrix(attributes, "attributes", partial(limits.require_attributes_fit, "The matrix of attributes"))
        if vectors.shape[0] != labels.shape[0]:
            raise InputError(
                f"There are {vectors.shape[0]:,} rows of embeddings and {labels.shape[0]:,} rows of attributes. "
                "Give one row of each for every entity, in the same order."
            )
        super().__init__(
            labels,
            ids=ids,
            texts=texts,
            attribute_names=attribute_names,
            attribute_columns=attribute_columns,
            columns=columns,
            name=name,
            provenance=provenance,
            notes=notes,
            has_ids=has_ids,
            images=images,
        )
        vectors = dense(vectors)
        require_finite(vectors, self.ids, "embedding", [f"dimension {j}" for j in range(vectors.shape[1])])
        is_single = vectors.dtype.kind == "f" and vectors.dtype.itemsize <= 4
        vars(self).update(embeddings=frozen(vectors, np.float32 if is_single else np.float64))
        vars(self).update(parts=None if parts is None else _checked(parts, self.embeddings))
        if captions is not None and not captions.texts.shape == captions.cosines.shape == (len(self), 2):
            raise InputError(f"The captions are not two for each of the {len(self):,} entities. Use read_study.")
        vars(self).update(captions=captions)

    @classmethod
    def of(cls, entities: Entities, embeddings: Any, **changes: Any) -> "Study":
        fields = entities.fields()
        fields.update(embeddings=embeddings, **dict.fromkeys(OF_THE_MODEL))
        return cls(**fields | changes)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some arguments changed. Other embeddings end the use of the parts and the captions."""
        return super().replace(**(dict.fromkeys(OF_THE_MODEL) if "embeddings" in changes else {}) | changes)

    def _of_rows(self, rows: Any) -> dict[str, Any]:
        parts = None if self.parts is None else self.parts.take(np.arange(len(self))[rows])
        captions = None if self.captions is None else self.captions.take(rows)
        return super()._of_rows(rows) | {"parts": parts, "captions": captions}

    def _content(self) -> tuple[list[Any], list[Array]]:
        words, arrays = super()._content()
        if self.captions is not None:
            words, arrays = [*words, self.captions.texts.tolist()], [*arrays, self.captions.cosines]
        if (parts := self.parts) is None:
            return words, [self.embeddings, *arrays]
        counts = [values for each in parts.counts for values in (each.data, each.indices, each.indptr)]
        return [*words, parts.slots, parts.vocabulary, parts.is_words], [
            self.embeddings,
            *arrays,
            parts.vectors,
            *counts,
        ]

    def __repr__(self) -> str:
        return (
            f"<Study {self.name!r}: {pluralise(len(self), 'entity', 'entities')}, "
            f"{pluralise(self.embeddings.shape[1], 'dimension')}, {pluralise(len(self.attribute_names), 'attribute')}>"
        )


def _checked(parts: Parts, embeddings: Array) -> Parts:
    if not parts.sizes.any():
        raise InputError("No entity has a part with a vector. Check the parts, and the model.")
    if len(parts) != len(embeddings) or parts.vectors.shape != (len(parts.vocabulary), embeddings.shape[1]):
        raise InputError(
            f"The parts are of {len(parts):,} entities and have {parts.vectors.shape[-1]:,} dimensions, unlike the "
            f"embeddings ({len(embeddings):,} and {embeddings.shape[1]:,}). Encode both with the same model."
        )
    require_finite(
        parts.vectors, np.array(parts.vocabulary), "part", [f"dimension {j}" for j in range(embeddings.shape[1])]
    )
    return replace(parts, vectors=frozen(parts.vectors, embeddings.dtype.type))
