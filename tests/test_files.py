"""Saving never costs the file that was there, and leaves nothing behind."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from composcope import InputError, files, load
from composcope.export.writers import csv_bytes
from composcope.files import atomic_write


def save(path, content=b"new"):
    with atomic_write(path) as stream:
        stream.write(content)


def test_a_read_only_file_is_not_replaced(tmp_path):
    (path := tmp_path / "s.composcope").write_bytes(b"old")
    path.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        load("known", permutations=0).save(path)
    assert path.read_bytes() == b"old"


def test_the_next_save_removes_what_a_killed_one_left_but_not_a_running_ones(tmp_path):
    program = "import os; from composcope.files import atomic_write\nwith atomic_write('a'): os._exit(1)"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=False)
    assert [path.suffix for path in tmp_path.iterdir()] == [".partial"]
    (old := tmp_path / f".{'0' * 32}.partial").touch()
    os.utime(old, (0, 0))
    (tmp_path / "mine.partial").touch()
    with atomic_write(tmp_path / "a"):
        save(tmp_path / "b")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b", "mine.partial"]


@pytest.mark.parametrize(("refusals", "content"), [(3, b"new"), (99, b"old")])
def test_a_rename_is_tried_again_while_another_program_holds_the_file(refusals, content, tmp_path, monkeypatch):
    (path := tmp_path / "a").write_bytes(b"old")
    left, rename = iter(range(refusals)), Path.replace

    def held(source, target):
        if next(left, None) is not None:
            raise PermissionError(13, "Access is denied")
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr(files, "RENAME_WAITS", (0,) * 6)
    if content == b"old":
        with pytest.raises(InputError, match="another program"):
            save(path)
    else:
        save(path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [content]


def test_csv_has_the_mark_that_excel_needs():
    assert csv_bytes(pd.DataFrame({"text": ["é"]})) == b"\xef\xbb\xbftext\r\n\xc3\xa9\r\n"
