"""A syntax run: select phrases, encode them, then fit the controls and the modules. A stopped run can resume."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from composcope.analysis.arrays import Array
from composcope.errors import InputError, decimal, import_extra
from composcope.progress import Progress, silent
from composcope.training.checkpoints import Checkpoints
from composcope.training.syntax import probe
from composcope.training.syntax.result import Fit, SyntaxEvaluation, errors_of
from composcope.training.syntax.selection import Parts, ablated, select
from composcope.training.syntax.settings import (
    ALWAYS_FITTED,
    CONTROLS,
    SMALL,
    Schedule,
    Selection,
    model_and_ablation,
    title,
)
from composcope.training.syntax.small import SmallModel, fit_small, validated_ridge
from composcope.training.syntax.teachers import Lexicon, Teacher
from composcope.training.syntax.trees import Tree, Treebank
from composcope.training.syntax.tuning import tune, tuning_warnings

VERSION = 1  # raise it when training gives other numbers, so that older checkpoints are not resumed


@dataclass(eq=False)
class SyntaxRun:
    """A syntax run. Another thread may read `fits` and `scale` while it runs, so they are replaced, not mutated."""

    sentences: Sequence[Tree]
    source: str
    teacher: Teacher
    selection: Selection = field(default_factory=Selection)
    schedule: Schedule = field(default_factory=Schedule)
    notes: Sequence[str] = ()  # from reading the trees
    parser: str = ""
    fits: dict[str, Fit] = field(default_factory=dict)
    scale: float = 1.0

    @classmethod
    def on(cls, bank: Treebank, source: str, teacher: Teacher, selection: Selection, schedule: Schedule) -> "SyntaxRun":
        return cls(bank.trees, source, teacher, selection, schedule, bank.notes, bank.parser)

    def run(self, progress: Progress = silent, *, resume: bool = True, with_nodes: bool = False) -> SyntaxEvaluation:
        """Fit every model. `with_nodes` also encodes every span of the test phrases, so that each node has a score."""
        progress("Selecting phrases", 0, 1)
        phrases = select(self.sentences, self.selection)
        parts = {part: trees for part, trees in phrases.parts.items() if trees}
        pairs = probe.probe_pairs(self.sentences, self.selection.seed)
        everything = [tree for groups in (parts, pairs) for trees in groups.values() for tree in trees]
        lexicon = Lexicon.of(everything, self.teacher, progress)
        targets = self._encoded(parts, progress)
        self.scale = _pair_error(np.concatenate([targets[part] for part in ("train", "validation", "test")]))
        if not self.scale > 1e-10 * np.square(targets["train"]).mean():
            raise InputError(f"{self.teacher.label} gives every phrase the same vector. Choose another teacher.")
        if (width := lexicon.vectors.shape[1]) != targets["train"].shape[1]:
            raise InputError(f"{self.teacher.label} gives words {width} dimensions, unlike phrases. Pool by the mean.")

        self._fit_controls(parts, targets, lexicon)
        models = self._fit_small(parts, targets, lexicon, progress)
        notes = self._fit_networks(parts, targets, lexicon, progress, resume=resume)

        explained = min(SMALL, key=lambda name: self.fits[name].errors["validation"].mean())
        model, test = models[explained], parts["test"]
        node_errors = np.empty(0)
        if with_nodes:
            nodes = [node for tree in test for node in tree.nodes()]
            node_errors = errors_of(model.predict(nodes, lexicon), self.teacher.phrases(nodes, progress))
        transfer = probe.transfer(pairs, self._encoded(pairs, progress), lexicon)
        cosines, ranks = _cosines_and_ranks(model.predict(test, lexicon), targets["test"])
        return SyntaxEvaluation(
            source=self.source,
            teacher=self.teacher.name,
            teacher_label=self.teacher.label,
            selection=self.selection,
            schedule=self.schedule,
            sizes={part: len(trees) for part, trees in phrases.parts.items()} | {"modules": len(model.rules)},
            scale=self.scale,
            fits=self.fits,
            test=test,
            sentences=phrases.sentences["test"],
            deeper_heights=[tree.height for tree in phrases.parts["deeper"]],
            transfer=transfer,
            explained=explained,
            model=model,
            cosines=cosines,
            ranks=ranks,
            node_errors=node_errors,
            notes=[*self.notes, *phrases.notes, *dict.fromkeys(self.teacher.notes), *notes],
            parser=self.parser,
        )

    def _encoded(self, groups: Parts, progress: Progress) -> dict[str, Array]:
        return {name: np.asarray(self.teacher.phrases(trees, progress), np.float32) for name, trees in groups.items()}

    def _record(self, name: str, fit: Fit) -> None:
        self.fits = self.fits | {name: fit}

    def _score(self, name: str, predicted: dict[str, Array], targets: dict[str, Array]) -> None:
        self._record(
            name, Fit({part: errors_of(predicted[part], targets[part]) for part in targets if part != "train"})
        )

    def _fit_controls(self, parts: Parts, targets: dict[str, Array], lexicon: Lexicon) -> None:
        bags = {part: lexicon.means(trees) for part, trees in parts.items()}
        matrix, intercept = validated_ridge(bags["train"], targets["train"], bags["validation"], targets["validation"])
        self._score("mean", dict.fromkeys(parts, targets["train"].mean(axis=0)), targets)
        self._score("bag_mean", bags, targets)
        self._score("bag_ridge", {part: bag @ matrix + intercept for part, bag in bags.items()}, targets)

    def _fit_small(
        self, parts: Parts, targets: dict[str, Array], lexicon: Lexicon, progress: Progress
    ) -> dict[str, SmallModel]:
        models = {}
        for name in ALWAYS_FITTED[len(CONTROLS) :]:
            kind, ablation = model_and_ablation(name)
            model_parts = ablated(parts, ablation, self.selection.seed)

            def report(_: str, done: int, total: int, task: str = title(name)) -> None:
                progress(task, done, total)

            models[name] = fit_small(model_parts, targets, lexicon, with_ridge=kind == "tree_ridge", progress=report)
            predicted = {
                part: models[name].predict(trees, lexicon) for part, trees in model_parts.items() if part != "train"
            }
            self._score(name, predicted, targets)
            report("", 1, 1)
        return models

    def _fit_networks(
        self, parts: Parts, targets: dict[str, Array], lexicon: Lexicon, progress: Progress, *, resume: bool
    ) -> list[str]:
        seed, digest = self.selection.seed, _digest(parts, targets, lexicon)
        notes: list[str] = []
        resumed: dict[str, None] = {}

        def train(name: str, rate: float, repeat: int) -> Fit:
            single = replace(self.schedule, networks=(), learning_rate=rate, rates=(), seeds=1)
            checkpoints = Checkpoints.for_run("syntax", VERSION, digest, seed, repeat, single)
            if resume and (checkpoint := checkpoints.load(name)) is not None:
                resumed[title(name)] = None
                return Fit(*checkpoint)
            import_extra("torch", "models")
            from composcope.training.syntax.loop import train_network

            is_one_of_many = len(self.schedule.tried_rates) * self.schedule.seeds > 1
            task = title(name) + (f", rate {decimal(rate)}, seed {seed + repeat}" if is_one_of_many else "")
            fit = train_network(
                name,
                ablated(parts, model_and_ablation(name)[1], seed),
                targets,
                lexicon,
                single,
                task=task,
                seed=seed + repeat,
                checkpoints=checkpoints,
                resume=resume,
                progress=progress,
                on_epoch=partial(self._record, name),
            )
            checkpoints.save(name, fit.errors, fit.curve)
            progress(task, 1, 1)
            return fit

        for name in dict.fromkeys(self.schedule.networks):
            self._record(name, tune(partial(train, name), self.schedule))
            notes += tuning_warnings(name, self.fits[name], self.schedule)
        return notes + ([f"Taken from an earlier run with the same settings: {'; '.join(resumed)}."] if resumed else [])


def _pair_error(vectors: Array) -> float:
    """Return the mean MSE over all pairs of distinct rows, which is twice the unbiased variance."""
    return 2 * float(vectors.var(axis=0, ddof=1, dtype=float).mean())


def _digest(parts: Parts, targets: dict[str, Array], lexicon: Lexicon) -> str:
    digest = hashlib.sha256(lexicon.vectors.tobytes())
    for part, trees in parts.items():
        digest.update(ascii(list(map(str, trees))).encode() + targets[part].tobytes())
    return digest.hexdigest()


def _cosines_and_ranks(predicted: Array, targets: Array) -> tuple[Array, Array]:
    lengths = np.linalg.norm(predicted, axis=1) * np.linalg.norm(targets, axis=1)
    halves = np.square(targets).sum(axis=1) / 2
    nearness = (targets @ row - halves for row in predicted)
    ranks = [1 + np.count_nonzero(near > near[own]) for own, near in enumerate(nearness)]
    return (predicted * targets).sum(axis=1) / np.where(lengths > 0, lengths, np.nan), np.array(ranks)
