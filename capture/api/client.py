"""Asking an API. Each call is one attempt; waiting and asking again are the wave's business."""

import asyncio
import base64
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote, urlsplit

import httpx

from ...queries.outcomes import Outcome
from ..private import secret, secrets_file
from ..reply import Capture, Reading
from .errors import is_final, may_retry, refusal, retry_after_seconds, wants_max_completion_tokens
from .presets import Api, Dialect, Json
from .requests import request
from .search_vendors import dataforseo_failure, page_token
from .shapes import at

MOST_BYTES = 20_000_000  # real replies, with their search results, are far below 1 MB
MOST_PARTS = 5  # of a reply that pauses; each is paid for, so one that never ends must be given up
SHORTEST_SECRET = 8  # local servers take keys such as "none", which are also words in their answers


class ApiClient:
    def __init__(self, api: Api) -> None:
        self._api = api

    @asynccontextmanager
    async def visit(self) -> AsyncIterator["_Visit"]:
        local = urlsplit(self._api.base_url).hostname in ("localhost", "127.0.0.1", "::1")
        # Redirects are not followed, as they could carry the key to another host.
        async with httpx.AsyncClient(timeout=None, trust_env=not local, follow_redirects=False) as http:
            yield _Visit(self._api, http)


class _Credentials:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._by_variable = {name: secret(name) for name in (api.login_variable, api.key_variable) if name}
        self._token = ":".join(self._by_variable.values())
        if api.login_variable:
            self._token = base64.b64encode(self._token.encode(errors="replace")).decode()

    def problem(self) -> str | None:
        for name, value in self._by_variable.items():
            if not re.fullmatch(r"[!-~]+", value):
                fault = "holds a space or an odd character" if value else "is not set"
                return f"{name} {fault}; set it in the environment or in {secrets_file().name}"
        return None

    def headers(self) -> dict[str, str]:
        if not self._token:
            return {}
        if self._api.key_header:
            return {self._api.key_header: self._token}
        return {"Authorization": f"{'Basic' if self._api.login_variable else 'Bearer'} {self._token}"}

    def hidden(self, text: str) -> str:
        """The text without them, since servers are known to echo them."""
        for value in (self._token, *self._by_variable.values()):
            if len(value) >= SHORTEST_SECRET:
                text = _without(value, text)
        return text


def _without(key: str, text: str) -> str:
    escaped = json.dumps(key)[1:-1]
    for form in (key, escaped, quote(key, safe="")):
        text = text.replace(form, "[key]")
    with suppress(ValueError, RecursionError):
        if escaped in (plain := json.dumps(json.loads(text))):
            return plain.replace(escaped, "[key]")
    return text


class _Visit:
    def __init__(self, api: Api, http: httpx.AsyncClient) -> None:
        self._api, self._http, self._credentials = api, http, _Credentials(api)
        self._refuses_max_tokens = False

    async def ask(self, question: str, system: str | None = None) -> Capture:
        if problem := self._credentials.problem():
            return Capture(failure=Reading(Outcome.LOGIN_REQUIRED, detail=problem), final=True)
        api, replies = self._api, list[str]()
        system = (api.system if system is None else system) or None
        if system and api.is_search_vendor:  # as on the site itself, which has no system prompt
            question, system = f"{system}\n\n{question}", None
        try:
            async with asyncio.timeout(api.timeout_seconds):
                capture = await self._converse(*request(api, question, system), replies)
        except TimeoutError:
            detail = f"no whole reply within {api.timeout_seconds:g} s"
            capture = Capture(failure=Reading(Outcome.TIMED_OUT, detail=detail))
        except Exception as error:  # httpx lets some errors of TLS and of host names through as they are
            detail = self._credentials.hidden(f"{api.base_url}: {type(error).__name__} {error}".strip())
            capture = Capture(failure=Reading(Outcome.ERROR, detail=detail))
        return replace(capture, evidence=_joined(replies), sent=question, system_sent=system)

    async def _converse(self, url: str, body: Json, replies: list[str]) -> Capture:
        """Adds each reply to `replies` as it comes, since it is paid for even if a later one fails."""
        following: Json | None = body
        while following is not None and len(replies) < MOST_PARTS:
            response, text = await self._exchange(url, following)
            replies.append(text)
            status, headers, reply = response.status_code, response.headers, _parsed(text)
            if self._api.dialect is Dialect.DATAFORSEO and (failure := dataforseo_failure(reply)):
                status, text = failure
            if not httpx.codes.is_success(status):
                return Capture(
                    failure=refusal(status, text),
                    retry_after_seconds=retry_after_seconds(headers, text),
                    retry=may_retry(status, headers),
                    final=is_final(status, text),
                )
            following = self._request_for_the_rest(following, reply)
        return Capture()

    def _request_for_the_rest(self, sent: Json, reply: Any) -> Json | None:
        if self._api.dialect is Dialect.ANTHROPIC and at(reply, "stop_reason") == "pause_turn":
            written = {"role": "assistant", "content": reply.get("content")}
            return sent | {"messages": [*sent["messages"], written]}
        if (
            self._api.dialect is Dialect.SEARCHAPI
            and "page_token" not in sent
            and (token := page_token(reply))
        ):
            return {"engine": "google_ai_overview", "page_token": token}
        return None

    async def _exchange(self, url: str, body: Json) -> tuple[httpx.Response, str]:
        has_cap = self._api.dialect is Dialect.CHAT and "max_tokens" in body
        if not (has_cap and self._refuses_max_tokens):
            response, text = await self._send(url, body)
            if not (has_cap and wants_max_completion_tokens(response.status_code, text)):
                return response, text
            self._refuses_max_tokens = True
        renamed = dict(body)
        renamed["max_completion_tokens"] = renamed.pop("max_tokens")
        return await self._send(url, renamed)

    async def _send(self, url: str, body: Json) -> tuple[httpx.Response, str]:
        headers = self._api.headers | self._credentials.headers()
        if self._api.dialect is Dialect.SEARCHAPI:
            sending = self._http.stream("GET", url, params=body, headers=headers)
        else:
            # As ASCII, since a paused reply can hold half of an emoji.
            content = json.dumps([body] if self._api.dialect is Dialect.DATAFORSEO else body)
            headers = {"Content-Type": "application/json"} | headers
            sending = self._http.stream("POST", url, content=content, headers=headers)
        received = bytearray()
        async with sending as response:
            async for chunk in response.aiter_bytes():
                received += chunk
                if len(received) > MOST_BYTES:
                    raise httpx.HTTPError(f"the reply is over {MOST_BYTES:,} bytes")
        return response, self._credentials.hidden(received.decode(errors="replace"))


def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def _joined(replies: list[str]) -> str | None:
    """One reply as it came, or several as a list."""
    if len(replies) <= 1:
        return replies[0] if replies else None
    return f"[{','.join(json.dumps(text) if _parsed(text) is None else text for text in replies)}]"
