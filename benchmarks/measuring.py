"""What the benchmarks share: timing, peak memory, reporting and finding the public data."""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

import composcope

MEGABYTE = 1e6
ROOT = Path(__file__).resolve().parents[1]

T = TypeVar("T")


def public_data(name: str) -> Path:
    """Locate a file or folder of the public data, which is not part of the repository."""
    beside_repository = ROOT.parent / "shared" / "data"
    path = Path(os.environ.get("COMPOSCOPE_DATA") or beside_repository) / name
    if not path.exists():
        sys.exit(f"{path} does not exist. Set COMPOSCOPE_DATA to the folder that holds {name}.")
    return path


def lexical_design(rows: int, dimensions: int, columns: int, levels: int) -> tuple[Any, pd.DataFrame]:
    """Generate float32 sums plus noise, and a table of their words. Rows are distinct if there are enough cells."""
    rng, cells = np.random.default_rng(0), levels**columns
    codes = np.unravel_index(rng.choice(cells, rows, replace=rows > cells), (levels,) * columns)
    embeddings = rng.standard_normal((rows, dimensions), dtype=np.float32)
    for code in codes:
        embeddings += rng.standard_normal((levels, dimensions), dtype=np.float32)[code]
    return embeddings, pd.DataFrame({f"slot{i}": [f"w{level}" for level in code] for i, code in enumerate(codes)})


def whole_analysis(*data: object, shuffles: int) -> None:
    """Run an analysis and ask for all its results, which are otherwise computed only on demand."""
    result = composcope.analyze(*data, permutations=shuffles)
    result.to_dict()
    _ = result.residuals


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """Return the shortest wall-clock time of `repeats` runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def in_fresh_process(work: Callable[[], T]) -> tuple[T, int]:
    """Run `work` in a new interpreter, and return its result and peak resident bytes. Linux and macOS only."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work).result(), pool.submit(_peak_bytes).result()


def at_least(label: str, value: float, target: float, unit: str = "times") -> bool:
    return _report(f"{label}: {value:,.1f} {unit} (target: at least {target:,.0f})", is_met=value >= target)


def at_most(label: str, value: float, target: float, unit: str = "times") -> bool:
    return _report(f"{label}: {value:,.2f} {unit} (target: at most {target:,g})", is_met=value <= target)


def _report(line: str, *, is_met: bool) -> bool:
    print("met   " if is_met else "MISSED", line, flush=True)
    return is_met


def _peak_bytes() -> int:
    import resource  # Windows lacks it, and can still run the timings

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
