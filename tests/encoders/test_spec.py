import pytest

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
        ("static:a,b@c/glove.txt", Encoder("a,b@c/glove.txt", kind="static"), "glove.txt"),
        ("openai:nomic:v1@2", Encoder("nomic:v1@2", kind="openai"), "nomic:v1@2"),
    ],
)
def test_the_text_form_round_trips(text, encoder, label):
    assert (Encoder.parse(text), str(encoder), encoder.label) == (encoder, text, label)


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
        ("openai:small,untrained", "for transformers"),
    ],
)
def test_mistakes_are_named(text, said):
    with pytest.raises(InputError, match=said):
        Encoder.parse(text)
