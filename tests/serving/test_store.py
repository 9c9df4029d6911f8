"""Autosaved work, without the pages. A new StudyStore stands for a restarted server."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from composcope import InputError, read_study
from composcope.serving import autosave
from composcope.serving import store as store_module
from composcope.serving.analyses import analysis_of
from composcope.serving.autosave import MARKS
from composcope.serving.policy import CLASSROOM, CLASSROOM_VARIABLE
from composcope.serving.store import STUDY, StudyStore, item_of
from composcope.settings import Settings
from tests.conftest import ROOT
from tests.serving.helpers import added, contents, fill_the_disk, small


def flag(store, key, **notes):
    return store.change(key, MARKS, {"flags": notes})


def test_every_study_is_back_after_a_restart_and_is_read_only_when_opened(monkeypatch):
    store, reads, read = StudyStore(), [], store_module.read_workspace
    studies = {added(store, study): study for study in map(small, range(9))}
    monkeypatch.setattr(store_module, "read_workspace", lambda source: reads.append(source) or read(source))
    later = StudyStore()
    assert later.titles() == {key: study.name for key, study in studies.items()}
    assert reads == []
    for key, study in studies.items():
        assert later[key].digest == later[key].digest == read_study(item_of(key).folder / STUDY).digest == study.digest
    assert len(reads) == 9
    later[next(iter(studies))]
    assert len(reads) == 10  # it had left the cache


def test_a_flag_leaves_the_embeddings_file_alone():
    key = added(store := StudyStore(), small())
    before = (item_of(key).folder / STUDY).stat()
    flag(store, key, x="odd")
    added(store, small())
    after = (item_of(key).folder / STUDY).stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert StudyStore().record(key, MARKS) == {"flags": {"x": "odd"}}


def test_changes_at_the_same_moment_all_stay():
    store = StudyStore()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: flag(store, "words", **{str(number): ""}), range(20)))
    flag(StudyStore(), "words", **{"3": None})
    assert set(store.record("words", MARKS)["flags"]) == set(map(str, range(20))) - {"3"}


def test_a_full_disk_is_reported_and_the_work_is_written_once_there_is_room(home, monkeypatch):
    old = added(store := StudyStore(), small(0))
    flag(store, old, x="before")
    before = contents(home)
    with monkeypatch.context() as patch:
        fill_the_disk(patch)
        assert "No space left" in flag(store, old, y="after")
        assert "No space left" in flag(store, new := added(store, small(1)), z="new")
    assert contents(home) == before
    assert "No space left" in store.problems("requests")[0]
    assert (store[new].name, list(store.record(old, MARKS)["flags"])) == ("small 1", ["x", "y"])
    store.retry()
    assert (store.problems(new), store.size) == ([], 0)
    assert StudyStore()[new].digest == small(1).digest
    assert [list(StudyStore().record(key, MARKS)["flags"]) for key in (old, new)] == [["x", "y"], ["z"]]


@pytest.mark.parametrize(
    "content", [b"", b"[]", b'{"format": 1, "flags": {"x": 3}}', b'{"format": 1, "flags": 3}', b'{"format": 2}']
)
def test_unreadable_marks_are_left_as_they_are_and_new_ones_wait(content):
    key = added(store := StudyStore(), small())
    flag(store, key, x="old")
    path = item_of(key).folder / MARKS
    backup = path.read_bytes()
    path.write_bytes(content)
    assert str(path) in flag(store, key, y="new")
    assert (path.read_bytes(), store[key].name, store.record(key, MARKS)) == (
        content,
        "small 0",
        {"flags": {"y": "new"}},
    )
    path.write_bytes(backup)
    store.retry()
    assert StudyStore().record(key, MARKS) == {"flags": {"x": "old", "y": "new"}}


def test_a_damaged_study_is_mended_by_giving_it_again_and_keeps_its_flags():
    key = added(store := StudyStore(), small())
    flag(store, key, x="old")
    (item_of(key).folder / STUDY).write_bytes(b"PK")
    with pytest.raises(InputError, match="damaged"):
        store[key]
    added(store, small())
    assert (StudyStore()[key].digest, store.record(key, MARKS)) == (small().digest, {"flags": {"x": "old"}})


def test_an_item_of_a_later_version_is_neither_read_nor_changed(home):
    key = added(store := StudyStore(), small())
    (item_of(key).folder / autosave.ABOUT).write_text('{"format": 2, "title": "Later"}')
    before = contents(home)
    for use in (lambda: store[key], lambda: store.rename(key, "Other")):
        with pytest.raises(InputError, match="Upgrade"):
            use()
    assert "Upgrade" in flag(store, key, x="")
    assert contents(home) == before


def test_a_deleted_study_stays_deleted(home):
    key = added(store := StudyStore(), small())
    store.delete(key)
    assert "deleted" in flag(store, key, x="from another tab")
    assert (store.titles(), contents(home)) == ({}, {})


def test_the_first_stored_layout_opens(home):
    shutil.copytree(ROOT / "tests" / "saved" / "home-1", home, dirs_exist_ok=True)
    store = StudyStore()
    ((key, title),) = store.titles().items()
    assert (title, store[key].name, len(store[key])) == ("Renamed – é", "Renamed – é", 24)
    assert store.record(key, MARKS)["flags"] == {store[key].ids[0]: "=check"}
    assert store.annotated_built_ins() == ["known"]


def test_a_classroom_store_neither_reads_nor_writes_the_owners(home, monkeypatch):
    owners = added(store := StudyStore(), small())
    flag(store, "words", x="the owner's")
    before = contents(home)
    monkeypatch.setenv(CLASSROOM_VARIABLE, "1")
    first, second = StudyStore(), StudyStore()
    keys = [added(each, small()) for each in (first, second)]
    assert len({owners, *keys}) == 3
    assert (owners in first, keys[1] in first, first.record("words", MARKS)) == (False, False, {})
    with pytest.raises(InputError, match="classroom"):
        first[owners]
    assert flag(first, keys[0], x="mine") is None
    assert "no room" in flag(first, keys[0], y="long" * int(CLASSROOM.max_annotation_bytes))
    assert first.record(keys[0], MARKS) == {"flags": {"x": "mine"}}
    first.rename(keys[0], "Mine")
    assert first.titles() == {keys[0]: "Mine"}
    for key in (owners, "words"):
        first.delete(key)
    assert contents(home) == before


def test_a_visitors_studies_are_bounded_in_size(monkeypatch):
    monkeypatch.setenv(CLASSROOM_VARIABLE, "1")
    store, largest = StudyStore(), [small(seed, 1500, 1000) for seed in range(3)]
    for study in largest[:2]:
        assert store.has_room_for(store.key_for(study), study)
        added(store, study)
    assert [store.has_room_for(store.key_for(study), study) for study in largest] == [True, True, False]


def test_a_full_classroom_turns_newcomers_away_until_a_store_expires(monkeypatch):
    monkeypatch.setenv(CLASSROOM_VARIABLE, "1")
    now, stores = [0], [StudyStore(), StudyStore()]
    for store in stores:
        added(store, small())
    for bound, value in (("MAX_BYTES", stores[0].size + 1), ("MAX_VISITORS", 1)):
        with monkeypatch.context() as patch:
            patch.setattr(store_module, bound, value)
            room = store_module.Visitors(lambda: now[0])
            assert [room.register("a", stores[0]), room.register("b", stores[1])] == [True, False]
            assert (room.store_of("a"), room.store_of("b").titles()) == (stores[0], {})
            now[0] += 3600 * store_module.HOURS
            assert (room.register("b", stores[1]), room.store_of("a").titles()) == (True, {})


def test_viewers_share_a_result_only_if_they_hold_the_same_columns_too():
    plain, rated = small(), small().replace(columns={"rating": range(24)})
    assert analysis_of(plain, Settings()) is analysis_of(small(), Settings())
    assert analysis_of(plain, Settings()) is not analysis_of(rated, Settings())
