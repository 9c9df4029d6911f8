import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"


def unavailable(reason):
    """Skip on a developer's machine. In CI, everything must run."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        unavailable("the folder ../shared, with the public data, is missing")
    return SHARED


@pytest.fixture(scope="session")
def sgd_files(shared):
    folder = shared / "data" / "sgd-minilm"
    return folder / "embeddings.npy", folder / "sentences.csv"


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COMPOSCOPE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
