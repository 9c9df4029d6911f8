"""Train syntax modules that compose the vectors of words into the vectors of phrases."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from composcope.api.loading import is_named
from composcope.display import Displayed
from composcope.encoders.devices import running_on
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.errors import within_memory
from composcope.progress import Progress, silent
from composcope.readers.assemble import Location
from composcope.readers.files.source import Source
from composcope.settings import whole_numbers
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
    """The scores that `train_syntax` measured.

    Attributes:
        models: A DataFrame with a row for each model. Its Score is the test error relative to the usual distance
            between two phrases, so lower is better and predicting the mean scores about 0.5.
        residuals: A DataFrame of the test phrases with their errors, worst first.
        warnings: A list of sentences on anything that was left out or that calls for caution.

    Methods:
        to_dict(): Return what the command prints as JSON.

    Example:
        >>> import composcope
        >>> trained = composcope.train_syntax("grammar", train=100, validation=20, test=20, networks="none")
        >>> scores = trained.models.set_index("Model")["Score"]
        >>> print(scores["Tree ridge"] < scores["Constant mean"])
        True
    """

    def __init__(self, evaluation: SyntaxEvaluation) -> None:
        self._evaluation = evaluation
        self.models = summary.model_table(evaluation)
        self.residuals = summary.residuals(evaluation)

    @property
    def warnings(self) -> list[str]:
        return self._evaluation.notes

    def to_dict(self) -> dict[str, Any]:
        """Return what the `syntax` command prints as JSON."""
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
    """Train one module for each grammar rule or dependency relation, to rebuild a model's phrase vectors from words.

    Repeating a call resumes its run.

    Args:
        trees: The path of a file of bracketed trees, CoNLL-U or plain sentences. Or "grammar" for the built-in
            grammar, or "treebank" for the Penn Treebank sample.
        teacher: The model whose vectors are rebuilt, named as in docs/encoders.md. The default is MiniLM.
        parser: The spaCy pipeline that parses plain sentences.
        download: Allow public data to be downloaded if it is not on this computer.
        heights: The heights of the subtrees to use as phrases. A tagged word has height 2.
        rules: Keep only the phrases whose rules are all among this many commonest ones.
        train: How many phrases to train on.
        validation: How many phrases to choose settings on.
        test: How many phrases to score on.
        networks: The networks to train with PyTorch, or "none" to fit only the fast models.
        epochs: How many epochs each network is trained for.
        learning_rate: The networks' learning rate.
        batch: How many phrases each step of a network takes.
        rates: Learning rates to choose among on the validation phrases, in place of `learning_rate`.
        patience: Stop a network after this many epochs with no better validation error. With 0 it never stops early.
        seeds: How many times each network is trained, with different starting weights and orders of batches.
        fresh: Ignore what an earlier run saved, and start again.
        encoding: The file's encoding, if it is not UTF-8.
        seed: The seed of the choice of phrases, their split and the training.
        device: Where models run, such as "cpu". By default a GPU, if there is one.
        progress: A function that is called with the task's name, the steps done and the steps in all.

    Returns:
        A `SyntaxResult`, with each model's scores and each test phrase's error.

    Raises:
        InputError: The trees, the teacher or a setting cannot be used. The message says where, and what to do.

    Example:
        >>> import composcope
        >>> trained = composcope.train_syntax("grammar", train=100, validation=20, test=20, networks="none")
        >>> len(trained.residuals)
        20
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
