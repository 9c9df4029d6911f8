"""Which column is encoded."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import composcope
from composcope.errors import InputError
from tests.encoders.helpers import run

PHRASES = pd.DataFrame(
    [(f"{colour} {thing}", colour, thing) for colour in ("red", "blue") for thing in ("cat", "dog", "New_York")],
    columns=["expression", "colour", "object"],
)
IDS = {
    "numbers": range(1, 7),
    "padded": [f"00{i}" for i in range(6)],
    "codes": [f"p{i}" for i in range(6)],
    "items": [f"item {i}" for i in range(6)],
    "letters": list("uvwxyz"),
}


def with_ids(kind):
    return PHRASES.assign(ID=IDS[kind])[["ID", *PHRASES]]


@pytest.mark.parametrize("kind", IDS)
def test_the_phrases_are_encoded_and_not_their_ids(kind, glove, tmp_path):
    with_ids(kind).to_csv(table := tmp_path / "table.csv", index=False)
    expected = composcope.encode(list(PHRASES.expression), glove).vectors
    study = composcope.read_study(table, encoder=glove)
    assert list(study.ids) == list(map(str, IDS[kind]))
    assert_allclose(study.embeddings, expected)
    assert_allclose(composcope.analyze(with_ids(kind), encoder=glove, permutations=0).study.embeddings, expected)
    assert "'expression'" in run("encode", table, "--model", glove, "--out", tmp_path / "v.npz").stderr
    assert_allclose(composcope.read_study(tmp_path / "v.npz", table).embeddings, expected)


def test_a_sweep_encodes_the_phrases(glove):
    swept = composcope.sweep(with_ids("numbers"), models=[glove], permutations=0)
    named = composcope.sweep(PHRASES.rename(columns={"expression": "text"}), models=[glove], permutations=0)
    pd.testing.assert_frame_equal(swept.scores(), named.scores())


@pytest.mark.parametrize(
    "table",
    [
        with_ids("numbers").drop(columns="expression"),
        with_ids("codes").drop(columns="expression"),
        with_ids("numbers").assign(reworded=PHRASES.object + " " + PHRASES.colour),
    ],
)
def test_with_no_clear_column_the_user_is_asked(table, glove):
    for call in (lambda: composcope.encode(table, glove), lambda: composcope.analyze(table, encoder=glove)):
        with pytest.raises(
            InputError, match=r"ids such as '(1|p0)' are not encoded. Choose one \(--text\) from .*'colour'"
        ):
            call()
    with pytest.raises(InputError, match="not encoded"):
        composcope.sweep(table, models=[glove], permutations=0)
    assert list(composcope.encode(table, glove, text="object").texts) == list(PHRASES.object)


def test_a_study_with_numbered_rows_is_not_encoded_again(glove):
    vectors = composcope.encode(list(PHRASES.expression), glove).vectors
    study = composcope.analyze(vectors, with_ids("numbers").drop(columns="expression"), permutations=0).study
    with pytest.raises(InputError, match="not encoded"):
        composcope.analyze(study, encoder=glove)


def test_numerals_are_encoded_when_they_are_named(tmp_path):
    lines = ["7 3", "the 0.5 0.5 0.5", *(f"{i} {i}.5 0.25 {i % 2}.5" for i in range(1, 7))]
    (vectors := tmp_path / "numerals.txt").write_text("\n".join(lines) + "\n")
    table = with_ids("numbers")
    encoded = composcope.encode(table, f"static:{vectors}", id="ID", text="ID")
    assert_allclose(encoded.vectors[:, 0], [i + 0.5 for i in range(1, 7)])
