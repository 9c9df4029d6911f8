"""Kinds of sentence-transformers models, and damaged ones."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tokenizers import Tokenizer
from transformers import BertModel, PreTrainedModel

from composcope.encoders import cache
from composcope.encoders.backend import EncodedBatch
from composcope.encoders.encode import encode
from composcope.encoders.locate import locate
from composcope.encoders.spec import Encoder
from composcope.errors import InputError
from tests.encoders.tiny import TEXTS, WORDS, save_steps


def mean_of(base, **options):
    return [modules.Transformer(base, **options), modules.Pooling(16)]


def bag(base):
    weights = np.random.default_rng(0).normal(size=(len(WORDS) + 3, 16)).astype(np.float32)
    return modules.StaticEmbedding(Tokenizer.from_file(f"{base}/tokenizer.json"), weights)


def assert_as_the_library(folder, **options):
    encoded = encode(folder, TEXTS, cache=False, **options)
    assert_allclose(encoded.vectors, SentenceTransformer(folder).encode(TEXTS), atol=1e-5)
    return encoded


@pytest.mark.parametrize("kind", ["bert", "roberta", "t5"])
def test_a_pipeline_without_its_tokenizer_is_refused_and_nothing_is_kept(tiny, tmp_path, kind):
    folder = save_steps(mean_of(tiny[kind]), tmp_path / "model")
    for file in Path(folder).glob("tokenizer*"):
        file.unlink()
    for options in ("", ",untrained", ",pooling=cls"):
        with pytest.raises(InputError, match="holds no tokenizer"):
            encode(folder + options, TEXTS)
    assert not cache.folder().exists()


@pytest.mark.parametrize(
    ("kind", "lost"),
    [("bert", "layer.1."), ("bert", "embeddings.LayerNorm.bias"), ("t5", "block.1."), ("t5", "shared")],
)
def test_a_pipeline_with_weights_missing_is_refused(tiny, tmp_path, kind, lost):
    folder = save_steps(mean_of(tiny[kind]), tmp_path / "model")
    weights = load_file(file := f"{folder}/model.safetensors")
    save_file({key: weight.clone() for key, weight in weights.items() if lost not in key}, file)
    with pytest.raises(InputError, match=f"has no weights for '[^']*{lost}"):
        encode(folder, TEXTS)


def test_missing_weights_are_found_behind_a_router(tiny, tmp_path):
    routes = {"query": [bag(tiny["bert"])], "document": mean_of(tiny["bert"])}
    folder = save_steps([modules.Router(routes, "document")], tmp_path / "model")
    (file,) = Path(folder).glob("*Transformer/model.safetensors")
    save_file({f"renamed.{key}": weight.clone() for key, weight in load_file(file).items()}, file)
    with pytest.raises(InputError, match="has no weights for"):
        encode(folder, TEXTS)


def test_a_model_loaded_by_another_call_loses_only_the_check_of_its_weights(tiny, tmp_path, monkeypatch):
    folder = save_steps(mean_of(tiny["bert"]), tmp_path / "model")
    monkeypatch.setattr(BertModel, "from_pretrained", BertModel.from_pretrained)  # bypasses the base class's
    assert_as_the_library(folder)


def test_a_failed_load_leaves_transformers_as_it_was(tiny, tmp_path):
    before = vars(PreTrainedModel)["from_pretrained"]
    (shutil.copytree(tiny["pipeline"], tmp_path / "model") / "model.safetensors").unlink()
    with pytest.raises(InputError, match="cannot be loaded"):
        encode(str(tmp_path / "model"), TEXTS)
    assert vars(PreTrainedModel)["from_pretrained"] is before


def test_an_unused_pooler_may_be_missing(tiny, tmp_path):
    folder = save_steps(mean_of(tiny["bert"]), tmp_path / "model")
    shutil.copy(f"{tiny['bert']}/model.safetensors", folder)  # a masked language model has none
    assert_as_the_library(folder)


@pytest.mark.parametrize(
    ("lost", "said"),
    [
        ("modules.json", "without its modules.json"),
        ("1_Pooling/config.json", "cannot be loaded"),
        ("2_Dense/model.safetensors", "cannot be loaded"),
        ("model.safetensors", "cannot be loaded"),
    ],
)
def test_a_pipeline_that_lost_another_file_is_refused(tiny, tmp_path, lost, said):
    (shutil.copytree(tiny["pipeline"], tmp_path / "model") / lost).unlink()
    with pytest.raises(InputError, match=said):
        encode(str(tmp_path / "model"), TEXTS)


def test_vectors_cached_before_models_were_checked_are_not_used(tiny):
    place = locate(Encoder(tiny["pipeline"]))
    released = ("transformer", place.name, place.commit, place.files, True, "auto", False)
    unmarked = np.zeros(1, dtype=bool)
    assert cache.write(cache.key_of(released, False, ["cat"]), EncodedBatch(np.ones((1, 1, 6)), unmarked, unmarked))
    assert_allclose(encode(tiny["pipeline"], ["cat"]).vectors, encode(tiny["pipeline"], ["cat"], cache=False).vectors)


def test_a_static_embedding_runs_as_one_layer(tiny, tmp_path):
    folder = save_steps([bag(tiny["bert"]), modules.Normalize()], tmp_path / "model")
    encoded = assert_as_the_library(folder, all_layers=True)
    assert len(encoded.layers) == 1
    assert np.abs(encode(f"{folder},untrained", TEXTS).vectors - encoded.vectors).max() > 0.05
    prompted = SentenceTransformer(folder).encode(TEXTS, prompt="red ")
    assert_allclose(encode(f"{folder},prompt=red", TEXTS).vectors, prompted, atol=1e-5)
    with pytest.raises(InputError, match="is a StaticEmbedding"):
        encode(f"{folder},pooling=cls", TEXTS)


@pytest.mark.parametrize(
    ("names", "default", "layers"),
    [(("query", "document"), "document", 3), (("query", "document"), "query", 1), (("image", "text"), "image", 3)],
)
def test_a_router_takes_the_librarys_route(tiny, tmp_path, names, default, layers):
    routes = dict(zip(names, [[bag(tiny["bert"])], mean_of(tiny["roberta"])], strict=True))
    folder = save_steps([modules.Router(routes, default), modules.Normalize()], tmp_path / "model")
    assert len(assert_as_the_library(folder, all_layers=True).layers) == layers


def test_a_router_after_a_shared_transformer_runs(tiny, tmp_path):
    router = modules.Router.for_query_document([modules.Dense(16, 4)], [modules.Dense(16, 5)])
    folder = save_steps([*mean_of(tiny["bert"]), router], tmp_path / "model")
    assert assert_as_the_library(folder, all_layers=True).vectors.shape[1] == 5


def mixing(base, folder, is_given_layers):
    first, last = mean_of(base, config_kwargs={"output_hidden_states": is_given_layers})
    mix = modules.WeightedLayerPooling(16, 2, 0, torch.nn.Parameter(torch.tensor([5.0, 2.0, 1.0])))
    return save_steps([first, mix, last], folder)


def test_weighted_layer_pooling_mixes_the_layers_with_or_without_all_layers(tiny, tmp_path):
    folder = mixing(tiny["roberta"], tmp_path / "model", True)
    means = encode(f"{folder},pooling=mean", TEXTS, all_layers=True).layers
    assert_allclose(assert_as_the_library(folder).vectors, np.average(means, 0, [5, 2, 1]), atol=1e-5)
    assert_allclose(assert_as_the_library(folder, all_layers=True).layers[:2], means[:2], atol=1e-5)


def test_steps_that_would_be_left_out_are_refused_by_name(tiny, tmp_path):
    sparse = save_steps(mean_of(tiny["bert"]), tmp_path / "sparse")
    Path(sparse, "config_sentence_transformers.json").write_text(json.dumps({"model_type": "SparseEncoder"}))
    expected = encode(tiny["bert"], TEXTS).vectors
    for folder, name in [(mixing(tiny["bert"], tmp_path / "mix", False), "WeightedLayerPooling"), (sparse, "Sparse")]:
        with pytest.raises(InputError, match=name):
            encode(folder, TEXTS)
        assert_allclose(encode(f"{folder},pooling=mean", TEXTS).vectors, expected, atol=1e-5)


def test_other_first_steps_are_refused_by_name(tiny, tmp_path):
    undecided = modules.Router({"query": [bag(tiny["bert"])]}, allow_empty_key=False)
    for step, said in [(modules.BoW(WORDS), "starts with BoW"), (undecided, "Router that has no single default")]:
        with pytest.raises(InputError, match=said):
            encode(save_steps([step], tmp_path / type(step).__name__), TEXTS)
