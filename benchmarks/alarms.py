"""False alarms, false cells and the coverage of brand intervals: python -m benchmarks.alarms [TRIALS]"""

import sys

import numpy as np
import polars as pl
from driftfloor.analysis.drift.calls import call_cells
from driftfloor.analysis.drift.contrast import Contrast
from driftfloor.analysis.measure.panel import Panel
from driftfloor.analysis.stats.arrays import Array
from driftfloor.analysis.visibility.shares import brand_rates
from driftfloor.queries.settings.study import Settings

from .pools import RINNA, RINNA_LATER, VENDORS, answers, edited, pool, show, simulated

CONDITIONS = {
    "plain, 5 against 5": (5, 5, None),
    "3 against 3": (3, 3, None),
    "3 against 9": (9, 3, None),
    "uneven: 7 against 3, a fifth lost anywhere": (3, 7, "ragged"),
    "a state shared by each sitting": (5, 5, "state"),
    "40% lost from the late wave": (5, 5, "late"),
    "the same, 8 against 4": (4, 8, "late"),
}


def origins(cells: int, early: int, late: int, trouble: str | None, rng: np.random.Generator) -> Array:
    origin, chance = np.zeros((cells, early + late), int), rng.random((cells, early + late))
    if trouble == "state":
        origin[chance < rng.random(early + late)] = 1
    elif trouble:
        origin[chance < (0.2 if trouble == "ragged" else np.repeat([0, 0.4], [early, late]))] = -1
    return origin


def false_alarms(
    source: Panel, condition: str, trials: int, settings: Settings, *, twins: bool
) -> tuple[float, float]:
    """The share of unchanged engines with p <= 0.05, and of those with any cell called, all falsely."""
    early, late, trouble = CONDITIONS[condition]
    rng, found = np.random.default_rng(1), []
    for _ in range(trials):
        cells = rng.permutation(source.cells.height)[:20]
        origin = origins(len(cells), early, late, trouble, rng)
        panel = simulated(source, cells, origin, np.repeat([0, 1], [early, late]), rng, twins=twins)
        contrast = Contrast(panel, [0], [1], settings, rng)
        found.append((contrast.p_value <= 0.05, "changed" in call_cells(contrast)[0].verdict))
    alarms, cells_called = np.mean(found, axis=0).tolist()
    return alarms, cells_called


def cells_found(source: Panel, condition: str, trials: int, settings: Settings) -> dict[str, object]:
    """8 of 40 cells answer from the pool's wave 2 in the late wave; wave 1 is the state."""
    early, late, trouble = CONDITIONS[condition]
    rng, counts = np.random.default_rng(2), []
    for _ in range(trials):
        origin, planted = origins(40, early, late, trouble, rng), rng.permutation(40) < 8
        origin[planted, early:] = np.where(origin[planted, early:] < 0, -1, 2)
        cells = rng.permutation(source.cells.height)[:40]
        panel = simulated(source, cells, origin, np.repeat([0, 1], [early, late]), rng)
        called = np.array(call_cells(Contrast(panel, [0], [1], settings, rng))[0].verdict) == "changed"
        counts.append((called[planted].sum(), called[~planted].sum()))
    true, false = np.array(counts).T
    return {
        "found": true.mean() / 8,
        "false discovery rate": np.mean(false / np.maximum(true + false, 1)),
        "false share of all calls": false.sum() / max((true + false).sum(), 1),
    }


def coverage(source: Panel, condition: str, trials: int, settings: Settings) -> float:
    """Intents are drawn from the pool, whose own rate is the truth."""
    early, late, trouble = CONDITIONS[condition]
    rng, hits = np.random.default_rng(3), []
    plain, other = brand_rates(source, settings)["mention_rate"].to_numpy().reshape(2, -1)
    truth = (plain + other) / 2 if trouble == "state" else plain
    for _ in range(trials):
        origin = origins(20, early, late, trouble, rng)[:, early:]
        panel = simulated(
            source, rng.integers(source.cells.height, size=20), origin, np.zeros(late, int), rng, twins=True
        )
        low, high = brand_rates(panel, settings).select("^mention_rate_.*$").to_numpy().T
        hits += list((low <= truth) & (truth <= high))
    return float(np.mean(hits))


def main(trials: int) -> None:
    channels = ["text", "sources", "domains", "brands", "presence", "meaning"]
    full = Settings.model_validate({"brands": VENDORS, "analysis": {"channels": channels}})
    plain = Settings()
    geo, novelty = answers("geo_probe"), answers("novelty_bench")
    # The state: search is off, so that there are no sources, the answer is half as long and omits a vendor.
    unsearched = edited(
        geo, lambda text: text.str.head(text.str.len_chars() // 2).str.replace_all("Asana", "")
    )
    english = pool(full, geo, unsearched.with_columns(citations=pl.col("citations").list.head(0)))
    english.hide_repeats(twins=True)
    repetitive = pool(full, novelty, edited(novelty, lambda text: "Sure! " + text))
    japanese = pool(
        plain, *(answers("pfgen_ja", wave, most=40) for wave in (RINNA, "2025-02-12", RINNA_LATER))
    )
    sets = {
        "geo_probe": (english, full, True),
        "novelty_bench": (repetitive, full, True),
        "pfgen_ja": (japanese, plain, False),
    }
    rows = []
    for condition in CONDITIONS:
        row: dict[str, object] = {"condition": condition}
        for name, (source, settings, twins) in sets.items():
            row[name] = "{:.1%} / {:.1%}".format(
                *false_alarms(source, condition, trials, settings, twins=twins)
            )
        rows.append(row | {"brand coverage": coverage(english, condition, trials, full)})
    show(f"Unchanged engines with p <= 0.05 / with any cell called ({trials} trials)", rows)
    rows = [{"condition": name} | cells_found(japanese, name, trials // 4, plain) for name in CONDITIONS]
    show(f"8 of 40 cells changed, rinna ({trials // 4} trials)", rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
