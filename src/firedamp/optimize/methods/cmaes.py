"""The covariance matrix adaptation evolution strategy."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from firedamp.optimize import draws
from firedamp.optimize.algorithm import Context, Generation

# The share of the box's width, on either side of a bound, in which samples are bent to meet it smoothly.
_MARGIN = 0.03
# Batched LAPACK can deadlock when several threads call it.
_cholesky = jax.custom_batching.sequential_vmap(lambda matrix: lax.linalg.cholesky(matrix, symmetrize_input=False))


class State(NamedTuple):
    """``mean`` is in the box's units, and all else in shares of its width. ``steps`` is ``z @ factor.T``."""

    mean: Array
    step_size: Array
    covariance: Array
    factor: Array
    size_path: Array
    covariance_path: Array
    z: Array
    steps: Array
    age: Array
    flat_generations: Array


class Rates(NamedTuple):
    """The tutorial's default parameters, under its names. ``weights`` are by rank, negative for the worse half."""

    weights: np.ndarray
    mu_eff: float
    c_sigma: float
    d_sigma: float
    c_c: float
    c_1: float
    c_mu: float


def default_rates(population: int, n: int) -> Rates:
    raw = math.log((population + 1) / 2) - np.log(np.arange(1, population + 1))
    good, bad = raw[: population // 2], raw[population // 2 :]
    mu_eff, bad_mu_eff = (float(part.sum() ** 2 / np.square(part).sum()) for part in (good, bad))
    c_sigma = (mu_eff + 2) / (n + mu_eff + 5)
    d_sigma = 1 + 2 * max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + c_sigma
    c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)
    c_1 = 2 / ((n + 1.3) ** 2 + mu_eff)
    c_mu = min(1 - c_1, 2 * (mu_eff - 1.75 + 1 / mu_eff) / ((n + 2) ** 2 + mu_eff))
    bad_total = min(1 + c_1 / c_mu, 1 + 2 * bad_mu_eff / (mu_eff + 2), (1 - c_1 - c_mu) / (n * c_mu))
    weights = np.concatenate([good / good.sum(), -bad_total * bad / bad.sum()])
    return Rates(weights, mu_eff, c_sigma, d_sigma, c_c, c_1, c_mu)


def into_box(x: Array, context: Context) -> Array:
    """Mirror points at the bounds. A parabola rounds each fold, so that a minimum on a bound is a smooth one."""
    width = (context.upper - context.lower)[None]
    share = (x - context.lower[None]) / jnp.where(width > 0, width, 1)
    span = 1 + 2 * _MARGIN
    turns = (share + _MARGIN) / (2 * span)
    depth = 2 * span * jnp.abs(turns - jnp.floor(turns + 0.5))
    near_lower, near_upper = depth**2 / (4 * _MARGIN), 1 - (span - depth) ** 2 / (4 * _MARGIN)
    folded = jnp.where(depth < 2 * _MARGIN, near_lower, jnp.where(depth > 1, near_upper, depth - _MARGIN))
    return jnp.where((share > _MARGIN) & (share < 1 - _MARGIN), x, context.spread(folded))


def adapt(state: State, cost: Array, width: Array) -> State:
    """One generation's update, from the costs of the samples in ``state``."""
    population, n = state.z.shape
    rates, age = default_rates(population, n), state.age + 1
    weights = jnp.asarray(rates.weights, state.z.dtype)[draws.ranks(cost)]
    mean_z, mean_step = (jnp.sum(jnp.maximum(weights, 0)[:, None] * rows, axis=0) for rows in (state.z, state.steps))

    def follow(path: Array, rate: float, move: Array) -> Array:
        return (1 - rate) * path + math.sqrt(rate * (2 - rate) * rates.mu_eff) * move

    size_path = follow(state.size_path, rates.c_sigma, mean_z)
    length = jnp.linalg.norm(size_path) / (math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2)))
    stalls = length >= (1.4 + 2 / (n + 1)) * jnp.sqrt(1 - (1 - rates.c_sigma) ** (2 * age))
    path = follow(state.covariance_path, rates.c_c, jnp.where(stalls, 0, mean_step))

    # A long bad step counts as one of usual length, which keeps the covariance positive definite.
    weights = jnp.where(weights < 0, weights * n / jnp.sum(state.z**2, axis=1), weights)
    kept = 1 - rates.c_1 - rates.c_mu * float(rates.weights.sum())
    covariance = (
        jnp.where(stalls, kept + rates.c_1 * rates.c_c * (2 - rates.c_c), kept) * state.covariance
        + rates.c_1 * jnp.outer(path, path)
        + rates.c_mu * jnp.matmul(state.steps.T, weights[:, None] * state.steps, precision="highest")
    )
    return state._replace(
        mean=state.mean + state.step_size * width * mean_step,
        step_size=state.step_size * jnp.exp(rates.c_sigma / rates.d_sigma * (length - 1)),
        covariance=covariance,
        factor=_cholesky(covariance),
        size_path=size_path,
        covariance_path=path,
        age=age,
    )


class CMAES(NamedTuple):
    """CMA-ES with negative weights, and the default parameters of Hansen's tutorial (arXiv:1604.00772).

    With C = A A', standard normal z, weights w by rank, and <.> the weighted mean over the better half::

        y = A z        x = m + s y        m = m + s <y>
        p_s = (1 - c_s) p_s + sqrt(c_s (2 - c_s) mu_eff) <z>        s = s exp(c_s / d_s (|p_s| / E|z| - 1))
        p_c = (1 - c_c) p_c + sqrt(c_c (2 - c_c) mu_eff) <y>        unless p_s is unusually long
        C   = (1 - c_1 - c_mu sum w) C + c_1 p_c p_c' + c_mu sum w y y'

    A is the Cholesky factor, as in Krause, Arbonès and Igel (2016), where the tutorial has the symmetric root.
    The search begins at the best starting point, with s as ``first_step`` times the box's width. Samples are folded
    into the box. Once the search has collapsed or gone flat it restarts at a random point, with the same population.
    """

    first_step: float = 0.2

    def _around(self, mean: Array, samples: Array) -> State:
        identity, zero = jnp.eye(len(mean), dtype=mean.dtype), jnp.zeros((), mean.dtype)
        path, blank = jnp.zeros_like(mean), jnp.zeros_like(samples)
        step_size = jnp.asarray(self.first_step, mean.dtype)
        return State(mean, step_size, identity, identity, path, path, blank, blank, zero, zero)

    def init(self, start: Generation, context: Context) -> State:
        return self._around(context.best_x, start.x)

    def ask(self, state: State, context: Context) -> tuple[Array, State]:
        z = draws.normal(context.key, 0, state.z.shape, state.z.dtype)
        steps = jnp.matmul(z, state.factor.T, precision="highest")
        x = state.mean[None] + state.step_size * (context.upper - context.lower)[None] * steps
        return into_box(x, context), state._replace(z=z, steps=steps)

    def tell(self, state: State, generation: Generation, context: Context) -> State:
        (population, n), width, cost = state.z.shape, context.upper - context.lower, generation.cost
        state, eps = adapt(state, cost, width), jnp.finfo(state.z.dtype).eps
        is_flat = ~(cost.max() - cost.min() > 100 * eps * jnp.abs(cost.min()))
        state = state._replace(flat_generations=jnp.where(is_flat, state.flat_generations + 1, 0))

        std = state.step_size * jnp.linalg.norm(state.factor, axis=1)
        moves = jnp.any(std * width > eps * (jnp.abs(state.mean) + eps * width))
        # A failed factorisation gives NaN, which fails these tests too.
        goes_on = moves & jnp.all(std < 1e3) & (state.flat_generations < 10 + 30 * n / population)
        fresh = self._around(context.spread(draws.uniform(context.key, 1, (1, n), std.dtype))[0], state.z)
        return lax.cond(goes_on, lambda: state, lambda: fresh)
