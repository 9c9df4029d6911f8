import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from composcope.encoders.spec import Encoder
from composcope.errors import InputError


@pytest.mark.parametrize(
    ("text", "encoder", "label"),
    [
        ("owner/name", Encoder("owner/name"), "name"),
        (
            "o/n@refs/pr/1,pooling=cls,untrained",
            Encoder("o/n", "refs/pr/1", "cls", True),
            "n@refs/pr/1 (cls, untrained)",
        ),
        ("o/n,pooling=last,bos=no", Encoder("o/n", pooling="last", bos=False), "n (last, no start token)"),
        ("o/n,bos=yes,prompt=a", Encoder("o/n", prompt="a ", bos=True), "n (prompt 'a')"),
        ("static:a,b@c/glove.txt", Encoder("a,b@c/glove.txt", kind="static"), "glove.txt"),
        ("openai:nomic:v1@2", Encoder("nomic:v1@2", kind="openai"), "nomic:v1@2"),
        ("o/e5@v1,prompt=query:", Encoder("o/e5", "v1", prompt="query: "), "e5@v1 (prompt 'query:')"),
        ("e5,untrained,prompt=", Encoder("e5", untrained=True, prompt=""), "e5 (untrained, no prompt)"),
        ('openai:e5,prompt="a, b\\n"', Encoder("e5", kind="openai", prompt="a, b\n"), "e5 (prompt 'a, b')"),
    ],
)
def test_the_text_form_round_trips(text, encoder, label):
    assert (Encoder.parse(text), str(encoder), encoder.label) == (encoder, text, label)


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.sampled_from([",untrained", ",pooling=cls", ",prompt=", ",bos=no", *' ",@\\\n\u00a0é:'])).map("".join)
)
def test_any_prompt_round_trips(prompt):
    encoder = Encoder("o/n", "main", "last", prompt=prompt)
    assert Encoder.parse(str(encoder)) == encoder


def test_a_bare_prompt_may_hold_commas_and_be_followed_by_options():
    expected = Encoder("e5", pooling="cls", untrained=True, prompt="In short, mail a@b.c: ", bos=False)
    assert Encoder.parse("e5, prompt=In short, mail a@b.c: ,pooling=cls,bos=no,untrained") == expected


def test_a_folder_may_hold_commas_and_at_signs(tmp_path):
    (folder := tmp_path / "lr=1,run@2").mkdir()
    encoder = Encoder(str(folder), pooling="last")
    assert Encoder.parse(str(encoder)) == encoder


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (" ", "No model"),
        ("static:", "No model"),
        ("gpt2,pooling=max", "'mean'"),
        ("gpt2,untraind", "unknown option 'untraind'"),
        ("gpt2,bos=maybe", "bos=yes or bos=no"),
        ("openai:small,bos=no", "for transformers"),
        ("openai:small,untrained", "for transformers"),
        ("static:glove.txt,prompt=query:", "takes no prompt"),
        ('e5,prompt="query: ', "double quotes"),
    ],
)
def test_mistakes_are_named(text, said):
    with pytest.raises(InputError, match=said):
        Encoder.parse(text)
