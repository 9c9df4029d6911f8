"""Time from a changed control to its first new chart, in a real browser: python -m benchmarks.dashboard"""

import statistics
import time

from tests.browsing import browsing, keyed, serving, settle, visit

CHANGES = 5
DRAWN = "JSON.stringify(document.querySelector('.st-key-cosine .js-plotly-plot')?._fullData?.[0].x ?? null)"


def main():
    with serving() as (address, _), browsing() as browser:
        page = visit(browser, f"{address}/Additivity")
        page.get_by_text("Settings").click()
        waits = []
        for seed in range(CHANGES):
            page.get_by_text(f"999 shuffles, seed {seed}").wait_for()
            settle(page)
            before = page.evaluate(DRAWN)
            field = keyed(page, "seed").locator("input")
            field.fill(str(seed + 1))
            start = time.perf_counter()
            field.press("Enter")
            page.wait_for_function(f"before => ![before, 'null'].includes({DRAWN})", arg=before)
            waits.append(time.perf_counter() - start)
    print(f"First new chart after a change of seed: median {statistics.median(waits):.2f} s, worst {max(waits):.2f} s")


if __name__ == "__main__":
    main()
