"""Simulated engines that name a brand, as arrays of yes and no."""

from dataclasses import dataclass

import numpy as np
from driftfloor.analysis.stats.arrays import Array
from driftfloor.analysis.stats.rates.tally import Tally


@dataclass(frozen=True)
class World:
    """What moves a brand's chance of being named while its true rate holds still. Sizes are deviations."""

    turnover: float = 0  # of each question's own log-odds
    memory_weeks: float = 3  # of the turnover
    sitting_state: float = 0  # in the chance, shared by a sitting
    week_state: float = 0  # in the chance, shared by a week
    carry: float = 0  # the correlation of one week's state with the next
    on_or_off: bool = False  # the week's state takes one of two values
    rates: tuple[float, float] = (0.1, 0.6)  # the range of the questions' own rates


def wander(shape: tuple[int, ...], correlation: float, rng: np.random.Generator) -> Array:
    """A stationary autoregression with variance 1, along the first axis."""
    values = rng.normal(size=shape)
    for step in range(1, len(values)):
        values[step] = correlation * values[step - 1] + np.sqrt(1 - correlation**2) * values[step]
    return values


def named(world: World, gain: Array, sittings: int, copies: int, rng: np.random.Generator) -> Array:
    """Questions x sittings x independent copies. `gain` is questions x weeks, and is added to the chance.

    Seven sittings a week are one a day, and fewer share a day.
    """
    questions, weeks = gain.shape
    week = np.arange(weeks).repeat(sittings)
    moments = 7 if sittings == 7 else 1
    own = wander((weeks * moments, questions, copies), np.exp(-1 / (world.memory_weeks * moments)), rng)
    own = own.repeat(sittings // moments, axis=0).transpose(1, 0, 2)
    base = rng.uniform(*world.rates, (questions, 1, copies))
    state = wander((weeks, copies), world.carry, rng)
    chance = (
        1 / (1 + (1 / base - 1) * np.exp(-world.turnover * own))
        + gain[:, week, None]
        + world.sitting_state * rng.normal(size=(len(week), copies))
        + world.week_state * (np.sign(state) if world.on_or_off else state)[week]
    )
    return (rng.random(chance.shape) < chance).astype(np.float32)


def tallied(hits: Array, sittings_a_wave: int) -> Tally:
    """`hits` is as `named` gives it."""
    return Tally.of_sittings(hits, np.ones(hits.shape[:2]), np.arange(hits.shape[1]) // sittings_a_wave)


def drawn(pool: Array, turnover: float, weeks: int, sittings: int, rng: np.random.Generator) -> Array:
    """One copy, from real answers. `pool` is questions x answers, and says which of them name the brand.

    Each answer has a log-weight that wanders on its own, with a memory of three weeks.
    """
    weights = np.exp(turnover * wander((weeks, *pool.shape), np.exp(-1 / 3), rng))
    chance = np.average(np.broadcast_to(pool, weights.shape), axis=2, weights=weights).T
    chance = chance.repeat(sittings, axis=1)[..., None]
    return (rng.random(chance.shape) < chance).astype(np.float32)
