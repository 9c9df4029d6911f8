"""The settings of a syntax run, and the names of its models. The command's help reads this without loading NumPy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from composcope.errors import InputError, format_names

NAMED = {"grammar": "Built-in grammar", "treebank": "Penn Treebank sample"}
DEFAULT_PARSER = "en_core_web_sm"
CONTROLS = ("mean", "bag_mean", "bag_ridge")  # always fitted
PUBLISHED = ("linear", "nonlin", "double")
NETWORKS = (*PUBLISHED, "linear_mean")  # trained by PyTorch
SMALL = ("weights", "tree_ridge")  # always fitted, in seconds
TITLES = {
    "mean": "Constant mean",
    "bag_mean": "Mean of the words",
    "bag_ridge": "Bag-of-words ridge",
    "linear": "Linear",
    "nonlin": "Nonlin",
    "double": "Double",
    "linear_mean": "Linear from the average",
    "weights": "Child weights",
    "tree_ridge": "Tree ridge",
}
# A model's name followed by one of these suffixes is the same model on ablated trees.
ABLATIONS = {"wrong": "wrong trees", "tags": "tags only", "flat": "no tree or tags"}
ALWAYS_FITTED = (*CONTROLS, *SMALL, *(f"tree_ridge_{ablation}" for ablation in ABLATIONS))
OPTIONAL = (*NETWORKS, *(f"{name}_wrong" for name in NETWORKS))


def model_and_ablation(name: str) -> tuple[str, str]:
    model, _, ablation = name.rpartition("_")
    return (model, ablation) if ablation in ABLATIONS else (name, "")


def title(name: str) -> str:
    model, ablation = model_and_ablation(name)
    return f"{TITLES[model]}, {ABLATIONS[ablation]}" if ablation else TITLES[model]


@dataclass(frozen=True)
class Selection:
    """Which phrases to use. The defaults are the paper's, except that the paper has no test part."""

    heights: tuple[int, ...] = (4, 5)
    rules: int = 300
    train: int = 1250
    validation: int = 244
    test: int = 500
    seed: int = 0

    def __post_init__(self) -> None:
        if not self.heights or min(self.heights) < 3:
            raise InputError("A phrase has a height of 3 or more. List such heights, as in 4,5.")
        _require_at_least(self, rules=1, train=10, validation=5, test=5, seed=0)


@dataclass(frozen=True)
class Schedule:
    """Which networks to train, and how."""

    networks: tuple[str, ...] = (*NETWORKS, "linear_mean_wrong")
    epochs: int = 10
    learning_rate: float = 5e-5
    batch: int = 128
    rates: tuple[float, ...] = ()  # to choose from on the validation part, in place of learning_rate
    patience: int = 0  # stop after this many epochs with no better validation error; 0 never stops early
    seeds: int = 1

    @property
    def tried_rates(self) -> list[float]:
        return sorted(set(self.rates or [self.learning_rate]))

    def __post_init__(self) -> None:
        if unknown := [name for name in self.networks if name not in OPTIONAL]:
            raise InputError(f"No network is called {format_names(unknown)}. Choose from {format_names(OPTIONAL, 10)}.")
        for rate in (self.learning_rate, *self.rates):
            if not 0 < rate < math.inf:
                raise InputError(f"The learning rate is {rate}. Choose a number above 0, such as 0.00005.")
        _require_at_least(self, epochs=1, batch=1, patience=0, seeds=1)


def _require_at_least(settings: object, **minimums: int) -> None:
    for name, bound in minimums.items():
        if (value := getattr(settings, name)) < bound:
            raise InputError(f"The setting '{name}' is {value}. Choose {bound} or more.")


TUNED = Schedule(epochs=40, rates=(5e-5, 5e-4, 5e-3), patience=4, seeds=3)


def rates_listed(listed: Sequence[float] | str) -> tuple[float, ...]:
    try:
        return tuple(map(float, listed.replace(",", " ").split() if isinstance(listed, str) else listed))
    except (TypeError, ValueError) as error:
        raise InputError(f"The rates are {format_names([listed])}. List numbers, as in 0.00005,0.0005.") from error


def networks_named(listed: str) -> tuple[str, ...]:
    return tuple(name for name in listed.replace(",", " ").lower().split() if name != "none")
