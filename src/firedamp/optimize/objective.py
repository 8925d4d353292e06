"""A JAX function and its constraints, as the scores and slopes of a generation."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from firedamp.optimize import driver, tracing
from firedamp.optimize.moves import linear_algebra
from firedamp.optimize.moves.levenberg_marquardt import GaussNewton
from firedamp.optimize.parameters import Parameters
from firedamp.optimize.strategy import Derivatives, Run, Scored
from firedamp.optimize.tracing import TracedFunction

Mode = Literal["forward", "reverse"]
JACOBIANS: dict[Mode, Callable[..., Any]] = {"forward": jax.jacfwd, "reverse": jax.jacrev}


def trace(
    functions: tuple[Callable[..., Any] | None, ...],
    gives_residuals: bool,
    parameters: Parameters | None,
    x: Any,
    args: tuple[Any, ...],
) -> TracedFunction:
    """One function of ``(x, args)`` that gives the value or residuals and both kinds of constraint, as returned.

    This runs at every call, so over a plain box it adds no operation of its own.
    """

    def outputs(x: Array, args: tuple[Any, ...]) -> list[list[Any]]:
        x = x if parameters is None else parameters.values(x)
        parts = [jax.tree.leaves(None if part is None else part(x, *args)) for part in functions]
        size = sum(map(np.size, parts[0]))
        if not gives_residuals and size != 1:
            raise ValueError(
                f"The function must return one number for one point, not {size}. For residuals, use least_squares."
            )
        if not size:
            raise ValueError("The function returned no residuals.")
        return parts

    return tracing.trace(outputs, x, args)


def _flat(parts: list[Any], dtype: Any) -> Array:
    if any(jnp.iscomplexobj(part) for part in parts):
        raise ValueError("The function returned complex numbers. Return their real and imaginary parts.")
    return jnp.concatenate([jnp.ravel(part).astype(dtype) for part in parts]) if parts else jnp.zeros(0, dtype)


class Objective:
    """``function`` with its arguments, inside a compiled run. ``point`` has the type of those that it is given."""

    def __init__(
        self, function: TracedFunction, args: tuple[Any, ...], gives_residuals: bool, sign: int, run: Run, point: Array
    ) -> None:
        self.sign, self.point = sign, point
        self.function, self.args, self.gives_residuals, self.run = function, args, gives_residuals, run

    @cached_property
    def sizes(self) -> list[int]:
        return [len(output) for output in jax.eval_shape(self._outputs, self.point)]

    @property
    def derivatives(self) -> Derivatives:
        return "none" if self.mode is None else "gauss-newton" if self.gives_residuals else "gradient"

    def _outputs(self, x: Array) -> tuple[Array, ...]:
        main, *constraints = (_flat(part, x.dtype) for part in self.function(x, self.args))
        return main if self.sign > 0 else -main, *constraints

    @cached_property
    def mode(self) -> Mode | None:
        """The cheaper way to differentiate, or else the other: a while loop has no reverse mode, for one."""
        forward_first = sum(self.sizes) > 1 and sum(self.sizes) >= len(self.run.lower)
        modes: tuple[Mode, Mode] = ("forward", "reverse") if forward_first else ("reverse", "forward")
        for mode in modes:
            try:
                jax.eval_shape(JACOBIANS[mode](self._outputs), self.point)
            except (ValueError, TypeError, NotImplementedError):
                continue
            return mode
        return None

    def _with_jacobian(self, x: Array, mode: Mode | None) -> tuple[tuple[Array, ...], Array]:
        """The outputs, and their derivatives with a row for each coordinate."""

        def joined(x: Array) -> tuple[Array, tuple[Array, ...]]:
            outputs = self._outputs(x)
            return jnp.concatenate(outputs), outputs

        if mode == "reverse":
            values, backward, outputs = jax.vjp(joined, x, has_aux=True)
        else:
            values, forward, outputs = jax.linearize(joined, x, has_aux=True)

        def jacobian() -> Array:
            if mode == "reverse":
                return jax.vmap(backward, out_axes=1)(jnp.eye(len(values), dtype=x.dtype))[0]
            return jax.vmap(forward)(jnp.eye(len(x), dtype=x.dtype))

        # The branch also stops XLA from computing the function's sines and the like again for every row.
        return outputs, lax.cond(jnp.isfinite(values[0]), jacobian, lambda: jnp.zeros((len(x), len(values)), x.dtype))

    def value_and_constraints(self, x: Array) -> Array:
        value, inequalities, equalities, _ = self._evaluate("none", x)
        return jnp.concatenate([value[None], inequalities, equalities])

    def gauss_newton(self, x: Array) -> GaussNewton:
        (residuals, *_), jacobian = self._with_jacobian(x, self.mode)
        # One row's undefined slope, as of a power at 0, should not hide what the other rows say.
        jacobian = jnp.where(jnp.isfinite(jacobian), jacobian, 0)
        return GaussNewton(
            residuals, linear_algebra.times(jacobian, residuals), linear_algebra.gram(jacobian, jacobian)
        )

    def _evaluate(self, derivatives: Derivatives, x: Array) -> tuple[Array, Array, Array, Any]:
        slopes: Any = None
        if derivatives == "gauss-newton":
            slopes = self.gauss_newton(x)
            main, inequalities, equalities = slopes.residuals, x[:0], x[:0]
        elif derivatives == "gradient":
            (main, inequalities, equalities), jacobian = self._with_jacobian(x, self.mode)
            slopes = jacobian.T
        else:
            main, inequalities, equalities = self._outputs(x)
        return jnp.sum(main**2) if self.gives_residuals else main[0], inequalities, equalities, slopes

    def score(self, x: Array, inside: Array, derivatives: Derivatives) -> Scored:
        evaluate = partial(self._evaluate, derivatives)
        if any("callback" in name for name in self.function.primitives):
            # Python sees each call, so points that do not count are skipped rather than masked.
            blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(evaluate, x[0]))
            found = lax.map(lambda row: lax.cond(row[1], evaluate, lambda _: blank, row[0]), (x, inside))
        elif len(x) == 1:
            found = jax.tree.map(lambda leaf: leaf[None], evaluate(x[0]))
        else:
            found = jax.vmap(evaluate)(x)
        value, inequalities, equalities, slopes = found
        return driver.score(x, inside, value, inequalities, equalities, self.run)._replace(slopes=slopes)
