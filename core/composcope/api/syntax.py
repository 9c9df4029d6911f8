"""Training syntax modules."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from composcope.api.loading import is_named
from composcope.encoders.devices import running_on
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.errors import within_memory
from composcope.export.display import Displayed
from composcope.progress import Progress, silent
from composcope.readers.assemble import Location
from composcope.readers.files.source import Source
from composcope.study.settings import whole_numbers
from composcope.training.syntax import summary
from composcope.training.syntax.result import SyntaxEvaluation
from composcope.training.syntax.run import SyntaxRun
from composcope.training.syntax.settings import (
    DEFAULT_PARSER,
    NAMED,
    Schedule,
    Selection,
    networks_named,
    rates_listed,
    title,
)
from composcope.training.syntax.sources import named_trees, read_trees
from composcope.training.syntax.teachers import EncoderTeacher


class SyntaxResult(Displayed):
    """What `train_syntax` measured."""

    def __init__(self, evaluation: SyntaxEvaluation) -> None:
        self._evaluation = evaluation
        self.models = summary.model_table(evaluation)
        self.residuals = summary.residuals(evaluation)  # the test phrases, worst first

    @property
    def warnings(self) -> list[str]:
        return self._evaluation.notes

    def to_dict(self) -> dict[str, Any]:
        return summary.as_dict(self._evaluation)

    def _summary(self) -> tuple[str, dict[str, pd.DataFrame]]:
        evaluation = self._evaluation
        tables = {"Models": self.models}
        tables[f"{title(evaluation.best_tree)} minus each rival; below 0 is better"] = summary.gaps(evaluation)
        if not (seeds := summary.seed_table(evaluation)).empty:
            tables["Networks at the rate and epochs that validation chose, over the seeds"] = seeds
        if evaluation.transfer:
            tables["The determiner-noun module on other first words"] = summary.transfer_table(evaluation)
        return summary.answer(evaluation), tables


@within_memory()
def train_syntax(
    trees: Location = "grammar",
    *,
    teacher: str = DEFAULT_MODEL,
    parser: str = DEFAULT_PARSER,
    download: bool = False,
    heights: Sequence[int] | str = Selection.heights,
    rules: int = Selection.rules,
    train: int = Selection.train,
    validation: int = Selection.validation,
    test: int = Selection.test,
    networks: Sequence[str] | str = Schedule.networks,
    epochs: int = Schedule.epochs,
    learning_rate: float = Schedule.learning_rate,
    batch: int = Schedule.batch,
    rates: Sequence[float] | str = Schedule.rates,
    patience: int = Schedule.patience,
    seeds: int = Schedule.seeds,
    fresh: bool = False,
    encoding: str | None = None,
    seed: int = 0,
    device: str | None = None,
    progress: Progress = silent,
) -> SyntaxResult:
    """Rebuild phrase vectors with one module for each rule or relation. The same call resumes a run.

    Args:
        trees: a file of bracketed trees, CoNLL-U or plain sentences; or "grammar" or "treebank".
        teacher: the model whose vectors are rebuilt, as docs/encoders.md names one.
        parser: the spaCy pipeline for plain sentences.
        download: fetch public data that is not on this computer.
        heights: of the subtrees; a tagged word has 2.
        rules: keep phrases that use only this many commonest rules.
        train, validation, test: how many phrases each part gets.
        networks: those to train with PyTorch, or "none" for the fast models alone.
        epochs, learning_rate, batch: of the networks.
        rates: learning rates to choose from on the validation part, in place of learning_rate.
        patience: stop a network after this many epochs with no better validation error; 0 never does.
        seeds: how many times each network is trained, from another start and order of batches.
        encoding: that of the file, if it is not UTF-8.
        fresh: ignore what an earlier run saved.
        device: where models run, such as "cpu". By default a GPU, if there is one.
        progress: called with the task, the steps done and the steps in all.
    """
    selection = Selection(whole_numbers("heights", heights), rules, train, validation, test, seed)
    network_names = networks_named(networks if isinstance(networks, str) else " ".join(networks))
    schedule = Schedule(network_names, epochs, learning_rate, batch, rates_listed(rates), patience, seeds)
    encoder = EncoderTeacher(teacher)
    if is_named(trees, NAMED):
        name, bank = NAMED[str(trees)], named_trees(str(trees), download=download, progress=progress)
    else:
        name, bank = Path(trees).name, read_trees(Source.at(trees, encoding), parser, progress)
    with running_on(device):
        return SyntaxResult(SyntaxRun.on(bank, name, encoder, selection, schedule).run(progress, resume=not fresh))
