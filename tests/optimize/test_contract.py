"""What every method promises."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from firedamp.optimize import METHODS, minimize, minimize_batch, search

BOX = np.array([(1.0, 2.0), (-3.0, 0.1), (5.0, 5.0)])
CENTRE = np.array([1.7, -1.0, 5.0])

pytestmark = pytest.mark.parametrize("method", METHODS)


def patchy(x, centre):
    """NaN on part of the box. Far worse than NaN, -1, outside it."""
    inside = jnp.all((x >= BOX[:, 0]) & (x <= BOX[:, 1]))
    return jnp.where(inside, jnp.where(x[0] < 1.2, jnp.nan, jnp.sum((x - centre) ** 2)), -1)


def run(method, seed=0, centre=CENTRE):
    return minimize(patchy, BOX, method=method, iterations=60, seed=seed, args=(centre,))


def test_finds_a_shifted_minimum_and_reports_it_truly(method):
    result = run(method)
    assert result.success
    assert 0 <= result.fun < 0.01
    assert result.fun == pytest.approx(float(patchy(result.x, CENTRE)), abs=1e-6)
    assert result.failures > 0
    assert result.nfev == 30 * 61 or (method in ("aft", "aft+") and result.nfev < 30 * 61)
    assert result.history[-1] == result.fun
    assert (np.diff(result.history) <= 0).all()


def test_a_seed_gives_one_result_and_leaves_global_generators_alone(method):
    first = run(method)
    np.random.seed(1)  # noqa: NPY002
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert np.array_equal(run(method).history, first.history)
    assert not np.array_equal(run(method, seed=1).history, first.history)
    assert np.array_equal(np.random.get_state()[1], before)  # noqa: NPY002


def test_each_run_of_a_batch_is_the_run_alone(method):
    centres = CENTRE + np.array([[0, 0, 0], [0.1, -1, 0], [0.2, 0.5, 0]])
    batch = minimize_batch(patchy, BOX, seeds=[4, 5, 6], args=(centres,), method=method, iterations=60)
    for index, seed in enumerate([4, 5, 6]):
        alone = run(method, seed, centres[index])
        assert np.array_equal(batch.x[index], alone.x)
        assert np.array_equal(batch.history[index], alone.history)


@pytest.mark.parametrize("budget", [20, 1001])
def test_search_calls_only_inside_the_box_and_spends_exactly_its_budget(method, budget):
    calls, options = [], {"max_evals": budget, "tol": 0, "cache": False}
    result = search(lambda x: calls.append(x) or x.sum(), BOX, method=method, **options)
    assert result.nfev == len(calls) == budget
    assert not np.isnan(result.history).any()
    assert ((BOX[:, 0] <= calls) & (calls <= BOX[:, 1])).all()
    assert result.fun == min(x.sum() for x in calls)


def test_survives_two_members_one_coordinate_and_no_finite_value(method):
    with jax.enable_x64(True):
        bounds = np.array([[0, 1]], np.float32)
        result = minimize(lambda x: jnp.inf * x[0], bounds, method=method, population=2, iterations=80)
        assert not result.success
        assert "NaN or infinity" in result.message
        assert result.x.dtype == np.float32
        assert 0 <= result.x[0] <= 1
