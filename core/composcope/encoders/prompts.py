"""Telling users that a model was trained with words before every text."""

import re
from dataclasses import replace
from typing import Any

from composcope.encoders.spec import Encoder
from composcope.errors import name_some

# These say so only in their model cards. Each prompt is the card's own for texts that are compared with each other.
BY_NAME = {
    r"\be5-(small|base|large)(?!-instruct)": "query: ",
    r"\be5-.*instruct": "Instruct: Retrieve semantically similar text.\nQuery: ",
    r"\bnomic-embed-text": "clustering: ",
}


def advice(encoder: Encoder, settings: dict[str, Any] | None = None) -> list[str]:
    """A note, if the model's name or the settings of its pipeline call for another prompt than the one in force."""
    settings = settings or {}
    listed = {name: prompt for name, prompt in (settings.get("prompts") or {}).items() if prompt}
    model = Encoder(encoder.model).label
    known = [prompt for pattern, prompt in BY_NAME.items() if re.search(pattern, model.lower().replace("_", "-"))]
    if encoder.prompt is not None:
        name = encoder.prompt.strip()
        if name not in listed or listed[name].strip() == name:
            return []
        fact, example = f"is given the word '{name}' before each text, and not its prompt of that name", listed[name]
    elif encoder.kind == "static" or settings.get("default_prompt_name") in listed:
        return []
    elif known:
        fact, example = "expects a prompt before each text, and none is given", known[0]
    elif listed:
        fact, example = f"comes with prompts for {name_some(listed)}, and none is given", next(iter(listed.values()))
    else:
        return []
    return [f"{model} {fact}. For a prompt, name the model as {replace(encoder, prompt=example)}"]
