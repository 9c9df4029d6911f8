"""Words inside their sentences: each is the mean of its tokens, from one pass over the sentence."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from composcope.encoders.parts import Part
from composcope.encoders.spec import Encoder
from composcope.encoders.transformer import Transformer
from composcope.progress import Progress
from composcope.study.marked import unmarked


class InContext(Transformer):
    """Its texts are sentences with one word marked. A word that truncation cuts off is missing."""

    def __init__(self, encoder: Encoder, progress: Progress, batch_size: int) -> None:
        super().__init__(encoder, progress, batch_size)
        self.identity = (*self.identity, "in context")
        self._places: dict[str, tuple[str, tuple[int, int]]] = {}

    def advice(self) -> list[str]:
        unused = f"A word in context is the mean of its tokens, so the pooling '{self._encoder.pooling}' is not used."
        return super().advice() + ([] if self._encoder.pooling in ("auto", "mean") else [unused])

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        for text in texts:
            sentence, marks = unmarked(text)
            self._places[text] = sentence, marks[0][:2] if marks else (0, 0)
        by_sentence = self._by_sentence(texts)
        runs = super().split(sorted(by_sentence, key=lambda sentence: (-len(sentence), sentence)))
        return [[text for sentence in run for text in by_sentence[sentence]] for run in runs]

    def compute(self, texts: Sequence[str], all_layers: bool, report: Callable[[int], None]) -> Part:
        network, by_sentence, batches = self.network, self._by_sentence(texts), []
        missing: list[bool] = []
        for batch in self._batches(list(by_sentence)):
            report(len(missing))
            spans = [[self._places[text][1] for text in by_sentence[sentence]] for sentence in batch]
            with self._running():
                layers, were_cut = network.run_words(batch, spans, all_layers, self._encoder.prompt)
            batches.append(layers)
            missing += were_cut
        words = {text: self._places[text][0][slice(*self._places[text][1])] for text in texts}
        unread = set(self._unknown(list({*by_sentence, *words.values()})))
        unknown = tuple(text for text in texts if unread & {words[text], self._places[text][0]})
        return Part(np.concatenate(batches, axis=1), np.zeros(len(texts), dtype=bool), np.array(missing), unknown)

    def _by_sentence(self, texts: Sequence[str]) -> dict[str, list[str]]:
        by_sentence = defaultdict(list)
        for text in texts:
            by_sentence[self._places[text][0]].append(text)
        return by_sentence
