"""composcope sweep"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from composcope.commands import options, terminal
from composcope.datasets.built_in import TITLES, built_in
from composcope.errors import InputError
from composcope.evaluation.scores import score_name
from composcope.readers.assemble import attributes_alone, open_attributes
from composcope.readers.columns.choices import Choices
from composcope.readers.columns.sides import attribute_side
from composcope.readers.files.source import Source
from composcope.study import Study
from composcope.study.settings import DEFAULT_PERMUTATIONS, Settings, whole_number
from composcope.sweeps import summary
from composcope.sweeps.jobs import PRESETS, Plan, file_jobs, model_jobs, preset_jobs
from composcope.sweeps.sweep import Sweep

PRINTED = ("cosine", "hits", "l2", "ridge_r2", "rho1")


def sweep(
    attributes: Annotated[str, Argument(help=f"A table of attributes, with texts for models; or {', '.join(TITLES)}.")],
    embeddings: Annotated[list[Path] | None, Argument(help="Files of embeddings. Each layer is a point.")] = None,
    model: Annotated[list[str] | None, Option(metavar="NAME[@REVISION]", help="A model. Repeat for more.")] = None,
    layers: Annotated[bool, Option("--layers", help="Every layer of each model.")] = False,
    preset: Annotated[str | None, Option(help=f"One of {', '.join(PRESETS)}.")] = None,
    compare: Annotated[str | None, Option(metavar="A,B", help="Two points, by name or number from 1.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run the jobs on this Dask cluster.")] = None,
    use: options.Use = None,
    id_column: options.Id = None,
    text: options.Text = None,
    role: options.Roles = None,
    blocks: options.Blocks = None,
    group: options.Group = True,
    k: options.K = 5,
    permutations: options.Permutations = DEFAULT_PERMUTATIONS,
    seed: options.Seed = 0,
    centre: options.Centre = False,
    unit_length: options.UnitLength = False,
    as_json: options.Json = False,
) -> None:
    """Run one set of attributes over layers, checkpoints, models or files."""
    settings = Settings(seed=seed, group=group, k=k, centre=centre, unit_length=unit_length, blocks=blocks)
    pair = options.names(compare)
    if pair is not None and len(pair) != 2:
        raise InputError(f"--compare is '{compare}'. Name two points, such as 1,2.")
    choices = Choices(use=options.names(use), id=id_column, text=text, roles=options.roles(role), blocks=blocks)
    study = _entities(attributes, choices)
    jobs = [*(preset_jobs(preset) if preset else []), *model_jobs(model or [], all_layers=layers)]
    jobs += file_jobs(study, [Source.at(path) for path in embeddings or ()])
    if not jobs:
        raise InputError("There is nothing to compare. Give files of embeddings, --model or --preset.")
    found = Sweep(Plan("Sweep", study, tuple(jobs)), settings, whole_number("permutations", permutations, 0))
    with terminal.progress_bars() as progress:
        found.run(progress, scheduler=scheduler)
    terminal.warn(found.warnings)
    if not found.points:
        raise InputError("Every job failed. The warnings above say why.")
    _print(found, pair or (["1", "2"] if len(found.points) == 2 else None), as_json=as_json)


def _entities(attributes: str, choices: Choices) -> Study:
    if attributes in TITLES and not Path(attributes).is_file():
        return built_in(attributes)
    return attributes_alone(attribute_side(open_attributes(Source.at(attributes), choices), choices), choices)


def _print(found: Sweep, pair: list[str] | None, *, as_json: bool) -> None:
    try:
        points = [found.point(name) for name in pair or ()]
    except InputError as problem:  # hours of results must not be lost to a typing error
        terminal.warn([str(problem)])
        points = []
    if as_json:
        content = found.to_dict()
        if points:
            labels = {"first": points[0].label, "second": points[1].label}
            content["comparison"] = labels | found.difference(*points).to_dict("index")
        terminal.print_json(content)
        return
    for key in PRINTED:
        terminal.print_table(score_name(key, found.settings.k), summary.score_table(found, key))
    if points:
        terminal.print_table(summary.paired_answer(found, *points), summary.difference_table(found, *points))
