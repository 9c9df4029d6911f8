import numpy as np
import pytest

from composcope import analyze
from composcope.datasets.built_in import built_in
from composcope.datasets.known_answer import known_answer
from tests.conftest import ROOT


def test_the_built_in_studies_are_large_enough_and_small_enough():
    requests, words = built_in("requests"), built_in("words")
    assert len(set(requests.texts)) >= 1500
    assert len(requests.attribute_names) >= 25
    assert len(np.unique(requests.attributes, axis=0)) >= 80
    assert set(requests.columns["style"]) == {"plain", "negated", "idiomatic", "sarcastic"}
    assert len(words) >= 400
    assert {"hardly", "department"} <= set(words.ids[words.columns["meaning"] == "opaque"])
    assert sum(path.stat().st_size for path in (ROOT / "data").rglob("*") if path.is_file()) <= 10_000_000


@pytest.mark.parametrize("key", ["requests", "words"])
def test_the_shipped_vectors_are_those_of_the_texts(key, minilm):
    from sentence_transformers import SentenceTransformer

    study = built_in(key)
    fresh = SentenceTransformer(minilm).encode(list(study.texts[::20]))
    np.testing.assert_allclose(study.embeddings[::20], fresh, atol=1e-5)


def test_each_slider_of_the_known_answer_spoils_a_perfect_sum():
    def r2(**knobs):
        study = known_answer(**{"noise": 0, "interaction": 0, "holistic": 0} | knobs)
        return analyze(study, permutations=0).additivity["r2"].value

    assert r2() == pytest.approx(1)
    assert max(r2(noise=2), r2(interaction=1), r2(holistic=0.5)) < 0.8
