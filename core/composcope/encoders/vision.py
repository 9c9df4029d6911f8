"""Run vision models, and both sides of image-text models such as CLIP. Importing this module imports torch."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
import transformers

from composcope.analysis.arrays import Array
from composcope.encoders.locate import Location
from composcope.encoders.networks import (
    Network,
    as_arrays,
    loading,
    pool,
    require_tokenizer,
    require_tokens,
    require_weights,
    seeded,
)
from composcope.errors import InputError

# These hold one side of an image-text model. AutoModel would load them without their projection, or not at all.
ONE_SIDE = ("CLIPTextModelWithProjection", "CLIPVisionModelWithProjection", "SiglipTextModel", "Siglip2TextModel")


def model_class(location: Location) -> Any:
    """Return the class of a vision model, an image-text model or one side of it. For any other model, return None."""
    config = _config(location)
    if names := [name for name in config.architectures or () if name in ONE_SIDE]:
        return getattr(transformers, names[0])
    found = transformers.MODEL_MAPPING.get(type(config), None)
    return found if _takes_images(found) else None


def _config(location: Location) -> Any:
    return transformers.AutoConfig.from_pretrained(location.name, revision=location.commit, trust_remote_code=False)


def _has_both_sides(model: Any) -> bool:
    return hasattr(model, "get_image_features") and hasattr(model, "get_text_features")


def _takes_images(model: Any) -> bool:
    return _has_both_sides(model) or getattr(model, "main_input_name", None) == "pixel_values"


class Vision(Network):
    """The last layer is the model's own pooled and projected vector. Each earlier layer is the mean of its tokens."""

    def __init__(self, location: Location, untrained: bool, device: str) -> None:
        self.device, self._name = device, location.name
        self._files = {"revision": location.commit, "trust_remote_code": False}
        maker, missing = model_class(location), set[str]()
        if untrained:
            with seeded():
                model = maker(_config(location))
        else:
            model, report = maker.from_pretrained(
                location.name, revision=location.commit, dtype=torch.float32, output_loading_info=True
            )
            require_weights(location.name, missing := report["missing_keys"])
        self.model = model.float().to(device).eval()
        # A classifier such as ViT has no trained pooler, and reads its first token.
        self._has_pooler = not any("pooler" in key for key in missing)

    @cached_property
    def tokenizer(self) -> Any:
        if _takes_images(self.model) and not _has_both_sides(self.model):
            raise InputError(
                f"{self._name} takes only images. To encode texts too, use a model such as CLIP or SigLIP."
            )
        with loading():
            tokenizer = transformers.AutoTokenizer.from_pretrained(self._name, **self._files)
        require_tokenizer(self._name, tokenizer)
        tokenizer.padding_side = "right"
        self.max_tokens = self.model.config.get_text_config().max_position_embeddings
        return tokenizer

    @cached_property
    def _processor(self) -> Any:
        with loading():
            return transformers.AutoImageProcessor.from_pretrained(self._name, **self._files)

    def run_images(self, images: Sequence[Any], all_layers: bool, pooling: str) -> list[Array]:
        if not _takes_images(self.model):
            return super().run_images(images, all_layers, pooling)
        if pooling == "last":
            raise InputError("An image has no last token. Choose the pooling mean or cls, or leave it out.")
        self.crops_images = any(getattr(self._processor, name, None) for name in ("do_center_crop", "crop_pct"))
        inputs = self._processor(images=list(images), return_tensors="pt").to(self.device)
        with torch.inference_mode():
            forward = self.model.get_image_features if _has_both_sides(self.model) else self.model
            output = forward(**inputs, output_hidden_states=all_layers)
            states = [_as_tokens(state) for state in _states(output, all_layers)]
            layers = [state[:, 0] if pooling == "cls" else state.mean(dim=1) for state in states]
            if pooling == "auto":
                layers[-1] = own.flatten(1) if (own := self._own_vectors(output)) is not None else states[-1][:, 0]
            return as_arrays(layers)

    def _run(
        self, texts: list[str], all_layers: bool, pooling: str, prompt: str | None
    ) -> tuple[list[Any], list[bool]]:
        whole = [self._input_text(text, prompt) for text in texts]
        # SigLIP was trained on texts that are padded to full length, and reads its vector from the last position.
        padding = "max_length" if self.model.config.model_type.startswith("siglip") else "longest"
        inputs = self._tokens(whole, padding=padding, return_special_tokens_mask=True, return_tensors="pt")
        is_word = 1 - inputs.pop("special_tokens_mask").to(self.device)
        rows = self._tokens(whole)["input_ids"]
        require_tokens(texts, [row.nonzero().tolist() for row in is_word])
        forward = self.model.get_text_features if _has_both_sides(self.model) else self.model
        output = forward(**inputs.to(self.device), output_hidden_states=all_layers)
        lengths, states = [len(row) for row in rows], _states(output, all_layers)
        if pooling == "auto":  # CLIP's start token would outweigh the words in a mean
            means = [(state * is_word[..., None]).sum(dim=1) / is_word.sum(dim=1)[:, None] for state in states[:-1]]
            return [*means, self._own_vectors(output)], self._truncated(whole, lengths)
        mask = (torch.arange(is_word.shape[1]) < torch.tensor(lengths)[:, None]).long().to(self.device)
        return [pool(state, mask, pooling) for state in states], self._truncated(whole, lengths)

    def _own_vectors(self, output: Any) -> Any:
        names = ("text_embeds", "image_embeds", *(["pooler_output"] if self._has_pooler else []))
        return next((output[name] for name in names if name in output), None)

    def whole_words(self) -> list[str]:
        return super().whole_words() if hasattr(self.tokenizer, "backend_tokenizer") else []

    def run_words(self, *_: Any) -> tuple[Array, list[bool]]:
        raise self._whole_texts_only()

    def input_embeddings(self, words: Sequence[str]) -> Array:
        raise self._whole_texts_only()

    def _whole_texts_only(self) -> InputError:
        return InputError(f"{self._name} gives vectors for whole texts or images, and not for words in a sentence.")


def _states(output: Any, all_layers: bool) -> list[Any]:
    return [*(output.hidden_states[:-1] if all_layers else ()), output.last_hidden_state]


def _as_tokens(state: Any) -> Any:
    """Turn a convolutional network's channels x height x width into positions x channels."""
    return state.flatten(2).transpose(1, 2) if state.ndim == 4 else state
