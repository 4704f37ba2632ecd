"""A percentile bootstrap of a median, which resamples whole clusters, such as the cells of an intent."""

import numpy as np

from .arrays import Array, in_parts

FEWEST_CLUSTERS = 5
"""Even the full range of four values covers their median less than 88% of the time."""


def median_interval(values: Array, clusters: Array, resamples: int, seed: int) -> list[float] | None:
    names, cluster = np.unique(clusters, return_inverse=True)
    if len(names) < FEWEST_CLUSTERS:
        return None
    order = np.argsort(values, kind="stable")
    ordered, rng, medians = values[order], np.random.default_rng(seed), []
    for some in in_parts(np.arange(resamples), len(values)):
        picks = (
            rng.integers(len(names), size=(len(some), len(names)))
            + len(names) * np.arange(len(some))[:, None]
        )
        times = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
        # Resamples x values, in rising order: how many of the resample's values lie at or below each.
        reached = np.cumsum(times[:, cluster[order]], axis=1, dtype=np.int32)
        size = reached[:, -1:]
        low, high = (np.argmax(reached > rank, axis=1) for rank in ((size - 1) // 2, size // 2))
        medians.append((ordered[low] + ordered[high]) / 2)
    return np.percentile(np.concatenate(medians), [2.5, 97.5]).tolist()
