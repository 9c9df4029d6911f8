"""Studies that are too large: past a limit, or past the memory."""

import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from composcope import InputError, Study, analyze, cli, load
from composcope.errors import OUT_OF_MEMORY
from composcope.serving.jobs import Job
from composcope.study.attributes import as_sparse
from composcope.study.limits import Limits
from tests.ui.helpers import open_page

TABLE = pd.DataFrame({"colour": ["red", "blue"]})


def ones(*shape):
    return np.broadcast_to(np.float32(1), shape)


@pytest.mark.parametrize("call", [analyze, Study])
@pytest.mark.parametrize(
    ("embeddings", "attributes", "limit"),
    [
        (ones(10**12, 2), ones(10**12, 2), "1,000,000"),
        (ones(2, 10**12), ones(2, 2), "16,384"),
        (sparse.coo_array((10**6, 16_000)), ones(10**6, 2), "500,000,000"),
        (ones(2, 2), ones(2, 10**12), "5,000"),
        (ones(2, 2), sparse.coo_array((2, 5_001)), "5,000"),
    ],
    ids=range(5),
)
def test_arrays_get_the_limits_of_files(call, embeddings, attributes, limit):
    with pytest.raises(InputError, match=f"limit is {limit}"):
        call(embeddings, attributes)


def test_tables_get_the_limits_of_files():
    with pytest.raises(InputError, match="1,000,000"):
        analyze(pd.DataFrame(ones(1_000_001, 2)), TABLE)
    with pytest.raises(InputError, match="16,384"):
        analyze(ones(2, 10**12), TABLE)


def test_only_stored_attribute_values_count():
    assert as_sparse(np.eye(10), Limits(values=10)).nnz == 10
    with pytest.raises(InputError, match="11 attribute values"):
        as_sparse(np.eye(11), Limits(values=10))


def exhaust(*_, **__):
    raise MemoryError


def test_python_and_the_command_name_a_remedy(monkeypatch, capsys):
    result = load("known", permutations=0)
    monkeypatch.setattr("composcope.evaluation.evaluation.Diagnosis", exhaust)
    monkeypatch.setattr("composcope.evaluation.run.Run.shuffle", exhaust)
    for call in (lambda: result.residuals, lambda: result.extend(9), lambda: analyze(result.study)):
        with pytest.raises(InputError, match=OUT_OF_MEMORY):
            call()
    monkeypatch.setattr(sys, "argv", ["composcope", "analyze", "known"])
    with pytest.raises(SystemExit, match="2"):
        cli.main()
    assert OUT_OF_MEMORY in capsys.readouterr().err


def test_background_work_names_a_remedy():
    (job := Job(exhaust)).wait(60)
    assert str(job.error) == OUT_OF_MEMORY


def test_a_page_names_a_remedy(monkeypatch):
    monkeypatch.setattr("composcope.ui.page.View.result", exhaust)
    assert "not enough memory" in open_page("Failures", study="known").error[0].value
