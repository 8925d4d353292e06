"""What the moves of "aft+" start from and report, and the measures that they share."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from firedamp.optimize.strategy import Derivatives, Plan, Run, Tally, Traits

# The first step of a restart, as a share of the box's width.
RESTART_STEP = 0.15
# A step goes only part of the way to a wall, where a curve's parameters often lose their effect. A coordinate that
# has pressed against it for some steps in a row goes all the way.
_KEPT_FROM_WALL, _STEPS_TO_WALL = 0.2, 3


class Start(NamedTuple):
    """A stage begins at ``x``, with first moves of about ``step`` along each coordinate.

    ``incumbent`` is the cost that earlier restarts reached. A restart that comes within ``tolerance`` of it, or
    that cannot reach it, need not be finished. A ``thorough`` stage goes on although its chances look poor.
    """

    x: Array
    step: Array
    incumbent: Array
    tolerance: Array
    thorough: Array


def first_start(run: Run) -> Start:
    """The middle of the box, or ``x0``, whose first step is the caller's or else a quarter of its own size."""
    width = run.upper - run.lower
    x, step = run.lower + width / 2, RESTART_STEP * width
    if run.x0 is not None:
        x = jnp.clip(run.x0, run.lower, run.upper)
        size = jnp.sqrt(jnp.mean(jnp.where(width > 0, x / width, 0) ** 2))  # it may be tiny next to a generous box
        step = jnp.where(size > 0, jnp.minimum(size / 4 * width, step), step)
    if run.step is not None:
        step = jnp.minimum(run.step, width)
    return Start(x, step, jnp.full((), jnp.inf, x.dtype), jnp.zeros((), x.dtype), jnp.bool_(False))


class Report(NamedTuple):
    """How a descent ended.

    Attributes
    ----------
    stationary : where the slope vanishes, not at a kink or a step.
    isolated : where the data determine every parameter of a fit.
    restarts_needed : how many descents must end there before it is taken for the global minimum.
    """

    stationary: Array
    isolated: Array
    restarts_needed: Array

    @classmethod
    def blank(cls) -> "Report":
        return cls(jnp.bool_(False), jnp.bool_(False), jnp.int32(5))


class BaseMove:
    """A move that needs only values, keeps ``finished`` in its state and has nothing to report."""

    derivatives: Derivatives = "none"

    def __init__(self, traits: Traits) -> None:
        self.traits = traits

    def finished(self, state: Any) -> Array:
        return state.finished

    def report(self, state: Any, plan: Plan) -> Any:
        return plan.report


def magnitude(x: Array, run: Run) -> Array:
    """The size that a change in each coordinate is small against. A generous box does not inflate it."""
    return jnp.abs(x) + 0.01 * jnp.minimum(run.upper - run.lower, 1)


def extent(x: Array, run: Run) -> Array:
    """The same for judging distances, which in a narrow box far from zero are small against its width instead."""
    return jnp.minimum(magnitude(x, run), run.upper - run.lower)


def is_continuous(run: Run) -> Array:
    movable = run.upper > run.lower
    return movable if run.grid is None else movable & run.grid.continuous


def populations_spent(tally: Tally, traits: Traits) -> Array:
    """The iteration that a run of even generations would be in, since those of "aft+" differ in size."""
    return jnp.maximum(tally.nfev - 1, 0) // traits.population


def reachable_box(x: Array, steps_at_bound: Array, run: Run) -> tuple[Array, Array]:
    """The box that the next step of a descent must stay in."""
    kept = jnp.where(steps_at_bound >= _STEPS_TO_WALL, 0, _KEPT_FROM_WALL).astype(x.dtype)
    return run.lower + kept * (x - run.lower), run.upper + kept * (x - run.upper)


def count_steps_at_bound(steps_at_bound: Array, x: Array, box: tuple[Array, Array]) -> Array:
    return jnp.where((x <= box[0]) | (x >= box[1]), steps_at_bound + 1, 0)


def step_within(x: Array, scale: Array, box: tuple[Array, Array]) -> tuple[Array, Array]:
    """The limits of a step from ``x`` in units of ``scale``. A coordinate whose scale is 0 does not move."""
    inverse = jnp.where(scale > 0, 1 / scale, 0)
    return jnp.minimum((box[0] - x) * inverse, 0), jnp.maximum((box[1] - x) * inverse, 0)


def take_step(x: Array, step: Array, scale: Array, box: tuple[Array, Array]) -> Array:
    """A step that reaches its limit lands on the wall exactly."""
    lower, upper = step_within(x, scale, box)
    moved = jnp.clip(x + scale * step, *box)
    return jnp.where((step < 0) & (step <= lower), box[0], jnp.where((step > 0) & (step >= upper), box[1], moved))
