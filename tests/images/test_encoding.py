"""Vision models, and both sides of image-text models."""

import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import composcope
from composcope import InputError, naming
from composcope.analysis.failures.naming import Vocabulary
from composcope.datasets import shapes
from composcope.encoders import transformer
from composcope.encoders.spec import IMAGE_MODEL
from composcope.naming import ImageNamer
from composcope.progress import Cancelled
from tests.conftest import require_model
from tests.encoders.tiny import TEXTS, WORDS


def by_hand(name, maker, table=None, texts=None, method="forward", **options):
    import torch
    import transformers as hf

    if texts is None:
        images = [Image.open(table.parent / file) for file in pd.read_csv(table)["file"]]
        inputs = hf.AutoImageProcessor.from_pretrained(name)(images=images, return_tensors="pt")
    else:
        inputs = hf.AutoTokenizer.from_pretrained(name)(texts, return_tensors="pt", **options)
    with torch.no_grad():
        return getattr(getattr(hf, maker).from_pretrained(name), method)(**inputs, output_hidden_states=True)


def test_both_sides_of_clip_are_its_own_projected_vectors(models, table):
    images = composcope.encode(table, models["clip"], images="file", all_layers=True)
    own = by_hand(models["clip"], "CLIPModel", table, method="get_image_features")
    assert_allclose(images.vectors, own.pooler_output, atol=1e-5)
    assert_allclose(images.layers[1], own.hidden_states[1].mean(dim=1), atol=1e-5)
    assert images.describe_size() == "25 images, with 12 dimensions and 3 layers"
    texts = composcope.encode(TEXTS, models["clip"], all_layers=True)
    for row, text in enumerate(TEXTS):
        own = by_hand(models["clip"], "CLIPModel", texts=[text], method="get_text_features")
        assert_allclose(texts.vectors[row], own.pooler_output[0], atol=1e-5)
        assert_allclose(texts.layers[1][row], own.hidden_states[1][0, 1:-1].mean(dim=0), atol=1e-5)


def test_one_side_of_clip_keeps_its_projection(models, table):
    own = by_hand(models["clip-text"], "CLIPTextModelWithProjection", texts=TEXTS, padding=True).text_embeds
    assert_allclose(composcope.encode(TEXTS, models["clip-text"]).vectors, own, atol=1e-5)
    own = by_hand(models["clip-vision"], "CLIPVisionModelWithProjection", table).image_embeds
    assert_allclose(composcope.encode(table, models["clip-vision"], images="file").vectors, own, atol=1e-5)


def test_a_classifier_gives_its_first_token_and_not_a_random_pooler(models, table):
    own = by_hand(models["vit"], "ViTModel", table).last_hidden_state
    assert_allclose(composcope.encode(table, models["vit"], images="file").vectors, own[:, 0], atol=1e-5)
    means = composcope.encode(table, models["vit"] + ",pooling=mean", images="file").vectors
    assert_allclose(means, own.mean(dim=1), atol=1e-5)


def test_layers_of_different_widths_are_cached_saved_and_swept(models, table, tmp_path):
    first, again = (composcope.encode(table, models["resnet"], images="file", all_layers=True) for _ in range(2))
    assert [layer.shape[1] for layer in again.layers] == [4, 8, 12]
    assert_array_equal(np.hstack(first.layers), np.hstack(again.layers))
    assert_allclose(first.vectors, by_hand(models["resnet"], "ResNetModel", table).pooler_output[..., 0, 0], atol=1e-5)
    first.save(tmp_path / "layers.npz")
    options = {"images": "file", "use": "bar,ground", "permutations": 0}
    of_file = composcope.sweep(table, tmp_path / "layers.npz", **options)
    of_model = composcope.sweep(table, models=models["resnet"], layers=True, untrained=True, **options)
    assert_allclose(of_model.scores()["value"][:3], of_file.scores()["value"])
    assert len(of_model.scores()) == 6 and of_model.study(2).is_of_images


@pytest.mark.model
def test_siglip_and_dinov2_give_their_own_vectors_and_the_built_in_study_is_current(table):
    pd.read_csv(table)[:2].to_csv(table, index=False)
    siglip, dino, scene = require_model(IMAGE_MODEL), require_model("facebook/dinov2-small"), shapes.scenes()[:1]
    shapes.draw(scene.index[0]).save(table.parent / pd.read_csv(table)["file"][0])
    images = composcope.encode(table, images="file").vectors
    assert_allclose(images, by_hand(siglip, "AutoModel", table, method="get_image_features").pooler_output, atol=1e-4)
    texts = [*shapes.captions_of(scene), "Cat!"]
    own = by_hand(siglip, "AutoModel", texts=texts, method="get_text_features", padding="max_length").pooler_output
    assert_allclose(composcope.encode(texts, siglip).vectors, own, atol=1e-4)
    stored = composcope.load("shapes", permutations=0).study
    assert_allclose(stored.embeddings[0], images[0], atol=0.02)
    assert stored.captions.cosines[0, 0] == pytest.approx(
        images[0] @ own[0].numpy() / np.linalg.norm(images[0]) / np.linalg.norm(own[0]), abs=1e-3
    )
    Image.new("RGB", (400, 100)).save(table.parent / pd.read_csv(table)["file"][1])
    assert "cuts much from 1 of the 2" in composcope.encode(table, dino, images="file").warnings[0]
    own = by_hand(dino, "AutoModel", table).pooler_output
    assert_allclose(composcope.encode(table, dino, images="file").vectors, own, atol=1e-4)


def test_a_miss_is_named_from_the_text_side_and_noise_seldom_is():
    rng, study = np.random.default_rng(0), composcope.load("shapes", permutations=0).study
    words = [f"word{i}" for i in range(500)]
    vocabulary = Vocabulary(words, rng.normal(size=(500, 768)) + 5)
    vectors = study.embeddings + 6 * np.outer(np.arange(240) == 7, vocabulary._units[3])
    names = ImageNamer(study.replace(embeddings=vectors), vocabulary, None).names(range(240))
    assert names[7] == "word3" and sum(map(bool, names)) < 24


def test_only_the_model_that_made_the_images_vectors_names_their_misses(models, table, monkeypatch):
    monkeypatch.setattr(naming, "MIN_VOCABULARY", 5)
    result = composcope.analyze(table, images="file", encoder=models["clip"], explain=True, permutations=0)
    assert set(result.explain("drawings/gold on tan.png").words["word"]) <= set(WORDS)
    assert len(result.to_dict()["explanations"]) == 10
    with pytest.raises(InputError, match="does not give the vectors"):
        result.explain("drawings/gold on tan.png", models["clip-text"])


def test_the_cache_is_keyed_on_content_and_a_cancelled_run_resumes(models, table, monkeypatch):
    computed, compute = [], transformer.Images.compute
    monkeypatch.setattr(transformer, "IMAGES_IN_PART", 10)
    monkeypatch.setattr(
        transformer.Images,
        "compute",
        lambda self, texts, *rest: (compute(self, texts, *rest), computed.extend(texts))[0],
    )

    def stop_midway(task, done, total):
        if task == "Encoding" and done > 10:
            raise Cancelled

    with pytest.raises(Cancelled):
        composcope.encode(table, models["clip"], images="file", progress=stop_midway)
    assert len(computed) == 10
    before = composcope.encode(table, models["clip"], images="file").vectors
    moved = shutil.copytree(table.parent, table.parent.with_name("moved"))
    first, second = (moved / name for name in pd.read_csv(table)["file"][:2])
    contents = first.read_bytes(), second.read_bytes()
    second.write_bytes(contents[0]), first.write_bytes(contents[1])
    after = composcope.encode(moved / table.name, models["clip"], images="file").vectors
    assert len(computed) == 25
    assert_array_equal(after[[1, 0, 2]], before[:3])


def test_an_image_that_changes_after_it_was_read_is_not_cached_under_its_old_content(models, table):
    study = composcope.read_study(table, images="file", encoder=models["clip"])
    Image.new("RGB", (5, 5)).save(table.parent / "drawings/red on tan.png")
    with pytest.raises(InputError, match=r"red on tan.png' has changed"):
        composcope.analyze(study, encoder=models["vit"])


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("bert", {}, "takes texts, and not images"),
        ("clip-text", {}, "takes texts, and not images"),
        ("static:x.txt", {}, "takes no images"),
        ("vit", {"captions": "caption,foil"}, "takes only images"),
        ("clip", {"captions": "caption"}, "Name two columns"),
        ("clip", {"captions": "caption,caption"}, "Name two columns"),
        ("clip", {"captions": "caption,foil", "images": None}, "Name the column of image files"),
        ("clip", {"parts": "bar,ground"}, "cannot be added up to an image"),
        ("clip", {"images": "photo"}, "no column 'photo'"),
        ("bert", {"images": None, "text": "file"}, "names image files"),
    ],
)
def test_a_model_or_an_option_that_does_not_suit_is_refused_by_its_cause(models, table, model, options, message):
    with pytest.raises(InputError, match=message):
        composcope.read_study(table, encoder=models.get(model, model), **{"images": "file"} | options)


def test_a_model_without_a_text_side_is_not_offered_for_naming(models, table):
    studies = [composcope.read_study(table, images="file", encoder=models[kind]) for kind in ("vit", "clip")]
    assert [bool(naming.obstacle(study)) for study in studies] == [True, False]
