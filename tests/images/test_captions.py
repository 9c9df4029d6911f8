"""How often the right caption is nearer."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cosine
from scipy.stats import binomtest

import composcope
from composcope.evaluation.captions import match
from composcope.study.images import Captions
from tests.encoders.helpers import run


def match_of(margins, groups):
    texts = np.array([[f"right {each}", f"wrong {each}"] for each in groups], dtype=object)
    captions = Captions(texts, np.c_[margins, np.zeros(len(margins))])
    return match(composcope.Study(np.ones((len(margins), 2)), np.ones((len(margins), 1)), captions=captions))


def test_the_command_gives_the_share_of_a_plain_loop(models, table):
    rows = pd.read_csv(table)
    rows.assign(foil=np.resize(["a dog", "the night", "cats sleeps"], 25)).to_csv(table, index=False)
    images = composcope.encode(table, models["clip"], images="file").vectors
    right, wrong = (composcope.encode(table, models["clip"], text=name).vectors for name in ("caption", "foil"))
    is_right = np.array([cosine(a, b) < cosine(a, c) for a, b, c in zip(images, right, wrong, strict=True)])
    options = ["--images=file", "--captions=caption,foil", "--encoder", models["clip"], "--permutations=0", "--json"]
    for more in ([], ["--layer=1"]):
        printed = json.loads(run("analyze", table, *options, *more).stdout)["match"]
        assert printed["accuracy"] == is_right.mean()
        assert set(printed["confused"]) == set(rows["file"][~is_right])


def test_a_table_of_images_and_captions_alone_is_enough(models, table):
    rows = pd.read_csv(table)
    rows.assign(caption=rows["bar"] + " on " + rows["ground"]).filter(["file", "caption", "foil"]).to_csv(table)
    result = composcope.analyze(table, images="file", captions="caption,foil", encoder=models["clip"], permutations=0)
    assert {"red", "blue"} <= set(result.study.attribute_names)
    assert "The right caption is nearer" in repr(result)


def test_independent_images_get_wilsons_interval_and_a_tie_counts_half():
    scored = match_of(np.repeat([1.0, -1.0], [31, 9]), range(40))
    assert scored.interval == pytest.approx(tuple(binomtest(31, 40).proportion_ci(method="wilson")))
    assert match_of(np.array([0, 0, 0, 1.0]), range(4)).accuracy == 0.625


@pytest.mark.parametrize("sizes", [[10] * 20, [60, 40, *[5] * 18]])
def test_the_interval_allows_for_images_that_share_their_captions(sizes):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(20), sizes)
    intervals = [
        match_of(rng.normal(size=20)[groups] + rng.normal(size=len(groups)), groups).interval for _ in range(200)
    ]
    assert np.mean([low < 0.5 < high for low, high in intervals]) >= 0.92
