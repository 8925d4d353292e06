"""How a pursuit ranks its samples under equalities, which a random point all but never meets."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from firedamp.optimize.strategy import Scored

_FIRST_STIFFNESS, _STIFFENING, _MULTIPLIER_RATE = 3.0, 1.1, 0.2


class AugmentedLagrangian(NamedTuple):
    """The merit is ``value + multipliers h + penalties h^2 / 2``, whose minimum meets h = 0 once the multipliers are
    right. Penalties are 0 until the first generation has shown the scales."""

    multipliers: Array
    penalties: Array

    def after(self, scored: Scored) -> tuple["AugmentedLagrangian", Array]:
        """The updated terms, and each sample's merit."""
        known, inequalities = jnp.isfinite(scored.cost), scored.constraints.shape[1] - len(self.multipliers)
        value = jnp.where(known, scored.value, jnp.nan)
        h = jnp.where(known[:, None], scored.constraints[:, inequalities:], jnp.nan)
        mean, spread = jnp.nan_to_num(jnp.nanmean(h, axis=0)), jnp.nanstd(value)
        first = _FIRST_STIFFNESS * jnp.where(spread > 0, spread, 1) / jnp.nanmean(h**2, axis=0)
        penalties = jnp.where(self.penalties > 0, self.penalties, jnp.nan_to_num(first, posinf=0))
        merit = value + jnp.sum(self.multipliers[None] * h + penalties[None] * h**2 / 2, axis=1)

        # Samples that break an inequality keep their cost, which is above any merit.
        allowed = known & jnp.all(scored.constraints[:, :inequalities] <= 0, axis=1)
        to_one_side = jnp.abs(mean) > jnp.nanstd(h, axis=0)
        multipliers = self.multipliers + _MULTIPLIER_RATE * penalties * mean
        updated = AugmentedLagrangian(multipliers, jnp.where(to_one_side, _STIFFENING * penalties, penalties))
        return updated, jnp.where(allowed, merit, scored.cost)
