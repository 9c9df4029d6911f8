import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from numpy.testing import assert_allclose, assert_array_equal
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

from composcope.encoders import transformer
from composcope.encoders.encode import encode, input_embeddings
from composcope.encoders.spec import Encoder
from composcope.errors import InputError
from tests.conftest import require_model
from tests.encoders.tiny import MAX_TOKENS, TEXTS

ARCHITECTURES = ["bert", "roberta", "llama", "t5", "bart"]


def fresh(encoder, texts=TEXTS, **options):
    return encode(encoder, texts, cache=False, **options)


def states_alone(name, text):
    """Each layer's tokens, with no batch and so no padding."""
    model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
    model = model.get_encoder() if model.config.is_encoder_decoder else model
    ids = transformers.AutoTokenizer.from_pretrained(name)(text, return_tensors="pt")["input_ids"]
    with torch.no_grad():
        return torch.cat(model(input_ids=ids, output_hidden_states=True).hidden_states).numpy()


def test_minilm_equals_sentence_transformers_and_its_layers_are_unit_means(minilm):
    encoded = fresh(minilm, all_layers=True)
    assert encoded.vectors.dtype == np.float32 and len(encoded.layers) == 7 and not encoded.notes
    assert_allclose(encoded.vectors, SentenceTransformer(minilm).encode(TEXTS), atol=1e-5)
    assert_array_equal(encoded.layers[-1], encoded.vectors)
    means = states_alone(minilm, TEXTS[0]).mean(axis=1)
    assert_allclose(np.stack(encoded.layers)[:, 0], means / np.linalg.norm(means, axis=1, keepdims=True), atol=1e-5)
    assert_allclose(fresh(minilm, TEXTS[::-1], batch_size=1).vectors[::-1], encoded.vectors, atol=1e-5)


@pytest.mark.model
def test_gpt2_with_no_start_token_equals_sentence_transformers_in_any_batch():
    name = require_model("openai-community/gpt2")
    reference = SentenceTransformer(modules=[modules.Transformer(name), modules.Pooling(768)])
    reference.tokenizer.pad_token = reference.tokenizer.eos_token
    vectors = fresh(f"{name},bos=no").vectors
    tolerance = 1e-5 * np.abs(vectors).max()  # some coordinates pass 200, where float32's own step is 1.5e-5
    assert_allclose(vectors, reference.encode(TEXTS), atol=tolerance)
    assert_allclose(fresh(f"{name},bos=no", TEXTS[::-1], batch_size=1).vectors[::-1], vectors, atol=tolerance)


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_each_pooling_of_each_layer_ignores_padding(tiny, kind):
    states = states_alone(tiny[kind], TEXTS[2])[:, 1 if kind == "llama" else 0 :]  # a decoder's start is not pooled
    for pooling, expected in {"auto": states.mean(axis=1), "cls": states[:, 0], "last": states[:, -1]}.items():
        encoded = fresh(Encoder(tiny[kind], pooling=pooling), all_layers=True)
        assert_allclose(np.stack(encoded.layers)[:, 2], expected, atol=1e-5)


@pytest.mark.parametrize("kind", [*ARCHITECTURES, "pipeline"])
def test_batch_size_order_and_repeats_change_nothing(tiny, kind):
    order = [3, 0, 5, 3, 1, 4, 2]
    other = fresh(tiny[kind], [TEXTS[i] for i in order], batch_size=2, all_layers=True)
    assert_allclose(other.vectors, fresh(tiny[kind]).vectors[order], atol=1e-5)


@pytest.mark.parametrize("kind", [*ARCHITECTURES, "pipeline"])
def test_truncated_texts_are_counted(tiny, kind):
    room = MAX_TOKENS - (2 if kind == "pipeline" else 1)  # after [CLS], and the prompt
    encoded = fresh(tiny[kind], ["cat " * room, "cat " * (room + 1), "cat " * 90, "dog"])
    assert encoded.notes[0].startswith("2 texts were truncated, of 4")
    assert_allclose(encoded.vectors[0], encoded.vectors[2], atol=1e-5)


def test_a_pipeline_keeps_its_dense_layer_and_prompt_unless_pooling_is_chosen(tiny):
    encoded = fresh(tiny["pipeline"], all_layers=True)
    assert [layer.shape[1] for layer in encoded.layers] == [6, 6, 6]
    assert_allclose(encoded.vectors, SentenceTransformer(tiny["pipeline"]).encode(TEXTS), atol=1e-5)
    assert fresh(Encoder(tiny["pipeline"], pooling="mean")).vectors.shape[1] == 16


@pytest.mark.parametrize("kind", ["bert", "llama", "t5", "pipeline"])
def test_the_untrained_control_is_seeded_and_leaves_the_random_state_alone(tiny, kind):
    control, before = Encoder(tiny[kind], untrained=True), torch.get_rng_state()
    first = fresh(control).vectors
    assert kind == "pipeline" or torch.equal(before, torch.get_rng_state())  # that library draws while it loads
    transformer._load.cache_clear()
    torch.rand(3)
    assert_array_equal(fresh(control).vectors, first)
    assert np.abs(first - fresh(tiny[kind]).vectors).max() > 0.05


def test_input_embeddings_average_the_pieces(tiny):
    table = transformers.AutoModel.from_pretrained(tiny["bert"]).get_input_embeddings().weight.detach().numpy()
    cat, plural = transformers.AutoTokenizer.from_pretrained(tiny["bert"]).convert_tokens_to_ids(["cat", "##s"])
    assert_allclose(input_embeddings(tiny["bert"], ["cat", "cats"]), [table[cat], (table[cat] + table[plural]) / 2])


def test_threads_get_what_one_thread_gets(tiny):
    jobs = [(tiny[kind], bool(i % 2)) for kind in ("pipeline", "llama") for i in range(6)]
    texts = [*TEXTS, "cat " * 90]
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda job: encode(job[0], texts, all_layers=job[1], batch_size=1), jobs))
    for (name, all_layers), result in zip(jobs, results, strict=True):
        assert len(result.layers) == (3 if all_layers else 1) and len(result.notes) == 1
        assert_allclose(result.vectors, fresh(name, texts).vectors, atol=1e-5)


def edited(folder, tmp_path, file, change):
    copy = Path(shutil.copytree(folder, tmp_path / "model"))
    (copy / file).write_text(json.dumps(change(json.loads((copy / file).read_text()))))
    return copy


@pytest.mark.parametrize(
    ("kind", "file", "change"),
    [
        ("bert", "config.json", lambda old: old | {"model_type": "own", "auto_map": {"AutoConfig": "own.Own"}}),
        ("pipeline", "modules.json", lambda old: [old[0] | {"type": "own.Own"}, *old[1:]]),
    ],
)
def test_a_models_own_code_is_never_run(tiny, tmp_path, kind, file, change):
    folder, mark = edited(tiny[kind], tmp_path, file, change), tmp_path / "ran"
    (folder / "own.py").write_text(f"open({str(mark)!r}, 'w').close()\nclass Own: pass\n")
    with pytest.raises(InputError, match="never runs"):
        fresh(str(folder))
    assert not mark.exists()


def test_an_incomplete_folder_is_refused(tiny, tmp_path):
    folder = edited(tiny["bert"], tmp_path, "config.json", lambda old: old | {"num_hidden_layers": 3})
    with pytest.raises(InputError, match="has no weights for"):
        fresh(str(folder))
    for file in folder.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(InputError, match="tokenizer"):
        fresh(str(folder))


def test_mistakes_are_named(tiny, tmp_path):
    for encoder, texts, said in [
        (str(tmp_path), TEXTS, "holds no config.json"),
        (str(tmp_path / "absent"), TEXTS, "There is no folder"),
        (f"{tiny['bert']}@step1", TEXTS, "no revisions"),
        (tiny["bert"], ["cat", " "], "Text 2"),
        (tiny["bert"], [], "no list of texts"),
        (tiny["bert"], "cat", "no list of texts"),
    ]:
        with pytest.raises(InputError, match=said):
            fresh(encoder, texts)
