import pytest
from numpy.testing import assert_allclose
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

import composcope
from composcope.encoders.encode import encode
from composcope.encoders.spec import Encoder, prompt_advice
from composcope.sections.composition import source
from tests.encoders.tiny import MAX_TOKENS, TEXTS, save_steps


def suggested(note):
    return Encoder.parse(note.partition("name the model as ")[2])


def test_a_prompt_goes_before_each_text_and_counts_towards_the_limit(tiny):
    texts = [*TEXTS, "cat " * (MAX_TOKENS - 1)]
    assert not encode(tiny["bert"], texts).notes
    prompted = encode(f"{tiny['bert']},prompt=at night", texts)
    assert_allclose(prompted.vectors, encode(tiny["bert"], [f"at night {text}" for text in texts]).vectors, atol=1e-5)
    assert prompted.notes[0].startswith("1 text was truncated")


@pytest.mark.parametrize("include_prompt", [True, False])
def test_a_pipelines_default_is_kept_replaced_or_removed_as_in_the_library(tiny, tmp_path, include_prompt):
    steps = [modules.Transformer(tiny["bert"]), modules.Pooling(16, include_prompt=include_prompt)]
    folder = save_steps(steps, tmp_path / "model", prompts={"query": "the "}, default_prompt_name="query")
    library = SentenceTransformer(folder)
    for option, prompt in (("", None), (",prompt=a red", "a red "), (",prompt=", "")):
        encoded = encode(folder + option, TEXTS)
        assert_allclose(encoded.vectors, library.encode(TEXTS, prompt=prompt), atol=1e-5)
        assert not encoded.notes


def test_a_model_that_lists_prompts_says_so_from_the_cache_too(tiny, tmp_path):
    steps = [modules.Transformer(tiny["bert"]), modules.Pooling(16)]
    folder = save_steps(steps, tmp_path / "model", prompts={"query": "the dog, "})
    for option, said in [("", "comes with prompts for 'query'")] * 2 + [(",prompt=query", "not its prompt of that")]:
        (note,) = composcope.encode(TEXTS, folder + option).warnings
        assert said in note and suggested(note) == Encoder(folder, prompt="the dog, ")
    assert not encode(suggested(note), TEXTS).notes


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("intfloat/e5-small-v2", "query: "),
        ("models/multilingual_E5_base/", "query: "),
        ("intfloat/multilingual-e5-large-instruct", "Instruct: "),
        ("openai:nomic-embed-text:latest", "clustering: "),
    ],
)
def test_models_known_by_name_get_a_note_that_can_be_followed(name, start):
    (note,) = prompt_advice(Encoder.parse(name))
    assert suggested(note).prompt.startswith(start) and not prompt_advice(suggested(note))


@pytest.mark.parametrize("name", ["all-MiniLM-L6-v2", "runs/lr1e5-base", "e5-base/gpt2", "static:e5-base.txt"])
def test_others_get_none(name):
    assert not prompt_advice(Encoder.parse(name))


def test_a_slash_in_a_prompt_does_not_hide_the_models_name():
    study = composcope.Study([[1.0], [2.0]], [[0], [1]], name="S", provenance={"encoder": "o/e5,prompt=yes/no:"})
    assert source(study) == "S (e5,prompt=yes/no:)"
