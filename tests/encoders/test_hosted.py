import logging
import traceback

import pytest

from composcope.encoders import cache, hosted
from composcope.encoders.encode import encode
from composcope.errors import InputError
from tests.encoders.helpers import KEY, serving
from tests.loopback import self_signed

MODEL = "openai:small"


@pytest.fixture
def service(monkeypatch):
    with serving(monkeypatch) as server:
        yield server


def failure(status, message="Slow down", kind="rate_limit"):
    return status, {"error": {"message": message, "type": kind}}


def test_results_are_placed_by_index_after_rate_limits(service, caplog):
    caplog.set_level(logging.DEBUG)
    service.script = [failure(429), failure(429), failure(503)]
    assert encode(MODEL, ["bb", "a", "ccc", "a"]).vectors.tolist() == [[2, 98], [1, 97], [3, 99], [1, 97]]
    assert len(service.requests) == 4 and service.keys == {f"Bearer {KEY}"}
    assert KEY not in caplog.text and KEY.encode() not in next(cache.folder().iterdir()).read_bytes()


def test_requests_keep_within_the_limits(service):
    encoded = encode(MODEL, [f"w{i}" for i in range(4200)] + [f"{i} " + "é" * 5000 for i in range(40)])
    sizes = [[len(text.encode()) for text in request] for request in service.requests]
    assert max(map(len, sizes)) == 2048 and max(map(sum, sizes)) <= 300_000 and max(map(max, sizes)) <= 8192
    assert sum(map(len, sizes)) == 4240 and encoded.notes[0].startswith("40 texts were truncated")


def test_a_spent_quota_is_not_retried_and_what_was_paid_for_is_kept(service, monkeypatch):
    monkeypatch.setattr(hosted, "INPUTS_IN_REQUEST", 1)
    service.script = [None, failure(429, kind="insufficient_quota")]
    with pytest.raises(InputError, match="quota is spent"):
        encode(MODEL, ["a", "b"])
    encode(MODEL, ["a", "b"])
    assert service.requests == [["a"], ["b"], ["b"]]


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ([failure(401, f"Incorrect key {KEY}")], "refused the key"),
        ([failure(404, f"No such model for {KEY}, or sk-***{KEY[-4:]}")], "HTTP 404 .No such model"),
        ([failure(429)] * (hosted.RETRIES + 1), "limits the rate"),
        ([(200, {"data": [{"index": 1, "embedding": [1.0]}]})], "one vector for each text"),
        ([(200, {"status": KEY})], "no usable answer"),
    ],
)
def test_failures_are_explained_without_the_key(service, script, said):
    service.script = list(script)
    with pytest.raises(InputError, match=said) as caught:
        encode(MODEL, ["a", "b"])
    assert KEY[-4:] not in "".join(traceback.format_exception(caught.value)) and caught.value.__context__ is None


def test_nothing_is_sent_with_an_empty_text_or_no_key(service, monkeypatch):
    with pytest.raises(InputError, match="Text 2"):
        encode(MODEL, ["a", ""])
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(InputError, match="OPENAI_API_KEY"):
        encode(MODEL, ["a"])
    assert not service.requests


def vectors_of(texts):
    return [[len(text), ord(text[0])] for text in texts]


@pytest.mark.parametrize(("most", "status"), [(10, 400), (32, 413), (100, 400), (32, 422)])
def test_a_refused_batch_is_split_and_each_text_is_paid_for_once(service, most, status):
    service.refusal = lambda texts: len(texts) > most and failure(status, f"At most {most} inputs")
    texts, reports = [chr(0x100 + i) * (1 + i % 7) for i in range(130)], []
    encoded = encode(MODEL, texts, progress=lambda task, done, total: reports.append(done))
    assert encoded.vectors.tolist() == vectors_of(texts) and sorted(service.paid) == texts
    assert sum(len(request) > most for request in service.requests) <= 5
    assert reports == sorted(reports) and reports[-1] == len(texts)

    service.requests.clear()
    assert encode(MODEL, texts[::-1]).vectors.tolist() == vectors_of(texts[::-1])
    assert not service.requests and len(list(cache.folder().iterdir())) == 1


def test_a_failure_midway_through_a_split_batch_loses_nothing(service):
    texts = list("abcdefgh")
    service.refusal = lambda some: failure(400) if len(some) > 2 else "g" in some and failure(402)
    with pytest.raises(InputError, match="HTTP 402"):
        encode(MODEL, texts)
    assert service.paid == texts[:6]
    service.refusal = lambda some: len(some) > 2 and failure(400)
    assert encode(MODEL, texts).vectors.tolist() == vectors_of(texts) and service.paid == texts


def test_a_text_that_is_refused_alone_is_named_with_the_reason(service):
    service.refusal = lambda texts: "cc" in texts and failure(413, "Too many tokens")
    with pytest.raises(InputError, match=r"HTTP 413 \(Too many tokens\).*the text 'cc'") as caught:
        encode(MODEL, ["aaaa", "bbb", "cc", "d"])
    assert caught.value.__context__ is None


def test_an_index_of_0_may_be_left_out(service):
    service.script = [(200, {"data": [{"index": 1, "embedding": [2.0]}, {"embedding": [1.0]}]})]
    assert encode(MODEL, ["a", "b"]).vectors.tolist() == [[1], [2]]
    service.script = [(200, {"data": [{"embedding": [1.0]}, {"embedding": [2.0]}]})]
    with pytest.raises(InputError, match="one vector for each text"):
        encode(MODEL, ["c", "d"])


@pytest.mark.parametrize(
    "wrap",
    [lambda said: failure(403, said)[1], lambda said: [{"error": {"message": said}}], lambda said: {"detail": said}],
)
def test_the_reason_for_a_403_is_passed_on_without_the_key(service, monkeypatch, wrap):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-proj-Zq81xW5vT3")
    service.script = [(403, wrap(f"The project proj_7 has no access to this model with {key}"))]
    with pytest.raises(InputError, match=r"403 \(The project proj_7 has no access to this model with \[hidden\]\)"):
        encode(MODEL, ["a", "b"])


@pytest.mark.parametrize("address", ["", " "])
def test_an_empty_address_means_the_default(service, monkeypatch, address):
    monkeypatch.setattr(hosted, "DEFAULT_ADDRESS", f"{service.url}/v1")
    monkeypatch.setenv("OPENAI_BASE_URL", address)
    assert encode(MODEL, ["a"]).vectors.tolist() == [[1, 97]]


def test_a_prompt_is_sent_and_is_in_the_key(service):
    assert ",prompt=query:" in encode("openai:intfloat/e5-base", ["a"]).notes[0]
    assert not encode("openai:intfloat/e5-base,prompt=query:", ["a"]).notes
    assert service.requests == [["a"], ["query: a"]]


def test_a_certificate_is_named_as_the_fault_and_the_remedy_works(monkeypatch, tmp_path):
    monkeypatch.setattr(hosted, "RETRIES", 0)
    with serving(monkeypatch, certificate := self_signed(tmp_path)):
        with pytest.raises(InputError, match=r"certificate is not trusted.*SSL_CERT_FILE"):
            encode(MODEL, ["a"])
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert encode(MODEL, ["a"]).vectors.tolist() == [[1, 97]]
