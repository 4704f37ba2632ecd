"""Chat pages whose selectors nobody has told, and a way to repair many of them at once."""

import asyncio
import json
import random
import re
import string
from dataclasses import dataclass, replace

from driftfloor.capture.browser.asking import Asking, Memory
from driftfloor.capture.browser.browsers import Browsers
from driftfloor.capture.browser.checkup import Check
from driftfloor.capture.browser.presets import resolve
from driftfloor.capture.discovery.inference.anatomy import dissect
from driftfloor.capture.discovery.inference.doubt import CannotTell
from driftfloor.capture.discovery.inference.keys import changes_for
from driftfloor.capture.discovery.page.recorder import Recorder
from driftfloor.capture.discovery.page.recording import Recording
from driftfloor.capture.discovery.repair import Repair, repair
from driftfloor.capture.parsing.replies import read
from driftfloor.capture.reply import Reading

from tests.capture.browser.layouts import LAYOUTS
from tests.capture.browser.sites import Case, Site, ask

ANY_BOX = "main :is(textarea:not([hidden]), [contenteditable])"
QUESTIONS = ["Which planner suits a small team?", "Is there a free one?", "What do larger firms use?"]
UNSEEN = "Which of them works offline?"
NAMING = re.compile(r"""(?<![\w-])(class|id|data-testid|data-test-id)=("[^"]*"|[^\s>]+)""")

# The reply differs with the question. Only the one that no repair asks has a list, too.
WRITER = """
const reversed = question.split(" ").reverse().join(" ").replace("?", "");
const write = async (into, text) => {
  for (const word of text.split(/(?<= )/)) { into.append(word); await sleep(20) }
};
const answer = async (body, pause = 0) => {
  await write(add("<p></p>", body), `On ${reversed}, opinions differ.`);
  if (question.includes("offline")) add("<ul><li>One</li><li>Two</li></ul>", body);
  await sleep(pause);
  const last = add("<p></p>", body);
  await write(last, `All in all, try Plannery for ${question.split(" ")[1]} needs.`);
  return last;
};
"""
WHOLE = "On offline works them of Which, opinions differ.\nOne\nTwo\nAll in all, try Plannery for of needs."


def scrambled(layout, seed):
    """The layout with every class, id and test id made up anew, and without the marks of our own script."""
    chance = random.Random(seed)
    made_up = {}

    def scramble(found):
        names = found[2].strip('"').split()
        for name in names:
            alphabet = string.ascii_lowercase + chance.choice(["", string.digits, string.ascii_uppercase])
            made_up.setdefault(name, chance.choice("abcxyz") + "".join(chance.choices(alphabet, k=6)))
        return f'{found[1]}="{" ".join(made_up[name] for name in names)}"'

    parts = {
        part: NAMING.sub(scramble, getattr(layout, part)) for part in ("form", "turn", "busy", "done", "chip")
    }
    return replace(layout, **parts)


def unmarked(page, seed):
    """Renames what all of our pages share: ids, the user's turn, and the marks that the script goes by."""
    names = ("".join(random.Random(f"{seed} {n}").choices("bcdfgkxz123", k=5)) for n in range(9))
    for old in ("#log", "#working", 'id="side"', "mine message", "data-body", "data-box"):
        new = f"q{next(names)}7"
        if old.startswith("#"):
            page = page.replace(old, f"#{new}").replace(f'id="{old[1:]}"', f'id="{new}"')
        else:
            page = page.replace(old, f'id="{new}"' if old.startswith("id") else new)
    return page


def imitation(name, seed, *, with_preset=False):
    """One of the presets' imitations after a redesign that has renamed everything."""
    reply = WRITER + "busy(true); await sleep(100); add(layout.chip, await answer(say(''))); finish()"
    page = unmarked(scrambled(LAYOUTS[name], f"{seed} {name}").page(reply), seed)
    return Case(page, {"preset": LAYOUTS[name].keys["preset"]} if with_preset else {})


def put(html):
    return f"add({json.dumps(html)})"


@dataclass
class Repaired:
    repair: Repair
    reading: Reading | None  # of the unseen question, under the keys that were found

    @property
    def answer(self):
        """Or else what went wrong, so that a mismatch explains itself."""
        return (self.reading and self.reading.answer) or self


def in_one_browser(cases, pages, work):
    """Runs `work(browsers, engine)` for each named case, a few at a time."""

    async def run(site):
        room = asyncio.Semaphore(6)

        async def one(case):
            async with room:
                return await work(browsers, site.engine(replace(case, keys={"pause_seconds": 0} | case.keys)))

        async with Browsers() as browsers:
            return dict(zip(cases, await asyncio.gather(*map(one, cases.values())), strict=True))

    with Site() as site:
        site.pages.update({path: (200, page) for path, page in (pages or {}).items()})
        return asyncio.run(run(site))


def repair_all(cases, pages=None):
    """The whole repair, and then a question that it has not seen."""

    async def work(browsers, engine):
        found = await repair(browsers.client("chat", engine), QUESTIONS)
        if not found.changes:
            return Repaired(found, None)
        return Repaired(
            found, (await ask(browsers, engine.model_copy(update=found.changes), [UNSEEN])).reading
        )

    return in_one_browser(cases, pages, work)


def infer_all(cases):
    """As repair_all in a fraction of the time: one tab, a known box, no waiting for silence, and no proof."""

    async def record(page, engine, question):
        await page.goto(engine.url)
        await page.fill(ANY_BOX, question)
        recorder = Recorder(engine)
        [before] = await recorder.collect(page.main_frame)
        await page.evaluate("send(new Event('submit'))")
        final = await recorder.snapshot(page.main_frame)
        final = replace(final, seconds=await page.evaluate("Date.now() / 1000"))
        return Recording(question, before, [*await recorder.collect(page.main_frame), final], [ANY_BOX])

    async def work(browsers, engine):
        engine = resolve("chat", engine).model_copy(update={"prompt_box": [ANY_BOX], "submit": []})
        page = await (await browsers.browser(engine)).new_page()
        try:
            changes = changes_for(
                engine, dissect([await record(page, engine, each) for each in QUESTIONS[:2]])
            )
            asking = Asking(page, engine.model_copy(update=changes), Memory(), signed_in=False)
            await asking.ask(UNSEEN)
            return Repaired(Repair([], True, changes), read(await asking.tab.evidence(), asking.engine))
        except CannotTell as doubt:
            return Repaired(Repair([Check(doubt.step, False, doubt.reason)], False), None)
        finally:
            await page.close()

    return in_one_browser(cases, None, work)
