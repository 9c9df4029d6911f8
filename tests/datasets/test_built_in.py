import numpy as np
import pytest

from composcope import analyze
from composcope.datasets.built_in import ATTRIBUTE_COLUMNS, built_in, part_cells
from composcope.datasets.known_answer import known_answer
from composcope.rebuild import FULL_PRECISION
from tests.conftest import ROOT

HALF_PRECISION = 2e-4


def test_the_built_in_studies_are_large_enough_and_small_enough():
    requests, words = built_in("requests"), built_in("words")
    assert len(set(requests.texts)) >= 1500
    assert len(requests.attribute_names) >= 25
    assert len(np.unique(requests.attributes, axis=0)) >= 80
    assert set(requests.columns["style"]) == {"plain", "negated", "idiomatic", "sarcastic"}
    assert len(words) >= 400
    assert {"hardly", "department"} <= set(words.ids[words.columns["meaning"] == "opaque"])
    assert sum(path.stat().st_size for path in (ROOT / "data").rglob("*") if path.is_file()) <= 20_200_000


@pytest.mark.parametrize("key", ["requests", "phrases", "who", "words"])
def test_the_shipped_vectors_are_those_of_the_texts(key, minilm):
    from sentence_transformers import SentenceTransformer

    study, model = built_in(key), SentenceTransformer(minilm)
    tolerance = 1e-5 if key in FULL_PRECISION else HALF_PRECISION
    np.testing.assert_allclose(study.embeddings[::20], model.encode(list(study.texts[::20])), atol=tolerance)
    parts = study.parts
    np.testing.assert_allclose(parts.vectors[::9], model.encode(list(parts.vocabulary[::9])), atol=HALF_PRECISION)


@pytest.mark.parametrize(
    ("key", "entity", "expected"),
    [
        ("phrases", "red tape", [("adjective", "red"), ("noun", "tape")]),
        ("who", "dog chased cat", [("subject", "dog"), ("verb", "chased"), ("object", "cat")]),
        ("words", "hopefully", [("root", "hope"), ("suffixes", "ful"), ("suffixes", "ly")]),
        ("words", "soft", [("root", "soft")]),
        ("requests", "r0001", [("words", word) for word in ("a", "chicago", "find", "in", "me", "restaurant", "thai")]),
    ],
)
def test_an_entity_has_its_own_parts(key, entity, expected):
    study = built_in(key)
    parts, row = study.parts, list(study.ids).index(entity)
    assert [(parts.slots[slot], parts.vocabulary[part]) for slot, part in parts.of_whole(row)] == expected


@pytest.mark.parametrize("key", ATTRIBUTE_COLUMNS)
def test_every_part_has_a_vector(key):
    assert built_in(key).parts.sizes.sum() == sum(len(row) for rows in part_cells(key).values() for row in rows)


def test_the_grids_are_whole():
    phrases, who = built_in("phrases"), built_in("who")
    assert (len(phrases), len(phrases.attribute_names)) == (14 * 14, 14 + 14)
    assert {"white house", "red tape", "hot dog"} <= set(phrases.ids[phrases.columns["meaning"] == "idiom"])
    roles = set(zip(*(who.columns[role] for role in ("subject", "verb", "object")), strict=True))
    assert len(roles) == 12 * 11 * 6
    assert all(first != last and (last, verb, first) in roles for first, verb, last in roles)
    assert who.attribute_columns[who.attribute_names.index("object=dog")] == "object"


def test_each_slider_of_the_known_answer_spoils_a_perfect_sum():
    def r2(**knobs):
        study = known_answer(**{"noise": 0, "interaction": 0, "holistic": 0} | knobs)
        return analyze(study, permutations=0).additivity["r2"].value

    assert r2() == pytest.approx(1)
    assert max(r2(noise=2), r2(interaction=1), r2(holistic=0.5)) < 0.8
