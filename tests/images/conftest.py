from itertools import product

import pandas as pd
import pytest
from PIL import Image, ImageDraw

from tests.encoders.tiny import save_tiny, save_vision


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPOSCOPE_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """Folders of small models with random weights, by architecture."""
    root = tmp_path_factory.mktemp("vision")
    kinds = ("clip", "clip-text", "clip-vision", "vit", "resnet")
    return {kind: save_vision(kind, root / kind) for kind in kinds} | {"bert": save_tiny("bert", root / "bert")}


@pytest.fixture
def table(tmp_path):
    """The path of a table of 25 drawings, each a bar on a background. One of them is all black instead."""
    folder, rows = tmp_path / "study", []
    (folder / "drawings").mkdir(parents=True)
    for bar, ground in product(["red", "blue", "green", "gold", "pink"], ["white", "grey", "tan", "cyan", "plum"]):
        image = Image.new("RGB", (48, 48), ground)
        ImageDraw.Draw(image).rectangle((0, 0, 23, 47), bar)
        (image.point(lambda _: 0) if (bar, ground) == ("gold", "tan") else image).save(
            folder / (name := f"drawings/{bar} on {ground}.png")
        )
        rows.append((name, bar, ground, f"a {'red' if bar == 'red' else 'blue'} cat", "the dog runs at night"))
    pd.DataFrame(rows, columns=["file", "bar", "ground", "caption", "foil"]).to_csv(folder / "table.csv", index=False)
    return folder / "table.csv"
