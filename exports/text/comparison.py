"""A comparison in plain words, for the terminal and as Markdown."""

import re
from collections.abc import Iterator

import polars as pl

from ...analysis.comparison import ComparedEngine, Comparison
from ...analysis.rows import rows_of
from ...analysis.verdict import Verdict
from ...analysis.visibility.events import EventStep
from ...analysis.visibility.rates import RateChange
from ..digest.cells import cells_by_engine
from .brands import points
from .verdicts import browser_note, cell_lines, detail_lines, headline, rate_lines

_OF_TWO_ENGINES = {Verdict.CHANGED: "different", Verdict.NO_CHANGE_FOUND: "no difference found"}
_MARKDOWN_SIGN = re.compile(r"[\\`*_\[\]<>&#|~!$@]|:(?=/)|(?<=www)\.")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)])")


def comparison_lines(comparison: Comparison) -> Iterator[str]:
    if comparison.verdicts.is_empty():
        yield "Nothing could be compared: the study has no answers."
    for step in rows_of(comparison.event, EventStep):
        yield from _event_lines(step)
    if comparison.event.height:
        yield "Before against after, which does not allow for a trend and says nothing of the cause:"
    cells = cells_by_engine(comparison.cell_verdicts, comparison.cell_shifts)
    moved = comparison.rates.filter(pl.col("topic").is_null(), verdict=Verdict.CHANGED.value).with_columns(
        wave=None, wave_before=None
    )
    for row in rows_of(comparison.verdicts, ComparedEngine):
        two_engines = (row.engine_before, row.engine_after) if row.is_of_two_engines else None
        verdict = _OF_TWO_ENGINES.get(row.verdict, row.verdict) if two_engines else row.verdict
        yield headline(row.engine, verdict, row.reason)
        yield from detail_lines(row)
        if (
            row.verdict is Verdict.CHANGED
            and row.browser_before
            and row.browser_after not in (None, row.browser_before)
        ):
            yield f"  {browser_note((row.browser_before, str(row.browser_after)))}"
        first, second = two_engines or ("Before", "After")
        yield f"  {first}: {row.before or 'nothing'}. {second}: {row.after or 'nothing'}."
        if row.note:
            yield f"  {row.note}"
        if row.cells_not_compared:
            yield f"  Questions left out, as reworded or on one side only: {row.cells_not_compared}"
        rates = rows_of(moved.filter(engine=row.engine), RateChange)
        if two_engines:
            for rate in rates:
                shares = f"{rate.rate_before:.0%} of answers on {first}, {rate.rate_after:.0%} on {second}"
                yield f"  {rate.name}: {shares}."
        else:
            yield from rate_lines(rates, row.verdict)
        yield from cell_lines(cells[row.engine], two_engines)


def _event_lines(row: EventStep) -> Iterator[str]:
    yield headline(f"{row.name} on {row.engine}", row.verdict, row.reason)
    if row.difference is not None:
        scope = "" if row.against_controls is None else ", without the control topics"
        yield f"  {row.rate_before:.0%} before, {row.rate_after:.0%} after{scope}."
    if row.trend_before_per_week is not None:
        yield f"  Trend before the event: {100 * row.trend_before_per_week:+z.1f} points a week."
    if row.step and row.other_dates_difference is not None:
        yield f"  Step beyond the trend: {points(row.step)}."
        yield (
            f"  At {row.other_dates} other dates, before and after typically differ by "
            f"{100 * row.other_dates_difference:+z.0f} points, "
            f"and {row.other_dates_as_large} show as large a step."
        )
    if row.against_controls:
        yield f"  Against the control topics: {points(row.against_controls)}."


def markdown(comparison: Comparison) -> str:
    """The terminal's lines as a nested list, with every sign that Markdown or HTML would act on escaped."""
    outcome = "changed" if comparison.changed else "no change found" if comparison.decided else "undecided"
    lines = [f"## driftfloor: {'around an event' if comparison.event.height else outcome}", ""]
    for line in comparison_lines(comparison):
        indent = " " * (len(line) - len(line.lstrip()))
        text = _MARKDOWN_SIGN.sub(r"\\\g<0>", " ".join(line.split()))
        lines.append(indent + "- " + _LIST_MARKER.sub(r"\1\\\2", text))
    return "\n".join(lines) + "\n"
