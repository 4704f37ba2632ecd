"""Real answers as pools to resample, and simulated engines made from them."""

import tempfile
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from driftfloor.analysis.measure.answers import measure
from driftfloor.analysis.measure.meaning import Meaning
from driftfloor.analysis.measure.panel import Panel, arranged
from driftfloor.analysis.stats.arrays import Array
from driftfloor.queries.settings.study import Settings
from driftfloor.waves.importing.answer_file import ImportOptions
from driftfloor.waves.importing.answers import prepare

ROOT = Path(__file__).parents[1]
FILES = {"local_model": ROOT / "tests/data/local_model.csv"} | {
    name: ROOT.parent / "shared/data" / name / f"{name}.csv.gz"
    for name in ("pfgen_ja", "geo_probe", "novelty_bench")
}
FILES |= {name: ROOT.parent / f"shared/data/pfgen_versions/{name}.csv.gz" for name in ("mistral", "llm-jp")}
RINNA, RINNA_LATER, PLAMO = "2024-08-11", "2024-08-13", "2025-02-12"
VENDORS = {name: {"domains": [f"{name.lower()}.com"]} for name in ("Asana", "Trello", "ClickUp", "Basecamp")}


@cache
def _read(name: str) -> pl.DataFrame:
    if not FILES[name].exists():
        raise SystemExit(f"Skipped: the answer set {name} is not on this machine.")
    return prepare([FILES[name]], ImportOptions(), None).draws.filter(outcome="answered")


def answers(name: str, *waves: str, most: int = 100) -> pl.DataFrame:
    """One pool of answers for each cell; geo_probe's two engines become two sets of intents."""
    draws = _read(name).filter(pl.col("wave").is_in(waves) if waves else True)
    if name == "geo_probe":
        draws = draws.with_columns(intent_id=pl.concat_str("intent_id", "engine"))
    draws = draws.with_columns(replicate=pl.row_index().over("intent_id").cast(pl.Int32))
    return draws.filter(pl.col("replicate") < most).with_columns(sitting=pl.col("replicate").cast(pl.String))


def edited(draws: pl.DataFrame, edit: Callable[[pl.Expr], pl.Expr]) -> pl.DataFrame:
    return draws.with_columns(answer=edit(pl.col("answer")))


def pool(settings: Settings, *waves: pl.DataFrame) -> Panel:
    embed = None
    if "meaning" in settings.analysis.channels:
        embed = Meaning(
            settings.analysis.meaning_model, ROOT, Path(tempfile.gettempdir(), "driftfloor-vectors")
        )
    draws = arranged(pl.concat(wave.with_columns(order=pl.lit(n, pl.Int32)) for n, wave in enumerate(waves)))
    return Panel("pool", draws, settings).filled(draws, measure(draws, settings, embed))


def picks(pool: Panel, wave: int, cells: Array, count: int, rng: np.random.Generator) -> Array:
    """Per cell, `count` of its slots in a wave, using each once before any twice; -1 if it has none."""
    slots = pool.slots([wave])
    there = pool.version[np.ix_(cells, slots)] >= 0
    shuffled = np.argsort(np.where(there, rng.random(there.shape), 2), axis=1)
    have = there.sum(axis=1, keepdims=True)
    # Cycling through a short pool would spread it more evenly over two waves than chance does.
    places = np.where(
        have >= count, np.arange(count), rng.integers(np.maximum(have, 1), size=(len(cells), count))
    )
    return np.where(have > 0, slots[np.take_along_axis(shuffled, places, axis=1)], -1)


def simulated(
    source: Panel, cells: Array, origin: Array, wave: Array, rng: np.random.Generator, *, twins: bool = False
) -> Panel:
    """`origin` says for each cell and sitting which of the pool's waves to draw from, or -1 for a failure."""
    first = picks(source, 0, cells, origin.shape[1], rng)
    slots = np.full(origin.shape, -1)
    for number in range(origin.max() + 1):
        if twins:
            drawn = first + number * len(source.slots([0]))
        else:
            drawn = picks(source, number, cells, origin.shape[1], rng) if number else first
        slots = np.where(origin == number, drawn, slots)
    return source.resampled(cells, np.arange(len(cells)), slots, wave)


def show(title: str, rows: Iterable[dict[str, object]]) -> None:
    """Prints a Markdown table as its rows come, with floats as percentages."""
    for number, row in enumerate(rows):
        if not number:
            print(f"\n{title}\n\n| {' | '.join(row)} |\n{'|---' * len(row)}|")
        cells = (f"{value:.1%}" if isinstance(value, float) else str(value) for value in row.values())
        print("|", " | ".join(cells), "|", flush=True)
