"""A result as one file. Two ship with the package, so that the page opens without a model or PyTorch."""

from dataclasses import asdict, fields
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np

from composcope.datasets.built_in import data_folder
from composcope.errors import InputError
from composcope.training.checkpoints import read_arrays, require_format, write_arrays
from composcope.training.syntax.result import Fit, SyntaxEvaluation
from composcope.training.syntax.settings import Schedule, Selection
from composcope.training.syntax.small import SmallModel
from composcope.training.syntax.trees import Tree, parse_trees

FORMAT = 2  # 1 held the test phrases in brackets, which cannot hold every word and label of CoNLL-U
BUILT_IN = "result.npz"
BUILT_IN_DEPENDENCIES = "dependencies.npz"


def write_result(result: SyntaxEvaluation, stream: IO[bytes]) -> None:
    content = {each.name: getattr(result, each.name) for each in fields(result)}
    model = {f"model.{name}": value for name, value in vars(content.pop("model")).items()}
    content |= model | {
        "format": FORMAT,
        "selection": asdict(result.selection),
        "schedule": asdict(result.schedule),
        "test": list(map(_nested, result.test)),
        "fits": {name: vars(fit) | {"errors": list(fit.errors)} for name, fit in result.fits.items()},
    }
    content |= {f"{name}.{part}": errors for name, fit in result.fits.items() for part, errors in fit.errors.items()}
    arrays = {name: value for name, value in content.items() if isinstance(value, np.ndarray)}
    write_arrays(stream, arrays, {name: value for name, value in content.items() if name not in arrays})


def read_result(path: Path) -> SyntaxEvaluation:
    arrays, facts = read_arrays(path)
    if is_first_format := facts.get("format", 1) == 1:
        facts["fits"] = {name: {"errors": fit["parts"], "curve": fit["curve"]} for name, fit in facts["fits"].items()}
    else:
        require_format(path, facts["format"], FORMAT)
    content = {"parser": ""} | arrays | facts
    selection, schedule = content["selection"], content["schedule"]
    content |= {
        "selection": Selection(**selection | {"heights": tuple(selection["heights"])}),
        "schedule": Schedule(
            **schedule | {"networks": tuple(schedule["networks"]), "rates": tuple(schedule.get("rates", ()))}
        ),
        "test": parse_trees(content["test"]) if is_first_format else list(map(_tree, content["test"])),
        "model": SmallModel(*(content[f"model.{each.name}"] for each in fields(SmallModel))),
        "fits": {
            name: Fit(**fit | {"errors": {part: content[f"{name}.{part}"] for part in fit["errors"]}})
            for name, fit in content["fits"].items()
        },
    }
    return SyntaxEvaluation(*(content[each.name] for each in fields(SyntaxEvaluation)))


def _nested(tree: Tree) -> list[Any]:
    return [tree.label, list(map(_nested, tree.children)), tree.word, tree.head]


def _tree(nested: list[Any]) -> Tree:
    label, children, word, head = nested
    return Tree(label, tuple(map(_tree, children)), word, head)


def built_in_dependencies() -> SyntaxEvaluation:
    return built_in_result(BUILT_IN_DEPENDENCIES)


@cache
def built_in_result(file: str = BUILT_IN) -> SyntaxEvaluation:
    path = data_folder("syntax") / file
    try:
        return read_result(path)
    except Exception as error:  # damaged bytes raise errors of many types
        raise InputError(f"The stored result {path} is missing or damaged. Install Composcope again.") from error
