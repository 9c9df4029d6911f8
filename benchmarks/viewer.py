"""A simulated viewer that speaks the browser's WebSocket protocol, including polling, and draws nothing."""

import asyncio
import time
from contextlib import asynccontextmanager

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.asyncio.client import connect

LONGEST_WAIT = 60
FINISHED = (ForwardMsg.FINISHED_SUCCESSFULLY, ForwardMsg.FINISHED_FRAGMENT_RUN_SUCCESSFULLY)


class Viewer:
    def __init__(self, socket, page, query):
        self.errors, self.values = [], {}
        self._socket, self._page, self._query = socket, page, query
        self._widgets, self._polled = {}, {}
        self._finished, self._endings, self._charts = asyncio.Event(), FINISHED[:1], 0

    async def open(self):
        await self._answer()

    async def change(self, key, **value):
        """Set a widget, and return the seconds until the run that follows has sent its charts and ended."""
        self.values[key] = value
        waited = await self._answer(self._widgets[key][1])
        if "trigger_value" in value:
            del self.values[key]
        return waited

    async def listen(self):
        async for data in self._socket:
            message = ForwardMsg.FromString(data)
            element = message.delta.new_element
            if kind := element.WhichOneof("type"):
                widget = getattr(getattr(element, kind), "id", "")
                self._widgets[widget.rpartition("-")[2]] = widget, message.delta.fragment_id
                self._charts += kind == "plotly_chart"
                if kind == "exception" or (kind == "alert" and element.alert.format == element.alert.ERROR):
                    self.errors.append(str(element))
            if message.HasField("new_session") and not message.metadata.run.fragment_ids:
                self._polled = {}
            if message.HasField("auto_rerun"):
                self._polled[message.auto_rerun.fragment_id] = message.auto_rerun.interval
            # A run without a chart only says that the work is under way.
            if message.HasField("script_finished") and message.script_finished in self._endings and self._charts:
                self._finished.set()

    async def poll(self):
        while True:
            await asyncio.sleep(min(self._polled.values(), default=0.5))
            for fragment in list(self._polled):
                await self._send(fragment, is_poll=True)

    async def _answer(self, fragment=""):
        start = time.perf_counter()
        self._endings, self._charts, self._polled = FINISHED if fragment else FINISHED[:1], 0, {}
        self._finished.clear()
        await self._send(fragment)
        try:
            await asyncio.wait_for(self._finished.wait(), LONGEST_WAIT)
        except TimeoutError:
            self.errors.append(f"{self._page or 'Overview'} drew no chart in {LONGEST_WAIT} s after {self.values}")
        return time.perf_counter() - start

    async def _send(self, fragment, *, is_poll=False):
        message = BackMsg()
        state = message.rerun_script
        state.page_name, state.query_string = self._page, self._query
        state.fragment_id, state.is_auto_rerun = fragment, is_poll
        state.widget_states.widgets.extend(
            WidgetState(id=self._widgets[key][0], **value) for key, value in self.values.items()
        )
        await self._socket.send(message.SerializeToString())


@asynccontextmanager
async def viewing(address, page, query=""):
    stream = f"{address.replace('http', 'ws')}/_stcore/stream"
    async with connect(stream, max_size=None, proxy=None, compression=None, ping_interval=None) as socket:
        viewer = Viewer(socket, page, query)
        tasks = [asyncio.create_task(viewer.listen()), asyncio.create_task(viewer.poll())]
        await viewer.open()
        yield viewer
        for task in tasks:
            task.cancel()
