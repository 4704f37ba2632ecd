"""Pages built to mislead, each with the answer and the sources that it gives to the unseen question."""

from dataclasses import dataclass, replace

from tests.capture.browser.sites import SOURCE, Case, Layout
from tests.capture.discovery.pages import WHOLE, WRITER, put, scrambled, unmarked

PLAIN = Layout(
    {},
    form='<textarea data-box></textarea><button type="submit">Send</button>',
    turn='<div class="turn"><div class="reply" data-body></div></div>',
    busy='<button type="button" class="stop">Stop</button>',
)
FLAT = replace(PLAIN, turn='<div class="reply" data-body></div>')
STREAM = "busy(true); await sleep(60); const body = say(''); await answer(body);"
IN_TURN = "const turn = $('#log').lastElementChild;"
FOLLOW_UPS = "for (const each of ['Why', 'How']) add(`<{0} class=next>${{each}} ${{reversed}}?</{0}>`, {1});"
CARD = f"<li><a href='{SOURCE}'>Planners compared</a><div>Ten tools for ${{reversed}} were tested.</div></li>"


@dataclass(frozen=True)
class Awkward:
    reply: str
    layout: Layout = PLAIN
    start: str = ""
    answer: str = WHOLE
    citations: tuple = ()

    def case(self, seed=None):
        """With a seed, nothing on the page has a name that says what it is."""
        if seed is None:
            return Case(self.layout.page(WRITER + self.reply, self.start), {})
        return Case(unmarked(scrambled(self.layout, seed).page(WRITER + self.reply, self.start), seed), {})


AWKWARD = {
    "greeting and search field": Awkward(
        STREAM + "finish()",
        start="""say("Hello! I am this site's assistant, and I can tell you about any planner you like.");
        document.body.insertAdjacentHTML("afterbegin", "<form action=/search>" +
          "<input placeholder='Search chats'><button type=submit>Send</button></form>")""",
    ),
    "follow-ups as buttons": Awkward(
        STREAM
        + "add('<b>Related</b>', body.parentNode);"
        + FOLLOW_UPS.format("button", "body.parentNode")
        + "finish()"
    ),
    "follow-ups as text": Awkward(STREAM + FOLLOW_UPS.format("div", "add('<div></div>')") + "finish()"),
    "name, time and small print": Awkward(
        STREAM
        + IN_TURN
        + """add("<div>Was this helpful?</div>", turn); finish();
        add(`<small style="display: block">${question.length} tokens in 2 s, by model-1</small>`, turn)""",
        replace(
            PLAIN,
            turn='<div class="turn"><div class="who">Ada</div><div class="reply" data-body></div></div>',
        ),
    ),
    "small print within the reply": Awkward(
        STREAM + "add('<div>Antworten können Fehler enthalten. Bitte prüfe sie.</div>', body); finish()",
        FLAT,
    ),
    "speakers named inline": Awkward(
        "$('#log').lastChild.insertAdjacentHTML('afterbegin', '<b>You:</b> '); busy(true);"
        "await write(say('<b>Bot:</b> '), `On ${reversed}, opinions differ.`); finish()",
        FLAT,
        answer=WHOLE.partition("\n")[0],
    ),
    "two bubbles": Awkward(
        "busy(true); await write(say(''), `On ${reversed}, opinions differ.`); await sleep(100);"
        "await write(say(''), 'That is all that I know.'); finish()",
        answer=WHOLE.partition("\n")[0] + "\nThat is all that I know.",
    ),
    "a wrapper for each block": Awkward(
        """busy(true); const body = say('');
        await write(add('<div class=paragraph></div>', body), `On ${reversed}, opinions differ.`);
        if (question.includes('offline')) add('<div class=wide><table><tr><td>One</table></div>', body);
        finish()""",
        answer=WHOLE.partition("\n")[0] + "\nOne",
    ),
    "thinking aloud": Awkward(
        """busy(true); const body = say('');
        const thought = add('<details open><summary>Thinking</summary><div>', body.parentNode);
        body.before(thought);
        await write(thought.lastChild, `The user asks ${reversed}. `.repeat(3));
        await answer(body); finish()"""
    ),
    "question repeated in the reply": Awkward(
        "busy(true); const body = say(''); add('<p></p>', body).textContent = question;"
        "await answer(body); finish()",
        answer="Which of them works offline?\n" + WHOLE,
    ),
    "question as a title in the sidebar": Awkward(
        "document.body.firstElementChild.after(Object.assign(document.createElement('nav'), "
        "{ textContent: question }));" + STREAM + "finish()"
    ),
    "no echo": Awkward("$('#log').replaceChildren();" + STREAM + "finish()"),
    "reply on top": Awkward(
        "busy(true); const body = say(''); $('#log').prepend(body.parentNode);await answer(body); finish()"
    ),
    "sources below": Awkward(
        STREAM + f"add(`<div><h4>Sources</h4><ul>{CARD}</ul></div>`, body.parentNode); finish()",
        citations=(SOURCE,),
    ),
    "sources folded away": Awkward(
        STREAM + f"add(`<details><summary>1 source</summary><ul>{CARD}</ul></details>`); finish()",
        citations=(SOURCE,),
    ),
    "sources in a side panel": Awkward(
        STREAM + f"add(`<aside><h4>Sources</h4><ul>{CARD}</ul></aside>`, document.body); finish()",
        citations=(SOURCE,),
    ),
    "a link to share it": Awkward(
        STREAM + "add('<a href=https://social.example/post>Share</a>', body.parentNode); finish()"
    ),
    "dots that go at the first word": Awkward(
        "const dots = "
        + put("<div class=typing>…</div>")
        + "; await sleep(100); dots.remove(); await answer(say(''), 700)"
    ),
    "only its end is marked": Awkward(
        "const body = say(''); await answer(body, question.includes('offline') ? 1500 : 0); finish()",
        replace(PLAIN, done="<button aria-label=Copy></button>"),
    ),
    "a long stall": Awkward(
        "busy(true); await answer(say(''), question.includes('offline') ? 1500 : 0); finish()"
    ),
    "a formula, in a turn called after its sources": Awkward(
        """busy(true); const body = say(""); body.parentNode.className = "sources-view";
        await answer(body); add("<math display=block><mi>x</mi><mo>=</mo><mn>1</mn></math>", body);
        finish()""",
        answer=WHOLE + "\nx=1",
    ),
    "shadow roots": Awkward(
        """busy(true); const root = add("<x-turn></x-turn>").attachShadow({ mode: "open" });
        root.innerHTML = "<div><slot></slot></div><div></div>"; root.host.innerHTML = "<i>Ada</i>";
        await answer(root.lastChild); finish()"""
    ),
}
