"""The training loop for one network. Each epoch has its own seed, so resuming a run does not change its result."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from composcope.analysis.arrays import Array
from composcope.analysis.shuffles import Stream, generator
from composcope.encoders import devices
from composcope.errors import decimal
from composcope.progress import Cancelled, Progress
from composcope.training.checkpoints import Checkpoints
from composcope.training.syntax.networks import Learner, TreeNetwork
from composcope.training.syntax.result import Fit, errors_of
from composcope.training.syntax.selection import Parts, rules_of
from composcope.training.syntax.settings import Schedule, model_and_ablation, title
from composcope.training.syntax.teachers import Lexicon
from composcope.training.syntax.tuning import Diverged

# Saving gigabytes takes longer than an epoch, so large networks save less often. Cancelling always saves.
SAVED_BYTES_PER_SECOND = 10e6
MIN_SECONDS_BETWEEN_SAVES = 20


@dataclass
class _Position:
    step: int = 0
    squared: float = 0  # the training error so far in this epoch
    curve: list[tuple[float | None, float]] = field(default_factory=list)


def train_network(
    name: str,
    parts: Parts,
    targets: dict[str, Array],
    lexicon: Lexicon,
    schedule: Schedule,
    *,
    task: str,
    seed: int,
    checkpoints: Checkpoints,
    resume: bool,
    progress: Progress,
    on_epoch: Callable[[Fit], None],
) -> Fit:
    """Train a network, and return its errors at the epoch that is best on the validation part.

    The errors are recorded whenever validation improves, so that no copy of the weights is needed.
    """
    trees, unfinished = parts["train"], f"{name}-unfinished"
    per_epoch = math.ceil(len(trees) / schedule.batch)
    total = per_epoch * schedule.epochs
    progress(task, 0, total)
    device = devices.chosen().replace("mps", "cpu")  # Apple's GPU cannot be shared with an encoder in another thread
    network = TreeNetwork(model_and_ablation(name)[0], rules_of(trees), lexicon, seed, device)
    learner, position = Learner(network, schedule.learning_rate), _Position()
    best: dict[str, Array] = {}
    unseen = [part for part in targets if part not in ("train", "validation")]

    def finish_epoch() -> None:
        validation = errors_of(network.predict(parts["validation"]), targets["validation"])
        error = float(validation.mean())
        if not math.isfinite(error):
            raise Diverged(f"{title(name)} diverged. Lower the learning rate from {decimal(schedule.learning_rate)}.")
        if not best or error < best["validation"].mean():
            best["validation"] = validation
            best.update({part: errors_of(network.predict(parts[part]), targets[part]) for part in unseen})
        position.curve, position.squared = (
            [*position.curve, (position.squared / len(trees) if position.step else None, error)],
            0,
        )
        on_epoch(Fit(dict(best), position.curve))

    def has_stalled() -> bool:
        return 0 < schedule.patience < len(position.curve) - (Fit(best, position.curve).epoch or 0)

    def save() -> None:
        checkpoints.save(unfinished, learner.state() | best, vars(position))

    try:
        if resume and (checkpoint := checkpoints.load(unfinished)) is not None:
            learner.restore(checkpoint[0])
            best, position = checkpoint[0], _Position(**checkpoint[1])
        else:
            finish_epoch()
        size, saved = sum(each.nbytes for each in learner.tensors().values()), time.monotonic()
        while position.step < total and not has_stalled():
            progress(task, position.step, total)
            epoch, batch = divmod(position.step, per_epoch)
            order = generator(seed, Stream.SYNTAX_EPOCH, epoch).permutation(len(trees))
            rows = order[batch * schedule.batch : (batch + 1) * schedule.batch]
            position.squared += len(rows) * learner.step([trees[row] for row in rows], targets["train"][rows])
            position.step += 1
            if batch + 1 == per_epoch:
                finish_epoch()
            if time.monotonic() - saved > max(MIN_SECONDS_BETWEEN_SAVES, size / SAVED_BYTES_PER_SECOND):
                save()
                saved = time.monotonic()
    except Cancelled:
        save()
        raise
    (checkpoints.folder / f"{unfinished}.npz").unlink(missing_ok=True)
    return Fit(best, position.curve)
