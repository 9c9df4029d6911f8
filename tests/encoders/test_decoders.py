"""A decoder's start token, and that vectors made with one never meet those made without."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from numpy.testing import assert_allclose, assert_array_equal

import composcope
from composcope.encoders import cache
from composcope.encoders.backend import EncodedBatch
from composcope.encoders.encode import encode, input_embeddings
from composcope.encoders.locate import locate, resolve_start_token
from composcope.encoders.spec import Encoder
from composcope.encoders.studies import NO_START, with_parts
from composcope.encoders.transformer import CHECKS
from composcope.errors import InputError
from composcope.progress import silent
from composcope.serving import sweep_runs
from composcope.serving.autosave import SavedItem
from composcope.settings import Settings
from composcope.sweeps.plan import Plan, model_jobs
from composcope.sweeps.sweep import Sweep
from composcope.training.syntax.teachers import EncoderTeacher
from tests.conftest import ROOT, require_model
from tests.encoders.helpers import contexts
from tests.encoders.tiny import MAX_TOKENS, TEXTS, save_decoder
from tests.ui.helpers import open_page

SAVED = ROOT / "tests" / "saved" / "decoder-1"
TABLE, OLD = SAVED / "table.csv", SAVED / "d83bf36"
PARTS = ["first", "second"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    save_decoder((root := tmp_path_factory.mktemp("decoders")) / "decoder")
    return root


@pytest.fixture(autouse=True)
def beside_the_model(folder, monkeypatch):
    """The saved files name it as `decoder`."""
    monkeypatch.chdir(folder)


def states(tokens, name="decoder"):
    """Layers x tokens x dimensions, for exactly these tokens."""
    ids = transformers.AutoTokenizer.from_pretrained(name).convert_tokens_to_ids(tokens.split())
    with torch.no_grad():
        output = transformers.AutoModel.from_pretrained(name)(torch.tensor([ids]), output_hidden_states=True)
    return torch.cat(output.hidden_states).numpy()


def layers(name, text="a red cat"):
    """From a padded batch."""
    return np.stack(encode(name, [text, *TEXTS], all_layers=True).layers)[:, 0]


def assert_same(ours, expected):
    assert_allclose(ours, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "tokens"),
    [
        ({}, "<s> Ġa Ġred Ġcat"),
        ({"special": ["eos_token"]}, "</s> Ġa Ġred Ġcat"),
        ({"adds_start": True}, "<s> Ġa Ġred Ġcat"),
        ({"adds_start": True, "is_sentencepiece": True}, "<s> ▁a ▁red ▁cat"),
    ],
    ids=["start", "end", "its own start", "its own start and space"],
)
def test_one_start_token_goes_first_and_is_not_pooled(tmp_path, options, tokens):
    name = save_decoder(tmp_path / "model", **options)
    own = states(tokens, name)
    for pooling, expected in {"auto": own[:, 1:].mean(axis=1), "cls": own[:, 1], "last": own[:, 3]}.items():
        assert_same(layers(f"{name},pooling={pooling}"), expected)
    words = encode(name, ["a", "red", "cat"], contexts=contexts(["a", "red", "cat"]), all_layers=True)
    assert_same(np.stack(words.layers), own[:, 1:])

    fits = " ".join(["cat"] * (MAX_TOKENS - 1))
    cut = encode(name, [fits, f"{fits} dog", f"{fits} dog" * 9])
    assert cut.notes[0].startswith("2 texts were truncated, of 3")
    assert_same(cut.vectors[1:], cut.vectors[[0, 0]])
    long = f"{fits} dog".split()
    assert encode(name, long, contexts=contexts(long)).missing.tolist() == [word == "dog" for word in long]


@pytest.mark.parametrize(
    ("option", "text", "tokens"),
    [
        (",prompt=the", "red cat", "<s> the Ġred Ġcat"),
        (",prompt=", "red cat", "<s> Ġred Ġcat"),
        (',prompt="<s>"', "red cat", "<s> Ġred Ġcat"),
        ("", "<s>red cat", "<s> Ġred Ġcat"),
        ("", " red cat", "<s> Ġred Ġcat"),
        ("", "猫", "<s> ç Į «"),
    ],
)
def test_nothing_is_doubled_and_a_prompt_stays_as_it_is(option, text, tokens):
    assert_same(layers(f"decoder{option}", text), states(tokens)[:, 1:].mean(axis=1))


def test_a_word_in_context_follows_a_prompt():
    words = encode("decoder,prompt=the", ["red", "cat"], contexts=contexts(["red", "cat"]))
    assert_same(words.vectors, states("<s> the Ġred Ġcat")[-1, 2:])


def test_an_untrained_decoder_and_input_embeddings_get_the_same_tokens():
    first, second = (layers("decoder,untrained,pooling=last", text)[0] for text in ("cat", "dog cat"))
    assert_same(layers("decoder,untrained,pooling=last,bos=no", "a cat")[0], first)  # the same token, second too
    assert not np.allclose(first, second)
    table = transformers.AutoModel.from_pretrained("decoder").get_input_embeddings().weight.detach().numpy()
    spaced, bare = transformers.AutoTokenizer.from_pretrained("decoder").convert_tokens_to_ids(["Ġcat", "cat"])
    assert_same(input_embeddings("decoder", ["cat"])[0], table[spaced])
    assert_same(input_embeddings("decoder,bos=no", ["cat"])[0], table[bare])


def test_with_no_special_token_the_remedy_is_named(tmp_path):
    name = save_decoder(tmp_path / "model", special=())
    with pytest.raises(InputError, match=r"no start or end token.*bos=no"):
        encode(name, TEXTS)
    assert_same(layers(f"{name},bos=no"), states("a Ġred Ġcat", name).mean(axis=1))


@pytest.mark.parametrize(
    ("config", "is_decoder"),
    [
        ({"model_type": "qwen3", "architectures": ["Qwen3ForCausalLM"]}, True),
        ({"model_type": "llama", "architectures": ["LlamaModel"]}, True),
        ({"model_type": "gpt2"}, True),
        ({"model_type": "llava", "text_config": {"model_type": "llama"}}, True),
        ({"model_type": "modernbert-decoder"}, True),
        ({"model_type": "bert", "is_decoder": True}, True),
        ({"model_type": "bert", "architectures": ["BertLMHeadModel"]}, False),
        ({"model_type": "xlnet", "architectures": ["XLNetLMHeadModel"]}, False),
        ({"model_type": "gemma3_text", "use_bidirectional_attention": True}, False),
        ({"model_type": "t5", "is_encoder_decoder": False}, False),
        ({"model_type": "marian"}, False),
        ({"model_type": "longformer"}, False),
        ([], False),
    ],
    ids=str,
)
def test_a_decoder_is_told_by_its_configuration(tmp_path, config, is_decoder):
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert resolve_start_token(Encoder(tmp_path)).bos is (True if is_decoder else None)


def test_a_pipeline_on_a_decoder_stays_as_its_authors_made_it(tmp_path):
    from sentence_transformers.sentence_transformer import modules

    from tests.encoders.tiny import save_steps

    first = modules.Transformer("decoder")
    first.tokenizer.pad_token = "</s>"
    name = save_steps([first, modules.Pooling(16)], tmp_path / "pipeline")
    assert_same(layers(name), states("a Ġred Ġcat").mean(axis=1))
    assert composcope.encode(TEXTS, name).encoder == name


def test_a_decoder_with_a_start_token_has_cache_entries_of_its_own(tiny):
    planted = EncodedBatch([np.full((1, 16), 7, np.float32)], np.zeros(1, bool), np.zeros(1, bool))
    for name in ("decoder", tiny["bert"], tiny["t5"]):
        place = locate(Encoder(name))
        plain = ("transformer", CHECKS, place.name, place.commit, place.files, False, "auto", False, None)
        cache.write(cache.key_of(plain, False, ["cat"]), planted)
        is_reused = [(encode(name + way, ["cat"]).vectors == 7).all() for way in ("", ",bos=yes", ",bos=no")]
        assert is_reused == [name != "decoder", name != "decoder", True]


def test_a_hit_does_not_import_torch(tiny):
    names = ["decoder", tiny["bert"], tiny["t5"]]
    for name in names:
        encode(name, TEXTS)
    program = f"import sys, composcope as c; [c.encode({TEXTS}, n) for n in {names}]; assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_whatever_is_stored_says_how_a_decoder_was_run(tiny, tmp_path):
    for name, recorded in {"decoder": "decoder,bos=yes", f"{tiny['bert']},bos=no": tiny["bert"]}.items():
        composcope.encode(TABLE, name).save(tmp_path / "v.npz")
        swept = composcope.sweep(TABLE, models=name, use=PARTS, permutations=0)
        studies = [composcope.read_study(tmp_path / "v.npz", TABLE), composcope.read_study(TABLE, encoder=name)]
        assert {study.provenance["encoder"] for study in (*studies, swept.study(1))} == {recorded}
        assert EncoderTeacher(name).name == recorded


def test_bos_no_gives_the_released_vectors():
    assert_same(layers("decoder,bos=no"), states("a Ġred Ġcat").mean(axis=1))
    for file, target in (("texts", None), ("words", "first")):
        now = composcope.encode(TABLE, "decoder,bos=no", target=target, all_layers=True).layers[1]
        assert_same(now, composcope.read_study(OLD / f"{file}.composcope").embeddings)


def assert_parts_are(study, *, started):
    cat = states("<s> Ġcat")[1, 1] if started else states("cat")[1, 0]
    assert_same(study.parts.vectors[study.parts.vocabulary.index("cat")], cat)


@pytest.mark.parametrize("file", ["d83bf36/texts", "d83bf36/words", "started/texts"])
def test_parts_are_encoded_as_the_saved_study_was(file):
    path, started = SAVED / f"{file}.composcope", file.startswith("started")
    own, other = ("decoder,bos=yes", "decoder,bos=no")[:: 1 if started else -1]
    saved = composcope.read_study(path)
    for study in (composcope.read_study(path, encoder="decoder", parts=PARTS), with_parts(saved, PARTS, own)):
        assert_array_equal(study.embeddings, saved.embeddings)
        assert_parts_are(study, started=started)
        assert study.provenance["encoder"] == own
    assert (NO_START in with_parts(saved, PARTS, "decoder").notes) != started
    with pytest.raises(InputError, match=f"Name the model as {own}"):
        with_parts(saved, PARTS, other)


def test_a_saved_study_that_is_encoded_again_gets_new_parts_too():
    old = composcope.read_study(OLD / "texts.composcope", encoder="decoder", parts=PARTS)
    for options in ({"encoder": "decoder"}, {"encoder": "decoder,bos=yes", "parts": PARTS}):
        study = composcope.analyze(old, permutations=0, **options).study
        assert_same(study.embeddings[0], states("<s> Ġred Ġcat Ġruns")[-1, 1:].mean(axis=0))
        assert_same(study.parts.vectors[study.parts.vocabulary.index("cat")], states("<s> Ġcat")[-1, 1])


def test_an_old_archive_gets_old_parts_even_with_no_texts_to_try(tmp_path):
    pd.read_csv(TABLE).drop(columns="text").assign(id=range(9)).to_csv(table := tmp_path / "t.csv", index=False)
    with np.load(OLD / "vectors.npz") as old:
        np.savez(archive := tmp_path / "v.npz", **{**old, "id": np.arange(9).astype(str)})
    for files in ((OLD / "vectors.npz", TABLE), (archive, table)):
        assert_parts_are(composcope.read_study(*files, layer=1, encoder="decoder", parts=PARTS), started=False)
        with pytest.raises(InputError, match="without a start token"):
            composcope.read_study(*files, layer=1, encoder="decoder,bos=yes", parts=PARTS)


@pytest.mark.parametrize("started", [False, True])
@pytest.mark.parametrize("target", [None, "first"])
@pytest.mark.parametrize("record", [{}, {"encoder": "decoder"}, {"encoder": "moved/decoder"}], ids=str)
def test_where_the_record_does_not_say_the_vectors_do(started, target, record):
    study = composcope.read_study(TABLE, encoder=str(Encoder("decoder", bos=started)), target=target, layer=1)
    study = study.replace(embeddings=3 * study.embeddings, provenance=record | {"layer": "1"})
    assert_parts_are(with_parts(study, PARTS, "decoder"), started=started)


@pytest.mark.parametrize("file", ["d83bf36/texts", "started/texts"])
def test_a_saved_study_is_reworded_as_it_was_made(file):
    study = composcope.read_study(SAVED / f"{file}.composcope")
    consent = {f"try_wording:{study.provenance['encoder']}": True}
    app = open_page("Failures", own=study, entity="red-cat", **consent)
    assert not app.error
    caption = next(each.value for each in app.markdown if "and squared error" in each.value).replace("\\", "")
    cosine = next(each.value for each in app.metric if each.label == "Cosine")
    assert float(caption.split()[1]) == pytest.approx(float(cosine), abs=0.001)


def test_a_stored_sweep_encodes_a_point_again_as_it_did(home):
    shutil.copytree(OLD / "sweep", home / "sweeps" / "0")
    old = sweep_runs.load(SavedItem("sweeps", "0")).sweep
    run = sweep_runs.SweepWork(Sweep(Plan("New", old.plan.entities, tuple(model_jobs(["decoder"]))), Settings(), 3))
    run(silent)
    (run.item.folder / sweep_runs.VECTORS.format(0, 0)).unlink()
    for sweep, name in ((old, "decoder,bos=no"), (sweep_runs.load(run.item).sweep, "decoder,bos=yes")):
        study = sweep.study_of(point := sweep.points[0])
        assert (point.label, study.provenance["encoder"]) == ("decoder", name)
        cosine = composcope.analyze(study, permutations=0).additivity["cosine"].value
        assert cosine == pytest.approx(point.scores["cosine"].value, abs=1e-5)


@pytest.mark.model
def test_the_noun_counts_and_idioms_come_first_in_a_real_decoder():
    name, phrases = require_model("distilbert/distilgpt2"), ROOT / "data" / "phrases" / "entities.csv"
    study = composcope.read_study(phrases, encoder=name, layer=3, use="adjective,noun")
    result = composcope.analyze(study, residuals_of="tuned", permutations=0)
    variances = study.embeddings.var(axis=0)
    assert variances.max() / variances.sum() < 0.03
    assert result.shares.loc["noun", "alone"] == pytest.approx(0.33, abs=0.02)
    assert {"hot dog", "red flag", "dark horse"} <= set(result.residuals["id"][:5])
