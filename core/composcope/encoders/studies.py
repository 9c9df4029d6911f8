"""Entities and an encoder make a study."""

from composcope.encoders.encode import encode
from composcope.encoders.spec import Encoder
from composcope.errors import InputError
from composcope.progress import Progress, silent
from composcope.readers.assemble import Reading, read_entities, texts_of
from composcope.readers.columns.choices import Choices
from composcope.readers.columns.sides import Side
from composcope.study import Entities, Study


def texts_to_encode(entities: Entities) -> list[str]:
    if entities.texts is None and not entities.has_ids:
        raise InputError(f"{entities.name} has no texts to encode. Give texts, or files of embeddings.")
    return list(entities.labels)


def encode_table(side: Side, choices: Choices, progress: Progress = silent) -> Reading:
    texts_of(side)  # a gap is reported with its row
    return encode_entities(read_entities(side, choices), str(choices.encoder), progress)


def encode_entities(entities: Entities, model: str, progress: Progress = silent) -> Reading:
    encoder = Encoder.parse(model)
    encoded = encode(encoder, texts_to_encode(entities), progress=progress)
    notes, left_out = [*entities.notes, *encoded.notes], {}
    study = Study.of(entities, encoded.vectors, provenance={**entities.provenance, "encoder": str(encoder)})
    if encoded.missing.any():
        left_out = {f"with no vector in {encoder.label}": list(study.ids[encoded.missing])}
        study = study.select(rows=~encoded.missing)
        notes.append("Entities with no vector are left out.")
    return Reading(study.replace(notes=notes), "Each row's text is encoded.", left_out)
