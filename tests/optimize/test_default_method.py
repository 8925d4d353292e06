"""What "aft+" finds, on problems whose answers are known."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from firedamp.optimize import AFTPlus, Choice, Float, Int, Status, functions, minimize, minimize_batch, search

POPULATION_ONLY = AFTPlus(descend=False)


def sphere(x, centre):
    return ((x - centre) ** 2).sum()


@pytest.mark.parametrize("solve", [minimize, search])
@pytest.mark.parametrize("method", ["aft+", POPULATION_ONLY])
def test_an_optimum_on_near_or_far_from_a_wall_is_found_in_any_box(solve, method):
    for low, high in [(0, 1e4), (2.999, 3.001), (-1e6, 1e6), (3, 10), (-10, 3.0001), (4, 1e4)]:
        result = solve(sphere, [(low, high)] * 2, args=(3.0,), method=method)
        np.testing.assert_allclose(result.x, max(low, 3), atol=1e-6, err_msg=f"in {low, high}")


@pytest.mark.parametrize("method", ["aft+", POPULATION_ONLY])
def test_a_rotated_ellipsoid_next_to_a_corner(method):
    def fun(x, rotation):
        return functions.ellipsoid(rotation @ (x - 0.95))

    rotations = np.array([functions.instance(10, seed)[1] for seed in range(12)])
    assert minimize_batch(fun, [(0, 1)] * 10, seeds=range(12), args=(rotations,), method=method).fun.max() < 1e-10


@pytest.mark.parametrize(("method", "dimension", "error"), [("aft+", 1000, 1e-12), (POPULATION_ONLY, 120, 1)])
def test_a_wide_problem_needs_no_matrix(method, dimension, error):
    centre, weights = np.linspace(-6, 4, dimension), np.logspace(0, 1, dimension)
    result = minimize(lambda x: jnp.sum(weights * (x - centre) ** 2), [(-5, 5)] * dimension, method=method)
    assert sphere(result.x, np.maximum(centre, -5)) < error


@pytest.mark.parametrize("solve", [minimize, search])
def test_x0_is_a_real_start(solve):
    t, truth = np.linspace(0, 4, 40), np.array([2, 0.5, 3, 3])

    def curve(p):
        return p[0] * np.e ** (-p[1] * t) + p[2] * np.e ** (-p[3] * t)

    result = solve(lambda p: sphere(curve(p), curve(truth)), [(0, 100)] * 4, x0=truth * 1.1, max_evals=200)
    np.testing.assert_allclose(result.x, truth, rtol=1e-4)


def test_step_is_the_first_move_from_x0():
    result = search(sphere, [(0, 100)] * 2, args=(90.0,), x0=[10, 10], step=0.5, iterations=14)
    first_move = result.trials[["x0", "x1"]].sub(10).query("x0 > 1e-3").iloc[0]
    np.testing.assert_allclose(first_move, 0.5, rtol=1e-3)


def through_python(x):
    return jax.pure_callback(lambda x: np.sum((x - 1.3) ** 2), jax.ShapeDtypeStruct((), x.dtype), x)


def by_a_while_loop(x):
    return jax.lax.while_loop(lambda one: one[0] < 3, lambda one: (one[0] + 1, one[1] + sphere(x, 1.3)), (0, 0 * x[0]))[
        1
    ]


MISLEADING = {
    "steps": lambda x: jnp.sum(jnp.floor(100 * jnp.abs(x - 1.3))),
    "kinks": lambda x: jnp.max(jnp.abs(x - 1.3)),
    "ripples": lambda x: sphere(x, 1.3) * (1.5 + jnp.sin(1e4 * x.sum())),
    "NaN slopes": lambda x: sphere(x, 1.3) + jnp.where(x[0] > 9, jnp.sqrt(x[0] - 9), 0),
    "NaN values": lambda x: jnp.where(x.min() < 1, jnp.nan, sphere(x, 1.3)),
    "a wrong slope": lambda x: 2 * jax.lax.stop_gradient(sphere(x, 1.3)) - sphere(x, 1.3),
    "no derivative": through_python,
    "no reverse mode": by_a_while_loop,
}


@pytest.mark.parametrize("name", MISLEADING)
def test_where_derivatives_mislead_the_population_takes_over(name):
    np.testing.assert_allclose(minimize(MISLEADING[name], [(-5, 5)] * 3, max_evals=3000).x, 1.3, atol=0.01)


def test_it_stays_global_and_claims_convergence_only_when_right():
    centres = np.random.default_rng(0).uniform(-4, 4, (40, 6))
    # The constant must not hide the differences between the minima.
    result = minimize_batch(lambda x, c: 1e9 + functions.rastrigin(x - c), [(-5, 5)] * 6, seeds=0, args=(centres,))
    solved = result.fun < 1e9 + 1e-4
    assert solved.mean() >= 0.95
    assert solved[result.converged].all()


@pytest.mark.parametrize("solve", [minimize, search])
def test_minima_in_a_narrow_box_far_from_zero_are_told_apart(solve):
    def fun(x):
        z = 10 * (x - 1e9) - 7.3
        return (z**2 - 10 * (np.e ** (2j * np.pi * z)).real).sum()

    np.testing.assert_allclose(solve(fun, [(1e9, 1e9 + 1)] * 2).x - 1e9, 0.73, atol=1e-4)


def test_a_plateau_is_no_agreement():
    def hole(x):
        return jnp.minimum(sphere(x, 3.7), 0.2)

    assert minimize_batch(hole, [(-5, 5)] * 2, seeds=range(40)).fun.max() < 1e-12


@pytest.mark.parametrize("solve", [minimize, search])
def test_the_result_says_why_the_run_ended(solve):
    def run(**options):
        return solve(sphere, [(-5, 5)] * 2, args=(1.0,), **options)

    settled, spent, missed = run(), run(tol=0), run(target=-1)
    assert (settled.converged, settled.success, settled.nfev < 1000) == (True, True, True)
    assert "restarts" in settled.message
    assert (spent.converged, spent.success, spent.nfev) == (False, True, 10_530)
    assert (missed.status, missed.nfev) == (Status.TARGET_MISSED, 10_530)


def test_declared_noise_gives_the_centre_and_an_unbiased_value():
    rng, errors = np.random.default_rng(0), []
    for seed in range(8):
        result = search(lambda x: sphere(x, 1.0) + rng.normal(), [(-5, 5)] * 4, noisy=True, max_evals=3000, seed=seed)
        assert sphere(result.x, 1.0) < 0.15
        errors.append(result.fun - sphere(result.x, 1.0))
    assert abs(np.mean(errors)) < 3 / np.sqrt(8 * 300)
    compiled = minimize(lambda x: sphere(x, 1.0) + jnp.sin(1e9 * x.prod()), [(-5, 5)] * 4, noisy=True)
    assert sphere(compiled.x, 1.0) < 0.05
    assert abs(compiled.fun) < 0.15


def test_a_hundred_trials_tune_a_mixed_space_whose_choices_have_no_order():
    costs = np.random.default_rng(1).permuted(np.tile(np.arange(6) / 5, (2, 1)), axis=1)
    space = {"a": Choice(range(6)), "b": Choice(range(6)), "rate": Float(1e-5, 1, log=True), "depth": Int(1, 20)}

    def fun(x):
        return costs[0, x["a"]] + costs[1, x["b"]] + (np.log10(x["rate"]) + 3) ** 2 + ((x["depth"] - 13) / 5) ** 2

    results = [search(fun, space, max_evals=100, seed=seed) for seed in range(3)]
    assert max(result.fun for result in results) < 1e-3
    assert max(result.nfev for result in results) <= 100


def test_a_pursuit_learns_choices():
    costs = np.random.default_rng(2).uniform(size=(6, 8))
    space = {f"c{k}": Choice(range(8)) for k in range(6)}
    result = search(
        lambda x: costs[range(6), list(x.values())].sum(), space, max_evals=1000, method=AFTPlus(trick=False)
    )
    assert list(result.x.values()) == costs.argmin(axis=1).tolist()
