"""Filling in a form, and the files to fill it with."""

import pandas as pd

from composcope.training.graphs.datasets import simulated_ratings
from tests.browsing import keyed, settle


def enter(page, key, value):
    keyed(page, key).locator("input").fill(value)
    page.keyboard.press("Enter")
    settle(page)


def survey(folder):
    """The simulated graph as pandas saves it: a row index, then numbered participants, who are not in order."""
    graph, users = simulated_ratings()
    heads, ratings, tails = graph.triples.T
    table = pd.DataFrame({"participant": heads + 1, "film": tails - graph.users + 1, "rating": ratings + 1})
    table.to_csv(folder / "ratings.csv")
    people = pd.DataFrame({"participant": range(1, graph.users + 1), **users.entities.columns})
    people.sample(frac=1, random_state=0).reset_index(drop=True).to_csv(folder / "people.csv")
    return folder / "ratings.csv", folder / "people.csv"
