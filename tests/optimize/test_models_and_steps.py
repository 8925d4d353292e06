"""The mathematics under the moves, each against an independent solver."""

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from firedamp.optimize.moves import linear_algebra
from firedamp.optimize.moves.constrained_step import constrained_step
from firedamp.optimize.moves.gaussian_process import Process, Scales

minimize_quadratic = jax.jit(linear_algebra.minimize_quadratic)
step_under_constraints = jax.jit(constrained_step, static_argnames="inequalities")


@given(seed=st.integers(0, 10**6), size=st.sampled_from([1, 5, 45]))
def test_a_quadratics_minimum_over_a_box_is_that_of_bounded_least_squares(seed, size):
    rng = np.random.default_rng(seed)
    matrix, targets = rng.normal(size=(size + 2, size)), 3 * rng.normal(size=size + 2)
    lower, upper = -rng.uniform(size=size) * rng.integers(2, size=size), rng.uniform(0.01, 1, size)
    with jax.enable_x64(True):
        step = np.asarray(minimize_quadratic(matrix.T @ matrix, -matrix.T @ targets, lower, upper))
    np.testing.assert_allclose(
        step, optimize.lsq_linear(matrix, targets, (lower, upper), "bvls", tol=1e-14).x, atol=1e-8
    )


@given(seed=st.integers(0, 10**6))
def test_a_constrained_step_meets_the_karush_kuhn_tucker_conditions(seed):
    rng = np.random.default_rng(seed)
    root, gradient, jacobian = rng.normal(size=(6, 4)), 5 * rng.normal(size=4), rng.normal(size=(6, 4))
    constraints = -jacobian @ rng.uniform(-1, 1, 4) - np.r_[rng.uniform(size=5), 0]
    with jax.enable_x64(True):
        found = step_under_constraints(
            root.T @ root, gradient, constraints, jacobian, 5, (-np.ones(4), np.ones(4)), 1.0
        )
    step, multipliers = map(np.asarray, found)
    after, slope = constraints + jacobian @ step, gradient + root.T @ root @ step + jacobian.T @ multipliers
    assert after.max() < 1e-9 > abs(after[5])
    assert multipliers[:5].min() >= 0
    np.testing.assert_allclose(multipliers * after, 0, atol=1e-7)
    np.testing.assert_allclose(np.clip(step - slope, -1, 1), step, atol=1e-7)


def test_the_gaussian_process_is_scikit_learns_and_ignores_unused_rows():
    rng = np.random.default_rng(0)
    x, y, new, lengths = rng.uniform(size=(20, 3)), rng.normal(size=20), rng.uniform(size=(5, 3)), np.array([0.3, 1, 2])
    kernel = 2 * kernels.Matern(lengths, nu=2.5) + 1
    mean, std = GaussianProcessRegressor(kernel, alpha=0.01, optimizer=None).fit(x[:15], y[:15]).predict(new, True)
    with jax.enable_x64(True):
        scales = Scales(-np.log(lengths), np.log(2), -np.inf, np.log(0.01))
        ours = jax.jit(lambda: Process.fit(scales, x, y, np.arange(20) < 15, np.zeros(3, bool)).predict(new))()
        assert np.asarray(ours.mean) == pytest.approx(mean, rel=1e-3)
        assert np.asarray(ours.variance) == pytest.approx(std**2, rel=1e-3)
