"""Cited, or only retrieved."""

import json

import pytest
from driftfloor.capture.api.replies import read
from driftfloor.capture.api.requests import request

from tests.capture.api import samples
from tests.capture.api.samples import TEXT, A, B
from tests.capture.api.test_api import engine

MET = "https://met.example/"


def reading(preset, reply):
    return read(json.dumps(reply), engine(preset))


def test_perplexity_is_asked_for_an_effort_and_must_search():
    body = request(engine("perplexity-api", model=None), "q", None)[1]
    assert (body["effort"], body["tool_choice"], "model" in body) == ("fast", "required", False)
    named = request(engine("perplexity-api"), "q", None)[1]
    assert (named["model"], named["tool_choice"], "effort" in named) == ("m", "required", False)
    without = request(engine("perplexity-api", model=None, search=False), "q", None)[1]
    assert without == {"model": "perplexity/sonar", "input": "q", "store": False}


def test_perplexitys_results_without_marks_are_unknown_citations():
    reply = samples.perplexity()
    reply["output"][1]["content"] = [{"type": "output_text", "text": TEXT, "annotations": []}]
    found = reading("perplexity-api", reply)
    assert (found.outcome, found.answer, found.citations) == ("answered", TEXT, None)


@pytest.mark.parametrize("span", [{}, {"start_index": 0, "end_index": 0}])
@pytest.mark.parametrize(
    ("text", "cited"), [(f"Plannery is good.[[1]]({A}) So is Taskwren.[[2]]({B})", [A, B]), (TEXT, [])]
)
def test_xai_cites_only_its_inline_links(text, cited, span):
    notes = [{"type": "url_citation", "url": url, **span} for url in (MET, B, A)]
    part = {"type": "output_text", "text": text, "annotations": notes}
    found = reading("xai", samples.responses(parts=[part], citations=[MET, B, A]))
    assert (found.answer, found.citations, found.detail) == (TEXT, cited, None)


@pytest.mark.parametrize(
    "reply",
    [
        samples.chat(span=(0, 0)),
        samples.chat(cited=(), usage={"server_tool_use_details": {"web_search_requests": 2}}),
    ],
)
def test_openrouters_retrieved_pages_and_native_search_leave_citations_unknown(reply):
    found = reading("openrouter", reply)
    assert (found.answer, found.citations) == (TEXT, None)
    assert found.detail.startswith("searched")


def test_a_retrieved_page_that_the_text_links_to_is_cited():
    reply = samples.chat(content=f"{TEXT} ([a.example]({A}))", span=(0, 0))
    found = reading("openrouter", reply)
    assert (found.answer, found.citations) == (TEXT, [A])


@pytest.mark.parametrize(("failed", "outcome"), [([1], "error"), ([1, 1], "error"), ([1, 0], "answered")])
def test_an_answer_after_only_failed_searches_is_an_error(failed, outcome):
    openai, gemini = samples.responses(), samples.interactions()
    call = openai["output"][1]
    openai["output"][1:2] = [call | {"status": "failed" if each else "completed"} for each in failed]
    gemini["steps"][1:1] = [{"type": "google_search_result", "is_error": bool(each)} for each in failed]
    assert reading("openai", openai).outcome == reading("gemini-interactions", gemini).outcome == outcome
