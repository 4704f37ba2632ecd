"""A simulated model for the apps beside it. It writes Markdown word by word, and stalls in the middle."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Iterator

GREETING = "Hello, how can I help?"
SOURCE = "https://reviews.example/planners"
RICH = "table"  # a question with this word also gets a heading, a table and a longer stall
THINKING_SECONDS, WORD_SECONDS, STALL_SECONDS, LONG_STALL_SECONDS = 0.7, 0.06, 1.5, 4


def halves(question: str) -> tuple[str, str]:
    words = re.findall(r"\w+", question.lower())
    first = f"On {' '.join(reversed(words))}, opinions differ.\n\n"
    first += f"- Plannery suits {words[-1]}\n- Taskly does not\n\n"
    table = "## Prices\n\n| Planner | Price |\n|---|---|\n| Plannery | 5 |\n\n" if RICH in words else ""
    return first, f"{table}All in all, {words[1]} matters most. See [the reviews]({SOURCE}) for more."


def _timed(question: str) -> Iterator[tuple[float, str]]:
    pauses = THINKING_SECONDS, LONG_STALL_SECONDS if RICH in question else STALL_SECONDS
    for pause, half in zip(pauses, halves(question), strict=True):
        for number, word in enumerate(re.findall(r"\S+\s*", half)):
            yield WORD_SECONDS if number else pause, word


def stream(question: str) -> Iterator[str]:
    for pause, word in _timed(question):
        time.sleep(pause)
        yield word


async def stream_async(question: str) -> AsyncIterator[str]:
    for pause, word in _timed(question):
        await asyncio.sleep(pause)
        yield word


def without_marks(markdown: str) -> str:
    """Takes out the links' addresses and the numbers of lists, which a page does not show as text."""
    return re.sub(r"\]\(.*?\)|^\s*\d+\.( |$)", " ", markdown, flags=re.M)


def plain_text(question: str) -> str:
    return without_marks("".join(halves(question)))
