"""Which models get a start token, and the names that say whether vectors were made with one.

A name that is asked for, with no `bos`, means a start token. A name that is recorded, with no `bos`, means none: such
records date from before there was a choice.
"""

import json
import re
from dataclasses import replace

from composcope.encoders.locate import CONFIG, Location, locate
from composcope.encoders.spec import Encoder
from composcope.errors import import_extra

# These see the whole text unless they are set up as decoders, though most can be given a head that generates.
ENCODERS = re.compile(
    r".*bert(?!-decoder).*|big_bird|data2vec-text|electra|ernie|mpnet|r[eo]former|xlm|xlnet|xmod|\w*t5"
)


def is_decoder(location: Location) -> bool:
    """Whether it has no pipeline, and each token sees only those before it. Usual models are told without torch."""
    if location.has_pipeline:
        return False
    try:
        config = json.loads((location.folder / CONFIG).read_bytes())
        kind, inner = config["model_type"], config.get("text_config") or {}
        is_two_way = config.get("use_bidirectional_attention") in (True, "all") or config.get("is_causal") is False
        if config.get("is_encoder_decoder") or is_two_way:
            return False
        if ENCODERS.fullmatch(kind):
            return bool(config.get("is_decoder"))
        if any(name.endswith(("ForCausalLM", "LMHeadModel")) for name in config.get("architectures") or ()):
            return True
        kinds = {kind, inner.get("model_type")}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return False  # loading it will say what is wrong
    import_extra("transformers", "models")
    from transformers.models.auto import modeling_auto as names

    others = {*names.MODEL_FOR_MASKED_LM_MAPPING_NAMES, *names.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES}
    return kind not in others and not kinds.isdisjoint(names.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES)


def settled(encoder: Encoder) -> Encoder:
    """As it is to be recorded: with `bos` for a decoder, and without for any other model."""
    bare = replace(encoder, bos=None)
    return encoder.with_bos(True) if encoder.kind == "transformer" and is_decoder(locate(bare)) else bare


def as_recorded(name: str) -> Encoder:
    """The encoder that gives again the vectors that were stored under this name."""
    return Encoder.parse(name).with_bos(False)
