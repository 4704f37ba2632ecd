"""An engine's recent answers as a pool, beside changed ones, and simulated engines drawn from it."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from ...queries.settings.study import Settings
from ..measure import views
from ..measure.measured import Measure
from ..measure.panel import NO_DRAW, Panel, arranged
from ..stats.arrays import Array, ratio
from ..stats.discrepancy import centred_in_groups

_CUT_IN_SPREADS = 0.5
"""The made-up change shortens answers by this many standard deviations of a question's log length.

A new version of a model shifts the habits of all its answers a little, and length stands in for those here.
The figure makes the change as hard to find as a real one was (docs/benchmarks.md).
"""
_LEAST_CUT = 0.05
"""Of the log length, for an engine whose answers hardly vary."""
_TERMS_PER_SWAP = 50
"""It also swaps one in so many of each question's terms and sources, as a real change costs some likeness."""
_TERM = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u9fff]{4,}")
_USUAL, _CHANGED = 0, 1  # the pool's two waves


def made_up_change(draws: pl.DataFrame) -> pl.DataFrame:
    """The same answers, from a version of the engine that differs as subtly as real versions do."""
    length = pl.col("answer").str.len_chars()
    spread = draws.select((length.log1p() - length.log1p().mean().over("cell")).pow(2).mean().sqrt()).item()
    kept = np.exp(-max(_CUT_IN_SPREADS * (spread or 0), _LEAST_CUT))
    # The end stays, since an answer that stops in mid-sentence would be no subtle change.
    shorter = draws.with_columns(
        answer=pl.col("answer").str.head((length * kept).floor().cast(pl.Int64) - 1)
        + pl.col("answer").str.tail(1)
    )
    return with_swaps(shorter, _TERMS_PER_SWAP)


def with_swaps(draws: pl.DataFrame, one_in: int) -> pl.DataFrame:
    """With one in so many of each question's terms and sources replaced, the same ones in all its answers."""

    def is_swapped(term: str, intent: str) -> bool:
        return zlib.crc32(f"{intent} {term.lower()}".encode()) % one_in == 0

    def reworded(answer: str, intent: str) -> str:
        def other(term: re.Match[str]) -> str:
            if not is_swapped(term[0], intent):
                return term[0]
            return term[0][1:] + term[0][0] if len(term[0]) > 1 else chr(ord(term[0]) ^ 1)

        return _TERM.sub(other, answer)

    def relinked(link: str, intent: str) -> str:
        return f"https://s{zlib.crc32(link.encode())}.example/" if is_swapped(link, intent) else link

    rows = draws.select("intent_id", "answer", "citations").rows()
    answers = [answer and reworded(answer, intent) for intent, answer, _ in rows]
    citations = [links and [relinked(link, intent) for link in links] for intent, _, links in rows]
    return draws.with_columns(
        answer=pl.Series(answers, dtype=pl.String), citations=pl.Series(citations, dtype=pl.List(pl.String))
    )


@dataclass(frozen=True)
class Pilot:
    pool: Panel
    real_wave: Array  # per slot of the pool: the wave in which its usual answers were captured
    stickiness: float  # the chance that an answer comes from its question's wave of the week

    @classmethod
    def of(
        cls, usual: pl.DataFrame, changed: pl.DataFrame | None, measure: Measure, settings: Settings
    ) -> Self:
        """Both are arranged draws with their texts. Without `changed` ones, a change is made up."""
        sides = {_USUAL: usual, _CHANGED: made_up_change(usual) if changed is None else changed}
        draws = arranged(
            pl.concat(
                side.with_columns(
                    real_wave="order",
                    sitting=pl.format("{} {}", "order", "sitting"),
                    order=pl.lit(order, pl.Int32),
                    setup=pl.lit(""),
                )
                for order, side in sides.items()
            )
        )
        pool = Panel(usual["engine"][0], draws, settings).filled(draws, measure(draws))
        pool.hide_repeats(twins=changed is None)
        real_wave = draws.unique("slot").sort("slot")["real_wave"].to_numpy()
        return cls(pool, real_wave, _stickiness(pool, real_wave))

    def simulated(
        self, intents: int, sittings: Sequence[int], changed_from: int, share: float, rng: np.random.Generator
    ) -> Panel:
        """An engine with so many `sittings` in each wave. From one wave on, a share of answers change."""
        chosen = np.resize(rng.permutation(self.pool.intent.max() + 1), intents)
        intent, cells = np.nonzero(chosen[:, None] == self.pool.intent)
        wave = np.repeat(np.arange(len(sittings)), sittings)
        shape = len(cells), len(wave)
        is_changed = (wave >= changed_from) & (rng.random(shape) < share)
        # Turnover: in each wave, a question leans to its answers of one real wave.
        real_waves = np.unique(self.real_wave[self.pool.wave == _USUAL])
        leaning = rng.choice(real_waves, (len(cells), len(sittings)))[:, wave]
        is_free = rng.random(shape) >= self.stickiness
        # Cells x simulated sittings x the pool's slots: which answers each may be.
        allowed = (self.pool.version[cells, None] != NO_DRAW) & (self.pool.wave == is_changed[..., None])
        leans = allowed & (is_free[..., None] | (self.real_wave == leaning[..., None]))
        allowed = np.where(leans.any(axis=2, keepdims=True), leans, allowed)
        picks = (allowed * rng.random(allowed.shape, np.float32)).argmax(axis=2)
        return self.pool.resampled(cells, intent, np.where(allowed.any(axis=2), picks, NO_DRAW), wave)


def _stickiness(pool: Panel, real_wave: Array) -> float:
    """Gives simulated waves the turnover that the real ones had, beyond their noise.

    Two answers both lean to their wave with this chance squared. That must be the share of the scatter
    between real waves which is left when their noise is taken out: 1 - 1/F, of an analysis of variance.
    """
    slots = pool.slots([_USUAL])
    waves = np.unique(real_wave[slots])
    if len(waves) < 2:
        return 0
    values, there = pool.features(views.TOKEN_COUNTS, slots)
    of_waves = [real_wave[slots] == wave for wave in waves]
    within = sum((centred_in_groups(values[:, own], there[:, own]) ** 2).sum() for own in of_waves)
    between = (centred_in_groups(values, there) ** 2).sum() - within
    groups = sum(there[:, own].any(axis=1).sum() for own in of_waves)
    noise = ratio(within, there.sum() - groups)
    scatter = ratio(between, groups - there.any(axis=1).sum(), 0)
    return float(np.sqrt(max(1 - np.nan_to_num(ratio(noise, scatter), nan=1), 0)))
