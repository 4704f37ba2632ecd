import pytest
from driftfloor.capture.browser.presets import PRESETS, resolve, setup
from driftfloor.capture.browser.signin import SignIn
from driftfloor.queries.errors import BadInput
from driftfloor.queries.settings.pages import PageEngine
from pydantic import ValidationError

from tests.capture.browser.layouts import LAYOUTS, RESULTS
from tests.capture.browser.sites import ACCOUNT, SOURCE, Case, answering, answers, ask_all

STREAM = """busy(true); const body = say("<p>Thought for 4 s</p>"); await sleep(200);
add("<p></p>", body).innerText = "Asked: " + question; await sleep(200);
add(`<p>Try Plannery. ${layout.chip}<button>Copy</button></p>`, body); finish()"""


def test_each_chat_preset_completes_a_draw_in_each_of_its_layouts():
    asked = ask_all(
        {name: layout.case(STREAM, questions=("One,\nand two?",)) for name, layout in LAYOUTS.items()}
    )

    for name, each in asked.items():
        assert each.reading.answer == "Asked: One,\nand two?\nTry Plannery.", (name, each.reading)
        assert ACCOUNT not in each.capture.evidence
    assert {name: each.reading.citations for name, each in asked.items()} == {
        name: [SOURCE] for name in LAYOUTS
    } | {"chatgpt signed in": ["https://reviews.example/#driftfloor-domain=reviews.example"]}
    assert asked["chatgpt classic"].reading.model == asked["perplexity"].reading.model == "model-1"
    covered = {layout.keys["preset"] for layout in LAYOUTS.values()} | {
        "google-ai-mode",
        "google-ai-overview",
    }
    assert covered == {name for name in PRESETS if not name.startswith("practice")}


def test_google_is_asked_through_the_address_in_the_engines_locale():
    keys = {"url": "?q={question}&hl={language}&gl={country}", "locale": "de-AT"}
    overview = keys | {"preset": "google-ai-overview"}
    declined = "<div id=rso>Results</div><div id=m-x-content>Can't generate an AI overview right now.</div>"
    renamed = "<div><h2>AI Overview</h2><p>An answer under new names.</p></div><div id=rso>Results</div>"
    consent = """<button id=W0wltc onclick="location = '/results' + location.search">Reject all</button>"""
    asked = ask_all(
        {
            "mode": Case(RESULTS, keys | {"preset": "google-ai-mode"}, ("C++ & more?",)),
            "overview": Case(consent, overview, ("C++ & more?",)),
            "declined": Case(declined, overview),
            "renamed": Case(renamed, overview),
        },
        {"/results": RESULTS},
    )

    query = "?q=C%2B%2B+%26+more%3F&hl=de&gl=at"
    assert asked["mode"].reading.answer == query
    assert asked["overview"].reading.answer == f"{query}\nThe rest."
    for name in ("mode", "overview"):
        [citation] = asked[name].reading.citations
        assert citation.endswith("/goto?url=CAES1#driftfloor-domain=reviews.example")
    assert [asked[name].reading.outcome for name in ("declined", "renamed")] == ["no_answer", "unparsed"]


def test_a_signed_in_account_is_asked_only_in_private_mode(monkeypatch, tmp_path):
    monkeypatch.setenv("DRIFTFLOOR_HOME", str(tmp_path))
    SignIn("chat", "http://127.0.0.1/").save({"cookies": [], "origins": []})
    switch = """add('<button type=button aria-label="Use incognito">Private</button>', $("form")).onclick =
    (event) => { window.private = true; event.target.ariaLabel = "Exit incognito" }"""
    reply, layout = "busy(true); say(`Private: ${window.private}`); finish()", LAYOUTS["perplexity"]
    asked = ask_all(
        {
            "switched": layout.case(reply, switch),
            "gone": layout.case(reply, timeout_seconds=3),
            "waived": layout.case(reply, private_mode=[]),
        }
    )

    assert asked["switched"].reading.answer == "Private: true"
    assert asked["waived"].reading.answer == "Private: undefined"
    assert asked["gone"].capture.sent is None
    assert "private mode could not be confirmed" in asked["gone"].reading.detail


def test_presets_know_their_own_walls_and_pop_ups():
    stay = """const cover = add(`<div role=dialog style="position: fixed; inset: 0; background: white">
    Log in to continue <a href="#">Stay logged out</a></div>`, document.body);
    cover.onclick = () => cover.remove()"""
    asked = ask_all(
        {
            "guest": LAYOUTS["chatgpt classic"].case(answering("Plannery."), stay),
            "shut chip": LAYOUTS["gemini"].case(
                answering("Plannery.<source-inline-chip>Site</source-inline-chip>")
            ),
            "modal": LAYOUTS["perplexity"].case("add('<div data-testid=login-modal>Join</div>')"),
            "banner": LAYOUTS["gemini"].case(
                "add('<b data-test-id=inline-upgrade-banner-title>Upgrade</b>')"
            ),
            "stopped": LAYOUTS["grok"].case("add('<a href=/sign-in>Join</a>')", timeout_seconds=3),
            "no chat": Case("<button data-testid=login-with-google>Go on</button>", {"preset": "claude"}),
        }
    )

    assert answers(asked)["guest"] == answers(asked)["shut chip"] == "Plannery."
    assert asked["shut chip"].reading.citations is None
    assert asked["banner"].reading.outcome == "rate_limited"
    for name in ("modal", "stopped", "no chat"):
        assert (asked[name].reading.outcome, asked[name].capture.final) == (
            "login_required",
            name == "no chat",
        )


def test_a_study_overrides_a_preset_key_by_key():
    plain = resolve("c", PageEngine(preset="chatgpt"))
    repaired = resolve("c", PageEngine(preset="chatgpt", answer=".new", pause_seconds=0, headless=True))

    assert (repaired.answer, repaired.pause_seconds, repaired.busy) == ([".new"], 0, plain.busy)
    assert plain.pause_seconds >= 10
    assert resolve("c", repaired) == repaired
    assert setup(repaired) == setup(plain) != setup(PageEngine(preset="chatgpt", locale="de-DE"))
    assert setup(PageEngine(preset="practice-steady")) == {"preset": "practice-steady"}


def test_an_unknown_preset_lists_the_known_ones():
    with pytest.raises(BadInput, match=r"study.toml, \[engines.mine\].*chatgpt, claude"):
        resolve("mine", PageEngine(preset="../chatgpt"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"answer": ".reply"}, "needs url"),
        ({"preset": "grok", "url": "grok.com"}, "starts with http://"),
        ({"preset": "grok", "url": "file:///tmp/page.html"}, "starts with http://"),
        ({"preset": "grok", "attach": "http://127.0.0.1:1", "remote": "ws://127.0.0.1:2"}, "keep one"),
        ({"preset": "gemini", "model": "m"}, "only for an API.*gemini-api"),
        ({"preset": "grok", "locale": "German"}, "locale"),
    ],
)
def test_bad_keys_are_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        PageEngine(**keys)
