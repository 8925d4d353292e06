"""Test functions, shifted and rotated so that neither the origin nor the axes help. Each has a minimum of 0."""

import math
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array

BOUND = 5.0
# Taylor's series of sin(pi r) / r in r^2, from the highest power. It is exact to float64's rounding up to r = 1/2.
_SINE_SERIES = [(-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in reversed(range(11))]


def _ripple(z: Array) -> Array:
    """sin(pi z)^2. XLA's own float64 sine is a call for each element, which takes longer than the rest of a run."""
    r = z - jnp.round(z)
    series = jnp.zeros_like(r)
    for coefficient in _SINE_SERIES:
        series = series * r**2 + coefficient
    return (r * series) ** 2


def sphere(z: Array) -> Array:
    return jnp.sum(z**2)


def ellipsoid(z: Array) -> Array:
    return jnp.sum(jnp.logspace(0, 6, len(z), dtype=z.dtype) * z**2)


def rosenbrock(z: Array) -> Array:
    return jnp.sum(100 * (z[1:] - z[:-1] * (z[:-1] + 2)) ** 2 + z[:-1] ** 2)


def rastrigin(z: Array) -> Array:
    return jnp.sum(z**2 + 20 * _ripple(z))


def ackley(z: Array) -> Array:
    z = 6.4 * z
    return -20 * jnp.expm1(-0.2 * jnp.sqrt(jnp.mean(z**2))) - jnp.e * jnp.expm1(-2 * jnp.mean(_ripple(z)))


def griewank(z: Array) -> Array:
    z = 120 * z
    turns = z / (2 * math.pi * jnp.sqrt(jnp.arange(1, len(z) + 1, dtype=z.dtype)))
    return jnp.sum(z**2) / 4000 + (1 - jnp.prod(1 - 2 * _ripple(turns)))


FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    function.__name__: function for function in (sphere, ellipsoid, rosenbrock, rastrigin, ackley, griewank)
}


def instance(dimension: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """An optimum within the box, and a rotation."""
    rng = np.random.default_rng(seed)
    rotation, triangle = np.linalg.qr(rng.normal(size=(dimension, dimension)))
    return rng.uniform(-0.8 * BOUND, 0.8 * BOUND, dimension), rotation * np.sign(triangle.diagonal())


def moved(x: Array, optimum: Array, rotation: Array, *, name: str) -> Array:
    return FUNCTIONS[name](rotation @ (x - optimum))
