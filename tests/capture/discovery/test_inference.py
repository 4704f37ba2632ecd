"""Keys are inferred from two replies, and judged by what the ordinary driver reads with them from a third."""

import re

from tests.capture.browser.layouts import LAYOUTS
from tests.capture.browser.sites import SOURCE
from tests.capture.discovery.awkward import AWKWARD, FLAT, STREAM, Awkward
from tests.capture.discovery.pages import WHOLE, imitation, infer_all

MADE_UP = re.compile(r"[.#][abcqxyz]\w{6}\b")


def test_awkward_pages_with_no_telling_names():
    found = infer_all({name: page.case(seed=name) for name, page in AWKWARD.items()})

    assert {name: each.answer for name, each in found.items()} == {n: p.answer for n, p in AWKWARD.items()}
    assert {name: each.reading.citations for name, each in found.items()} == {
        name: list(page.citations) for name, page in AWKWARD.items()
    }
    for name, each in found.items():
        assert not MADE_UP.search(str(each.repair.changes)), name
    assert found["only its end is marked"].repair.changes["done"] == ['button[aria-label="Copy"]']
    stalling = found["dots that go at the first word"].repair.changes
    assert "busy" not in stalling and stalling["quiet_seconds"] >= 2


def test_scrambled_imitations_of_the_presets():
    found = infer_all({name: imitation(name, seed=1) for name in LAYOUTS})

    # With its class gone, the chip of these two is a link like any other, and its label stays in the text.
    assert {name: each.answer for name, each in found.items()} == dict.fromkeys(LAYOUTS, WHOLE) | {
        "chatgpt classic": WHOLE + "Reviews",
        "grok": WHOLE + "Reviews",
    }
    assert {name: each.reading.citations for name, each in found.items()} == {
        n: [SOURCE] for n in LAYOUTS
    } | {
        "chatgpt signed in": ["https://reviews.example/#driftfloor-domain=reviews.example"],
        "gemini": None,  # its chips would have to be clicked
    }
    assert [name for name, each in found.items() if "busy" not in each.repair.changes] == ["deepseek"]


def test_it_gives_up_sooner_than_read_the_wrong_text():
    pages = {
        "only the question": Awkward(""),
        "only a button": Awkward("add('<button>Ask again in a little while, please</button>')"),
        "only a status": Awkward("say('Searching the web for ' + reversed)"),
        "a contact form's thanks": Awkward("$('#log').innerHTML = '<p>Danke, wir melden uns.</p>'"),
        "the same notice each time": Awkward("add('<p>Bitte melden Sie sich an.</p>')"),
        "written in two places": Awkward(
            STREAM
            + "await write(add('<p></p>', document.body), `Also, ${reversed} is a hard one to answer.`)"
        ),
        "a label that nothing sets apart": Awkward(
            "const body = say('<p class=time>Was this helpful?</p>'); await answer(body);"
            "body.querySelectorAll('p').forEach((each) => (each.className = each.className ? 'a1' : 'b2'));"
            "body.lastChild.className = ''; body.append(body.firstChild)",
            FLAT,
        ),
    }
    found = infer_all({name: page.case(seed=1) for name, page in pages.items()})

    assert {name: each.repair.changes for name, each in found.items()} == {name: {} for name in pages}
    assert {each.repair.checks[0].step for each in found.values()} == {"answer"}
