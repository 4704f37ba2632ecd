"""A verdict for each engine and wave, from the settings and the waves up to it alone."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from ...queries.settings.study import Channel, Settings
from ..coverage import Coverage, Shortfall
from ..measure import views
from ..measure.panel import NO_DRAW, Panel
from ..rows import Interval, rows_of
from ..stats.arrays import Array, median, ratio, seeded
from ..stats.discoveries import adjusted_p_values
from ..verdict import Verdict
from .calls import Calls, CellCalls
from .cell_history import CellWave, cell_steps, judge_cells
from .contrast import Contrast
from .enough import Differ
from .monitoring.budget import engines_sharing
from .monitoring.evidence import Evidence, weigh
from .monitoring.monitor import Conclusion, Look, Monitor
from .monitoring.size import Unit
from .monitoring.window import Window
from .reasons import Reasoned, of_evidence, without_evidence

BASELINE_WAVES = 4
"""Or periods, where waves are thin. A month is enough for power, and turnover has not piled up by then."""
_NOTABLE_P = 0.005  # about the level of a look in a study of a few engines
_STEP_DIGITS = 6  # beyond these, machines differ


class Sequel(StrEnum):
    """What became of an engine's last change. Neither is a second finding."""

    WENT_BACK = "went_back"
    WENT_FURTHER = "went_further"


_SEQUELS = {Conclusion.WENT_BACK: Sequel.WENT_BACK, Conclusion.WENT_FURTHER: Sequel.WENT_FURTHER}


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
    alert_level: float | None = None
    # The rest are there only with evidence of a change.
    evidence_p: float | None = None
    onset_wave: str | None = None
    onset_date: datetime.date | None = None
    size: Interval | None = None
    size_unit: Unit | None = None
    intents: str | None = None
    sequel: Sequel | None = None


class Judged(NamedTuple):
    verdict: EngineVerdict
    contrast: Contrast  # with the recent waves
    cells: CellWave
    cell_contrast: Contrast  # in which the cells were judged: that of a change, or else the same

    def release(self) -> None:
        self.contrast.release()
        self.cell_contrast.release()


def differ(settings: Settings) -> Differ:
    """Whether waves differ by so much that the monitor might come to call it a change."""

    def test(panel: Panel, before: Sequence[int], after: Sequence[int]) -> bool:
        evidence = weigh(panel, before, after, settings, _NOTABLE_P)
        return evidence is not None and evidence.p_value <= max(_NOTABLE_P, evidence.contrast.p_floor)

    return test


def judge(panels: Sequence[Panel], coverage: pl.DataFrame, settings: Settings) -> Iterator[Judged]:
    """`coverage` has a row per wave and engine, in order."""
    tracks = {panel.engine: _Track(panel, settings) for panel in panels}
    for (order,), engines in coverage.group_by("order", maintain_order=True):
        present = [tracks[captured.engine].note(order, captured) for captured in rows_of(engines, Coverage)]
        sharing = engines_sharing(coverage, order)
        tested = [each for track in present if (each := track.tested(order, sharing))]
        recent = adjusted_p_values([each.row.p_value for each in tested])
        anchored = adjusted_p_values([each.row.anchor_p_value for each in tested])
        for each, p_recent, p_anchored in zip(tested, recent, anchored, strict=True):
            each.row.p_adjusted, each.row.anchor_p_adjusted = p_recent, p_anchored
            yield tracks[each.row.engine].judged(each, order)


class _Tested(NamedTuple):
    row: EngineVerdict
    recent: Contrast
    look: Look | None  # None if there is not enough to tell


class _Track:
    """One engine's waves so far."""

    def __init__(self, panel: Panel, settings: Settings) -> None:
        self.panel, self.settings = panel, settings
        self.waves: dict[int, Coverage] = {}  # by their order
        self._days: dict[int, float] = {}
        self._monitor = Monitor(panel, settings, self._days)
        self._cell_changed_in = np.full(panel.cells.height, -1)  # the last wave in which each did

    def note(self, order: int, captured: Coverage) -> "_Track":
        self.waves[order] = captured
        if captured.date:
            self._days[order] = captured.date.toordinal()
        return self

    def tested(self, order: int, engines: int) -> _Tested | None:
        """None for the engine's first wave."""
        captured, monitor = self.waves[order], self._monitor
        is_evidence = captured.shortfall is not Shortfall.TOO_FEW_DRAWS
        if not monitor.waves:
            if is_evidence:
                monitor.add(order)
            return None
        before, anchored, after = self._sides(order)
        recent = self._contrast(before, after)
        row = EngineVerdict(
            engine=captured.engine,
            wave=captured.wave,
            baseline_waves=self._names(before),
            cells=int(recent.cells.sum()),
            provisional=captured.provisional,
            coverage=captured.coverage,
            answer_rate=captured.answer_rate,
            span_hours=captured.span_hours,
            model_before=self.waves[before[-1]].models,
            model_after=captured.models,
        )
        if captured.shortfall or not row.cells:
            if is_evidence:
                monitor.add(order)
            return _Tested(row, recent, None)

        row.p_value, row.p_floor, row.channel = recent.p_value, recent.p_floor, recent.leading_channel()
        row.effect = recent.effects()
        anchor = recent if anchored == before else self._contrast(anchored, after)
        row.anchor_waves, row.anchor_effect_text = self._names(anchored), anchor.effect(views.TEXT)
        row.anchor_p_value, row.anchor_p_floor = anchor.p_value, anchor.p_floor
        look = monitor.look(order, engines, final=not captured.provisional)
        row.alert_level = float(f"{look.level:.3g}")
        row.step, row.usual_step = _steps(look.window)
        return _Tested(row, recent, look)

    def judged(self, tested: _Tested, order: int) -> Judged:
        row, recent, look = tested
        row.verdict, row.reason = self._reasoned(tested, order)
        asked = np.flatnonzero((self.panel.version[:, self.panel.slots([order])] != NO_DRAW).any(axis=1))
        count = self.panel.cells.height
        if look is None:
            calls = CellCalls(Calls.undecidable(count), [None] * count)
            return Judged(row, recent, CellWave(row.wave, asked, calls, None), recent)

        contrast, onset = recent, len(look.window.periods) - 1
        if look.evidence:
            self._describe(row, look, look.evidence)
            if look.conclusion is Conclusion.CHANGED:
                contrast, onset = look.evidence.contrast, look.evidence.onset
        settled = self._cell_changed_in > self.panel.wave[contrast.slots[0]]
        calls = judge_cells(
            contrast, look.window, onset, engine_changed=row.verdict is Verdict.CHANGED, settled=settled
        )
        self._cell_changed_in[[verdict is Verdict.CHANGED for verdict in calls.calls.verdict]] = order
        return Judged(row, recent, CellWave(row.wave, asked, calls, cell_steps(look.window)), contrast)

    def _sides(self, order: int) -> tuple[list[int], list[int], list[int]]:
        """The recent waves, the anchor waves, and those that are set against them."""
        source, earlier, after = self._monitor.source, self._monitor.since_change, [order]
        if source.sittings(order) == 1:  # it has no noise of its own, so the days before it join it
            joined = source.of([*earlier, order])[-1]
            after = list(joined[-min(len(joined), max(len(earlier) - 1, 1)) :])
            earlier = [wave for wave in earlier if wave not in after]
        periods = source.of(earlier)
        return list(chain(*periods[-BASELINE_WAVES:])), list(chain(*periods[:BASELINE_WAVES])), after

    def _contrast(self, before: Sequence[int], after: Sequence[int]) -> Contrast:
        rng = seeded(self.settings.analysis.seed, self.panel.engine, self.waves[after[-1]].wave, len(before))
        return Contrast(self.panel, before, after, self.settings, rng)

    def _names(self, waves: Sequence[int]) -> str:
        return "; ".join(self.waves[order].wave for order in waves)

    def _reasoned(self, tested: _Tested, order: int) -> Reasoned:
        row, recent, look = tested
        captured, alpha = self.waves[order], self.settings.analysis.alpha
        if captured.shortfall:
            return Reasoned(captured.shortfall.verdict, captured.shortfall_reason or "")
        if look is None:
            return Reasoned(Verdict.UNDECIDABLE, "no recent wave can be compared with it")
        if look.evidence:
            return of_evidence(look, look.evidence, lambda wave: self.waves[wave].wave)
        differs, has_wandered = ((p or 1) <= alpha for p in (row.p_adjusted, row.anchor_p_adjusted))
        return without_evidence(recent, alpha, differs=differs, has_wandered=has_wandered)

    def _describe(self, row: EngineVerdict, look: Look, evidence: Evidence) -> None:
        onset = self.waves[evidence.after[0]]
        row.evidence_p, row.channel = evidence.p_value, evidence.view.reported_as
        row.onset_wave, row.onset_date = onset.wave, onset.date
        row.size, row.size_unit = evidence.size
        row.intents = "; ".join(self.panel.cells["intent_id"][evidence.cells].unique(maintain_order=True))
        row.model_before = self.waves[evidence.before[-1]].models
        row.sequel = _SEQUELS.get(look.conclusion)


def _steps(window: Window) -> tuple[dict[Channel, float], dict[Channel, float]]:
    """The engine's latest step and its usual one, as the mean effect over its cells."""
    latest, usual = {}, {}
    if len(window.periods) < 2:
        return latest, usual
    now, earlier, _ = window.steps_at(len(window.periods) - 1)
    effects = np.array([step.effect for step in (now, *earlier)])  # steps x views x cells
    means: Array = ratio(np.nansum(effects, axis=2), np.count_nonzero(~np.isnan(effects), axis=2))
    for view, sizes in zip(window.source.stepped, means.T.round(_STEP_DIGITS) + 0, strict=True):
        if view.channel and view in (views.TEXT, views.DOMAINS):
            latest[view.channel], usual[view.channel] = float(sizes[0]), float(median(sizes[1:]))
    return latest, usual
