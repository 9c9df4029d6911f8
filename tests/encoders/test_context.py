"""Words inside their sentences, against the models' own token states."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import composcope
from composcope.datasets.public_studies import public_study
from composcope.encoders.encode import encode
from composcope.encoders.networks import Network
from composcope.encoders.spec import Encoder
from composcope.study.marked import Span, shown
from tests.conftest import require_model
from tests.encoders.helpers import contexts
from tests.encoders.tiny import MAX_TOKENS, save_pipeline, save_tiny
from tests.readers.helpers import TREEBANK

SENTENCES = [["The", "naïve", "dog", "saw", "the", "dog", "unhappily"], ["Émile", "ate", "crème", "brûlée"], ["dog"]]


def own_states(name, words, prompt=""):
    """One sentence, with no padding and no offsets: a word's tokens are those that it adds to the words before it."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = (
        (transformers.T5EncoderModel if "t5" in name else transformers.AutoModel).from_pretrained(name).float().eval()
    )
    found = tokenizer(prompt + " ".join(words), return_tensors="pt", return_special_tokens_mask=True)
    first = found.pop("special_tokens_mask")[0].tolist().index(0)
    starts = [(prompt + " ".join(words[:count])).rstrip() for count in range(len(words) + 1)]
    edges = [first + len(tokenizer.tokenize(start)) for start in starts]
    with torch.no_grad():
        states = torch.stack(model(**found, output_hidden_states=True).hidden_states)[:, 0]
    return np.stack([states[:, a:b].mean(dim=1) for a, b in pairwise(edges)], axis=1)


@pytest.mark.parametrize(
    "name",
    ["sentence-transformers/all-MiniLM-L6-v2", "distilbert/distilgpt2", "google-t5/t5-small"],
    ids=["WordPiece", "byte-level", "SentencePiece"],
)
@pytest.mark.model
def test_a_word_is_the_mean_of_its_own_token_states(name):
    require_model(name)
    words, places = (
        [word for each in SENTENCES for word in each],
        [place for each in SENTENCES for place in contexts(each)],
    )
    for option, prompt in (("", ""), (",prompt=query:", "query: ")):
        expected = np.concatenate([own_states(name, each, prompt) for each in SENTENCES], axis=1)
        ours = np.stack(encode(f"{name},bos=no{option}", words, contexts=places, all_layers=True).layers)
        assert_allclose(ours, expected, atol=2e-4 * np.abs(expected).max())
        assert np.abs(ours[-1, 2] - ours[-1, 5]).max() > 0.01  # the two dogs


def test_each_sentence_passes_once_and_the_cache_serves_again(tiny, monkeypatch):
    passes, states = [], Network._states
    monkeypatch.setattr(Network, "_states", lambda self, rows, *rest: passes.extend(rows) or states(self, rows, *rest))
    words, places = (
        ["the", "red", "cat", "a", "red", "dogs"],
        contexts(["the", "red", "cat"]) + contexts(["a", "red", "dogs"]),
    )
    first = encode(tiny["pipeline"], words, contexts=places).vectors
    assert_allclose(encode(tiny["pipeline"], words[::-1], contexts=places[::-1]).vectors, first[::-1])
    assert len(passes) == 2


@pytest.fixture
def table():
    rows = [(f"{a} {b} {c} runs", c, b) for a in ("the", "a") for b in ("red", "blue") for c in ("cat", "dog")]
    rows.append(("red " * (MAX_TOKENS - 2) + "dogs", "dogs", "red"))  # the limit falls inside the word
    return pd.DataFrame(rows, columns=["sentence", "word", "colour"])


def test_a_word_that_is_cut_off_is_left_out_and_counted(tiny, table):
    study = composcope.analyze(table, encoder=tiny["bert"], target="word", permutations=0).study
    apart = study.replace(embeddings=np.random.default_rng(0).normal(size=(8, 3)))
    assert not any("repeat another" in warning for warning in composcope.analyze(apart, permutations=0).warnings)
    assert list(study.texts) == ["cat", "dog"] * 4
    assert "1 word is cut off by the input limit" in study.notes[0]
    swept = composcope.sweep(table, models=tiny["bert"], layers=True, target="word", permutations=9)
    assert len(swept.to_dict()["points"]) == 3
    assert any("Left out 1 word that an input limit cuts off" in warning for warning in swept.warnings)


def test_any_layer_and_a_saved_study_keep_the_context(tiny, tmp_path):
    (path := tmp_path / "t.conllu").write_text(TREEBANK, encoding="utf-8")
    layers = composcope.encode(path, tiny["bert"], all_layers=True)
    study = composcope.read_study(path, encoder=tiny["bert"], layer=1)
    assert_allclose(study.embeddings, layers.layers[1])
    assert study.provenance["layer"] == "1"
    layers.save(tmp_path / "v.npz")
    assert_allclose(composcope.read_study(tmp_path / "v.npz", path, layer=1).embeddings, study.embeddings)

    composcope.analyze(study, permutations=0).save(tmp_path / "s.composcope")
    again = composcope.load(tmp_path / "s.composcope", encoder=tiny["llama"]).study
    assert shown(again, 3) == ('We don\'t say "we".', [Span(9, 12)])
    assert_allclose(again.embeddings, composcope.encode(path, tiny["llama"]).vectors)


def test_word_vectors_say_that_they_see_no_context(glove, table):
    study = composcope.analyze(table[:8], encoder=glove, target="word", permutations=0).study
    assert "without its sentence" in study.notes[-1]
    assert_allclose(study.embeddings[0], [0, 1, 0.5])


def test_the_public_corpora_are_built(tiny, shared, monkeypatch):
    monkeypatch.setenv("COMPOSCOPE_DATA", str(shared / "data"))
    verbs, forms = (public_study(key, tiny["bert"]) for key in ("pud", "unimorph-mlt"))
    assert (set(verbs.columns["upos"]), set(verbs.attribute_columns)) == ({"VERB"}, {"lemma", "feats"})
    assert (len(forms), "CC BY-SA" in forms.provenance["labels"]) == (1762, True)


@pytest.mark.parametrize("prompt", [None, "the dog"])
def test_a_word_in_a_chat_template_has_the_pipelines_own_states(prompt, tmp_path):
    from sentence_transformers import SentenceTransformer
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder := save_tiny("llama", tmp_path / "model"))
    tokenizer.pad_token = "[PAD]"
    tokenizer.chat_template = "{% for m in messages %}at night {{ m['content'] }} sleeps {% endfor %}"
    tokenizer.save_pretrained(folder)
    pipeline = SentenceTransformer(save_pipeline(folder, tmp_path / "pipeline"), model_kwargs={"dtype": "float32"})
    ids = pipeline.preprocess(["a red cat"], prompt=prompt or pipeline.prompts["query"])["input_ids"][0].tolist()
    assert tokenizer.convert_ids_to_tokens(ids)[:2] == ["at", "night"]
    states = pipeline.encode("a red cat", prompt=prompt, output_value="token_embeddings")
    found = encode(Encoder(str(tmp_path / "pipeline"), prompt=prompt), ["red"], contexts=["a ⟦red⟧ cat"]).vectors[0]
    np.testing.assert_allclose(found, states[ids.index(tokenizer.convert_tokens_to_ids("red"))], atol=1e-5)
