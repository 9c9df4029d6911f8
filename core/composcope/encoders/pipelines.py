"""Run sentence-transformers models, which are pipelines of steps. Importing this module imports torch."""

import inspect
import operator
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import Any

import torch
import transformers

from composcope.analysis.arrays import Array
from composcope.encoders.locate import Location
from composcope.encoders.networks import (
    Network,
    Places,
    is_mostly_unknown,
    pool,
    require_tokenizer,
    require_tokens,
    require_weights,
    seeded,
    whole_words,
)
from composcope.errors import InputError, import_extra

ELSEWHERE = "Encode with it elsewhere, and give the vectors as a file."


def load_pipeline(location: Location, untrained: bool, device: str) -> Network:
    name = location.name
    library = import_extra("sentence_transformers", "models")
    with _recording_missing_weights() as missing:
        pipeline = library.SentenceTransformer(
            name, revision=location.commit, device="cpu", trust_remote_code=False, model_kwargs={"dtype": torch.float32}
        )
    steps = _steps(name, pipeline)
    network: Pipeline
    if _kind(steps[0]) == "StaticEmbedding":
        network = StaticPipeline(location, pipeline, steps, device)
    elif hasattr(steps[0], "auto_model"):
        network = TransformerPipeline(location, pipeline, steps, device)
    else:
        raise InputError(f"{name} starts with {_kind(steps[0])}, which Composcope does not run. {ELSEWHERE}")
    if untrained:
        with seeded():
            network.randomise()
    elif isinstance(network, TransformerPipeline):
        learnt = {key for key, weight in network.model.named_parameters() if weight.requires_grad}
        require_weights(name, learnt.intersection(missing.get(network.model, ())))
    pipeline.float().to(device).eval()
    return network


@contextmanager
def _recording_missing_weights() -> Iterator[dict[Any, Iterable[str]]]:
    """Yield a dictionary that maps each model loaded in the block to the weights that its files lack.

    transformers reports these through `from_pretrained(output_loading_info=True)`. sentence-transformers cannot pass
    that report on, so the call is wrapped while it loads. Loading the model again instead would double the memory.
    """
    base = transformers.PreTrainedModel
    original = inspect.getattr_static(base, "from_pretrained")
    missing: dict[Any, Iterable[str]] = {}

    def from_pretrained(cls: type, *args: Any, output_loading_info: bool = False, **options: Any) -> Any:
        model, report = original.__get__(None, cls)(*args, output_loading_info=True, **options)
        missing[model] = report["missing_keys"]
        return (model, report) if output_loading_info else model

    base.from_pretrained = classmethod(from_pretrained)
    try:
        yield missing
    finally:
        base.from_pretrained = original


def _steps(name: str, pipeline: Any) -> list[Any]:
    """List the pipeline's steps. A leading Router is replaced by the route that it takes for a text with no task."""
    first, *rest = pipeline
    if _kind(first) != "Router":
        return [first, *rest]
    route = "text" if "text" in first.sub_modules else first.default_route
    if route is None or first.route_mappings:
        raise InputError(f"{name} starts with a Router that has no single default route. {ELSEWHERE}")
    return [*first.sub_modules[route], *rest]


class Pipeline(Network):
    def __init__(self, location: Location, pipeline: Any, steps: list[Any], device: str) -> None:
        self._name, self._pipeline, self.device = location.name, pipeline, device
        self._first, *self._rest = steps

    def randomise(self) -> None:
        for layer in (layer for step in self._rest for layer in step.modules()):
            getattr(layer, "reset_parameters", lambda: None)()
            if _kind(layer) == "WeightedLayerPooling":
                torch.nn.init.ones_(layer.layer_weights)

    def _prompt(self, given: str | None) -> str:
        default = self._pipeline.prompts.get(self._pipeline.default_prompt_name) or ""
        return default if given is None else given

    def _start(self, texts: list[str], prompt: str) -> dict[str, Any]:
        features = self._first.preprocess(texts, prompt=prompt or None)
        return self._first({key: x.to(self.device) if torch.is_tensor(x) else x for key, x in features.items()})

    def _finish(self, features: dict[str, Any]) -> Any:
        for step in self._rest:
            features = step(features)
        return features["sentence_embedding"][:, : self._pipeline.truncate_dim]


class TransformerPipeline(Pipeline):
    """A pipeline that starts with a transformer. Each layer is passed through the remaining steps."""

    def __init__(self, location: Location, pipeline: Any, steps: list[Any], device: str) -> None:
        super().__init__(location, pipeline, steps, device)
        self.model, self.tokenizer = self._first.auto_model, self._first.tokenizer
        require_tokenizer(self._name, self.tokenizer)
        self.max_tokens = self._first.max_seq_length
        self.tokenizer.padding_side = "right"  # on the left, it would move the tokens' positions
        self._mixes_layers = any(_kind(each) == "WeightedLayerPooling" for step in steps for each in step.modules())
        self._outputs_layers = self.model.config.output_hidden_states
        self._saved_as = location.pipeline_settings().get("model_type", "SentenceTransformer")

    def randomise(self) -> None:
        self.model.load_state_dict(type(self.model)(self.model.config).state_dict())
        super().randomise()

    def _run(
        self, texts: list[str], all_layers: bool, pooling: str, prompt: str | None
    ) -> tuple[list[Any], list[bool]]:
        if pooling == "auto":
            self._require_every_step()
        prompt = self._prompt(prompt)
        self.model.config.output_hidden_states = all_layers or self._mixes_layers
        features = self._start(texts, prompt)
        mask = features["attention_mask"]
        # Pass each earlier layer without the others, or a step that mixes layers would give every layer one result.
        earlier = features["all_layer_embeddings"][:-1] if all_layers else ()
        each = [*(features | {"token_embeddings": state, "all_layer_embeddings": None} for state in earlier), features]
        layers = [self._finish(x) if pooling == "auto" else pool(x["token_embeddings"], mask, pooling) for x in each]
        return layers, self._truncated([prompt + text for text in texts], mask.sum(dim=1).tolist())

    def _tokens_with_offsets(self, texts: Sequence[str], prompt: str | None) -> Iterator[tuple[list[int], Places]]:
        """Find token offsets. With a chat template, align the pipeline's own tokens with the rendered template."""
        if "message" not in self._first.modalities:
            yield from super()._tokens_with_offsets(texts, prompt)
            return
        prompt, formatter = self._prompt(prompt), self._first.input_formatter
        options = self._first.processing_kwargs.get("chat_template", {})
        for text in texts:
            row = self._first.preprocess([text], prompt=prompt or None)["input_ids"][0].tolist()
            messages = formatter.batch_to_message("text", {"text": [text]})[1]["message"]
            messages = formatter.prepend_prompt_to_messages(messages, prompt) if prompt else messages
            whole = self.tokenizer.apply_chat_template(messages[0], **options | {"tokenize": False})
            tokenized = self.tokenizer(whole, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
            same = sum(1 for _ in takewhile(bool, map(operator.eq, row, tokenized["input_ids"])))
            if not same or text not in whole:
                raise InputError(f"The chat template of {self._name} hides where a word lies in its text. {ELSEWHERE}")
            yield row, (tokenized["offset_mapping"][:same], whole.rindex(text), same < len(tokenized["input_ids"]))

    def _require_every_step(self) -> None:
        """Raise in the two cases where sentence-transformers would silently skip steps."""
        if self._mixes_layers and not self._outputs_layers:
            raise InputError(
                f"{self._name} has a WeightedLayerPooling step that its own settings give no layers to. Set "
                "output_hidden_states to true in its config.json, or choose a pooling to leave the step out."
            )
        if self._saved_as != "SentenceTransformer":
            raise InputError(
                f"{self._name} is a {self._saved_as}, whose steps Composcope does not run. "
                f"Choose a pooling to use its transformer alone. Or: {ELSEWHERE}"
            )


class StaticPipeline(Pipeline):
    """A pipeline that starts with a StaticEmbedding, which averages fixed token vectors and so has one layer."""

    def randomise(self) -> None:
        self._first.embedding.reset_parameters()
        super().randomise()

    def input_embeddings(self, words: Sequence[str]) -> Array:
        raise self._no_pooling()

    def whole_words(self) -> list[str]:
        return whole_words(self._first.tokenizer)

    def unknown(self, texts: Sequence[str]) -> list[str]:
        tokenizer = self._first.tokenizer
        token = getattr(tokenizer.model, "unk_token", None)
        rows = tokenizer.encode_batch(list(texts), add_special_tokens=False)
        return [text for text, row in zip(texts, rows, strict=True) if is_mostly_unknown(row.tokens, token)]

    def run_words(self, *_: Any) -> tuple[Array, list[bool]]:
        raise InputError(f"{self._name} is a StaticEmbedding, which sees no context. Choose a transformer.")

    def _run(
        self, texts: list[str], all_layers: bool, pooling: str, prompt: str | None
    ) -> tuple[list[Any], list[bool]]:
        if pooling not in ("auto", "mean"):
            raise self._no_pooling()
        prompt = self._prompt(prompt)
        pieces = self._first.tokenizer.encode_batch([prompt + text for text in texts], add_special_tokens=False)
        require_tokens(texts, [each.ids for each in pieces])
        features = self._start(texts, prompt)
        vectors = self._finish(features) if pooling == "auto" else features["sentence_embedding"]
        return [vectors], [bool(each.overflowing) for each in pieces]

    def _no_pooling(self) -> InputError:
        return InputError(f"{self._name} is a StaticEmbedding, which only averages its tokens. Leave out the pooling.")


def _kind(step: Any) -> str:
    return type(step).__name__
