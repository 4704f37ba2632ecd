import io
import json
from dataclasses import replace

from driftfloor.capture.parsing.replies import read
from PIL import Image

from tests.capture.browser.sites import ACCOUNT, CUSTOM, QUESTION, SOURCE, Case, answering, answers, ask_all

PLAIN = answering("Plannery.")
REPEAT = "busy(true); say('').textContent = JSON.stringify(question); finish()"


def test_the_question_arrives_intact_or_not_at_all():
    question = 'Zeile "eins" <b>&amp;\n\n二行目 🙂\n007'
    one_line = replace(CUSTOM, form=CUSTOM.form.replace("<textarea data-box></textarea>", "<input data-box>"))
    asked = ask_all(
        {
            "button": CUSTOM.case(REPEAT, questions=(question,)),
            "enter": CUSTOM.case(REPEAT, questions=(question,), submit=[]),
            "one line": one_line.case(REPEAT, questions=("a\nb",), prompt_box="input"),
            "shortened": CUSTOM.case(REPEAT, "box.maxLength = 5"),
        }
    )

    for name in ("button", "enter"):
        assert json.loads(asked[name].reading.answer) == asked[name].capture.sent == question
    assert json.loads(asked["one line"].reading.answer) == asked["one line"].capture.sent == "a b"
    assert (asked["shortened"].reading.outcome, asked["shortened"].capture.sent) == ("error", None)


def test_pages_of_other_builds():
    shadow = """busy(true); const root = add("<chat-turn></chat-turn>").attachShadow({ mode: "open" });
    root.innerHTML = "<div class=reply>Plannery.<i style='display: none'>Hidden</i></div>"; finish()"""
    nested = "busy(true); const p = add('<p></p>', say('')); add('<div>Plannery.</div>', p); finish()"
    reused = "busy(true); await sleep(800); $('.reply').textContent = 'Plannery.'; finish()"
    deaf = "let inputs = 0; box.oninput = () => ($('form button').disabled = !inputs++)"
    mode = "add('<b id=mode>Web</b>', $('form')).onclick = () => (window.chosen = 'Plannery.')"
    asked = ask_all(
        {
            "no signal": CUSTOM.case("say('Plannery.')", busy=[]),
            "both turns match": CUSTOM.case(
                "await sleep(1500); say('Plannery.')", answer=".message", busy=[]
            ),
            "one reused node": CUSTOM.case(reused, "say('Ask me anything')"),
            "shadow": CUSTOM.case(shadow, answer="chat-turn .reply"),
            "playwright syntax": CUSTOM.case(PLAIN, answer="xpath=//div[@data-body]", submit="text=Send"),
            "xpath label": CUSTOM.case(PLAIN, model_label="xpath=//*[@id='model']"),
            "block in a paragraph": CUSTOM.case(nested, answer=".reply p"),
            "frame": Case(
                "<iframe src=/inner width=700 height=400></iframe>", CUSTOM.keys | {"frame": "iframe"}
            ),
            "new page": CUSTOM.case("location = '/result'", busy=[]),
            "mode": CUSTOM.case("busy(true); say(window.chosen); finish()", mode, prepare="#mode"),
            "deaf at first": CUSTOM.case(PLAIN, deaf),
            "two blocks": CUSTOM.case("busy(true); say('One.'); say('Two.'); finish()"),
            "echo": CUSTOM.case("busy(true); say(question); finish()", answer=".message"),
        },
        {"/inner": CUSTOM.page(PLAIN), "/result": CUSTOM.page("", "say('Plannery.')")},
    )

    assert answers(asked) == dict.fromkeys(asked, "Plannery.") | {
        "two blocks": "One.\nTwo.",
        "echo": QUESTION,
    }
    for name, each in asked.items():
        assert each.capture.screenshot, name
        assert ACCOUNT not in each.capture.evidence, name


def test_each_draw_is_a_new_conversation():
    reply = """busy(true); localStorage.last = `Turn ${document.querySelectorAll('.reply').length + 1}`;
    say(localStorage.last); finish()"""
    start = """if (localStorage.last) say(localStorage.last);
    add('<button type=button id=new>New</button>', $('form')).onclick = () => $('#log').replaceChildren()"""
    twice = (QUESTION, QUESTION)
    asked = ask_all(
        {
            "custom": CUSTOM.case(reply, start, twice),
            "kept cookies": CUSTOM.case(reply, start, twice, preset="deepseek"),
            "new chat": CUSTOM.case(reply, start, twice, preset="deepseek", new_chat="#new"),
        }
    )

    assert answers(asked)["custom"] == answers(asked)["new chat"] == "Turn 1"
    assert asked["kept cookies"].capture.final
    assert "Set new_chat" in asked["kept cookies"].reading.detail


def test_a_wrong_selector_is_named_and_its_evidence_can_be_read_again():
    cited = PLAIN + f"; add('<ul class=refs><li><a href={SOURCE}>Reviews</a></ul>')"
    asked = ask_all(
        {
            "answer": CUSTOM.case(
                cited, "say('Hello, how can I help?')", answer=".gone", citations=".gone a"
            ),
            "citations": CUSTOM.case(cited, citations=".gone a"),
            "prompt_box": CUSTOM.case(cited, prompt_box="#gone", timeout_seconds=2),
            "submit": CUSTOM.case(cited, submit="#gone", timeout_seconds=2),
            "busy": CUSTOM.case(cited, busy="div[["),
        }
    )

    for key in ("answer", "prompt_box", "submit", "busy"):
        assert asked[key].reading.outcome == "unparsed"
        assert f"{key} = " in asked[key].reading.detail
    assert asked["busy"].capture.final
    assert asked["citations"].reading.citations is None
    for key in ("answer", "citations"):
        repaired = asked[key].engine.model_copy(update={"answer": [".reply"], "citations": [".refs a"]})
        reading = read(asked[key].capture.evidence, repaired)
        assert (reading.answer, reading.citations) == ("Plannery.", [SOURCE])


def test_the_screenshot_holds_all_of_the_answer_and_none_of_the_sidebar():
    """The red sidebar lies over the answer, and the answer ends in a blue bar far down a scrolling pane."""
    pane = "$('#log').style = 'height: calc(100vh - 200px); overflow: auto'"
    tall = "<p>Plannery is a fine planner.</p>" * 80 + "<div style='height: 40px; background: blue'></div>"
    [asked] = ask_all({"tall": CUSTOM.case(answering(tall), pane)}).values()

    picture = Image.open(io.BytesIO(asked.capture.screenshot))
    assert picture.format == "WEBP"
    assert len(asked.capture.screenshot) < 100_000
    colours = [colour for _, colour in picture.convert("RGB").getcolors(1 << 24)]
    assert not any(red > 200 and green < 60 and blue < 60 for red, green, blue in colours)
    red, _, blue = picture.convert("RGB").getpixel((picture.width // 2, picture.height - 10))
    assert blue > 200 > red
    assert ACCOUNT not in asked.capture.evidence
    assert "<script" not in asked.capture.evidence
