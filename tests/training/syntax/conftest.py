import pytest

from composcope.training.syntax import small


@pytest.fixture(scope="package", autouse=True)
def short_search():
    """Every run fits five small models, and their search for settings would take most of the tests' time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(small, "SHRINKAGES", (0.03,))
        patch.setattr(small, "ROUNDS", 1)
        yield
