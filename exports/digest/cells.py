"""A cell's verdict, with what came and went in it."""

from collections import defaultdict
from dataclasses import dataclass

import polars as pl

from ...analysis.drift.cells import CellVerdict
from ...analysis.drift.shifts import Direction, Shift, ShiftKind
from ...analysis.rows import rows_of
from ...analysis.verdict import Verdict
from ...queries.draws import CELL


@dataclass(frozen=True)
class CellDigest:
    number: int  # its row in the table, which tells it from all others
    row: CellVerdict
    all_shifts: list[Shift]

    @property
    def changed(self) -> bool:
        return self.row.verdict is Verdict.CHANGED

    def shifts(self, kind: ShiftKind, direction: Direction) -> list[Shift]:
        """The largest first."""
        return [shift for shift in self.all_shifts if shift.kind == kind and shift.direction == direction]


def cells_by_engine(cell_verdicts: pl.DataFrame, cell_shifts: pl.DataFrame) -> dict[str, list[CellDigest]]:
    """An engine that has none gets an empty list."""
    shifts = cell_shifts.partition_by(CELL, as_dict=True)
    cells = defaultdict[str, list[CellDigest]](list)
    for number, row in enumerate(rows_of(cell_verdicts, CellVerdict)):
        own = shifts.get((row.intent_id, row.phrasing_id, row.engine))
        cells[row.engine].append(CellDigest(number, row, [] if own is None else rows_of(own, Shift)))
    return cells
