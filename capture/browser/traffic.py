"""The requests that carry the question. They tell of a cut or refused reply that the page hides."""

import re
from dataclasses import dataclass
from urllib.parse import unquote_plus, urlsplit

from playwright.async_api import Page, Request, Response, WebSocket

from ...queries.outcomes import Outcome
from ..api.errors import retry_after_seconds
from ..reply import Reading
from ..trouble import SHORT_REPLY, failure_in_status

TELLING_LETTERS = 80  # enough to know the question by, where a site sends only its start


def _letters(text: str) -> str:
    """The same for a text and for its JSON or URL encoding."""
    text = re.sub(r"\\+u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), unquote_plus(text))
    return "".join(filter(str.isalnum, re.sub(r"\\+[nrt]", "", text)))


@dataclass
class Exchange:
    status: int | None = None
    error: str | None = None
    is_open: bool = True


class Traffic:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._wanted = ""
        self._exchanges: dict[Request, Exchange] = {}
        self._under_way: set[Request] = set()  # whatever they carry
        self._sockets: list[WebSocket] = []
        self.page_status = 200
        self.retry_after_seconds: float | None = None
        page.on("websocket", lambda socket: self._sockets.append(socket))
        page.on("request", self._started)
        page.on("response", self._answered)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._ended)

    def watch(self, question: str) -> None:
        self._wanted = _letters(question)[:TELLING_LETTERS]
        self._exchanges = {}

    def _started(self, request: Request) -> None:
        self._under_way.add(request)
        if self._wanted and request.resource_type in ("fetch", "xhr", "eventsource", "document"):
            body = (request.post_data_buffer or b"").decode(errors="replace")
            if self._wanted in _letters(f"{urlsplit(request.url).query} {body}"):
                self._exchanges[request] = Exchange()

    def _answered(self, response: Response) -> None:
        request = response.request
        if request.is_navigation_request() and request.frame is self._page.main_frame:
            self.page_status = response.status
        if request in self._exchanges:
            self._exchanges[request].status = response.status
        if response.status == 429:
            self.retry_after_seconds = retry_after_seconds(response.headers)

    def _ended(self, request: Request) -> None:
        self._under_way.discard(request)
        if exchange := self._exchanges.get(request):
            exchange.is_open = False
            # Pages abort their own stream once they have read its last event.
            exchange.error = None if request.failure == "net::ERR_ABORTED" else request.failure
            if (
                exchange.status is None
                and urlsplit(request.url).hostname != urlsplit(self._page.url).hostname
            ):
                del self._exchanges[request]  # such as a tracker that the network filters out

    @property
    def is_open(self) -> bool:
        return any(each.is_open and (each.status or 0) < 400 for each in self._exchanges.values())

    @property
    def is_silent(self) -> bool:
        """Whether nothing can reach the page from outside its own scripts."""
        is_alone = len(self._page.frames) == 1 and not self._page.workers
        return is_alone and not self._under_way and all(socket.is_closed() for socket in self._sockets)

    def failure(self, reply: str) -> Reading | None:
        exchanges = list(self._exchanges.values())
        if not exchanges or self.is_open:
            return None
        if cut := next((each for each in exchanges if each.error and each.status == 200), None):
            outcome = Outcome.TRUNCATED if reply else Outcome.ERROR
            return Reading(outcome, detail=f"The connection broke during the reply: {cut.error}")
        if len(reply) > SHORT_REPLY or any(
            not each.error and (each.status or 400) < 400 for each in exchanges
        ):
            return None
        last = exchanges[-1]
        if last.error and not last.status:
            return Reading(Outcome.ERROR, detail=f"The question did not reach the engine: {last.error}")
        return failure_in_status(last.status or 0)
