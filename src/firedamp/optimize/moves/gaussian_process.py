"""A Gaussian process over the unit cube, in which a choice is either the same or different."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import solve_triangular

_FIRST_NOISE, _LEAST_NOISE = 1e-3, 1e-7


class Scales(NamedTuple):
    """Logarithms of what is learned: each coordinate's inverse length, and the variances of the kernel's two parts
    and of the noise."""

    inverse_lengths: Array
    joint: Array
    additive: Array
    noise: Array

    @classmethod
    def usual(cls, dimension: int) -> "Scales":
        inverse_lengths = jnp.full(dimension, jnp.log(2 / dimension**0.5), float)
        return cls(inverse_lengths, jnp.zeros(()), jnp.full((), -1.0, float), jnp.log(jnp.float64(_FIRST_NOISE)))


def _matern(squared: Array) -> Array:
    distance = jnp.sqrt(5 * squared + 1e-30)
    return (1 + distance + distance**2 / 3) * jnp.exp(-distance)


def kernel(scales: Scales, left: Array, right: Array, choice: Array) -> Array:
    """Matern 5/2 over all coordinates, plus a sum of effects of single coordinates, which few trials can pin down."""
    zeros = jnp.zeros((len(left), len(right)))

    def add(sums: tuple[Array, Array], coordinate: tuple[Array, ...]) -> tuple[tuple[Array, Array], None]:
        first, second, unordered, weight = coordinate
        gap = first[:, None] - second[None]
        squared = weight * jnp.where(unordered, 0.5 * (gap != 0), gap**2)
        alone = jnp.where(unordered, 1.0 * (gap == 0), 1 / (1 + squared) ** 2)
        return (sums[0] + squared, sums[1] + alone), None

    coordinates = left.T, right.T, choice, jnp.exp(2 * scales.inverse_lengths)
    (joint, additive), _ = jax.lax.scan(add, (zeros, zeros), coordinates, unroll=16)
    return jnp.exp(scales.joint) * _matern(joint) + jnp.exp(scales.additive) * additive / len(choice) + 1


class Prediction(NamedTuple):
    x: Array
    mean: Array
    variance: Array
    whitened: Array


class Process(NamedTuple):
    """The posterior. Rows of ``x`` that are not ``used`` have no effect."""

    scales: Scales
    x: Array
    used: Array
    choice: Array
    inverse_factor: Array
    weights: Array

    @classmethod
    def fit(cls, scales: Scales, x: Array, y: Array, used: Array, choice: Array) -> "Process":
        factor = jnp.linalg.cholesky(_covariance(scales, x, used, choice))
        inverse = solve_triangular(factor, jnp.eye(len(x)), lower=True)
        return cls(scales, x, used, choice, inverse, inverse @ jnp.where(used, y, 0) @ inverse)

    def predict(self, x: Array) -> Prediction:
        between = jnp.where(self.used[None], kernel(self.scales, x, self.x, self.choice), 0)
        whitened = between @ self.inverse_factor.T
        prior = kernel(self.scales, x[:1], x[:1], self.choice)[0, 0]
        return Prediction(x, between @ self.weights, prior - jnp.sum(whitened**2, axis=1), whitened)

    def covariance_with(self, prediction: Prediction, index: Array) -> Array:
        """The posterior covariance of each predicted point with one of them."""
        prior = kernel(self.scales, prediction.x, prediction.x[index][None], self.choice)[:, 0]
        return prior - prediction.whitened @ prediction.whitened[index]

    def evidence_gradient(self) -> Scales:
        """The slope of the log marginal likelihood, with a weak prior around the usual scales."""
        inverse = self.inverse_factor.T @ self.inverse_factor
        _, pull_back = jax.vjp(lambda scales: _covariance(scales, self.x, self.used, self.choice), self.scales)
        (slope,) = pull_back((jnp.outer(self.weights, self.weights) - inverse) / 2)
        usual, spreads = Scales.usual(len(self.choice)), Scales(*jnp.array([1.0, 2.0, 2.0, 4.0]))
        return jax.tree.map(lambda g, now, then, std: g - (now - then) / std**2, slope, self.scales, usual, spreads)


def _covariance(scales: Scales, x: Array, used: Array, choice: Array) -> Array:
    noise = jnp.where(used, jnp.exp(scales.noise) + _LEAST_NOISE, 1)
    return jnp.where(used[:, None] & used[None], kernel(scales, x, x, choice), 0) + jnp.diag(noise)
