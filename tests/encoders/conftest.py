import pytest

from tests.encoders.tiny import save_pipeline, save_tiny


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPOSCOPE_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Folders of small models with random weights, by architecture."""
    root = tmp_path_factory.mktemp("models")
    folders = {kind: save_tiny(kind, root / kind) for kind in ("bert", "llama", "t5", "bart", "roberta")}
    return folders | {"pipeline": save_pipeline(folders["t5"], root / "pipeline")}


@pytest.fixture
def glove(tmp_path):
    path = tmp_path / "glove.txt"
    path.write_text("red 1.0 0.0 0.5\ncat 0.0 1.0 0.5\ndog 0.5 2.0 1.5\nNew_York 4.0 4.0 4.0\nblue 3.0 0.5 1.0\n")
    return f"static:{path}"
