"""The whole analysis of a study, from its inputs to its result."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from ..queries.batteries.prompts import Form
from ..queries.draws import CELL, IDENTITY, QuestionKind, question_kind
from ..queries.outcomes import Outcome
from ..queries.settings.study import Settings
from . import schemas
from .batteries.features import with_scores
from .batteries.tables import battery_tables
from .coverage import coverage_of, with_caches_named
from .drift.cell_history import CellWave, history_table
from .drift.cells import CellTables, cell_tables
from .drift.engines import Judged, differ, judge
from .drift.enough import screened
from .floor.tables import Floors, FloorTables
from .inputs import Inputs
from .measure.answers import measure
from .measure.meaning import Embedder
from .measure.measured import Measure, Measured, row_spans
from .measure.panel import Panel, arranged
from .result import Result
from .rows import table_of
from .stats.arrays import one_thread
from .summary import summarise
from .usage import cost_table, search_table
from .visibility.screening import screened_for_rates
from .visibility.shares import mention_table
from .visibility.tables import RateTables, rate_tables

DrawsByEngine = dict[str, pl.DataFrame]  # as `arranged` gives them


def measure_by_kind(settings: Settings, forms: dict[str, Form], embed: Embedder | None = None) -> Measure:
    """Measures each kind of question in its own way: an open one by its words, a battery's by its scores."""
    return lambda draws: with_scores(draws, measure(draws, settings, embed), forms)


@one_thread
def analyze(inputs: Inputs, settings: Settings) -> Result:
    floors = Floors(inputs.waves, inputs.draws, settings)
    # The panels are gone when this returns, which leaves room for the table of all pairs of waves.
    coverage, verdicts, cells, cell_history, rates, mentions = _judged_tables(inputs, floors, settings)
    floor_tables = floors.tables()
    return Result(
        verdicts=verdicts,
        cell_verdicts=cells.verdicts,
        cell_history=cell_history,
        cell_shifts=cells.shifts,
        typical_draws=cells.typical_draws,
        brands=rates.brands,
        brand_topics=rates.brand_topics,
        brand_moves=rates.brand_moves,
        brand_move_questions=rates.brand_move_questions,
        mentions=mentions,
        facts=rates.facts,
        cells=floor_tables.cells,
        wave_pairs=floor_tables.wave_pairs,
        floors=floor_tables.floors,
        stock_replies=inputs.stock_replies,
        exclusions=_exclusions(inputs, floor_tables),
        coverage=coverage.drop("order"),
        costs=cost_table(inputs),
        searches=search_table(inputs),
        batteries=battery_tables(inputs.scores, coverage["wave"], settings) if inputs.scores else {},
        summary=summarise(floor_tables, coverage, inputs.set_aside.height, settings)
        | {"preregistered": inputs.preregistered, "departures": list(inputs.departures)},
    )


@one_thread
def floors_alone(inputs: Inputs, settings: Settings) -> FloorTables:
    """The floor method is the same in every version of the method, so this holds for any bundle."""
    floors = Floors(inputs.waves, inputs.draws, settings)
    for cell in _measured_cells(inputs, _arranged(inputs)):
        if cell.kind is QuestionKind.OPEN:
            floors.add(cell.draws, cell.measured)
    return floors.tables()


class _MeasuredCell(NamedTuple):
    engine: str
    number: int
    kind: QuestionKind
    draws: pl.DataFrame
    measured: Measured


class _JudgedTables(NamedTuple):
    coverage: pl.DataFrame
    verdicts: pl.DataFrame
    cells: CellTables
    cell_history: pl.DataFrame
    rates: RateTables
    mentions: pl.DataFrame


def _arranged(inputs: Inputs) -> DrawsByEngine:
    return {engine: arranged(inputs.of(engine)) for engine in inputs.engines}


def _measured_cells(inputs: Inputs, draws: DrawsByEngine) -> Iterator[_MeasuredCell]:
    """The one pass over the texts."""
    measurements = inputs.measured(list(draws.values()))
    for engine, own in draws.items():
        kinds = own.select(question_kind()).to_series()
        for number, rows in enumerate(row_spans(own["cell"])):
            yield _MeasuredCell(
                engine, number, QuestionKind(kinds[rows.start]), own[rows], next(measurements)
            )


def _judged_tables(inputs: Inputs, floors: Floors, settings: Settings) -> _JudgedTables:
    """Also adds each cell to `floors`, so that the texts are read only once."""
    draws = _arranged(inputs)
    panels = {engine: Panel(engine, own, settings) for engine, own in draws.items()}
    for cell in _measured_cells(inputs, draws):
        panels[cell.engine].add(cell.number, cell.draws["slot"].to_numpy(), cell.measured)
        if cell.kind is QuestionKind.OPEN:  # a battery's replies have no words to compare
            floors.add(cell.draws, cell.measured)
    mentions = mention_table(panels, draws, settings)
    unscreened = list(panels.values())
    panels, coverage = _screened(panels, inputs, settings)
    for_rates = [
        screened_for_rates(panel, inputs.of(panel.engine), coverage.filter(engine=panel.engine), settings)
        for panel in unscreened
        if settings.brands or settings.facts
    ]

    verdicts, latest = [], dict[str, Judged]()
    cell_waves: dict[str, list[CellWave]] = {engine: [] for engine in panels}
    for judged in judge(list(panels.values()), coverage, settings):
        verdicts.append(judged.verdict)
        cell_waves[judged.verdict.engine].append(judged.cells)
        judged.release()
        latest[judged.verdict.engine] = judged
    cells = [_cell_tables(judged, draws[engine], inputs, settings) for engine, judged in latest.items()]
    histories = [history_table(panels[engine], waves, coverage) for engine, waves in cell_waves.items()]
    return _JudgedTables(
        coverage,
        table_of(verdicts, schemas.VERDICTS),
        CellTables.joined(cells).sorted(),
        pl.concat([schemas.CELL_HISTORY.to_frame(), *histories]).sort(CELL, maintain_order=True),
        rate_tables(for_rates, draws, coverage, settings),
        mentions,
    )


def _screened(
    panels: dict[str, Panel], inputs: Inputs, settings: Settings
) -> tuple[dict[str, Panel], pl.DataFrame]:
    """The panels as the tests are to see them, and the coverage with each wave's shortfall."""
    coverage = coverage_of(inputs)
    each = {
        engine: screened(panel, inputs.of(engine), coverage.filter(engine=engine), settings, differ(settings))
        for engine, panel in panels.items()
    }
    rows = pl.concat([coverage.clear(), *(own.coverage for own in each.values())]).sort("order", "engine")
    return {engine: own.panel for engine, own in each.items()}, with_caches_named(rows, inputs)


def _cell_tables(judged: Judged, draws: pl.DataFrame, inputs: Inputs, settings: Settings) -> CellTables:
    """Of the cells that were asked in the judged wave."""
    wave, asked, calls, _ = judged.cells
    tables = cell_tables(judged.cell_contrast, wave, draws, inputs.with_texts, settings, asked, calls)
    judged.release()
    return tables


def _exclusions(inputs: Inputs, floor_tables: FloorTables) -> pl.DataFrame:
    parts = [
        schemas.EXCLUSIONS.to_frame(),
        inputs.set_aside.select(*IDENTITY, reason="excluded: " + pl.col("excluded")),
        inputs.draws.filter(pl.col("outcome") != Outcome.ANSWERED.value).select(*IDENTITY, reason="outcome"),
        floor_tables.dropped_cells,
    ]
    return pl.concat(parts, how="diagonal").sort([*CELL, "wave", "replicate", "reason"])
