"""Telling users that a model was trained with words before every text."""

import json
import re
from dataclasses import replace
from pathlib import Path

from composcope.encoders.spec import Encoder
from composcope.errors import name_some

SETTINGS = "config_sentence_transformers.json"
# These say so only in their model cards. Each prompt is the card's own for texts that are compared with each other.
BY_NAME = {
    r"\be5-(small|base|large)(?!-instruct)": "query: ",
    r"\be5-.*instruct": "Instruct: Retrieve semantically similar text.\nQuery: ",
    r"\bnomic-embed-text": "clustering: ",
}


def advice(encoder: Encoder, folder: Path | None = None) -> list[str]:
    """A note, if no prompt is in force and the model's name or the files in its folder call for one."""
    if encoder.prompt is not None or encoder.kind == "static":
        return []
    prompts, default = _listed(folder) if folder else ({}, None)
    if default in prompts:
        return []
    name = Encoder(encoder.model).label.lower().replace("_", "-")
    if known := [prompt for pattern, prompt in BY_NAME.items() if re.search(pattern, name)]:
        fact, example = "expects a prompt before each text", known[0]
    elif prompts:
        fact, example = f"comes with prompts for {name_some(prompts)}", next(iter(prompts.values()))
    else:
        return []
    return [
        f"{encoder.label} {fact}, and none is given. To give one, name the model as {replace(encoder, prompt=example)}"
    ]


def _listed(folder: Path) -> tuple[dict[str, str], str | None]:
    if not (folder / SETTINGS).is_file():
        return {}, None
    settings = json.loads((folder / SETTINGS).read_bytes())
    prompts = {name: prompt for name, prompt in (settings.get("prompts") or {}).items() if prompt}
    return prompts, settings.get("default_prompt_name")
