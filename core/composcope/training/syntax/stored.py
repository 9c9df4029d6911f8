"""A result as one file. One ships with the package, so that the page opens without a model or PyTorch."""

from dataclasses import asdict, fields
from functools import cache
from pathlib import Path
from typing import IO

import numpy as np

from composcope.datasets.built_in import data_folder
from composcope.errors import InputError
from composcope.training.checkpoints import read_arrays, require_format, write_arrays
from composcope.training.syntax.result import Fit, SyntaxEvaluation
from composcope.training.syntax.settings import Schedule, Selection
from composcope.training.syntax.small import SmallModel
from composcope.training.syntax.trees import parse_trees

FORMAT = 1
BUILT_IN = "result.npz"


def write_result(result: SyntaxEvaluation, stream: IO[bytes]) -> None:
    content = {each.name: getattr(result, each.name) for each in fields(result)}
    model = {f"model.{name}": value for name, value in vars(content.pop("model")).items()}
    content |= model | {
        "format": FORMAT,
        "selection": asdict(result.selection),
        "schedule": asdict(result.schedule),
        "test": "\n".join(f"({tree})" for tree in result.test),  # wrapped, or a phrase called ROOT would be unwrapped
        "fits": {name: {"parts": list(fit.errors), "curve": fit.curve} for name, fit in result.fits.items()},
    }
    content |= {f"{name}.{part}": errors for name, fit in result.fits.items() for part, errors in fit.errors.items()}
    arrays = {name: value for name, value in content.items() if isinstance(value, np.ndarray)}
    write_arrays(stream, arrays, {name: value for name, value in content.items() if name not in arrays})


def read_result(path: Path) -> SyntaxEvaluation:
    arrays, facts = read_arrays(path)
    require_format(path, facts.get("format", 1), FORMAT)
    content = arrays | facts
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
    path = data_folder("syntax") / BUILT_IN
    try:
        return read_result(path)
    except Exception as error:  # damaged bytes raise errors of many types
        raise InputError(f"The stored result {path} is missing or damaged. Install Composcope again.") from error
