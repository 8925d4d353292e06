"""Which coordinates of the unit cube stand for whole numbers and choices, as arrays that compiled moves can use."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array


class Grid(NamedTuple):
    """A discrete coordinate runs over the whole numbers between ``low`` and ``high``, which lie half a unit beyond
    its ends. The numbers of a ``choice`` are the places of its options, and have no order."""

    continuous: Array
    choice: Array
    low: Array
    high: Array
    log: Array

    def _ends(self) -> tuple[Array, Array]:
        return self._stretched(self.low), self._stretched(self.high)

    def _stretched(self, value: Array) -> Array:
        return jnp.where(self.log, jnp.log(value), value)

    def number(self, x: Array) -> Array:
        """The whole number that each coordinate of one point stands for."""
        start, end = self._ends()
        value = start + x * (end - start)
        return jnp.clip(jnp.round(jnp.where(self.log, jnp.exp(value), value)), self.low + 0.5, self.high - 0.5)

    def place(self, number: Array) -> Array:
        start, end = self._ends()
        return (self._stretched(number) - start) / (end - start)

    def snap(self, x: Array) -> Array:
        """One point, with each discrete coordinate exactly at its number."""
        return jnp.where(self.continuous, x, self.place(self.number(x)))

    def changed(self, x: Array, proposal: Array, turn: Array) -> Array:
        """``proposal``, with every discrete coordinate at another number than in ``x``.

        A whole number moves by at least one. A choice takes the option that is ``turn`` places on, in a circle.
        """
        present, count = self.number(x), self.high - self.low
        upwards = ((proposal > x) & (present + 1 < self.high)) | (present - 1 < self.low)
        wanted = self.number(proposal)
        whole = jnp.where(wanted == present, present + jnp.where(upwards, 1, -1), wanted)
        option = (present + 1 + turn % jnp.maximum(count - 1, 1)) % count
        return jnp.where(self.continuous, proposal, jnp.clip(self.place(jnp.where(self.choice, option, whole)), 0, 1))
