"""A row's name in words."""

import re

from composcope.reproduce.rows import Row
from composcope.training.graphs.names import MODEL_NAMES
from composcope.training.syntax.settings import title

_SCORES = {"cosine": "cosine", "hits": "Hits@{k}"}
_WAYS = {"exact": "exact pass", "shuffled": "shuffled", "normalised": "normalised", "relative": "gain in %"}
PARTS: dict[str, str] = {
    **_SCORES,
    **{f"{way}_{score}": f"{name}, {how}" for way, how in _WAYS.items() for score, name in _SCORES.items()},
    **{str(model): name for model, name in MODEL_NAMES.items()},
    "sbert": "SBERT",
    "gpt": "GPT",
    "llama": "Llama",
    "margin": "margin loss",
    "additive": "root plus suffixes",
    "words_in_appendix": "words that are in Appendix G",
    "fit_residual": "L2 loss",
    "cosine_shuffled": "cosine, shuffled",
    "cosine_p": "p of the cosine",
    "rho1": "first correlation",
    "rho1_shuffled": "first correlation, shuffled",
    "rho1_over_shuffled": "first correlation, real over shuffled",
    "rho1_held_out": "first correlation, held out",
    "rho1_p": "p of the first correlation",
    "rho2": "second correlation",
    "late_over_early": "first correlation, late over early in training",
    "late_over_untrained": "first correlation, trained over untrained",
    "r2": "R²",
    "best_tree": "best tree model",
    "best_tree_minus": "best tree model minus",
    "deeper": "deeper phrases",
    "probe_score": "determiner-noun module, normalised error",
}


def in_words(experiment: str, row: Row) -> str:
    parts = [_part(part).format(k=10 if experiment == "words" else 5) for part in row.name.split(".")]
    if row.subject:
        parts[0] = row.subject
    elif experiment == "wordnet" and len(parts) == 1:
        parts.insert(0, "softmax loss")
    words = ": ".join(parts)
    return words if row.subject else words[:1].upper() + words[1:]


def _part(part: str) -> str:
    if part in PARTS:
        return PARTS[part]
    try:
        return title(part)
    except KeyError:  # not a model of syntax
        return re.sub(r"(?<=[a-z])(?=\d)|[_{}]", " ", part)
