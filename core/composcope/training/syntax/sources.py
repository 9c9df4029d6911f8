"""Where trees come from: a name, brackets, CoNLL-U or plain sentences."""

import re
from typing import Literal

from composcope.errors import InputError
from composcope.progress import Progress, silent
from composcope.readers.corpora.treebanks import is_treebank
from composcope.readers.files.source import Source
from composcope.study.limits import require_at_most
from composcope.training.syntax.dependencies import parse_conllu
from composcope.training.syntax.grammar import grammar_trees
from composcope.training.syntax.parsing import parse_sentences
from composcope.training.syntax.settings import DEFAULT_PARSER
from composcope.training.syntax.treebank import treebank
from composcope.training.syntax.trees import Treebank, parse_trees

MOST_BYTES = 100 << 20
# These also take in a faulty first line, which must get its own reader's advice and not be parsed as a sentence.
_FIRST_LINE = re.compile(r"(?:^|\r)[ \t]*(?!#|\*x\*)(\S[^\r\n]*)", re.M)
_CONLLU = re.compile(r"\d+(-\d+)?(\t.*\t|(\s+\S+){5}\s+(\d+|_)(\s+\S+){2}\s+(_|\S+=\S+)$)")
_BRACKETS = re.compile(r"\(.*(?<![.!?])$|.*\([A-Z]\S* [^\s()]+\)\s*[()]")


def named_trees(key: str, *, download: bool, progress: Progress = silent) -> Treebank:
    return Treebank(grammar_trees() if key == "grammar" else treebank(download=download, progress=progress))


def form_of(text: str) -> Literal["brackets", "conllu", "sentences"]:
    first = found[1][:2000].strip() if (found := _FIRST_LINE.search(text)) else ""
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
        data = stream.read(MOST_BYTES + 1)
        require_at_most(source.name, len(data), MOST_BYTES, "bytes", so_far=True)
    return trees_in(source.decode(data).text, source.name, parser, progress)
