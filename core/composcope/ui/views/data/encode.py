"""The form that makes a study by encoding texts or images with a model."""

from contextlib import suppress
from dataclasses import replace

import streamlit as st

from composcope.analysis.parts import WORDS
from composcope.api.loading import load_study
from composcope.encoders.spec import DEFAULT_MODEL, IMAGE_MODEL, Encoder, prompt_advice
from composcope.errors import InputError, format_names, pluralise
from composcope.features import FEATURES
from composcope.readers.assemble import open_attributes
from composcope.readers.columns.annotated import AnnotatedTable, attribute_table, wanted_rows
from composcope.readers.columns.images import without_texts
from composcope.readers.columns.options import ATTRIBUTE_ROLES, ReadOptions
from composcope.readers.columns.parts import with_position_columns
from composcope.readers.columns.texts import contexts_of, possible_texts, text_column
from composcope.readers.files.detect import Contents
from composcope.readers.files.lines import TEXT, lines_table
from composcope.readers.files.source import Source
from composcope.serving.analyses import load_default_model
from composcope.serving.recipes import Origin
from composcope.study.entities import are_labels
from composcope.study.marked import MARKED_COLUMNS
from composcope.ui.internals import DeltaGenerator
from composcope.ui.views.data import file_form
from composcope.ui.widgets import forms, text, work

NO_PARTS, THE_WORDS, COLUMNS = PART_KINDS = ("None", "The words", "Columns")
PARTS_HELP = (
    "Each part gets a vector of its own, so that ways of combining them can be compared. With the words, the file "
    "may be plain sentences, one to a line."
)
TARGET_HELP = "Encode this column's word inside each text, as the mean of its tokens there."
POOLING_NAMES = {"auto": "The model's own, or mean", "mean": "Mean", "cls": "First token (CLS)", "last": "Last token"}
TEXTS_HELP = (
    "A table with a column of texts; plain sentences, one to a line; CoNLL-U; UniMorph; or slots and intents, "
    "with seq.in, seq.out and label given together. For images, give a table with a column of their file names, "
    "together with the images or in one zip with them."
)
CAPTIONS_HELP = "With both captions chosen, each image is tested on whether it is nearer to the right one."
IMAGE_MODEL_HELP = (
    "An image-text model such as SigLIP or CLIP. Without captions, a vision model such as DINOv2 works too."
)
LAYER_HELP = "0 is the embedding layer. To see every layer, start a sweep on the Compare page."
PASTE_HELP = "The parts are the words. If every line has two words, or every line three, each place is a slot."
MODEL_HELP = (
    "Any sentence-transformers or Hugging Face model, by name or folder. For word vectors, write `static:` and a "
    "file or one of gensim's names. `openai:MODEL` sends the texts to a hosted service, with the key in "
    "`OPENAI_API_KEY`. For a model that expects words before each text, such as E5, add `,prompt=query:`. "
    "A decoder such as GPT-2 gets a start token, which is not pooled; add `,bos=no` to do without."
)

Reading = tuple[Contents, ReadOptions, str]  # and a token that changes with any images that were uploaded apart


def encode_texts() -> None:
    if text.closed_in_class("Encoding a table of texts or images"):
        return
    text.say_if_off(*FEATURES)
    left, right = st.columns(2)
    outcome = st.container()  # above the details, so that it shows without scrolling
    with left:
        source, token = forms.file_input(
            "Texts, a corpus, or a table with its images", TEXTS_HELP, key="texts", as_one=True
        )
        pasted = "" if token else _paste()
    with right:
        model_area, parts_area = st.container(), st.empty()
        with parts_area:
            kind = NO_PARTS if source is None else _choose_parts(source, token)
        below_parts = st.container()
        is_started = st.button("Encode", icon=":material/play_arrow:", type="primary", key="encode")
    read = None
    try:
        try:
            if source is not None:
                read = _read_file(source, token, kind, left, below_parts)
            elif pasted.strip():
                read = _read_pasted(pasted)
        finally:  # the default model depends on what was read, and the fields must stay if that fails
            if are_images := read is not None and read[1].encodes_images:
                parts_area.empty()
            with model_area:
                model, layer = _model_input(are_images)
        if read is None:
            if is_started:
                remedy = "Give a file, or paste some phrases" if source is None else "Choose the column to encode"
                raise InputError(f"There is nothing to encode yet. {remedy}.")
            return
        contents, options = read[0], replace(read[1], encoder=str(_encoder(*model)))
        if source is not None and options.encoder == DEFAULT_MODEL:
            load_default_model()
        options = options if layer is None else replace(options, layer=str(layer))
        if kind == COLUMNS and options.parts is None and not are_images:
            if is_started:
                raise InputError("No column of parts is chosen. Choose one or more, or set Parts to None.")
            return
    except InputError as problem:
        with outcome:
            text.error(problem)
        return
    inputs, origin = (token, pasted, options, read[2]), None if source is None else Origin.of(options, source)
    if is_started:
        work.start(
            "encoding",
            inputs,
            lambda progress: (load_study(attribute_table(contents, options), None, options, progress), origin),
        )
    with outcome:
        if (loaded := work.outcome("encoding", inputs)) is not None:
            file_form.offer_study(*loaded, key="use_encoded")


def _paste() -> str:
    return st.text_area(
        "Or paste phrases or sentences, one to a line",
        placeholder="red car\nred tape\nblack car\nblack sheep",
        help=PASTE_HELP,
        on_change=load_default_model,
        **forms.draft("pasted_texts"),
    )


def _choose_parts(source: Source, token: str) -> str:
    """Return one of PART_KINDS. A .txt file most likely holds plain sentences, so its default is the words."""
    default = PART_KINDS.index(THE_WORDS) if source.name.lower().endswith(".txt") else 0
    return st.radio("Parts", PART_KINDS, default, horizontal=True, help=PARTS_HELP, **forms.draft(f"parts:{token}"))


def _read_file(
    source: Source, token: str, kind: str, below_file: DeltaGenerator, below_parts: DeltaGenerator
) -> Reading | None:
    """Draw the controls for reading the file. Returns its contents and options, or None until a column is chosen."""
    token, parts = f"texts:{token}", WORDS if kind == THE_WORDS else None
    sheet, pickers = file_form.Picker("Sheet", f"sheet:{token}"), below_file.container(horizontal=True)
    options = replace(file_form.reading_options(token), parts=parts, sheet=sheet.choice)
    with file_form.drawn_afterwards(pickers, sheet):
        parse_key = token, options.header, options.encoding, options.parts, options.sheet
        contents = forms.session_cached(
            "texts_opened", parse_key, lambda: open_attributes(source, options, is_filtered_later=True)
        )
        guessed = forms.session_cached("texts_guessed", parse_key, lambda: attribute_table(contents, options))
        sheet.set_names(guessed.table.sheets, guessed.table.sheet)
    token = f"{token}:{guessed.table.sheet}"
    with below_file:
        contents, images, uploaded = file_form.choose_images(
            contents, token, key="images", is_likely=guessed.first("text") is None
        )
        captions = None if images is None else _choose_captions(guessed, images, token)
    if images is not None:
        options = replace(options, images=images, captions=captions, parts=None)
        annotated = forms.session_cached(
            "texts_table", (token, repr(options)), lambda: without_texts(attribute_table(contents, options), options)
        )
        return contents, file_form.edit_roles([annotated], options, token), uploaded
    if guessed.table.corpus:
        with below_file:
            options = _choose_from_corpus(guessed, options, token)
    else:
        with pickers:
            column = _choose_column(guessed, options, token)
            second = None if column is None else _choose_second(guessed, column, token)
            target = None if column is None or second else _choose_target(guessed, column, token)
        if column is not None and second is not None:
            first_pair = format_names(guessed.table.columns[each].texts[0] for each in (column, second))
            below_file.caption(
                text.literal(
                    f"Each row is a pair. The first is {first_pair}. If a row is missing, say under Reading options "
                    "that the first row is no header."
                )
            )
            return contents, replace(options, pairs=[column, second]), ""
        if column is None:
            below_file.info("No column stands out as the texts. Choose the one to encode.")
            return None
        shown, inside = target or column, f", inside the texts of '{column}'" if target else ""
        sample = format_names(guessed.table.columns[shown].sample(3))
        below_file.caption(text.literal(f"The column '{shown}' will be encoded{inside}. It starts with {sample}."))
        options = replace(options, target=target)
        if not (options.may_be_lines and len(guessed.table.columns) == 1):  # naming a column would make lines a table
            options = replace(options, text=column, id=column if column == guessed.first("id") else None)
    if kind == COLUMNS:
        with below_parts:
            options = replace(options, parts=file_form.choose_part_columns(guessed, token))
    if guessed.table.corpus:
        return contents, options, ""
    annotated = forms.session_cached("texts_table", (token, repr(options)), lambda: attribute_table(contents, options))
    return contents, file_form.edit_roles([annotated], options, token), ""


def _choose_column(annotated: AnnotatedTable, options: ReadOptions, token: str) -> str | None:
    columns, likely = possible_texts(annotated), text_column(annotated, options)
    if not columns:
        raise InputError(
            f"{annotated.table.name} has no column of texts, and numbers are not encoded. Add one called 'text'."
        )
    position = columns.index(likely) if likely in columns else None
    return st.selectbox(
        "Column to encode", columns, position, **forms.draft(f"text_column:{token}:{hash(tuple(columns))}")
    )


def _choose_from_corpus(annotated: AnnotatedTable, options: ReadOptions, token: str) -> ReadOptions:
    """Let the user choose a corpus's attributes and filter its rows."""
    table, summary = annotated.table, st.empty()
    columns = [each for each in annotated.having(*ATTRIBUTE_ROLES, "ignore") if each not in MARKED_COLUMNS]
    use = st.multiselect(
        "Attributes", columns, annotated.having(*ATTRIBUTE_ROLES), **forms.draft(f"corpus_use:{token}")
    )
    if "lemma" in columns and "lemma" not in use:
        st.caption("Without `lemma`, most of a word's vector stays unexplained. Keep fewer rows, and add it.")
    labels = [
        each
        for each in columns
        if annotated.roles[each] != "labels" and are_labels(len(table.columns[each].distinct[0]), len(table))
    ]
    where = None
    with st.container(horizontal=True):
        column = st.selectbox("Keep rows by", labels, None, placeholder="Keep all", **forms.draft(f"corpus_by:{token}"))
        if column is not None:
            known = sorted(filter(None, table.columns[column].distinct[0]))
            values = st.multiselect("With the values", known, **forms.draft(f"corpus_values:{token}:{column}"))
            where = {column: values} if values else None
    options = replace(options, use=use, where=where)
    rows = len(wanted_rows(table, options)[0])
    what = (
        pluralise(rows, "text")
        if contexts_of(annotated) is None
        else f"{pluralise(rows, 'word')}, each inside its sentence,"
    )
    summary.caption(text.literal(f"Read as {table.corpus}. {what} will be encoded."))
    return options


def _choose_captions(annotated: AnnotatedTable, images: str, token: str) -> list[str] | None:
    if len(columns := [each for each in possible_texts(annotated) if each != images]) < 2:
        return None
    with st.container(horizontal=True):
        right, wrong = (
            st.selectbox(
                label, columns, None, placeholder="None", help=CAPTIONS_HELP, **forms.draft(f"{label}:{token}")
            )
            for label in ("Right caption", "Wrong caption")
        )
    return [right, wrong] if right and wrong else None


def _choose_second(annotated: AnnotatedTable, texts: str, token: str) -> str | None:
    if not (columns := [each for each in possible_texts(annotated) if each != texts]):
        return None
    hint = "For a table with two texts in each row, such as a caption and its negative. Their contrast is tested."
    return st.selectbox(
        "Paired with", columns, None, placeholder="Nothing", help=hint, **forms.draft(f"paired:{token}:{texts}")
    )


def _choose_target(annotated: AnnotatedTable, texts: str, token: str) -> str | None:
    columns = [each for each in possible_texts(annotated) if each != texts]
    if not columns:
        return None
    key = f"target:{token}:{texts}"
    return st.selectbox("Target word", columns, None, placeholder="None", help=TARGET_HELP, **forms.draft(key))


def _read_pasted(pasted: str) -> Reading:
    table, parts = with_position_columns(lines_table("Pasted texts", pasted))
    return table, ReadOptions(text=TEXT, parts=parts), ""


def _model_input(are_images: bool) -> tuple[tuple[str, str, str, bool], int | None]:
    """Draw the model's inputs. Return the arguments of `_encoder`, and the layer."""
    if are_images:
        name = st.text_input("Model", IMAGE_MODEL, help=IMAGE_MODEL_HELP, **forms.draft("image_model"))
    else:
        name = st.text_input("Model", DEFAULT_MODEL, help=MODEL_HELP, **forms.draft("encoder_model"))
    is_fixed = name.strip().startswith(("static:", "openai:"))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        revision = st.text_input(
            "Revision", placeholder="main", disabled=is_fixed, **forms.draft("encoder_revision")
        ).strip()
        pooling = st.selectbox(
            "Pooling",
            list(POOLING_NAMES),
            format_func=POOLING_NAMES.__getitem__,
            disabled=is_fixed,
            **forms.draft("pooling"),
        )
    untrained = st.checkbox(
        "Untrained",
        help="The same architecture with random weights, as a control.",
        disabled=is_fixed,
        **forms.draft("untrained"),
    )
    with suppress(InputError):  # a mistake in the name is reported with the form's other errors
        for note in prompt_advice(_encoder(name, revision, pooling, untrained)):
            st.info(text.literal(note))
    layer = st.number_input("Layer", 0, 200, None, placeholder="The last", help=LAYER_HELP, **forms.draft("layer"))
    return (name, revision, pooling, untrained), layer


def _encoder(name: str, revision: str, pooling: str, untrained: bool) -> Encoder:
    typed = Encoder.parse(name)
    if typed.kind != "transformer":
        return typed
    return replace(
        typed,
        revision=revision or typed.revision,
        pooling=typed.pooling if pooling == "auto" else pooling,
        untrained=untrained or typed.untrained,
    )
