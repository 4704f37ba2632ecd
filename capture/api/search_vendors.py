"""Reading the replies of DataForSEO and SearchApi, which hold what a public site showed."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ...queries.outcomes import Outcome
from ..reply import Reading
from ..trouble import failure_in_reply
from .errors import QUOTED_CHARACTERS
from .presets import Api, Dialect, Json
from .shapes import CITATION_LINKS, LINK, at, each, parts_of, without_markers

_DONE, _NO_RESULTS = 20000, 40102
_HTTP_EQUIVALENTS = {
    401: (40100,),
    402: (40200, 40203, 40210),  # no funds, or the account's own limit of cost
    403: (40104, 40201, 40204, 40207),  # the account is unverified, paused, or shut to this API or address
    404: (40400, 40402),
    429: (40202, 40209),
    502: (40101, 40103),  # the site failed
    504: (50401,),
}
_FIRST_SERVER_ERROR = 50000
_DECLINED = re.compile(r"not available for this search|can.t generate an AI overview", re.IGNORECASE)
_IMAGE = re.compile(r"!\[[^\[\]]*\]\([^\s()]*\)")
_LINK = re.compile(LINK)
_NO_OVERVIEW = Reading(Outcome.NO_ANSWER, detail="the results have no AI Overview")


def dataforseo_failure(body: Any) -> tuple[int, str] | None:
    """It sends nearly every error under HTTP 200. This gives the status that says the same, and its words."""
    if not isinstance(body, dict):
        return None
    tasks = body.get("tasks")
    report = tasks[0] if isinstance(tasks, list) and tasks else body
    code = at(report, "status_code")
    if not isinstance(code, int) or code in (_DONE, _NO_RESULTS):
        return None
    usual = 500 if code >= _FIRST_SERVER_ERROR else 400
    status = next((status for status, codes in _HTTP_EQUIVALENTS.items() if code in codes), usual)
    return status, f"DataForSEO's {code}, {report.get('status_message')}"


def page_token(body: Any) -> str | None:
    """Google may send a results page before its overview, which this then fetches."""
    overview = at(body, "ai_overview")
    token = at(overview, "page_token")
    is_empty = not (at(overview, "markdown") or at(overview, "text_blocks"))
    return token if isinstance(token, str) and is_empty else None


def read(body: Any, api: Api) -> Reading:
    return _dataforseo(body, api) if api.dialect is Dialect.DATAFORSEO else _searchapi(parts_of(body), api)


def _dataforseo(body: Json, api: Api) -> Reading:
    task = body["tasks"][0]
    if task["status_code"] == _NO_RESULTS and api.is_results_page:
        return _NO_OVERVIEW
    if task["status_code"] != _DONE:
        return _failed(f"{task['status_code']} {task.get('status_message')}")
    result = task["result"][0]
    question = result.get("keyword") or ""
    if not str(api.path).startswith("serp/"):
        return _answer(result["markdown"], _urls(result.get("sources"), "url"), question, result.get("model"))
    overviews = each(result["items"], "ai_overview")
    if not overviews:
        return _NO_OVERVIEW if api.is_results_page else _failed("AI Mode gave no answer")
    overview = overviews[0]
    passages = overview.get("items") or []
    text = overview.get("markdown") or "\n\n".join(passage.get("text") or "" for passage in passages)
    of_passages = [source for passage in passages for source in passage.get("references") or []]
    return _answer(text, _urls(overview.get("references") or of_passages, "url"), question)


def _searchapi(parts: list[Json], api: Api) -> Reading:
    body = parts[-1]
    if api.is_results_page and len(parts) == 1 and not body.get("ai_overview"):
        is_whole_page = "organic_results" in body or at(body, "search_metadata", "status") == "Success"
        if is_whole_page:
            return _NO_OVERVIEW
    shown = body.get("ai_overview") or body
    text = shown.get("markdown") or "\n\n".join(_block_texts(shown.get("text_blocks")))
    if not text:
        if page_token(body):
            return _failed("the overview did not load")
        if error := shown.get("error"):
            is_declined = api.is_results_page and _DECLINED.search(str(error))
            return _NO_OVERVIEW if is_declined else _failed(json.dumps(error, ensure_ascii=False))
        if not body.keys() & {"markdown", "text_blocks", "ai_overview", "search_metadata"}:
            raise KeyError("markdown")
    sources = shown.get("reference_links") or []
    text = without_markers(CITATION_LINKS.sub("", text), {str(source.get("index")) for source in sources})
    question = at(parts[0], "search_parameters", "q") or ""
    return _answer(text, _urls(sources, "link"), question, at(shown, "response_metadata", "model"))


def _block_texts(blocks: list[Json] | None) -> Iterator[str]:
    for block in blocks or []:
        yield from (block[key] for key in ("title", "answer", "code") if block.get(key))
        yield from _block_texts(block.get("items"))
        if table := block.get("table"):
            rows = [table.get("headers") or [], *(table.get("rows") or [])]
            yield "\n".join(" | ".join(map(str, row)) for row in rows)


def _urls(sources: list[Json] | None, key: str) -> list[str] | None:
    urls = [source[key] for source in sources or [] if isinstance(source.get(key), str)]
    return urls if urls or not sources else None


def _answer(markdown: str | None, cited: list[str] | None, question: str, model: object = None) -> Reading:
    text = CITATION_LINKS.sub("", _IMAGE.sub("", markdown or ""))
    text = _LINK.sub(lambda link: link[0][1 : link[0].index("](http")], text).strip()
    if not text:
        return Reading(Outcome.MISSING, detail="the reply is blank")
    # A wall stands before the vendor's own visitor, and may be gone at the next try. No key would lift it.
    if failure_in_reply(text, question):
        return _failed(text)
    return Reading(Outcome.ANSWERED, text, cited, model if isinstance(model, str) else None)


def _failed(sign: str) -> Reading:
    return Reading(Outcome.ERROR, detail=f"the vendor got no answer: {sign[:QUOTED_CHARACTERS]}")
