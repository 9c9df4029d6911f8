"""How long `composcope --help` takes, against the release: python -m benchmarks.start"""

import subprocess
import sys
from functools import partial

from benchmarks.measuring import RELEASE, at_most, released, seconds

REPEATS = 7
TARGET = 0.4

if __name__ == "__main__":
    show_help = partial(subprocess.run, [sys.executable, "-m", "composcope", "--help"], check=True, capture_output=True)
    with released() as environment:
        before, now = seconds(partial(show_help, env=environment), REPEATS), seconds(show_help, REPEATS)
    sys.exit(not at_most(f"{now:.2f} s against {before:.2f} s at {RELEASE}, best of {REPEATS}", now / before, TARGET))
