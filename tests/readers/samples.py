"""Seeded studies, and writers that save them with the libraries that researchers use."""

import csv
import io
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from composcope.readers.assemble import assemble, infer_column_roles, open_files
from composcope.readers.columns.options import ReadOptions
from composcope.readers.files.source import Source
from composcope.study.limits import Limits

AWKWARD_IDS = ["null", "NA", "007", "7", "café", "nan", "1e3", "True", "o'clock"]


@dataclass(frozen=True)
class Sample:
    ids: list
    vectors: np.ndarray
    labels: pd.DataFrame

    @property
    def wide(self):
        return pd.DataFrame({"id": self.ids}).join(pd.DataFrame(self.vectors.astype(float)).add_prefix("d"))

    @property
    def listed(self):
        return pd.DataFrame({"id": self.ids, "embedding": self.vectors.tolist()})

    @property
    def attributes(self):
        return pd.DataFrame({"id": self.ids}).join(self.labels)

    def check(self, study, *, ids=True):
        if ids:
            assert list(study.ids) == self.ids
        expected = pd.get_dummies(self.labels, prefix_sep="=")
        assert sorted(study.attribute_names) == sorted(expected)
        np.testing.assert_array_equal(study.attributes, expected[list(study.attribute_names)])
        np.testing.assert_array_equal(study.embeddings, self.vectors)


def sample(seed=0):
    """Its numbers are multiples of 1/32, which every float type and every printed form holds exactly."""
    rng = np.random.default_rng(seed)
    pairs = product(["red", "green", "bleu pâle", "black"], ["cup", "hat", "car", "door", "boat", "lamp"])
    labels = pd.DataFrame(rng.permutation(list(pairs)), columns=["colour", "thing"])
    labels["shiny"] = rng.permutation(24) % 2
    ids = rng.permutation(AWKWARD_IDS + [f"w{i}" for i in range(24 - len(AWKWARD_IDS))]).tolist()
    return Sample(ids, (rng.integers(-99, 100, (24, rng.integers(3, 30))) / 32).astype(np.float32), labels)


def reading(embeddings, attributes=None, limits=None, **options):
    """Read bytes, text or DataFrames (as CSV) under names that say nothing of their format."""

    def source(name, content):
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        content = content.encode() if isinstance(content, str) else content
        return None if content is None else Source(name, content, limits or Limits())

    read_options = ReadOptions(**options)
    opened = open_files(source("first", embeddings), source("second", attributes), read_options)
    return assemble(*infer_column_roles(*opened, read_options), read_options)


def read(embeddings, attributes=None, **options):
    return reading(embeddings, attributes, **options).study


def written(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def npy(values):
    return written(lambda stream: np.save(stream, values))


def npz(**arrays):
    return written(lambda stream: np.savez_compressed(stream, **arrays))


def pt(content, **options):
    import torch

    return written(lambda stream: torch.save(content(torch), stream, **options))


def safetensors(values, kind):
    import torch
    from safetensors.torch import save

    return save({"embeddings": torch.tensor(values).to(getattr(torch, kind))}, {"format": "pt"})


def workbook(**sheets):
    def write(stream):
        with pd.ExcelWriter(stream, engine="openpyxl") as book:
            for name, frame in sheets.items():
                frame.to_excel(book, sheet_name=name, index=False)

    return written(write)


def word2vec(data, folder, **options):
    from gensim.models import KeyedVectors

    words = KeyedVectors(data.vectors.shape[1])
    words.add_vectors(["unused", *data.ids], np.vstack([data.vectors[:1] + 1, data.vectors]))
    words.save_word2vec_format(str(folder / "words"), **options)
    return (folder / "words").read_bytes()


def fasttext(words, folder):
    """A model's bytes, and the vectors that gensim gives its words."""
    from gensim.models.fasttext import FastText, save_facebook_model

    model = FastText([[*words, "unused"]] * 3, vector_size=6, min_count=1, bucket=50, workers=1, epochs=1)
    save_facebook_model(model, str(folder / "model"))
    return (folder / "model").read_bytes(), model.wv[words]


def text(frame, encoding="utf-8", **options):
    return frame.to_csv(**{"index": False} | options).encode(encoding)


def like_r(frame, **options):
    """As write.csv does: quoted text, and row names from 1."""
    return text(frame.set_axis([str(i + 1) for i in range(len(frame))]), index=True, quoting=2, **options)


def loose_header(frame):
    first, _, rest = text(frame).partition(b"\n")
    return first.replace(b"id", b"ID").replace(b",", b" , ") + b"\n" + rest.replace(b",", b" , ")


TABLES = {
    "csv": text,
    "tsv": lambda frame: text(frame, sep="\t"),
    "pipes": lambda frame: text(frame, sep="|"),
    "european": lambda frame: text(frame, "cp1252", sep=";", decimal=",", lineterminator="\r\n"),
    "quoted decimal commas": lambda frame: text(frame, decimal=","),
    "bom": lambda frame: text(frame, "utf-8-sig", quoting=csv.QUOTE_ALL),
    "utf-16": lambda frame: text(frame, "utf-16", sep="\t", lineterminator="\r\n"),
    "declared separator": lambda frame: b"sep=;\n" + text(frame, sep=";"),
    "title and empty rows": lambda frame: b"Results, May\n\n" + text(frame).replace(b"\n", b"\n\n", 5) + b",,\n",
    "spaces and capitals": loose_header,
    "saved index": lambda frame: text(frame, index=True),
    "index saved twice": lambda frame: text(frame.reset_index(names="Unnamed: 0"), index=True),
    "ids as the index": lambda frame: text(frame.set_index("id").rename_axis(None), index=True),
    "write.csv": like_r,
    "write.table": lambda frame: like_r(frame, sep=" ", index_label=False),
    "parquet": lambda frame: frame.to_parquet(),
    "parquet with an index": lambda frame: frame.set_index("id").to_parquet(),
    "json lines": lambda frame: frame.to_json(orient="records", lines=True).encode(),
    "json": lambda frame: frame.to_json(orient="records", indent=1).encode(),
    "xlsx": lambda frame: workbook(About=pd.DataFrame({"Made in May": []}), Data=frame),
}
VECTORS_WITH_IDS = {
    "npz": lambda data, _: npz(ids=data.ids, vectors=data.vectors),
    "npz by id": lambda data, _: npz(**dict(zip(data.ids, data.vectors, strict=True))),
    "pt": lambda data, _: pt(lambda torch: {"ids": data.ids, "embeddings": torch.tensor(data.vectors)}),
    "pt by id": lambda data, _: pt(lambda torch: dict(zip(data.ids, torch.tensor(data.vectors[:, None]), strict=True))),
    "word2vec binary": lambda data, folder: word2vec(data, folder, binary=True),
    "word2vec text": word2vec,
    "fastText vec": lambda data, folder: word2vec(data, folder).replace(b"\n", b" \n"),
    "glove": lambda data, folder: word2vec(data, folder, write_header=False),
    "no header": lambda data, _: text(data.wide, header=False),
    "lists": lambda data, _: text(data.listed),
    "printed arrays": lambda data, _: text(data.listed.assign(embedding=list(data.vectors))),
    "reprs": lambda data, _: text(data.listed.assign(embedding=[repr(row) for row in data.vectors])),
    "lists of scalars": lambda data, _: text(data.listed.assign(embedding=[list(row) for row in data.vectors])),
    "parquet lists": lambda data, _: data.listed.to_parquet(),
    "json lists": lambda data, _: TABLES["json lines"](data.listed),
    "xlsx lists": lambda data, _: workbook(Data=data.listed),
}
BARE_VECTORS = {
    "npy": npy,
    "npy, Fortran order, big-endian": lambda values: npy(np.asfortranarray(values, ">f8")),
    "npy, float16": lambda values: npy(values.astype(np.float16)),
    "safetensors, float32": lambda values: safetensors(values, "float32"),
    "safetensors, float16": lambda values: safetensors(values, "float16"),
    "safetensors, bfloat16": lambda values: safetensors(values, "bfloat16"),
    "pt": lambda values: pt(lambda torch: torch.tensor(values, requires_grad=True).bfloat16()),
    "old pt": lambda values: pt(lambda torch: torch.tensor(values), _use_new_zipfile_serialization=False),
    "pt list": lambda values: pt(lambda torch: list(torch.tensor(values))),
    "savetxt": lambda values: written(lambda stream: np.savetxt(stream, values)),
    "projector": lambda values: text(pd.DataFrame(values), sep="\t", header=False),
    "pandas": lambda values: text(pd.DataFrame(values), index=True),
    "pandas with no index": lambda values: text(pd.DataFrame(values)),
    "R": lambda values: like_r(pd.DataFrame(values).rename(columns=lambda j: f"V{j + 1}")),
}
