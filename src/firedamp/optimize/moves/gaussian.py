"""A Gaussian that learns its mean, step size and shape from the ranks of its samples.

This is the matrix adaptation evolution strategy (Beyer and Sendhoff 2017), which reaches CMA-ES's
behaviour with products alone, no decomposition. Bad steps shrink the shape, as in active CMA-ES.
"""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from firedamp.optimize.moves import linear_algebra

# Past this the matrix cannot be learned within usual budgets, so the shape is a scale for each coordinate.
MAX_MATRIX_DIMENSION = 100
# The shape's learning rate as a multiple of CMA-ES's, and the weight of bad steps next to good ones.
_SHAPE_RATE, _BAD_WEIGHT = 2.0, 0.65


class Gaussian(NamedTuple):
    """A sample is ``mean + step_size * shaped(z)``, for standard normal z."""

    mean: Array
    step_size: Array
    shape: Array
    size_path: Array
    shape_path: Array

    @classmethod
    def around(cls, mean: Array, std: Array) -> "Gaussian":
        zeros = jnp.zeros_like(mean)
        shape = jnp.where(jnp.eye(len(std), dtype=bool), std[None], 0) if len(mean) <= MAX_MATRIX_DIMENSION else std
        return cls(mean, jnp.ones((), mean.dtype), shape, zeros, zeros)

    def shaped(self, z: Array) -> Array:
        return linear_algebra.gram(z, self.shape) if self.shape.ndim == 2 else z * self.shape[None]

    def std(self) -> Array:
        """The standard deviation along each coordinate."""
        return self.step_size * jnp.linalg.norm(self.shape.reshape(len(self.shape), -1), axis=1)


def rank_weights(population: int) -> tuple[np.ndarray, np.ndarray]:
    """For the better and the worse half; each sums to 1."""
    raw = math.log((population + 1) / 2) - np.log(np.arange(1, population + 1))
    good, bad = np.maximum(raw, 0), np.maximum(-raw, 0)
    return good / good.sum(), bad / bad.sum()


def adapt(gaussian: Gaussian, z: Array, steps: Array, ranks: Array) -> Gaussian:
    """``steps`` is ``gaussian.shaped(z)``."""
    population, dimension = z.shape
    mass = float(1 / np.square(rank_weights(population)[0]).sum())
    good, bad = (jnp.asarray(weights, z.dtype)[ranks] for weights in rank_weights(population))
    mean_z = jnp.sum(good[:, None] * z, axis=0)
    mean = gaussian.mean + gaussian.step_size * jnp.sum(good[:, None] * steps, axis=0)

    def follow(path: Array, rate: float) -> Array:
        return (1 - rate) * path + math.sqrt(rate * (2 - rate) * mass) * mean_z

    size_rate = (mass + 2) / (dimension + mass + 5)
    size_path = follow(gaussian.size_path, size_rate)
    shape_path = follow(gaussian.shape_path, (4 + mass / dimension) / (dimension + 4 + 2 * mass / dimension))
    expected = math.sqrt(dimension) * (1 - 1 / (4 * dimension) + 1 / (21 * dimension**2))
    damping = 1 + size_rate + 2 * max(0, math.sqrt((mass - 1) / (dimension + 1)) - 1)
    growth = size_rate / damping * (jnp.linalg.norm(size_path) / expected - 1)

    # A long bad step counts as one of usual length, so that it cannot collapse the shape.
    signed = good - _BAD_WEIGHT * bad * dimension / jnp.sum(z**2, axis=1)
    balance = 1 - _BAD_WEIGHT
    usual = 2 * (mass - 1.75 + 1 / mass) / ((dimension + 2) ** 2 + mass)
    if gaussian.shape.ndim == 1:
        rate = min(usual * (dimension + 2) / 3, 0.5)
        shape = gaussian.shape * jnp.exp(rate / 2 * (jnp.sum(signed[:, None] * z**2, axis=0) - balance))
    else:
        rate = min(_SHAPE_RATE * usual, 0.6)
        path_rate = min(2 / ((dimension + 1.3) ** 2 + mass), 0.2)
        shape = (
            (1 - (rate * balance + path_rate) / 2) * gaussian.shape
            + linear_algebra.gram((rate / 2 * signed[:, None] * steps).T, z.T)
            + path_rate / 2 * jnp.outer(linear_algebra.times(gaussian.shape, shape_path), shape_path)
        )
    return Gaussian(mean, gaussian.step_size * jnp.exp(jnp.minimum(growth, 0.5)), shape, size_path, shape_path)
