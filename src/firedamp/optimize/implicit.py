"""A run inside a JAX transformation, whose solution is differentiated by the implicit function theorem.

With the Lagrangian L = f + m c over the active constraints c, a minimum has dL/dx = 0 in the coordinates that no bound
holds, and c = 0. So where the function's inputs change by dp::

    [ H  J^T ] [dx]     [ d(dL/dx)/dp ]
    [ J   0  ] [dm] = - [ dc/dp       ] dp            d fun = dL/dp dp

with H the Hessian of L and J the Jacobian of c. The steps of the run play no part.
"""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.core import Tracer
from jax.custom_derivatives import SymbolicZero

from firedamp.optimize import compiled, sharding
from firedamp.optimize.compiled import Problem
from firedamp.optimize.objective import JACOBIANS
from firedamp.optimize.result import Result
from firedamp.optimize.sensitivity import Fault, Sensitivity, sensitivity

_CAUSES = {
    Fault.FAILED: "the run found no feasible, finite point, or missed its target",
    Fault.NOT_STATIONARY: "the slope at x does not vanish, as at a kink or where the run has not converged",
    Fault.NOT_ISOLATED: "x is no isolated minimum: the function is flat there, or active constraints are redundant",
    Fault.WEAKLY_ACTIVE: "a bound or constraint touches x without holding it, so the derivative differs by side",
}


class _Inputs(NamedTuple):
    """All that a converged solution depends on."""

    constants: list[Any]
    args: tuple[Any, ...]
    lower: Any
    upper: Any

    @classmethod
    def of(cls, problem: Problem, args: tuple[Any, ...]) -> "_Inputs":
        return cls(problem.function.constants, args, problem.run.lower, problem.run.upper)


def solve(problem: Problem, args: tuple[Any, ...]) -> Result:
    return compiled.in_users_terms(problem, _solve(problem, args))


@jax.custom_jvp
@jax.jit
def _solve(problem: Problem, args: tuple[Any, ...]) -> Result:
    return sharding.on_each_shard(compiled.solve_in_coordinates, problem, args)


@functools.partial(_solve.defjvp, symbolic_zeros=True)
def _solve_with_tangents(primals: tuple[Problem, Any], tangents: tuple[Problem, Any]) -> tuple[Result, Result]:
    result, leaves = _solve(*primals), jax.tree.leaves(_Inputs.of(*tangents))
    changes = {index: leaf for index, leaf in enumerate(leaves) if not isinstance(leaf, SymbolicZero)}
    fault, x, fun = _tangents(*primals, result, changes)
    if not isinstance(fault, Tracer) and fault:
        raise ValueError(f"The solution has no derivative: {_CAUSES[Fault(int(fault))]}.")

    def constant(leaf: Any) -> Any:
        return SymbolicZero(jax.typeof(leaf).to_tangent_aval())

    def unknown(leaf: Any) -> Any:
        return _undefined(jnp.ones_like(leaf, bool), changes, leaf.dtype)

    history, stderr = jax.tree.map(unknown, (result.history, result.stderr))
    return result, replace(jax.tree.map(constant, result), x=x, fun=fun, history=history, stderr=stderr)


def _conditions(problem: Problem, args: Any, x: Array) -> tuple[Callable[..., Any], Callable[..., Any], int]:
    """The signed value with the constraints, how to differentiate that, and the number of inequalities."""
    objective = compiled.objective_of(problem, args, x)
    if objective.mode is None:
        raise TypeError("The solution has no derivative, since JAX cannot differentiate the function.")

    def outputs(x: Array, inputs: _Inputs) -> Array:
        own = problem._replace(function=replace(problem.function, constants=inputs.constants))
        return compiled.objective_of(own, inputs.args, x).value_and_constraints(x)

    return outputs, JACOBIANS[objective.mode], objective.sizes[1]


@jax.jit
def _tangents(problem: Problem, args: Any, result: Result, changes: dict[int, Array]) -> tuple[Array, Array, Array]:
    """The fault if any, and the changes in ``x`` and ``fun`` for ``changes`` in some leaves of the inputs."""
    (outputs, derivative, inequalities), inputs = _conditions(problem, args, result.x), _Inputs.of(problem, args)
    leaves = jax.tree.leaves(inputs)

    def lagrangian(x: Array, inputs: _Inputs, weights: Array) -> tuple[Array, tuple[Array, Array]]:
        values = outputs(x, inputs)
        total = jnp.sum(jnp.where(weights != 0, weights * values, 0))
        return total, (total, values)

    slope = derivative(lagrangian, has_aux=True)
    found: Sensitivity = sensitivity(
        result.x,
        outputs(result.x, inputs),
        derivative(outputs)(result.x, inputs),
        lambda weights: jax.jacfwd(lambda x: slope(x, inputs, weights)[0])(result.x),
        inequalities,
        problem.run,
    )

    def conditions(changed: dict[int, Array]) -> Any:
        new = jax.tree.unflatten(jax.tree.structure(inputs), (dict(enumerate(leaves)) | changed).values())
        x = result.x
        if changed.keys() & {len(leaves) - 2, len(leaves) - 1}:  # a coordinate moves with the bound that holds it
            walls = jnp.where(found.at_lower, new.lower, jnp.where(found.at_upper, new.upper, 0))
            x = x + (walls - lax.stop_gradient(walls))
        return x, slope(x, new, found.weights)

    _, (carried, (tilt, (gain, shift))) = jax.jvp(
        conditions, ({index: leaves[index] for index in changes},), (changes,)
    )
    fault = jnp.where(result.success, found.fault, Fault.FAILED.value)
    x = carried + found.response(tilt, shift[1:]) + _undefined(fault != 0, changes, gain.dtype)
    # The value of a minimum has a derivative even where its place has none.
    fun = problem.flags.sign * gain + _undefined((fault != 0) & (fault < Fault.NOT_ISOLATED.value), changes, gain.dtype)
    return fault, x, fun


def _undefined(where: Any, changes: dict[int, Array], dtype: Any) -> Array:
    """NaN or 0. It depends on every change, so that in reverse mode too the NaN reaches them all."""
    return jnp.where(where, jnp.nan, 0).astype(dtype) * sum(jnp.sum(one).real.astype(dtype) for one in changes.values())
