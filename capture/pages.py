"""Browser engines without the browser: their presets, their set-up, and reading their evidence."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from ..queries.errors import BadInput
from ..queries.outcomes import Outcome
from ..queries.pages import PageEngine
from .citations import chips_in, read_citations
from .evidence import Evidence, outermost
from .prose import is_placeholder, prose
from .reply import Reading
from .trouble import SHORT_REPLY, failure_in_reply

PRESET_FOLDER = Path(__file__).with_name("presets")
PRESETS = sorted(path.stem for path in PRESET_FOLDER.glob("*.toml"))
DECLINED = re.compile(r"AI Overview is not available|Can.t generate an AI overview", re.I)


@cache
def _preset(name: str) -> dict[str, Any]:
    keys = tomllib.loads((PRESET_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
    return _preset(keys.pop("extends")) | keys if "extends" in keys else keys


def resolve(name: str, engine: PageEngine) -> PageEngine:
    """The engine's preset, with each key that the study sets put in place of the preset's."""
    if engine.preset is None:
        return engine
    if engine.preset not in PRESETS:
        raise BadInput(
            f'study.toml, [engines.{name}]: there is no browser preset "{engine.preset}". '
            f"Use one of {', '.join(PRESETS)}, or describe the page with url, prompt_box and answer."
        )
    return PageEngine.model_validate(_preset(engine.preset) | engine.model_dump(exclude_unset=True))


def setup(engine: PageEngine) -> dict[str, Any]:
    """What shapes the answers. Repairing a selector leaves it alone, so the waves stay comparable."""
    engine = resolve(str(engine.preset), engine)
    shaping = engine.model_dump(include={"preset", "url", "locale", "prepare"})
    shaping["private_mode"] = bool(engine.private_mode)
    return {key: value for key, value in shaping.items() if value}


def read(evidence: str, engine: PageEngine) -> Reading:
    """What the evidence shows under today's selectors. Needs no browser, and never raises."""
    try:
        return _read(Evidence(evidence), resolve(str(engine.preset), engine))
    except Exception as error:  # a page can hold anything, and one odd page must not end a wave
        return Reading(Outcome.UNPARSED, detail=f"The evidence could not be read: {error}")


def _read(page: Evidence, engine: PageEngine) -> Reading:
    if page.facts.failure:
        return Reading(Outcome(page.facts.failure), detail=page.facts.detail)
    blocks = page.answer_blocks(engine.answer)
    chips = outermost(page.select(engine.chips) + chips_in(blocks))
    skipped = {node.mem_id for node in chips + page.select(engine.remove + engine.cards)}
    text, links = prose(blocks, skipped)
    if is_placeholder(text) or (len(text) < SHORT_REPLY and DECLINED.match(text.removeprefix("An "))):
        return _without_answer(page, engine)
    if failure := failure_in_reply(text, page.facts.question):
        return failure
    citations, detail = read_citations(page, engine, chips, links)
    return Reading(Outcome.ANSWERED, text, citations, _model(page, engine), detail)


def _without_answer(page: Evidence, engine: PageEngine) -> Reading:
    shown, _ = prose(page.select(["body"]), set())
    if DECLINED.search(shown):
        return Reading(Outcome.NO_ANSWER, detail="The engine declined to give an overview.")
    # An overview that no selector finds any more must not pass for a page without one.
    overlooked = (
        "AI Overview" in shown.splitlines() or len(prose(page.select(engine.turn), set())[0]) > SHORT_REPLY
    )
    if page.select(engine.no_answer) and not overlooked:
        return Reading(Outcome.NO_ANSWER, detail="The page has results but no generated answer.")
    if failure := failure_in_reply(shown, page.facts.question):
        return failure
    if page.answer_blocks(engine.answer) and page.facts.signalled:
        return Reading(Outcome.ERROR, detail="The engine finished with an empty reply.")
    if page.facts.signalled or overlooked or len(shown) > 40:
        return Reading(
            Outcome.UNPARSED, detail=f"The page replied, but answer = {engine.answer} matches no reply."
        )
    return Reading(Outcome.TIMED_OUT, detail="No reply came within the time limit.")


def _model(page: Evidence, engine: PageEngine) -> str | None:
    for label in engine.model_label:
        selector, _, attribute = label.partition("@")
        names = [
            node.attributes.get(attribute) or "" if attribute else " ".join(node.text(separator=" ").split())
            for node in outermost(page.select([selector]))
        ]
        if name := " + ".join(dict.fromkeys(filter(None, names))):
            return name.removeprefix("Prepared using ")[:100]
    return None
