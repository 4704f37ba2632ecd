import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from driftfloor.capture.api import client
from driftfloor.capture.api.errors import retry_after_seconds
from driftfloor.capture.api.presets import resolve
from driftfloor.capture.api.replies import read
from driftfloor.capture.api.requests import request, setup
from driftfloor.capture.private import secrets_file
from driftfloor.queries.errors import BadInput
from driftfloor.queries.settings.apis import ApiEngine
from driftfloor.waves.running.loop import run_async
from pydantic import ValidationError

from tests.capture.api import samples
from tests.capture.api.samples import TEXT, A, B
from tests.waves.servers import Server

KEY = "sk-made/up-0123456789"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)
    with Server() as server:
        yield server


def engine(preset, url="http://127.0.0.1:9", **keys):
    return resolve(
        "e", ApiEngine(preset=preset, base_url=url, **{"model": "m", "key_variable": "TEST_KEY"} | keys)
    )


def once(api, system, seconds=60):
    async def run():
        async with client.ApiClient(replace(api, timeout_seconds=seconds)).visit() as visit:
            return await visit.ask('Which "tool"?\n日本語', system)

    return run_async(run())


def ask(server, preset, reply, system=None, seconds=60, **keys):
    server.reply = reply if callable(reply) else lambda _: reply
    api = engine(preset, server.url, **keys)
    capture = once(api, system, seconds)
    return capture, capture.failure or read(capture.evidence, api)


REQUESTS = {
    "openai": ("/responses", "authorization", "web_search"),
    "xai": ("/responses", "authorization", "web_search"),
    "perplexity-api": ("/responses", "authorization", "web_search"),
    "anthropic": ("/messages", "x-api-key", "web_search_20250305"),
    "gemini-api": ("/models/m:generateContent", "x-goog-api-key", "googleSearch"),
    "gemini-interactions": ("/interactions", "x-goog-api-key", "google_search"),
    "mistral-api": ("/conversations", "authorization", "web_search"),
    "openrouter": ("/chat/completions", "authorization", "openrouter:web_search"),
    "openai-compatible": ("/chat/completions", "authorization", "null"),
}


@pytest.mark.parametrize("preset", samples.WHOLE)
def test_each_preset_gives_prose_and_only_what_it_cited(server, preset):
    capture, reading = ask(server, preset, samples.WHOLE[preset], "Be brief.", max_tokens=77)
    redirects = [f"{samples.REDIRECT}0#driftfloor-domain=a.example", f"{samples.REDIRECT}2"]
    assert (reading.outcome, reading.answer, reading.model) == ("answered", TEXT, "m-1")
    assert reading.citations == (redirects if preset == "gemini-api" else [A, B])
    [sent], (path, header, tool) = server.requests, REQUESTS[preset]
    assert (sent.path, sent.headers[header].removeprefix("Bearer ")) == (path, KEY)
    assert sent.headers["content-type"] == "application/json"
    assert tool in json.dumps(sent.body.get("tools"))
    assert all(json.dumps(value) in json.dumps(sent.body) for value in (capture.sent, "Be brief.", 77))
    assert "tools" not in request(engine(preset, search=False), "q", None)[1]


@pytest.mark.parametrize(("preset", "reply", "outcome"), samples.ENDINGS + samples.OFF_TYPE)
def test_every_ending_has_an_outcome(preset, reply, outcome):
    reading = read(json.dumps(reply), engine(preset))
    assert reading.outcome == outcome
    assert bool(reading.answer) == (outcome == "answered")


@pytest.mark.parametrize("preset", samples.WHOLE)
@pytest.mark.parametrize(
    "text", ["", "<html>Sign in</html>", "{}", "[]", "null", '{"choices": 1}', "[" * 5000]
)
def test_a_reply_of_another_shape_is_unparsed(preset, text):
    assert read(text, engine(preset)).outcome == "unparsed"


def test_no_citations_differ_from_citations_that_cannot_be_read():
    none = read(
        json.dumps(samples.chat(content="Use x[1] and [a link](https://c.example).", cited=())),
        engine("openrouter"),
    )
    assert (none.answer, none.citations) == ("Use x[1] and [a link](https://c.example).", [])
    assert none.detail == "did not search"
    assert read(json.dumps(samples.mistral(urls=[None])), engine("mistral-api")).citations is None


def test_an_index_in_code_is_no_citation_mark():
    content = "Use `rows[1]`.[2]\n```\nrows[1] = 0\n```"
    reply = samples.chat(content=content, cited=(), citations=[A, B])
    reading = read(json.dumps(reply), engine("openai-compatible"))
    assert (reading.answer, reading.citations) == (content.replace("[2]", ""), [B])


def test_citations_listed_beside_a_chat_reply():
    reply = samples.chat(content="Good.[2]", cited=(), citations=[A, B])
    reading = read(json.dumps(reply), engine("openai-compatible"))
    assert (reading.answer, reading.citations) == ("Good.", [B])


def test_a_paused_turn_is_continued_and_joined(server):
    halves = [samples.anthropic("pause_turn", blocks=slice(5)), samples.anthropic(blocks=slice(5, None))]
    _, reading = ask(server, "anthropic", lambda request: halves[request.number - 1])
    assert (reading.answer, reading.citations) == (TEXT, [A, B])
    assert server.requests[1].body["messages"][1] == {"role": "assistant", "content": halves[0]["content"]}


def test_half_an_emoji_in_a_paused_turn_is_sent_back(server):
    paused = samples.anthropic("pause_turn") | {"content": [{"type": "text", "text": "Cut \ud83d"}]}
    _, reading = ask(server, "anthropic", lambda sent: paused if sent.number == 1 else samples.anthropic())
    assert reading.outcome == "answered"
    assert server.requests[1].body["messages"][1]["content"] == paused["content"]


def test_a_turn_that_never_ends_is_truncated(server):
    _, reading = ask(server, "anthropic", samples.anthropic("pause_turn"))
    assert (reading.outcome, len(server.requests)) == ("truncated", client.MOST_PARTS)


@pytest.mark.parametrize(
    ("status", "error", "headers", "outcome", "then"),
    [
        (408, {}, {}, "timed_out", "retry"),
        (409, {}, {}, "error", "retry"),
        (429, {"type": "rate_limit_error"}, {}, "rate_limited", "retry"),
        (500, {}, {}, "error", "retry"),
        (529, {"type": "overloaded_error"}, {}, "error", "retry"),
        (500, {}, {"x-should-retry": "false"}, "error", "move on"),
        (400, {}, {"x-should-retry": "true"}, "error", "retry"),
        (400, {"type": "invalid_request_error"}, {}, "error", "move on"),
        (422, {}, {}, "error", "move on"),
        (400, {"details": [{"reason": "API_KEY_INVALID"}]}, {}, "login_required", "move on"),
        (401, {"type": "authentication_error"}, {}, "login_required", "move on"),
        (403, {}, {}, "blocked", "move on"),
        (403, {"metadata": {"flagged_input": "..."}}, {}, "no_answer", "move on"),
        (400, {"code": "content_filter"}, {}, "no_answer", "move on"),
        (403, {"metadata": {"flagged_input": "Raise my credit balance"}}, {}, "no_answer", "move on"),
        (422, {"input": "What is a credit balance?"}, {}, "error", "move on"),
        (400, {"reason": "Your credit balance is too low"}, {}, "rate_limited", "stop"),
        (400, {"reason": "You have reached your specified API usage limits."}, {}, "rate_limited", "stop"),
        (429, {"details": {"error_code": "enforced_spend_limit_reached"}}, {}, "rate_limited", "stop"),
        (429, {"reason": "Your team has either used all available credits or"}, {}, "rate_limited", "stop"),
        (400, {"code": "invalid_prompt"}, {}, "no_answer", "move on"),
        (400, {"code": "bio_policy"}, {}, "no_answer", "move on"),
        (402, {}, {}, "rate_limited", "stop"),
        (400, {"type": "billing_error"}, {}, "rate_limited", "stop"),
        (429, {"code": "insufficient_quota"}, {}, "rate_limited", "stop"),
        (
            429,
            {"details": [{"violations": [{"quotaId": "RequestsPerDayPerModel"}]}]},
            {},
            "rate_limited",
            "stop",
        ),
        (404, {}, {}, "error", "stop"),
        (307, {}, {"Location": "/elsewhere"}, "error", "stop"),
    ],
)
def test_http_errors(server, status, error, headers, outcome, then):
    capture, reading = ask(server, "openai", (status, {"error": error | {"message": "Oops"}}, headers))
    assert (reading.outcome, reading.detail) == (outcome, f"HTTP {status}: Oops")
    assert then == ("stop" if capture.final else "retry" if capture.retry else "move on")
    assert len(server.requests) == 1


def test_every_way_of_saying_when_to_come_back():
    date = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert retry_after_seconds({"retry-after-ms": "1500", "retry-after": "9"}, "") == 1.5
    assert retry_after_seconds({"retry-after": "9"}, "") == 9
    assert 3000 < retry_after_seconds({"retry-after": date}, "") <= 3600
    assert retry_after_seconds({}, '{"details": [{"retryDelay": "45.8s"}]}') == 45.8
    assert retry_after_seconds({"retry-after": "-3"}, "") == 0
    assert [retry_after_seconds({"retry-after": odd}, "") for odd in ("soon", "nan", "inf")] == [None] * 3


def test_a_server_that_hangs_hangs_up_or_floods(server, monkeypatch):
    assert (
        ask(server, "openai", lambda _: server.released.wait() and None, seconds=0.05)[1].outcome
        == "timed_out"
    )
    assert ask(server, "openai", None)[1].outcome == "error"
    monkeypatch.setattr(client, "MOST_BYTES", 100)
    assert "over 100 bytes" in ask(server, "openai", samples.responses())[1].detail


@pytest.mark.parametrize("status", [200, 401])
@pytest.mark.parametrize("spelling", [KEY, KEY.replace("/", "\\/"), KEY.replace("-", "\\u002d")])
def test_an_echoed_key_is_taken_out(server, status, spelling):
    reply = json.dumps(samples.chat(content="Your key is KEY.")).replace("KEY", spelling)
    capture, reading = ask(server, "openrouter", (status, reply, {}))
    assert "0123456789" not in repr((capture, reading))
    assert "Your key is [key]." in capture.evidence


@pytest.mark.parametrize("key", ["", "two\nlines-0123456789"])
def test_a_missing_or_broken_key_sends_nothing(server, monkeypatch, key):
    monkeypatch.setenv("TEST_KEY", key)
    capture, reading = ask(server, "openai", samples.responses())
    assert (reading.outcome, capture.final, server.requests) == ("login_required", True, [])
    assert "TEST_KEY" in reading.detail and "0123456789" not in reading.detail


def test_a_key_can_come_from_the_private_folder(server, monkeypatch, tmp_path):
    monkeypatch.setenv("DRIFTFLOOR_HOME", str(tmp_path))
    secrets_file().write_text('# keys\nexport FILED_KEY="from-the-file"\n')
    ask(server, "openai", samples.responses(), key_variable="FILED_KEY")
    assert server.requests[0].headers["authorization"] == "Bearer from-the-file"


def test_a_compatible_server_is_not_sent_another_vendors_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert (
        resolve(
            "e", ApiEngine(preset="openai-compatible", base_url="http://127.0.0.1:9", model="m")
        ).key_variable
        is None
    )


def test_a_question_can_replace_or_remove_the_system_prompt(server):
    for given, sent in ((None, "Own."), ("Other.", "Other."), ("", None)):
        capture = once(engine("openai", server.url, system="Own."), given)
        assert capture.system_sent == server.requests[-1].body.get("instructions") == sent


def test_params_merge_into_the_request():
    api = engine("gemini-api", max_tokens=5, params={"generationConfig": {"temperature": 0}})
    assert request(api, "q", None)[1]["generationConfig"] == {"maxOutputTokens": 5, "temperature": 0}


@pytest.mark.parametrize(
    "keys",
    [
        {"base_url": "localhost:8080"},
        {"base_url": "http://127.0.0.1:port/"},
        {"base_url": "http://me:secret@127.0.0.1/"},
        {"base_url": "http://127.0.0.1/?key=secret"},
        {"key_variable": "sk-secret"},
        {"location": {"country": "UK"}},
        {"location": {"timezone": "Berlin"}},
        {"params": {"stream": True}},
        {"params": {"since": datetime.now(UTC)}},
    ],
)
def test_bad_settings_are_refused_without_quoting_a_secret(keys):
    with pytest.raises(ValidationError) as error:
        ApiEngine(preset="openai", **keys)
    assert "secret" not in error.value.errors()[0]["msg"]


def test_what_a_preset_lacks_is_named():
    with pytest.raises(BadInput, match=r"\[engines.e\].*Add base_url"):
        resolve("e", ApiEngine(preset="openai-compatible", model="m"))
    with pytest.raises(BadInput, match="no web search"):
        engine("openai-compatible", search=True)


def test_a_model_that_refuses_max_tokens_gets_the_newer_key(server):
    message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    refused = (400, {"error": {"message": message}}, {})
    _, reading = ask(
        server,
        "openai-compatible",
        lambda sent: refused if "max_tokens" in sent.body else samples.chat(),
        max_tokens=7,
    )
    assert reading.outcome == "answered"
    assert [sent.body.get("max_completion_tokens") for sent in server.requests] == [None, 7]


@pytest.mark.parametrize(
    ("preset", "table"),
    [
        ("gemini-api", "generationConfig"),
        ("gemini-interactions", "generation_config"),
        ("mistral-api", "completion_args"),
    ],
)
def test_the_temperature_goes_where_the_api_wants_it(preset, table):
    body = request(engine(preset, max_tokens=5, params={"temperature": 0.3}), "q", None)[1]
    assert "temperature" not in body and sorted(body[table].values()) == [0.3, 5]


def test_a_reply_is_awaited_as_long_as_the_vendors_own_client_would():
    assert [engine(preset).timeout_seconds for preset in ("openai", "perplexity-api")] == [600, 900]
    assert engine("perplexity-api", timeout_seconds=600).timeout_seconds == 600


def test_mistrals_announcement_of_a_search_is_no_part_of_the_answer():
    reply = samples.mistral()
    reply["outputs"].insert(0, {"type": "message.output", "content": "Let me look that up."})
    assert read(json.dumps(reply), engine("mistral-api")).answer == TEXT


PLACE = {"country": "DE", "region": "Bavaria", "city": "Munich"}


def test_a_location_goes_on_the_search_tool_and_is_part_of_the_setup():
    def tool(preset, **keys):
        return request(engine(preset, **keys), "q", None)[1]["tools"][-1]

    whole = PLACE | {"timezone": "Europe/Berlin"}
    approximate = {"type": "approximate", **whole}
    assert tool("openai", location=whole)["user_location"] == approximate
    assert tool("anthropic", location=whole)["user_location"] == approximate
    assert tool("openrouter", location=whole)["parameters"]["user_location"] == approximate
    assert tool("perplexity-api", location=PLACE | {"country": "de"})["user_location"] == PLACE
    own = {"tools": [{"type": "web_search", "search_context_size": "low"}]}
    assert tool("openai", location=whole, params=own) == own["tools"][0] | {"user_location": approximate}
    assert setup(engine("openai", location=PLACE)) != setup(engine("openai"))


@pytest.mark.parametrize(
    ("preset", "keys", "said"),
    [
        *(
            (each, {}, "no field for a location")
            for each in ("gemini-api", "gemini-interactions", "mistral-api", "xai", "openai-compatible")
        ),
        ("perplexity-api", {"location": {"timezone": "UTC"}}, "has no timezone"),
        ("openai", {"search": False}, "search, which is off"),
        ("openai", {"params": {"tools": [{"type": "code_interpreter"}]}}, "search, which is off"),
    ],
)
def test_a_location_that_would_be_ignored_is_refused(preset, keys, said):
    with pytest.raises(BadInput, match=said):
        engine(preset, **{"location": PLACE} | keys)


def test_the_flex_tier_is_sent_and_is_no_other_setup():
    for preset, key in (("openai", "service_tier"), ("gemini-api", "serviceTier")):
        flex = engine(preset, params={key: "flex"})
        assert request(flex, "q", None)[1][key] == "flex" and setup(flex) == setup(engine(preset))
