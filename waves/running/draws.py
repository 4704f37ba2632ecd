"""A captured draw as it grows: from the plan, to what was asked, to what was read."""

from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version

from ...capture.api.presets import Api
from ...capture.api.prices import price_of
from ...capture.api.usage import usage_of
from ...capture.reply import Reading
from ...queries.draws import Draw
from ...queries.outcomes import Outcome
from ...queries.questions import Question
from ..archive.records import WavePlan

VERSION = version("driftfloor")


def planned_draw(plan: WavePlan, engine: str, question: Question, replicate: int) -> Draw:
    """What is known of a draw before it is asked."""
    battery = question.battery
    return Draw(
        wave=plan.name,
        intent_id=question.intent_id,
        phrasing_id=question.phrasing_id,
        topic=question.topic,
        question=question.question,
        engine=engine,
        replicate=replicate,
        sitting=str(replicate),
        outcome=Outcome.MISSING,
        setup=plan.setups[engine],
        battery=battery.name if battery else None,
        battery_condition=battery.condition if battery else None,
    )


def with_reading(draw: Draw, reading: Reading) -> Draw:
    """A failure never has an answer."""
    answered = reading.outcome == Outcome.ANSWERED
    cited = reading.citations if answered else None
    return replace(
        draw,
        outcome=reading.outcome,
        answer=storable(reading.answer) if answered else None,
        citations=None if cited is None else [storable(link) or "" for link in cited],
        model=storable(reading.model),
        detail=storable(reading.detail),
    )


def with_usage(draw: Draw, evidence: str, api: Api) -> Draw:
    usage = usage_of(evidence, api)
    was_served = draw.parser is not None or bool(usage.searches or usage.input_tokens)
    price = price_of(usage, api, draw.captured_at or datetime.now(UTC), was_served=was_served)
    queries = usage.search_queries
    return replace(
        draw,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        searches=usage.searches,
        search_queries=None if queries is None else [storable(query) or "" for query in queries],
        dollars=price.dollars if price else None,
        price_basis=price.basis if price else None,
    )


def storable(text: str | None) -> str | None:
    """JSON and JavaScript can hold half of an emoji, which UTF-8 cannot."""
    return text and text.encode(errors="replace").decode()
