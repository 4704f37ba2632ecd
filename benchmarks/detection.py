"""Power against other tests, and plan's forecast: python -m benchmarks.detection [TRIALS]"""

import sys
from collections.abc import Iterator

import numpy as np
import polars as pl
from driftfloor.analysis.drift.contrast import Contrast
from driftfloor.analysis.floor.null import moves
from driftfloor.analysis.measure.answers import measure
from driftfloor.analysis.measure.panel import arranged
from driftfloor.analysis.measure.views import TEXT
from driftfloor.analysis.power.pilot import with_swaps
from driftfloor.analysis.stats.arrays import Array
from driftfloor.analysis.stats.splits import all_splits, quadratic
from driftfloor.analysis.stats.triangle import square
from driftfloor.queries.settings.study import Settings
from skbio import DistanceMatrix
from skbio.stats.distance import permanova

from .per_draw import hamming
from .pools import PLAMO, RINNA, RINNA_LATER, VENDORS, answers, edited, pool, show

SETTINGS = Settings.model_validate({"brands": VENDORS})
SPLITS = all_splits(5, 5)


def changes() -> Iterator[tuple[str, pl.DataFrame, pl.DataFrame, bool]]:
    """A name, the answers before and after, and whether the latter are edited copies of the former."""
    rinna, later, plamo = (answers("pfgen_ja", wave, most=40) for wave in (RINNA, RINNA_LATER, PLAMO))
    small, novelty, geo = (
        answers("local_model", "w1", "w2", "w3"),
        answers("novelty_bench"),
        answers("geo_probe"),
    )
    yield "nothing (false alarms), Japanese", plamo, plamo, True
    yield "nothing (false alarms), English", novelty, novelty, True
    yield "chat template removed (rinna)", rinna, later, False
    yield "model: plamo to rinna", plamo, later, False
    yield "model: SmolLM2 135M to 360M", small, answers("local_model", "w6"), False
    yield "system prompt: pirate", small, answers("local_model", "w5"), False
    yield "system prompt, mostly ignored", small, answers("local_model", "w4"), False
    cut = edited(novelty, lambda text: text.str.head(text.str.len_chars() * 7 // 10 + 1))
    yield "length: cut to 70% (planted)", novelty, cut, True
    yield (
        "one brand dropped (planted)",
        geo,
        edited(geo, lambda text: text.str.replace_all("Asana", "")),
        True,
    )
    swapped = geo.with_columns(citations=with_swaps(geo, 5)["citations"])
    yield "a fifth of sources swapped (planted)", geo, swapped, True


class Trials:
    """Five against five, with a third of the late answers changed. Every test sees the same kind of draw."""

    def __init__(self, before: pl.DataFrame, after: pl.DataFrame, twins: bool) -> None:
        self.pool, self.twins = pool(SETTINGS, before, after), twins
        draws = arranged(pl.concat(side.with_columns(order=n) for n, side in enumerate((before, after))))
        self.cells = []
        for cell, measured in zip(draws.partition_by("cell"), measure(draws, SETTINGS), strict=True):
            words = measured.similarities[TEXT][square(np.arange(cell.height))]
            self.cells.append(
                (cell["slot"].to_numpy(), int((cell["order"] == 0).sum()), words, hamming(cell["answer"]))
            )

    def _rows(self, cell: int, rng: np.random.Generator) -> Array:
        slots, old, _, _ = self.cells[cell]
        changed = np.append(np.zeros(5, bool), rng.random(5) < 1 / 3)
        if self.twins:  # geo_probe has five answers a cell, so only there is one drawn twice
            return rng.choice(old, 10, replace=old < 10) + old * changed
        if old < 10:  # nine old answers and three new: one or two new, and a third on average
            changed[5:] = rng.permutation(5) < 1 + (rng.random() < 2 / 3)
        rows = np.empty(10, int)
        rows[~changed] = rng.choice(old, (~changed).sum(), replace=False)
        rows[changed] = old + rng.choice(len(slots) - old, changed.sum(), replace=False)
        return rows

    def _draw(self, intents: int, rng: np.random.Generator) -> list[tuple[int, Array]]:
        return [
            (cell, self._rows(cell, rng)) for cell in np.resize(rng.permutation(len(self.cells)), intents)
        ]

    def ours(self, rng: np.random.Generator) -> float:
        drawn = self._draw(18, rng)
        slots = np.array([self.cells[cell][0][rows] for cell, rows in drawn])
        panel = self.pool.resampled(
            np.array([cell for cell, _ in drawn]), np.arange(18), slots, np.repeat([0, 1], 5)
        )
        return Contrast(panel, [0], [1], SETTINGS, rng).p_value

    def peers(self, rng: np.random.Generator) -> list[float]:
        drawn = [
            [matrix[np.ix_(rows, rows)] for matrix in self.cells[cell][2:]]
            for cell, rows in self._draw(36, rng)
        ]
        jaccard, kernels = np.array(drawn).transpose(1, 0, 2, 3)
        moved = np.array([moves(matrix, SPLITS) for matrix in jaccard])
        mmd = quadratic(2 * SPLITS - 1, kernels)  # at equal sizes, MMD squared up to a constant and a factor
        dealt = np.hstack([np.zeros((36, 1), int), rng.integers(len(SPLITS), size=(36, 1999))])
        totals = [np.take_along_axis(statistic, dealt, axis=1).sum(axis=0) for statistic in (moved, mmd)]
        # One PERMANOVA: a sitting is a sample, and its cells' squared Jaccard distances add up.
        distances = DistanceMatrix(np.sqrt(np.nansum((1 - jaccard) ** 2, axis=0)))
        pooled = permanova(distances, [0] * 5 + [1] * 5, permutations=199, seed=rng)["p-value"]
        return [*(float(np.mean(total >= total[0] - 1e-9)) for total in totals), pooled]


def main(trials: int) -> None:
    names = ("driftfloor, 18 intents", "moved cells, 36", "Hamming MMD, 36", "PERMANOVA, 36")
    rng, rows = np.random.default_rng(5), []
    for name, *change in changes():
        drawn = Trials(*change)
        found = np.mean(
            [[p <= 0.05 for p in (drawn.ours(rng), *drawn.peers(rng))] for _ in range(trials)], axis=0
        )
        rows.append({"change": name} | dict(zip(names, found.tolist(), strict=True)))
    show(f"Share with p <= 0.05 ({trials} trials)", rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
