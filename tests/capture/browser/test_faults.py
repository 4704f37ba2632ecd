"""Ways in which chat pages mislead a collector, each on a custom engine and on a preset."""

import pytest
from driftfloor.capture.parsing.replies import read

from tests.capture.browser.layouts import LAYOUTS
from tests.capture.browser.sites import ACCOUNT, CUSTOM, QUESTION, SOURCE, Case, answering, answers, ask_all

both = pytest.mark.parametrize("layout", [CUSTOM, LAYOUTS["chatgpt classic"]], ids=["custom", "preset"])
LONG = "Access denied. That message, like a CAPTCHA, means that the site refused you. " * 6 + "Ask its owner."
FETCH = """const body = say(""); try {{
  const response = await fetch("/api/{}", {{ method: "POST", body: JSON.stringify({{ question }}) }});
  const reader = response.body.getReader();
  for (let part; !(part = await reader.read()).done; ) body.append(new TextDecoder().decode(part.value));
}} catch {{}}"""


@both
def test_a_failure_is_never_an_answer(layout):
    dialog = "add('<div role=dialog>Too many requests. Wait a moment.</div>', document.body)"
    cases = {
        "sign up": (layout.case(answering("Sign up and repeat your request.")), "login_required"),
        "went wrong": (layout.case(answering("Something went wrong")), "error"),
        "dialog": (layout.case(dialog), "rate_limited"),
        "alert": (layout.case("busy(true); say('Half an'); add('<p role=alert>Network error</p>')"), "error"),
        "busy stays": (layout.case("busy(true); say('Half an')", timeout_seconds=3), "timed_out"),
        "no reply": (layout.case("", timeout_seconds=3), "timed_out"),
        "placeholder": (layout.case("say('Thinking…')", timeout_seconds=3), "timed_out"),
        "cut": (layout.case(f"busy(true); {FETCH.format('cut')} busy(false)"), "truncated"),
        "refused": (layout.case(FETCH.format(429)), "rate_limited"),
        "sent to sign in": (layout.case("location = '/auth/login'"), "login_required"),
        "challenge": (Case("<title>Just a moment...</title>Wait", layout.keys), "blocked"),
        "down": (Case("<h1>Down</h1>", layout.keys, status=503), "error"),
    }
    asked = ask_all(
        {name: case for name, (case, _) in cases.items()}, {"/auth/login": "<h1>Welcome back</h1>"}
    )

    assert {name: each.reading.outcome for name, each in asked.items()} == {
        n: o for n, (_, o) in cases.items()
    }
    for name, each in asked.items():
        assert each.reading.answer is None
        assert read(each.capture.evidence, each.engine).outcome == each.reading.outcome, name
        assert ACCOUNT not in each.capture.evidence, name
        assert each.capture.final == (name == "challenge"), name  # the other walls may be the question's
    assert "Half an" in asked["busy stays"].capture.evidence
    assert asked["busy stays"].capture.screenshot
    assert asked["refused"].capture.retry_after_seconds == 7


@both
def test_only_the_whole_reply_is_the_answer(layout):
    typed = """const hello = say('');
    for (const word of 'Hello , how can I help ?'.split(' ')) { hello.append(word); await sleep(100) }"""
    late = "busy(true); await sleep(900); say('Plannery.'); finish()"
    twice = (QUESTION, "And for a large one?")
    hidden = "add('<div role=dialog hidden>Verification required</div>', document.body)"
    cases = {
        "long": (layout.case(answering(LONG)), LONG),
        "quick": (layout.case("busy(true); await sleep(20); say('Plannery.'); finish()"), "Plannery."),
        "greeting": (layout.case(late, "say('Hello!'); finish()", twice), "Plannery."),
        "late greeting": (
            layout.case(late, "await sleep(500); say('Hello!')", twice, quiet_seconds=2),
            "Plannery.",
        ),
        "typed greeting": (layout.case(late, typed, twice, quiet_seconds=2), "Plannery."),
        "same as before": (layout.case(late, "say('Plannery.'); finish()"), "Plannery."),
        "hidden wording": (layout.case(late, hidden), "Plannery."),
    }
    asked = ask_all({name: case for name, (case, _) in cases.items()})

    assert answers(asked) == {name: answer for name, (_, answer) in cases.items()}
    for name, each in asked.items():
        assert {reading.answer for reading in each.readings} == {cases[name][1]}
        assert "Hello" not in each.capture.evidence


def test_a_stalled_stream_is_captured_whole():
    """The stall outlasts the longest silence that can end a reply, which is ten times quiet_seconds."""
    stall = (
        "busy(true); const body = say('First half'); await sleep(15000); body.append(', the rest'); finish()"
    )
    marked = "const body = say('First half'); await sleep(3000); body.append(', the rest'); body.id = 'end'"
    asked = ask_all(
        {
            "custom": CUSTOM.case(stall),
            "preset": LAYOUTS["claude"].case(stall),
            "only its request shows it": CUSTOM.case(FETCH.format("stall"), busy=[], quiet_seconds=1),
            "only its end is marked": CUSTOM.case(marked, busy=[], done="#end"),
        }
    )
    assert answers(asked) == dict.fromkeys(asked, "First half, the rest")


@both
def test_chips_leave_the_text_and_unreadable_sources_are_missing(layout):
    chips = f"""<div>Thought for 4 s</div><p>Try <span role=button>Plannery</span> {layout.chip}.</p>
    <button>Copy</button>"""
    asked = ask_all(
        {
            "chips": layout.case(answering(chips)),
            "none": layout.case(answering("Try Plannery.")),
            "chip without link": layout.case(answering("Try Plannery. <button>Reviews +2</button>")),
            "moved": layout.case(
                answering("Try Plannery.") + f"; add('<a href={SOURCE}>1</a>', $('#log').lastChild)"
            ),
            "folded": layout.case(
                answering("Try Plannery.") + "; add('<button>5 sources</button>', $('#log').lastChild)"
            ),
        }
    )

    assert answers(asked) == dict.fromkeys(asked, "Try Plannery.")
    citations = {name: each.reading.citations for name, each in asked.items()}
    assert citations == dict.fromkeys(asked) | {"chips": [SOURCE], "none": []}
