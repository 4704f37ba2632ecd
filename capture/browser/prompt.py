"""Putting a question into a prompt box, and making sure that it is there."""

import re

from playwright.async_api import Error, Locator

from ...queries.outcomes import Outcome
from ..reply import Reading
from .tab import Failure
from .watch import CONTROL_SECONDS


async def type_question(box: Locator, question: str) -> str:
    """Returns the text that the box now holds."""
    text, keyboard = question.replace("\r\n", "\n"), box.page.keyboard
    if "\n" in text and await box.evaluate("box => box.localName === 'input'"):
        text = " ".join(text.split())  # such a box cannot hold a line break; `sent` records it
    await box.fill(text, timeout=1000 * CONTROL_SECONDS)
    if not await _holds(box, text):
        # Some editors take a line break only from the keyboard.
        await box.press("ControlOrMeta+a")
        await keyboard.press("Delete")
        for number, line in enumerate(text.split("\n")):
            if number:
                await keyboard.press("Shift+Enter")
            await keyboard.insert_text(line)
        if not await _holds(box, text):
            detail = "The prompt box changed or shortened the question, so it was not sent."
            raise Failure(Reading(Outcome.ERROR, detail=detail))
    return text


async def _holds(box: Locator, text: str) -> bool:
    def lines(text: str) -> list[str]:
        # Editors pad with invisible characters, and draw a line as a paragraph.
        text = re.sub("[\u200b-\u200d\u2060\ufeff]", "", text)
        return [" ".join(line.split()) for line in text.splitlines() if line.strip()]

    try:  # these two are quicker than a script of ours, for which Playwright would first load its own
        held = await box.input_value()
    except Error:  # an editor, and no form field
        held = await box.inner_text()
    return lines(held) == lines(text)
