"""Make small example files that show the expected layout and can be uploaded unchanged."""

from itertools import product

import numpy as np
import pandas as pd

COLOURS, THINGS = ("red", "green", "blue", "black"), ("cup", "hat", "car", "door", "boat", "lamp")


def templates() -> dict[str, bytes]:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(product(COLOURS, THINGS), columns=["colour", "thing"])
    table.insert(0, "id", table["colour"] + "_" + table["thing"])
    table.insert(1, "text", "I found a " + table["colour"] + " " + table["thing"] + ".")
    parts = pd.get_dummies(table[["colour", "thing"]]).to_numpy(float)
    vectors = (parts @ rng.standard_normal((parts.shape[1], 4)) + rng.normal(0, 0.2, (len(parts), 4))).round(3)
    tables = {
        "vectors.csv": table[["id"]].join(pd.DataFrame(vectors).add_prefix("d")),
        "attributes.csv": table,
        "all-in-one.csv": table.assign(embedding=vectors.tolist()),
    }
    return {name: each.to_csv(index=False).encode() for name, each in tables.items()}
