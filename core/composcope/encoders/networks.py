"""Loaded transformers: a batch of texts in, pooled layers out. Importing this imports torch."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from composcope.analysis.arrays import Array
from composcope.encoders.locate import Location
from composcope.errors import InputError, name_some

UNTRAINED_SEED = 0
UNSTATED_LENGTH = 8192  # tokens, for a model that states no limit
NO_CONVERSION = "DISABLE_SAFETENSORS_CONVERSION"

Span = tuple[int, int]


class Network:
    """One thread at a time may use these."""

    model: Any
    tokenizer: Any
    most_tokens: int
    device: str
    _options: Mapping[str, Any] = {}

    def run(self, texts: Sequence[str], all_layers: bool, pooling: str, prompt: str | None) -> tuple[Array, list[bool]]:
        """Layers x texts x dimensions, and whether each text was truncated. With no prompt, the model's default."""
        with torch.inference_mode():
            layers, truncated = self._run(list(texts), all_layers, pooling, prompt)
            return torch.stack(layers).float().cpu().numpy(), truncated

    def run_words(
        self, texts: Sequence[str], spans: Sequence[Sequence[Span]], all_layers: bool, prompt: str | None
    ) -> tuple[Array, list[bool]]:
        """Layers x words x dimensions, for each text's spans of characters; and which words have no vector."""
        prompt = self._prompt(prompt)
        whole = [prompt + text for text in texts]
        found = self.tokenizer(whole, truncation=True, max_length=self.most_tokens, return_offsets_mapping=True)
        rows = found["input_ids"]
        require_tokens(texts, rows)
        with torch.inference_mode():
            states = torch.stack(self._states(rows, all_layers)[0])
            words, missing = [], []
            for i, is_cut in enumerate(self._truncated(whole, list(map(len, rows)))):
                offsets = found["offset_mapping"][i]
                end = max(stop for _, stop in offsets) if is_cut else math.inf
                weights = _word_weights(offsets, spans[i], len(prompt), end)
                words.append(weights.to(self.device) @ states[:, i, : len(offsets)])
                missing += (weights.sum(dim=1) == 0).tolist()
            return torch.cat(words, dim=1).float().cpu().numpy(), missing

    def input_embeddings(self, words: Sequence[str]) -> Array:
        with torch.inference_mode():
            pieces = self.tokenizer(list(words), add_special_tokens=False, verbose=False)["input_ids"]
            require_tokens(words, pieces)
            table = self.model.get_input_embeddings().weight
            return torch.stack([table[ids].mean(dim=0) for ids in pieces]).float().cpu().numpy()

    def _run(
        self, texts: list[str], all_layers: bool, pooling: str, prompt: str | None
    ) -> tuple[list[Any], list[bool]]:
        raise NotImplementedError

    def _prompt(self, given: str | None) -> str:
        return given or ""

    def _states(self, rows: list[list[int]], all_layers: bool) -> tuple[list[Any], Any]:
        """Each layer's state of each token, and the mask of those that are not padding."""
        lengths = [len(row) for row in rows]
        # Padding on the right keeps every token's position, and works for a tokenizer with no padding token.
        padding = self.tokenizer.pad_token_id or 0
        padding = padding if padding < self.model.get_input_embeddings().num_embeddings else 0
        ids = torch.tensor([row + [padding] * (max(lengths) - len(row)) for row in rows], device=self.device)
        mask = (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).long().to(self.device)
        output = self.model(input_ids=ids, attention_mask=mask, output_hidden_states=all_layers, **self._options)
        return [*(output.hidden_states[:-1] if all_layers else ()), output.last_hidden_state], mask

    def _truncated(self, texts: list[str], lengths: list[int]) -> list[bool]:
        return [
            length >= self.most_tokens and len(self.tokenizer(text, verbose=False)["input_ids"]) > self.most_tokens
            for text, length in zip(texts, lengths, strict=True)
        ]


class Plain(Network):
    """Any Hugging Face encoder or decoder, or the encoder of a model that has both."""

    def __init__(self, location: Location, untrained: bool, device: str) -> None:
        self.device = device
        name, options = location.name, {"revision": location.commit, "trust_remote_code": False}
        config = transformers.AutoConfig.from_pretrained(name, **options)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
        require_tokenizer(name, self.tokenizer)
        has_own_encoder = "t5" in config.model_type and type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
        maker = transformers.AutoModelForTextEncoding if has_own_encoder else transformers.AutoModel
        # In half precision, a text's vector would depend on the rest of its batch.
        if untrained:
            with seeded():
                model = maker.from_config(config, dtype=torch.float32, trust_remote_code=False)
        else:
            model, report = maker.from_pretrained(name, dtype=torch.float32, output_loading_info=True, **options)
            require_weights(name, report["missing_keys"])
        if getattr(model.config, "is_encoder_decoder", False) and not has_own_encoder:
            model = model.get_encoder()
        self.model = model.to(self.device).eval()
        self.most_tokens = _most_tokens(self.model, self.tokenizer)
        self._options = {"use_cache": False} if getattr(config, "use_cache", False) and not has_own_encoder else {}

    def _run(
        self, texts: list[str], all_layers: bool, pooling: str, prompt: str | None
    ) -> tuple[list[Any], list[bool]]:
        texts = [self._prompt(prompt) + text for text in texts]
        rows = self.tokenizer(texts, truncation=True, max_length=self.most_tokens)["input_ids"]
        require_tokens(texts, rows)
        states, mask = self._states(rows, all_layers)
        return [pool(state, mask, pooling) for state in states], self._truncated(texts, list(map(len, rows)))


def _word_weights(offsets: Sequence[Span], spans: Sequence[Span], shift: int, end: float) -> Any:
    """Words x tokens. A word's row is all zero if it passes the `end` of what the model has read."""
    tokens, words = torch.tensor(offsets), torch.tensor(spans) + shift
    overlap = torch.minimum(tokens[:, 1], words[:, 1:]) - torch.maximum(tokens[:, 0], words[:, :1])
    weights = ((overlap > 0) & (words[:, 1:] <= end)).float()
    return weights / weights.sum(dim=1, keepdim=True).clamp(min=1)


def pool(state: Any, mask: Any, pooling: str) -> Any:
    """One vector for each text, from tokens that are padded on the right."""
    if pooling == "cls":
        return state[:, 0]
    lengths = mask.sum(dim=1)
    if pooling == "last":
        return state[torch.arange(len(state), device=state.device), lengths - 1]
    return state.masked_fill(mask[..., None] == 0, 0).sum(dim=1) / lengths[:, None]


def _most_tokens(model: Any, tokenizer: Any) -> int:
    positions = getattr(model.config, "max_position_embeddings", None) or -1
    # RoBERTa and MPNet count positions from after the padding token's id.
    offset = getattr(getattr(getattr(model, "embeddings", None), "position_embeddings", None), "padding_idx", None)
    limits = [tokenizer.model_max_length, positions - (0 if offset is None else offset + 1)]
    return min((int(limit) for limit in limits if 0 < limit < 1e9), default=UNSTATED_LENGTH)


def require_tokenizer(name: str, tokenizer: Any) -> None:
    """Without its files the library makes up a tokenizer with no words, and all texts of one length are the same."""
    if len(tokenizer.get_vocab().keys() - tokenizer.get_added_vocab().keys() - set(tokenizer.all_special_tokens)) <= 1:
        raise InputError(
            f"{name} holds no tokenizer, so it would read every word as unknown. "
            "Download the model again, or save its tokenizer there with tokenizer.save_pretrained."
        )


def require_weights(name: str, missing: Iterable[str]) -> None:
    if absent := sorted(key for key in missing if "pooler" not in key):
        raise InputError(
            f"{name} has no weights for {name_some(absent, 3)}, which would be random. "
            "Download it again, or save the whole model."
        )


def require_tokens(texts: Sequence[str], rows: list[list[int]]) -> None:
    if empty := [text for text, row in zip(texts, rows, strict=True) if not row]:
        raise InputError(f"The model's tokenizer finds nothing in {name_some(empty)}. Reword it, or remove it.")


@contextmanager
def seeded() -> Iterator[None]:
    """Weights are drawn on the CPU, so they are the same with a GPU. The caller's random state is kept."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(UNTRAINED_SEED)
        yield


@contextmanager
def loading() -> Iterator[None]:
    """Left alone, the library reports every head that it drops, and has a web service convert .bin weights."""
    logging = transformers.logging
    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    before = os.environ.get(NO_CONVERSION)
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    os.environ[NO_CONVERSION] = "1"
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()
        if before is None:
            del os.environ[NO_CONVERSION]
        else:
            os.environ[NO_CONVERSION] = before
