"""The built-in study of images: drawings of two coloured shapes, with SigLIP's vectors for them and their captions."""

import io
from functools import cache
from itertools import permutations, product
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from composcope.analysis.arrays import Array, double, row_cosines
from composcope.datasets.titles import TITLES
from composcope.encoders.encode import encode
from composcope.encoders.spec import IMAGE_MODEL
from composcope.files import atomic_write
from composcope.paths import app_root
from composcope.readers.assemble import read_entities
from composcope.readers.columns.annotated import attribute_table
from composcope.readers.columns.images import with_images
from composcope.readers.columns.options import ReadOptions
from composcope.readers.files.table import Table
from composcope.study import Entities, Study
from composcope.study.images import Captions

COLOURS = {"red": "#DC1E1E", "green": "#1E9E32", "blue": "#1E46DC", "yellow": "#F5CD14", "purple": "#8C28B4"}
# The distance of each corner from the centre, going clockwise from the first, and the angle of the first in degrees.
SHAPES = {
    "circle": ([0.9] * 60, 0),
    "square": ([1.13] * 4, 45),
    "triangle": ([1.1] * 3, 0),
    "star": ([1.1, 0.47] * 5, 0),
}
COLUMNS = ["left colour", "left shape", "right colour", "right shape"]
PIXELS, RADIUS, JITTER = 224, 42, 7


@cache
def scenes() -> pd.DataFrame:
    """List every scene of two different shapes in two different colours, indexed by its name."""
    rows = [(a, left, b, right) for (left, right), (a, b) in product(permutations(SHAPES, 2), permutations(COLOURS, 2))]
    return pd.DataFrame(rows, ["{} {}, {} {}".format(*row) for row in rows], COLUMNS)


def captions_of(table: pd.DataFrame) -> list[str]:
    return ["a {} {} and a {} {}".format(*row) for row in table[COLUMNS].to_numpy()]


def with_colours_swapped(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns={"left colour": "right colour", "right colour": "left colour"})


def draw(name: str) -> Image.Image:
    """Draw one scene. Each shape is shifted a little, by an amount that its scene's position in the list decides."""
    image, shifts = Image.new("RGB", (PIXELS, PIXELS), "white"), np.random.default_rng(scenes().index.get_loc(name))
    for (colour, shape), across in zip(scenes().loc[name].to_numpy().reshape(2, 2), (0.26, 0.74), strict=True):
        distances, first = SHAPES[shape]
        angles = np.radians(first + np.linspace(0, 360, len(distances), endpoint=False))
        corners = RADIUS * np.array(distances)[:, None] * np.column_stack([np.sin(angles), -np.cos(angles)])
        centre = PIXELS * np.array([across, 0.5]) + shifts.uniform(-JITTER, JITTER, 2)
        ImageDraw.Draw(image).polygon((centre + corners).ravel().tolist(), COLOURS[colour])
    return image


class _Drawings:
    """A folder whose files are drawn as they are opened."""

    def open(self, name: str) -> IO[bytes]:
        draw(name).save(stream := io.BytesIO(), "BMP")
        return io.BytesIO(stream.getvalue())


def _entities() -> Entities:
    cells = [scenes().index.tolist(), *scenes().to_numpy().T.tolist()]
    table = Table.of(TITLES["shapes"], ["scene", *COLUMNS], cells, folder=_Drawings())
    options = ReadOptions(images="scene", use=COLUMNS)
    entities = with_images(read_entities(attribute_table(table, options), options), table, "scene")
    return entities.replace(columns={name: entities.columns[name] for name in COLUMNS})


def _path() -> Path:
    return app_root() / "data" / "shapes" / "vectors.npz"


@cache
def _vectors() -> dict[str, Array]:
    with np.load(_path()) as stored:
        return dict(stored)


def against(wrong: pd.DataFrame) -> Captions:
    """Set each drawing against its own caption, and against the caption of the scene in the same row of `wrong`."""
    right = captions_of(scenes())
    texts = np.array([right, captions_of(wrong)], dtype=object).T
    vectors = _vectors()["captions"][pd.Index(right).get_indexer(texts.ravel())]
    return Captions(texts, row_cosines(double(_vectors()["images"]).repeat(2, axis=0), double(vectors)).reshape(-1, 2))


def shapes() -> Study:
    provenance = {"images": "drawn by Composcope", "encoder": IMAGE_MODEL}
    captions = against(with_colours_swapped(scenes()))
    return Study.of(_entities(), _vectors()["images"], provenance=provenance, notes=(), captions=captions)


def save_shapes() -> None:
    entities = _entities()
    assert entities.images is not None
    images = encode(IMAGE_MODEL, list(entities.ids), images=list(entities.images), cache=False).vectors
    captions = encode(IMAGE_MODEL, captions_of(scenes()), cache=False).vectors
    _path().parent.mkdir(exist_ok=True)
    with atomic_write(_path()) as stream:
        np.savez_compressed(stream, images=images.astype(np.float16), captions=captions.astype(np.float16))
