"""Thirty viewers, each changing a control every five seconds: python -m benchmarks.classroom

Viewers speak the browser's own protocol on loopback, polling included, since thirty browsers would use up the cores
that are being measured. An answer is a whole run of the page, from the change until its last chart is sent.
"""

import asyncio
import sys
import time

import numpy as np
import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect

from benchmarks.measuring import MEGABYTE, at_most
from tests.browsing import serving

VIEWERS, SECONDS, PAUSE = 30, 120, 5.0
PAGES = ("", "Linearity", "Additivity", "Failures")
CONTROLS = {
    "centre": ("bool_value", (False, True)),
    "unit_length": ("bool_value", (False, True)),
    "k": ("double_value", (1, 5, 10)),
    "study_picker": ("string_value", ("Requests", "Known answer")),
}


class Viewer:
    def __init__(self, socket, page):
        self.socket, self.page = socket, page
        self.ids, self.values, self.errors, self.polled = {}, {}, [], {}
        self.finished = asyncio.Event()

    async def listen(self):
        async for data in self.socket:
            message = ForwardMsg.FromString(data)
            element = message.delta.new_element
            if kind := element.WhichOneof("type"):
                widget = getattr(getattr(element, kind), "id", "")
                self.ids[widget.rpartition("-")[2]] = widget
                if kind == "exception" or (kind == "alert" and element.alert.format == element.alert.ERROR):
                    self.errors.append(str(element))
            if message.HasField("new_session") and not message.metadata.run.fragment_ids:
                self.polled = {}
            if message.HasField("auto_rerun"):
                self.polled[message.auto_rerun.fragment_id] = message.auto_rerun.interval
            if message.HasField("script_finished") and message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
                self.finished.set()

    async def poll(self):
        while True:
            await asyncio.sleep(min(self.polled.values(), default=0.5))
            for fragment in list(self.polled) if self.finished.is_set() else ():
                await self.send(fragment)

    async def send(self, fragment=""):
        message = BackMsg()
        state = message.rerun_script
        state.page_name, state.fragment_id, state.is_auto_rerun = self.page, fragment, bool(fragment)
        for key, value in self.values.items():
            state.widget_states.widgets.add(id=self.ids[key], **{CONTROLS[key][0]: value})
        await self.socket.send(message.SerializeToString())

    async def answer(self):
        start = time.perf_counter()
        self.finished.clear()
        await self.send()
        await asyncio.wait_for(self.finished.wait(), 40)
        return time.perf_counter() - start


async def attend(address, number, seconds):
    rng = np.random.default_rng(number)
    await asyncio.sleep(PAUSE * number / VIEWERS)
    async with connect(
        f"{address.replace('http', 'ws')}/_stcore/stream", max_size=None, proxy=None, compression=None
    ) as socket:
        viewer = Viewer(socket, PAGES[number % len(PAGES)])
        tasks = [asyncio.create_task(viewer.listen()), asyncio.create_task(viewer.poll())]
        waits, end = [await viewer.answer()], time.monotonic() + seconds
        while time.monotonic() < end:
            await asyncio.sleep(max(0, PAUSE - waits[-1]))
            key = rng.choice(list(CONTROLS))
            options = [value for value in CONTROLS[key][1] if value != viewer.values.get(key)]
            viewer.values[key] = options[rng.integers(len(options))]
            waits.append(await viewer.answer())
        for task in tasks:
            task.cancel()
    return waits[1:], viewer.errors


async def measure(address, server, seconds):
    for number in range(len(PAGES)):  # the teacher opens each page once before the class arrives
        await attend(address, number, 0)
    class_at_work = asyncio.gather(*(attend(address, number, seconds) for number in range(VIEWERS)))
    memory = []
    while not class_at_work.done():
        memory.append(server.memory_info().rss / MEGABYTE)
        await asyncio.sleep(1)
    return await class_at_work, np.array(memory)


def main(seconds):
    with serving("--classroom", "--address", "127.0.0.1") as (address, process):
        viewers, memory = asyncio.run(measure(address, psutil.Process(process.pid), seconds))
    waits, errors = [wait for each, _ in viewers for wait in each], [error for _, each in viewers for error in each]
    quarters = ", ".join(f"{part.mean():,.0f}" for part in np.array_split(memory, 4))
    print(
        f"{len(waits):,} changes; median {np.median(waits):.2f} s, worst {max(waits):.2f} s; MB by quarter: {quarters}"
    )
    print(*errors[:3], sep="\n")
    return all(
        [
            at_most("Errors", len(errors), 0, "errors"),
            at_most("95th-percentile answer", np.quantile(waits, 0.95), 2, "s"),
            at_most("Peak memory", memory.max(), 2000, "MB"),
        ]
    )


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else SECONDS))
