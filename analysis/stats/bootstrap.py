"""The floor method's interval: a percentile bootstrap of a median, resampling whole intents."""

import numpy as np

from .arrays import Array

FEWEST_INTENTS = 5
"""Even the full range of four values covers their median less than 88% of the time."""


def median_interval(values: Array, intents: Array, resamples: int, seed: int) -> list[float] | None:
    names, cluster = np.unique(intents, return_inverse=True)
    if len(names) < FEWEST_INTENTS:
        return None
    order = np.argsort(values, kind="stable")
    ordered, rng, medians = values[order], np.random.default_rng(seed), []
    for some in np.array_split(np.arange(resamples), 1 + resamples * len(values) // 2_000_000):
        picks = (
            rng.integers(len(names), size=(len(some), len(names)))
            + len(names) * np.arange(len(some))[:, None]
        )
        times = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
        reached = np.cumsum(times[:, cluster[order]], axis=1, dtype=np.int32)
        size = reached[:, -1:]
        low, high = (np.argmax(reached > rank, axis=1) for rank in ((size - 1) // 2, size // 2))
        medians.append((ordered[low] + ordered[high]) / 2)
    return np.percentile(np.concatenate(medians), [2.5, 97.5]).tolist()
