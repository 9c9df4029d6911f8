"""Measure the encoding of images, and the naming of their misses: python -m benchmarks.images [memory|speed|names]"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFilter, ImageFont

import composcope
from benchmarks.measuring import MEGABYTE, at_most, in_fresh_process, seconds
from composcope.analysis.failures.naming import Vocabulary
from composcope.datasets import shapes
from composcope.encoders.spec import IMAGE_MODEL
from composcope.encoders.vocabulary import stored_vocabulary
from composcope.naming import ImageNamer

SMALL_MODEL = "facebook/dinov2-small"
PLANTED = {
    "stripes": ["stripes", "striped"],
    "dots": ["dots", "dotted"],
    "blur": ["blur", "blurry", "blurred"],
    "black": ["black", "dark"],
    "cat": ["cat"],
    "frame": ["frame", "framed"],
    "grid": ["grid"],
    "arrow": ["arrow", "arrows"],
}


def photographs(folder: str, count: int) -> pd.DataFrame:
    """Write JPEG files of 1,024 x 768 pixels. Each has its own noise, so that no two are the same file."""
    rng, paths = np.random.default_rng(0), [f"{folder}/{i}.jpg" for i in range(count)]
    for path in paths:
        Image.fromarray(rng.integers(256, size=(12, 16, 3), dtype=np.uint8)).resize((1024, 768)).save(path)
    return pd.DataFrame({"file": paths})


def speed() -> bool:
    import torch
    import transformers

    processor = transformers.AutoImageProcessor.from_pretrained(IMAGE_MODEL)
    model = transformers.AutoModel.from_pretrained(IMAGE_MODEL)

    def plain(paths: list[str]) -> None:
        for start in range(0, len(paths), 16):
            images = [Image.open(path).convert("RGB") for path in paths[start : start + 16]]
            with torch.inference_mode():
                model.get_image_features(**processor(images=images, return_tensors="pt"))

    with tempfile.TemporaryDirectory() as folder:
        table = photographs(folder, 32)
        ours = partial(composcope.encode, table, images="file", cache=False)
        theirs, own = np.min([(seconds(lambda: plain(list(table["file"]))), seconds(ours)) for _ in range(3)], axis=0)
    print(f"32 images with SigLIP: a plain loop {theirs:.1f} s, Composcope with its checks and thumbnails {own:.1f} s")
    return at_most("Encoding", own / theirs, 1.3)


def _encode(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        composcope.encode(photographs(folder, count), SMALL_MODEL, images="file", cache=False)


def memory() -> bool:
    few, many = (in_fresh_process(partial(_encode, count))[1] / MEGABYTE for count in (64, 640))
    print(f"Peak memory with DINOv2: {few:,.0f} MB for 64 images, {many:,.0f} MB for 640, whose pixels take 1,510 MB")
    return at_most("Ten times the images", many / few, 1.1)


def _planted(image: Image.Image, kind: str) -> Image.Image:
    pen, steps = ImageDraw.Draw(image), range(5, 224, 18)
    lines = {"stripes": [(0, y, 224, y) for y in steps], "arrow": [(60, 30, 170, 30, 150, 12, 170, 30, 150, 48)]}
    lines |= {
        "grid": [*lines["stripes"], *((x, 0, x, 224) for x in steps)],
        "frame": [(4, 4, 219, 4, 219, 219, 4, 219, 4, 4)],
    }
    for line in lines.get(kind, ()):
        pen.line(line, "black", {"grid": 1, "stripes": 3}.get(kind, 8))
    for x, y in [(x, y) for x in steps for y in steps] if kind == "dots" else ():
        pen.circle((x, y), 3, "black")
    if kind == "black":
        ImageDraw.floodfill(image, (0, 0), (0, 0, 0))
    if kind == "cat":
        pen.text((75, 10), "cat", "black", ImageFont.load_default(48))
    return image.filter(ImageFilter.GaussianBlur(7)) if kind == "blur" else image


def names() -> bool:
    """Add something to three of the built-in drawings for each kind, and see what their misses are called."""
    study = composcope.load("shapes", permutations=0).study
    words = list(dict.fromkeys([*(word for each in PLANTED.values() for word in each), *stored_vocabulary()[0][::10]]))
    vocabulary = Vocabulary(words, composcope.encode(words, IMAGE_MODEL).vectors)
    rows, kinds = np.random.default_rng(0).choice(len(study), 3 * len(PLANTED), replace=False), [*PLANTED] * 3
    vectors = study.embeddings.copy()
    with tempfile.TemporaryDirectory() as folder:
        paths = [str(Path(folder, f"{row}.png")) for row in rows]
        for row, kind, path in zip(rows, kinds, paths, strict=True):
            _planted(shapes.draw(study.ids[row]), kind).save(path)
        vectors[rows] = composcope.encode(pd.DataFrame({"file": paths}), images="file").vectors
    namer = ImageNamer(study.replace(embeddings=vectors), vocabulary, lambda texts: np.empty(0))
    given = np.array(namer.names(range(len(study))))
    print(f"Among {len(words):,} words, chance is {namer.chance:.2f}:", *zip(kinds, given[rows].tolist(), strict=True))
    right = sum(name in PLANTED[kind] for kind, name in zip(kinds, given[rows], strict=True))
    print(f"Of {len(rows)} changed drawings, {np.count_nonzero(given[rows])} get a name, and {right} the planted word")
    return at_most("Unchanged drawings that get a name", 100 * np.mean(np.delete(given, rows) != ""), 10, "%")


if __name__ == "__main__":
    parts = {"memory": memory, "speed": speed, "names": names}  # a child process inherits the peak, so memory is first
    results = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(not all(results))
