import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from composcope.encoders import cache, transformer
from composcope.encoders.encode import encode
from composcope.progress import Cancelled
from tests.encoders.tiny import TEXTS, save_tiny


@pytest.fixture
def computed(monkeypatch):
    """The texts that reach a model, which takes them two at a time."""
    seen, compute = [], transformer.Transformer.compute

    def recording(self, texts, *others):
        part = compute(self, texts, *others)
        seen.extend(texts)
        return part

    monkeypatch.setattr(transformer.Transformer, "compute", recording)
    monkeypatch.setattr(transformer, "TEXTS_IN_PART", 2)
    return seen


def entries():
    return sorted(cache.folder().glob("*"))


def test_a_hit_gives_the_same_vectors_and_notes_in_any_order(tiny, computed):
    texts = [*TEXTS, "cat " * 90]
    first = encode(tiny["bert"], texts, all_layers=True)
    again, last = encode(tiny["bert"], texts[::-1], all_layers=True), encode(tiny["bert"], texts)
    assert len(computed) == len(texts) and first.notes == again.notes != [] and len(last.layers) == 1
    assert_array_equal(np.stack(again.layers)[:, ::-1], first.layers)
    assert_array_equal(last.vectors, first.vectors)


def test_pooling_training_and_a_folders_files_are_in_the_key(tmp_path, computed):
    folder = save_tiny("bert", tmp_path / "model")
    vectors = [encode(folder + options, ["a cat"]).vectors for options in ("", ",pooling=cls", ",untrained")]
    vectors.append(encode(save_tiny("bert", folder, seed=2), ["a cat"]).vectors)
    assert len({each.tobytes() for each in vectors}) == 4


def test_an_interrupted_run_resumes(tiny, computed):
    def stop_midway(task, done, total):
        if done >= 4:
            raise Cancelled

    with pytest.raises(Cancelled):
        encode(tiny["bert"], TEXTS, progress=stop_midway)
    assert len(computed) == 4
    encode(tiny["bert"], TEXTS)
    assert sorted(computed) == sorted(TEXTS)


@pytest.mark.parametrize("damage", ["emptied", "cut", "one bit", "another entry"])
def test_a_damaged_entry_is_recomputed(tiny, computed, damage):
    first = encode(tiny["bert"], TEXTS).vectors
    path, other, _ = entries()
    data = bytearray(path.read_bytes())
    data[max(data.find(row.tobytes()) for row in first)] ^= damage == "one bit"
    path.write_bytes({"emptied": b"", "cut": data[:-99], "one bit": data, "another entry": other.read_bytes()}[damage])
    for _ in range(2):
        assert_array_equal(encode(tiny["bert"], TEXTS).vectors, first)
    assert len(computed) == len(TEXTS) + 2


def test_the_least_recently_used_entries_go(tiny, computed, monkeypatch):
    for text in ("cat", "dog"):
        encode(tiny["bert"], [text])
    monkeypatch.setattr(cache, "MAX_BYTES", sum(path.stat().st_size for path in entries()))
    (cache.folder() / f".{'0' * 32}.partial").touch()
    for path in entries():
        os.utime(path, (1, 1))
    for text in ("cat", "red", "cat", "red"):
        encode(tiny["bert"], [text])
    assert computed == ["cat", "dog", "red"] and len(entries()) == 2


def test_encoding_works_without_the_cache(glove, tmp_path):
    encode(glove, ["cat"], cache=False)
    assert not entries()
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert "cannot be written" in encode(glove, ["cat"]).notes[0]


def test_a_hit_does_not_import_torch(minilm):
    encode(minilm, TEXTS)
    program = (
        "import sys; from composcope.encoders.encode import encode;"
        f"encode({minilm!r}, {TEXTS!r}); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
