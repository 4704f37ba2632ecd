"""What an attempt used, from its saved reply. A failed or cut-off attempt is billed like any other."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from .presets import Api, Dialect, Json
from .shapes import ODD_SHAPE, at, each, parts_of

_DOLLARS_PER_TICK = 1e-10  # xAI's unit
_LARGEST_COUNT = 10**9  # far above any model's context, so a larger figure is a server's slip


@dataclass(frozen=True)
class Usage:
    """None stands for a figure that the reply does not give."""

    input_tokens: int | None = None  # with those of the cache, and of the pages that were read
    output_tokens: int | None = None  # with those of reasoning
    searches: int | None = None
    search_queries: list[str] | None = None
    dollars: float | None = None  # as reported
    # These matter only to the price.
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    model: Any = None
    service_tier: Any = None


def usage_of(evidence: str, api: Api) -> Usage:
    try:
        parts = parts_of(json.loads(evidence))
    except ODD_SHAPE:
        return Usage()
    found = []
    for part in parts:
        with suppress(*ODD_SHAPE):
            found.append(_DIALECTS[api.dialect](part))
    return _added(found)


def _added(parts: list[Usage]) -> Usage:
    queries = [part.search_queries for part in parts if part.search_queries is not None]
    dollars = [part.dollars for part in parts if part.dollars is not None]
    return Usage(
        _sum(part.input_tokens for part in parts),
        _sum(part.output_tokens for part in parts),
        _sum(part.searches for part in parts),
        [query for own in queries for query in own] if queries else None,
        sum(dollars) if dollars else None,
        _sum(part.cache_read_tokens for part in parts),
        _sum(part.cache_write_tokens for part in parts),
        next((part.model for part in parts if part.model), None),
        next((part.service_tier for part in parts if part.service_tier), None),
    )


def _sum(values: Iterable[Any]) -> int | None:
    counts = [value for value in values if type(value) is int and 0 <= value <= _LARGEST_COUNT]
    return sum(counts) if counts else None


def _count(usage: Any, *keys: str) -> int | None:
    """The sum of those keys that are there."""
    return _sum(at(usage, key) for key in keys)


def _amount(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value < 2**63 else None


def _reported_dollars(usage: Any) -> float | None:
    if (ticks := _amount(at(usage, "cost_in_usd_ticks"))) is not None:
        return ticks * _DOLLARS_PER_TICK
    cost = at(usage, "cost")
    return _amount(cost.get("total_cost") if isinstance(cost, dict) else cost)


def _texts(queries: Any) -> list[str]:
    listed = queries if isinstance(queries, list) else [queries]
    return [query for query in listed if isinstance(query, str) and query.strip()]


def _queries_in(holders: Iterable[Any]) -> list[str]:
    """Each holder is a tool's arguments, as they are or written as JSON."""
    found = []
    for holder in holders:
        with suppress(*ODD_SHAPE):
            arguments = json.loads(holder) if isinstance(holder, str) else holder
            found += _texts(arguments.get("queries") or arguments.get("query"))
    return found


def _responses(body: Json) -> Usage:
    usage, output = body.get("usage"), body["output"]
    calls = [
        call for call in each(output, "web_search_call") if at(call, "action", "type") in ("search", None)
    ]
    results = each(output, "search_results")
    reported = _count(usage, "num_server_side_tools_used")
    if reported is None:
        reported = _count(at(usage, "tool_calls_details", "search_web"), "invocation")
    return Usage(
        _count(usage, "input_tokens"),
        _count(usage, "output_tokens"),
        len(calls + results) if reported is None else reported,
        _queries_in([call.get("action") or call.get("arguments") for call in calls] + results),
        _reported_dollars(usage),
        _count(at(usage, "input_tokens_details"), "cached_tokens"),
        _count(at(usage, "input_tokens_details"), "cache_write_tokens"),
        body.get("model"),
        body.get("service_tier"),
    )


def searches_in_chat(body: Json) -> int | None:
    usage = body.get("usage")
    counts = at(usage, "server_tool_use_details") or at(usage, "server_tool_use")
    return _count(counts, "web_search_requests")


def _chat(body: Json) -> Usage:
    usage = body["usage"]
    return Usage(
        _count(usage, "prompt_tokens"),
        _count(usage, "completion_tokens"),
        searches_in_chat(body),
        dollars=_reported_dollars(usage),
    )


def _anthropic(body: Json) -> Usage:
    usage = body["usage"]
    calls = [call for call in each(body["content"], "server_tool_use") if call.get("name") == "web_search"]
    reported = _count(at(usage, "server_tool_use"), "web_search_requests")
    return Usage(
        _count(usage, "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"),
        _count(usage, "output_tokens"),
        len(calls) if reported is None else reported,
        _queries_in(call.get("input") for call in calls),
        cache_read_tokens=_count(usage, "cache_read_input_tokens"),
        cache_write_tokens=_count(usage, "cache_creation_input_tokens"),
        model=body.get("model"),
    )


def _gemini(body: Json) -> Usage:
    usage, candidates = body.get("usageMetadata"), body.get("candidates") or []
    if not (usage or candidates):
        return Usage()
    queries = [
        query for one in candidates for query in _texts(at(one, "groundingMetadata", "webSearchQueries"))
    ]
    return Usage(
        _count(usage, "promptTokenCount", "toolUsePromptTokenCount"),
        # It leaves out a count of zero.
        (_count(usage, "candidatesTokenCount", "thoughtsTokenCount") or 0) if usage else None,
        len(queries),
        queries,
        cache_read_tokens=_count(usage, "cachedContentTokenCount"),
        model=body.get("modelVersion"),
        service_tier=at(usage, "serviceTier"),
    )


def _interactions(body: Json) -> Usage:
    usage = body.get("usage")
    if not (usage or body.get("steps")):
        return Usage()
    queries = _queries_in(step.get("arguments") for step in each(body.get("steps"), "google_search_call"))
    reported = _sum(at(tool, "count") for tool in at(usage, "grounding_tool_count") or [])
    return Usage(
        _count(usage, "total_input_tokens", "total_tool_use_tokens"),
        _count(usage, "total_output_tokens", "total_thought_tokens"),
        len(queries) if reported is None else reported,
        queries,
        cache_read_tokens=_count(usage, "total_cached_tokens"),
        model=body.get("model"),
        service_tier=body.get("service_tier"),
    )


def _mistral(body: Json) -> Usage:
    usage, calls = body["usage"], each(body["outputs"], "tool.execution")
    reported = _sum((at(usage, "connectors") or {}).values())
    return Usage(
        _count(usage, "prompt_tokens", "connector_tokens"),
        _count(usage, "completion_tokens"),
        len(calls) if reported is None else reported,
        _queries_in(call.get("arguments") for call in calls),
        model=next((message.get("model") for message in each(body["outputs"], "message.output")), None),
    )


def _dataforseo(body: Json) -> Usage:
    """A vendor bills each request that it carries out as one search."""
    task = (body.get("tasks") or [{}])[0]
    result = (task.get("result") or [None])[0]
    queries = at(result, "fan_out_queries")
    return Usage(
        searches=1 if result else None,
        search_queries=None if queries is None else _texts(queries),
        dollars=_amount(body.get("cost", task.get("cost"))),
    )


def _searchapi(body: Json) -> Usage:
    if body.get("error"):
        return Usage()
    queries = body.get("search_queries")
    return Usage(searches=1, search_queries=None if queries is None else _texts(queries))


_DIALECTS: dict[Dialect, Callable[[Json], Usage]] = {
    Dialect.RESPONSES: _responses,
    Dialect.CHAT: _chat,
    Dialect.ANTHROPIC: _anthropic,
    Dialect.GEMINI: _gemini,
    Dialect.INTERACTIONS: _interactions,
    Dialect.MISTRAL: _mistral,
    Dialect.DATAFORSEO: _dataforseo,
    Dialect.SEARCHAPI: _searchapi,
}
