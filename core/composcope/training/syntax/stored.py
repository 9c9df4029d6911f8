"""The result that ships with the package, so that the page opens without a model or PyTorch."""

from dataclasses import asdict, fields
from functools import cache
from pathlib import Path

import numpy as np

from composcope.datasets.built_in import data_folder
from composcope.errors import InputError
from composcope.training.checkpoints import Checkpoints
from composcope.training.syntax.result import Fit, SyntaxEvaluation
from composcope.training.syntax.settings import Schedule, Selection
from composcope.training.syntax.small import SmallModel
from composcope.training.syntax.trees import parse_trees

NAME = "result"


def store(result: SyntaxEvaluation, folder: Path) -> None:
    content = {each.name: getattr(result, each.name) for each in fields(result)}
    model = {f"model.{name}": value for name, value in vars(content.pop("model")).items()}
    content |= model | {
        "selection": asdict(result.selection),
        "schedule": asdict(result.schedule),
        "test": "\n".join(map(str, result.test)),
        "fits": {name: {"parts": list(fit.errors), "curve": fit.curve} for name, fit in result.fits.items()},
    }
    content |= {f"{name}.{part}": errors for name, fit in result.fits.items() for part, errors in fit.errors.items()}
    arrays = {name: value for name, value in content.items() if isinstance(value, np.ndarray)}
    Checkpoints(folder).save(NAME, arrays, {name: value for name, value in content.items() if name not in arrays})


def load(folder: Path) -> SyntaxEvaluation:
    if (found := Checkpoints(folder).load(NAME)) is None:
        raise InputError(f"The stored result in {folder} is missing or damaged. Install Composcope again.")
    content = found[0] | found[1]
    selection, schedule = content["selection"], content["schedule"]
    content |= {
        "selection": Selection(**selection | {"heights": tuple(selection["heights"])}),
        "schedule": Schedule(**schedule | {"networks": tuple(schedule["networks"])}),
        "test": parse_trees(content["test"]),
        "model": SmallModel(*(content[f"model.{each.name}"] for each in fields(SmallModel))),
        "fits": {
            name: Fit({part: content[f"{name}.{part}"] for part in fit["parts"]}, fit["curve"])
            for name, fit in content["fits"].items()
        },
    }
    return SyntaxEvaluation(*(content[each.name] for each in fields(SyntaxEvaluation)))


@cache
def built_in_result() -> SyntaxEvaluation:
    return load(data_folder("syntax"))
