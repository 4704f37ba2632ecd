"""The lines that an analysis and a comparison share: an engine's verdict, its rates and its cells."""

import re
from collections.abc import Iterable, Iterator

from ...analysis.comparison import ComparedEngine
from ...analysis.drift.cells import NoiseChange
from ...analysis.drift.engines import EngineVerdict
from ...analysis.drift.shifts import Direction, Shift, ShiftKind
from ...analysis.rows import Interval
from ...analysis.verdict import Verdict
from ...analysis.visibility.rates import RateChange
from ...queries.settings.study import Channel
from ..digest.cells import CellDigest
from ..digest.rates import Rate
from .findings import gap_sentence, onset_sentence, size_sentence
from .words import clipped, spoken

# As much as fits one screen.
_CELLS_SHOWN, _SHIFTS_SHOWN, _SHIFTS_OF_A_KIND = 5, 3, 2
_QUESTION_WIDTH, _SHIFTS_WIDTH = 90, 150


def headline(subject: str, verdict: str, reason: str, *, provisional: bool = False) -> str:
    label = spoken(verdict).upper() + (" (provisional)" if provisional else "")
    return f"{subject}: {label}. {reason[0].upper()}{reason[1:]}."


def detail_lines(row: EngineVerdict | ComparedEngine) -> Iterator[str]:
    """The figure beside a verdict is the one that it rests on."""
    if row.size and row.size_unit and row.verdict is not Verdict.NO_CHANGE_FOUND:
        began = f"{onset_sentence(row)} " if isinstance(row, EngineVerdict) else ""
        sentence = size_sentence(row.size, row.size_unit, row.channel)
        if isinstance(row, ComparedEngine) and row.is_of_two_engines:
            sentence = gap_sentence(row.size, row.size_unit, row.channel, row.engine_after)
        yield f"  {began}{sentence}"
    if isinstance(row, EngineVerdict) and row.size and row.verdict is not Verdict.NO_CHANGE_FOUND:
        needed = f"an alert in this wave takes {row.alert_level:.2g}"
        yield f"  Allowing for turnover, p = {row.evidence_p:.2g}; {needed}."
    elif isinstance(row, ComparedEngine) and row.evidence_p is not None:
        allowing = f"p = {row.evidence_p:.2g} ({row.p_adjusted:.2g} adjusted)"
        allowing = "no sign of a change is left" if row.evidence_p == 1 else allowing
        yield f"  Against noise alone, p = {row.p_value:.2g}. Allowing for turnover, {allowing}."
    elif row.p_value is not None and row.p_floor != 1:
        is_plain = row.verdict in (Verdict.NO_CHANGE_FOUND, Verdict.DRIFTING) and not row.size
        effect = _effect(row.effect.get(Channel.TEXT), Channel.TEXT) if is_plain else ""
        yield f"  p = {row.p_value:.2g} ({row.p_adjusted:.2g} adjusted){effect}."
    if row.coverage < 1 and row.p_value is not None:
        yield f"  {row.coverage:.0%} of the expected draws were captured."
    if not (row.model_before and row.model_after) or row.model_before == row.model_after:
        return
    if isinstance(row, ComparedEngine) and row.is_of_two_engines:
        yield f"  Their served models are {clipped(row.model_before)} and {clipped(row.model_after)}."
    else:
        yield f"  The served model went from {clipped(row.model_before)} to {clipped(row.model_after)}."


def browser_note(switch: tuple[str, str]) -> str:
    before, after = (clipped(kinds).replace("; ", " and ") for kinds in switch)
    return f"The browser went from {before} to {after}. Sites can tell, so that may be the cause."


def _effect(effect: Interval | None, channel: Channel) -> str:
    if effect is None:
        return ""
    interval = "" if effect.low is None else f" (95% interval {effect.low:z.3f} to {effect.high:z.3f})"
    return f"; size of the change in {channel}, from 0 to 1: {effect.value:z.3f}{interval}"


def rate_move(rate: Rate | RateChange) -> str:
    return f"{rate.name} went from {rate.rate_before:.0%} to {rate.rate_after:.0%} of answers."


def rate_lines(moved: Iterable[Rate | RateChange], engine_verdict: Verdict) -> Iterator[str]:
    doubt = " Alone, that can be chance: up to 1 wave in 10 shows such a move."
    for rate in moved:
        yield f"  {rate_move(rate)}{'' if engine_verdict is Verdict.CHANGED else doubt}"


def cell_lines(cells: list[CellDigest], two_engines: tuple[str, str] | None = None) -> Iterator[str]:
    what, labels = "changed", {direction: str(direction) for direction in Direction}
    if two_engines:
        what, labels = (
            "differ",
            {Direction.WENT: f"more in {two_engines[0]}", Direction.CAME: f"more in {two_engines[1]}"},
        )
    changed = sorted((cell for cell in cells if cell.changed), key=lambda cell: cell.row.p_value or 0)
    if changed:
        yield f"  Questions that {what}: {len(changed)} of {len(cells)} (about 1 call in 10 is false)"
    for cell in changed[:_CELLS_SHOWN]:
        yield f"    {clipped(cell.row.question, _QUESTION_WIDTH)}"
        for direction, label in labels.items():
            if listed := _main_shifts(cell, direction):
                yield f"      {label}: {clipped('; '.join(listed), _SHIFTS_WIDTH)}"
    if changed[_CELLS_SHOWN:]:
        yield f"    and {len(changed) - _CELLS_SHOWN} more"
    for noise in () if two_engines else NoiseChange:
        if count := sum(cell.row.noise is noise for cell in cells):
            yield f"  Questions whose own noise {noise}: {count}"


def _main_shifts(cell: CellDigest, direction: Direction) -> list[str]:
    brands, domains = cell.shifts(ShiftKind.BRANDS, direction), cell.shifts(ShiftKind.DOMAINS, direction)
    # A word that is part of a listed brand's name would say it twice.
    said = {word for brand in brands for word in re.findall(r"\w+", brand.name.lower())}
    words = [word for word in cell.shifts(ShiftKind.WORDS, direction) if word.name not in said]
    chosen = [shift for shifts in (brands, domains, words) for shift in shifts[:_SHIFTS_OF_A_KIND]]
    return [_worded(shift) for shift in chosen[:_SHIFTS_SHOWN]]


def _worded(shift: Shift) -> str:
    name = f"links to {shift.name}" if shift.kind is ShiftKind.DOMAINS else shift.name
    before = f"{shift.with_before} of {shift.answers_before}"
    return f"{name} ({before} to {shift.with_after} of {shift.answers_after})"
