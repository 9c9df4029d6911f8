"""Templates and word lists to a table of texts."""

from collections.abc import Sequence

import pandas as pd

from composcope.designs.grid import Grid, Options
from composcope.designs.templates import parse_paraphrases
from composcope.errors import InputError, within_memory

KEYWORDS = ("template", "repeats", "sample", "seed")


@within_memory()
def design(
    template: Sequence[str] | str, *, repeats: bool = False, sample: int | None = None, seed: int = 0, **lists: Options
) -> pd.DataFrame:
    """Every way to fill a template's slots: a table with `text` and a column for each slot.

    `analyze(table, parts=["adj", "noun"])` encodes and tests it.

    Args:
        template: such as "{adj} {noun}" or "The {subject:noun} {verb} the {object:noun}." Several are paraphrases.
        repeats: let a word be paired with itself.
        sample: the most texts. Combinations are then drawn at random, each with all its paraphrases.
        seed: decides the sample.
        lists: each list's words, as a list or with commas. "" is the empty option.
    """
    for slot, name in parse_paraphrases(template)[0].lists.items():
        if name in KEYWORDS:
            raise InputError(f"'{name}' is a keyword of design. Give the list another name: {{{slot}:{name}_list}}.")
    return Grid.of(template, lists, repeats=repeats, sample=sample, seed=seed).table()
