"""Run loaded transformers on batches of texts, and pool their layers. Importing this module imports torch."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import Any

import torch
import transformers

from composcope.analysis.arrays import Array
from composcope.encoders.locate import Location
from composcope.encoders.spec import IMAGE_MODEL
from composcope.errors import InputError, format_names
from composcope.words import is_unspaced, split_words

UNTRAINED_SEED = 0
UNSTATED_LENGTH = 8192  # tokens, for a model that states no limit
MAX_TOKENS_TRIED = 100_000
NO_CONVERSION = "DISABLE_SAFETENSORS_CONVERSION"

Span = tuple[int, int]
Places = tuple[Sequence[Span], int, bool]  # token offsets, where the text starts, and whether it was truncated


class Network:
    """A loaded model with its tokenizer. It is not thread-safe."""

    model: Any
    tokenizer: Any
    max_tokens: int
    device: str
    crops_images = False
    _options: Mapping[str, Any] = {}

    def run(
        self, texts: Sequence[str], all_layers: bool, pooling: str, prompt: str | None
    ) -> tuple[list[Array], list[bool]]:
        """Return each layer as texts x dimensions, and whether each text was truncated.

        If `prompt` is None, the model's default prompt is used.
        """
        with torch.inference_mode():
            layers, truncated = self._run(list(texts), all_layers, pooling, prompt)
            return as_arrays(layers), truncated

    def run_images(self, images: Sequence[Any], all_layers: bool, pooling: str) -> list[Array]:
        """Return each layer as images x dimensions."""
        raise InputError(f"This model takes texts, and not images. Name one that does, such as {IMAGE_MODEL}.")

    def run_words(
        self, texts: Sequence[str], spans: Sequence[Sequence[Span]], all_layers: bool, prompt: str | None
    ) -> tuple[Array, list[bool]]:
        """Encode each text's character spans. Return layers x words x dimensions, and which words have no vector."""
        rows, places = zip(*self._tokens_with_offsets(texts, prompt), strict=True)
        require_tokens(texts, list(rows))
        with torch.inference_mode():
            states = torch.stack(self._states(list(rows), all_layers)[0])
            words, missing = [], []
            for i, (offsets, shift, is_cut) in enumerate(places):
                end = max(stop for _, stop in offsets) if is_cut else math.inf
                weights = _word_weights(offsets, spans[i], shift, end)
                words.append(weights.to(self.device) @ states[:, i, : len(offsets)])
                missing += (weights.sum(dim=1) == 0).tolist()
            return torch.cat(words, dim=1).float().cpu().numpy(), missing

    def unknown(self, texts: Sequence[str]) -> list[str]:
        """List the texts that the tokenizer cannot read.

        In such a text, at least half of the tokens other than punctuation are unknown, or the unknown tokens make it
        identical to another text.
        """
        if (token := self.tokenizer.unk_token_id) is None:
            return []
        rows = self.tokenizer(list(texts), add_special_tokens=False, verbose=False)["input_ids"]
        pieces, counts = self.tokenizer.convert_ids_to_tokens, Counter(map(tuple, rows))
        return [
            text
            for text, row in zip(texts, rows, strict=True)
            if token in row and (counts[tuple(row)] > 1 or is_mostly_unknown(pieces(row), pieces(token)))
        ]

    def whole_words(self) -> list[str]:
        return whole_words(self.tokenizer.backend_tokenizer)

    def input_embeddings(self, words: Sequence[str]) -> Array:
        with torch.inference_mode():
            whole = [self._input_text(word, "") for word in words]
            pieces = self.tokenizer(whole, add_special_tokens=False, verbose=False)["input_ids"]
            require_tokens(words, pieces)
            table = self.model.get_input_embeddings().weight
            return torch.stack([table[ids].mean(dim=0) for ids in pieces]).float().cpu().numpy()

    def with_start_token(self) -> "Network":
        """Return a network with the same weights that puts a start token before each text."""
        return WithStartToken(self)

    def _run(
        self, texts: list[str], all_layers: bool, pooling: str, prompt: str | None
    ) -> tuple[list[Any], list[bool]]:
        whole = [self._input_text(text, prompt) for text in texts]
        rows = self._tokens(whole)["input_ids"]
        require_tokens(texts, rows)
        states, mask = self._states(rows, all_layers)
        return [pool(state, mask, pooling) for state in states], self._truncated(whole, list(map(len, rows)))

    def _tokens_with_offsets(self, texts: Sequence[str], prompt: str | None) -> Iterator[tuple[list[int], Places]]:
        """Yield each text's token ids as the model receives them, and the tokens' positions in the text."""
        whole = [self._input_text(text, prompt) for text in texts]
        tokenized = self._tokens(whole, return_offsets_mapping=True)
        rows = tokenized["input_ids"]
        for i, is_cut in enumerate(self._truncated(whole, list(map(len, rows)))):
            yield rows[i], (tokenized["offset_mapping"][i], len(whole[i]) - len(texts[i]), is_cut)

    def _input_text(self, text: str, prompt: str | None) -> str:
        """Return the string to tokenize: the prompt, then the text."""
        return self._prompt(prompt) + text

    def _tokens(self, whole: list[str], **options: Any) -> Any:
        return self.tokenizer(whole, truncation=True, max_length=self.max_tokens, **options)

    def _prompt(self, given: str | None) -> str:
        return given or ""

    def _states(self, rows: list[list[int]], all_layers: bool) -> tuple[list[Any], Any]:
        """Return the token states of each layer, and the attention mask."""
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
            length >= self.max_tokens and self._length(text) > self.max_tokens
            for text, length in zip(texts, lengths, strict=True)
        ]

    def _length(self, whole: str) -> int:
        return len(self.tokenizer(whole, verbose=False)["input_ids"])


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
        self.max_tokens = _max_tokens(self.model, self.tokenizer)
        self._options = {"use_cache": False} if getattr(config, "use_cache", False) and not has_own_encoder else {}


class WithStartToken(Network):
    """A decoder that gets a start token before each text.

    A decoder's first position has a huge activation, whatever its token. The start token absorbs that, and is left out
    of the pooling. The token ids, offsets and states that this class returns all exclude it.
    """

    def __init__(self, plain: Network) -> None:
        self.model, self.tokenizer, self.device = plain.model, plain.tokenizer, plain.device
        self._options = plain._options
        probe = self.tokenizer("the", return_special_tokens_mask=True)
        self._leading_specials = [*probe["special_tokens_mask"], 0].index(
            0
        )  # how many tokens the tokenizer itself puts first
        self._start = probe["input_ids"][: self._leading_specials] or [_start_token(self.model, self.tokenizer)]
        self._written_start = self.tokenizer.decode(self._start)
        self.max_tokens = plain.max_tokens - len(self._start)
        # SentencePiece marks a text's first word as it does any other, and WordPiece marks none.
        first, second, both = self.tokenizer(["a", "the", "a the"], add_special_tokens=False)["input_ids"]
        self._needs_space = first + second != both

    def _input_text(self, text: str, prompt: str | None) -> str:
        """Return the string to tokenize. A prompt is used verbatim, except that its own start token is not doubled."""
        if prompt := (prompt or "").removeprefix(self._written_start):
            return prompt + text
        text = text.removeprefix(self._written_start)
        is_spaced = bool(text[:1].strip()) and not is_unspaced(text[0])
        return f" {text}" if self._needs_space and is_spaced else text

    def _tokens(self, whole: list[str], **options: Any) -> Any:
        tokenized = self.tokenizer(
            whole, truncation=True, max_length=self.max_tokens + self._leading_specials, **options
        )
        return {key: [row[self._leading_specials :] for row in rows] for key, rows in tokenized.items()}

    def _length(self, whole: str) -> int:
        return super()._length(whole) - self._leading_specials

    def _states(self, rows: list[list[int]], all_layers: bool) -> tuple[list[Any], Any]:
        states, mask = super()._states([self._start + row for row in rows], all_layers)
        return [state[:, len(self._start) :] for state in states], mask[:, len(self._start) :]


def as_arrays(layers: Iterable[Any]) -> list[Array]:
    """Copy each layer, since a pooled layer may be a view that keeps every token's state in memory."""
    return [layer.float().cpu().numpy().copy() for layer in layers]


def whole_words(tokenizer: Any) -> list[str]:
    """Return the tokens that stand for a word when they follow a space, in the order of their ids."""
    tokens = range(min(tokenizer.get_vocab_size(), MAX_TOKENS_TRIED))
    words = [text.strip() for text in tokenizer.decode_batch([[token] for token in tokens])]
    again = tokenizer.encode_batch([f"a {word}" for word in words], add_special_tokens=False)
    rows = (list(compress(each.ids, each.attention_mask)) for each in again)
    return [word for token, word, row in zip(tokens, words, rows, strict=True) if row[1:] == [token]]


def is_mostly_unknown(pieces: Sequence[str], unknown: str | None) -> bool:
    count = sum(piece == unknown for piece in pieces)
    return count > 0 and count >= sum(piece != unknown and bool(split_words(piece)) for piece in pieces)


def _start_token(model: Any, tokenizer: Any) -> int:
    """Choose a start token. Any fixed token absorbs the activation, so fall back on the end, pad or unknown token."""
    size = model.get_input_embeddings().num_embeddings
    special = tokenizer.added_tokens_decoder  # a default id in the config may be an ordinary word in this vocabulary
    for kind in ("bos", "eos", "pad", "unk"):
        for source in (tokenizer, model.config):
            token = getattr(source, f"{kind}_token_id", None)
            if isinstance(token, int) and 0 <= token < size and (source is tokenizer or token in special):
                return token
    raise InputError(
        f"{tokenizer.name_or_path} has no start or end token to put before each text. Save its tokenizer with a "
        "bos_token, or end the model's name in ,bos=no to do without."
    )


def _word_weights(offsets: Sequence[Span], spans: Sequence[Span], shift: int, end: float) -> Any:
    """Return words x tokens weights that average each word's tokens. A word that runs past `end` gets all zeros."""
    tokens, words = torch.tensor(offsets), torch.tensor(spans) + shift
    overlap = torch.minimum(tokens[:, 1], words[:, 1:]) - torch.maximum(tokens[:, 0], words[:, :1])
    weights = ((overlap > 0) & (words[:, 1:] <= end)).float()
    return weights / weights.sum(dim=1, keepdim=True).clamp(min=1)


def pool(state: Any, mask: Any, pooling: str) -> Any:
    """Pool right-padded token states into one vector for each text. "auto" is the mean."""
    if pooling == "cls":
        return state[:, 0]
    lengths = mask.sum(dim=1)
    if pooling == "last":
        return state[torch.arange(len(state), device=state.device), lengths - 1]
    return state.masked_fill(mask[..., None] == 0, 0).sum(dim=1) / lengths[:, None]


def _max_tokens(model: Any, tokenizer: Any) -> int:
    positions = getattr(model.config, "max_position_embeddings", None) or -1
    # RoBERTa and MPNet count positions from after the padding token's id.
    offset = getattr(getattr(getattr(model, "embeddings", None), "position_embeddings", None), "padding_idx", None)
    limits = [tokenizer.model_max_length, positions - (0 if offset is None else offset + 1)]
    return min((int(limit) for limit in limits if 0 < limit < 1e9), default=UNSTATED_LENGTH)


def require_tokenizer(name: str, tokenizer: Any) -> None:
    """Raise if the tokenizer is empty.

    If its files are missing, transformers builds one with no vocabulary, and all texts of one length get one vector.
    """
    if len(tokenizer.get_vocab().keys() - tokenizer.get_added_vocab().keys() - set(tokenizer.all_special_tokens)) <= 1:
        raise InputError(
            f"{name} holds no tokenizer, so it would read every word as unknown. "
            "Download the model again, or save its tokenizer there with tokenizer.save_pretrained."
        )


def require_weights(name: str, missing: Iterable[str]) -> None:
    if absent := sorted(key for key in missing if "pooler" not in key):
        raise InputError(
            f"{name} has no weights for {format_names(absent, 3)}, which would be random. "
            "Download it again, or save the whole model."
        )


def require_tokens(texts: Sequence[str], rows: list[list[int]]) -> None:
    if empty := [text for text, row in zip(texts, rows, strict=True) if not row]:
        raise InputError(f"The model's tokenizer finds nothing in {format_names(empty)}. Reword it, or remove it.")


@contextmanager
def seeded() -> Iterator[None]:
    """Seed PyTorch inside the block, then restore its state. Weights are drawn on the CPU, so a GPU changes nothing."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(UNTRAINED_SEED)
        yield


@contextmanager
def loading() -> Iterator[None]:
    """Silence transformers' loading reports, and stop it from asking a web service to convert .bin weights."""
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
