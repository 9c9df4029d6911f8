"""Measure the waits that users feel: python -m benchmarks.waits [words|against|verdict]"""

import os
import sys
import tempfile
import time
from functools import partial

import numpy as np

import composcope
from benchmarks.measuring import MEGABYTE, at_most, in_fresh_process, seconds
from composcope.encoders.vocabulary import stored_vocabulary

ADJECTIVES = "red, white, black, hot, cold, big, old, new, wet, dark, blue, green"
NOUNS = "dog, tape, lie, sheep, house, cup, car, market, shirt, wall, soup, box"
TYPING_SECONDS = 15
WITHOUT_EARLY_LOADING = "import composcope.serving.analyses as a; a.load_default_model = lambda: None; "


def _analyse_words(cache: str) -> None:
    """Analyse 25,000 texts of 5 to 20 words, whose frequencies follow Zipf's law."""
    os.environ["COMPOSCOPE_CACHE"] = cache
    rng, words = np.random.default_rng(0), np.array(stored_vocabulary()[0])
    chances = 1 / np.arange(1, len(words) + 1)
    drawn = rng.choice(len(words), (25_000, 20), p=chances / chances.sum())
    result = composcope.analyze(
        [" ".join(words[row[: rng.integers(5, 21)]]) for row in drawn], parts="words", permutations=19
    )
    _ = result.to_dict(), result.residuals


def words() -> bool:
    with tempfile.TemporaryDirectory() as cache:
        first, again = (in_fresh_process(partial(_analyse_words, cache))[1] / MEGABYTE for _ in range(2))
    met = at_most("25,000 texts with their words as parts, with the model", first, 1000, "MB")
    return at_most("The same from cached vectors", again, 1000, "MB") and met


def against() -> bool:
    study, rng = composcope.load("requests", permutations=0).study, np.random.default_rng(0)
    skewed = 1 / np.arange(1, 51)
    columns = {
        "number": rng.normal(size=len(study)),
        "even": [f"c{each}" for each in rng.integers(50, size=len(study))],
        "skewed": [f"c{each}" for each in rng.choice(50, len(study), p=skewed / skewed.sum())],
    }
    result = composcope.analyze(study.replace(columns=columns), permutations=0)
    _ = result.surprise
    times = {name: seconds(partial(result.against, name)) for name in columns}
    print("Requests against a column:", ", ".join(f"{name} {taken:.2f} s" for name, taken in times.items()))
    met = [at_most(f"50 {name} categories", times[name] / times["number"], 10) for name in ("even", "skewed")]
    return all(met)


def _to_the_verdict(*, loads_early: bool) -> float:
    """Time a design of 144 phrases on a fresh server, from Run the experiment to the verdict on Overview."""
    from tests.browsing import browsing, serving, visit
    from tests.ui.helpers import open_tab, write

    command = (
        sys.executable,
        "-c",
        WITHOUT_EARLY_LOADING * (not loads_early) + "from composcope.cli import main; main()",
    )
    with (
        tempfile.TemporaryDirectory() as cache,
        serving(command=command, COMPOSCOPE_CACHE=cache) as (address, _),
        browsing() as browser,
    ):
        page = visit(browser, f"{address}/Data")
        form = open_tab(page, "Design an experiment")
        for label, typed in {"Template": "{adj} {noun}", "Words for adj": ADJECTIVES, "Words for noun": NOUNS}.items():
            write(page, form, label, typed)
            time.sleep(TYPING_SECONDS / 3)
        form.get_by_role("button", name="Run the experiment").click()
        start = time.perf_counter()
        form.get_by_role("link", name="The verdict").click(timeout=120_000)
        page.locator(".verdict").wait_for()
        return time.perf_counter() - start


def verdict() -> bool:
    typed, cold = (_to_the_verdict(loads_early=each) for each in (True, False))
    print(f"From Run the experiment to the verdict: {typed:.1f} s, and {cold:.1f} s without early loading")
    return at_most("The wait", typed / cold, 0.5)


if __name__ == "__main__":
    parts = {"words": words, "against": against, "verdict": verdict}
    results = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(not all(results))
