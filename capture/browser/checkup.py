"""Asking one question, and telling which steps worked."""

from dataclasses import dataclass

from playwright.async_api import Page

from ...queries.outcomes import OBSERVED
from ..parsing.replies import read
from ..private import private_folder
from ..reply import Reading
from .client import PageClient
from .signin import file_stem

Step = tuple[str, bool, str]


@dataclass(frozen=True)
class Checkup:
    steps: list[Step]
    screenshot: str | None = None


def reading_steps(reading: Reading, step: str = "answer") -> list[Step]:
    if reading.outcome not in OBSERVED or reading.answer is None:
        return [(step, reading.outcome in OBSERVED, f"{reading.outcome}: {reading.detail}")]
    steps = [
        ("answer", True, f"{len(reading.answer):,} characters: {' '.join(reading.answer.split())[:100]}")
    ]
    if reading.citations is None:
        steps.append(("citations", False, reading.detail or "They could not be read."))
    else:
        steps.append(
            ("citations", True, f"{len(reading.citations)} found {' '.join(reading.citations[:3])}".strip())
        )
    return [*steps, *([("model", True, reading.model)] if reading.model else [])]


async def check_page(client: PageClient, question: str) -> Checkup:
    # The whole window shows the account, so the picture stays out of the study.
    picture = private_folder("doctor") / f"{file_stem(client.name, client.engine.url)}.png"
    picture.unlink(missing_ok=True)

    async def photograph(page: Page) -> None:
        await page.screenshot(path=picture, full_page=True)

    async with client.sitting() as sitting:
        sitting.inspect = photograph
        capture = await sitting.ask(question)
    draw = sitting.last_draw
    reading = capture.failure or read(capture.evidence or "", client.engine)
    steps = [(step, True, detail) for step, detail in draw.steps] if draw else []
    if draw and reading.answer is not None:
        for key in ("busy", "done"):
            if selectors := getattr(client.engine, key):
                seen = key in draw.signals
                # A preset has several signs of the end, and needs only one.
                ok = seen or (client.engine.preset is not None and bool(draw.signals))
                steps.append((key, ok, "seen" if seen else f"never seen: {selectors}"))
    steps += reading_steps(reading, draw.step if draw else "browser")
    return Checkup(steps, str(picture) if picture.exists() else None)
