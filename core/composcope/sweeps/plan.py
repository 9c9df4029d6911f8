"""The plan of a sweep: its entities, and the jobs that supply embeddings for them."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from composcope.analysis.arrays import Array
from composcope.datasets.built_in import built_in, request_layers
from composcope.encoders.locate import as_recorded, resolve_start_token
from composcope.encoders.spec import DEFAULT_MODEL, Encoder
from composcope.encoders.studies import vectors_of
from composcope.errors import InputError, format_names, pluralise
from composcope.progress import Progress, silent
from composcope.readers.assemble import align_embeddings
from composcope.readers.files.source import Source
from composcope.study import Entities, Study
from composcope.study.marked import contexts
from composcope.study.questions import SIDE_TOPICS
from composcope.study.study import OF_THE_MODEL
from composcope.sweeps.presets import PRESETS

TRAINING_STEP = re.compile(r"(?:step|checkpoint|epoch)[-_]?\d+k?")


@dataclass(frozen=True, eq=False)
class Job:
    """A model to run, or a ready matrix of vectors. Each job can fail, or run on another machine, independently."""

    label: str
    encoder: str | None = None  # the name as saved: a decoder gets a start token only if the name asks for one
    all_layers: bool = False
    vectors: Array | None = None
    series: str = ""  # points of one series are joined by a line
    made_by: tuple[tuple[str, str], ...] = ()  # the provenance of `vectors`, where it is known

    def embeddings(self, entities: Entities, progress: Progress = silent) -> tuple[list[Array], list[str]]:
        """Return one matrix for each layer, and the encoder's notes."""
        if self.vectors is not None:
            return [np.asarray(self.vectors)], []
        if self.encoder is None:  # saved sweeps keep their vectors in separate files
            raise InputError(f"The vectors of {self.label} were not saved. Start a new sweep of its file.")
        encoded = vectors_of(entities, as_recorded(self.encoder), all_layers=self.all_layers, progress=progress)
        if encoded.missing.any():
            raise InputError(
                f"It has no vector for {format_names(entities.labels[encoded.missing])}. "
                "A comparison needs the same entities throughout: remove these from the study."
            )
        return list(encoded.layers), list(encoded.notes)

    def study(self, base: Entities, label: str, layers: list[Array], layer: int, notes: list[str]) -> Study:
        """Return one layer as a study, with its provenance."""
        kept = ("labels", "attributes", *SIDE_TOPICS)
        provenance = {topic: fact for topic, fact in base.provenance.items() if topic in kept}
        provenance |= {"embeddings": label, **dict(self.made_by)}
        provenance |= {"encoder": str(resolve_start_token(as_recorded(self.encoder)))} if self.encoder else {}
        provenance |= {"layer": str(layer)} if layer < len(layers) - 1 else {}
        name = f"{base.name}, {label}"
        return Study.of(base, layers[layer], name=name, provenance=provenance, notes=[*base.notes, *notes])

    def of_rows(self, rows: Array) -> "Job":
        return self if self.vectors is None else replace(self, vectors=self.vectors[rows])


@dataclass(frozen=True, eq=False)
class Plan:
    title: str
    entities: Entities
    jobs: tuple[Job, ...]

    @cached_property
    def digest(self) -> str:
        """Hash the whole plan, for use as a cache key."""
        job_fields = [(job.label, job.encoder, job.all_layers, job.series, job.made_by) for job in self.jobs]
        digest = hashlib.sha256(repr((self.title, self.entities.digest, job_fields)).encode())
        for vectors in (np.ascontiguousarray(job.vectors) for job in self.jobs if job.vectors is not None):
            digest.update(f"{vectors.shape}{vectors.dtype}".encode())
            digest.update(vectors.data)
        return digest.hexdigest()

    @property
    def is_of_models(self) -> bool:
        """Return whether every job is a model, in which case the jobs can run on any entities that have texts."""
        return all(job.encoder for job in self.jobs)

    def for_entities(self, entities: Entities) -> "Plan":
        """Return the same jobs for a subset of the entities, or for the same entities with other attributes."""
        if len(entities) == len(self.entities):
            return replace(self, entities=entities)
        rows = np.flatnonzero(np.isin(self.entities.ids.astype(str), entities.ids.astype(str)))
        return replace(self, entities=entities, jobs=tuple(job.of_rows(rows) for job in self.jobs))

    def without_cut_words(self, progress: Progress = silent) -> "Plan":
        """Drop the words in context that any model's input limit cuts off, so that all jobs have the same entities.

        This encodes the texts. The jobs later find those vectors in the cache.
        """
        if contexts(self.entities) is None:
            return self
        is_cut = np.zeros(len(self.entities), dtype=bool)
        for job in self.jobs:
            with suppress(InputError):  # the job will report it
                if job.encoder and Encoder.parse(job.encoder).kind == "transformer":
                    is_cut |= vectors_of(
                        self.entities, as_recorded(job.encoder), all_layers=job.all_layers, progress=progress
                    ).missing
        if not is_cut.any():
            return self
        cut = self.entities.ids[is_cut]
        note = f"Left out {pluralise(len(cut), 'word')} that an input limit cuts off: {format_names(cut, len(cut))}."
        return self.for_entities(self.entities.select(rows=~is_cut).replace(notes=[*self.entities.notes, note]))


def without_vectors(entities: Entities) -> Entities:
    return Entities(
        **{key: value for key, value in entities.fields().items() if key not in ("embeddings", *OF_THE_MODEL)}
    )


def model_jobs(models: list[str], *, all_layers: bool = False) -> list[Job]:
    # Whether a model is a decoder is known only when its job runs, perhaps elsewhere, so every transformer gets `bos`.
    encoders = {str(encoder.with_bos(True)): encoder for encoder in map(Encoder.parse, models)}
    labels = [encoder.label for encoder in encoders.values()]
    return [
        # Names that differ only in their numbers are checkpoints of one model.
        Job(
            label if labels.count(label) == 1 else str(encoder),
            name,
            all_layers,
            series=re.sub(r"\d+", "#", str(encoder)),
        )
        for (name, encoder), label in zip(encoders.items(), labels, strict=True)
    ]


def untrained_jobs(jobs: list[Job]) -> list[Job]:
    """Return a control for each transformer among the jobs: the same model with random weights.

    The checkpoints of one model share a control, and a model whose control is among the jobs gets no second one.
    """
    models = [(job, Encoder.parse(job.encoder)) for job in jobs if job.encoder]
    if not (models := [(job, encoder) for job, encoder in models if encoder.kind == "transformer"]):
        raise InputError(
            "Only a transformer has an untrained control (--untrained), and this sweep has none. Add a model or a "
            "preset."
        )
    seen, controls = set(), []
    for job, encoder in sorted(models, key=lambda pair: not pair[1].untrained):
        untrained = replace(encoder, untrained=True)
        architecture = TRAINING_STEP.sub("", str(replace(untrained, revision=None))), job.all_layers
        if architecture not in seen and not encoder.untrained:
            (control,) = model_jobs([str(untrained)], all_layers=job.all_layers)
            controls.append(control if job.label == encoder.label else replace(control, label=str(untrained)))
        seen.add(architecture)
    return controls


def preset_jobs(key: str) -> list[Job]:
    if key not in PRESETS:
        raise InputError(f"There is no preset '{key}'. Choose from {format_names(PRESETS)}.")
    return model_jobs(PRESETS[key][1], all_layers=key == "minilm-layers")


def file_jobs(entities: Entities, sources: list[Source]) -> Iterator[Job]:
    names = [source.name for source in sources]
    for position, source in enumerate(sources, start=1):
        name = source.name if names.count(source.name) == 1 else f"{source.name} ({position})"
        layers = list(align_embeddings(entities, source))
        for layer, vectors in layers:
            label, series = (f"{name} {layer}", name) if len(layers) > 1 else (name, re.sub(r"\d+", "#", name))
            yield Job(label, vectors=vectors, series=series)


def snapshot_plan(title: str, studies: dict[int, Study]) -> Plan:
    """Plan a sweep over the snapshots of a training run, which are given by epoch."""
    jobs = (Job(f"epoch {epoch}", vectors=study.embeddings, series=title) for epoch, study in studies.items())
    return Plan(title, studies[max(studies)].replace(name=title), tuple(jobs))


def requests_by_layer() -> Plan:
    jobs = (
        Job(f"layer {i}", vectors=vectors, series="MiniLM", made_by=(("encoder", DEFAULT_MODEL), ("layer", str(i))))
        for i, vectors in enumerate(request_layers())
    )
    return Plan("MiniLM's layers (all but the last stored at 8 bits)", built_in("requests"), tuple(jobs))
