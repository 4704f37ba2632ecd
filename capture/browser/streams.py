"""The stream or socket that brings the reply, and how it ended. A page often hides that it was cut."""

import asyncio
import base64
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import CDPSession, Error, Page, WebSocket

from ...queries.outcomes import Outcome
from ..parsing.endings import FRAMED, Ending, ending_of
from ..reply import Reading

ORDERLY_CLOSES = (1000, 1005)  # a WebSocket's codes for "finished" and for "no reason given"
# Some pages send the whole reply anew with each word. Only a stream's start and end tell how it ended.
KEPT_START, KEPT_END = 20_000, 500_000  # bytes; a last event can repeat the reply with all its sources
Event = dict[str, Any]


@dataclass(eq=False)
class Stream:
    socket_url: str | None = None
    is_standing: bool = False  # a socket that was open before the question, and is meant to stay so
    path: str | None = None  # of a response
    is_event_source: bool = False
    content: bytes = b""  # since the question was sent
    is_legible: bool = True  # False if the browser no longer had its start
    size: int = 0
    credited: int = 0  # its size when the reply last changed
    is_open: bool = True
    error: str | None = None

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace") if self.is_legible else ""

    def add_event(self, event: str | bytes) -> None:
        line = (event.encode(errors="replace") if isinstance(event, str) else event).replace(b"\n", b" ")
        self.add(line + b"\n", len(line))

    def add(self, data: bytes, size: int) -> None:
        self.size += size
        self.content += data
        if len(self.content) > 2 * KEPT_END:
            self.content = self.content[:KEPT_START] + b"\n" + self.content[-KEPT_END:]


class Streams:
    def __init__(self, page: Page, endings: Counter[Ending]) -> None:
        """`endings` counts how the engine's earlier replies ended."""
        self._endings = endings
        self._sockets: list[Stream] = []
        self._responses: dict[str, Stream] = {}
        self._fetching: list[asyncio.Task[None]] = []
        self._carrier: Stream | None = None
        self._reply = ""
        self._close_codes: dict[str, int] = {}
        page.on("websocket", self._opened)

    async def listen(self, devtools: CDPSession) -> None:
        """From here on, what arrives may be the reply. Playwright gives no body of a broken response."""
        for socket in self._sockets:
            socket.is_standing, socket.content, socket.size = True, b"", 0
        devtools.on("Network.responseReceived", lambda event: self._began(devtools, event))
        devtools.on("Network.dataReceived", self._received)
        devtools.on("Network.eventSourceMessageReceived", self._received_event)
        devtools.on("Network.loadingFinished", self._ended)
        devtools.on("Network.loadingFailed", self._ended)
        await devtools.send("Network.enable")

    def _opened(self, socket: WebSocket) -> None:
        stream = Stream(socket_url=socket.url)
        self._sockets.append(stream)
        socket.on("framereceived", lambda frame: stream.add_event(frame))
        socket.on("close", lambda _: setattr(stream, "is_open", False))

    def _began(self, devtools: CDPSession, event: Event) -> None:
        if event["type"] in ("Fetch", "XHR", "EventSource") and event["response"]["status"] == 200:
            path = urlsplit(event["response"]["url"]).path
            stream = Stream(path=path, is_event_source=event["type"] == "EventSource")
            self._responses[event["requestId"]] = stream
            if not stream.is_event_source:
                self._fetching.append(asyncio.create_task(_fetch_start(devtools, event["requestId"], stream)))

    def _received(self, event: Event) -> None:
        if (stream := self._responses.get(event["requestId"])) and not stream.is_event_source:
            stream.add(base64.b64decode(event.get("data", "")), event["dataLength"])

    def _received_event(self, event: Event) -> None:
        if stream := self._responses.get(event["requestId"]):
            if event["eventName"] != "message":
                stream.add_event(f"event: {event['eventName']}")
            stream.add_event(f"data: {event['data']}")

    def _ended(self, event: Event) -> None:
        if stream := self._responses.get(event["requestId"]):
            stream.is_open = False
            # Pages cancel their own stream once they have read its last event.
            stream.error = None if event.get("canceled") else event.get("errorText")

    async def follow(self, reply: str, close_codes: dict[str, int]) -> None:
        """Called at each look. The reply's carrier is the stream that last made it change."""
        self._close_codes = close_codes
        while self._fetching:
            await self._fetching.pop()
        if reply == self._reply:
            return
        self._reply = reply
        streams = [*self._sockets, *self._responses.values()]
        # A tracker's short receipt is no carrier, though it may come while the page is still typing.
        active = [
            stream
            for stream in streams
            if stream.size > stream.credited and (_has_events(stream) or stream.size >= len(reply) / 2)
        ]
        self._carrier = max(active, key=lambda stream: stream.size, default=self._carrier)
        for stream in streams:
            stream.credited = stream.size

    @property
    def ending(self) -> Ending | None:
        """None where no one stream tells, as on a page that polls and gets the end in a later response."""
        if not (self._carrier and self._carrier.text):
            return None
        polls = sum(stream.path == self._carrier.path for stream in self._responses.values())
        return ending_of(self._carrier.text) if polls <= 1 else None

    def failure(self, *, is_done: bool) -> Reading | None:
        """`is_done` is whether the page shows its own mark of the end."""
        if not (cause := self._carrier and self._cause(self._carrier, is_done)):
            return None
        outcome = Outcome.TRUNCATED if self._reply else Outcome.ERROR
        return Reading(outcome, detail=f"The reply broke off: {cause}.")

    def _cause(self, carrier: Stream, is_done: bool) -> str | None:
        ending = self.ending
        if ending is Ending.ERROR:
            return "its stream ended in an error"
        if carrier.is_open or ending is Ending.MARKED:
            return None
        if carrier.error:
            return f"the connection broke ({carrier.error})"
        if carrier.socket_url:
            code = self._close_codes.get(carrier.socket_url)
            if carrier.is_standing if code is None else code not in ORDERLY_CLOSES:
                return "its WebSocket was cut"
        is_usually_marked = self._endings[Ending.MARKED] > self._endings[Ending.UNMARKED]
        if ending is Ending.OVERDUE or (ending and is_usually_marked and not is_done):
            return "its stream closed without the event that marks the end"
        return None


def _has_events(stream: Stream) -> bool:
    if stream.socket_url or stream.is_event_source:
        return True
    return bool(FRAMED.match(stream.text)) and "\n" in stream.text


async def _fetch_start(devtools: CDPSession, request: str, stream: Stream) -> None:
    """Asks for what has come so far, and for the rest as it comes."""
    with suppress(Error):
        start = await devtools.send("Network.streamResourceContent", {"requestId": request})
        stream.content = base64.b64decode(start["bufferedData"]) + stream.content
        return
    try:  # it has ended already
        whole = await devtools.send("Network.getResponseBody", {"requestId": request})
    except Error:
        stream.is_legible = False
    else:
        body = whole["body"]
        stream.content = base64.b64decode(body) if whole["base64Encoded"] else body.encode(errors="replace")
