"""A list of numbers that stands as the attributes, in the table that also holds the embedding."""

import numpy as np
import pandas as pd
import pytest

from composcope import read_study

RNG = np.random.default_rng(0)
VECTORS, OTHER, FLAGS = RNG.normal(size=(12, 3)), RNG.normal(size=(12, 5)), RNG.integers(2, size=(12, 5))


@pytest.mark.parametrize("writer", ["to_csv", "to_parquet"])
@pytest.mark.parametrize(("labels", "use"), [(FLAGS, None), (FLAGS, "labels"), (OTHER, "labels")])
def test_it_is_never_taken_for_the_embedding(tmp_path, writer, labels, use):
    table = pd.DataFrame({"labels": labels.tolist(), "output": VECTORS.tolist()})
    getattr(table, writer)(tmp_path / "table", index=False)
    study = read_study(tmp_path / "table", use=use)
    np.testing.assert_allclose(study.embeddings, VECTORS)
    np.testing.assert_allclose(study.attributes, labels)
