"""Asking an API. Each call is one attempt; waiting and asking again are the wave's business."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from urllib.parse import quote, urlsplit

import httpx

from ...queries.outcomes import Outcome
from ..private import secret, secrets_file
from ..reply import Capture, Reading
from .errors import is_final, may_retry, refusal, retry_after_seconds
from .requests import Api, Dialect, Json, request

MOST_BYTES = 20_000_000  # real replies, with their search results, are far below 1 MB
MOST_PARTS = 5  # of a reply that pauses; each is paid for, so one that never ends must be given up
SHORTEST_SECRET = 8  # local servers take keys such as "none", which are also words in their answers


class ApiClient:
    def __init__(self, api: Api, timeout_seconds: float) -> None:
        self._api, self._timeout_seconds = api, timeout_seconds

    @asynccontextmanager
    async def visit(self) -> AsyncIterator["_Visit"]:
        local = urlsplit(self._api.base_url).hostname in ("localhost", "127.0.0.1", "::1")
        # Redirects are not followed, as they could carry the key to another host.
        async with httpx.AsyncClient(timeout=None, trust_env=not local, follow_redirects=False) as http:
            yield _Visit(self._api, self._timeout_seconds, http)


class _Visit:
    def __init__(self, api: Api, timeout_seconds: float, http: httpx.AsyncClient) -> None:
        self._api, self._timeout_seconds, self._http = api, timeout_seconds, http
        self._key = secret(api.key_variable) if api.key_variable else ""

    async def ask(self, question: str, system: str | None = None) -> Capture:
        if (name := self._api.key_variable) and not re.fullmatch(r"[!-~]+", self._key):
            problem = "holds a space or an odd character" if self._key else "is not set"
            detail = f"{name} {problem}; set it in the environment or in {secrets_file().name}"
            return Capture(failure=Reading(Outcome.LOGIN_REQUIRED, detail=detail), final=True)
        system = (self._api.system if system is None else system) or None
        try:
            async with asyncio.timeout(self._timeout_seconds):
                capture = await self._converse(*request(self._api, question, system))
        except TimeoutError:
            detail = f"no whole reply within {self._timeout_seconds:g} s"
            capture = Capture(failure=Reading(Outcome.TIMED_OUT, detail=detail))
        except Exception as error:  # httpx lets some errors of TLS and of host names through as they are
            detail = self._hidden(f"{self._api.base_url}: {type(error).__name__} {error}".strip())
            capture = Capture(failure=Reading(Outcome.ERROR, detail=detail))
        return replace(capture, sent=question, system_sent=system)

    async def _converse(self, url: str, body: Json) -> Capture:
        """Anthropic may pause a long reply, and goes on when it is sent what it has written so far."""
        replies: list[str] = []
        while len(replies) < MOST_PARTS:
            response, text = await self._post(url, body)
            if not response.is_success:
                status, headers = response.status_code, response.headers
                return Capture(
                    evidence=text,
                    failure=refusal(status, text),
                    retry_after_seconds=retry_after_seconds(headers, text),
                    retry=may_retry(status, headers),
                    final=is_final(status, text),
                )
            replies.append(text)
            if self._api.dialect is not Dialect.ANTHROPIC or (written := _paused(text)) is None:
                break
            body["messages"].append({"role": "assistant", "content": written})
        return Capture(evidence=replies[0] if len(replies) == 1 else f"[{','.join(replies)}]")

    async def _post(self, url: str, body: Json) -> tuple[httpx.Response, str]:
        headers = {"Content-Type": "application/json"} | self._api.headers
        if self._key:
            header = self._api.key_header
            headers |= {header: self._key} if header else {"Authorization": f"Bearer {self._key}"}
        content = json.dumps(body)  # as ASCII, since a paused reply can hold half of an emoji
        received = bytearray()
        async with self._http.stream("POST", url, content=content, headers=headers) as response:
            async for chunk in response.aiter_bytes():
                received += chunk
                if len(received) > MOST_BYTES:
                    raise httpx.HTTPError(f"the reply is over {MOST_BYTES:,} bytes")
        return response, self._hidden(received.decode(errors="replace"))

    def _hidden(self, text: str) -> str:
        """The text without the key, which servers are known to echo."""
        if len(self._key) < SHORTEST_SECRET:
            return text
        escaped = json.dumps(self._key)[1:-1]
        for form in (self._key, escaped, quote(self._key, safe="")):
            text = text.replace(form, "[key]")
        with suppress(ValueError, RecursionError):
            if escaped in (plain := json.dumps(json.loads(text))):
                return plain.replace(escaped, "[key]")
        return text


def _paused(text: str) -> list[Json] | None:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        if (reply := json.loads(text))["stop_reason"] == "pause_turn":
            return reply["content"]
    return None
