"""Sparrow search."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from firedamp.optimize import draws
from firedamp.optimize.algorithm import Context, Generation, keep_better


class State(NamedTuple):
    best: Array
    best_cost: Array


class Sparrow(NamedTuple):
    """Sparrow search (Xue and Shen 2020).

    With birds ranked k = 1..N by their bests p, the best g and the worst w::

        producers   p exp(-k / (U T)) if this iteration's alarm draw is under ``safety``, else p + Z
        k > N / 2   Z exp((w - p) / k^2)
        the rest    g + the mean over coordinates of +-|p - g|
        sentinels   g + Z |p - g|; the best bird takes p + (2U - 1) |p - w| / (f_p - f_w + eps)

    Made synchronous: followers go to the best position known before this iteration, and a sentinel's move
    replaces its other one, so that an iteration costs N evaluations. It is pulled hard to the origin.
    """

    producers: float = 0.2
    sentinels: float = 0.1
    safety: float = 0.8

    def init(self, start: Generation, context: Context) -> State:
        return State(start.x, start.cost)

    def ask(self, state: State, context: Context) -> tuple[Array, State]:
        key, p, g, dtype = context.key, state.best, context.best_x[None], state.best.dtype
        birds = (len(p), 1)
        rank = (draws.ranks(state.best_cost) + 1)[:, None].astype(dtype)
        worst = jnp.argmax(state.best_cost)
        from_worst, z, u = (
            p[worst][None] - p,
            draws.normal(key, 0, birds, dtype),
            draws.uniform(key, 1, birds, dtype),
        )

        calm = draws.uniform(key, 2, (), dtype) < self.safety
        produce = jnp.where(calm, p * jnp.exp(-rank / (u * context.iterations.astype(dtype))), p + z)
        starve = z * jnp.exp(jnp.minimum(from_worst / rank**2, 80))  # the cap keeps float32 finite
        signs = jnp.where(draws.coin(draws.words(key, 3, p.shape)), 1, -1).astype(dtype)
        follow = g + jnp.mean(signs * jnp.abs(p - g), axis=1, keepdims=True)
        x = jnp.where(rank <= jnp.round(self.producers * len(p)), produce, jnp.where(rank > len(p) / 2, starve, follow))

        lead = jnp.nan_to_num(state.best_cost - state.best_cost[worst])[:, None] - jnp.finfo(dtype).tiny
        flee = p + (2 * u - 1) * jnp.abs(from_worst) / lead
        watch = jnp.where(rank == 1, flee, g + draws.normal(key, 4, p.shape, dtype) * jnp.abs(p - g))
        watching = draws.permutation(key, 5, len(p)) < jnp.round(self.sentinels * len(p))
        return context.clip(jnp.where(watching[:, None], watch, x)), state

    def tell(self, state: State, generation: Generation, context: Context) -> State:
        return State(*keep_better(*state, generation))
