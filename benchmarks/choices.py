"""Events and the gate, on resampled real answers: python -m benchmarks.choices [TRIALS]"""

import sys
from datetime import date, timedelta
from functools import partial

import numpy as np
import polars as pl
from driftfloor.analysis.comparison import Sides, compare
from driftfloor.analysis.measure.answers import measure
from driftfloor.analysis.measure.panel import Panel
from driftfloor.analysis.schemas import COVERAGE
from driftfloor.analysis.stats.arrays import Array
from driftfloor.analysis.visibility.events import around_event, credited
from driftfloor.queries.settings.study import Event, Settings

from .pools import RINNA, RINNA_LATER, VENDORS, answers, edited, pool, show, simulated

START, WEEKS = date(2026, 1, 5), np.repeat(np.arange(8), 5)
STEP = 0.25 * (WEEKS >= 4)
WOBBLE = 0.05
EVENTS = {
    "a step of 25 points": (STEP, None, 0),
    "the same, with 20 steady control intents": (STEP, 0 * STEP, 0),
    "the same, with 5 points of noise per wave": (STEP, None, WOBBLE),
    "a steady rise of 6 points a wave": (0.06 * WEEKS, None, 0),
    "the same rise, with 5 points of noise per wave": (0.06 * WEEKS, None, WOBBLE),
    "a step that the controls share": (STEP, STEP, 0),
}


def is_credited(
    source: Panel,
    rise: Array,
    controls: Array | None,
    wobble: float,
    settings: Settings,
    rng: np.random.Generator,
) -> bool:
    """20 intents, four waves a side. The planted brand is tracked beside four real ones."""
    chance = np.repeat([rise] if controls is None else [rise, controls], 20, axis=0)
    chance = chance + rng.uniform(0.1, 0.5, (len(chance), 1)) + wobble * rng.normal(size=8)[WEEKS]
    origin = (rng.random(chance.shape) < chance).astype(int)
    panel = simulated(source, rng.permutation(40)[: len(chance)], origin, WEEKS, rng, twins=True)
    panel.cells = panel.cells.with_columns(topic=pl.when(pl.row_index() >= 20).then(pl.lit("control")))
    dates = {week: START + timedelta(weeks=week) for week in range(8)}
    rows = credited(
        list(around_event(panel, dates, Event(date=dates[4], controls=["control"]), settings)), 0.05
    )
    return rows[-1].verdict == "credited"


def gate(before: pl.DataFrame, after: pl.DataFrame, settings: Settings, seed: int) -> str:
    """Five answers against five others, on 20 questions."""
    rng = np.random.default_rng(seed)
    first, *others = before["intent_id"].unique(maintain_order=True)
    asked = pl.col("intent_id").is_in([first, *rng.permutation(others)[:19]])
    replicates = rng.permutation(before["replicate"].n_unique())[:10].reshape(2, 5).tolist()
    sides = [
        side.filter(asked, pl.col("replicate").is_in(chosen)).with_columns(
            order=0, date=START, wave=pl.lit("w")
        )
        for side, chosen in zip((before, after), replicates, strict=True)
    ]
    full = {"wave": "w", "state": "complete"} | dict.fromkeys(
        ["expected", "draws", "observed"], sides[1].height
    )
    coverage = pl.DataFrame([full], COVERAGE)
    result = compare(
        [Sides(("bot", "bot"), *sides, (coverage, coverage))],
        1,
        partial(measure, settings=settings),
        settings,
    )
    return result.verdicts["verdict"][0]


def main(trials: int) -> None:
    settings = Settings.model_validate({"brands": VENDORS | {"Acme": {}}})
    geo, rng = answers("geo_probe"), np.random.default_rng(6)
    source = pool(settings, geo, edited(geo, lambda text: text + " Acme"))
    rows = [
        {
            "truth": name,
            "credited": np.mean([is_credited(source, *world, settings, rng) for _ in range(trials)]),
        }
        for name, world in EVENTS.items()
    ]
    show(f"Events ({trials} trials)", rows)

    rinna, stories = answers("pfgen_ja", RINNA, most=40), answers("novelty_bench")
    price = Settings.model_validate({"facts": {"price": {"intents": "curated-0", "contains": "$20"}}})
    cheap, dear = (
        edited(
            stories,
            lambda text, x=x: pl.when(pl.col("intent_id") == "curated-0").then(text + x).otherwise(text),
        )
        for x in (" It cost $20.", " It cost $35.")
    )
    cases = {
        "unchanged, with a fact tracked": (cheap, cheap, price, trials),
        "rinna's change": (rinna, answers("pfgen_ja", RINNA_LATER, most=40), Settings(), trials // 5),
        "$20 to $35 in one answer, tracked": (cheap, dear, price, trials // 5),
        "every question reworded": (rinna, rinna.with_columns(pl.col("question") + "?"), Settings(), 5),
    }
    rows = []
    for name, (*case, count) in cases.items():
        found = [gate(*case, seed) for seed in range(count)]
        rows.append({"case": name, "trials": count, "passes": found.count("no_change_found") / count})
    show("The gate", rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)
