"""An archive from `encode` never meets the wrong rows of its table."""

import pytest

from composcope import InputError, design, encode, read_study


@pytest.fixture
def table(minilm):
    return design("The {subject:noun} saw the {object:noun}.", noun="dog,cat,horse,boy,girl")


def read(path, table):
    table.to_csv(written := path.with_suffix(".csv"), index=False)
    return read_study(path, written, use="subject,object")


def test_texts_are_joined_to_whichever_column_holds_them(table, tmp_path):
    table["other"] = table["text"].str.replace("The", "A")
    encoded = encode(table, text="other")
    encoded.save(path := tmp_path / "v.npz")
    study = read(path, table.sample(frac=1, random_state=0))
    assert list(study.columns["subject"]) == list(table["subject"])
    assert (study.embeddings == encoded.vectors).all()


def test_a_column_of_lemmas_is_not_taken_for_the_texts(minilm, tmp_path):
    lemmas = ["walk", "jump", "talk", "look"]
    encoded = encode([lemma + ending for lemma in lemmas for ending in ("", "ed")])
    encoded.save(path := tmp_path / "v.npz")
    (tmp_path / "t.csv").write_text("lemma,tense\n" + "".join(f"{each},now\n{each},past\n" for each in lemmas))
    assert (read_study(path, tmp_path / "t.csv").embeddings == encoded.vectors).all()


def test_targets_are_refused_beside_a_reordered_table(table, tmp_path):
    encode(table, target="subject").save(path := tmp_path / "v.npz")
    assert len(read(path, table)) == len(table)
    within_subjects = table.sort_values("object").sort_values(
        "subject", key=lambda each: each.map(list(table["subject"]).index), kind="stable"
    )
    for other in (table.sample(frac=1, random_state=0), within_subjects):
        with pytest.raises(InputError, match="in another order"):
            read(path, other)
    with pytest.raises(InputError, match="not a file's path"):
        read_study(path, table)
