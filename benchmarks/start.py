"""Time `composcope --help` against importing the numerical libraries: python -m benchmarks.start"""

import subprocess
import sys
from functools import partial

from benchmarks.measuring import at_most, seconds

REPEATS = 7
TARGET = 0.4
LIBRARIES = "import numpy, pandas, scipy.stats, sklearn"


def time_python(*arguments: str) -> float:
    return seconds(partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True), REPEATS)


if __name__ == "__main__":
    ours, libraries = time_python("-m", "composcope", "--help"), time_python("-c", LIBRARIES)
    label = f"{ours:.2f} s against {libraries:.2f} s for `{LIBRARIES}`, best of {REPEATS}"
    sys.exit(not at_most(label, ours / libraries, TARGET))
