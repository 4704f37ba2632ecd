import json
from datetime import UTC, datetime

import pytest
from driftfloor.capture.api.prices import price_of
from driftfloor.capture.api.usage import Usage, usage_of
from driftfloor.queries.settings.apis import API_PRESETS
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.capture.api import samples
from tests.capture.api.test_api import ask, engine, server  # noqa: F401

NOW = datetime(2027, 1, 4, tzinfo=UTC)
TOKENS = {"input_tokens": 30, "output_tokens": 7}
CLAUDES = {
    "input_tokens": 5, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 5, "output_tokens": 7,
    "server_tool_use": {"web_search_requests": 2},
}  # fmt: skip
GEMINIS = {
    "promptTokenCount": 10,
    "toolUsePromptTokenCount": 20,
    "candidatesTokenCount": 3,
    "thoughtsTokenCount": 4,
}
INTERACTIONS = {
    "total_input_tokens": 10, "total_tool_use_tokens": 20, "total_output_tokens": 3,
    "total_thought_tokens": 4, "grounding_tool_count": [{"type": "google_search", "count": 2}],
}  # fmt: skip
PERPLEXITYS = TOKENS | {"tool_calls_details": {"search_web": {"invocation": 2}}, "cost": {"total_cost": 0.25}}
XAIS = TOKENS | {"num_server_side_tools_used": 2, "cost_in_usd_ticks": 2_500_000_000}
MISTRALS = {
    "prompt_tokens": 10,
    "connector_tokens": 20,
    "completion_tokens": 7,
    "connectors": {"web_search": 2},
}
ROUTED = {
    "prompt_tokens": 30, "completion_tokens": 7, "cost": 0.25,
    "server_tool_use_details": {"web_search_requests": 2},
}  # fmt: skip
OPENED = samples.responses(usage=TOKENS)
OPENED["output"].insert(
    0, {"type": "web_search_call", "status": "completed", "action": {"type": "open_page"}}
)

REPORTS = [
    ("openai", OPENED, 1, ["q"], None),
    ("openai", samples.responses("incomplete", "max_output_tokens", usage=TOKENS), 1, ["q"], None),
    ("anthropic", samples.anthropic() | {"usage": CLAUDES}, 2, ["q"], None),
    ("gemini-api", samples.gemini() | {"usageMetadata": GEMINIS}, 1, ["q"], None),
    ("gemini-interactions", samples.interactions(usage=INTERACTIONS), 2, ["q"], None),
    ("perplexity-api", samples.perplexity(usage=PERPLEXITYS), 2, ["q"], 0.25),
    ("xai", samples.responses(usage=XAIS), 2, ["q"], 0.25),
    ("mistral-api", samples.mistral() | {"usage": MISTRALS}, 2, ["q"], None),
    ("openrouter", samples.chat(usage=ROUTED), 2, None, 0.25),
]


@pytest.mark.parametrize(("preset", "reply", "searches", "queries", "dollars"), REPORTS)
def test_each_apis_usage_is_read(preset, reply, searches, queries, dollars):
    used = usage_of(json.dumps(reply), engine(preset))
    assert (used.input_tokens, used.output_tokens, used.searches) == (30, 7, searches)
    assert (used.search_queries, used.dollars) == (queries, pytest.approx(dollars))


@pytest.mark.parametrize("second", [samples.anthropic(), (502, "<h1>Bad gateway</h1>", {}), None])
def test_paused_turns_are_paid_for_however_the_attempt_ends(server, second):  # noqa: F811
    paused = samples.anthropic("pause_turn") | {"usage": CLAUDES}
    capture, _ = ask(server, "anthropic", lambda sent: paused if sent.number == 1 else second)
    assert usage_of(capture.evidence, engine("anthropic")).input_tokens == 30 + isinstance(second, dict)


def test_an_error_has_no_usage_and_not_a_usage_of_zero():
    for preset in API_PRESETS:
        api = engine(preset, model=None if preset not in samples.WHOLE else "m")
        assert usage_of('{"error": {"message": "Oops"}}', api) == usage_of("<html>", api) == Usage()


ODD = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3), st.lists, max_leaves=3
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from(REPORTS), ODD)
def test_an_odd_figure_is_never_a_negative_or_endless_cost(report, odd):
    preset, reply = report[:2]
    key = "usage" if "usage" in reply else "usageMetadata"
    for usage in (odd, dict.fromkeys(reply[key], odd)):
        used = usage_of(json.dumps(reply | {key: usage, "model": "gpt-5.5"}), engine(preset))
        price = price_of(used, engine(preset), NOW, was_served=True)
        assert price is None or 0 <= price.dollars < float("inf")


def test_a_price_is_reported_or_else_stated_or_else_listed():
    def price(preset, usage, served=True, **keys):
        return price_of(usage, engine(preset, **keys), NOW, was_served=served)

    assert price("xai", Usage(dollars=0.25), dollars_per_draw=1) == (0.25, "reported")
    assert price("openai", Usage(1000, 1000, model="gpt-4o"), dollars_per_draw=0) == (0, "stated")
    assert price("openai", Usage(), served=False, dollars_per_draw=1) is None
    # OpenAI lists gpt-4o at $2.50 and $10 for a million tokens.
    assert price("openai", Usage(1000, 1000, 0, model="gpt-4o")) == (pytest.approx(0.0125), "listed")
    assert price("openai", Usage(1000, 1000, model="no-such-model")) is None
    # The library has no price for Mistral's searches, which can cost more than its tokens.
    assert price("mistral-api", Usage(1000, 1000, 1, model="mistral-medium-latest")) is None
    plain, flex, searching = (
        price("openai", Usage(1000, 1000, model="gpt-5.5", **more)).dollars
        for more in ({}, {"service_tier": "flex"}, {"searches": 1})
    )
    assert flex == pytest.approx(plain / 2) and searching > plain
