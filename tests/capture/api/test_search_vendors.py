import base64
import json

import pytest
from driftfloor.capture.api.replies import read
from driftfloor.capture.api.requests import request
from driftfloor.capture.api.usage import usage_of
from driftfloor.queries.errors import BadInput
from driftfloor.queries.settings.apis import SEARCH_VENDOR_PRESETS

from tests.capture.api import test_api, vendors
from tests.capture.api.samples import TEXT, A, B
from tests.capture.api.test_api import KEY
from tests.capture.api.vendors import RESULTS_PAGE, searchapi, task

LOGIN = "someone@a.example"
BASIC = base64.b64encode(f"{LOGIN}:{KEY}".encode()).decode()
OVERVIEW = "searchapi-google-ai-overview"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)
    monkeypatch.setenv("DATAFORSEO_LOGIN", LOGIN)
    with vendors.Server() as server:
        yield server


def engine(preset, **keys):
    return test_api.engine(preset, **{"model": None} | keys)


def ask(server, preset, reply, **keys):
    return test_api.ask(server, preset, reply, model=None, **keys)


DATAFORSEO = {
    "dataforseo-google-ai-mode": ("/serp/google/ai_mode/live/advanced", {}),
    "dataforseo-google-ai-overview": ("/serp/google/organic/live/advanced", {"load_async_ai_overview": True}),
    "dataforseo-chatgpt": ("/ai_optimization/chat_gpt/llm_scraper/live/advanced", {"force_web_search": True}),
    "dataforseo-gemini": ("/ai_optimization/gemini/llm_scraper/live/advanced", {}),
}
SEARCHAPI = {
    "searchapi-google-ai-mode": "google_ai_mode",
    OVERVIEW: "google",
    "searchapi-chatgpt": "chatgpt",
    "searchapi-gemini": "gemini",
    "searchapi-perplexity": "perplexity",
    "searchapi-copilot": "bing_copilot",
}


@pytest.mark.parametrize("preset", SEARCH_VENDOR_PRESETS)
def test_each_preset_gives_prose_and_only_what_was_cited(server, preset):
    if preset in DATAFORSEO:
        reply = vendors.dataforseo_overview() if "google" in preset else vendors.dataforseo_chat()
    else:
        reply = RESULTS_PAGE | {"ai_overview": searchapi()} if preset == OVERVIEW else searchapi()
    capture, reading = ask(server, preset, reply)
    assert (reading.outcome, reading.answer, reading.citations) == ("answered", TEXT, [A, B])
    [sent], used = server.requests, usage_of(capture.evidence, engine(preset))
    assert (used.searches, used.dollars) == (1, 0.004 if preset in DATAFORSEO else None)
    if preset in DATAFORSEO:
        path, more = DATAFORSEO[preset]
        assert (sent.path, sent.headers["authorization"]) == (path, f"Basic {BASIC}")
        assert sent.body == [{"keyword": capture.sent, "location_code": 2840, "language_code": "en", **more}]
    else:
        assert (sent.path, sent.headers["authorization"]) == ("/search", f"Bearer {KEY}")
        assert (sent.body["engine"], sent.body["q"]) == (SEARCHAPI[preset], capture.sent)
        assert KEY not in str(sent.body)


@pytest.mark.parametrize("preset", SEARCH_VENDOR_PRESETS)
@pytest.mark.parametrize("text", ["", "<html>Sign in</html>", "{}", "[]", "null", '{"tasks": 1}'])
def test_a_reply_of_another_shape_is_unparsed(preset, text):
    assert read(text, engine(preset)).outcome == "unparsed"


WALL = "Sign up and repeat your request."


@pytest.mark.parametrize(
    ("preset", "reply", "outcome"),
    [
        (OVERVIEW, RESULTS_PAGE, "no_answer"),
        (
            OVERVIEW,
            RESULTS_PAGE | {"ai_overview": {"error": "An AI Overview is not available for this search"}},
            "no_answer",
        ),
        (OVERVIEW, RESULTS_PAGE | {"ai_overview": {"error": "Timed out"}}, "error"),
        (OVERVIEW, RESULTS_PAGE | {"ai_overview": {"page_token": "t"}}, "error"),
        ("searchapi-perplexity", searchapi(WALL), "error"),
        ("searchapi-perplexity", {"text_blocks": [{"type": "paragraph", "answer": WALL}]}, "error"),
        ("searchapi-gemini", searchapi(""), "missing"),
        ("searchapi-gemini", {"error": "It did not return any results."}, "error"),
        ("dataforseo-google-ai-overview", task({"items": [{"type": "organic"}]}), "no_answer"),
        ("dataforseo-google-ai-overview", task(None, 40102), "no_answer"),
        ("dataforseo-google-ai-overview", vendors.dataforseo_overview(None), "missing"),
        ("dataforseo-google-ai-mode", task({"items": None}), "error"),
    ],
)
def test_what_comes_as_a_success_and_is_no_answer(server, preset, reply, outcome):
    capture, reading = ask(server, preset, reply)
    assert (reading.outcome, reading.answer, capture.final) == (outcome, None, False)


def test_an_overview_behind_a_page_token_is_fetched(server):
    first = RESULTS_PAGE | {"ai_overview": {"page_token": "t"}}
    capture, reading = ask(server, OVERVIEW, lambda sent: first if sent.number == 1 else searchapi())
    assert server.requests[1].body == {"engine": "google_ai_overview", "page_token": "t"}
    assert (reading.answer, usage_of(capture.evidence, engine(OVERVIEW)).searches) == (TEXT, 2)


def test_blocks_stand_in_for_absent_markdown():
    blocks = [{"answer": "Two tools:"}, {"items": [{"answer": "Plannery [0]"}, {"answer": "Taskwren"}]}]
    reading = read(json.dumps(searchapi(None, text_blocks=blocks)), engine("searchapi-copilot"))
    assert reading.answer == "Two tools:\n\nPlannery\n\nTaskwren"


@pytest.mark.parametrize(
    ("code", "outcome", "then"),
    [
        (40100, "login_required", "move on"),
        (40210, "rate_limited", "stop"),
        (40202, "rate_limited", "retry"),
        (40101, "error", "retry"),
        (40501, "error", "move on"),
        (50000, "error", "retry"),
    ],
)
def test_dataforseos_errors_come_under_http_200_and_show_no_secret(server, code, outcome, then):
    capture, reading = ask(server, "dataforseo-gemini", task(None, code, f"{LOGIN} {KEY} {BASIC}"))
    assert (reading.outcome, "stop" if capture.final else "retry" if capture.retry else "move on") == (
        outcome,
        then,
    )
    assert f"{code}, [key] [key] [key]" in reading.detail
    assert not any(secret in repr(capture) for secret in (LOGIN, KEY, BASIC))


def test_without_its_login_nothing_is_sent(server, monkeypatch):
    monkeypatch.delenv("DATAFORSEO_LOGIN")
    _, reading = ask(server, "dataforseo-gemini", {})
    assert "DATAFORSEO_LOGIN is not set" in reading.detail and not server.requests


def test_the_question_and_the_place_arrive_as_they_were_meant():
    body = request(engine("dataforseo-chatgpt", location={"country": "DE"}), "C++ at 100%41?", None)[1]
    assert (body["keyword"], body["location_code"]) == ("C%2B%2B at 100%2541?", 2276)
    assert request(engine(OVERVIEW, location={"country": "DE"}), "q", None)[1]["gl"] == "de"


@pytest.mark.parametrize(
    "keys",
    [{"model": "m"}, {"system": "s"}, {"max_tokens": 9}, {"search": False}, {"location": {"country": "DE"}}],
)
def test_what_a_site_has_no_place_for_is_refused(keys):
    with pytest.raises(BadInput, match=f"`{next(iter(keys))}`"):
        engine("searchapi-gemini", **keys)
