"""Trends, wave verdicts and the own brand's alerts: python -m benchmarks.brands [YEARS] [PARTS...]"""

import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

import numpy as np
from driftfloor.analysis.drift.monitoring.budget import level_of_look
from driftfloor.analysis.measure.mentions import named_brands
from driftfloor.analysis.stats.arrays import Array, one_thread, seeded
from driftfloor.analysis.stats.rates.moves import Move, MoveKind, watch
from driftfloor.analysis.stats.rates.steps import wave_by_wave
from driftfloor.analysis.stats.rates.trend import FEWEST_WAVES, since_start
from driftfloor.queries.settings.study import Settings
from driftfloor.queries.settings.tracked import Brand

from .pools import VENDORS, answers, show
from .rate_worlds import World, drawn, named, tallied

SEED = 2027  # the constants were chosen on other seeds
ENGINES, QUESTIONS, YEAR = 8, 20, 52
TRIALS = 2000

NOISY = World(sitting_state=0.1, week_state=0.05, rates=(0.2, 0.5))
STILL = {
    "steady": World(),
    "turnover": World(turnover=0.7),
    "strong turnover": World(turnover=1.5),
    "turnover, and a sitting state of 10 points": World(turnover=0.7, sitting_state=0.1),
    "a state of 5 points that lasts a week": World(week_state=0.05),
    "a state of 10 points that lasts a week": World(week_state=0.1),
    "the same, on or off": World(week_state=0.1, on_or_off=True),
    "a state of 7 points that lingers (0.6 a week)": World(week_state=0.07, carry=0.6),
    "turnover, for a brand in 3% of answers": World(turnover=1, rates=(0.001, 0.05)),
}
CALENDARS = {"five sittings a week": (5, 5), "a wave of one answer a day": (7, 1)}
"""Sittings a week, and sittings a wave."""

WEEKS, MOVED_AT = np.arange(34), 20
EVERY, FIVE = np.ones(QUESTIONS), np.arange(QUESTIONS) < 5
MOVES = {
    "a step of 10 points": np.outer(EVERY, 0.1 * (WEEKS >= MOVED_AT)),
    "a step of 20 points": np.outer(EVERY, 0.2 * (WEEKS >= MOVED_AT)),
    "a step of 30 points": np.outer(EVERY, 0.3 * (WEEKS >= MOVED_AT)),
    "60 points in 5 of 20 questions": np.outer(FIVE, 0.6 * (WEEKS >= MOVED_AT)),
    "3 points a week": np.outer(EVERY, 0.03 * np.maximum(WEEKS - MOVED_AT + 1, 0)),
    "a step of 40 points at the second week": np.outer(EVERY, 0.4 * (WEEKS[:15] >= 1)),
}


def trends() -> None:
    def gain(carriers: int) -> Array:
        return np.outer(np.arange(6) < carriers, 0.36 / carriers * np.arange(7))

    low = (0.1, 0.28)  # leaves room for 72 points
    cases = {
        "6 points a wave": (World(rates=(0.2, 0.4)), gain(6)),
        "the same, all in half of the questions": (World(rates=low), gain(3)),
        "6 points a wave, with noise": (replace(NOISY, rates=(0.2, 0.4)), gain(6)),
        "the same, all in half of the questions, with noise": (replace(NOISY, rates=low), gain(3)),
    }
    cases |= {
        f"steady, with noise, {waves} waves": (NOISY, np.zeros((6, waves))) for waves in (7, 13, 26, 104)
    }
    cases |= {"turnover, 26 waves": (STILL["turnover"], np.zeros((6, 26)))}
    rows = []
    for name, (world, planted) in cases.items():
        tally = tallied(named(world, planted, 7, TRIALS, seeded(SEED, name)), 7)
        looks = [since_start(tally[:waves], 1, 0.05) for waves in range(FEWEST_WAVES, len(tally) + 1)]
        found, truth = np.array([look.direction != 0 for look in looks]), planted[:, -1].mean()
        covered = (looks[-1].low <= truth) & (truth <= looks[-1].high)
        figures = {
            "at the last wave": found[-1],
            "at any wave": found.any(axis=0),
            "interval covers": covered,
        }
        rows.append({"truth": name} | {heading: float(x.mean()) for heading, x in figures.items()})
    show(f"Given a trend: 6 questions of 7 answers a wave, {TRIALS} trials", rows)


def verdicts() -> None:
    def called(name: str, gain: Array) -> Array:
        hits = named(STILL[name], np.outer(EVERY, gain), 5, TRIALS // 2, seeded(SEED, name, gain))
        return np.array([step.change.excludes_zero.mean() for step in wave_by_wave(tallied(hits, 5))])

    rows = []
    for name in list(STILL)[:6]:
        still = called(name, np.zeros(14))
        row = {"world": name, "still, wave 2": still[0], "still, waves 3 to 14": still[1:].mean()}
        for wave in (2, 14):
            row[f"25 points at wave {wave}"] = called(name, 0.25 * (np.arange(wave) == wave - 1))[-1]
        rows.append(row)
    show(f"A wave's verdict is `changed`: one brand, 20 questions, {TRIALS // 2} trials", rows)


@cache
def _levels(waves: int, gap_days: float) -> Array:
    looks = (level_of_look(Settings(), ENGINES, [gap_days] * look) for look in range(1, waves))
    return np.array([0, *looks])


def alerts(hits: Array, calendar: str) -> list[Move]:
    """Those of one of eight engines that share a budget of one a year."""
    sittings, a_wave = CALENDARS[calendar]
    tally, waves_a_week = tallied(hits, a_wave), sittings // a_wave
    days = np.arange(len(tally)) * 7 // waves_a_week
    levels = _levels(len(tally), 7 / waves_a_week)
    return [move for move in watch(tally, days, levels) if move.kind is MoveKind.NEW]


def _a_year(engine_years: Iterable[Array], calendar: str) -> str:
    return f"{ENGINES * np.mean([len(alerts(hits, calendar)) for hits in engine_years]):.2f}"


def false_alerts(years: int) -> None:
    real = answers("geo_probe").sort("question")
    pools = [
        named_brands(real["answer"], {name: Brand()}).list.len().to_numpy().reshape(QUESTIONS, -1)
        for name in VENDORS
    ]
    rows, still, copies = [], np.zeros((QUESTIONS, YEAR)), range(years * ENGINES)
    for name in [*STILL, "real answers (geo_probe), turning over"]:
        rows.append({"world": name})
        for calendar, (sittings, _) in CALENDARS.items():
            rng = seeded(SEED, name, calendar)
            if name in STILL:
                engines = (named(STILL[name], still, sittings, 1, rng) for _ in copies)
            else:
                engines = (drawn(pools[copy % len(pools)], 1.5, YEAR, sittings, rng) for copy in copies)
            rows[-1][calendar] = _a_year(engines, calendar)
    show(f"False alerts a year for the own brand, over {years} study-years", rows)


def power(trials: int) -> None:
    rows, world = [], World(turnover=0.7, rates=(0.1, 0.4))
    for calendar, (sittings, a_wave) in CALENDARS.items():
        for name, gain in MOVES.items():
            rng, began = seeded(SEED, name, calendar), np.flatnonzero(gain[0])[0]
            found = [alerts(named(world, gain, sittings, 1, rng), calendar) for _ in range(trials)]
            # In weeks from the move's first: when the first alert after it came, and the date that it gave.
            timed = [[np.array([m.found, m.began]) * a_wave / sittings - began for m in ms] for ms in found]
            timed = [[weeks for weeks in own if weeks[0] >= 0] for own in timed]
            delay, dated = np.array([own[0] if own else [np.inf, np.nan] for own in timed]).T
            row = {"move": name, "calendar": calendar}
            row |= {f"within {weeks} weeks": float(np.mean(delay < weeks)) for weeks in (2, 4, 13)}
            row["dated within a week"] = float(np.mean(np.abs(dated[np.isfinite(delay)]) <= 1))
            row["alerted twice"] = float(np.mean([len(own) > 1 for own in timed]))
            rows.append(row)
    show(f"The own brand's moves that raise an alert, under turnover; {trials} trials", rows)


@one_thread
def main(years: int, parts: list[str]) -> None:
    runs = {
        "trends": trends,
        "verdicts": verdicts,
        "false_alerts": lambda: false_alerts(years),
        "power": lambda: power(5 * years),
    }
    for part in parts or runs:
        runs[part]()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20, sys.argv[2:])
