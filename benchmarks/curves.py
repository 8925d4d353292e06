"""Families of simulated curves to fit, each with a box that knows nothing of the answers."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from scipy.optimize import least_squares

# A fit is solved when its sum of squares is within this share of the least that any method found.
SOLVED = 1e-6


class Family(NamedTuple):
    """``model(p, t, xp)`` works with NumPy and with jax.numpy. True parameters are uniform over ``truths``."""

    model: Callable
    t: np.ndarray
    truths: list
    bounds: list
    noise: float

    def residuals(self, p, y):
        return self.model(p, self.t, jnp) - y

    def sum_of_squares(self, p, y):
        return jnp.sum(self.residuals(p, y) ** 2)

    def simulate(self, count, seed):
        """The true parameters, good guesses within a tenth of each one's range or size, and the noisy curves."""
        rng, (low, high) = np.random.default_rng(seed), np.transpose(self.truths)
        truths = rng.uniform(low, high, (count, len(low)))
        guesses = truths + 0.1 * np.minimum(high - low, np.abs(truths)) * rng.uniform(-1, 1, truths.shape)
        curves = np.array([self.model(p, self.t, np) for p in truths])
        return truths, guesses, curves + self.noise * rng.normal(size=curves.shape)

    def scipy_loop(self, starts, curves, **options):
        fits = [
            least_squares(lambda p, y: self.model(p, self.t, np) - y, start, args=(y,), **options)
            for start, y in zip(starts, curves, strict=True)
        ]
        return np.array([2 * fit.cost for fit in fits])


TUNED_ON = {
    "two exponentials": Family(
        lambda p, t, xp: p[0] * xp.exp(-p[1] * t) + p[2] * xp.exp(-p[3] * t),
        np.linspace(0, 4, 40),
        [(1, 5), (0.2, 1), (1, 5), (2, 6)],
        [(0, 10)] * 4,
        0.02,
    ),
    "Langmuir": Family(
        lambda p, t, xp: p[0] * t / (p[1] + t), np.linspace(0.3, 8, 12), [(10, 40), (0.5, 3)], [(0, 100), (0, 20)], 0.2
    ),
    "Gaussian peak": Family(
        lambda p, t, xp: p[0] * xp.exp(-(((t - p[1]) / p[2]) ** 2) / 2) + p[3],
        np.linspace(0, 10, 60),
        [(1, 5), (2, 8), (0.3, 1.5), (0.1, 1)],
        [(0, 10), (0, 10), (0.05, 5), (-2, 2)],
        0.05,
    ),
    "damped sine": Family(
        lambda p, t, xp: p[0] * xp.exp(-p[1] * t) * xp.sin(p[2] * t + p[3]),
        np.linspace(0, 6, 64),
        [(1, 3), (0.1, 0.6), (2, 8), (0.5, 2.5)],
        [(0, 5), (0, 2), (0, 10), (-3.2, 3.2)],
        0.05,
    ),
}

UNSEEN = {
    "Airey desorption": Family(
        lambda p, t, xp: p[0] * (1 - xp.exp(-((t / p[1]) ** p[2]))),
        np.linspace(1, 120, 30),
        [(4, 16), (10, 50), (0.4, 0.9)],
        [(0, 50), (0.1, 500), (0.1, 2)],
        0.05,
    ),
    "logistic": Family(
        lambda p, t, xp: p[0] + (p[1] - p[0]) / (1 + xp.exp(-p[2] * (t - p[3]))),
        np.linspace(0, 10, 24),
        [(0.2, 1), (3, 8), (0.8, 3), (3, 7)],
        [(-5, 5), (0, 20), (0, 10), (0, 10)],
        0.1,
    ),
    "two Lorentzians": Family(
        lambda p, t, xp: p[0] / (1 + ((t - p[1]) / p[2]) ** 2) + p[3] / (1 + ((t - p[4]) / p[5]) ** 2),
        np.linspace(0, 10, 100),
        [(1, 4), (2, 4), (0.3, 0.8), (1, 4), (6, 8), (0.3, 0.8)],
        [(0, 10), (0, 10), (0.05, 3)] * 2,
        0.05,
    ),
}
