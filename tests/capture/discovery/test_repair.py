"""The whole repair: finding the way in, proving the keys, and knowing when to leave a page alone."""

from dataclasses import replace

from driftfloor.capture.browser.presets import resolve, setup
from driftfloor.queries.settings.pages import PageEngine

from tests.capture.browser.sites import CUSTOM, Case
from tests.capture.discovery.awkward import AWKWARD, PLAIN, STREAM, Awkward
from tests.capture.discovery.pages import WHOLE, WRITER, imitation, repair_all

# A click on any other button brings up a wall, which would end the repair.
TRAPS = replace(
    PLAIN,
    form="<textarea data-box></textarea><button type=button>Clear</button>"
    "<button type=button onclick=send(event) disabled>➤</button><button type=button>Send feedback</button>",
)
ONLY_BY_BUTTON = """box.onkeydown = null; const [clear, go, feedback] = document.querySelectorAll("button");
box.oninput = () => (go.disabled = !box.value);
clear.onclick = feedback.onclick = () => (document.body.innerHTML = "Verify you are human")"""
STREAMING = WRITER + STREAM + "finish()"


def test_from_an_address_or_from_keys_that_no_longer_fit():
    inner = Awkward(STREAM + "finish()", TRAPS, ONLY_BY_BUTTON).case(seed=1).page
    searchable = AWKWARD["greeting and search field"].case().page
    found = repair_all(
        {
            "framed": Case("<input type=search><iframe src=/inner width=700 height=500></iframe>", {}),
            "preset": imitation("grok", seed=2, with_preset=True),
            "half": Case(searchable, CUSTOM.keys | {"answer": ".reply > p:first-child", "done": ".gone"}),
        },
        {"/inner": inner},
    )

    assert {name: each.answer for name, each in found.items()} == dict.fromkeys(found, WHOLE) | {
        "preset": WHOLE + "Reviews"
    }
    assert found["framed"].repair.changes["frame"] == 'iframe[src*="/inner"]'
    assert set(found["half"].repair.changes) == {"submit", "answer", "done"}
    changes, grok = found["preset"].repair.changes, resolve("chat", PageEngine(preset="grok"))
    assert set(changes) == {"prompt_box", "answer"}  # its labels have outlived the redesign
    assert changes["answer"][1:] == grok.answer
    assert setup(grok.model_copy(update=changes)) == setup(grok)


def test_nothing_is_changed_where_it_works_or_cannot():
    challenge = "<p>Verify you are human</p><input><button>Submit</button>"
    limited = "add('<div role=dialog>Too many requests. Wait a moment.</div>', document.body)"
    found = repair_all(
        {
            "works": CUSTOM.case(STREAMING, busy='button:has-text("Stop")'),
            "challenge": Case(challenge, {}),
            "sign-in": Case("<form><input><input type=password><button>Send</button></form>", {}),
            "limit": Case(PLAIN.page(limited), {}),
            "no chat": Case("<h1>Our shop</h1><input type=search>", {"timeout_seconds": 2}),
            "deaf": Case("<textarea></textarea><button>Clear</button>", {}),
        }
    )

    assert {name: each.repair.changes for name, each in found.items()} == {name: {} for name in found}
    assert [name for name, each in found.items() if each.repair.works] == ["works"]
    said = {name: each.repair.checks[-1].detail for name, each in found.items()}
    assert "challenge" in said["challenge"]
    assert "sign-in" in said["sign-in"] and "driftfloor login chat" in said["sign-in"]
    assert "limits requests" in said["limit"]
    assert "No prompt box" in said["no chat"]
    assert "Set submit" in said["deaf"]
