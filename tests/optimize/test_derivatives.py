"""Derivatives of a solution, against closed forms. Cases share one function, since each new one compiles."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from firedamp.optimize import Float, least_squares, minimize


@pytest.fixture(autouse=True)
def _float64():
    with jax.enable_x64(True):
        yield


def solve(p):
    """With no bound in the way, x = inverse([[2, coupling], [coupling, 2]]) 2 a."""
    a, (top, coupling, kink) = p[:2], p[2:]

    def fun(x, a):
        return -(jnp.sum((x - a) ** 2) + coupling * x[0] * x[1] + kink * jnp.abs(x[0] - 0.3))

    result = minimize(fun, [(-5, 5), (0, top)], args=(a,), maximize=True, method="pso")
    return result.x, result.fun


jacobians = jax.jacfwd(solve)


def test_args_bounds_and_closed_over_values_move_the_solution():
    x, fun = jacobians(jnp.array([1, 1, 1, 1, 0.0]))
    np.testing.assert_allclose(x[:, :4], np.array([[12, -6, 0, -2], [-6, 12, 0, -2]]) / 9, atol=1e-6)
    np.testing.assert_allclose(fun[:4], [-2 / 3, -2 / 3, 0, -4 / 9], atol=1e-6)
    # Now the top holds x[1], and x[0] = a[0] - coupling top / 2.
    x, fun = jacobians(jnp.array([1, 3, 1, 1, 0.0]))
    np.testing.assert_allclose(x[:, :4], [[1, 0, -0.5, -0.5], [0, 0, 1, 0]], atol=1e-6)
    np.testing.assert_allclose(fun[:4], [-1, -4, 3.5, -0.5], atol=1e-6)


@pytest.mark.parametrize(
    ("p", "cause"), [([1, 1, 1, 1, 9], "kink"), ([1, 1, 1, 2, 0], "flat"), ([np.nan, 1, 1, 1, 0], "no feasible")]
)
def test_where_there_is_no_derivative_it_raises(p, cause):
    with pytest.raises(ValueError, match=cause):
        jacobians(jnp.array(p, float))


def test_under_jit_that_is_nan_but_a_flat_minimum_still_has_a_value():
    gradients = jax.jit(lambda p: (jax.grad(lambda p: solve(p)[0][0])(p), jax.grad(lambda p: solve(p)[1])(p)))
    assert np.isnan(gradients(jnp.array([1, 1, 1, 1, 9.0]))).all()
    x, fun = gradients(jnp.array([1, 1, 1, 2, 0.0]))
    assert np.isnan(x).all()
    assert fun[0] + fun[1] == pytest.approx(-2)


def test_active_constraints_are_respected():
    def lowest(r):  # x = (-s, -s, r / 2), with s = sqrt((r - r^2 / 4) / 2)
        limits = {"constraints": lambda x: jnp.array([x @ x - r, x[0] - 4]), "equalities": lambda x: x[2] - r / 2}
        result = minimize(jnp.sum, [(-5, 5)] * 3, **limits)
        return result.x, result.fun

    slope = 0.25 / (2 * 0.375**0.5)
    x, fun = jax.jacrev(lowest)(1.0)
    np.testing.assert_allclose([*x, fun], [-slope, -slope, 0.5, 0.5 - 2 * slope], atol=1e-4)


def test_a_fit_follows_its_data_as_the_normal_equations_say():
    t = np.linspace(1, 2, 7)

    def fit(y):
        bounds = {"a": (-9, 9), "b": Float(1e-3, 1e3, log=True)}
        result = least_squares(lambda x: x["a"] + x["b"] * t - y, bounds, method="pso")
        return result.x["a"], result.x["b"], result.stderr["a"]

    *slopes, of_the_error = jax.jacfwd(fit)(1 + 2 * t + 0.1 * np.sin(9 * t))
    np.testing.assert_allclose(slopes, np.linalg.pinv(np.c_[t**0, t]), atol=1e-5)
    assert np.isnan(of_the_error).all()
