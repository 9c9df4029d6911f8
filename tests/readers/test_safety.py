"""Limits, pickles and damaged files."""

import gzip
import json
import pickle
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from composcope.errors import InputError
from composcope.study.limits import Limits
from tests.readers.samples import (
    BARE_VECTORS,
    TABLES,
    VECTORS_WITH_IDS,
    fasttext,
    npy,
    npz,
    pt,
    read,
    sample,
    written,
)

DATA = sample(1)
PAST_LIMITS = [((1_000_001, 2), "1,000,000"), ((2, 16_385), "16,384"), ((500_001, 1_000), "500,000,000")]
INSERTS = [b'"', b"\n", b"\r", b",", b";", b"\t", b" ", b"\0", b"\xff", b"[", b"]", b"-", b"9" * 30, "²".encode()]


@pytest.mark.parametrize(("shape", "limit"), PAST_LIMITS)
def test_a_header_past_a_limit_is_refused_before_any_value_is_read(shape, limit):
    details = {"descr": "<f4", "fortran_order": False, "shape": shape}
    tensors = json.dumps({"a": {"dtype": "F32", "shape": shape, "data_offsets": [0, 4 * shape[0] * shape[1]]}})
    for header in (
        written(lambda stream: np.lib.format.write_array_header_1_0(stream, details)),
        len(tensors).to_bytes(8, "little") + tensors.encode(),
    ):
        with pytest.raises(InputError, match=limit):
            read(header, DATA.attributes)
    with pytest.raises(InputError, match=limit):
        read(DATA.wide, b"%d %d\nword \0\0\0\0" % shape)


def test_a_long_table_is_refused_while_it_is_unpacked():
    cut_short = gzip.compress(b"id,d0,d1\n" + b"a,0.5,0.5\n" * 3_000_000, 1)[:-100]
    with pytest.raises(InputError, match="1,000,000"):
        read(cut_short, DATA.attributes)
    with pytest.raises(InputError, match="1,000,000"):
        read(pd.DataFrame({"d0": np.zeros(1_000_001)}).to_parquet(), DATA.attributes)


@pytest.mark.parametrize("width", [16_385, 30_000])
def test_a_wide_table_is_refused(width):
    rows = [",".join(f"d{j}" for j in range(width)), ",".join(["0.5"] * width)]
    with pytest.raises(InputError, match="16,384"):
        read("\n".join(rows), "id,soft\na,1")


def test_too_many_attributes_are_refused():
    with pytest.raises(InputError, match="5,000"):
        read(DATA.wide, DATA.attributes.assign(tags=["|".join(f"t{i}_{j}" for j in range(210)) for i in range(24)]))
    with pytest.raises(InputError, match="5,000"):
        read(DATA.wide, npy(np.ones((24, 5_001))))


@pytest.mark.parametrize("form", ["csv", "json lines", "xlsx", "parquet"])
@pytest.mark.parametrize(("limit", "most"), [("values", 50), ("unpacked_bytes", 500), ("dimensions", 2)])
def test_each_table_format_keeps_to_the_limits(form, limit, most):
    limits = Limits(**{limit: most})
    with pytest.raises(InputError, match=f"limit is {most}"):
        read(gzip.compress(TABLES[form](DATA.wide)), "id,soft\n" + "".join(f"{i},1\n" for i in DATA.ids), limits=limits)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize(
    "write",
    [
        pickle.dumps,
        lambda trap: gzip.compress(pickle.dumps(trap)),
        lambda trap: npy(np.array([trap])),
        lambda trap: npz(vectors=DATA.vectors, ids=np.array([trap])),
        lambda trap: pt(lambda _: trap),
        lambda trap: pt(lambda _: trap, _use_new_zipfile_serialization=False),
    ],
)
def test_nothing_is_unpickled(write, tmp_path):
    with pytest.raises(InputError, match="pickle"):
        read(write(Trap(tmp_path / "ran")), DATA.attributes)
    assert not (tmp_path / "ran").exists()


def test_gensims_own_files_are_refused_with_the_way_to_export_them():
    from gensim.models import KeyedVectors

    with pytest.raises(InputError, match="save_word2vec_format"):
        read(written(KeyedVectors(3, 2).save), DATA.attributes)


def test_list_text_is_not_evaluated(tmp_path):
    code = f"[0.5, 1.5, 2.5, open({str(tmp_path / 'ran')!r}, 'w')]"
    with suppress(InputError):
        read(DATA.listed.assign(embedding=code), DATA.attributes.assign(tags=code))
    assert not (tmp_path / "ran").exists()


def damaged(content, seed, count=20):
    rng = random.Random(seed)
    for _ in range(count):
        data = bytearray(content)
        for _ in range(rng.choice([1, 1, 4])):
            at = rng.randrange(min(len(data), rng.choice([130, len(data)])) + 1)
            match rng.randrange(5):
                case 0:
                    del data[at:]
                case 1:
                    del data[at : at + rng.randrange(1, 40)]
                case 2:
                    data[at : at + 1] = rng.randbytes(1)
                case _:
                    data[at:at] = rng.choice(INSERTS)
        yield bytes(data)


def survives(*files):
    with suppress(InputError):
        read(*files)


@pytest.mark.parametrize("form", ["csv", "european", "utf-16", "write.table", "json lines", "json", "parquet", "xlsx"])
def test_damaged_tables_give_no_other_error(form):
    for content in damaged(TABLES[form](DATA.attributes.assign(tags="a|b", size=DATA.vectors[:, 0])), form):
        survives(npy(DATA.vectors), content)
    for content in damaged(TABLES[form](DATA.attributes.merge(DATA.listed)), form):
        survives(content)


@pytest.mark.parametrize("form", ["npz", "word2vec binary", "word2vec text", "glove", "no header", "printed arrays"])
def test_damaged_vectors_give_no_other_error(form, tmp_path):
    whole = VECTORS_WITH_IDS[form](DATA, tmp_path)
    for content in (*damaged(whole, form), *damaged(gzip.compress(whole, mtime=0), form, 5)):
        survives(content, DATA.attributes)


@pytest.mark.filterwarnings("ignore:Reading `.npy`")
def test_damaged_binary_files_give_no_other_error(tmp_path):
    wholes = [npy(DATA.vectors), BARE_VECTORS["safetensors, bfloat16"](DATA.vectors), fasttext(DATA.ids, tmp_path)[0]]
    for seed, whole in enumerate(wholes):
        for content in damaged(whole, seed, 50):
            survives(content, DATA.attributes)


@pytest.mark.parametrize("form", ["npz", "word2vec binary", "word2vec text", "glove", "lists", "json lists"])
def test_a_file_cut_in_a_vector_is_refused(form, tmp_path):
    with pytest.raises(InputError):
        read(VECTORS_WITH_IDS[form](DATA, tmp_path)[:-20], DATA.attributes)
