"""The container of stored work."""

import numpy as np
import pytest

from composcope import InputError
from composcope.container import open_json, open_npz, write_npz


@pytest.fixture
def path(tmp_path):
    with (tmp_path / "a.npz").open("wb") as stream:
        write_npz(stream, {"format": 2, "sizes": np.arange(2)}, {"values": np.ones(3)})
    return tmp_path / "a.npz"


def test_a_header_and_its_arrays_come_back(path):
    with open_npz(path, [1, 2]) as (header, arrays):
        assert header == {"format": 2, "sizes": [0, 1]}
        assert {name: values.tolist() for name, values in arrays.items()} == {"values": [1, 1, 1]}


def test_a_cut_file_or_a_missing_entry_is_reported_as_damage(path):
    with pytest.raises(InputError, match=r"a\.npz is damaged.*title"), open_npz(path, [2]) as (header, _):
        header["title"]
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match=r"a\.npz is damaged"), open_npz(path, [2]):
        pass


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"format": 3}', "format 3, and this version reads 1 or 2. Upgrade"), ("{}", "damaged"), ("{", "damaged")],
)
def test_a_later_format_is_not_mistaken_for_damage(content, message, tmp_path):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(InputError, match=message), open_json(tmp_path / "a.json", [1, 2]):
        pass
