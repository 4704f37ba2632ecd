"""Logistic regression, for smoothing the outcomes of a simulation."""

import numpy as np

from .arrays import Array

_ROUNDS = 50  # Newton's method needs about ten
_LONGEST_STEP = 1.0
"""In any coefficient. Far from the optimum, a full step of Newton's method can overshoot."""


def chance(log_odds: Array) -> Array:
    return (1 + np.tanh(log_odds / 2)) / 2


def fit_logistic(predictors: Array, outcomes: Array, prior: Array, prior_weight: Array) -> Array:
    """The coefficients for trials x predictors, each drawn towards its `prior` as by a normal one.

    `prior_weight` is 1 over its variance. It keeps the fit finite when all outcomes are alike.
    """
    coefficients = prior.astype(np.float64)
    for _ in range(_ROUNDS):
        fitted = chance(predictors @ coefficients)
        slope = predictors.T @ (outcomes - fitted) - prior_weight * (coefficients - prior)
        curvature = predictors.T * (fitted * (1 - fitted)) @ predictors + np.diag(prior_weight)
        step = np.linalg.solve(curvature, slope)
        coefficients += step / max(np.abs(step).max() / _LONGEST_STEP, 1)
    return coefficients
