"""A comparison in plain words, for the terminal and as Markdown."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from ...analysis.drift.comparison import Comparison
from .result import cell_lines, headline, rate_lines, verdict_lines


def comparison_lines(comparison: Comparison) -> Iterator[str]:
    if comparison.verdicts.is_empty():
        yield "Nothing could be compared: the study has no answers."
    for row in comparison.event.iter_rows(named=True):
        yield from _event_lines(row)
    if comparison.event.height:
        yield "Before against after, which does not allow for a trend and says nothing of the cause:"
    for row in comparison.verdicts.iter_rows(named=True):
        yield from verdict_lines(row)
        yield f"  Before: {row['before'] or 'nothing'}. After: {row['after'] or 'nothing'}."
        if row["note"]:
            yield f"  {row['note']}"
        if row["cells_not_compared"]:
            yield f"  Questions left out, as reworded or on one side only: {row['cells_not_compared']}"
        yield from rate_lines(
            comparison.rates.filter(pl.col("topic").is_null(), engine=row["engine"]), "name", row["verdict"]
        )
        yield from cell_lines(comparison.cell_verdicts.filter(engine=row["engine"]))


def _points(row: dict[str, Any], name: str) -> str:
    value, low, high = (100 * row[name + end] for end in ("", "_low", "_high"))
    return f"{value:+z.0f} points (95% interval {low:+z.0f} to {high:+z.0f})"


def _event_lines(row: dict[str, Any]) -> Iterator[str]:
    yield f"{row['name']} on {headline(row)}"
    if row["difference"] is not None:
        scope = "" if row["against_controls"] is None else ", without the control topics"
        yield f"  {row['rate_before']:.0%} before, {row['rate_after']:.0%} after{scope}."
    if row["trend_before_per_week"] is not None:
        yield f"  Trend before the event: {100 * row['trend_before_per_week']:+z.1f} points a week."
    if row["step"] is not None:
        yield f"  Step beyond the trend: {_points(row, 'step')}."
        yield (
            f"  At {row['other_dates']} other dates, before and after typically differ by "
            f"{100 * row['other_dates_difference']:+z.0f} points, "
            f"and {row['other_dates_as_large']} show as large a step."
        )
    if row["against_controls"] is not None:
        yield f"  Against the control topics: {_points(row, 'against_controls')}."


def markdown(comparison: Comparison) -> str:
    """The terminal's lines as a nested list, with every sign that Markdown or HTML would act on escaped."""
    outcome = "changed" if comparison.changed else "no change found" if comparison.decided else "undecided"
    lines = [f"## driftfloor: {'around an event' if comparison.event.height else outcome}", ""]
    for line in comparison_lines(comparison):
        text = re.sub(r"[\\`*_\[\]<>&#|~!$@]|:(?=/)|(?<=www)\.", r"\\\g<0>", " ".join(line.split()))
        lines.append(
            " " * (len(line) - len(line.lstrip())) + "- " + re.sub(r"^(\d*)([-+.)])", r"\1\\\2", text)
        )
    return "\n".join(lines) + "\n"
