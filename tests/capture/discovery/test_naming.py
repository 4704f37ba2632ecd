"""Which field is the box, which button sends, and which names will last."""

import random
import string

import pytest
from driftfloor.capture.discovery.inference import composer
from driftfloor.capture.discovery.inference.doubt import CannotTell
from driftfloor.capture.discovery.page.names import is_lasting
from driftfloor.capture.discovery.page.recorder import Recorder, number_of
from driftfloor.capture.discovery.page.selectors import Purpose, candidates
from driftfloor.capture.discovery.page.traits import ElementForm

from tests.capture.browser.sites import Case
from tests.capture.discovery.pages import in_one_browser

CHAT = "<form><textarea lang=yes></textarea>{}</form>"
# What should be chosen is marked with lang=yes, which no selector is built from.
BOXES = {
    "beside a search": "<input type=search><input placeholder='Search chats'><div><input lang=yes></div>",
    "beside a system prompt": "<input lang=yes placeholder=Message><label>System prompt<textarea></textarea>",
    "beside a contact form": CHAT
    + "<form><input type=email><textarea placeholder=Message></textarea></form>",
    "beside a key": "<aside><input type=password><input></aside><p contenteditable lang=yes>&nbsp;</p>",
    "a search that takes questions": "<input type=search lang=yes placeholder='Ask anything'>",
    "only a search": "<form role=search><input><button>Send</button></form>",
    "only a sign-in": "<form><input><input type=password><button>Submit</button></form>",
    "only feedback": "<textarea placeholder='Your feedback'></textarea><button>Send</button>",
    "two alike": "<textarea></textarea><textarea></textarea>",
}
BUTTONS = {
    "among others": "<button>Clear</button><button lang=yes title='Send message'></button><button></button>",
    "by its test id": "<button data-testid=mic></button><button data-testid=sendButton lang=yes></button>",
    "sends something else": "<button>Send feedback</button><button>Send to a friend</button>",
    "a suggestion": "<button>Ask about prices</button>",
}
TANGLED = """<main><x-log>
<template shadowrootmode=open><div class=message><slot></slot></div><p>Typing</p></template>
<div class="reply css-1x2y" data-role=assistant title='It\\s "so"'>
<p>One</p><ul><li><a href=/a>Two</a></ul></div>
</x-log><form id=chat-form><script></script><button type=submit disabled>Send</button></form></main>"""


@pytest.fixture(scope="module")
def seen():
    """A snapshot of each page, and for the tangled one what the browser makes of each of our selectors."""

    async def work(browsers, engine):
        page = await (await browsers.browser(engine)).new_page()
        found = {}
        for name, html in (BOXES | {name: CHAT.format(each) for name, each in BUTTONS.items()}).items():
            await page.set_content(html)
            found[name] = await Recorder().snapshot(page.main_frame)
        await page.goto(engine.url)
        snapshot = await Recorder().snapshot(page.main_frame)
        anything = Purpose(frozenset(), tuple(ElementForm), takes_states=True, takes_text=True)
        matches = {}
        for selector in random.Random(1).sample(candidates(snapshot.elements[1:], anything), 60):
            numbers = [await number_of(each) for each in await page.query_selector_all(selector.css)]
            matches[selector.css] = {each.number for each in selector.matches(snapshot)}, set(numbers)
        return found, matches

    return in_one_browser({"all": Case(TANGLED, {})}, None, work)["all"]


def marked(snapshot, is_wanted):
    return next((each for each in snapshot.elements if "lang" in each.attributes and is_wanted(each)), None)


@pytest.mark.parametrize("name", BOXES)
def test_the_box_is_the_right_one_or_none(seen, name):
    snapshot = seen[0][name]
    try:
        chosen = composer.best_box(boxes).element if (boxes := composer.boxes_in(snapshot)) else None
    except CannotTell:
        chosen = None
    assert chosen is marked(snapshot, lambda each: each.text_field)


@pytest.mark.parametrize("name", BUTTONS)
def test_only_a_plain_send_button_is_clicked_before_enter_is_tried(seen, name):
    snapshot = seen[0][name]
    box = marked(snapshot, lambda each: each.text_field)
    assert composer.sure_button(box) is marked(snapshot, lambda each: each.is_button)


def test_our_matching_is_the_browsers(seen):
    for css, (ours, the_browsers) in seen[1].items():
        assert ours == the_browsers, css


def test_written_names_last_and_generated_ones_do_not():
    assert all(map(is_lasting, ["reply", "stChatInput", "chat-message--bot", "ds-markdown", "msg_body"]))
    generated = [
        "css-1x2y3z",
        "sc-bdVaJa",
        "Chat_reply__kedor",
        "_message_1a2b3_7",
        "message-17",
        ":r1:",
        "mZJni",
    ]
    assert not any(map(is_lasting, generated))
    chance = random.Random(1)
    for alphabet in (string.ascii_lowercase, string.ascii_letters, string.ascii_letters + string.digits):
        made_up = ["".join(chance.choices(alphabet, k=chance.randint(6, 10))) for _ in range(5000)]
        assert sum(map(is_lasting, made_up)) < 5  # now and then, chance writes a word
