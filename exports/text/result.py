"""What `analyze` prints."""

from collections.abc import Iterator

from ...analysis.drift.engines import EngineVerdict
from ...queries.stock import warnings_of
from ..digest.engines import EngineDigest
from ..digest.study import Digest, FloorDigest
from .batteries import battery_lines
from .brands import brand_lines
from .verdicts import browser_note, cell_lines, detail_lines, headline, rate_lines, rate_move
from .words import budget, clipped, counted, spoken


def result_lines(digest: Digest) -> Iterator[str]:
    if not digest.draws:
        nothing = (
            "No answers yet. Capture some with `driftfloor wave`, or bring them with `driftfloor import`."
        )
        yield from list(battery_lines(digest.batteries)) or [nothing]
        return
    last_wave = digest.waves[-1].wave
    if digest.judged:
        yield f"Verdicts on wave {last_wave} ({budget(digest.false_alerts_per_year)})"
    else:
        yield "Each engine has answers from one wave at most, so there is nothing to compare yet."
    for engine in digest.engines:
        if engine.latest:
            yield ""
            yield from _engine_lines(engine, engine.latest, last_wave)
    yield ""
    yield from battery_lines(digest.batteries)
    cells = sum(len(engine.cells) for engine in digest.engines)
    yield from _floor_lines(digest.floor, cells) if digest.floor else _first_floor_lines(digest.engines)
    yield from _capture_lines(digest)


def _engine_lines(engine: EngineDigest, latest: EngineVerdict, last_wave: str) -> Iterator[str]:
    subject = engine.name if latest.wave == last_wave else f"{engine.name} (last seen in {latest.wave})"
    yield headline(subject, latest.verdict, latest.reason, provisional=latest.provisional)
    yield from detail_lines(latest)
    if switch := engine.browser_switch(latest.wave):
        yield f"  {browser_note(switch)}"
    said_below = {move.row.brand for move in engine.own_moves if move.row.wave == latest.wave}
    moved = [
        rate for rate in engine.rates_moved_in(latest.wave) if not (rate.own and rate.name in said_below)
    ]
    yield from rate_lines(moved, latest.verdict)
    yield from brand_lines(engine)
    yield from cell_lines(engine.cells)
    if decided := engine.last_decided:
        yield f"  Its last verdict, on {decided.wave}: {spoken(decided.verdict)}."
    if waves := [change.wave for change in engine.earlier_changes]:
        onsets = ", ".join(change.onset_wave or change.wave for change in engine.earlier_changes)
        yield f"  Earlier changes began in {clipped(onsets)}. For the details, add --to {waves[-1]}"
        for rate in engine.rates_moved_in(waves[-1]):
            yield f"    In {waves[-1]}, {rate_move(rate)}"


def _first_floor_lines(engines: list[EngineDigest]) -> Iterator[str]:
    for engine in engines:
        if not any(wave.answered for wave in engine.waves):
            continue
        share = "none yet; it takes two answers with words in a wave"
        if engine.floor is not None:
            share = f"{engine.floor:.0%} of words shared"
        yield f"Floor of {engine.name} (how alike its repeated answers are): {share}."


def _floor_lines(floor: FloorDigest, all_cells: int) -> Iterator[str]:
    interval = floor.why_no_interval or f"95% interval {floor.delta.low:+z.3f} to {floor.delta.high:+z.3f}"
    p = f"{floor.p_value:.2g}" + (", the test's lower bound" if floor.p_is_lower_bound else "")
    yield "Noise floor, first wave against last (a description, not an alarm)"
    if floor.cells < all_cells:
        yield f"  Only {floor.cells:,} of {all_cells:,} cells can be compared in those two waves."
    yield (
        f"  Two answers share {floor.floor:.0%} of their words within a wave, "
        f"and {floor.across:.0%} across waves."
    )
    yield f"  Median difference per cell: {floor.delta.value:+.3f} ({interval})."
    yield (
        f"  {floor.moved} of {floor.cells} cells moved beyond their floor; "
        f"chance alone moves {floor.moved_share_by_chance:.0%} (p = {p})."
    )
    if (gap := floor.longest_against_shortest_gap) is not None:
        yield f"  Longest gap against shortest: {gap:+z.3f} (tie rule: {floor.tie_rule})."
    yield ""


def _capture_lines(digest: Digest) -> Iterator[str]:
    last, left_out = digest.waves[-1], digest.left_out
    yield (
        f"Draws: {digest.draws:,} in {counted(len(digest.waves), 'wave')}; "
        f"{digest.draws - digest.answers:,} without an answer; "
        f"{sum(left_out.set_aside_draws.values()):,} set aside."
    )
    if edited := sum(left_out.edited_cells.values()):
        yield f"Cells left out because their question or set-up was edited: {edited}."
    if hours := last.span_hours:
        span = f"{hours:.1f} hours" if hours >= 1 else f"{hours * 60:.1f} minutes"
        yield f"The sittings of {last.wave} spanned {span}."
    for engine in digest.health.with_unread_citations:
        unread = engine.capture.citations_unread
        yield (
            f"{engine.name}: the citations of {unread} answers could not be read, or are in doubt. "
            "See `driftfloor status`, and try `driftfloor doctor`."
        )
    yield from warnings_of(digest.stock_replies_to_tell)
    if digest.judged and digest.one_sitting_caveat:
        yield digest.one_sitting_caveat
    for departure in digest.departures:
        yield f"Departure from the preregistration: {departure}"
