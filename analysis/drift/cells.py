"""Verdicts on an engine's cells, each with its most typical answers and what came and went."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from ...queries.draws import CELL, QuestionKind, question_kind
from ...queries.settings.study import Settings
from .. import schemas
from ..inputs import WithTexts
from ..measure import views
from ..rows import or_none, table_of
from ..stats.arrays import Array
from ..verdict import Verdict
from .calls import CellCalls, call_cells
from .contrast import Contrast
from .shifts import Side, cell_shifts, listed_shifts

_FLOOR_DIGITS = 4  # a likeness is only kept to 1/240
_FEWEST_FOR_NOISE = 3
"""Answers on each side. The floor of two is one pair, which can be anything."""
_NOISE_FACTOR, _LEAST_NOISE_GAP = 4, 0.25
"""Noise is remarked on if it is so many times as large on one side, by a gap that a reader would see."""


class NoiseChange(StrEnum):
    """A description of how much a cell's answers differ among themselves. It is no test."""

    COLLAPSED = "collapsed"
    GREW = "grew"


@dataclass(frozen=True)
class CellVerdict:
    intent_id: str
    phrasing_id: str
    engine: str
    wave: str
    verdict: Verdict
    p_value: float | None
    channel: str | None  # in which a changed cell moved most
    topic: str | None
    question: str
    answers_before: int | None = None
    answers_after: int | None = None
    floor_before: float | None = None
    floor_after: float | None = None
    noise: NoiseChange | None = None

    @property
    def is_notable(self) -> bool:
        return self.verdict is Verdict.CHANGED or self.noise is not None


class CellTables(NamedTuple):
    verdicts: pl.DataFrame
    shifts: pl.DataFrame
    typical_draws: pl.DataFrame

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        empty = [
            schema.to_frame()
            for schema in (schemas.CELL_VERDICTS, schemas.CELL_SHIFTS, schemas.TYPICAL_DRAWS)
        ]
        return cls(*(pl.concat(tables) for tables in zip(empty, *parts, strict=True)))

    def sorted(self) -> Self:
        return type(self)(*(table.sort(CELL, maintain_order=True) for table in self))


def cell_tables(
    contrast: Contrast,
    wave: str,
    draws: pl.DataFrame,
    with_texts: WithTexts,
    settings: Settings,
    listed: Array,
    calls: CellCalls | None = None,
) -> CellTables:
    """`draws` are the panel's, as `arranged` gives them, and `listed` numbers the cells to report.

    Without `calls`, any difference beyond a cell's noise counts as a change.
    """
    is_open = (
        draws.unique("cell").sort("cell").select(question_kind() == QuestionKind.OPEN).to_series().to_numpy()
    )
    sides = _Sides(contrast)
    verdicts = _verdicts(contrast, calls, wave, sides, is_open)
    notable = [cell for cell in listed.tolist() if verdicts[cell].is_notable and is_open[cell]]

    ranked = sides.ranked(listed).join(draws, ["cell", "slot"], maintain_order="left")
    # Where two engines are compared, the tables name both.
    ranked = ranked.with_columns(engine=pl.lit(contrast.panel.engine))
    typical = ranked.filter(pl.struct("cell", "side").is_first_distinct()).select(
        schemas.TYPICAL_DRAWS.names()
    )

    table, shifts = (
        table_of((verdicts[cell] for cell in listed), schemas.CELL_VERDICTS),
        schemas.CELL_SHIFTS.to_frame(),
    )
    quoted = ranked.filter(pl.col("cell").is_in(notable), "has_text")
    if quoted.height and "answer" in (quoted := with_texts(quoted)):
        shifts = cell_shifts(quoted, settings)
        table = table.update(listed_shifts(shifts), CELL).update(_typical_answers(quoted), CELL)
    return CellTables(table, shifts, typical)


class _Sides:
    """How alike each cell's answers are in text, on each side of a contrast."""

    def __init__(self, contrast: Contrast) -> None:
        self._contrast = contrast
        self._likeness, self._has_text = contrast.panel.likeness(views.TEXT, contrast.slots, contrast.use)
        # Cells x slots: each answer's likeness to the others on its side, summed.
        self._centrality = (self._likeness * (contrast.late[:, None] == contrast.late)).sum(axis=2)

    def answers_and_floor(self, cell: int, side: Side) -> tuple[int, float | None]:
        chosen = self._has_text[cell] & (self._contrast.late == (side is Side.AFTER))
        count, total = int(chosen.sum()), self._likeness[cell][np.ix_(chosen, chosen)].sum()
        return count, round(float(total / (count * (count - 1))), _FLOOR_DIGITS) if count > 1 else None

    def ranked(self, cells: Array) -> pl.DataFrame:
        """These cells' draws on each side, the most typical first and those without an answer last."""
        row, column = np.nonzero(self._contrast.use[cells])
        place = cells[row], column
        draws = pl.DataFrame(
            {
                "cell": pl.Series(cells[row], dtype=pl.Int32),
                "slot": pl.Series(self._contrast.slots[column], dtype=pl.Int32),
                "late": self._contrast.late[column],
                "has_text": self._has_text[place],
                "centrality": self._centrality[place].round(_FLOOR_DIGITS),
            }
        )
        return draws.sort("cell", "late", ~pl.col("has_text"), -pl.col("centrality"), "slot").select(
            "cell",
            "slot",
            "has_text",
            side=pl.when("late").then(pl.lit(Side.AFTER.value)).otherwise(pl.lit(Side.BEFORE.value)),
        )


def _verdicts(
    contrast: Contrast, judged: CellCalls | None, wave: str, sides: _Sides, is_open: Array
) -> list[CellVerdict]:
    tested = call_cells(contrast)
    calls, channels = judged or tested
    verdicts = []
    for cell, intent_id, phrasing_id, question, topic in contrast.panel.cells.iter_rows():
        verdict = CellVerdict(
            intent_id,
            phrasing_id,
            contrast.panel.engine,
            wave,
            calls.verdict[cell],
            None if np.isnan(calls.p_value[cell]) else or_none(tested.calls.p_value.item(cell)),
            channels[cell] if calls.verdict[cell] is Verdict.CHANGED else None,
            topic,
            # A battery's conditions share one prompt, so that would not tell its cells apart.
            question if is_open[cell] else f"{intent_id} {phrasing_id}",
        )
        if is_open[cell] and contrast.cells.any():
            answers_before, floor_before = sides.answers_and_floor(cell, Side.BEFORE)
            answers_after, floor_after = sides.answers_and_floor(cell, Side.AFTER)
            enough = min(answers_before, answers_after) >= _FEWEST_FOR_NOISE
            verdict = replace(
                verdict,
                answers_before=answers_before,
                answers_after=answers_after,
                floor_before=floor_before,
                floor_after=floor_after,
                noise=_noise_change(floor_before or 0, floor_after or 0) if enough else None,
            )
        verdicts.append(verdict)
    return verdicts


def _noise_change(floor_before: float, floor_after: float) -> NoiseChange | None:
    before, after = 1 - floor_before, 1 - floor_after
    if abs(before - after) < _LEAST_NOISE_GAP:
        return None
    if after <= before / _NOISE_FACTOR:
        return NoiseChange.COLLAPSED
    return NoiseChange.GREW if before <= after / _NOISE_FACTOR else None


def _typical_answers(ranked: pl.DataFrame) -> pl.DataFrame:
    first = {
        f"typical_{side}": pl.col("answer").filter(pl.col("side") == side.value).first() for side in Side
    }
    return ranked.group_by(CELL).agg(**first)
