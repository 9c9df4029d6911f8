"""A real server and a real browser, for tests and benchmarks."""

import functools
import inspect
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Error, Locator, LocatorAssertions, expect, sync_playwright

BROWSER_FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
# A test's page is gone before optimised scripts repay their compiling.
SHORT_LIVED = ["--js-flags=--max-lazy --no-maglev --no-turbofan", "--disable-smooth-scrolling"]
CHROMIUMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")  # the lightest first
STREAMLIT = (sys.executable, "-m", "streamlit", "run", str(Path(__file__).resolve().parents[1] / "app.py"))
PATIENCE_MS = 90_000 if os.environ.get("CI") else 25_000
STILL = """async element => {
    await new Promise(requestAnimationFrame);
    const around = document.getAnimations().filter(animation => animation.effect.target.contains(element));
    await Promise.allSettled(around.map(animation => animation.finished));
}"""
# A click asks for a rerun only after React has drawn it, so the page must also have stopped changing.
QUIET = """() => new Promise(resolve => {
    const app = () => document.querySelector('[data-testid="stApp"]');
    let timer;
    const observer = new MutationObserver(wait);
    function wait() {
        clearTimeout(timer);
        if (app()?.dataset.testScriptState !== "notRunning") return;
        timer = setTimeout(() => requestAnimationFrame(() => { observer.disconnect(); resolve(true); }), 150);
    }
    observer.observe(document.body, {childList: true, subtree: true, attributeFilter: ["data-test-script-state"]});
    wait();
})"""
FRAMES = "async () => { for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame); }"

REDRAW_SECONDS = PATIENCE_MS / 3000


def _waiting_out_duplicates(method):
    """During a rerun, an element that has moved is on the page twice. Playwright fails at once on two matches."""

    @functools.wraps(method)
    def call(*arguments, **options):
        deadline = None
        while True:
            try:
                return method(*arguments, **options)
            except (AssertionError, Error) as error:
                deadline = deadline or time.monotonic() + REDRAW_SECONDS
                if "strict mode violation" not in str(error) or time.monotonic() > deadline:
                    raise
            time.sleep(0.1)

    return call


expect.set_options(timeout=PATIENCE_MS)
for kind in (Locator, LocatorAssertions):
    for name, method in inspect.getmembers(kind, inspect.isfunction):
        if not name.startswith("_"):
            setattr(kind, name, _waiting_out_duplicates(method))


def chromium_path():
    return next(filter(None, map(shutil.which, CHROMIUMS)), None)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(*arguments, command=(sys.executable, "-m", "composcope"), **environment):
    """Yields the address and the process of a fresh server, started outside the checkout."""
    port = free_port()
    start = ["--server.port", str(port)] if command == STREAMLIT else ["app", "--port", str(port)]
    with tempfile.TemporaryDirectory() as folder:
        environment = (
            os.environ | {"STREAMLIT_SERVER_HEADLESS": "true", "COMPOSCOPE_HOME": f"{folder}/home"} | environment
        )
        process = subprocess.Popen([*command, *start, *arguments], env=environment, cwd=folder)
        try:
            address = f"http://127.0.0.1:{port}"
            _await_health(address, process)
            yield address, process
        finally:
            process.kill()
            process.wait()


def _await_health(address, process):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(1800):
        assert process.poll() is None, "the server stopped"
        try:
            direct.open(f"{address}/_stcore/health", timeout=2).close()
            return
        except OSError:
            time.sleep(0.1)
    raise TimeoutError("the server did not answer")


@contextmanager
def browsing(*flags):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=[*BROWSER_FLAGS, *flags])
        yield browser
        browser.close()


def visit(browser, address, *, height=720, scheme="light"):
    """A page in a context of its own, as a separate viewer has."""
    viewport = {"width": 1280, "height": height}
    page = browser.new_context(viewport=viewport, color_scheme=scheme, reduced_motion="reduce").new_page()
    page.set_default_timeout(PATIENCE_MS)
    page.goto(address)
    settle(page)
    return page


def settle(page):
    """Wait until the script has run and the browser has drawn it, and check that it raised nothing."""
    page.locator("h1").wait_for()
    page.wait_for_function(QUIET)
    # Each kind of element loads its code apart, in any order, and the styles and the history rule are elements too.
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
    assert page.get_by_test_id("stException").all_inner_texts() == []


def go_to(page, name):
    page.get_by_test_id("stSidebar").get_by_role("link", name=name).click()
    expect(page).to_have_title(f"{name} · Composcope")
    settle(page)


def keyed(page, key):
    return page.locator(f'[class*="st-key-{key}"]').first


def open_list(page, box):
    """A scroll closes the list. A click on a box that is out of view scrolls, and so does an expander as it opens."""
    box.evaluate(STILL)
    box.evaluate("box => box.scrollIntoView({block: 'center', behavior: 'instant'})")
    page.evaluate(FRAMES)  # the scroll's event comes with the next frame
    box.click()


def pick(page, box, option, *, exact=True):
    """`box` is a select box's key, or its combobox."""
    open_list(page, keyed(page, box).get_by_role("combobox") if isinstance(box, str) else box)
    page.get_by_role("option", name=option, exact=exact).click()
    settle(page)


def traces(page, key):
    """The data of a chart, as Plotly has drawn it."""
    found = f"document.querySelector('[class*=st-key-{key}] .js-plotly-plot')?._fullData"
    fields = "t => ({name: t.name, x: Array.from(t.x || []), y: Array.from(t.y || [])})"
    return page.wait_for_function(f"{found}?.length && {found}.map({fields})").json_value()


def click_row(page, key, row):
    """Tables are drawn on a canvas, 35 pixels a row."""
    grid = keyed(page, key).locator("canvas").first
    grid.scroll_into_view_if_needed()
    box = grid.bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 33 * row + 50)
    page.evaluate(FRAMES)
    page.mouse.click(box["x"] + 100, box["y"] + 33 * row + 50, delay=60)
    settle(page)


def upload(page, key, path):
    keyed(page, f"{key}_file").locator("input[type=file]").set_input_files(path)
    name = Path(path[0] if isinstance(path, list) else path).name
    page.locator('[data-testid="stMarkdown"] strong').filter(has_text=name).first.wait_for()
    settle(page)
