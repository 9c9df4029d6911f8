"""Pin a model to exact files without importing torch, so that a cache hit does not have to load the model.

This module also decides whether a model gets a start token. If a user names a decoder without `bos`, it gets one. If a
stored name has no `bos`, the stored vectors were made without one.
"""

import json
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from composcope.encoders.spec import Encoder
from composcope.errors import InputError, certificate_fault, import_extra

PIPELINE, PIPELINE_SETTINGS, CONFIG = "modules.json", "config_sentence_transformers.json", "config.json"
HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")

FileState = tuple[str, int, int, int]
# These model types are bidirectional unless `is_decoder` is set, even though most also have a causal LM class.
ENCODERS = re.compile(
    r".*bert(?!-decoder).*|big_bird|data2vec-text|electra|ernie|mpnet|r[eo]former|xlm|xlnet|xmod|\w*t5"
)


@dataclass(frozen=True)
class Location:
    name: str  # on the Hub, or an absolute path
    folder: Path  # where its files are, or will be downloaded
    has_pipeline: bool
    commit: str | None = None
    files: tuple[FileState, ...] = ()

    def pipeline_settings(self) -> dict[str, Any]:
        """Read the sentence-transformers settings. Call this after loading, which downloads and validates the file."""
        path = self.folder / PIPELINE_SETTINGS
        return json.loads(path.read_bytes()) if self.has_pipeline and path.is_file() else {}


def file_state(path: Path) -> FileState:
    """Identify a file's version. The change time is included, as a copy can keep the size and modification time."""
    state = path.stat()
    return str(path), state.st_size, state.st_mtime_ns, state.st_ctime_ns


def locate(encoder: Encoder) -> Location:
    path = os.path.expanduser(encoder.model)  # noqa: PTH111  (pathlib raises on odd names)
    if os.path.isdir(path):  # noqa: PTH112
        return _in_folder(encoder, Path(path).resolve())
    if os.path.isfile(path):  # noqa: PTH113
        raise InputError(
            f"{encoder.model} is a file. Name the model's folder, or for word vectors write static:{encoder.model}."
        )
    if not HUB_NAME.fullmatch(encoder.model):
        raise InputError(f"There is no folder {encoder.model}. Check the path, or name a model as OWNER/NAME.")
    return _on_hub(encoder)


def _in_folder(encoder: Encoder, folder: Path) -> Location:
    if encoder.revision:
        raise InputError(f"{encoder.model} is a folder, which has no revisions. Leave out @{encoder.revision}.")
    has_pipeline = (folder / PIPELINE).is_file()
    if not has_pipeline and not (folder / CONFIG).is_file():
        raise InputError(f"{encoder.model} holds no {CONFIG}. Name the folder that save_pretrained wrote.")
    if not has_pipeline and encoder.pooling == "auto" and (folder / PIPELINE_SETTINGS).is_file():
        raise InputError(
            f"{encoder.model} is a sentence-transformers model without its {PIPELINE}, so its pooling is unknown. "
            "Download it again, or choose a pooling."
        )
    paths = folder.rglob("*") if has_pipeline else folder.iterdir()  # a pipeline's modules have subfolders
    visible = (path for path in paths if not any(part.startswith(".") for part in path.relative_to(folder).parts))
    return Location(
        str(folder), folder, has_pipeline, files=tuple(file_state(p) for p in sorted(visible) if p.is_file())
    )


def _on_hub(encoder: Encoder) -> Location:
    # sentence-transformers allows its own models to be named without the owner.
    names = [encoder.model] if "/" in encoder.model else [encoder.model, f"sentence-transformers/{encoder.model}"]
    reasons = []
    for name in names:
        try:
            if path := _hub_file(name, CONFIG, encoder.revision) or _hub_file(name, PIPELINE, encoder.revision):
                return Location(name, path.parent, _has_pipeline(name, path.parent), path.parent.name)
            reasons.append(f"the Hub has no {CONFIG} for it")
        except InputError:
            raise
        except Exception as error:
            if fault := certificate_fault(error):
                raise InputError(f"The model '{encoder}' cannot be downloaded: {fault}.") from error
            reasons.append(type(error).__name__)
    raise InputError(
        f"The model '{encoder}' cannot be found ({reasons[0]}). Check its name and revision, and the connection. "
        "A gated model needs `hf auth login`; offline, name a folder that holds the model."
    )


def _has_pipeline(name: str, snapshot: Path) -> bool:
    try:
        return _hub_file(name, PIPELINE, snapshot.name) is not None
    except OSError:
        if any(snapshot.glob("*.safetensors")) or any(snapshot.glob("*.bin")):  # offline, and the model has no pipeline
            return False
        raise


def _hub_file(name: str, file: str, revision: str | None) -> Path | None:
    """Return the local path of a file from the Hub, or None if the model has no such file.

    A cached file is used without contacting the Hub, so a branch stays at the commit that was first downloaded.
    """
    hub = import_extra("huggingface_hub", "models")
    cached = hub.try_to_load_from_cache(name, file, revision=revision)
    if cached is not None:
        return Path(cached) if isinstance(cached, str) else None  # any other value means that the file is absent
    try:
        return Path(hub.hf_hub_download(name, file, revision=revision))
    except hub.errors.RemoteEntryNotFoundError:
        return None
    except hub.errors.LocalEntryNotFoundError as error:
        # A mirror's 404 lacks the Hub's own error code, so the client takes it for a failed connection.
        if getattr(getattr(error.__cause__, "response", None), "status_code", None) == 404:
            return None
        raise


def is_decoder(location: Location) -> bool:
    """Return whether the model is a causal decoder without a pipeline. Common models are recognised without torch."""
    if location.has_pipeline:
        return False
    try:
        config = json.loads((location.folder / CONFIG).read_bytes())
        kind, inner = config["model_type"], config.get("text_config") or {}
        is_bidirectional = (
            config.get("use_bidirectional_attention") in (True, "all") or config.get("is_causal") is False
        )
        if config.get("is_encoder_decoder") or is_bidirectional:
            return False
        if ENCODERS.fullmatch(kind):
            return bool(config.get("is_decoder"))
        if any(name.endswith(("ForCausalLM", "LMHeadModel")) for name in config.get("architectures") or ()):
            return True
        kinds = {kind, inner.get("model_type")}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return False  # loading it will say what is wrong
    transformers = import_extra("transformers", "models")
    configs = transformers.CONFIG_MAPPING

    def is_in(mapping: Any, model_type: str | None) -> bool:
        return model_type in configs and configs[model_type] in mapping

    not_causal = transformers.MODEL_FOR_MASKED_LM_MAPPING, transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING
    if any(is_in(mapping, kind) for mapping in not_causal):
        return False
    return any(is_in(transformers.MODEL_FOR_CAUSAL_LM_MAPPING, each) for each in kinds)


def has_text_side(encoder: Encoder) -> bool:
    """Return whether a model that has encoded images takes texts too."""
    return "text_config" in json.loads((locate(encoder).folder / CONFIG).read_bytes())


def resolve_start_token(encoder: Encoder) -> Encoder:
    """Return the encoder in the form that is stored: with `bos` set for a decoder, and unset for other models."""
    bare = replace(encoder, bos=None)
    return encoder.with_bos(True) if encoder.kind == "transformer" and is_decoder(locate(bare)) else bare


def as_recorded(name: str) -> Encoder:
    """Return the encoder that reproduces the vectors that were stored under this name."""
    return Encoder.parse(name).with_bos(False)
