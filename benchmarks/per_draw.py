"""Detection per draw, against Hamming MMD: python -m benchmarks.per_draw [TRIALS]"""

import sys

import numpy as np
import polars as pl
from driftfloor.analysis.drift.contrast import Contrast
from driftfloor.analysis.stats.arrays import Array, one_thread
from driftfloor.queries.settings.study import Settings

from .pools import PLAMO, RINNA, RINNA_LATER, answers, pool, show

SETTINGS = Settings()
POOL, LATE, SHARE_CHANGED = 40, 5, 1 / 3
INTENTS = (9, 18, 36)
PAIRS = {
    "Mistral 7B, v0.1 to v0.2": ("mistral", "v0.1", "v0.2"),
    "llm-jp 13B, instruct2 to instruct3": ("llm-jp", "instruct2", "instruct3"),
    "rinna, template removed (tuned on)": ("pfgen_ja", RINNA, RINNA_LATER),
    "plamo to rinna (tuned on)": ("pfgen_ja", PLAMO, RINNA_LATER),
}


def hamming(texts: pl.Series) -> Array:
    """The kernel of Model Equality Testing: the share of the first 200 characters that agree."""
    letters = np.array(texts.str.head(200).to_list(), "<U200").view(np.uint32).reshape(-1, 200)
    return (letters[:, None] == letters).mean(axis=2, dtype=np.float32)


def mmd_p(kernels: Array, rng: np.random.Generator) -> float:
    """`kernels` is cells x draws x draws, with the late draws last. Each cell is permuted by itself."""
    cells, size, _ = kernels.shape
    real = np.arange(size) >= size - LATE
    late = rng.permuted(np.broadcast_to(real, (cells, 500, size)), axis=2).astype(np.float32)
    late[:, 0] = real
    early, kernels = 1 - late, kernels * ~np.eye(size, dtype=bool)

    def mean(one: Array, other: Array, pairs: int) -> Array:
        return np.einsum("csi,csi->s", one @ kernels, other) / pairs

    count = size - LATE
    within = mean(late, late, LATE * (LATE - 1)) + mean(early, early, count * (count - 1))
    statistics = within - 2 * mean(late, early, LATE * count)
    return float(np.mean(statistics >= statistics[0] - 1e-6))


@one_thread
def powers(name: str, trials: int) -> list[dict[str, object]]:
    answer_set, *waves = PAIRS[name]
    sides = [answers(answer_set, wave, most=POOL) for wave in waves]
    source, rng = pool(SETTINGS, *sides), np.random.default_rng(6)
    by_cell = pl.concat(sides).sort("intent_id", maintain_order=True).partition_by("intent_id")
    kernels = np.array([hamming(cell["answer"]) for cell in by_cell])
    rows = []
    for early in (5, 20):
        found: dict[str, list[bool]] = {}
        for intents in np.tile(INTENTS, trials):
            cells = rng.permutation(len(kernels))[:intents]
            picks = rng.random((intents, POOL)).argsort(axis=1)[:, : early + LATE]
            picks[:, early:] += POOL * (rng.random((intents, LATE)) < SHARE_CHANGED)
            if intents < max(INTENTS):
                panel = source.resampled(cells, np.arange(intents), picks, np.repeat([0, 1], [early, LATE]))
                p = Contrast(panel, [0], [1], SETTINGS, rng).p_value
                found.setdefault(f"driftfloor, {intents}", []).append(p <= 0.05)
            p = mmd_p(kernels[cells[:, None, None], picks[:, :, None], picks[:, None]], rng)
            found.setdefault(f"MMD, {intents}", []).append(p <= 0.05)
        shares = {test: float(np.mean(found[test])) for test in sorted(found, key=lambda test: "MMD" in test)}
        rows.append({"change": name, "sittings": f"{early} against {LATE}"} | shares)
    return rows


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    show(
        f"Share with p <= 0.05, by intents ({count} trials)",
        (row for name in PAIRS for row in powers(name, count)),
    )
