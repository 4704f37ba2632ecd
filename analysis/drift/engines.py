"""A verdict for each engine and wave, from the settings and the waves up to it alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from ...queries.settings.study import Settings
from ..measure.panel import Panel
from ..stats.arrays import seeded
from .contrast import Contrast, smallest_p
from .discoveries import adjust
from .turnover import FEWEST_STEPS, Step, is_unusual, usual_step

BASELINE_WAVES = 4
EFFECTS = ("text", "sources", "domains", "brands", "meaning")
UNSCORED = "no reply to the batteries could be scored; battery_audit.csv shows why"
_ENDS = ("", "_low", "_high")
EFFECT_COLUMNS = {f"effect_{name}{end}": pl.Float64 for name in EFFECTS for end in _ENDS}
VERDICTS = pl.Schema(
    dict.fromkeys(["engine", "wave", "baseline_waves", "verdict"], pl.String)
    | dict.fromkeys(["p_value", "p_adjusted", "p_floor"], pl.Float64)
    | {"reason": pl.String, "channel": pl.String, "provisional": pl.Int8, "anchor_waves": pl.String}
    | dict.fromkeys(["anchor_p_value", "anchor_p_adjusted", "anchor_p_floor"], pl.Float64)
    | {f"anchor_effect_text{end}": pl.Float64 for end in _ENDS}
    | EFFECT_COLUMNS
    | dict.fromkeys(["step_text", "usual_step_text", "step_domains", "usual_step_domains"], pl.Float64)
    | {"cells": pl.Int32, "coverage": pl.Float64, "answer_rate": pl.Float64, "span_hours": pl.Float64}
    | {"model_before": pl.String, "model_after": pl.String}
)


def effects(contrast: Contrast, prefix: str = "effect_", views: Sequence[str] = EFFECTS) -> dict[str, float]:
    found = {view: effect for view in views if (effect := contrast.effect(view))}
    return {
        prefix + view + end: x for view, effect in found.items() for end, x in zip(_ENDS, effect, strict=True)
    }


def design_limit(early: int, late: int, engines: int, alpha: float) -> str | None:
    """Says so if these numbers of sittings cannot reach alpha, and what would."""
    floor = smallest_p(early, late)
    if floor * engines <= alpha:
        return None
    needed = next((n for n in range(2, 9) if smallest_p(n, n) * engines <= alpha), None)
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
    baseline: list[int] = field(default_factory=list)  # its waves since the last change
    steps: list[Step] = field(default_factory=list)
    unconfirmed: int | None = None  # the previous wave, if that was `possible`

    def contrast(
        self, before: Sequence[int], after: Sequence[int], settings: Settings, name: str
    ) -> Contrast:
        rng = seeded(settings.analysis.seed, self.panel.engine, name, len(before))
        return Contrast(self.panel, before, after, settings, rng)


@dataclass(frozen=True)
class Judged:
    row: dict[str, Any]
    order: int
    contrast: Contrast


def judge(panels: Sequence[Panel], waves: pl.DataFrame, settings: Settings) -> Iterator[Judged]:
    """`waves` has a row per wave and engine, in order, with its state and coverage."""
    tracks = {panel.engine: _Track(panel) for panel in panels}
    names = dict(waves.select("order", "wave").rows())
    models = {(row["engine"], row["order"]): row.get("models") for row in waves.iter_rows(named=True)}
    for (order,), engines in waves.group_by("order", maintain_order=True):
        due = []
        for facts in engines.iter_rows(named=True):
            track = tracks[facts["engine"]]
            if track.baseline:
                due.append((track, facts, *_test(track, order, names, settings)))
            elif order in track.panel.wave:
                track.baseline.append(order)
        for prefix in ("", "anchor_"):
            adjust([row for _, _, row, _, _ in due], prefix)
        for track, facts, row, contrast, step in due:
            row |= {key: facts[key] for key in ("engine", "wave", "coverage", "answer_rate", "span_hours")}
            for side, wave in (("before", track.baseline[-1]), ("after", order)):
                row[f"model_{side}"] = models[facts["engine"], wave]
            row["provisional"] = int(facts["state"] == "unfinished")
            row["verdict"], row["reason"] = _verdict(
                row, track, contrast, step, len(due), settings.analysis.alpha
            )
            yield Judged(row, order, contrast)
            _advance(track, order, row, step)


def _test(
    track: _Track, order: int, names: dict[int, str], settings: Settings
) -> tuple[dict[str, Any], Contrast, Step | None]:
    before, anchored, name = track.baseline[-BASELINE_WAVES:], track.baseline[:BASELINE_WAVES], names[order]
    recent = track.contrast(before, [order], settings, name)
    row: dict[str, Any] = {
        "baseline_waves": "; ".join(names[wave] for wave in before),
        "cells": int(recent.cells.sum()),
    }
    if not row["cells"]:
        return row, recent, None
    anchor = recent if anchored == before else track.contrast(anchored, [order], settings, name)
    row |= {"p_value": recent.p_value, "p_floor": recent.p_floor, "channel": recent.leading_channel()}
    if track.unconfirmed is not None and recent.p_value <= settings.analysis.alpha:
        # A second look that agrees is pooled with the first, which lifts the limit of a small design.
        both = track.contrast(before, [track.unconfirmed, order], settings, name)
        row |= {"p_value": min(recent.p_value, both.p_value), "p_floor": min(recent.p_floor, both.p_floor)}
    row |= {"anchor_waves": "; ".join(names[wave] for wave in anchored)}
    row |= {"anchor_p_value": anchor.p_value, "anchor_p_floor": anchor.p_floor}
    row |= effects(recent) | effects(anchor, "anchor_effect_", ["text"])
    last = recent if len(before) == 1 else track.contrast(before[-1:], [order], settings, name)
    if last.p_floor > 0.1:  # the previous wave was too thin to step from
        last = recent
    step = Step(last.step(), last.p_value, last.p_floor, recent.p_value) if last.p_floor < 1 else None
    for view in ("text", "domains"):
        row[f"step_{view}"] = step and step.sizes.get(view)
        row[f"usual_step_{view}"] = usual_step(track.steps, view)
    return row, recent, step


def _verdict(
    row: dict[str, Any], track: _Track, recent: Contrast, step: Step | None, engines: int, alpha: float
) -> tuple[str, str]:
    if not row["cells"]:
        if not row["coverage"]:
            return "undecidable", "nothing was captured; `driftfloor status` shows why"
        return (
            "undecidable",
            "no question has the same wording and set-up as before; this wave is the new baseline",
        )
    if row["p_adjusted"] <= alpha:
        if len(track.steps) < FEWEST_STEPS:
            return (
                "changed",
                "differs from the recent waves beyond noise; too few earlier steps to know its usual pace",
            )
        if step and is_unusual(step, track.steps):
            return "changed", "differs from the recent waves beyond noise, by an unusual step"
        return "drifting", "differs from the recent waves, but at its usual pace"
    if row["anchor_p_adjusted"] <= alpha:
        return "drifting", "has moved away from its anchor waves, with no clear step"
    limit = design_limit(*recent.sizes, engines, alpha)
    if row["p_value"] <= alpha:
        reason = f"significant alone, but not among {engines} engines; the next wave can confirm it"
        return "possible", "; ".join(filter(None, [reason, limit]))
    if recent.unscored:
        return "undecidable", UNSCORED
    if recent.sizes[1] == 1 and recent.sizes[0] > BASELINE_WAVES:
        return "undecidable", "this wave has only one sitting (one day, in a daily tracker), and needs more"
    if row["p_floor"] > alpha:
        return "undecidable", limit or ""
    if row["coverage"] < 0.5:
        return (
            "undecidable",
            f"only {row['coverage']:.0%} of the draws were captured; `driftfloor status` shows why",
        )
    return "no_change_found", "; ".join(
        filter(None, ["within its own noise, which is no proof of stability", limit])
    )


def _advance(track: _Track, order: int, row: dict[str, Any], step: Step | None) -> None:
    if order not in track.panel.wave:
        return
    changed, waiting = row["verdict"] == "changed", track.unconfirmed
    track.unconfirmed = None
    if row["verdict"] == "possible" and waiting is None:
        track.unconfirmed = order  # kept out of the baseline, or it would dilute its own confirmation
    elif changed or not row["cells"]:
        track.baseline = [order]
    else:
        track.baseline += [order] if waiting is None else [waiting, order]
    if step:
        track.steps.append(replace(step, changed=changed or track.unconfirmed is not None))
