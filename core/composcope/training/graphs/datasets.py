"""Public graphs, and a simulated one."""

import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from composcope.analysis.arrays import Array
from composcope.datasets.public import PUBLIC, obtain
from composcope.encoders.encode import encode
from composcope.errors import InputError
from composcope.progress import Progress, silent
from composcope.study import Entities
from composcope.training.graphs.graph import Graph, GraphAttributes

AGE_GROUPS = {0: "under 18", 18: "18-24", 25: "25-34", 35: "35-44", 45: "45-49", 50: "50-55", 56: "56+"}
OCCUPATIONS = [
    "other",
    "academic",
    "artist",
    "clerical",
    "student",
    "customer service",
    "health care",
    "executive",
    "farmer",
    "homemaker",
    "school pupil",
    "lawyer",
    "programmer",
    "retired",
    "sales",
    "scientist",
    "self-employed",
    "engineer",
    "craftsman",
    "unemployed",
    "writer",
]
SYNSET_RULE = (
    "A synset such as reform.n.01 is matched to the word it is named after, exactly as spelled. "
    "A word with several synsets gets the mean of their vectors."
)


def _users(graph: Graph, ids: Array, columns: dict[str, Array], provenance: dict[str, str]) -> GraphAttributes:
    """Make an attribute of each value of each column. The additivity test uses only the first two columns."""
    flags = pd.get_dummies(pd.DataFrame(columns), prefix_sep="=", sparse=True, dtype=np.uint8)
    users = Entities(
        flags.sparse.to_coo(),
        ids=ids,
        attribute_names=flags.columns,
        columns=columns,
        name=graph.name,
        provenance=provenance,
    )
    return GraphAttributes.by_id(graph, users, [name for name in flags if name.partition("=")[0] in list(columns)[:2]])


def movielens(key: str, *, download: bool, progress: Progress = silent) -> tuple[Graph, GraphAttributes]:
    path = obtain(key, download=download, progress=progress)
    try:
        with zipfile.ZipFile(path) as archive:
            if key == "ml-1m":
                ratings = pd.read_csv(archive.open("ml-1m/ratings.dat"), sep=":", header=None, usecols=[0, 2, 4])
                users = pd.read_csv(archive.open("ml-1m/users.dat"), sep=":", header=None, usecols=[0, 2, 4, 6])
                ids, gender, age, occupation = (users[column].to_numpy() for column in users)
                occupation = np.array(OCCUPATIONS)[occupation]
            else:
                ratings = pd.read_csv(archive.open("ml-100k/u.data"), sep="\t", header=None, usecols=[0, 1, 2])
                users = pd.read_csv(archive.open("ml-100k/u.user"), sep="|", header=None, keep_default_na=False)
                ids, age, gender, occupation = (users[column].to_numpy() for column in range(4))
    except (zipfile.BadZipFile, KeyError, ValueError, IndexError, OSError) as error:
        raise InputError(f"{path} is not {PUBLIC[key].title}, or is damaged ({error}). Fetch it again.") from error
    user, item, rating = (ratings[column].to_numpy() for column in ratings)
    graph = Graph.of(PUBLIC[key].title, user, rating, item, is_ratings=True)
    ages = np.array(list(AGE_GROUPS.values()))[np.searchsorted(list(AGE_GROUPS), age, side="right") - 1]
    columns = {"gender": gender, "age": ages, "occupation": occupation}
    return graph, _users(graph, ids, columns, {"attributes": PUBLIC[key].terms})


def wn18rr(*, download: bool, progress: Progress = silent) -> Graph:
    """Load all of WN18RR's triples as one graph, since the paper makes its own 90/10 split."""
    folder: Path = obtain("wn18rr", download=download, progress=progress) / "text"
    options = {"sep": "\t", "header": None, "dtype": str, "keep_default_na": False, "quoting": 3}
    table = pd.concat(pd.read_csv(folder / f"{part}.txt", **options) for part in ("train", "valid", "test"))
    return Graph.of("WN18RR", table[0], table[1].to_numpy(object), table[2], is_ratings=False)


def with_word_vectors(graph: Graph, vectors: str, progress: Progress = silent) -> GraphAttributes:
    """Match WordNet's synsets to words, and use each word's vector as its attributes."""
    codes, words = pd.factorize(np.array([name.rsplit(".", 2)[0] for name in graph.entities], dtype=object))
    encoded = encode(f"static:{vectors}", list(words), progress=progress)
    # The encoder would average the parts of a name such as land_reform or well-being, which is not that word's vector.
    has_vector = ~encoded.missing & np.array([word.isalpha() for word in words])
    if not has_vector.any():
        raise InputError(f"{vectors} has a vector for none of WordNet's words. Name English word vectors.")
    entities = Entities(
        encoded.vectors[has_vector],
        ids=words[has_vector],
        attribute_names=[f"word vector {j}" for j in range(encoded.vectors.shape[1])],
        attribute_columns=["word vector"] * encoded.vectors.shape[1],
        name=graph.name,
        provenance={"attributes": Path(vectors).name, "matching": SYNSET_RULE},
    )
    return GraphAttributes(entities, np.where(has_vector, np.cumsum(has_vector) - 1, -1)[codes])


@cache
def simulated_ratings(*, taste: float = 1.0, seed: int = 0) -> tuple[Graph, GraphAttributes]:
    """Simulate users who are more likely to rate, and to like, the items that suit their taste.

    A user's taste is the sum of a vector for each of two attributes, plus noise. A third attribute has no effect. With
    `taste` 0, no attribute has any.
    """
    rng, users, items, width = np.random.default_rng(seed), 600, 150, 6
    levels = {"home": ("city", "town", "village"), "age": ("teen", "young", "middle", "old"), "hand": ("left", "right")}
    drawn = {name: rng.integers(len(values), size=users) for name, values in levels.items()}
    planted = sum(rng.standard_normal((len(levels[name]), width))[drawn[name]] for name in ("home", "age"))
    tastes = 0.6 * taste * planted + rng.standard_normal((users, width))
    liking = tastes @ rng.standard_normal((width, items)) / np.sqrt(width) + rng.normal(0, 0.5, items)
    user, item = np.nonzero(rng.random((users, items)) < 0.6 * expit(1.5 * liking))
    ratings = np.clip(np.round(2.7 + 0.8 * liking[user, item] + rng.normal(0, 0.4, len(user))), 1, 5)
    ids = np.array([f"user {i + 1}" for i in range(users)], dtype=object)
    graph = Graph.of("Simulated ratings", ids[user], ratings, item, is_ratings=True)
    columns = {name: np.array(values)[drawn[name]] for name, values in levels.items()}
    return graph, _users(
        graph, ids, columns, {"attributes": "simulated, so that home and age shape taste, and handedness does not."}
    )
