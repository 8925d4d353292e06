"""Which bounds and constraints hold a solution, how it answers to a change, and whether that is defined."""

import enum
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from firedamp.optimize.moves import common
from firedamp.optimize.moves.linear_algebra import times
from firedamp.optimize.strategy import Run


class Fault(enum.IntEnum):
    """Why a solution has no derivative. From ``NOT_ISOLATED`` on, its value still has one."""

    FAILED = 1
    NOT_STATIONARY = 2
    NOT_ISOLATED = 3
    WEAKLY_ACTIVE = 4


class Sensitivity(NamedTuple):
    """``weights`` is 1 and then the multipliers. ``scales`` is 0 for a held coordinate or an inactive constraint, and
    ``inverse`` is that of the system in those units."""

    at_lower: Array
    at_upper: Array
    weights: Array
    scales: Array
    inverse: Array
    fault: Array

    def response(self, tilt: Array, shift: Array) -> Array:
        """The move of the free coordinates that undoes a ``tilt`` of the slope and a ``shift`` of the constraints."""
        change = _scaled(jnp.concatenate([tilt, shift]), self.scales)
        return -(self.scales * times(self.inverse, change))[: len(tilt)]


def _scaled(array: Array, scales: Array) -> Array:
    """What has a scale of 0 is left out, even if it is infinite."""
    return jnp.where(scales != 0, array, 0) * scales


def _unit_rows(jacobian: Array, units: Array, active: Array) -> tuple[Array, Array]:
    """The active rows with length 1 in these units, and the factor that gave each that length."""
    rows = _scaled(jacobian, jnp.outer(active, units))
    lengths = jnp.linalg.norm(lax.stop_gradient(rows), axis=1)
    factors = jnp.where(lengths > 0, 1 / lengths, active)
    return rows * factors[:, None], factors


def sensitivity(
    x: Array, values: Array, slopes: Array, hessian_for: Callable[[Array], Array], inequalities: int, run: Run
) -> Sensitivity:
    """``values`` and the rows of ``slopes`` are the function's and then the constraints'."""
    eps, x, gradient, jacobian = float(jnp.finfo(x.dtype).eps), lax.stop_gradient(x), slopes[0], slopes[1:]
    extent, size = lax.stop_gradient((common.extent(x, run), common.magnitude(x, run)))
    on_wall, touching = 10 * eps**0.75, 3 * eps**0.5
    at_lower, at_upper = x - run.lower <= on_wall * extent, run.upper - x <= on_wall * extent
    movable = common.is_continuous(run)
    free = movable & ~at_lower & ~at_upper
    is_inequality = jnp.arange(len(jacobian)) < inequalities
    reach = jnp.sum(jnp.abs(_scaled(jacobian, (free * size)[None])), axis=1)
    active = ~is_inequality | (values[1:] >= -touching * reach)

    # The multipliers are those that leave the least slope.
    rows, factors = _unit_rows(jacobian, free * extent, active)
    gram = jnp.matmul(rows, rows.T, precision="highest") + jnp.diag(jnp.where(active, 10 * eps, 1))
    multipliers = -factors * jnp.linalg.solve(gram, times(rows, _scaled(gradient, free * extent)))
    weights = jnp.concatenate([jnp.ones(1, x.dtype), multipliers])
    slope, hessian = jnp.sum(_scaled(slopes, weights[:, None]), axis=0), hessian_for(weights)

    # In units where each curvature is 1, one threshold tells a flat direction at any scale.
    bend = lax.stop_gradient(jnp.abs(jnp.diagonal(hessian)) * extent**2)
    steepest = lax.stop_gradient(jnp.max(jnp.abs(_scaled(gradient, free * extent))))
    usual = jnp.maximum(jnp.max(jnp.where(free, bend, 0)), steepest)
    bend = jnp.where((bend > 0) & (bend < jnp.inf), bend, jnp.where(usual > 0, usual, 1))
    units = extent * lax.rsqrt(bend)
    rows, factors = _unit_rows(jacobian, free * units, active)
    curvature = _scaled(hessian, jnp.outer(free * units, free * units)) + jnp.diag(~free)
    system = jnp.block([[curvature, rows.T], [rows, -jnp.diag(~active).astype(x.dtype)]])
    scales = jnp.concatenate([free * units, factors])

    # At an isolated minimum the system has a positive eigenvalue for each coordinate and a negative one for each row.
    eigenvalues, vectors = jnp.linalg.eigh(lax.stop_gradient(system))
    unsettled = jnp.max(jnp.abs(_scaled(slope, free * extent / bend)))
    flat = 30 * eps * len(system) ** 0.5 + jnp.minimum(10 * unsettled, 1e-3)
    isolated = (jnp.sum(eigenvalues > flat) == len(x)) & (jnp.sum(eigenvalues < -flat) == len(rows))

    # Newton's step from x must be short, or gain no more than rounding.
    left = times(vectors.T, _scaled(jnp.concatenate([slope, values[1:]]), scales))
    newton = left / jnp.where(jnp.abs(eigenvalues) > flat, eigenvalues, flat)
    step = (scales * times(vectors, newton))[: len(x)]
    short = jnp.all(jnp.abs(step) <= max(1e-3, 30 * eps**0.5) * extent)
    stationary = short | (jnp.abs(jnp.sum(left * newton)) <= 100 * eps * jnp.abs(values[0]))

    # How far x would go if each wall or inequality were taken away, as a share of its size.
    walls = jnp.where(movable & ~free, jnp.where(at_lower, slope, -slope) * extent / bend, jnp.inf)
    pushes = multipliers / factors * jnp.max(jnp.abs(rows) * lax.rsqrt(bend)[None], axis=1)
    least_push = jnp.concatenate([walls, jnp.where(active & is_inequality & (reach > 0), pushes, jnp.inf)]).min()

    fault = jnp.select(
        [~stationary | (least_push < -1e-2), ~isolated, ~(least_push > touching)],
        [Fault.NOT_STATIONARY.value, Fault.NOT_ISOLATED.value, Fault.WEAKLY_ACTIVE.value],
    )
    return Sensitivity(at_lower & (~at_upper | (slope >= 0)), at_upper, weights, scales, jnp.linalg.inv(system), fault)
