"""Parse and format the name of an encoder, with its options and prompt."""

import json
import os
import re
from dataclasses import dataclass, replace
from typing import Any

from composcope.errors import InputError, format_names

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
IMAGE_MODEL = "google/siglip-base-patch16-224"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
POOLINGS = ("auto", "mean", "cls", "last")
BOS = {"yes": True, "no": False}
KINDS = ("transformer", "static", "openai")
FORMS = "NAME[@REVISION][,pooling=cls][,untrained][,bos=no][,prompt=TEXT], static:NAME_OR_FILE or openai:MODEL"
# A prompt may hold commas, so it runs to the end, or to the known options that end the text.
PROMPT = re.compile(r",\s*prompt=(.*?)((?:,\s*(?:untrained|(?:pooling|bos)=\s*\w+)\s*)*)$", re.DOTALL)
# These models need a prompt that only their model cards mention. Each is the card's prompt for comparing texts.
PROMPTS_BY_NAME = {
    r"\be5-(small|base|large)(?!-instruct)": "query: ",
    r"\be5-.*instruct": "Instruct: Retrieve semantically similar text.\nQuery: ",
    r"\bnomic-embed-text": "clustering: ",
}


@dataclass(frozen=True)
class Encoder:
    """A way to turn texts into vectors. `str()` gives the text that `parse` reads.

    Args:
        model: a name, or a folder or file.
        revision: a branch, tag or commit on the Hugging Face Hub.
        pooling: "auto" is a sentence-transformers model's own pipeline, and otherwise the mean.
        untrained: the same architecture with seeded random weights, as a control.
        kind: "transformer", "static" or "openai".
        prompt: put before every text, exactly as it is. None is the model's default, and "" is no prompt.
        bos: whether a plain decoder gets a start token, as it does by default. Other transformers ignore it.
    """

    model: str
    revision: str | None = None
    pooling: str = "auto"
    untrained: bool = False
    kind: str = "transformer"
    prompt: str | None = None
    bos: bool | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", os.fspath(self.model))
        object.__setattr__(self, "revision", self.revision or None)
        if self.prompt:  # tokenizers refuse half a surrogate pair
            object.__setattr__(self, "prompt", self.prompt.encode(errors="replace").decode())
        if not self.model.strip():
            raise InputError(f"No model is named. Write {FORMS}.")
        for what, value, allowed in (("pooling", self.pooling, POOLINGS), ("kind", self.kind, KINDS)):
            if value not in allowed:
                raise InputError(f"'{self.model}' has the {what} '{value}'. Choose from {format_names(allowed)}.")
        if self.kind != "transformer" and (self.revision or self.pooling != "auto" or self.untrained):
            raise InputError(
                f"{self.kind}:{self.model} takes no revision, pooling or 'untrained'. Those are for transformers: "
                "leave them out."
            )
        if self.kind != "transformer" and self.bos is not None:
            raise InputError(f"{self.kind}:{self.model} takes no 'bos'. That is for transformers: leave it out.")
        if self.kind == "static" and self.prompt is not None:
            raise InputError(f"static:{self.model} looks words up, so it takes no prompt. Leave it out.")

    @classmethod
    def parse(cls, text: str) -> "Encoder":
        rest, kind = text.strip(), "transformer"
        if prefix := re.match(r"(static|openai):\s*", rest):
            rest, kind = rest[prefix.end() :], prefix[1]
        pooling, untrained, revision, prompt, bos = "auto", False, None, None, None
        if (match := PROMPT.search(rest)) and not _exists(rest):
            rest, prompt = rest[: match.start()].strip() + match[2], _read_prompt(match[1].strip())
        # Options are read from the right, because a path may hold commas and at signs.
        while "," in rest and not _exists(rest):
            before, _, option = (part.strip() for part in rest.rpartition(","))
            if option == "untrained":
                untrained = True
            elif option.startswith("pooling="):
                pooling = option.removeprefix("pooling=").strip().lower()
            elif option.startswith("bos="):
                if (bos := BOS.get(option.removeprefix("bos=").strip().lower())) is None:
                    raise InputError(f"The model '{text}' has the option '{option}'. Write bos=yes or bos=no.")
            elif re.search(r"[/\\.]", option):
                break
            else:
                raise InputError(f"The model '{text}' has the unknown option '{option}'. Write {FORMS}.")
            rest = before
        if kind == "transformer" and "@" in rest and not _exists(rest):
            rest, _, revision = (part.strip() for part in rest.rpartition("@"))
        return cls(rest, revision, pooling, untrained, kind, prompt, bos)

    def with_bos(self, bos: bool) -> "Encoder":
        """Return a copy with `bos` set, unless it is already set or the encoder is not a transformer."""
        return replace(self, bos=bos) if self.kind == "transformer" and self.bos is None else self

    def __str__(self) -> str:
        name = self._at_revision(self.model) if self.kind == "transformer" else f"{self.kind}:{self.model}"
        prompt = [] if self.prompt is None else [f"prompt={_format_prompt(self.prompt)}"]
        bos = [] if self.bos is None else [f"bos={'yes' if self.bos else 'no'}"]
        return ",".join([name, *self._options("pooling="), *bos, *prompt])

    @property
    def label(self) -> str:
        """Return a short name, for a legend or a table."""
        name = self._at_revision(re.split(r"[/\\]", self.model.rstrip("/\\"))[-1] or self.model)
        details = self._options("") + (["no start token"] if self.bos is False else [])
        if self.prompt is not None:
            details.append(f"prompt {format_names([' '.join(self.prompt.split())])}" if self.prompt else "no prompt")
        return f"{name} ({', '.join(details)})" if details else name

    def _options(self, prefix: str) -> list[str]:
        options = [] if self.pooling == "auto" else [prefix + self.pooling]
        return [*options, "untrained"] if self.untrained else options

    def _at_revision(self, name: str) -> str:
        return f"{name}@{self.revision}" if self.revision else name


def as_encoder(encoder: Encoder | str) -> Encoder:
    return encoder if isinstance(encoder, Encoder) else Encoder.parse(encoder)


def without_owner(recorded: str) -> str:
    """Shorten a recorded model name by dropping its owner or folder. The name need not parse.

    A prompt is left intact, since it may contain slashes.
    """
    name, option, prompt = recorded.partition(",prompt=")
    return name.rpartition("/")[2] + option + prompt


def _read_prompt(written: str) -> str:
    """Parse a prompt. A quoted one is read as JSON. A bare one gets a final space, which shells and forms strip."""
    if not written.startswith('"'):
        return written and f"{written} "
    try:
        return str(json.loads(written, strict=False))
    except ValueError as error:
        raise InputError(
            f"The prompt {format_names([written])} is not one text in double quotes. "
            'Close them, and write \\" for one inside.'
        ) from error


def _format_prompt(prompt: str) -> str:
    bare = prompt.strip()
    is_plain = bare.isprintable() and not {",", '"'} & set(bare) and _read_prompt(bare) == prompt
    return bare if is_plain else json.dumps(prompt, ensure_ascii=False)


def _exists(name: str) -> bool:
    return os.path.exists(os.path.expanduser(name))  # noqa: PTH110, PTH111  (pathlib raises on odd names)


def prompt_advice(encoder: Encoder, settings: dict[str, Any] | None = None) -> list[str]:
    """Return a note if the model's name or pipeline settings call for a different prompt from the one in use."""
    settings = settings or {}
    listed = {name: prompt for name, prompt in (settings.get("prompts") or {}).items() if prompt}
    model = Encoder(encoder.model).label
    known = [
        prompt for pattern, prompt in PROMPTS_BY_NAME.items() if re.search(pattern, model.lower().replace("_", "-"))
    ]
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
        fact, example = f"comes with prompts for {format_names(listed)}, and none is given", next(iter(listed.values()))
    else:
        return []
    return [f"{model} {fact}. For a prompt, name the model as {replace(encoder, prompt=example)}"]
