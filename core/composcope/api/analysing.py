"""Run the linearity and additivity tests on one embedding."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from composcope.analysis.linearity.cca import Reduction
from composcope.api.loading import load_study, open_workspace
from composcope.api.questions import columns_named, questions_for
from composcope.encoders.devices import running_on
from composcope.encoders.spec import Encoder
from composcope.errors import within_memory
from composcope.evaluation.run import Run
from composcope.readers.columns.options import PartNames, ReadOptions
from composcope.result import Result
from composcope.settings import DEFAULT_PERMUTATIONS, Settings, whole_number
from composcope.study import Entities
from composcope.study.filters import Filter, Names, Where, conditions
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
    hold_out: Names = None,
    split: Names = None,
    contrast: Names = None,
    by: str | None = None,
    pairs: Sequence[str] | str | None = None,
    images: str | None = None,
    captions: Sequence[str] | str | None = None,
    explain: bool = False,
    explain_with: str | None = None,
    where: Where = None,
    contains: str | None = None,
    only: Names = None,
    without: Names = None,
    device: str | None = None,
) -> Result:
    """Test how far embeddings are linear in their attributes, and how far they are the sum of them.

    Args:
        embeddings: One vector for each entity, as an array, tensor, list or table; a dict from word to vector, or
            gensim's KeyedVectors; or the path of a file. Or a `Study`, or one table that also holds the attributes.
        attributes: What each entity is made of, as a 0/1 or numeric array; a table, whose columns are read as a
            file's are; a list of labels, sets of labels or records; a dict from id to any of those; or a path.
        permutations: How many shuffles to draw for the null distributions.
        seed: The seed of the shuffles, resamples and samples.
        group: Average the entities that share a combination of attributes before the additivity test.
        k: A prediction is a hit when the true vector is among its k nearest.
        blocks: Shuffle only within these groups. Give a column's name, or one label for each entity. A Series may
            be indexed by id.
        standardise: First give each dimension of the embeddings mean 0 and variance 1.
        centre: Subtract the mean embedding.
        unit_length: Then scale each embedding to length 1.
        reduction: How the CCA reduces embeddings that have too many dimensions: "pca", "random" or "none".
        components: How many canonical components to test.
        on_batch: A function that is called with the result so far after each batch of shuffles. If it returns
            False, the run stops early.
        residuals_of: The model whose errors `result.residuals` holds. The default is "tuned". It is "weighted" for a
            study with parts that has no labels, or in which a tenth of the rows cannot be composed from the labels.
        use: The table's attribute columns, as a list or with commas. By default, every column that looks like one.
        encoder: A model that makes the vectors from the texts of the one table or `Study` given.
        target: The table's column of words, each of which is encoded inside its text.
        parts: The columns that hold each entity's parts, or "words" for the words of its text. If embeddings are
            given too, `encoder` encodes only the parts.
        against: Columns to test the residuals against in the summary, the JSON and the report. They are not
            attributes unless `use` names them.
        adjust_for: Columns to hold fixed in those tests.
        swap: Two columns. The summary, the JSON and the report then test whether the order of their words matters.
        hold_out: Two attributes. Those outputs then also score the rows that have both, with none of them in training.
        split: A column and its training value, as "split=train". Those outputs then fit on the rows with that value,
            and score each other value.
        contrast: A column and two of its values, as "tense=present,past". Those outputs then test whether that
            change is one direction.
        by: A column whose values each get a row of the contrast.
        pairs: Two columns of texts in the one table given, by heading or number. Their contrast is tested.
        images: The table's column of image files, named from the table's folder or, for a DataFrame, the current one.
            They are encoded by `encoder` or by SigLIP. Beside vectors that exist already, they are only shown.
        captions: The columns of each image's right and wrong caption. `result.match` says which is nearer.
        explain: Those outputs then also say what the model adds to the parts of the worst misses.
        explain_with: The model that made the vectors, which implies `explain`. It is needed unless that is `encoder`
            or the default model, and always for a hosted model, since naming then costs money.
        where: Keep the rows with these values in one column: {"upos": ["VERB", "AUX"]} or "upos=VERB,AUX".
        contains: Keep the rows whose text contains this, in any letter case.
        only: The attributes to keep.
        without: The attributes to leave out. Give this or `only`, not both.
        device: Where models run, such as "cpu". By default a GPU, if there is one.

    Returns:
        A `Result`, which prints as a summary and holds the statistics, tables and figures.

    Raises:
        InputError: The data or a setting cannot be used. The message says where, and what to do.

    Example:
        Each vector is a colour's vector plus a thing's vector, with a little noise.

        >>> import numpy as np
        >>> import composcope
        >>> rng = np.random.default_rng(0)
        >>> colours = {name: rng.normal(size=8) for name in ["red", "green", "blue", "black"]}
        >>> things = {name: rng.normal(size=8) for name in ["cup", "hat", "car", "door", "boat"]}
        >>> labels = [{"colour": colour, "thing": thing} for colour in colours for thing in things]
        >>> sums = np.array([colours[row["colour"]] + things[row["thing"]] for row in labels])
        >>> result = composcope.analyze(sums + rng.normal(0, 0.1, sums.shape), labels, permutations=99)
        >>> r2 = result.additivity["r2"]
        >>> print(f"Held-out R² {r2.value:.2f}, p = {r2.p_value:.2f}")
        Held-out R² 0.99, p = 0.01
    """
    whole_number("permutations", permutations, 0)
    column = _column_name(blocks, attributes)
    tests: dict[str, Any] = {"against": against, "adjust_for": adjust_for, "swap": swap, "hold_out": hold_out}
    tests |= {"split": split, "contrast": contrast, "by": by}
    apart, kept = columns_named(tests | {"parts": parts})
    options = ReadOptions(
        use=use,
        encoder=encoder,
        target=target,
        parts=parts,
        pairs=pairs,
        images=images,
        captions=captions,
        against=apart or None,
        where=where,
        keep=(*kept_columns(column, where), *kept),
    )
    with running_on(device):
        study = load_study(embeddings, attributes, options, check=partial(questions_for, keywords=tests)).study
    if blocks is not None and column is None:
        column = "blocks"
        study = study.replace(columns={**study.columns, column: in_study_order(blocks, study)})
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
    tests |= {"explain_with": explain_with}
    workspace = Workspace(study, chosen, settings, permutations, explain=bool(explain))
    return run_workspace(with_keywords(workspace, tests, encoder), on_batch)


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
    """Analyse a saved study with its own filter and settings, or a built-in study.

    Args:
        saved: The path of a file that `Result.save` or the dashboard wrote. Or the name of a built-in study:
            "requests", "words", "phrases", "who", "shapes" or "known".
        permutations: How many shuffles to draw. By default, as many as were saved.
        parts: The columns that hold each entity's parts, or "words" for the words of its text.
        encoder: A model that encodes the study's texts again, or that encodes its `parts`.
        device: Where models run, such as "cpu". By default a GPU, if there is one.
        **settings: Other keywords of `analyze`, such as `seed`, `k` or `where`, which replace what was saved.
            `on_batch`, `use` and `target` are not accepted, and `blocks` must be a column's name or None.

    Returns:
        A `Result`, as from `analyze`.

    Raises:
        InputError: The data or a setting cannot be used. The message says where, and what to do.

    Example:
        >>> import composcope
        >>> result = composcope.load("known", permutations=19, k=3)
        >>> result.save("known.composcope")
        >>> reopened = composcope.load("known.composcope", seed=1)
        >>> reopened.permutations, reopened.settings.k, reopened.settings.seed
        (19, 3, 1)
    """
    if permutations is not None:
        settings["permutations"] = permutations
    with running_on(device):
        workspace = open_workspace(saved, None, ReadOptions(parts=parts, encoder=encoder))
    return run_workspace(with_keywords(workspace, settings, encoder))


def kept_columns(blocks: str | None, where: Where) -> tuple[str, ...]:
    """List the columns that the study must keep so that it can be blocked and filtered by them."""
    return tuple(filter(None, [blocks, *conditions(where)]))


def with_keywords(workspace: Workspace, keywords: dict[str, Any], encoder: str | None = None) -> Workspace:
    """Apply keywords of `analyze` to a workspace. An `encoder` that the user has named may also name the misses."""
    rest = dict(keywords)
    named, is_free = rest.pop("explain_with", None), encoder is not None and Encoder.parse(encoder).kind != "openai"
    explain = bool(rest.pop("explain", workspace.explain) or named)
    workspace = replace(workspace, explain=explain, explain_with=named or (encoder if is_free else None))
    permutations = rest.pop("permutations", workspace.permutations)
    chosen = workspace.filter.changed(workspace.study, **{key: rest.pop(key, None) for key in Filter().keywords()})
    asked = {name: rest.pop(name, None) for name in TESTS}
    columns_named(asked)
    tests: dict[str, Any] = questions_for(workspace.study, asked, {name: getattr(workspace, name) for name in TESTS})
    workspace = replace(workspace, filter=chosen, permutations=permutations, **tests)
    return replace(workspace, settings=workspace.settings.changed(rest))


def run_workspace(workspace: Workspace, on_batch: OnBatch | None = None) -> Result:
    run = Run(workspace.filter.apply(workspace.study), workspace.settings)
    if workspace.settings.residuals_of is not None:
        _ = run.residual_model  # one that does not suit the study is refused before the shuffles
    return Result(run, 0, workspace).extend(workspace.permutations, on_batch=on_batch)


def _column_name(blocks: Any, attributes: Any) -> str | None:
    """Return the name of the column that `blocks` is, if any, so that it follows its rows when a join reorders them."""
    if isinstance(blocks, pd.Series) and isinstance(attributes, pd.DataFrame) and isinstance(blocks.name, str):
        return blocks.name if blocks.equals(attributes.get(blocks.name)) else None
    return blocks if isinstance(blocks, str) else None


def in_study_order(labels: Any, study: Entities) -> Any:
    """Reorder a Series or DataFrame that is indexed by the entities' ids. Anything else is matched by position."""
    if isinstance(labels, pd.Series | pd.DataFrame) and not labels.index.equals(pd.RangeIndex(len(labels))):
        by_id = labels.set_axis(labels.index.map(str))
        if by_id.index.is_unique and set(study.ids) <= set(by_id.index):
            return by_id.loc[study.ids]
    return labels
