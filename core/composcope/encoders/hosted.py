"""OpenAI-compatible embedding endpoints. The key and the address come from the environment, and are never shown."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from composcope.encoders import spec
from composcope.encoders.backend import EncodedBatch, TooManyTextsError
from composcope.encoders.spec import Encoder
from composcope.errors import InputError, certificate_fault, format_names, import_extra

KEY, ADDRESS = "OPENAI_API_KEY", "OPENAI_BASE_URL"
DEFAULT_ADDRESS = "https://api.openai.com/v1"
INPUTS_IN_REQUEST = 2048
MAYBE_TOO_MANY = (400, 413, 422)  # other services have lower batch limits, and report them in different ways
# A token is at least one byte, so counting bytes keeps within the limits for any tokenizer.
TOKENS_IN_REQUEST = 300_000
TOKENS_IN_INPUT = 8192
RETRIES = 6
TIMEOUT_SECONDS = 120
OUT_OF_QUOTA = "insufficient_quota"
KEY_FRAGMENT = 4  # characters


class Hosted:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._prompt = encoder, encoder.prompt or ""
        self._address = os.environ.get(ADDRESS, "").strip()
        self._max_texts = INPUTS_IN_REQUEST
        self.identity: tuple[object, ...] = ("openai", self._address, encoder.model, *filter(None, [self._prompt]))

    def advice(self) -> list[str]:
        return spec.prompt_advice(self._encoder)

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        requests: list[Sequence[str]] = []
        start = tokens = 0
        for end, text in enumerate(texts):
            size = len(_truncate(self._prompt + text).encode())
            if end - start == INPUTS_IN_REQUEST or tokens + size > TOKENS_IN_REQUEST:
                requests.append(texts[start:end])
                start, tokens = end, 0
            tokens += size
        return [*requests, texts[start:]]

    def compute(self, texts: Sequence[str], all_layers: bool, report: Callable[[int], None]) -> EncodedBatch:
        report(0)
        if len(texts) > self._max_texts:
            raise TooManyTextsError
        texts = [self._prompt + text for text in texts]
        sent = [_truncate(text) for text in texts]
        reply = self._request(sent)
        try:
            # They may come in any order. Gemini leaves out an index of 0.
            by_index = {item.index or 0: item.embedding for item in reply.data}
            vectors = np.array([by_index[i] for i in range(len(sent))], dtype=np.float32)
        except (AttributeError, KeyError, TypeError, ValueError):
            vectors = np.empty(0, np.float32)
        if vectors.ndim != 2 or not vectors.size or len(reply.data) != len(sent):
            raise InputError(
                f"The service for {self._encoder} did not return one vector for each text. "
                f"Check that {ADDRESS} names an OpenAI-compatible endpoint."
            )
        truncated = np.array([short != text for short, text in zip(sent, texts, strict=True)])
        return EncodedBatch([vectors], truncated, np.zeros(len(texts), dtype=bool))

    def _request(self, texts: list[str]) -> Any:
        openai = import_extra("openai", "openai")
        key = os.environ.get(KEY, "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise InputError(f"{self._encoder} needs a key. Set the environment variable {KEY} to it, and start again.")
        try:
            with openai.OpenAI(
                api_key=key,
                base_url=self._address or DEFAULT_ADDRESS,  # with None, the client would use an empty variable
                max_retries=RETRIES,
                timeout=TIMEOUT_SECONDS,
                http_client=openai.DefaultHttpxClient(event_hooks={"response": [_give_up_without_quota]}),
            ) as client:
                return client.embeddings.create(model=self._encoder.model, input=texts)
        except Exception as error:
            fault, status = _fault(error, key, texts[0]), getattr(error, "status_code", None)
        # Raise outside the except block, so that the client's error, which contains the key, is not chained.
        if status in MAYBE_TOO_MANY and len(texts) > 1:
            self._max_texts = len(texts) - 1
            raise TooManyTextsError
        raise InputError(f"The service for {self._encoder} {fault}.")


def _truncate(text: str) -> str:
    return text.encode()[:TOKENS_IN_INPUT].decode(errors="ignore")


def _give_up_without_quota(response: Any) -> None:
    """Stop the client from retrying when the quota is spent. It retries every 429 unless this header is set."""
    if response.status_code == 429 and OUT_OF_QUOTA.encode() in response.read():
        response.headers["x-should-retry"] = "false"


def _fault(error: Exception, key: str, text: str) -> str:
    status = getattr(error, "status_code", None)
    if fault := certificate_fault(error):
        return f"was sent nothing: {fault}"
    if status is None:
        return f"gave no usable answer ({type(error).__name__}). Check the connection, and {ADDRESS}"
    if status == 401:
        return f"refused the key (HTTP {status}). Check {KEY}"
    body = getattr(error, "body", None)
    if OUT_OF_QUOTA in str(body):
        return "says that the account's quota is spent. Add credit, and run again"
    if status == 429:
        return f"still limits the rate after {RETRIES} retries. Wait, and run again"
    reason = _without_key(_reason(body), key)
    remedy = "Try again later" if status >= 500 else f"Check the model's name, and {ADDRESS}"
    if status == 403:
        remedy = f"Check that the key in {KEY} may use this model, and from where you are"
    elif status in MAYBE_TOO_MANY:  # this is shown only once the request is down to one text
        remedy = f"Check the model's name, and that it takes the text {format_names([text])}"
    return f"answered HTTP {status} ({reason[:200] or 'no reason given'}). {remedy}"


def _reason(body: object) -> str:
    """Extract the message from an error body. Gemini wraps it in a list, and FastAPI servers call it "detail"."""
    if isinstance(body, list) and body:
        return _reason(body[0])
    if isinstance(body, dict) and (inner := body.get("message") or body.get("error") or body.get("detail")):
        return _reason(inner)
    return str(body or "")


def _without_key(message: str, key: str) -> str:
    """Hide every word that contains a piece of the key, since services quote keys whole or partly starred."""
    secret = key.removeprefix("sk-proj-") or key  # otherwise the word "project" would always be hidden
    pieces = {secret[start : start + KEY_FRAGMENT] for start in range(max(1, len(secret) - KEY_FRAGMENT + 1))}
    words = message.replace(key, "[hidden]").split()[:100]
    return " ".join("[hidden]" if any(piece in word for piece in pieces) else word for word in words)
