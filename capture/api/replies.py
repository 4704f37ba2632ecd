"""Reading an API's saved reply. Citations are the sources that it cited, not all that it retrieved."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from ...queries.outcomes import Outcome
from ..reply import Reading
from .errors import refusal
from .requests import Api, Dialect, Json, setup

_ENDINGS = {
    Outcome.ANSWERED: "completed stop end_turn eos stop_sequence",
    Outcome.TRUNCATED: "incomplete max_output_tokens length max_tokens model_context_window_exceeded "
    "model_length budget_exceeded requires_continuation pause_turn",
    Outcome.NO_ANSWER: "content_filter refusal safety recitation blocklist prohibited_content spii",
    Outcome.RATE_LIMITED: "too_many_requests",
}
_OUTCOMES = {ending: outcome for outcome, endings in _ENDINGS.items() for ending in endings.split()}

_LINK = r"\[(?:[^\[\]\n]|\[\d+\]){1,200}\]\((https?://(?:[^\s()]|\([^\s()]*\))+)\)"
_CITATION_LINKS = re.compile(rf" ?(?:\({_LINK}(?:, {_LINK})*\)|(?=\[\[\d){_LINK})")
# Code is matched too, with no number, so that an index within it is passed over.
_MARKER = re.compile(r"```.*?```|`[^`\n]*`| ?\[(?:web:)?(\d+)\]", re.DOTALL)
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)


@dataclass
class _Reply:
    ending: str
    text: str = ""
    cited: list[str | None] = field(default_factory=list)  # None for a citation with no address
    model: str | None = None
    searched: bool = False


def read(evidence: str, api: Api) -> Reading:
    try:
        body = json.loads(evidence)
        if isinstance(body, dict) and (error := body.get("error") or body.get("errors")):
            return refusal(200, json.dumps({"error": error}))
        reply = _DIALECTS[api.dialect](body, api)
        # An ending that we do not know is never taken for a whole answer.
        outcome = _OUTCOMES.get(reply.ending.lower(), Outcome.ERROR)
        text = _CITATION_LINKS.sub(lambda m: "" if _cites(m, reply) else m[0], reply.text).strip()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        return Reading(Outcome.UNPARSED, detail=f"not a reply of the {api.dialect} kind: {error!r:.100}")
    model = reply.model if isinstance(reply.model, str) else None
    if outcome != Outcome.ANSWERED:
        return Reading(outcome, model=model, detail=f"the reply ended with {reply.ending}")
    if not text:
        return Reading(Outcome.MISSING, model=model, detail="the reply is blank")
    citations = [url for url in reply.cited if url and isinstance(url, str)]
    return Reading(
        outcome,
        text,
        citations if citations or not reply.cited else None,
        model,
        "did not search" if api.search_params and not (reply.searched or citations) else None,
    )


def _cites(links: re.Match[str], reply: _Reply) -> bool:
    return any(url in reply.cited for url in links.groups() if url)


def _each(items: list[Json] | None, kind: str) -> list[Json]:
    return [item for item in items or [] if item.get("type") == kind]


def _take_markers(reply: _Reply, sources: dict[str, Any]) -> None:
    """Turns marks such as [2] into citations."""
    marked = [sources[number] for number in _MARKER.findall(reply.text) if number in sources]
    reply.cited = reply.cited or marked
    reply.text = _MARKER.sub(lambda mark: "" if mark[1] in sources else mark[0], reply.text)


def _with_domain(url: str | None, title: str | None) -> str | None:
    """Gemini's links are redirects that differ in every reply, but their title is usually the domain."""
    if url and "/grounding-api-redirect/" in url and re.fullmatch(r"([\w-]+\.)+[^\W\d]{2,}", title or ""):
        return f"{url}#driftfloor-domain={title}"
    return url


def _responses(body: Json, _api: Api) -> _Reply:
    reason = (body.get("incomplete_details") or {}).get("reason")
    reply = _Reply(reason if reason in _OUTCOMES else body["status"], model=body.get("model"))
    messages = [item for item in _each(body["output"], "message") if item.get("phase") != "commentary"]
    parts = [part for message in messages for part in message["content"]]
    reply.text = "\n\n".join(part["refusal" if part["type"] == "refusal" else "text"] for part in parts)
    notes = [note for part in parts for note in part.get("annotations") or []]
    reply.cited = [note.get("url") for note in notes if "file_id" not in note] or body.get("citations") or []
    searches = _each(body["output"], "search_results")
    hits = [hit for search in searches for hit in search["results"] or []]
    _take_markers(reply, {str(hit["id"]): hit.get("url") for hit in hits})
    reply.searched = bool(searches or _each(body["output"], "web_search_call"))
    return reply


def _chat(body: Json, _api: Api) -> _Reply:
    choice = body["choices"][0]
    message = choice["message"]
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, list):
        content = "".join(part["text"] for part in _each(content, "text"))
    reply = _Reply(
        str(choice.get("finish_reason", "stop")), _THINKING.sub("", content), model=body.get("model")
    )
    reply.cited = [note.get("url_citation", note).get("url") for note in message.get("annotations") or []]
    listed = body.get("citations") or []
    _take_markers(reply, {str(number): url for number, url in enumerate(listed, 1)})
    reply.cited = reply.cited or listed
    return reply


def _anthropic(body: Json | list[Json], _api: Api) -> _Reply:
    parts = body if isinstance(body, list) else [body]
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
    results = [block["content"] for block in _each(blocks, "web_search_tool_result")]
    reply.searched = any(isinstance(result, list) for result in results)
    if results and not reply.searched and reply.ending == "end_turn":
        # An answer written while search was down would pass for a change of sources.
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
    parts = [part for step in _each(steps, "model_output") for part in _each(step.get("content"), "text")]
    reply = _Reply(body["status"], "".join(part["text"] for part in parts), model=body.get("model"))
    notes = [note for part in parts for note in part.get("annotations") or []]
    reply.cited = [_with_domain(note.get("url"), note.get("title")) for note in notes]
    reply.searched = bool(_each(steps, "google_search_call"))
    return reply


def _mistral(body: Json, api: Api) -> _Reply:
    capped = body["usage"]["completion_tokens"] >= setup(api)["body"]["completion_args"]["max_tokens"]
    reply = _Reply("length" if capped else "stop", searched=bool(_each(body["outputs"], "tool.execution")))
    for message in _each(body["outputs"], "message.output"):
        content = message["content"]
        chunks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        reply.text += "".join(chunk["text"] for chunk in _each(chunks, "text")) + "\n\n"
        reply.cited += [chunk.get("url") for chunk in _each(chunks, "tool_reference")]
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
