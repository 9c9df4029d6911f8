"""Optional features, which are off if a package is missing. docs/installing.md lists the systems that lack one."""

from dataclasses import dataclass
from importlib.util import find_spec

from composcope.errors import how_to_install


@dataclass(frozen=True)
class Feature:
    extra: str
    modules: tuple[str, ...]
    without_it: str

    @property
    def is_off(self) -> bool:
        return not all(map(find_spec, self.modules))

    @property
    def explanation(self) -> str:
        return f"{self.without_it} {how_to_install(self.extra)}"


MODELS = Feature(
    "models",
    ("torch", "sentence_transformers"),
    "Language models, the training of graphs and syntax networks, and .pt files are off: they need PyTorch and "
    "sentence-transformers.",
)
GENSIM = Feature(
    "gensim",
    ("gensim",),
    "fastText's .bin files and downloads of word vectors by name are off: they need gensim. Other files of word "
    "vectors open.",
)
PARSING = Feature("parsing", ("spacy",), "Plain sentences need spaCy, which parses them into trees.")
FEATURES = (MODELS, GENSIM)  # the features of a full installation
