"""The Penn Treebank sample that NLTK distributes."""

import zipfile

from composcope.datasets.public import obtain
from composcope.errors import InputError
from composcope.progress import Progress, silent
from composcope.readers.files.decoding import decode
from composcope.readers.files.source import Source
from composcope.training.syntax.trees import Tree, parse_trees


def treebank(*, download: bool, progress: Progress = silent) -> list[Tree]:
    path = obtain("treebank", download=download, progress=progress)
    with Source.at(path).open() as stream, zipfile.ZipFile(stream) as archive:
        texts = {name: archive.read(name) for name in sorted(archive.namelist()) if name.endswith(".mrg")}
    if not texts:
        raise InputError(f"{path} holds no .mrg files. Delete it, and download it again.")
    return [tree for name, data in texts.items() for tree in parse_trees(decode(name, data).text, name)]
