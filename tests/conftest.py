import os
import shutil
import sys
from pathlib import Path

import pytest
from streamlit import config

from composcope.serving.policy import CLASSROOM_OPTIONS, CLASSROOM_VARIABLE, SECRETS
from tests import browsing

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"


def unavailable(reason):
    """Skip on a developer's machine. In CI, everything must run."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except ModuleNotFoundError as error:
        if error.name == "gensim":
            unavailable("gensim is not installed")
        raise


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


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty folder for autosaved work."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("COMPOSCOPE_HOME", str(folder))
    return folder


@pytest.fixture(autouse=True)
def owners_rights_again():
    """A page that finds itself in a classroom restricts the whole process."""
    environment, options = dict(os.environ), {name: config.get_option(name) for name in CLASSROOM_OPTIONS}
    yield
    for name in (CLASSROOM_VARIABLE, "HF_HUB_OFFLINE", *SECRETS):
        os.environ.pop(name, None)
        os.environ.update({name: environment[name]} if name in environment else {})
    for name, value in options.items():
        if config.get_option(name) != value:
            config.set_option(name, value)
    if constants := sys.modules.get("huggingface_hub.constants"):
        constants.HF_HUB_OFFLINE = os.environ.get("HF_HUB_OFFLINE") == "1"


@pytest.fixture(scope="session")
def chromium():
    if browsing.chromium_path() is None:
        unavailable("Chromium is not on the PATH")


@pytest.fixture(scope="module")
def browser(chromium):
    with browsing.browsing(*browsing.SHORT_LIVED) as running:
        yield running


@pytest.fixture(autouse=True)
def pages_closed(request):
    """An open page goes on polling, and slows the next test."""
    running = request.getfixturevalue("browser") if "browser" in request.fixturenames else None
    before = list(running.contexts) if running else []
    yield
    for context in running.contexts if running else ():
        if context not in before:
            context.close()


@pytest.fixture(scope="session")
def served_home(tmp_path_factory):
    return tmp_path_factory.mktemp("served")


@pytest.fixture(scope="session")
def address(chromium, served_home):
    """One server for all tests, since each new one would load the model and fit the built-in studies again."""
    with browsing.serving(COMPOSCOPE_HOME=str(served_home)) as (found, _):
        yield found


@pytest.fixture(autouse=True)
def nothing_autosaved(request):
    """One test's flags and studies must not reach the next test of the same server."""
    if "served_home" in request.fixturenames:
        shutil.rmtree(request.getfixturevalue("served_home"), ignore_errors=True)


def require_model(name):
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(name, "config.json")
    except Exception as error:
        unavailable(f"the model {name} cannot be downloaded: {type(error).__name__}")
    return name


@pytest.fixture(scope="session")
def minilm():
    return require_model("sentence-transformers/all-MiniLM-L6-v2")


MARKED_BY_FIXTURE = {"chromium": "browser", "minilm": "model", "shared": "public_data"}
NOT_QUICK = {*MARKED_BY_FIXTURE.values(), "slow"}


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    """Mark tests by what they need. Files with a browser start first, so that no worker ends alone with one."""
    for item in items:
        for fixture in MARKED_BY_FIXTURE.keys() & item.fixturenames:
            item.add_marker(MARKED_BY_FIXTURE[fixture])
        if not NOT_QUICK & {marker.name for marker in item.iter_markers()}:
            item.add_marker("quick")
    with_browser = {item.path for item in items if item.get_closest_marker("browser")}
    items.sort(key=lambda item: item.path not in with_browser)
