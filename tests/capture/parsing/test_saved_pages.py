"""Pages saved from the public sites, read in a real browser that can fetch nothing else."""

import asyncio
import json
import re

from driftfloor.capture.browser.browsers import Browsers
from driftfloor.capture.browser.presets import resolve
from driftfloor.capture.browser.tab import Tab
from driftfloor.capture.parsing.replies import read
from driftfloor.queries.settings.pages import PageEngine

from tests.capture.browser.sites import Case, ask_all
from tests.support import outside

# The last answer's opening, its ending, its number of sources, and the model.
EXPECTED = {
    "chatgpt/citations-2026-06": ("For a bedroom air purifier", "your specific room.", 4, None),
    "chatgpt/formatting": ("Fictional Widget Factory", "i=6", 1, "gpt-5-5"),
    "chatgpt/thought-split": ("Start with a simple checklist", "bag for cleanup.", 0, None),
    "chatgpt/two-turns-pills": ("Yes — I can search", "real-time results.", 2, "gpt-5-3"),
    "claude/formatting": ("Here is a short response", "+1=0", 1, "Sonnet 4.6 Adaptive"),
    "claude/search-widget": ("Sure — this is invented", "an interactive one:", 0, "Sonnet 4.5"),
    "copilot/m365-layout": ("I'd love to!", "Richard Osman", 0, None),
    "copilot/two-turns": ("Here’s the simplest", "beyond the basics?", 0, "Smart"),
    "deepseek/formatting": ("I recently realized", "+1=0", 1, "DeepThink + Search"),
    "gemini/tables": ("Your Markdown file is ready\nFund\t", "yield curves.", 0, "Flash"),
    "gemini/thinking": ("I will generate a complete", "Pressure (CoP).", 0, "Flash"),
    "google_ai_mode/first-turn": ("Here are the requested", "+ 1 = 0", 0, None),
    "google_ai_overview/formatting-no-sources": ("It sounds like", "+1=0", 0, None),
    "google_ai_overview/overview-bananas": ("Bananas are yellow", "skin/hair).", 6, None),
    "google_ai_overview/overview-sky": ("The sky appears blue", "reaching the eyes.", 11, None),
    "grok/two-turns": ("Yes, I can do real-time", "😄", 0, None),
    "mistral/formatting": ("Here you go:", "+1=0", 1, None),
    "perplexity/formatting": ("Here's a response", "and 0.", 1, "Claude Sonnet 4.6 Thinking"),
}
STATES = {"google_ai_overview/challenge-sorry": "blocked", "google_ai_overview/no-overview": "no_answer"}
INTERFACE = re.compile(
    r"Thought for|\bCopy\b|with caution|^elixir$|Show (more|all|thinking)|[a-z] ?\+\d$", re.M
)


def saved(name):
    return outside(f"pages/{name}").read_text(encoding="utf-8")


async def read_saved(pages):
    readings = {}
    async with Browsers() as browsers:
        for name, html in pages.items():
            engine = resolve(name, PageEngine(preset=name.split("/")[0].replace("_", "-"), headless=True))
            page = await (await browsers.browser(engine)).new_page(offline=True)
            await page.route(
                "http://127.0.0.1/",
                lambda route, _, html=html: route.fulfill(body=html, content_type="text/html; charset=utf-8"),
            )
            await page.goto("http://127.0.0.1/", wait_until="domcontentloaded")
            tab = Tab(page, engine)
            tab.question = "A question asked before the page was saved"
            await tab.look()
            readings[name] = read(await tab.evidence(), engine)
            await page.close()
    return readings


def words(text):
    return re.findall(r"\w+", text)


def test_each_saved_answer_is_read_without_its_interface():
    folder = outside("pages")
    assert {f"{path.parent.name}/{path.stem}" for path in folder.glob("*/*.html")} == {*EXPECTED, *STATES}
    readings = asyncio.run(read_saved({name: saved(f"{name}.html") for name in EXPECTED}))

    for name, (opening, ending, sources, model) in EXPECTED.items():
        reading = readings[name]
        assert reading.outcome == "answered", (name, reading)
        assert reading.answer.startswith(opening) and reading.answer.endswith(ending), name
        assert (len(reading.citations), reading.model) == (sources, model), name
        assert not INTERFACE.search(reading.answer), name
    assert "\nDenmark\t60,000\t37\t25\t67%\n" in readings["mistral/formatting"].answer
    assert "\nDenmark\t$60,000\t37\t" in readings["google_ai_mode/first-turn"].answer

    assert "Jan 17" not in readings["gemini/thinking"].answer  # from the card of a research report
    assert readings["google_ai_overview/formatting-no-sources"].answer.count("+1=0") == 1

    split = saved("chatgpt/thought-split.expected.md").partition("ChatGPT said")[2]
    assert words(readings["chatgpt/thought-split"].answer) == words(split)
    footnotes = re.findall(r"^\[\^\d\]: .*\((.*)\)", saved("chatgpt/citations-2026-06.expected.md"), re.M)
    assert readings["chatgpt/citations-2026-06"].citations == footnotes
    [overview] = json.loads(saved("google_ai_overview/overview-bananas.expected.json"))
    bananas = readings["google_ai_overview/overview-bananas"]
    assert bananas.citations == [source["url"] for source in overview["details"]["sources"]]
    assert words(bananas.answer) == words(overview["text"])


def test_an_earlier_turn_and_a_research_card_are_left_out():
    def turns(attributes):
        item = '<div class="group/ai-message-item">'
        return "".join(f"<div {attributes}>{item}{text}</div></div>" for text in ("Earlier.", "Plannery."))

    card = "<immersive-entry-chip>A report<span>Jan 17</span></immersive-entry-chip>"
    pages = {
        "copilot/named": turns("data-content=ai-message"),
        "copilot/articles": turns("role=article"),
        "gemini/card": f"<model-response><message-content><div class=markdown>Plannery.{card}</div>",
    }
    assert {reading.answer for reading in asyncio.run(read_saved(pages)).values()} == {"Plannery."}


def test_saved_results_pages_give_their_state_through_a_whole_draw():
    expected = STATES | {"google_ai_overview/overview-bananas": "answered"}
    keys = {"preset": "google-ai-overview", "url": "?q={question}"}
    cases = {name: Case(saved(f"{name}.html"), keys, ("why are bananas yellow",)) for name in expected}
    cases["mode"] = Case(
        saved("google_ai_overview/challenge-sorry.html"), keys | {"preset": "google-ai-mode"}
    )
    asked = ask_all(cases)

    assert {name: each.reading.outcome for name, each in asked.items()} == expected | {"mode": "blocked"}
    assert len(asked["google_ai_overview/overview-bananas"].reading.citations) == 6
