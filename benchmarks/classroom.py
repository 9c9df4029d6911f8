"""Thirty viewers, each changing a control every five seconds: python -m benchmarks.classroom [--load NAME]

The viewers are not browsers, since thirty of those would use up the cores that are being measured. Each load gets a
fresh server on loopback.
"""

import argparse
import asyncio
import sys
import time
from itertools import count

import numpy as np
import psutil

from benchmarks.measuring import MEGABYTE, at_most
from benchmarks.viewer import viewing
from composcope.lessons import adding, idioms, interactions, noise, offset, order
from composcope.lessons.script import scripts
from composcope.ui.shell.studies import KNOBS
from tests.browsing import serving

VIEWERS, PAUSE = 30, 5.0
PAGES = ("", "Linearity", "Additivity", "Failures")


def widget_values(field, values):
    return [{field: {"data": list(value)} if "array" in field else value} for value in values]


def slider(values):
    return widget_values("double_array_value", ([value] for value in values))


SETTINGS = {
    "centre": widget_values("bool_value", (False, True)),
    "unit_length": widget_values("bool_value", (False, True)),
    "k": widget_values("double_value", (1, 5, 10)),
    "study_picker": widget_values("string_value", ("Requests", "Known answer")),
}
SLIDERS = {name: slider(np.arange(0, knob[1], 0.01).round(2)) for name, knob in KNOBS.items()}
LESSONS = (
    {"lesson1_control": widget_values("string_array_value", zip(adding.PARTS, adding.PARTS[::-1][1:], strict=False))},
    {"lesson2_add_1": [{"trigger_value": True}], "lesson2_add_10": [{"trigger_value": True}]},
    {"lesson3_control": slider(range(1, noise.MAX_DIMENSIONS + 1))},
    {"lesson4_control": slider(np.arange(0, offset.MAX_OFFSET, 0.25))},
    {"lesson5_control": widget_values("string_value", idioms.TARGETS.values())},
    {"lesson6_control": widget_values("string_value", order.CHANGES.values())},
    {"lesson7_control": widget_values("string_array_value", ([f"{each:g}"] for each in interactions.STRENGTHS))},
)
# For each viewer in turn: the page, its link's query, and the controls with the values to choose from.
LOADS = {
    "lessons": [("Classroom", f"lesson={number}", controls) for number, controls in enumerate(LESSONS, 1)],
    "settings": [(page, "", SETTINGS) for page in PAGES],
    "sliders": [(page, "study=known", SLIDERS) for page in PAGES],
    "seeds": [(page, "", {"seed": widget_values("double_value", range(1, 10_000))}) for page in PAGES],
}


async def attend(address, load, number, seconds):
    """Act as one viewer for some seconds. Return how long each change took, and any errors."""
    page, query, controls = load[number % len(load)]
    rng, waits = np.random.default_rng(number), []
    await asyncio.sleep(PAUSE * number / VIEWERS)
    async with viewing(address, page, query) as viewer:
        if page == "Classroom":
            lesson = number % len(load) + 1
            await viewer.change(f"lesson{lesson}_choice", string_value=next(iter(scripts()[lesson].options.values())))
        start = time.monotonic()
        for turn in count(1):
            if max(turn * PAUSE, time.monotonic() - start) > seconds:
                break
            await asyncio.sleep(start + turn * PAUSE - time.monotonic())
            key = rng.choice(list(controls))
            options = [value for value in controls[key] if value != viewer.values.get(key)]
            waits.append(await viewer.change(key, **options[rng.integers(len(options))]))
    return waits, viewer.errors


async def watch_class(address, server, load, seconds):
    """Run a class against the server. Return each viewer's waits and errors, the memory samples and the CPU time."""
    processes = [server, *server.children(recursive=True)]

    def processor_time():
        return sum(sum(each.cpu_times()[:2]) for each in processes)

    for number in range(len(load)):  # the teacher opens each page once before the class arrives
        await attend(address, load, number, 0)
    before = processor_time()
    class_at_work = asyncio.gather(*(attend(address, load, number, seconds) for number in range(VIEWERS)))
    memory = []
    while not class_at_work.done():
        memory.append(sum(each.memory_info().rss for each in processes) / MEGABYTE)
        await asyncio.sleep(1)
    return await class_at_work, np.array(memory), processor_time() - before


def measure(name, seconds):
    with serving("--classroom", "--address", "127.0.0.1") as (address, process):
        viewers, memory, busy = asyncio.run(watch_class(address, psutil.Process(process.pid), LOADS[name], seconds))
        process.terminate()
        process.wait(30)
    waits, errors = [wait for each, _ in viewers for wait in each], [error for _, each in viewers for error in each]
    quarters = ", ".join(f"{part.mean():,.0f}" for part in np.array_split(memory, 4))
    print(
        f"{name}: {len(waits):,} changes, {1000 * busy / len(waits):.0f} ms of processor time each; "
        f"median {np.median(waits):.2f} s, worst {max(waits):.2f} s; MB by quarter: {quarters}",
        *errors[:3],
        sep="\n",
    )
    return all(
        [
            at_most("Errors", len(errors), 0, "errors"),
            at_most("95th-percentile answer", np.quantile(waits, 0.95), 2, "s"),
            at_most("Peak memory", memory.max(), 2000, "MB"),
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load", choices=LOADS, action="append", help="by default, each in turn")
    parser.add_argument("--seconds", type=int, default=120)
    options = parser.parse_args()
    met = [measure(name, options.seconds) for name in options.load or LOADS]
    sys.exit(not all(met))
