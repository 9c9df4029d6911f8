"""Plain sentences become dependency trees, by spaCy."""

from dataclasses import replace
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from composcope.errors import InputError, import_extra, name_some
from composcope.features import PARSING
from composcope.progress import Progress, silent
from composcope.readers.corpora.tables import lines_of
from composcope.study.limits import require_at_most
from composcope.training.syntax.dependencies import Word, dependency_trees
from composcope.training.syntax.settings import DEFAULT_PARSER
from composcope.training.syntax.trees import Treebank

MOST_CHARACTERS = 100_000  # of a line


def can_parse(parser: str = DEFAULT_PARSER) -> bool:
    """Whether spaCy and this pipeline are installed. It loads neither."""
    return not PARSING.is_off and (Path(parser).is_dir() or (parser.isidentifier() and find_spec(parser) is not None))


def parse_sentences(text: str, name: str, parser: str = DEFAULT_PARSER, progress: Progress = silent) -> Treebank:
    """A line may hold several sentences, but no sentence runs over two lines."""
    if PARSING.is_off:
        raise InputError(f"{name} holds neither brackets nor CoNLL-U. {PARSING.explanation}")
    numbered = enumerate(lines_of(text), start=1)
    lines = [(" ".join(line.split()), f"{name}, line {number:,}") for number, line in numbered if line.strip()]
    for line, place in lines:
        require_at_most(place, len(line), MOST_CHARACTERS, "characters")
    progress("Parsing", 0, len(lines))
    placed = []
    for done, (document, place) in enumerate(_pipeline(parser).pipe(lines, as_tuples=True, batch_size=64), start=1):
        placed += [(place, [_word(token, sentence.start) for token in sentence]) for sentence in document.sents]
        progress("Parsing", done, len(lines))
    return replace(dependency_trees(placed, name), parser=parser)


def _word(token: Any, start: int) -> Word:
    head = 0 if token.head.i == token.i else token.head.i - start + 1
    return Word(token.text, token.pos_ or token.tag_ or "X", head, token.dep_)


@lru_cache(maxsize=2)
def _pipeline(parser: str) -> Any:
    spacy = import_extra("spacy", "parsing")
    try:
        pipeline = spacy.load(parser, exclude=["ner", "lemmatizer"])
    except Exception as error:  # a name can lead to any package or folder
        raise InputError(
            f"Plain sentences need spaCy's pipeline {name_some([parser])}, which cannot be loaded. Give trees in "
            f"brackets or CoNLL-U, or install the pipeline with: python -m spacy download {parser}"
        ) from error
    if "parser" not in pipeline.pipe_names:
        raise InputError(f"The pipeline {name_some([parser])} has no parser. Choose one such as {DEFAULT_PARSER}.")
    return pipeline
