"""Roles, attribute kinds, joins, repeats and layers."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from composcope import analyze
from composcope.errors import InputError
from tests.readers.samples import TABLES, npy, npz, read, reading, sample, text, word2vec, workbook, written

DATA = sample()
NUMBERS = np.random.default_rng(0).permutation(24)


def attributes_of(cells, form="csv", heading="kind", **options):
    study = read(DATA.wide, TABLES[form](pd.DataFrame({"id": DATA.ids, heading: cells * 8})), **options)
    return dict(zip(study.attribute_names, study.attributes[:3].T.tolist(), strict=True))


def noted(study, words):
    return any(words in note for note in study.notes)


@pytest.mark.parametrize("form", ["csv", "parquet", "json lines", "xlsx"])
@pytest.mark.parametrize(
    ("yes", "no"), [(1, 0), (1.0, 0.0), (True, False), ("TRUE", "FALSE"), ("Yes", "no"), ("x", "")]
)
def test_flags(yes, no, form):
    assert attributes_of([yes, no, yes], form) == {"kind": [1, 0, 1]}


@pytest.mark.parametrize(
    "cells",
    [
        ["a|b", "b", ""],
        ["a; b", "b", ""],
        ["a, b", "b", ""],
        ["['a', 'b']", "['b']", "[]"],
        ["['a' 'b']", "['b']", "[]"],
        ['c("a", "b")', "b", "character(0)"],
        ["{'a', 'b'}", "{'b'}", "set()"],
        [["a", "b"], ["b"], []],
    ],
)
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_several_labels_in_a_cell(cells, form):
    assert attributes_of(cells, form) == {"a": [1, 0, 0], "b": [1, 1, 0]}


def test_numbers_as_they_are_as_categories_or_in_bins():
    assert attributes_of([1.5, 2, 30]) == {"kind": [1.5, 2, 30]}
    assert list(attributes_of([1, 2, 30], roles={"KIND": "category"})) == ["kind=1", "kind=2", "kind=30"]
    assert attributes_of([1, 2, 30], roles={"kind": "bins"}, bins=2) == {"kind=1 to 2": [1, 1, 0], "kind=30": [0, 0, 1]}


@pytest.mark.parametrize("heading", ["label", "Class", "topic_label", "cluster"])
def test_numbered_classes_are_categories(heading):
    assert list(attributes_of([0, 1, 2], heading=heading)) == [f"{heading}={i}" for i in range(3)]


@pytest.mark.parametrize(("cells", "fault"), [(["1", "", "0"], "missing"), (["1.5", "NA", "3"], "missing")])
def test_a_gap_names_its_entity(cells, fault):
    with pytest.raises(InputError, match=f"'{DATA.ids[1]}'.*{fault}"):
        attributes_of(cells)


def test_labels_that_differ_in_case_or_spacing_are_merged_with_a_note():
    study = read(DATA.wide, pd.DataFrame({"id": DATA.ids, "kind": ["dark red", "Dark  Red", "dark red", "blue"] * 6}))
    assert study.attribute_names == ("kind=blue", "kind=dark red")
    assert noted(study, "merged")


def test_free_text_and_further_ids_are_not_attributes():
    texts = [f"I saw it, and then {i} more of them." for i in range(24)]
    study = read(DATA.attributes.assign(sentence=texts, notes=texts[::-1], user_id=NUMBERS).merge(DATA.wide))
    DATA.check(study)
    assert list(study.texts) == texts


def test_a_tokenised_hugging_face_dataset():
    tokens = [[101, 200 + i, 300, 102] for i in range(24)]
    frame = DATA.labels.assign(input_ids=tokens, attention_mask=[[1] * 4] * 24, idx=range(24))
    frame = frame.assign(tokens=[["a", word] for word in DATA.ids], ner_tags=[[0, 0, 1, 2]] * 24)
    for vectors in (DATA.listed, DATA.wide):
        study = read(frame.join(vectors.drop(columns="id")).to_parquet())
        DATA.check(study, ids=False)
        assert study.ids[0] == "entity 1"


def test_hugging_face_classes_get_their_names():
    info = {"info": {"features": {"mood": {"_type": "ClassLabel", "names": ["sad", "calm", "glad"]}}}}
    table = pa.table({"id": DATA.ids, "mood": [0, 1, 2, -1] * 6}, metadata={"huggingface": json.dumps(info)})
    study = read(DATA.wide, written(lambda stream: pyarrow.parquet.write_table(table, stream)))
    assert [study.describe_attributes(i) for i in range(4)] == ["mood=sad", "mood=calm", "mood=glad", "no attribute"]


def test_a_second_embedding_stands_as_the_attributes():
    for second in (npy(DATA.vectors * 2), DATA.wide.set_index("id").mul(2).reset_index()[::-1], DATA.listed[::-1]):
        study = read(DATA.wide, second)
        assert any(np.array_equal(study.attributes, DATA.vectors * factor) for factor in (1, 2))


@pytest.mark.parametrize("heading", ["id", "word"])
def test_long_form(heading, tmp_path):
    long = DATA.attributes.melt("id", ["colour", "thing"], var_name="attribute").rename(columns={"id": heading})
    for table, expected in ((long, "colour={}"), (long[[heading, "value"]].rename(columns={"value": "tag"}), "{}")):
        study = read(word2vec(DATA, tmp_path), table)
        assert study.attributes.shape == (24, 10)
        red = study.attributes[:, study.attribute_names.index(expected.format("red"))]
        np.testing.assert_array_equal(red, DATA.labels["colour"] == "red")


def test_labels_that_are_words_too_are_not_taken_for_the_ids():
    glove = "".join(f"{word} 0.5 {i}.5\n" for i, word in enumerate(["noun", "verb", *DATA.ids[1:]]))
    long = pd.DataFrame([(word, tag) for word in DATA.ids for tag in ("noun", "verb")], columns=["lemma", "tag"])
    assert list(read(glove, long).ids) == DATA.ids[1:]


def test_row_numbers_are_not_looked_up_among_the_words():
    words = [f"w{i}" for i in range(24)]
    glove = "".join(f"{word} 0.5 {i}.5\n" for i, word in enumerate([*words, *range(24)]))
    study = read("the 1.5 1.5\n" + glove, DATA.labels.assign(id=range(24), lemma=words))
    assert list(study.ids) == words


def test_a_word_with_an_invisible_character_does_not_rival_the_plain_one():
    study = read("\u200bcup 9.5 9.5\ncup 0.5 1.5\nhat 1.5 2.5\nhat\xa0 9.5 9.5\n", "word,soft\ncup,0\nhat,1\n")
    assert study.embeddings.tolist() == [[0.5, 1.5], [1.5, 2.5]]


def test_what_did_not_match_is_listed():
    found = reading(DATA.wide[1:], DATA.attributes[:-2])
    assert list(found.study.ids) == DATA.ids[1:-2]
    assert list(found.left_out.values()) == [DATA.ids[:1], DATA.ids[-2:]]
    assert noted(found.study, "Left out 2 ids")


def test_ids_that_never_match_are_refused_unless_paired_by_position():
    other = DATA.attributes.assign(id=[f"x{i}" for i in range(24)])
    with pytest.raises(InputError, match="No id in first"):
        read(DATA.wide, other)
    DATA.check(read(DATA.wide, other, by_position=True), ids=False)


@pytest.mark.parametrize("numbers", [range(1, 25), NUMBERS * 7])
def test_a_numeric_column_that_both_files_share_is_the_id(numbers):
    vectors, labels = (t.assign(id=numbers).rename(columns={"id": "movie"}) for t in (DATA.wide, DATA.attributes))
    DATA.check(read(vectors, labels[::-1]), ids=False)


def test_parquet_keeps_consecutive_ids_in_its_metadata():
    vectors = DATA.wide.drop(columns="id").set_axis(pd.RangeIndex(1, 25, name="id"))
    DATA.check(read(vectors.to_parquet(), DATA.attributes.assign(id=range(1, 25))[::-1]), ids=False)


def test_row_numbers_that_may_or_may_not_be_ids_are_refused():
    vectors = text(pd.DataFrame(DATA.vectors), index=True)
    for labels in (text(DATA.labels.set_axis(NUMBERS), index=True), DATA.attributes.assign(id=NUMBERS)):
        with pytest.raises(InputError, match="--by-position"):
            read(vectors, labels)
        DATA.check(read(vectors, labels, by_position=True), ids=False)
    DATA.check(read(vectors, text(DATA.labels[::-1], index=True), id="column 1"), ids=False)
    DATA.check(read(vectors, DATA.attributes.assign(id=range(24))[::-1], id="id"), ids=False)
    DATA.check(read(vectors, text(DATA.labels.set_axis(range(0, 48, 2)), index=True)), ids=False)


def test_exact_repeats_are_dropped_with_a_note():
    study = read(pd.concat([DATA.wide, DATA.wide[:2]]), pd.concat([DATA.attributes, DATA.attributes[:1]]))
    DATA.check(study)
    assert noted(study, "repeat")


@pytest.mark.parametrize("count", [1, 2])
def test_a_repeated_id_with_other_values_is_named(count):
    labels = DATA.attributes.drop(columns="shiny")
    with pytest.raises(InputError, match=f"'{DATA.ids[0]}'.*repeated"):
        read(DATA.wide, pd.concat([labels, labels[:count].assign(colour="pink")]))
    with pytest.raises(InputError, match=f"'{DATA.ids[0]}'.*repeated"):
        read(pd.concat([DATA.wide, DATA.wide[:count].assign(d0=77.5)]), labels)


@pytest.mark.parametrize(
    "write",
    [
        lambda layers: npy(np.stack(layers)),
        lambda layers: npy(np.stack(layers, axis=1)),
        lambda layers: npz(**{f"layer_{i}": layer for i, layer in enumerate(layers)}),
        lambda layers: pd.DataFrame({f"layer_{i}": layer.tolist() for i, layer in enumerate(layers)}).to_parquet(),
    ],
)
def test_layers(write):
    content = write([DATA.vectors + i - 2 for i in range(11)])
    DATA.check(read(content, DATA.attributes, layer="2"))
    last = read(content, DATA.attributes)
    np.testing.assert_array_equal(last.embeddings, DATA.vectors + 8)
    assert noted(last, "11 layers")
    with pytest.raises(InputError, match="no layer '12'"):
        read(content, DATA.attributes, layer="12")


def test_sheets():
    book = workbook(Old=DATA.wide.assign(d0=0.5), New=DATA.wide, Labels=DATA.attributes)
    DATA.check(read(book, book, layer="New", sheet="Labels"))


def test_dataframes_are_read_as_files_are():
    indexed = DATA.attributes.set_index("id")
    for pair in (
        (DATA.vectors, DATA.attributes),
        (DATA.wide, DATA.attributes[::-1]),
        (pd.DataFrame(DATA.vectors, index=DATA.ids), indexed[::-1].astype({"colour": "category", "shiny": bool})),
        (indexed.assign(embedding=list(DATA.vectors)),),
        (DATA.wide.merge(DATA.attributes).convert_dtypes(),),
    ):
        DATA.check(analyze(*pair, permutations=0).study)


@pytest.mark.parametrize("above", ["Details,,,Looks", ",Kinds,,Looks", "Exported:,May"])
def test_a_line_above_the_headings_is_skipped(above):
    DATA.check(read(DATA.wide, f"{above}\n{DATA.attributes.to_csv(index=False)}"))


def test_an_occasional_remark_is_not_an_attribute():
    DATA.check(read(DATA.wide, DATA.attributes.assign(remarks=["checked"] + [""] * 23)))
