"""Kinds of file that this field has, beyond the cases in inputs/words."""

import base64

import numpy as np
import pandas as pd
import pytest

from composcope import InputError, analyze, read_study
from composcope.readers.assemble import open_attributes, read_entities
from composcope.readers.columns.annotated import attribute_table
from composcope.readers.columns.options import ReadOptions
from composcope.readers.columns.texts import with_texts
from composcope.readers.corpora import treebanks
from composcope.readers.files.source import Source
from composcope.study.limits import Limits
from tests.readers.samples import npy, read

LOOKS, THINGS = ["red", "old", "big"], ["cup", "hat", "car", "box"]
TABLE = pd.DataFrame([(a, b) for a in LOOKS for b in THINGS], columns=["look", "thing"])
VECTORS = np.random.default_rng(0).normal(size=(12, 6)).astype(np.float32)


def entities(content, limits=None, **options):
    choices = ReadOptions(**options)
    source = Source("f", content.encode(), limits or Limits())
    return read_entities(with_texts(attribute_table(open_attributes(source, choices), choices), choices), choices)


def treebank(*words):
    return "".join(f"1\t{form}\tx\t{upos}\t_\t{feats}\t0\troot\t_\t_\n\n" for form, upos, feats in words)


@pytest.mark.parametrize("named", [None, "cp1251", "shift_jis", "utf-16"])
@pytest.mark.parametrize("sign", ["€", "✓x", "→", "°", "–"])
def test_valid_utf_8_is_utf_8_whatever_is_named_for_the_other_file(sign, named):
    table = TABLE.assign(sign=[sign, "y"] * 6)
    assert read(npy(VECTORS), table.to_csv(index=False).encode(), encoding=named).columns["sign"][0] == sign


@pytest.mark.parametrize(
    "column",
    [
        {"Item No": range(101, 113)},
        {"Trial": range(7, 19)},
        {"split": "test"},
        {"year": 2020},
        {"votes": [[{"rater": i, "score": 2}] for i in range(12)]},
    ],
    ids=lambda column: next(iter(column)),
)
def test_a_column_that_says_nothing_is_left_out_with_a_note(column):
    study = analyze(VECTORS, TABLE.assign(**column), permutations=0).study
    assert set(study.attribute_columns) == {"look", "thing"}
    assert any(f"'{next(iter(column))}'" in note for note in study.notes)


def test_signs_are_flags_among_attributes_and_dimensions_among_embeddings():
    signs = pd.DataFrame(np.sign(VECTORS).astype(int)).add_prefix("d")
    assert (read(signs, TABLE).embeddings == np.sign(VECTORS)).all()
    assert (read(npy(VECTORS), signs).attributes == (VECTORS > 0)).all()


@pytest.mark.parametrize("is_one_table", [False, True])
def test_a_word_that_occurs_twice_is_two_entities_unless_it_was_named_as_the_id(is_one_table):
    table = TABLE.assign(word=[*"abcdefghijk", "a"])
    files = [table.join(pd.DataFrame(VECTORS).add_prefix("d"))] if is_one_table else [npy(VECTORS), table]
    assert list(read(*files).texts) == list(table["word"])
    with pytest.raises(InputError, match="'a' is repeated"):
        read(*files, id="word")


def test_a_table_of_parts_alone_is_encoded_as_their_phrase():
    found = entities(TABLE.assign(rating=VECTORS[:, 0]).to_csv(index=False), parts="look,thing")
    assert list(found.texts[:2]) == ["red cup", "red hat"]


def test_quoted_words_are_shown_as_the_file_spells_them(tmp_path):
    (tmp_path / "v.vec").write_text("2 2\n'cups' 0.5 1.5\n'hats' 0.25 0.5\n")
    with pytest.raises(InputError, match=r"spells its own words like.*'cups'"):
        analyze(TABLE.assign(text=TABLE["thing"]), encoder=f"static:{tmp_path / 'v.vec'}")


@pytest.mark.parametrize("turn", [(0, 1, 2), (1, 0, 2)])
def test_a_batch_that_is_padded_with_zeros_is_no_stack_of_layers(turn):
    states = np.stack([VECTORS] * 5, axis=1) * (np.arange(5) <= np.arange(12)[:, None] % 5)[..., None]
    with pytest.raises(InputError, match=r"each token.*Pool"):
        read(npy(states.transpose(turn)), TABLE)


def test_pooled_vectors_are_read_from_beside_their_token_states(tmp_path):
    states = np.stack([VECTORS + i for i in range(5)], axis=1)
    np.savez(tmp_path / "s.npz", pooled=VECTORS, states=states, attention_mask=np.ones((12, 5)))
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    assert (read_study(tmp_path / "s.npz", tmp_path / "t.csv").embeddings == VECTORS).all()


def test_base64_is_read_in_any_table_and_other_bytes_are_not():
    table = TABLE.assign(embedding=[base64.b64encode(row.tobytes()).decode() for row in VECTORS])
    assert (read(table).embeddings == VECTORS).all()
    noise = np.random.default_rng(0).bytes
    with pytest.raises(InputError, match="holds no vectors"):
        read(TABLE.assign(embedding=[base64.b64encode(noise(256)).decode() for _ in VECTORS]))


def test_what_chroma_gets_is_a_study():
    got = {"ids": [f"e{i}" for i in range(12)], "embeddings": VECTORS, "documents": None, "uris": None, "data": None}
    got |= {"included": ["embeddings", "metadatas"], "metadatas": TABLE.to_dict("records")}
    for arguments in ([got], [got, TABLE.assign(id=got["ids"])[::-1]]):
        study = analyze(*arguments, permutations=0).study
        assert (list(study.ids), len(study.attribute_names)) == (got["ids"], 7)
        assert (study.embeddings == VECTORS).all()


def test_rows_with_no_single_target_are_left_out_and_listed_unless_they_are_most():
    rows = ["sentence,word,kind", "No such word.,bank,a", "A bank by a bank.,bank,b"]
    good = [f"The bank number {i}.,bank,{'ab'[i % 2]}" for i in range(4)]
    found = entities("\n".join(rows + good), target="word")
    assert len(found) == 4
    assert "row 2: 'bank' occurs nowhere as a whole word; row 3: 'bank' occurs 2 times" in " ".join(found.notes)
    with pytest.raises(InputError, match="2 of its 3 rows"):
        entities("\n".join(rows + good[:1]), target="word")


@pytest.mark.parametrize("order", ["{0}\t{1}\t{2}", "{0}\t{2}\t{1}"])
def test_unimorph_in_either_order_with_nested_features(order):
    rows = [("talo", "talojen", "N;GEN(PL)"), ("talo", "taloni", "N;NOM(SG;PSS(1,PL))"), ("näe", "näki", "V;NOM(3,SG)")]
    found = entities("\n".join(order.format(*row) for row in rows), use="features")
    assert list(found.texts) == ["talojen", "taloni", "näki"]
    assert [set(found.describe_attributes(i).split(" + ")) for i in range(3)] == [
        {"N", "GEN", "PL"},
        {"N", "NOM", "SG", "PSS", "PSS:1", "PSS:PL"},
        {"V", "NOM", "NOM:3", "NOM:SG"},
    ]


def test_a_feature_with_two_values_has_both():
    text = treebank(("uns", "PRON", "Case=Acc,Dat"), ("mich", "PRON", "Case=Acc"), ("mir", "PRON", "Case=Dat"))
    for use in ("feats", "Case"):
        assert entities(text, use=use).attributes.tolist() == [[1, 1], [1, 0], [0, 1]]


def test_sentences_without_their_words_are_left_out_or_refused():
    blank, real = ("_", "NOUN", "_"), ("dog", "NOUN", "_")
    assert list(entities(treebank(real, blank, real)).texts) == ["dog", "dog"]
    with pytest.raises(InputError, match="_ in place of every word"):
        entities(treebank(blank, blank, blank))


def test_an_oversized_treebank_is_refused_before_it_is_parsed_unless_it_is_narrowed(monkeypatch):
    text, limits = treebank(*[("dog", "NOUN", "_")] * 30, *[("ran", "VERB", "_")] * 5), Limits(entities=20)
    assert len(entities(text, limits, where="upos=VERB")) == 5
    monkeypatch.setattr(treebanks, "sentences", None)
    for where in (None, "upos=NOUN,VERB"):
        with pytest.raises(InputError, match="more than 20 words"):
            entities(text, limits, where=where)
