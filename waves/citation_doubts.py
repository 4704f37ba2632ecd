"""Citations that vanish or thin out. A redesign that hides links looks just like an engine that cites less.

Such a wave's citations are held, which makes them unknown to the analysis, until they return, a new reading
finds them, or a person confirms that they are right. Nothing is stored but the confirmations.
"""

import math
import shlex
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from .archive.draws import citation_counts
from .archive.reader import Reader
from .archive.records import CitationsConfirmed

if TYPE_CHECKING:
    import numpy as np

USUAL_WAVES = 4  # the last that were not held; enough to steady the usual count, and still recent
LEAST_CITING_ANSWERS = 5  # fewer can all lose their citations by chance
THIN = 0.8  # of the usual count; a page that hides one link in five is caught
STANDARD_ERRORS = 3  # chance goes this far in about one wave in 700


@dataclass(frozen=True)
class CitationDoubt:
    engine: str
    wave: str
    after: str  # the last wave before it whose citations count
    usual: float  # links in an answer
    now: float

    def worded(self) -> str:
        found = f"its answers cite {self.now:.1f} sources each" if self.now else "no answer cites a source"
        name = shlex.quote(self.engine)
        return (
            f"{found}, against the usual {self.usual:.1f}. Either it cites less, or a redesign hides its "
            "sources, so this wave's citations count as unknown. If `driftfloor doctor` misses sources, "
            f"run `driftfloor doctor {name} --fix` and `driftfloor reparse`; "
            f"if not, run `driftfloor confirm {name}`."
        )


def confirmed_waves(reader: Reader) -> set[tuple[str, str]]:
    """Each engine and wave."""
    stands = {
        (record.engine, wave): record.stands
        for record in reader.records(CitationsConfirmed)
        for wave in record.waves
    }
    return {key for key, value in stands.items() if value}


def citation_doubts(reader: Reader) -> list[CitationDoubt]:
    """By engine, oldest first. A wave is judged by the waves before it alone."""
    confirmed, doubts = confirmed_waves(reader), []
    counts = citation_counts(reader).filter(pl.sum("links").over("engine") > 0).sort("engine")
    for (engine,), cells in counts.group_by("engine", maintain_order=True):
        doubts += _doubts(str(engine), cells, {wave for name, wave in confirmed if name == engine})
    return doubts


def _doubts(engine: str, cells: pl.DataFrame, confirmed: set[str]) -> list[CitationDoubt]:
    import numpy as np  # here, since `status` starts without it

    waves = cells.group_by("wave").agg(pl.min("started_at"), pl.any("on_a_page")).sort("started_at", "wave")
    rows = cells["wave"].replace_strict(waves["wave"], range(waves.height)).to_numpy()
    columns = cells.select(pl.struct("intent_id", "phrasing_id", "question", "setup").rank("dense") - 1)
    columns = columns.to_series().to_numpy()
    # wave × cell × (answers, those that cite, links, squares of each answer's links)
    sums = np.zeros((waves.height, columns.max() + 1, 4))
    sums[rows, columns] = cells.select("answers", "citing", "links", "squares").to_numpy()

    doubts, trusted = [], []
    for number, (wave, on_a_page) in enumerate(waves.select("wave", "on_a_page").iter_rows()):
        if wave in confirmed:
            trusted = [number]
        elif fall := _fall(sums[trusted[-USUAL_WAVES:]].sum(axis=0), sums[number], on_a_page):
            doubts.append(CitationDoubt(engine, wave, waves["wave"][trusted[-1]], *fall))
        else:
            trusted.append(number)
    return doubts


def _fall(before: "np.ndarray", after: "np.ndarray", on_a_page: bool) -> tuple[float, float] | None:
    """The usual and the present links in an answer, if they have fallen. Both arrays are cell × sum."""
    shared = (before[:, 0] > 0) & (after[:, 0] > 0)
    answers_before, citing_before, links_before, squares_before = before[shared].T
    answers, _, links, squares = after[shared].T
    if (answers * citing_before / answers_before).sum() < LEAST_CITING_ANSWERS:
        return None
    usual, now = links_before / answers_before, links / answers
    expected, found = (answers * usual).sum(), links.sum()
    fall = float(expected / answers.sum()), float(found / answers.sum())
    if not found:
        return fall
    # An API lists its citations as data, so that a new format loses all of them or none.
    if not on_a_page or found > THIN * expected * (1 + 1e-9):
        return None

    repeats = (answers_before + answers - 2).sum()
    scatter = (squares_before - links_before * usual + squares - links * now).sum()
    variance = max(scatter, 0) / repeats if repeats else expected / answers.sum()  # or else Poisson's
    error = math.sqrt(variance * (answers + answers**2 / answers_before).sum())
    # A redesign touches all questions. A few that lose their sources are the engine's doing.
    is_widespread = 2 * (now < usual).sum() > ((usual > 0) | (now > 0)).sum()
    return fall if is_widespread and expected - found >= STANDARD_ERRORS * error else None


def is_held(doubts: list[CitationDoubt]) -> pl.Expr:
    """Whether a draw's citations are in doubt."""
    waves: dict[str, list[str]] = {}
    for doubt in doubts:
        waves.setdefault(doubt.engine, []).append(doubt.wave)
    of_engines = [(pl.col("engine") == engine) & pl.col("wave").is_in(held) for engine, held in waves.items()]
    return pl.any_horizontal(pl.lit(False), *of_engines)
