"""How far to go along a direction, judged by values alone, since in ``search`` a slope costs D of them."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

_SUFFICIENT_DECREASE = 1e-4
_MOST_TRIALS = 12
# The most by which one trial may be shorter and longer than the last.
_SHRINK, _GROW = 0.05, 4.0


class LineSearch(NamedTuple):
    """``merit`` and ``slope`` are those at length 0. ``length`` is the next to try, and ``best_length`` is 0 until
    one has given a sufficient decrease."""

    merit: Array
    slope: Array
    length: Array
    best_length: Array
    best_merit: Array
    trials: Array
    ended: Array

    @classmethod
    def along(cls, merit: Array, slope: Array) -> "LineSearch":
        return cls(merit, slope, jnp.ones_like(merit), jnp.zeros_like(merit), merit, jnp.int32(0), jnp.bool_(False))

    def after(self, merit: Array, accuracy: float, may_extend: Array) -> tuple["LineSearch", Array]:
        """The search after a trial at ``length``, and whether that trial is its best.

        The next trial is the minimum of the parabola through the start and this one. The search ends once that is
        within a factor of ``accuracy`` of the best length, or stops gaining.
        """
        length, had_one = self.length, self.best_length > 0
        better = (merit < self.best_merit) & (merit <= self.merit + _SUFFICIENT_DECREASE * length * self.slope)
        bend = merit - self.merit - length * self.slope
        factor = jnp.where(bend > 0, -self.slope * length / (2 * bend), _GROW)
        shorter = jnp.where(jnp.isfinite(merit), jnp.clip(factor, _SHRINK, 0.5), 0.25)
        factor = jnp.where(better, jnp.minimum(factor, _GROW), shorter)

        too_short = (factor > accuracy) & may_extend & (length >= 1)
        too_long = (factor < 1 / accuracy) & ~had_one
        unresolvable = -self.slope * length * factor <= jnp.finfo(merit.dtype).eps * jnp.abs(self.merit)
        ended = jnp.where(better, ~(too_short | too_long), had_one) | unresolvable | (self.trials + 1 >= _MOST_TRIALS)
        search = self._replace(
            length=length * factor,
            best_length=jnp.where(better, length, self.best_length),
            best_merit=jnp.where(better, merit, self.best_merit),
            trials=self.trials + 1,
            ended=ended | jnp.isinf(self.merit),
        )
        return search, better
