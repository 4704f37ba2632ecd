"""A verdict on each cell in each wave, against the cell's own usual step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from .. import schemas
from ..measure import views
from ..measure.panel import Panel
from ..stats.arrays import Array, median
from ..stats.discoveries import FALSE_DISCOVERY_RATE, benjamini_hochberg
from ..verdict import Verdict
from .calls import Calls, CellCalls, call_cells, uncalled_cells
from .contrast import Contrast
from .monitoring.steps import cell_surprises
from .monitoring.window import Window

FEWEST_STEPS = 3
"""With fewer, a median of steps says little, and a changed engine's cells are called by their noise alone."""
_VIEWS_TRIED = 2
"""A cell's smallest p is multiplied by this. Its views overlap, and each p errs upwards."""
_DIGITS = 4  # a likeness is only kept to 1/240


class CellSteps(NamedTuple):
    """Per cell, in text, with NaN for no value."""

    floor: Array
    step: Array
    usual_step: Array


class CellWave(NamedTuple):
    """One engine's rows of the table cell_history for one wave."""

    wave: str
    cells: Array  # the numbers of those that were asked
    calls: CellCalls
    steps: CellSteps | None  # None if there was not enough to tell


def judge_cells(
    contrast: Contrast, window: Window, onset: int, *, engine_changed: bool, settled: Array | None = None
) -> CellCalls:
    """A cell that differs beyond its noise has `changed` if its step was unusual.

    If not, it is `drifting` where the engine as a whole differs too, and else most likely a false discovery.
    `onset` numbers the period of the window in which the later side begins. The `settled` cells have changed
    already within these waves, which is why they differ. Cells that need no test get a p of 1.
    """
    if not onset:  # there are too few sittings for two periods, and so for any call
        return uncalled_cells(contrast)
    unusual = _unusual(window, onset, engine_changed)
    may_drift = engine_changed or contrast.p_value <= window.source.settings.analysis.alpha
    if not (may_drift or unusual.any()):
        return uncalled_cells(contrast)
    calls, channels = call_cells(contrast)
    verdicts = list(calls.verdict)
    for cell, verdict in enumerate(verdicts):
        if verdict is Verdict.CHANGED and not unusual[cell]:
            drifts = may_drift and not (settled is not None and settled[cell])
            verdicts[cell] = Verdict.DRIFTING if drifts else Verdict.NO_CHANGE_FOUND
    return CellCalls(Calls(calls.p_value, verdicts), channels)


def _unusual(window: Window, onset: int, engine_changed: bool) -> Array:
    steps = window.steps_at(onset)
    surprises = np.fmax.reduce(cell_surprises(window, steps).now, axis=0, initial=0)
    p = _VIEWS_TRIED * np.exp(-surprises)
    if engine_changed:  # then many cells have, and none need stand out among the others
        return (p <= FALSE_DISCOVERY_RATE) | (len(steps.usual) < FEWEST_STEPS)
    return benjamini_hochberg(p) <= FALSE_DISCOVERY_RATE


def cell_steps(window: Window) -> CellSteps | None:
    """Of the step into the window's last period."""
    if views.TEXT not in window.source.stepped or len(window.periods) < 2:
        return None
    row = window.source.stepped.index(views.TEXT)
    now, usual, _ = window.steps_at(len(window.periods) - 1)
    effects = np.stack([step.effect[row] for step in (now, *usual)], axis=1)  # cells x steps
    return CellSteps(now.floor[row], effects[:, 0], median(effects[:, 1:]))


def history_table(panel: Panel, waves: Sequence[CellWave], coverage: pl.DataFrame) -> pl.DataFrame:
    if not waves:
        return schemas.CELL_HISTORY.to_frame()
    columns: dict[str, list] = {"wave": [], "verdict": [], "channel": []}
    for wave, cells, (calls, channels), _ in waves:
        verdicts = [calls.verdict[cell] for cell in cells.tolist()]
        columns["wave"] += [wave] * len(cells)
        columns["verdict"] += [verdict.value for verdict in verdicts]
        columns["channel"] += [
            channels[cell] if verdict is Verdict.CHANGED else None
            for cell, verdict in zip(cells.tolist(), verdicts, strict=True)
        ]
    unknown = np.full((len(CellSteps._fields), panel.cells.height), np.nan)
    figures = np.hstack([np.array(wave.steps or unknown)[:, wave.cells] for wave in waves]).round(_DIGITS) + 0
    table = pl.concat(
        [
            panel.cells[np.concatenate([wave.cells for wave in waves])],
            pl.DataFrame(columns, dict.fromkeys(columns, pl.String)),
            pl.DataFrame(figures.T, CellSteps._fields, orient="row").fill_nan(None),
        ],
        how="horizontal",
    ).with_columns(engine=pl.lit(panel.engine))
    dated = table.join(coverage.select("engine", "wave", "date"), ["engine", "wave"], maintain_order="left")
    return dated.select(schemas.CELL_HISTORY.names()).cast(schemas.CELL_HISTORY)
