"""Loaded transformers: a batch of texts in, pooled layers out. Importing this imports torch."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from composcope.analysis.arrays import Array
from composcope.encoders.locate import Location
from composcope.errors import InputError, import_extra, name_some

UNTRAINED_SEED = 0
UNSTATED_LENGTH = 8192  # tokens, for a model that states no limit


class Network:
    model: Any
    tokenizer: Any
    most_tokens: int

    def __init__(self) -> None:
        self.lock = threading.Lock()  # a tokenizer keeps its truncation settings between calls
        self.device = best_device()

    def run(self, texts: Sequence[str], all_layers: bool, pooling: str) -> tuple[Array, list[bool]]:
        """Layers x texts x dimensions, and whether each text was truncated."""
        with self.lock, torch.inference_mode():
            layers, truncated = self._run(list(texts), all_layers, pooling)
            return torch.stack(layers).float().cpu().numpy(), truncated

    def input_embeddings(self, words: Sequence[str]) -> Array:
        with self.lock, torch.inference_mode():
            pieces = self.tokenizer(list(words), add_special_tokens=False, verbose=False)["input_ids"]
            _require_tokens(words, pieces)
            table = self.model.get_input_embeddings().weight
            return torch.stack([table[ids].mean(dim=0) for ids in pieces]).float().cpu().numpy()

    def _run(self, texts: list[str], all_layers: bool, pooling: str) -> tuple[list[Any], list[bool]]:
        raise NotImplementedError

    def _truncated(self, texts: list[str], lengths: list[int]) -> list[bool]:
        return [
            length >= self.most_tokens and len(self.tokenizer(text, verbose=False)["input_ids"]) > self.most_tokens
            for text, length in zip(texts, lengths, strict=True)
        ]


class Plain(Network):
    """Any Hugging Face encoder or decoder, or the encoder of a model that has both."""

    def __init__(self, location: Location, untrained: bool) -> None:
        super().__init__()
        name, options = location.name, {"revision": location.commit, "trust_remote_code": False}
        config = transformers.AutoConfig.from_pretrained(name, **options)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
        if len(self.tokenizer) <= len(self.tokenizer.all_special_ids) + 1:  # the library makes up an empty one
            raise InputError(f"{name} holds no tokenizer. Save it there too, with tokenizer.save_pretrained.")
        has_own_encoder = "t5" in config.model_type and type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
        maker = transformers.AutoModelForTextEncoding if has_own_encoder else transformers.AutoModel
        # In half precision, a text's vector would depend on the rest of its batch.
        if untrained:
            with _seeded():
                model = maker.from_config(config, dtype=torch.float32, trust_remote_code=False)
        else:
            model, report = maker.from_pretrained(name, dtype=torch.float32, output_loading_info=True, **options)
            if absent := sorted(key for key in report["missing_keys"] if "pooler" not in key):
                raise InputError(
                    f"{name} has no weights for {name_some(absent, 3)}, which would be random. Save the whole model."
                )
        if getattr(model.config, "is_encoder_decoder", False) and not has_own_encoder:
            model = model.get_encoder()
        self.model = model.to(self.device).eval()
        self.most_tokens = _most_tokens(self.model, self.tokenizer)
        self._options = {"use_cache": False} if getattr(config, "use_cache", False) and not has_own_encoder else {}

    def _run(self, texts: list[str], all_layers: bool, pooling: str) -> tuple[list[Any], list[bool]]:
        rows = self.tokenizer(texts, truncation=True, max_length=self.most_tokens)["input_ids"]
        _require_tokens(texts, rows)
        lengths = [len(row) for row in rows]
        # Padding on the right keeps every token's position, and works for a tokenizer with no padding token.
        padding = self.tokenizer.pad_token_id or 0
        padding = padding if padding < self.model.get_input_embeddings().num_embeddings else 0
        ids = torch.tensor([row + [padding] * (max(lengths) - len(row)) for row in rows], device=self.device)
        mask = (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).long().to(self.device)
        output = self.model(input_ids=ids, attention_mask=mask, output_hidden_states=all_layers, **self._options)
        states = [*(output.hidden_states[:-1] if all_layers else ()), output.last_hidden_state]
        return [pool(state, mask, pooling) for state in states], self._truncated(texts, lengths)


class Pipeline(Network):
    """A sentence-transformers model. Each layer goes through its own pooling, dense and normalising steps."""

    def __init__(self, location: Location, untrained: bool) -> None:
        super().__init__()
        self._pipeline = import_extra("sentence_transformers", "models").SentenceTransformer(
            location.name,
            revision=location.commit,
            device="cpu",
            trust_remote_code=False,
            model_kwargs={"dtype": torch.float32},
        )
        self._first, *self._rest = self._pipeline
        self.model = getattr(self._first, "auto_model", None)
        if self.model is None:
            raise InputError(f"{location.name} does not start with a transformer. Name a model that does.")
        if untrained:
            with _seeded():
                self.model.load_state_dict(type(self.model)(self.model.config).state_dict())
                for layer in (layer for step in self._rest for layer in step.modules()):
                    getattr(layer, "reset_parameters", lambda: None)()
        self._pipeline.to(self.device).eval()
        self.tokenizer, self.most_tokens = self._pipeline.tokenizer, self._pipeline.max_seq_length
        self.tokenizer.padding_side = "right"  # on the left, it would move the tokens' positions
        self._prompt = self._pipeline.prompts.get(self._pipeline.default_prompt_name)

    def _run(self, texts: list[str], all_layers: bool, pooling: str) -> tuple[list[Any], list[bool]]:
        features = self._pipeline.preprocess(texts, prompt=self._prompt)
        features = {key: value.to(self.device) if torch.is_tensor(value) else value for key, value in features.items()}
        self.model.config.output_hidden_states = all_layers
        features = self._first(features)
        states = [*(features["all_layer_embeddings"][:-1] if all_layers else ()), features["token_embeddings"]]
        mask = features["attention_mask"]
        layers = [
            self._finish(features, state) if pooling == "auto" else pool(state, mask, pooling) for state in states
        ]
        prompted = [(self._prompt or "") + text for text in texts]
        return layers, self._truncated(prompted, mask.sum(dim=1).tolist())

    def _finish(self, features: dict[str, Any], state: Any) -> Any:
        features = features | {"token_embeddings": state}
        for step in self._rest:
            features = step(features)
        return features["sentence_embedding"][:, : self._pipeline.truncate_dim]


def load(location: Location, untrained: bool) -> Network:
    with _quietly():
        return (Pipeline if location.has_pipeline else Plain)(location, untrained)


def pool(state: Any, mask: Any, pooling: str) -> Any:
    """One vector for each text, from tokens that are padded on the right."""
    if pooling == "cls":
        return state[:, 0]
    lengths = mask.sum(dim=1)
    if pooling == "last":
        return state[torch.arange(len(state), device=state.device), lengths - 1]
    return state.masked_fill(mask[..., None] == 0, 0).sum(dim=1) / lengths[:, None]


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def _most_tokens(model: Any, tokenizer: Any) -> int:
    positions = getattr(model.config, "max_position_embeddings", None) or -1
    # RoBERTa and MPNet count positions from after the padding token's id.
    offset = getattr(getattr(getattr(model, "embeddings", None), "position_embeddings", None), "padding_idx", None)
    limits = [tokenizer.model_max_length, positions - (0 if offset is None else offset + 1)]
    return min((int(limit) for limit in limits if 0 < limit < 1e9), default=UNSTATED_LENGTH)


def _require_tokens(texts: Sequence[str], rows: list[list[int]]) -> None:
    if empty := [text for text, row in zip(texts, rows, strict=True) if not row]:
        raise InputError(f"The model's tokenizer finds nothing in {name_some(empty)}. Reword it, or remove it.")


@contextmanager
def _seeded() -> Iterator[None]:
    """Weights are drawn on the CPU, so they are the same with a GPU. The caller's random state is kept."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(UNTRAINED_SEED)
        yield


@contextmanager
def _quietly() -> Iterator[None]:
    """The library reports every head that it drops, and here heads are always dropped."""
    logging = transformers.logging
    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()
