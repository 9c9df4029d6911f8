"""Both steps on one embedding."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from composcope.analysis.linearity.cca import Reduction
from composcope.api.loading import load_study, open_workspace
from composcope.encoders.devices import running_on
from composcope.errors import InputError, within_memory
from composcope.evaluation.run import Run
from composcope.readers.columns.options import PartNames, ReadOptions
from composcope.result import Result
from composcope.study import Study
from composcope.study.filters import Filter, Names, Where, as_list, conditions, require_columns
from composcope.study.settings import DEFAULT_PERMUTATIONS, Settings, whole_number
from composcope.study.workspace import TESTS, Workspace

OnBatch = Callable[[Result], bool | None]


@within_memory()
def analyze(
    embeddings: Any,
    attributes: Any = None,
    *,
    permutations: int = DEFAULT_PERMUTATIONS,
    seed: int = 0,
    group: bool = True,
    k: int = 5,
    blocks: Any = None,
    standardise: bool = False,
    centre: bool = False,
    unit_length: bool = False,
    reduction: Reduction = "pca",
    components: int = 15,
    on_batch: OnBatch | None = None,
    residuals_of: str | None = None,
    use: Sequence[str] | str | None = None,
    encoder: str | None = None,
    target: str | None = None,
    parts: PartNames | None = None,
    against: Sequence[str] | str | None = None,
    adjust_for: Names = None,
    swap: Names = None,
    where: Where = None,
    contains: str | None = None,
    only: Names = None,
    without: Names = None,
    device: str | None = None,
) -> Result:
    """Test how far embeddings are linear in their attributes, and how far they add up.

    Args:
        embeddings: an array, tensor, list or table with one row for each entity; a dict from word to vector,
            or gensim's KeyedVectors; a path; or a Study.
        attributes: a 0/1 or numeric array; a table, whose columns are read as a file's are; a list of labels,
            sets of labels or records; a dict from id to any of those; or a path.
        permutations: how many shuffles to draw.
        seed: decides the shuffles, folds and samples.
        group: average the entities that share a combination of attributes before the additive step.
        k: a prediction is a hit when the true vector is among its k nearest.
        blocks: shuffle only within these: a column's name, or one label for each entity (a Series may go by id).
        standardise: first give each dimension of the embeddings mean 0 and variance 1.
        centre: subtract the mean embedding.
        unit_length: then scale each embedding to length 1.
        reduction: how the CCA narrows embeddings that are too wide for the entities: "pca", "random" or "none".
        components: how many canonical components to test.
        on_batch: called with the result so far after each batch of shuffles. Returning False stops early.
        residuals_of: the model whose misses `residuals` holds. The default is "tuned", or "weighted" for a study with
            parts that has no labels of its own, or in which a tenth of the rows cannot be composed from the labels.
        use: a table's attribute columns, as a list or with commas.
        encoder: make the vectors with this model, from the texts of the one table or Study given.
        target: the table's column of words, to encode inside its texts.
        parts: the columns that hold each entity's parts, or "words". With embeddings, `encoder` encodes only these.
        against: columns to test the residuals against in the summary, the JSON and the report. They are not
            attributes unless `use` names them.
        adjust_for: columns that those tests hold fixed.
        swap: two columns whose word order those outputs test.
        where: keep the rows with these values in one column: {"upos": ["VERB", "AUX"]} or "upos=VERB,AUX".
        contains: keep the rows whose text holds this, in any letter case.
        only: the attributes to keep.
        without: the attributes to leave out.
        device: where models run, such as "cpu". By default a GPU, if there is one.

    Raises:
        InputError: the data or a setting cannot be used. The message says where, and what to do.
    """
    whole_number("permutations", permutations, 0)
    column = _column_name(blocks, attributes)
    extra_columns = (*kept_columns(column, where), *as_list(adjust_for), *require_tests(against, adjust_for, swap))
    options = ReadOptions(
        use=use, encoder=encoder, target=target, parts=parts, against=against, where=where, keep=extra_columns
    )
    with running_on(device):
        study = load_study(embeddings, attributes, options).study
    if blocks is not None and column is None:
        column = "blocks"
        study = study.replace(columns={**study.columns, column: _in_study_order(blocks, study)})
    settings = Settings(
        seed=seed,
        group=group,
        k=k,
        standardise=standardise,
        centre=centre,
        unit_length=unit_length,
        reduction=reduction,
        components=components,
        blocks=column,
        residuals_of=residuals_of,
    )
    chosen = Filter().changed(study, where, contains, only, without)
    tests = {"against": against, "adjust_for": adjust_for, "swap": swap}
    return run_workspace(with_keywords(Workspace(study, chosen, settings, permutations), tests), on_batch)


@within_memory()
def load(
    saved: str | os.PathLike[str],
    *,
    permutations: int | None = None,
    parts: PartNames | None = None,
    encoder: str | None = None,
    device: str | None = None,
    **settings: Any,
) -> Result:
    """The result of a saved study, under its own filter and settings, or of a built-in study by name.

    Keywords replace the saved settings, and are those of `analyze`.
    """
    if permutations is not None:
        settings["permutations"] = permutations
    with running_on(device):
        workspace = open_workspace(saved, None, ReadOptions(parts=parts, encoder=encoder))
    return run_workspace(with_keywords(workspace, settings))


def kept_columns(blocks: str | None, where: Where) -> tuple[str, ...]:
    return tuple(filter(None, [blocks, *conditions(where)]))


def require_tests(against: Names, adjust_for: Names, swap: Names) -> tuple[str, ...]:
    """Check what can be checked before any file is read. Returns the columns to swap."""
    if len(swapped := tuple(as_list(swap))) not in (0, 2) or len(set(swapped)) == 1:
        raise InputError(
            f"The columns to swap (--swap) are '{','.join(swapped)}'. Name two columns, such as subject,object."
        )
    if adjust_for and not against:
        raise InputError("Adjusting (--adjust-for) needs a test of the residuals. Name its column too (--against).")
    return swapped


def with_keywords(workspace: Workspace, keywords: dict[str, Any]) -> Workspace:
    rest = dict(keywords)
    permutations = rest.pop("permutations", workspace.permutations)
    chosen = workspace.filter.changed(workspace.study, **{key: rest.pop(key, None) for key in Filter().keywords()})
    asked = {name: names for name in TESTS if (names := rest.pop(name, None)) is not None}
    tests: dict[str, Any] = {
        name: require_columns(workspace.study, names, or_attributes=name == "swap") for name, names in asked.items()
    }
    tests = {"adjust_for": ()} | tests if "against" in tests else tests
    workspace = replace(workspace, filter=chosen, permutations=permutations, **tests)
    require_tests(workspace.against, workspace.adjust_for, workspace.swap)
    return replace(workspace, settings=workspace.settings.changed(rest))


def run_workspace(workspace: Workspace, on_batch: OnBatch | None = None) -> Result:
    run = Run(workspace.filter.apply(workspace.study), workspace.settings)
    if workspace.settings.residuals_of is not None:
        _ = run.residual_model  # one that does not suit the study is refused before the shuffles
    return Result(run, 0, workspace).extend(workspace.permutations, on_batch=on_batch)


def _column_name(blocks: Any, attributes: Any) -> str | None:
    """A column of the attributes goes by its name, so that it stays with its rows when a join reorders them."""
    if isinstance(blocks, pd.Series) and isinstance(attributes, pd.DataFrame) and isinstance(blocks.name, str):
        return blocks.name if blocks.equals(attributes.get(blocks.name)) else None
    return blocks if isinstance(blocks, str) else None


def _in_study_order(labels: Any, study: Study) -> Any:
    """A Series indexed by the entities' ids goes by id, as the attributes do. Anything else goes by position."""
    if isinstance(labels, pd.Series) and not labels.index.equals(pd.RangeIndex(len(labels))):
        by_id = labels.set_axis(labels.index.map(str))
        if by_id.index.is_unique and set(study.ids) <= set(by_id.index):
            return by_id.loc[study.ids]
    return labels
