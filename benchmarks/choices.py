"""Events and the gate, on resampled real answers: python -m benchmarks.choices [TRIALS]"""

import sys
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from driftfloor.analysis.comparison import compare
from driftfloor.analysis.measure.answers import measure
from driftfloor.analysis.measure.panel import Panel
from driftfloor.analysis.schemas import COVERAGE
from driftfloor.analysis.sides import Sides, Waves
from driftfloor.analysis.visibility.events import around_event, credited
from driftfloor.queries.settings.study import Event, Settings

from .pools import RINNA, RINNA_LATER, VENDORS, answers, edited, pool, show, simulated
from .rate_worlds import wander

START = date(2026, 1, 5)


class Truth(NamedTuple):
    """What the planted brand's chance does, in shares of answers."""

    step: float = 0
    rise: float = 0  # a wave
    noise: float = 0  # the standard deviation of a state that a wave shares
    carry: float = 0  # its correlation with the next wave's
    controls_step: float | None = None  # None for no control intents
    waves: int = 8  # half of them before the event


EVENTS = {
    "a step of 25 points": Truth(0.25),
    "the same, with six waves a side": Truth(0.25, waves=12),
    "the same, with 20 steady control intents": Truth(0.25, controls_step=0),
    "the same, with 5 points of noise per wave": Truth(0.25, noise=0.05),
    "a steady rise of 6 points a wave, with that noise": Truth(rise=0.06, noise=0.05),
    "a step that the controls share": Truth(0.25, controls_step=0.25),
    "no step: 10 points of noise per wave": Truth(noise=0.1),
    "no step: 5 points of noise, correlated 0.6 from week to week": Truth(noise=0.05, carry=0.6),
    "no step: 10 points, correlated 0.7": Truth(noise=0.1, carry=0.7),
    "no step: the same, with six waves a side": Truth(noise=0.1, carry=0.7, waves=12),
    "no step: 12 points, correlated 0.9, with twelve waves a side": Truth(noise=0.12, carry=0.9, waves=24),
}


def planted(source: Panel, truth: Truth, rng: np.random.Generator) -> Panel:
    """20 intents of five sittings a wave, and as many controls if there are any."""
    wave = np.repeat(np.arange(truth.waves), 5)
    steps = [truth.step] if truth.controls_step is None else [truth.step, truth.controls_step]
    chance = np.outer(np.repeat(steps, 20).astype(float), wave >= truth.waves // 2) + truth.rise * wave
    chance += (
        rng.uniform(0.1, 0.5, (len(chance), 1)) + truth.noise * wander((truth.waves,), truth.carry, rng)[wave]
    )
    origin = (rng.random(chance.shape) < chance).astype(int)
    panel = simulated(
        source, rng.permutation(source.cells.height)[: len(chance)], origin, wave, rng, twins=True
    )
    panel.cells = panel.cells.with_columns(topic=pl.when(pl.row_index() >= 20).then(pl.lit("control")))
    return panel


def is_credited(panel: Panel, settings: Settings) -> bool:
    dates = {week: START + timedelta(weeks=week) for week in range(panel.wave.max() + 1)}
    event = Event(date=dates[len(dates) // 2], controls=["control"])
    rows = credited(list(around_event(panel, dates, event, settings)), 0.05)
    return any(row.name == "Acme" and row.verdict == "credited" for row in rows)


def events(trials: int) -> None:
    """The planted brand is tracked beside four real ones."""
    roles = {
        role: Settings.model_validate({"brands": VENDORS | {"Acme": {"own": own}}})
        for role, own in (("as the own brand", True), ("as one of five", False))
    }
    geo, rng, rows = answers("geo_probe"), np.random.default_rng(6), []
    source = pool(roles["as the own brand"], geo, edited(geo, lambda text: text + " Acme"))
    for name, truth in EVENTS.items():
        panels = (planted(source, truth, rng) for _ in range(trials))
        found = [[is_credited(panel, settings) for settings in roles.values()] for panel in panels]
        rows.append({"truth": name} | dict(zip(roles, np.mean(found, axis=0), strict=True)))
    show(f"Events credited ({trials} trials)", rows)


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
    both = [Waves(side, pl.DataFrame([full], COVERAGE)) for side in sides]
    result = compare(
        [Sides(("bot", "bot"), *both, both[0].only([]), both[0].only([]))],
        1,
        partial(measure, settings=settings),
        settings,
    )
    return result.verdicts["verdict"][0]


def main(trials: int) -> None:
    events(2 * trials)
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
