"""Reading an API's saved reply. Citations are the sources that it cited, not all that it retrieved."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from ...queries.outcomes import Outcome
from ..reply import Reading
from . import search_vendors
from .errors import refusal
from .presets import Api, Dialect, Json
from .requests import setup
from .shapes import CITATION_LINKS, LINK, MARKER, ODD_SHAPE, each, parts_of, without_markers
from .usage import searches_in_chat

RULES = 2
"""Raised with each change in how replies or their usage are read, so that stored ones are read again."""
GROUNDING_REDIRECT = "/grounding-api-redirect/"

_ENDINGS = {
    Outcome.ANSWERED: "completed stop end_turn eos stop_sequence",
    Outcome.TRUNCATED: "incomplete max_output_tokens length max_tokens model_context_window_exceeded "
    "model_length budget_exceeded requires_continuation continuation pause_turn",
    Outcome.NO_ANSWER: "content_filter refusal safety recitation blocklist prohibited_content spii",
    Outcome.RATE_LIMITED: "too_many_requests",
}
_OUTCOMES = {ending: outcome for outcome, endings in _ENDINGS.items() for ending in endings.split()}

_FAILED_SEARCHES = (
    "every search having failed"  # an answer written meanwhile would pass for a change of sources
)
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)


@dataclass
class _Reply:
    ending: str
    text: str = ""
    cited: list[str | None] = field(default_factory=list)  # None for a citation with no address
    model: str | None = None
    searched: bool = False
    hides_citations: bool = False  # it drew on sources, and does not say on which


def read(evidence: str, api: Api) -> Reading:
    try:
        body = json.loads(evidence)
        if isinstance(body, dict) and (error := body.get("error") or body.get("errors")):
            return refusal(200, json.dumps({"error": error}))
        if api.is_search_vendor:
            return search_vendors.read(body, api)
        reply = _DIALECTS[api.dialect](body, api)
        # An ending that we do not know is never taken for a whole answer.
        outcome = _OUTCOMES.get(reply.ending.lower(), Outcome.ERROR)
        text = CITATION_LINKS.sub(lambda m: "" if _cites(m, reply) else m[0], reply.text).strip()
    except ODD_SHAPE as error:
        return Reading(Outcome.UNPARSED, detail=f"not a reply of the {api.dialect} kind: {error!r:.100}")
    model = reply.model if isinstance(reply.model, str) else None
    if outcome != Outcome.ANSWERED:
        return Reading(outcome, model=model, detail=f"the reply ended with {reply.ending}")
    if not text:
        return Reading(Outcome.MISSING, model=model, detail="the reply is blank")
    citations = [url for url in reply.cited if url and isinstance(url, str)]
    if not citations and (reply.cited or reply.hides_citations):
        return Reading(outcome, text, None, model, "searched, but does not say which sources it cited")
    did_not_search = api.search_params and not (reply.searched or citations)
    return Reading(outcome, text, citations, model, "did not search" if did_not_search else None)


def _cites(links: re.Match[str], reply: _Reply) -> bool:
    return any(url in reply.cited for url in links.groups() if url)


def _linked(text: str, met: list[str | None]) -> list[str | None]:
    """The text's own links to the sources that were met, and its numbered links, in order."""
    return [link[1] for link in re.finditer(LINK, text) if link[1] in met or link[0].startswith("[[")]


def _has_no_span(note: Json) -> bool:
    return note.get("start_index") == note.get("end_index")


def _take_markers(reply: _Reply, sources: dict[str, Any]) -> None:
    """Turns marks such as [2] into citations."""
    marked = [sources[number] for number in MARKER.findall(reply.text) if number in sources]
    reply.cited = reply.cited or marked
    reply.text = without_markers(reply.text, set(sources))


def _with_domain(url: str | None, title: str | None) -> str | None:
    """Gemini's links are redirects that differ in every reply, but their title is usually the domain."""
    if url and GROUNDING_REDIRECT in url and re.fullmatch(r"([\w-]+\.)+[^\W\d]{2,}", title or ""):
        return f"{url}#driftfloor-domain={title}"
    return url


def _responses(body: Json, api: Api) -> _Reply:
    reason = (body.get("incomplete_details") or {}).get("reason")
    reply = _Reply(reason if reason in _OUTCOMES else body["status"], model=body.get("model"))
    messages = [item for item in each(body["output"], "message") if item.get("phase") != "commentary"]
    parts = [part for message in messages for part in message["content"]]
    reply.text = "\n\n".join(part["refusal" if part["type"] == "refusal" else "text"] for part in parts)
    notes = [note for part in parts for note in part.get("annotations") or []]
    notes = [note for note in notes if "file_id" not in note]
    annotated, listed = [note.get("url") for note in notes], body.get("citations") or []
    if api.cites_only_inline:
        with_spans = [note.get("url") for note in notes if not _has_no_span(note)]
        reply.cited = _linked(reply.text, annotated + listed) or with_spans
    else:
        reply.cited = annotated or listed
    searches = each(body["output"], "search_results")
    hits = [hit for search in searches for hit in search["results"] or []]
    _take_markers(reply, {str(hit["id"]): hit.get("url") for hit in hits})
    reply.hides_citations = bool(hits)
    calls = each(body["output"], "web_search_call")
    reply.searched = bool(searches or calls or annotated or listed)
    # Opening a page is a call too, but no search.
    sought = [call for call in calls if (call.get("action") or {}).get("type") in ("search", None)]
    if sought and all(call.get("status") == "failed" for call in sought) and reply.ending == "completed":
        reply.ending = _FAILED_SEARCHES
    return reply


def _chat(body: Json, _api: Api) -> _Reply:
    choice = body["choices"][0]
    message = choice["message"]
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, list):
        content = "".join(part["text"] for part in each(content, "text"))
    reply = _Reply(
        str(choice.get("finish_reason", "stop")), _THINKING.sub("", content), model=body.get("model")
    )
    notes = [note.get("url_citation", note) for note in message.get("annotations") or []]
    # OpenRouter gives each page that it retrieved the span from 0 to 0.
    retrieved = [note.get("url") for note in notes if note.get("end_index") == 0]
    reply.cited = [note.get("url") for note in notes if note.get("end_index") != 0]
    if retrieved and not reply.cited:
        reply.cited = _linked(reply.text, retrieved)
    reply.searched = reply.hides_citations = bool(retrieved or searches_in_chat(body))
    listed = body.get("citations") or []
    _take_markers(reply, {str(number): url for number, url in enumerate(listed, 1)})
    reply.cited = reply.cited or listed
    return reply


def _anthropic(body: Json | list[Json], _api: Api) -> _Reply:
    parts = parts_of(body)
    blocks = [block for part in parts for block in part["content"]]
    stretches: list[list[Json]] = [[]]
    for block in blocks:
        if block["type"] == "text":
            stretches[-1].append(block)
        elif block["type"] == "server_tool_use":
            stretches.append([])
    # What comes before a search and cites nothing only announces the search.
    *earlier, last = stretches
    kept = [stretch for stretch in earlier if any(block.get("citations") for block in stretch)] + [last]
    reply = _Reply(parts[-1]["stop_reason"], model=parts[-1].get("model"))
    reply.text = "\n\n".join("".join(block["text"] for block in stretch) for stretch in kept)
    notes = [note for stretch in kept for block in stretch for note in block.get("citations") or []]
    reply.cited = [note.get("url") for note in notes]
    results = [block["content"] for block in each(blocks, "web_search_tool_result")]
    reply.searched = any(isinstance(result, list) for result in results)
    if results and not reply.searched and reply.ending == "end_turn":
        reply.ending = results[0]["error_code"]
    return reply


def _gemini(body: Json, _api: Api) -> _Reply:
    if not body.get("candidates") and body["promptFeedback"]["blockReason"]:
        return _Reply("content_filter", model=body.get("modelVersion"))
    candidate = body["candidates"][0]
    reply = _Reply(str(candidate.get("finishReason")), model=body.get("modelVersion"))
    parts = candidate.get("content", {}).get("parts", [])
    reply.text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
    grounding = candidate.get("groundingMetadata") or {}
    chunks = [chunk.get("web", {}) for chunk in grounding.get("groundingChunks", [])]
    if supports := grounding.get("groundingSupports"):
        used = dict.fromkeys(
            index for support in supports for index in support.get("groundingChunkIndices", [])
        )
        chunks = [chunks[index] if index < len(chunks) else {} for index in used]
    reply.cited = [_with_domain(chunk.get("uri"), chunk.get("title")) for chunk in chunks]
    reply.searched = bool(grounding.get("webSearchQueries"))
    return reply


def _interactions(body: Json, _api: Api) -> _Reply:
    steps = body.get("steps")
    parts = [part for step in each(steps, "model_output") for part in each(step.get("content"), "text")]
    reply = _Reply(body["status"], "".join(part["text"] for part in parts), model=body.get("model"))
    notes = [note for part in parts for note in part.get("annotations") or []]
    reply.cited = [_with_domain(note.get("url"), note.get("title")) for note in notes]
    reply.searched = bool(each(steps, "google_search_call"))
    results = each(steps, "google_search_result")
    if results and all(result.get("is_error") for result in results) and reply.ending == "completed":
        reply.ending = _FAILED_SEARCHES
    return reply


def _mistral(body: Json, api: Api) -> _Reply:
    capped = body["usage"]["completion_tokens"] >= setup(api)["body"]["completion_args"]["max_tokens"]
    reply = _Reply("length" if capped else "stop", searched=bool(each(body["outputs"], "tool.execution")))
    outputs = body["outputs"]
    for place, message in enumerate(outputs):
        if message.get("type") != "message.output":
            continue
        content = message["content"]
        chunks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if each(outputs[place:], "tool.execution") and not each(chunks, "tool_reference"):
            continue  # it only announces the search
        reply.text += "".join(chunk["text"] for chunk in each(chunks, "text")) + "\n\n"
        reply.cited += [chunk.get("url") for chunk in each(chunks, "tool_reference")]
        reply.model = message.get("model")
    return reply


_DIALECTS = {
    Dialect.RESPONSES: _responses,
    Dialect.CHAT: _chat,
    Dialect.ANTHROPIC: _anthropic,
    Dialect.GEMINI: _gemini,
    Dialect.INTERACTIONS: _interactions,
    Dialect.MISTRAL: _mistral,
}
