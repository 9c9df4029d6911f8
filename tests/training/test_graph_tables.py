"""Reading a user's triples and attributes."""

import numpy as np
import pandas as pd
import pytest

from composcope import InputError, train_graph
from composcope.readers.columns.options import ReadOptions
from composcope.readers.files.source import Source
from composcope.readers.objects import frame_table
from composcope.training.graphs.sources import own_graph
from composcope.training.graphs.triples import guess_layout
from tests.training.forms import survey

ROWS = [(f"{i % 7 + 1}", f"{i // 7 + 1}", i % 3 + 1, i, "ABC"[i % 3]) for i in range(70)]


def written(header, pattern):
    return Source("g", (header + "\n".join(pattern.format(*row) for row in ROWS)).encode())


def read_graph(source, **options):
    return own_graph(source, None, ReadOptions(), **options)[0]


@pytest.mark.parametrize(
    ("header", "pattern", "is_ratings"),
    [
        ("userId,movieId,rating,timestamp\n", "{0},{1},{2},99", True),
        ("Rating;Item;User\n", "{2};{1};{0}", True),
        ("", "{0}::{1}::{2}::99", True),
        ("", "{0}\t{1}\t{2}", True),
        ("", "u{0} {1} {2}", True),
        ("", "a{0}\tr{2}\tb{1}", False),
        ("", "a{0}\tb{1}\tr{2}", False),
        ("head,relation,tail\n", "a{0},{2},b{1}", False),
        (",participant,film,rating\n", "{3},{0},{1},{2}", True),
        (",who,what,how\n", "{3},{0},{1},{2}", True),
        ("Unnamed: 0,who,what,how\n", "{3},{0},{1},{2}", True),
        ("review_id,date,who,what,how\n", "r{3},2020-01-01,{0},{1},{2}", True),
        ("", "{3},{0},{1},{2}", True),
        ("user,item,grade\n", "{0},{1},{2}", True),
        ("film,rating,who\n", "{1},{2},{0}", True),
        ("student,subject,mark\n", "{0},{1},{2}.5", True),
        ("user,item,grade\n", "{0},{1},{4}", False),
        ("customer,action,product\n", "{0},{4},{1}", False),
        (",head,relation,tail\n", "{3},a{0},{4},b{1}", False),
    ],
)
def test_tables_of_triples_are_understood(header, pattern, is_ratings):
    graph = read_graph(written(header, pattern))
    assert len(set(graph.triples[:, 0])) == 7
    assert (len(graph.triples), len(graph.entities), len(graph.relations)) == (70, 17, 3)
    assert (graph.ratings is not None) == is_ratings


@pytest.mark.parametrize(
    ("row", "message"),
    [("1,,3", "row 2"), ("1,2,good", "'good' is not a number"), ("1,2,NA", "unknown rating"), ("1,2,3,4", "line 2")],
)
def test_a_malformed_row_is_named(row, message):
    text = f"user,item,rating\n{row}\n" + "\n".join(",".join(map(str, each[:3])) for each in ROWS)
    with pytest.raises(InputError, match=message):
        read_graph(Source("g.csv", text.encode()))


def test_numbered_nodes_are_shared_with_a_note_unless_they_are_said_to_be_separate():
    source = written("source,target,weight\n", "{0},{1},{2}")
    shared = read_graph(source)
    assert len(shared.entities) == 10
    assert "read as one entity" in shared.notes[-1]
    assert len(read_graph(source, is_separate=True).entities) == 17


def test_a_row_index_is_no_third_column():
    with pytest.raises(InputError, match="only the columns 'user', 'item'"):
        read_graph(written(",user,item\n", "{3},{0},{1}"))


def attributes(header, pattern, count=7):
    rows = (pattern.format(i, count - i, "xyz"[(count - i) % 3]) for i in range(count))
    return Source("a", "\n".join([header, *rows]).encode())


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        ("participant,kind", "{1},{2}"),
        (",participant,kind", "{0},{1},{2}"),
        (",person,kind", "{0},{1},{2}"),
        ("id,Participant ID,kind", "{0},{1},{2}"),
        ("kind,code", "{2},{1}"),
        (",kind", "{1},{2}"),
    ],
)
def test_the_id_is_the_column_that_holds_the_graphs_names(header, pattern):
    _, found = own_graph(
        written("participant,film,rating\n", "{0},{1},{2}"), attributes(header, pattern), ReadOptions()
    )
    kinds = dict(zip(found.entities.ids, found.entities.columns["kind"], strict=True))
    assert kinds == {str(i): "xyz"[i % 3] for i in range(1, 8)}
    assert set(found.entities.attribute_columns) == {"kind"}


def test_attributes_of_items_are_never_joined_to_users():
    files = written("user,item,rating\n", "{0},{1},{2}"), attributes("item,kind", "{1},{2}", 10)
    graph, described = own_graph(*files, ReadOptions())
    assert graph.users == len(described.entities) == 10
    assert own_graph(files[0], attributes("id,item", "{1},{2}"), ReadOptions())[0].users == 7  # a favourite item
    with pytest.raises(InputError, match="describes 'item'"):
        own_graph(*files, ReadOptions(), columns=["user", "rating", "item"])
    with pytest.raises(InputError, match="no column 'itme'"):
        own_graph(*files, ReadOptions(id="itme"))


def test_files_and_frames_with_a_row_index_show_the_planted_tastes(tmp_path):
    ratings, people = survey(tmp_path)
    frames = pd.read_csv(ratings).set_index("participant"), pd.read_csv(people, index_col=0)
    for given in ((ratings, people), frames):
        found = train_graph(*given, model="distmult", dimensions=12, epochs=8, learning_rate=0.05).to_dict()
        assert found["data"]["entities"] == 750
        assert found["snapshots"][-1]["linearity"]["correlations"][0] > 0.6


def test_links_between_two_kinds_rank_only_the_tails():
    links = pd.DataFrame([(user, grade, item) for user, item, _, _, grade in ROWS], columns=["user", "grade", "item"])
    assert set(train_graph(links, epochs=1).history["hits10"]) == {1}  # of ten items


@pytest.mark.parametrize("key", ["participant", "id", None])
@pytest.mark.parametrize("films", [4, 30])
def test_a_table_with_a_column_for_each_item_is_refused_with_the_remedy(key, films):
    wide = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (120, films))).add_prefix("film")
    wide = wide.mask(wide.index.to_series().mod(7).eq(3), axis=0).assign(film0=wide["film0"])
    with pytest.raises(InputError, match=r"a column of ratings for each item.*melt"):
        train_graph(wide if key is None else wide.reset_index(names=key), epochs=1)


def test_one_binary_attribute_is_enough_for_a_graph_and_a_constant_one_is_refused(tmp_path):
    ratings, people = (pd.read_csv(path, index_col=0) for path in survey(tmp_path))
    people = people[["participant"]].assign(smokes=["yes", "no"] * 300)
    snapshots = train_graph(ratings, people, epochs=1, dimensions=4).to_dict()["snapshots"]
    assert len(snapshots[-1]["linearity"]["correlations"]) == 1
    with pytest.raises(InputError, match=r"same attributes|[Cc]onstant|one value"):
        train_graph(ratings, people.assign(smokes="no"), use="smokes")


def test_further_columns_do_not_take_the_place_of_the_item_or_the_rating():
    rows = [(f"u{u}", 20 + u, f"t{i}", 3.5 + i / 10, 1 + (u + i) % 5) for u in range(12) for i in range(6)]
    table = frame_table("t", pd.DataFrame(rows, columns=["user", "age", "title", "avg_rating", "rating"]))
    assert list(guess_layout(table).columns) == ["user", "rating", "title"]
