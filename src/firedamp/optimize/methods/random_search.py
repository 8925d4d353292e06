"""Random search, the floor that any method must clear."""

from typing import NamedTuple

from jax import Array

from firedamp.optimize import draws
from firedamp.optimize.algorithm import Context, Generation


class RandomSearch(NamedTuple):
    """Random search.

    With U drawn for each coordinate::

        x = l + U (u - l)

    The state serves only to carry the population's shape.
    """

    def init(self, start: Generation, context: Context) -> Array:
        return start.x

    def ask(self, state: Array, context: Context) -> tuple[Array, Array]:
        return context.spread(draws.uniform(context.key, 0, state.shape, state.dtype)), state

    def tell(self, state: Array, generation: Generation, context: Context) -> Array:
        return state
