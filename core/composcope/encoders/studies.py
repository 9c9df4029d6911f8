"""Make a study by encoding the texts of a table, and give a study's parts vectors of their own."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from composcope.analysis.arrays import Array, double, row_cosines
from composcope.analysis.parts import WORDS, Parts
from composcope.encoders.encode import Encoded, encode
from composcope.encoders.locate import has_text_side, resolve_start_token
from composcope.encoders.matching import TOLERANCE, at_own_layer, is_recorded, like_study, rows_to_check
from composcope.encoders.spec import DEFAULT_MODEL, IMAGE_MODEL, Encoder
from composcope.encoders.static import look_up
from composcope.errors import InputError, format_names, pluralise
from composcope.progress import Progress, silent
from composcope.readers.assemble import LoadResult, read_entities
from composcope.readers.columns.annotated import AnnotatedTable
from composcope.readers.columns.images import NO_PARTS, with_images, without_texts
from composcope.readers.columns.layers import choose_layer
from composcope.readers.columns.options import PartNames, ReadOptions, names_words
from composcope.readers.columns.pairs import as_pairs
from composcope.readers.columns.parts import parts_of
from composcope.readers.columns.texts import has_words, texts_of, with_texts
from composcope.readers.files.images import are_image_names
from composcope.readers.files.word_vectors import WordVectors
from composcope.study import Entities, Study
from composcope.study.images import TAKES, Captions
from composcope.study.marked import contexts
from composcope.study.questions import PAIR, SIDE, SIDE_TOPICS
from composcope.words import folded, split_words, unsegmented

Check = Callable[[Entities], object]
CAPTIONS_DROPPED = (
    "The captions were scored by the earlier model, so they are left out. Give the table to score them again."
)
NO_START = (
    "The embeddings were made without a start token, so the parts are too. In a decoder, the first token then "
    "outweighs the rest. Encode the texts again to give them one."
)


def vectors_of(
    entities: Entities, model: Encoder | str, *, all_layers: bool, progress: Progress, cache: bool = True
) -> Encoded:
    """Encode the entities' images or texts. A text is encoded inside its sentence if it has one."""
    if not (has_words(entities) or entities.is_of_images):
        ids = f", and ids such as {format_names(entities.ids[:1])} are not encoded" if entities.has_ids else ""
        raise InputError(
            f"{entities.name} has no texts to encode{ids}. Give a column the name or the role 'text', or give files "
            "of embeddings."
        )
    if not entities.is_of_images and are_image_names(entities.labels[:200].tolist()):
        raise InputError(
            f"{entities.name} names image files, and has no texts. Give their column as the images (--images)."
        )
    sentences = contexts(entities)
    return encode(
        model,
        list(entities.labels),
        all_layers=all_layers,
        contexts=None if sentences is None else list(sentences),
        images=list(entities.images) if entities.images is not None and entities.is_of_images else None,
        progress=progress,
        cache=cache,
    )


def encode_table(
    annotated: AnnotatedTable, options: ReadOptions, progress: Progress = silent, check: Check | None = None
) -> LoadResult:
    """Make a study from a table of texts and attributes, with parts if the options name any.

    `check` sees the entities before they are encoded, so that it can refuse them before the long work.
    """
    sides = {}
    if options.pairs is not None:
        annotated = as_pairs(annotated.table, options.pairs)
        options = replace(options, text="text", id="id", use=[PAIR, SIDE], roles={}, target=None, long_form=False)
        sides = dict(zip(SIDE_TOPICS, annotated.table.columns[SIDE].texts, strict=False))
    if options.encodes_images:
        annotated, default = without_texts(annotated, options), IMAGE_MODEL
    else:
        annotated, default = with_texts(annotated, options), DEFAULT_MODEL
        texts_of(annotated)  # report a missing text while its row number is known
    if options.encoder is None:
        annotated = annotated.noting(
            f"{annotated.table.name} holds no vectors and no model is named, so {default} makes them."
        )
    model = options.encoder or default
    layer = None if options.layer in annotated.table.sheets else options.layer  # the option may name a sheet
    entities = read_entities(annotated, options)
    entities = entities.replace(provenance={**entities.provenance, **sides}) if sides else entities
    if check is not None:
        check(entities)
    if options.parts is not None:
        parts_of(entities, options.parts)  # report bad parts before the slow encoding
    if options.images is not None:
        entities = with_images(entities, annotated.table, options.images, progress)
    if names := options.image_columns(annotated.table)[1:]:
        captions = np.column_stack([entities.columns[name] for name in names])
        return _encode_with_captions(entities, captions, model, progress, layer)
    loaded = encode_entities(entities, model, progress, layer)
    if sides:
        loaded = replace(loaded, method=f"Each row is a pair, from {' to '.join(map(repr, sides.values()))}.")
    elif contexts(loaded.study) is None and not options.encodes_images:
        loaded = replace(loaded, method=f"The column '{annotated.first('text', 'id')}' is encoded.")
    return loaded if options.parts is None else add_parts(loaded, options.parts, model, progress)


def encode_entities(
    entities: Entities, model: str, progress: Progress = silent, layer: str | None = None, *, cache: bool = True
) -> LoadResult:
    """Make a study by encoding the entities' texts. An entity that gets no vector is left out, with a note."""
    encoder, is_in_context = Encoder.parse(model), contexts(entities) is not None
    encoded = vectors_of(entities, encoder, all_layers=layer is not None, progress=progress, cache=cache)
    encoder = resolve_start_token(encoder)
    notes, left_out = [*entities.notes, *encoded.notes], {}
    layers = [str(number) for number in range(len(encoded.layers))]
    chosen = layers[-1] if layer is None else choose_layer(encoder.label, layers, layer)[0]
    provenance = {topic: fact for topic, fact in entities.provenance.items() if topic not in ("layer", TAKES)}
    provenance |= {"encoder": str(encoder)} | ({} if chosen == layers[-1] else {"layer": chosen})
    provenance |= {TAKES: "only images"} if entities.is_of_images and not has_text_side(encoder) else {}
    study = Study.of(entities, encoded.layers[int(chosen)], provenance=provenance)
    if encoded.missing.any():
        reason, absent = (
            f"with no vector in {encoder.label}",
            list((study.ids if is_in_context else study.labels)[encoded.missing]),
        )
        left_out = {reason: list(study.ids[encoded.missing])}
        study = study.select(rows=~encoded.missing)
        notes.append(
            f"Left out {pluralise(len(absent), 'entity', 'entities')} {reason}: {format_names(absent, len(absent))}."
        )
    method = f"Each row's {'image' if entities.is_of_images else 'text'} is encoded."
    return LoadResult(
        study.replace(notes=notes), "Each word is encoded inside its sentence." if is_in_context else method, left_out
    )


def _encode_with_captions(
    entities: Entities, captions: Array, model: str, progress: Progress, layer: str | None
) -> LoadResult:
    """Encode the images, and set each against its two captions. Those go first, since some models take no texts."""
    if Encoder.parse(model).pooling != "auto":
        raise InputError("Captions and images share a space only with the model's own pooling. Leave the pooling out.")
    texts = encode(model, captions.ravel().tolist(), progress=progress)
    loaded = encode_entities(entities, model, progress, layer)
    study = loaded.study
    last = study.embeddings if layer is None else vectors_of(study, model, all_layers=False, progress=progress).vectors
    cosines = row_cosines(double(last).repeat(2, axis=0), double(texts.vectors)).reshape(-1, 2)
    return replace(
        loaded, study=study.replace(captions=Captions(captions, cosines), notes=[*study.notes, *texts.notes])
    )


def encode_study(study: Study, options: ReadOptions, progress: Progress = silent) -> Study:
    """Apply the options `encoder` and `parts` to an existing study.

    The texts are encoded again if an encoder is named with no parts, or if the study records a different one.
    """
    own = _own_parts(study)
    if options.encoder is None:
        if options.parts is None or (own is not None and list(parts_of(study, options.parts)) == own):
            return study
        return with_parts(study, options.parts, recorded_model(study), progress)
    if (parts := options.parts or own) is not None:
        parts_of(study, parts)  # report a wrong name before the slow encoding
    if options.parts is None or (
        "encoder" in study.provenance and not is_recorded(study, Encoder.parse(options.encoder))
    ):
        if study.captions is not None:
            study = study.replace(notes=[*study.notes, CAPTIONS_DROPPED])
        study = encode_entities(study, options.encoder, progress).study
    return study if parts is None else with_parts(study, parts, options.encoder, progress)


def recorded_model(study: Study) -> str:
    """Return the model that the study records, but only if it is the default model.

    A file could name any download, folder or service, so the user must name any other model.
    """
    recorded = study.provenance.get("encoder")
    if recorded is None:
        raise InputError(
            f"The parts need vectors of their own, and {study.name} does not say which model made its embeddings. "
            "Name that model (--encoder)."
        )
    if recorded != DEFAULT_MODEL:
        raise InputError(
            f"The embeddings of {study.name} are recorded as made by '{recorded[:200]}'. A model that a file names is "
            "not loaded unasked: to encode the parts with it, name it yourself (--encoder)."
        )
    return recorded


def with_parts(study: Study, parts: PartNames, model: str, progress: Progress = silent, *, cache: bool = True) -> Study:
    """Return the study with vectors for its parts, from the model and layer that made its embeddings."""
    return add_parts(LoadResult(study), parts, model, progress, cache=cache).study


def add_parts(
    loaded: LoadResult, parts: PartNames, source: str | WordVectors, progress: Progress = silent, *, cache: bool = True
) -> LoadResult:
    """Give the parts vectors from `source`, which is a model or the word vectors that the embeddings came from.

    An entity is left out if one of its parts has no vector, unless the parts are words: those are skipped.
    """
    study, is_words = loaded.study, names_words(parts)
    if study.is_of_images:
        raise InputError(NO_PARTS)
    cells = parts_of(study, parts)
    wanted = sorted({part for rows in cells.values() for row in rows for part in row})
    if not wanted:
        raise InputError(f"{study.name} has no parts in {format_names(cells)}. Fill them in, or choose other columns.")
    is_static = isinstance(source, WordVectors) or Encoder.parse(source).kind == "static"
    # A file of word vectors may hold only "Hund", which the part "hund" then stands for.
    spelled = (
        {folded(word): word for text in study.labels for word in split_words(text)} if is_words and is_static else {}
    )
    asked = [*wanted, *(word for part, word in spelled.items() if word != part)]
    if isinstance(source, WordVectors):
        looked_up = look_up(source, asked)
        label, vectors, missing = source.name, looked_up.layers[0], looked_up.missing
    else:
        named = Encoder.parse(source)
        label = (encoder := like_study(study, named, progress, cache=cache)).label
        if encoder.bos is False and named.bos is None and study.provenance.get("encoder") != str(encoder):
            study = study.replace(notes=[*study.notes, NO_START])
        study, vectors, missing = _encode_parts(study, asked, encoder, progress, cache)
    by_text = {text: vector for text, vector, lacks in zip(asked, vectors, missing, strict=True) if not lacks}
    forms = {part: part if part in by_text else spelled.get(part) for part in wanted}
    known = {part: by_text[form] for part, form in forms.items() if form in by_text}
    notes, left_out = list(study.notes), dict(loaded.left_out)
    if is_words and (whole := unsegmented(study.labels)):
        have = pluralise(len(whole), "text has", "texts have")
        notes.append(f"{have} no spaces between words, so their clauses count as words: {format_names(whole)}.")
    if unknown := [part for part in wanted if part not in known]:
        kind = "Words that are skipped for having" if is_words else "Parts that have"
        notes.append(f"{kind} no vector in {label}, {len(unknown):,} of {len(wanted):,}: {format_names(unknown, 10)}.")
    has_all_parts = np.array(
        [is_words or all(p in known for cell in row for p in cell) for row in zip(*cells.values(), strict=True)]
    )
    if not known or not has_all_parts.any():
        raise InputError(f"No entity has a vector in {label} for all its parts. Check the parts, and the model.")
    if lacking := list(study.ids[~has_all_parts]):
        left_out[f"with a part that has no vector in {label}"] = lacking
        entities = pluralise(len(lacking), "entity", "entities")
        notes.append(
            f"Left out {entities} with a part that has no vector: "
            f"{format_names(study.labels[~has_all_parts], len(lacking))}."
        )
    study = study.replace(parts=Parts.of(cells, known, is_words=is_words), notes=notes)
    return replace(loaded, study=_select_rows(study, has_all_parts) if left_out else study, left_out=left_out)


def _own_parts(study: Study) -> list[str] | None:
    """Return the names of a study's parts, if it still has the texts or columns that they came from."""
    if study.parts is None or not (study.parts.is_words or set(study.parts.slots) <= set(study.columns)):
        return None
    return [WORDS] if study.parts.is_words else list(study.parts.slots)


def _encode_parts(
    study: Study, wanted: list[str], encoder: Encoder, progress: Progress, cache: bool
) -> tuple[Study, Array, Array]:
    """Encode the parts. Returns the study with updated notes and provenance, the vectors, and which are missing.

    If the study does not record this model, a few of its texts are encoded too, to check that the model matches.
    """
    is_known = is_recorded(study, replace(encoder, bos=None))
    rows = [] if is_known or contexts(study) is not None else rows_to_check(study)
    vectors, missing = at_own_layer(study, encoder, [*wanted, *study.labels[rows]], progress, cache)
    own = study.embeddings[rows]
    misses = np.linalg.norm(vectors[len(wanted) :] - own, axis=1) > TOLERANCE * np.linalg.norm(own, axis=1)
    if is_known or (rows and not misses.any()):
        study = study.replace(provenance={**study.provenance, "encoder": str(encoder)})
    else:
        fault = (
            f"{encoder.label} does not give the study's own vectors for {format_names(study.labels[rows][misses], 3)}"
            if rows
            else f"There are no texts on which to check that {encoder.label} made the embeddings"
        )
        advice = "Parts from another model, layer or pooling cannot be compared with the wholes."
        study = study.replace(notes=[*study.notes, f"{fault}. {advice}"])
    return study, vectors[: len(wanted)], missing[: len(wanted)]


def _select_rows(study: Study, rows: Array) -> Study:
    """Keep these rows, and drop the attributes that none of them has."""
    occurring = np.unique(study.matrix[rows].indices)
    return study.select(rows=rows, attributes=[study.attribute_names[j] for j in occurring] or None)
