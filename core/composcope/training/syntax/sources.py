"""Loading trees: by name, or from brackets, CoNLL-U or plain sentences."""

import re
import zipfile
from dataclasses import replace
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from composcope.datasets.public import obtain
from composcope.errors import InputError, format_names, import_extra
from composcope.features import PARSING
from composcope.progress import Progress, silent
from composcope.readers.corpora.tables import lines_of
from composcope.readers.corpora.treebanks import is_treebank
from composcope.readers.files.source import Source, decode
from composcope.study.limits import require_at_most
from composcope.training.syntax.dependencies import Word, dependency_trees, parse_conllu
from composcope.training.syntax.grammar import grammar_trees
from composcope.training.syntax.settings import DEFAULT_PARSER
from composcope.training.syntax.trees import Tree, Treebank, parse_trees

MAX_CHARACTERS = 100_000  # of a line
MAX_BYTES = 100 << 20
# These patterns also match a malformed first line, so that it gets its format's error and is not parsed as a sentence.
_FIRST_LINE = re.compile(r"(?:^|\r)[ \t]*(?!#|\*x\*)(\S[^\r\n]*)", re.M)
_CONLLU = re.compile(r"\d+(-\d+)?(\t.*\t|(\s+\S+){5}\s+(\d+|_)(\s+\S+){2}\s+(_|\S+=\S+)$)")
_BRACKETS = re.compile(r"\(.*(?<![.!?])$|.*\([A-Z]\S* [^\s()]+\)\s*[()]")


def can_parse(parser: str = DEFAULT_PARSER) -> bool:
    """Return whether spaCy and this pipeline are installed, without loading either."""
    return not PARSING.is_off and (Path(parser).is_dir() or (parser.isidentifier() and find_spec(parser) is not None))


def parse_sentences(text: str, name: str, parser: str = DEFAULT_PARSER, progress: Progress = silent) -> Treebank:
    """Parse plain text with spaCy. A line may hold several sentences, but a sentence cannot span lines."""
    if PARSING.is_off:
        raise InputError(f"{name} holds neither brackets nor CoNLL-U. {PARSING.explanation}")
    numbered = enumerate(lines_of(text), start=1)
    lines = [(" ".join(line.split()), f"{name}, line {number:,}") for number, line in numbered if line.strip()]
    for line, place in lines:
        require_at_most(place, len(line), MAX_CHARACTERS, "characters")
    progress("Parsing", 0, len(lines))
    located = []
    for done, (document, place) in enumerate(_pipeline(parser).pipe(lines, as_tuples=True, batch_size=64), start=1):
        located += [(place, [_word(token, sentence.start) for token in sentence]) for sentence in document.sents]
        progress("Parsing", done, len(lines))
    return replace(dependency_trees(located, name), parser=parser)


def _word(token: Any, start: int) -> Word:
    head = 0 if token.head.i == token.i else token.head.i - start + 1
    return Word(token.text, token.pos_ or token.tag_ or "X", head, token.dep_)


@lru_cache(maxsize=2)
def _pipeline(parser: str) -> Any:
    spacy = import_extra("spacy", "parsing")
    try:
        pipeline = spacy.load(parser, exclude=["ner", "lemmatizer"])
    except Exception as error:  # the name may be of any package or folder, which can fail in any way
        raise InputError(
            f"Plain sentences need spaCy's pipeline {format_names([parser])}, which cannot be loaded. Give trees in "
            f"brackets or CoNLL-U, or install the pipeline with: python -m spacy download {parser}"
        ) from error
    if "parser" not in pipeline.pipe_names:
        raise InputError(f"The pipeline {format_names([parser])} has no parser. Choose one such as {DEFAULT_PARSER}.")
    return pipeline


def treebank(*, download: bool, progress: Progress = silent) -> list[Tree]:
    path = obtain("treebank", download=download, progress=progress)
    with Source.at(path).open() as stream, zipfile.ZipFile(stream) as archive:
        texts = {name: archive.read(name) for name in sorted(archive.namelist()) if name.endswith(".mrg")}
    if not texts:
        raise InputError(f"{path} holds no .mrg files. Delete it, and download it again.")
    return [tree for name, data in texts.items() for tree in parse_trees(decode(name, data).text, name)]


def named_trees(key: str, *, download: bool, progress: Progress = silent) -> Treebank:
    return Treebank(grammar_trees() if key == "grammar" else treebank(download=download, progress=progress))


def form_of(text: str) -> Literal["brackets", "conllu", "sentences"]:
    """Detect the format of a text from its first line."""
    first = match[1][:2000].strip() if (match := _FIRST_LINE.search(text)) else ""
    if is_treebank(text) or _CONLLU.match(first):
        return "conllu"
    return "brackets" if not first or _BRACKETS.match(first) else "sentences"


def trees_in(text: str, name: str, parser: str = DEFAULT_PARSER, progress: Progress = silent) -> Treebank:
    if not text.strip():
        raise InputError(f"{name} is empty. Give sentences, CoNLL-U, or trees in brackets.")
    if (form := form_of(text)) == "sentences":
        return parse_sentences(text, name, parser, progress)
    return parse_conllu(text, name) if form == "conllu" else Treebank(parse_trees(text, name))


def read_trees(source: Source, parser: str = DEFAULT_PARSER, progress: Progress = silent) -> Treebank:
    with source.open() as stream:
        data = stream.read(MAX_BYTES + 1)
        require_at_most(source.name, len(data), MAX_BYTES, "bytes", so_far=True)
    return trees_in(source.decode(data).text, source.name, parser, progress)
