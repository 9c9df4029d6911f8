"""The kinds of file that services, stores and other programs hand over."""

import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from scipy import io, sparse

from composcope import InputError
from composcope.errors import abridge
from tests.readers.samples import npy, read, sample, text, word2vec, written

DATA = sample()
WHOLE = DATA.listed.join(DATA.labels)
SHUFFLE = np.random.default_rng(1).permutation(24)
TOKENS = pd.DataFrame({"sent_id": np.repeat(range(4), 6), "id": np.tile(range(1, 7), 4)})
DIMENSIONS = DATA.wide.drop(columns="id")


def check(study, **options):
    names = [name.rpartition(".")[2] for name in study.attribute_names]
    DATA.check(study.replace(attribute_names=names), **options)


def said(study):
    return " ".join(study.notes)


def lines(records):
    return "\n".join(map(json.dumps, records))


def test_a_token_number_that_repeats_is_half_a_key():
    check(study := read(TOKENS.join(DIMENSIONS), TOKENS.join(DATA.labels).iloc[SHUFFLE]), ids=False)
    assert study.ids[7] == "1, 2"


def test_labels_in_both_files_can_be_the_key():
    check(read(DATA.labels[["colour", "thing"]].join(DIMENSIONS), DATA.labels.iloc[SHUFFLE]), ids=False)


def test_rows_are_not_paired_by_position_against_a_column():
    with pytest.raises(InputError, match="'colour' is in one order in first and in another in second"):
        read(DATA.labels[["colour"]].join(DIMENSIONS), DATA.labels.iloc[SHUFFLE])
    numbered = DIMENSIONS.assign(index=SHUFFLE)
    with pytest.raises(InputError, match="'index' numbers the rows of first out of order"):
        read(numbered, DATA.labels)
    check(read(numbered, DATA.labels, by_position=True), ids=False)
    check(read(numbered, DATA.labels.assign(row=SHUFFLE)), ids=False)


def test_a_shuffled_table_beside_a_bare_array_gets_a_warning():
    assert "out of order" in said(read(npy(DATA.vectors), text(DATA.labels.set_axis(SHUFFLE), index=True)))
    assert "out of order" not in said(read(npy(DATA.vectors), text(DATA.labels, index=True)))


def test_a_rank_is_not_taken_for_the_ids():
    check(read(DIMENSIONS.assign(rank=SHUFFLE), DATA.labels.assign(id=range(24))), ids=False)


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records"])
def test_each_layout_of_to_json(orient):
    check(read(WHOLE.to_json(orient=orient)))
    check(read(WHOLE.iloc[SHUFFLE].set_axis(SHUFFLE + 50).iloc[np.argsort(SHUFFLE)].to_json(orient=orient)))
    if orient != "records":
        labels = DATA.attributes.set_index("id").iloc[SHUFFLE]
        for vectors in (DIMENSIONS, pd.DataFrame(DATA.vectors), pd.DataFrame(np.tile(DATA.vectors, 9))):
            study = read(vectors.set_axis(DATA.ids).to_json(orient=orient), labels.to_json(orient=orient))
            check(study.replace(embeddings=study.embeddings[:, : DATA.vectors.shape[1]]))


def test_to_json_as_values():
    check(read(DIMENSIONS.to_json(orient="values"), DATA.labels.to_json()), ids=False)


def reply(rows):
    data = [{"object": "embedding", "index": i, "embedding": row} for i, row in enumerate(rows.tolist())]
    return {"object": "list", "data": data[::-1], "usage": {"total_tokens": 9}}


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(reply(DATA.vectors), indent=1),
        lines(map(reply, np.split(DATA.vectors, 3))),
        json.dumps({"model": "m", "embeddings": DATA.vectors.tolist(), "total_duration": 5}),
        json.dumps({"embeddings": [{"values": row} for row in DATA.vectors.tolist()]}),
        json.dumps({"id": "r", "embeddings": {"float": DATA.vectors.tolist()}, "texts": DATA.ids, "meta": {}}),
    ],
    ids=["OpenAI", "several replies", "Ollama", "Gemini", "Cohere"],
)
def test_replies_of_services(content):
    check(read(content, DATA.attributes))


def test_points_of_a_store():
    points = [
        {"id": name, "vector": row, "payload": labels}
        for name, row, labels in zip(DATA.ids, DATA.vectors.tolist(), DATA.labels.to_dict("records"), strict=True)
    ]
    check(read(json.dumps({"result": {"points": points}, "status": "ok"})))
    check(read(json.dumps({"vectors": {point["id"]: point for point in points}, "namespace": ""})))


def test_failed_requests_of_a_batch_are_listed():
    done = [
        {"id": f"b{i}", "custom_id": name, "response": {"status_code": 200, "body": reply(DATA.vectors[[i]])}}
        for i, name in enumerate(DATA.ids)
    ]
    failed = {"id": "b", "custom_id": "long", "response": {"status_code": 400, "body": {"error": {"message": "No"}}}}
    check(study := read(lines([failed, *done]), DATA.attributes.iloc[SHUFFLE]))
    assert "1 request in first that failed: 'long'" in said(study)
    with pytest.raises(InputError, match="only requests that failed"):
        read(lines([failed, failed]), DATA.attributes)


@pytest.mark.parametrize("written_as", [repr, json.dumps])
def test_a_mapping_in_a_cell_is_matched_and_never_evaluated(written_as):
    records = [
        {"kind": ["it's, {odd}: yes", "__import__('os')"][i % 2], "tags": ["a", "b"][: i % 3], "in": {"n": i % 2 > 0}}
        for i in range(24)
    ]
    study = read(DATA.listed.assign(meta=list(map(written_as, records))))
    assert study.attribute_names == ("meta.kind=__import__('os')", "meta.kind=it's, {odd}: yes", "a", "b", "meta.in.n")
    assert study.attributes[:3].tolist() == [[0, 1, 0, 0, 0], [1, 0, 1, 0, 1], [0, 1, 1, 1, 0]]


def test_a_stray_cell_among_mappings_and_a_comment_above_json_are_named():
    cells = ["see below", *map(repr, DATA.labels[["colour", "thing"]].to_dict("records")[1:])]
    study = read(DATA.listed.assign(meta=cells))
    assert (len(study.attribute_names), "'see below' is no mapping" in said(study)) == (10, True)
    with pytest.raises(InputError, match="line 1, is not valid JSON"):
        read("// made in May\n" + WHOLE.to_json())


def test_every_column_and_id_that_is_left_out_is_listed():
    extra = {"speaker_id": np.arange(24) % 3, "umap_1": SHUFFLE / 7, "x": SHUFFLE / 3, "y": SHUFFLE / 9, "row": SHUFFLE}
    check(study := read(WHOLE.assign(**extra)))
    assert "5 columns of first from the attributes: 'speaker_id', 'umap_1', 'x', 'y', 'row'." in said(study)
    assert "umap_1" in read(WHOLE.assign(**extra), use="colour,umap_1").attribute_names
    assert "of first from the attributes: 'size'." in said(read(DATA.wide.assign(size="big"), DATA.attributes))

    (note,) = read(DATA.wide[:8], DATA.attributes).notes
    assert all(f"'{name}'" in note for name in DATA.ids[8:])
    assert f"'{DATA.ids[17]}' and more." in abridge(note)


@pytest.mark.parametrize("heading", ["label_id", "classId", "topic_idx"])
def test_class_numbers_are_categories(heading):
    assert read(DATA.listed.assign(**{heading: np.arange(24) % 3 + 4})).attribute_names[0] == f"{heading}=4"


@pytest.mark.parametrize(
    ("cells", "count"), [(["N+N", "A+N", "N+A"], 3), (["C++", "C", "65+"], 3), (["V+PST", "V+PL", "N+PL", "N"], 4)]
)
def test_a_plus_joins_labels_only_where_nothing_is_lost(cells, count):
    study = read(DATA.listed.assign(tag=np.resize(cells, 24)))
    assert (len(study.attribute_names), "PST" in study.attribute_names) == (count, count == 4)


@pytest.mark.parametrize("first", [[f"w{i}" for i in range(24)], [f"this is the sentence {c}" for c in DATA.ids]])
def test_a_table_with_no_header_keeps_its_first_row(first):
    table = pd.DataFrame({"first": first, "second": [f"{a}|{b}" for a, b, _ in DATA.labels.to_numpy()]})
    assert list(read(npy(DATA.vectors), text(table, header=False)).labels) == first
    assert list(read(npy(DATA.vectors), table).labels) == first


def test_a_final_full_stop_gets_a_warning():
    assert "'red.' also occurs with no final full stop" in said(read(DATA.listed.assign(c=["red", "red.", "e.g."] * 8)))


@pytest.mark.parametrize("rows", [[3, 9], [5]], ids=["two", "one"])
def test_a_quotation_mark_is_a_token(rows):
    forms = np.array([f"t{i}" for i in range(24)], dtype=object)
    forms[rows] = '"'
    table = DATA.labels.assign(text=forms, raw_text=forms)[["text", "raw_text", *DATA.labels]]
    assert list(read(npy(DATA.vectors), text(table, sep="\t", quoting=3)).texts) == list(forms)
    forms[rows] = 'two "lines"\n\tof text'
    assert list(read(npy(DATA.vectors), text(table.assign(text=forms), sep="\t")).texts) == list(forms)


def test_a_file_that_quotes_its_headings_may_quote_whole_rows():
    table = DATA.labels.assign(text=["a\tb\tc\td\ne\tf\tg\th\ni", *DATA.ids[1:]])
    assert list(read(npy(DATA.vectors), text(table, sep="\t", quoting=1)).texts) == list(table["text"])


def sheet(change):
    book = openpyxl.Workbook()
    for row in [["Colours and things"], ["id", "colour", "trim"], *([name, "red", "blue"] for name in DATA.ids)]:
        book.active.append(row)
    change(book.active)
    return written(book.save)


def test_merged_cells_hold_their_value_throughout():
    def merge(page):
        page["B7"] = "green"
        for area in ("A1:C1", "B3:B5", "B7:C8"):
            page.merge_cells(area)

    study = read(DATA.wide, sheet(merge))
    assert list(study.columns["colour"][:7]) == ["red"] * 4 + ["green"] * 2 + ["red"]
    assert list(study.columns["trim"][:7]) == ["blue"] * 4 + ["green"] * 2 + ["blue"]


def test_a_formula_with_no_value_is_refused_inside_the_table():
    with pytest.raises(InputError, match="formula with no stored value in 'B5'"):
        read(DATA.wide, sheet(lambda page: page.cell(5, 2, "=B4")))
    assert len(read(DATA.wide, sheet(lambda page: page.cell(30, 2, "=COUNTA(B3:B26)")), use="colour")) == 24


def zipped(**members):
    def write(stream):
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return written(write)


def test_containers(tmp_path):
    def arrow_stream(stream):
        with pa.ipc.new_stream(stream, (table := pa.Table.from_pandas(WHOLE)).schema) as writer:
            writer.write_table(table, 5)

    def matlab(**content):
        return written(lambda stream: io.savemat(stream, content, do_compression=True))

    ids, shuffled = np.array(DATA.ids, dtype=object), DATA.attributes.iloc[SHUFFLE]
    check(read(written(arrow_stream)))
    check(read(written(WHOLE.to_feather)))
    check(read(zipped(table=WHOLE.to_parquet(), **{"__MACOSX/._table": b"\0"})))
    check(read(zipped(words=word2vec(DATA, tmp_path, binary=True)), shuffled))
    check(read(matlab(ids=ids, vectors=DATA.vectors), shuffled))
    check(read(matlab(study={"ids": DATA.ids, "vectors": sparse.csc_array(DATA.vectors.astype(float))}), shuffled))
    for form in (sparse.csr_array, sparse.coo_array, sparse.csc_matrix):
        check(read(written(lambda s, form=form: sparse.save_npz(s, form(DATA.vectors))), DATA.attributes))
    with pytest.raises(InputError, match="holds 'a', 'b'"):
        read(zipped(a="1", b="2"))


def test_a_sparse_file_with_wild_indices_is_damaged():
    wild = sparse.csr_array(np.eye(24))
    wild.indices[3] = 10**6
    with pytest.raises(InputError, match="damaged"):
        read(npy(DATA.vectors), written(lambda stream: sparse.save_npz(stream, wild)))


@pytest.mark.parametrize(
    ("start", "name"),
    [(b"SQLite format 3\0", "SQLite"), (b"\x28\xb5\x2f\xfd", "Zstandard"), (b"GGUF\3", "GGUF"), (b"Obj\1", "Avro")],
)
def test_other_containers_are_named(start, name):
    with pytest.raises(InputError, match=name):
        read(start + bytes(200))


def test_the_first_list_of_labels_need_not_recur():
    films = [f"{i + 1}::Film {i} (1995)::{['Drama', 'Comedy|Drama'][i % 2] if i else 'Comedy|War'}" for i in range(24)]
    assert read(npy(DATA.vectors), "\n".join(films)).attribute_names == ("Comedy", "Drama", "War")
