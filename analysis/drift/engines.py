"""A verdict for each engine and wave, from the settings and the waves up to it alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import polars as pl

from ...queries.settings.study import Channel, Settings
from ..coverage import Coverage, Shortfall
from ..measure import views
from ..measure.panel import Panel
from ..rows import Interval, rows_of
from ..stats.arrays import seeded
from ..stats.discoveries import adjusted_p_values
from ..verdict import Verdict
from .contrast import Contrast, smallest_p
from .enough import Differ
from .turnover import FEWEST_STEPS, Step, is_unusual, usual_step

BASELINE_WAVES = 4
"""A month of weekly waves: enough for power, and recent enough that turnover has not piled up."""
_THIN_P_FLOOR = 0.1  # what three sittings against three allow
_MOST_REPLICATES_ADVISED = 8  # eight against eight already have more splits than are ever tried


@dataclass
class EngineVerdict:
    """A row of the table verdicts. It is filled in as the wave is tested, and then judged."""

    engine: str
    wave: str
    baseline_waves: str
    cells: int
    provisional: bool
    coverage: float
    answer_rate: float | None
    span_hours: float | None
    model_before: str | None
    model_after: str | None
    verdict: Verdict = Verdict.UNDECIDABLE
    reason: str = ""
    channel: str | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    p_floor: float | None = None
    effect: dict[Channel, Interval] = field(default_factory=dict)
    step: dict[Channel, float] = field(default_factory=dict)
    usual_step: dict[Channel, float] = field(default_factory=dict)
    anchor_waves: str | None = None
    anchor_p_value: float | None = None
    anchor_p_adjusted: float | None = None
    anchor_p_floor: float | None = None
    anchor_effect_text: Interval | None = None


class Judged(NamedTuple):
    verdict: EngineVerdict
    order: int  # of its wave
    contrast: Contrast  # with the recent waves


def differ(settings: Settings) -> Differ:
    def test(panel: Panel, before: Sequence[int], after: Sequence[int]) -> bool:
        rng = seeded(settings.analysis.seed, panel.engine)
        return Contrast(panel, before, after, settings, rng).p_value <= settings.analysis.alpha

    return test


def design_limit(early: int, late: int, engines: int, alpha: float) -> str | None:
    """Says so if these numbers of sittings cannot reach alpha, and what would."""
    floor = smallest_p(early, late)
    if floor * engines <= alpha:
        return None
    sizes = range(2, _MOST_REPLICATES_ADVISED + 1)
    needed = next((size for size in sizes if smallest_p(size, size) * engines <= alpha), None)
    adjusted = (
        f", or {min(floor * engines, 1):.3g} after adjusting for {engines} engines" if floor <= alpha else ""
    )
    fix = f"{needed} replicates can" if needed else "fewer engines in a study can"
    if min(early, late) < 2:
        return f"with one sitting on a side there is no noise to test against; {fix} decide"
    return (
        f"{late} sittings against {early} cannot give p below {floor:.3g}{adjusted}, and alpha is {alpha:g}; "
        f"{fix}, and so can more baseline waves"
    )


@dataclass
class _Track:
    """What an engine's earlier verdicts leave for its next."""

    panel: Panel
    settings: Settings
    waves: dict[int, Coverage] = field(default_factory=dict)  # by their order
    baseline: list[int] = field(default_factory=list)  # its waves since the last change
    steps: list[Step] = field(default_factory=list)
    unconfirmed: int | None = None  # the previous wave, if that was `possible`

    def contrast(self, before: Sequence[int], after: Sequence[int]) -> Contrast:
        rng = seeded(self.settings.analysis.seed, self.panel.engine, self.waves[after[-1]].wave, len(before))
        return Contrast(self.panel, before, after, self.settings, rng)

    def names(self, waves: Sequence[int]) -> str:
        return "; ".join(self.waves[order].wave for order in waves)


class _Look(NamedTuple):
    track: _Track
    row: EngineVerdict
    recent: Contrast
    step: Step | None


def judge(panels: Sequence[Panel], coverage: pl.DataFrame, settings: Settings) -> Iterator[Judged]:
    """`coverage` has a row per wave and engine, in order."""
    tracks = {panel.engine: _Track(panel, settings) for panel in panels}
    for (order,), engines in coverage.group_by("order", maintain_order=True):
        looks = []
        for captured in rows_of(engines, Coverage):
            track = tracks[captured.engine]
            track.waves[order] = captured
            if track.baseline:
                looks.append(_look(track, order))
            elif captured.shortfall is not Shortfall.TOO_FEW_DRAWS:
                track.baseline.append(order)
        recent = adjusted_p_values([look.row.p_value for look in looks])
        anchored = adjusted_p_values([look.row.anchor_p_value for look in looks])
        for look, p_recent, p_anchored in zip(looks, recent, anchored, strict=True):
            look.row.p_adjusted, look.row.anchor_p_adjusted = p_recent, p_anchored
            look.row.verdict, look.row.reason = _verdict(look, len(looks), settings.analysis.alpha)
            yield Judged(look.row, order, look.recent)
            _advance(look, order)


def _look(track: _Track, order: int) -> _Look:
    before, anchored = track.baseline[-BASELINE_WAVES:], track.baseline[:BASELINE_WAVES]
    recent, captured = track.contrast(before, [order]), track.waves[order]
    row = EngineVerdict(
        engine=captured.engine,
        wave=captured.wave,
        baseline_waves=track.names(before),
        cells=int(recent.cells.sum()),
        provisional=captured.provisional,
        coverage=captured.coverage,
        answer_rate=captured.answer_rate,
        span_hours=captured.span_hours,
        model_before=track.waves[before[-1]].models,
        model_after=captured.models,
    )
    if captured.shortfall or not row.cells:
        return _Look(track, row, recent, None)

    row.p_value, row.p_floor, row.channel = recent.p_value, recent.p_floor, recent.leading_channel()
    row.effect = recent.effects()
    if track.unconfirmed is not None and recent.p_value <= track.settings.analysis.alpha:
        # A second look that agrees is pooled with the first, which lifts the limit of a small design.
        both = track.contrast(before, [track.unconfirmed, order])
        row.p_value, row.p_floor = min(recent.p_value, both.p_value), min(recent.p_floor, both.p_floor)

    anchor = recent if anchored == before else track.contrast(anchored, [order])
    row.anchor_waves, row.anchor_effect_text = track.names(anchored), anchor.effect(views.TEXT)
    row.anchor_p_value, row.anchor_p_floor = anchor.p_value, anchor.p_floor

    last = recent if len(before) == 1 else track.contrast(before[-1:], [order])
    if last.p_floor > _THIN_P_FLOOR:  # the previous wave was too thin to step from
        last = recent
    step = Step(last.step(), last.p_value, last.p_floor, recent.p_value) if last.p_floor < 1 else None
    for channel in (Channel.TEXT, Channel.DOMAINS):
        view = views.OF_CHANNEL[channel]
        if step and view in step.sizes:
            row.step[channel] = step.sizes[view]
        if (usual := usual_step(track.steps, view)) is not None:
            row.usual_step[channel] = usual
    return _Look(track, row, recent, step)


def _verdict(look: _Look, engines: int, alpha: float) -> tuple[Verdict, str]:
    track, row, recent, step = look
    if row.p_value is None or row.p_adjusted is None or row.anchor_p_adjusted is None or row.p_floor is None:
        captured = list(track.waves.values())[-1]
        if captured.shortfall:
            return captured.shortfall.verdict, captured.shortfall_reason or ""
        return Verdict.UNDECIDABLE, "no recent wave can be compared with it"
    if row.p_adjusted <= alpha:
        if len(track.steps) < FEWEST_STEPS:
            reason = (
                "differs from the recent waves beyond noise; too few earlier steps to know its usual pace"
            )
            return Verdict.CHANGED, reason
        if step and is_unusual(step, track.steps):
            return Verdict.CHANGED, "differs from the recent waves beyond noise, by an unusual step"
        return Verdict.DRIFTING, "differs from the recent waves, but at its usual pace"
    if row.anchor_p_adjusted <= alpha:
        return Verdict.DRIFTING, "has moved away from its anchor waves, with no clear step"
    limit = design_limit(*recent.sizes, engines, alpha)
    if row.p_value <= alpha:
        reason = f"significant alone, but not among {engines} engines; the next wave can confirm it"
        return Verdict.POSSIBLE, "; ".join(filter(None, [reason, limit]))
    if recent.sizes[1] == 1 and recent.sizes[0] > BASELINE_WAVES:
        return (
            Verdict.UNDECIDABLE,
            "this wave has only one sitting (one day, in a daily tracker), and needs more",
        )
    if row.p_floor > alpha:
        return Verdict.UNDECIDABLE, limit or ""
    reason = "within its own noise, which is no proof of stability"
    return Verdict.NO_CHANGE_FOUND, "; ".join(filter(None, [reason, limit]))


def _advance(look: _Look, order: int) -> None:
    track, row, _, step = look
    if track.waves[order].shortfall is Shortfall.TOO_FEW_DRAWS:
        return
    changed, waiting = row.verdict is Verdict.CHANGED, track.unconfirmed
    track.unconfirmed = None
    if row.verdict is Verdict.POSSIBLE and waiting is None:
        track.unconfirmed = order  # kept out of the baseline, or it would dilute its own confirmation
    elif changed or not row.cells:
        track.baseline = [order]
    else:
        track.baseline += [order] if waiting is None else [waiting, order]
    if step:
        track.steps.append(replace(step, changed=changed or track.unconfirmed is not None))
