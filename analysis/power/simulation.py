"""Power by simulation: the verdict's own test, run on waves drawn from pilot answers."""

import re
import zlib
from collections.abc import Sequence

import numpy as np
import polars as pl

from ...queries.settings.study import Settings
from ..drift.contrast import Contrast
from ..measure.panel import Panel
from ..stats.arrays import Array, one_thread

SHARES = (0.1, 0.2, 1 / 3, 0.5, 0.75, 1.0)
ENOUGH_POWER = 0.8
_TERM = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u9fff]{4,}")


def planted(draws: pl.DataFrame) -> pl.DataFrame:
    """The same answers from an engine that has swapped a fifth of each question's terms and sources."""

    def swapped(term: str, intent: str) -> bool:
        return zlib.crc32(f"{intent} {term.lower()}".encode()) % 5 == 0

    def reworded(answer: str | None, intent: str) -> str | None:
        def other(term: re.Match[str]) -> str:
            if not swapped(term[0], intent):
                return term[0]
            return term[0][1:] + term[0][0] if len(term[0]) > 1 else chr(ord(term[0]) ^ 1)

        return answer and _TERM.sub(other, answer)

    answers, citations = [], []
    for intent, answer, links in draws.select("intent_id", "answer", "citations").rows():
        answers.append(reworded(answer, intent))
        citations.append(
            links
            and [f"https://s{zlib.crc32(x.encode())}.example/" if swapped(x, intent) else x for x in links]
        )
    return draws.with_columns(
        answer=pl.Series(answers, dtype=pl.String), citations=pl.Series(citations, dtype=pl.List(pl.String))
    )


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


def mixed_waves(
    pool: Panel,
    intents: int,
    early: int,
    late: int,
    share: float,
    rng: np.random.Generator,
    *,
    twins: bool = False,
) -> Panel:
    """Two waves from the pool's wave 0, but for a `share` of the late answers, which come from its wave 1."""
    chosen = np.resize(rng.permutation(pool.intent.max() + 1), intents)
    intent, cells = np.nonzero(chosen[:, None] == pool.intent)
    slots = picks(pool, 0, cells, early + late, rng)
    others = slots[:, early:] + len(pool.wave) // 2 if twins else picks(pool, 1, cells, late, rng)
    slots[:, early:] = np.where(rng.random(others.shape) < share, others, slots[:, early:])
    return pool.resampled(cells, intent, slots, np.repeat([0, 1], [early, late]))


@one_thread
def power(
    pools: Sequence[Panel],
    design: tuple[int, int, float],
    level: float,
    trials: int,
    settings: Settings,
    *,
    twins: bool,
) -> float:
    """How often a design (replicates, intents, share of answers changed) reaches p <= level."""
    replicates, intents, share = design
    rng, found = np.random.default_rng(settings.analysis.seed), 0
    for trial in range(trials):
        panel = mixed_waves(
            pools[trial % len(pools)], intents, replicates, replicates, share, rng, twins=twins
        )
        found += Contrast(panel, [0], [1], settings, rng).p_value <= level
    return found / trials
