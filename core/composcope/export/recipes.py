"""The command, the Python and the paragraph that say how a result was made."""

import shlex
from dataclasses import asdict

from composcope.errors import counted
from composcope.result import Result, run_of
from composcope.study.settings import Settings
from composcope.study.workspace import versions

SAVED_NAME = "study.composcope"


def _changed(settings: Settings, permutations: int) -> dict[str, object]:
    usual = asdict(Settings())
    changed = {key: value for key, value in asdict(settings).items() if value != usual[key] or key == "seed"}
    return {"permutations": permutations} | changed


def command(source: str, settings: Settings, permutations: int) -> str:
    words = ["composcope", "analyze", source]
    for key, value in _changed(settings, permutations).items():
        flag = key.replace("_", "-")
        words += [f"--{flag}"] if value is True else [f"--no-{flag}"] if value is False else [f"--{flag}", str(value)]
    return shlex.join(words)


def python(source: str, settings: Settings, permutations: int) -> str:
    arguments = ", ".join(f"{key}={value!r}" for key, value in _changed(settings, permutations).items())
    return f"import composcope\n\nresult = composcope.load({source!r}, {arguments})"


def methods_paragraph(result: Result) -> str:
    run, settings = run_of(result), result.settings
    steps = [
        name for name, is_on in (("centred", settings.centre), ("scaled to unit length", settings.unit_length)) if is_on
    ]
    side = run.cca.embeddings
    how = "random projection" if settings.reduction == "random" else "PCA"
    reduced = f", after reducing the embeddings to {side.dimensions:,} dimensions by {how}" * (
        side.dimensions < side.rank
    )
    within = f" within values of '{settings.blocks}'" if settings.blocks else ""
    sentences = [
        f"We analysed {len(run.study):,} embeddings of {counted(run.embeddings.shape[1], 'dimension')} "
        f"({' and then '.join(steps) or 'without preprocessing'}) against "
        f"{counted(run.attributes.shape[1], 'attribute')}, "
        f"using Composcope {versions()['composcope']}, which implements the two-step test of Guo et al.",
        f"Linearity was measured by exact canonical correlation analysis{reduced}; the first "
        f"{counted(run.components, 'component')} were tested stepwise (Winkler et al. 2020), and held-out correlations "
        "came from five folds.",
    ]
    if run.scorer is None:
        sentences.append(run.untestable)
    else:
        rows = "mean vectors of attribute combinations" if run.design.is_grouped else "entities"
        sentences.append(
            f"For additivity, each of the {run.design.rows:,} {rows} was predicted from all the others by least "
            f"squares with no intercept, and scored by cosine, Hits@{settings.k}, squared error and R². Ridge, "
            "nearest-neighbour and mean baselines were compared by 95% intervals from a paired bootstrap."
        )
    sentences.append(
        f"P-values are (b + 1) / (B + 1) for B = {counted(result.permutations, 'shuffle')}{within}, with seed "
        f"{settings.seed}; the verdict uses shuffles among combinations of like size."
    )
    return " ".join(sentences)
