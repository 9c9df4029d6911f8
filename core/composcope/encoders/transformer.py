"""Run Hugging Face and sentence-transformers models. torch is imported only when a model has to run."""

import hashlib
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np

from composcope.analysis.arrays import Array
from composcope.encoders import devices, spec
from composcope.encoders.backend import EncodedBatch, joined
from composcope.encoders.locate import Location, locate
from composcope.encoders.spec import Encoder
from composcope.errors import InputError, certificate_fault, import_extra
from composcope.progress import Progress
from composcope.readers.files.images import as_seen, open_image
from composcope.study.images import Image
from composcope.study.marked import unmarked

if TYPE_CHECKING:
    from composcope.encoders.networks import Network

TEXTS_IN_PART = 256
IMAGES_IN_PART, IMAGES_IN_BATCH = 32, 8
OBLONG = 1.4  # a centre crop loses much of an image whose sides are in a larger ratio
CHARACTERS_IN_BATCH = 32_000  # long texts go in smaller batches, since every layer of a batch is held at once
# Increase this when a new check refuses models that were accepted. It invalidates only transformers' cached vectors.
CHECKS = 4

# All models share one lock: two threads on Apple's GPU can abort the process, the libraries change global state while
# they load, and a tokenizer keeps its truncation settings between calls.
_model_lock = threading.Lock()


class Transformer:
    """The backend for local models.

    Pass the encoder through `resolve_start_token` first, so only decoders have `bos`.
    """

    takes = "texts"

    def __init__(self, encoder: Encoder, progress: Progress, batch_size: int) -> None:
        self._encoder, self._progress, self._batch_size = encoder, progress, batch_size
        self._location = location = locate(encoder)
        self.identity: tuple[object, ...] = (
            *("transformer", CHECKS, location.name, location.commit, location.files),
            *(location.has_pipeline, encoder.pooling, encoder.untrained, encoder.prompt),
            *(["start token"] if encoder.bos else []),
        )

    @cached_property
    def network(self) -> "Network":
        self._progress("Loading the model", 0, 1)
        try:
            with _model_lock:
                network = _load(self._location, self._encoder.untrained, devices.chosen())
                network = network.with_start_token() if self._encoder.bos else network
        except InputError:
            raise
        except Exception as error:
            if fault := certificate_fault(error):
                raise InputError(f"The model '{self._encoder}' cannot be downloaded: {fault}.") from error
            if "trust_remote_code" in str(error):
                raise InputError(
                    f"The model '{self._encoder}' needs its own code, which Composcope never runs. "
                    "Encode with it elsewhere, and give the vectors as a file."
                ) from error
            raise InputError(
                f"The model '{self._encoder}' cannot be loaded ({_reason(error)}). "
                "Check that it is a model of texts or images, and that its files are complete."
            ) from error
        self._progress("Loading the model", 1, 1)
        return network

    def input_embeddings(self, words: Sequence[str]) -> Array:
        network = self.network
        with _model_lock:
            return network.input_embeddings(words)

    def whole_words(self) -> list[str]:
        network = self.network
        with self._running():
            return network.whole_words()

    def advice(self) -> list[str]:
        return spec.prompt_advice(self._encoder, self._location.pipeline_settings())

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        return [texts[start : start + TEXTS_IN_PART] for start in range(0, len(texts), TEXTS_IN_PART)]

    def compute(self, texts: Sequence[str], all_layers: bool, report: Callable[[int], None]) -> EncodedBatch:
        network, batches = self.network, []
        truncated: list[bool] = []
        for batch in self._batches(texts):
            report(len(truncated))
            with self._running():
                layers, were_cut = network.run(batch, all_layers, self._encoder.pooling, self._encoder.prompt)
            batches.append(layers)
            truncated += were_cut
        missing = np.zeros(len(texts), dtype=bool)
        return EncodedBatch(joined(batches), np.array(truncated), missing, self._unknown(texts))

    def _unknown(self, texts: Sequence[str]) -> tuple[str, ...]:
        """List the texts that the tokenizer cannot read. Every real tokenizer covers ASCII, so those are skipped."""
        network, others = self.network, [text for text in texts if not text.isascii()]
        with self._running():
            return tuple(network.unknown(others)) if others else ()

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            with _model_lock:
                yield
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"The model '{self._encoder}' cannot encode these {self.takes} ({_reason(error)}). "
                f"Check that it is a model of {self.takes} with all its files, and that it fits in memory."
            ) from error

    def _batches(self, texts: Sequence[str]) -> Iterator[Sequence[str]]:
        """Split texts, which must be sorted longest first, into batches for the forward pass."""
        start = 0
        while start < len(texts):
            size = max(1, min(self._batch_size, CHARACTERS_IN_BATCH // len(texts[start])))
            yield texts[start : start + size]
            start += size


@lru_cache(maxsize=2)  # one for a running sweep, and one for a page
def _load(location: Location, untrained: bool, device: str) -> "Network":
    import_extra("transformers", "models")
    from composcope.encoders import networks, pipelines, vision

    with networks.loading():
        if location.has_pipeline:
            return pipelines.load_pipeline(location, untrained, device)
        return (vision.Vision if vision.model_class(location) else networks.Plain)(location, untrained, device)


def _reason(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"


class InContext(Transformer):
    """The backend for words in context. Each text is a sentence with one word marked. Truncated words are missing."""

    def __init__(self, encoder: Encoder, progress: Progress, batch_size: int) -> None:
        super().__init__(encoder, progress, batch_size)
        self.identity = (*self.identity, "in context")
        self._places: dict[str, tuple[str, tuple[int, int]]] = {}

    def advice(self) -> list[str]:
        unused = f"A word in context is the mean of its tokens, so the pooling '{self._encoder.pooling}' is not used."
        return super().advice() + ([] if self._encoder.pooling in ("auto", "mean") else [unused])

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        for text in texts:
            sentence, spans = unmarked(text)
            self._places[text] = sentence, spans[0][:2] if spans else (0, 0)
        by_sentence = self._by_sentence(texts)
        runs = super().split(sorted(by_sentence, key=lambda sentence: (-len(sentence), sentence)))
        return [[text for sentence in run for text in by_sentence[sentence]] for run in runs]

    def compute(self, texts: Sequence[str], all_layers: bool, report: Callable[[int], None]) -> EncodedBatch:
        network, by_sentence, batches = self.network, self._by_sentence(texts), []
        missing: list[bool] = []
        for batch in self._batches(list(by_sentence)):
            report(len(missing))
            spans = [[self._places[text][1] for text in by_sentence[sentence]] for sentence in batch]
            with self._running():
                layers, were_cut = network.run_words(batch, spans, all_layers, self._encoder.prompt)
            batches.append(list(layers))
            missing += were_cut
        words = {text: self._places[text][0][slice(*self._places[text][1])] for text in texts}
        unread = set(self._unknown(list({*by_sentence, *words.values()})))
        unknown = tuple(text for text in texts if unread & {words[text], self._places[text][0]})
        return EncodedBatch(joined(batches), np.zeros(len(texts), dtype=bool), np.array(missing), unknown)

    def _by_sentence(self, texts: Sequence[str]) -> dict[str, list[str]]:
        by_sentence = defaultdict(list)
        for text in texts:
            by_sentence[self._places[text][0]].append(text)
        return by_sentence


class Images(Transformer):
    """The backend for images. Each text is the digest of an image, so the cache is keyed on the images' content."""

    takes = "images"

    def __init__(self, encoder: Encoder, progress: Progress, batch_size: int, names: Mapping[Image, str]) -> None:
        if encoder.kind != "transformer":
            raise InputError(f"{encoder} takes no images. Name a model that does, such as {spec.IMAGE_MODEL}.")
        super().__init__(encoder, progress, min(batch_size, IMAGES_IN_BATCH))
        self.identity = (*self.identity, "images")
        self._images = {image.digest: (image, name) for image, name in names.items()}

    def advice(self) -> list[str]:
        return []

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        return [texts[start : start + IMAGES_IN_PART] for start in range(0, len(texts), IMAGES_IN_PART)]

    def compute(self, texts: Sequence[str], all_layers: bool, report: Callable[[int], None]) -> EncodedBatch:
        batches, are_cropped = [], []
        for start in range(0, len(texts), self._batch_size):
            report(start)
            images, network = (
                [self._decoded(digest) for digest in texts[start : start + self._batch_size]],
                self.network,
            )
            with self._running():
                batches.append(network.run_images(images, all_layers, self._encoder.pooling))
            are_cropped += [network.crops_images and max(each.size) > OBLONG * min(each.size) for each in images]
        return EncodedBatch(joined(batches), np.array(are_cropped), np.zeros(len(texts), dtype=bool))

    def _decoded(self, digest: str) -> Any:
        image, name = self._images[digest]
        if image.read is None:
            raise InputError(
                "A saved study keeps only thumbnails of its images. To encode them, open their table again."
            )
        with suppress(OSError, InputError, BadZipFile):
            if hashlib.sha256(content := image.read()).hexdigest() == digest:
                return as_seen(open_image(content))
        raise InputError(f"The image of '{name}' has changed or gone since it was read. Open its table again.")
