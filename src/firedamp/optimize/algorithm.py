"""What an algorithm must provide, and what the driver tells it."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import jax.numpy as jnp
from jax import Array


class Context(NamedTuple):
    """What an ``Algorithm`` is told about the run so far.

    Attributes
    ----------
    key : Array
        A JAX random key, new in each iteration.
    lower, upper : Array of shape (D,)
        The box.
    iteration : Array
        Counts from 1 to ``iterations``, and is 0 in ``init``.
    iterations : Array
        Iterations planned.
    best_x : Array of shape (D,)
        The best point so far.
    best_cost : Array
        Its cost.

    Examples
    --------
    >>> import numpy as np
    >>> context = Context(None, np.zeros(1), np.array([10.0]), np.int32(5), np.int32(20), None, None)
    >>> float(context.progress), context.spread(np.array([[0.5]])).tolist(), context.clip(np.array([[12]])).tolist()
    (0.25, [[5.0]], [[10.0]])
    """

    key: Array
    lower: Array
    upper: Array
    iteration: Array
    iterations: Array
    best_x: Array
    best_cost: Array

    @property
    def progress(self) -> Array:
        """The share of the run that is done, from 0 to 1."""
        return self.iteration.astype(self.lower.dtype) / self.iterations.astype(self.lower.dtype)

    def spread(self, fractions: Array) -> Array:
        """Place points of the unit cube in the box.

        Parameters
        ----------
        fractions : Array of shape (n, D)
            Each from 0 to 1.

        Returns
        -------
        Array of shape (n, D)
            ``lower + fractions * (upper - lower)``.
        """
        return self.clip(self.lower[None] + fractions * (self.upper - self.lower)[None])

    def clip(self, x: Array) -> Array:
        """Move points to the nearest ones in the box.

        Parameters
        ----------
        x : Array of shape (n, D)
            Any points.

        Returns
        -------
        Array of shape (n, D)
            Points in the box. NaN goes to the lower bound.
        """
        lower, upper = self.lower[None], self.upper[None]
        return jnp.where(x > lower, jnp.where(x < upper, x, upper), lower)


class Generation(NamedTuple):
    """An ``Algorithm``'s proposals with their costs.

    Attributes
    ----------
    x : Array of shape (population, D)
        The proposals.
    cost : Array of shape (population,)
        Lower is better. It is infinite for a failure, and outside the box.
    inside : Array of shape (population,)
        Whether each proposal is in the box.

    Examples
    --------
    >>> generation = Generation(jnp.array([[0.5], [7.0]]), jnp.array([0.25, jnp.inf]), jnp.array([True, False]))
    >>> generation.x[generation.cost.argmin()].tolist()
    [0.5]
    """

    x: Array
    cost: Array
    inside: Array


@runtime_checkable
class Algorithm(Protocol):
    """What your own ``method`` must provide: three pure JAX functions over a state.

    The state is any pytree of fixed shapes. An algorithm that is itself a pytree, such as a ``NamedTuple``, has its
    settings traced, so new values do not recompile. Any other object must be hashable.

    Examples
    --------
    >>> from firedamp.optimize import minimize
    >>> class Halve:
    ...     def init(self, start, context):
    ...         return start.x
    ...
    ...     def ask(self, state, context):
    ...         return state / 2, state
    ...
    ...     def tell(self, state, generation, context):
    ...         return generation.x
    >>> bool(minimize(jnp.sum, [(0, 1)], method=Halve(), iterations=10).fun < 0.001)
    True
    """

    def init(self, start: Generation, context: Context) -> Any:
        """Make the first state.

        Parameters
        ----------
        start : Generation
            A uniform population, already scored.
        context : Context
            The run so far.

        Returns
        -------
        pytree
            The state.
        """

    def ask(self, state: Any, context: Context) -> tuple[Array, Any]:
        """Propose the next generation.

        Parameters
        ----------
        state : pytree
            From the last call.
        context : Context
            The run so far.

        Returns
        -------
        x : Array of shape (population, D)
            The proposals.
        state : pytree
            What ``tell`` is given.
        """

    def tell(self, state: Any, generation: Generation, context: Context) -> Any:
        """Learn from the scored proposals.

        Parameters
        ----------
        state : pytree
            From ``ask``.
        generation : Generation
            The proposals and their costs.
        context : Context
            With ``ask``'s key, and the new best point.

        Returns
        -------
        pytree
            The next state.
        """


def keep_better(x: Array, cost: Array, generation: Generation) -> tuple[Array, Array]:
    """Each member's best point and cost, after its latest proposal."""
    better = generation.cost < cost
    return jnp.where(better[:, None], generation.x, x), jnp.where(better, generation.cost, cost)
