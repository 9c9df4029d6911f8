"""Uses the package installed in the virtual environment named on the command line. .ci/installed runs this."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect

from composcope.readers.templates import templates
from tests.browsing import SHORT_LIVED, browsing, go_to, serving, traces, visit


def main(environment):
    installed = {path.name for path in next(environment.glob("lib/*/site-packages")).iterdir()}
    assert "composcope" in installed
    assert not installed & {"core", "pages", "data", "assets", "app.py", "torch"}

    command = str(environment / "bin" / "composcope")
    with tempfile.TemporaryDirectory() as folder:
        for name, content in templates().items():
            Path(folder, name).write_bytes(content)
        arguments = [command, "analyze", "vectors.csv", "attributes.csv", "--json"]
        printed = subprocess.run(arguments, cwd=folder, check=True, capture_output=True).stdout
    assert json.loads(printed)["additivity"]["cosine"]["p_value"] < 0.01

    with serving(command=[command]) as (address, _), browsing(*SHORT_LIVED) as browser:
        page = visit(browser, address)
        assert traces(page, "correlations")[0]["y"][0] > 0.9
        expect(page.get_by_text("they need PyTorch")).to_be_visible()
        expect(page.get_by_text("they need gensim")).to_have_count(int("gensim" not in installed))
        go_to(page, "Failures")
    print("The installed package works.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
