import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from firedamp.optimize import draws, functions, minimize, search
from firedamp.optimize.methods import aft


@pytest.mark.parametrize(
    ("progress", "distance", "potential"),
    [(0.1, 1.960397347, 0.078134240), (0.5, 1.213061319, 0.094228619), (1.0, 0.270670566, 0.101160091)],
)
def test_schedules_have_the_published_values(progress, distance, potential):
    assert aft.tracking_distance(progress) == pytest.approx(distance, abs=1e-6)
    assert aft.perception_potential(progress) == pytest.approx(potential, abs=1e-6)


def test_the_worked_move():
    thief = aft.State(latest=np.array([3, 2]), best=np.array([2, 0]), best_cost=None)
    step = aft.stride(thief, np.array([0, 4]), 0.5, 0.25)
    assert (1 + step).tolist() == [1.25, -0.5]
    assert (1 - step).tolist() == [0.75, 2.5]


def plain_proposals(y, p, g, lower, upper, s, key):
    """One thief and one coordinate at a time, from the same random words."""
    count, dimension = y.shape
    td, pp = 2 * np.exp(-2 * s**2), 0.1 * np.log(2.75 * s**0.1)
    move = np.asarray(draws.uniform(key, 0, (count,), float))
    memory = np.asarray(draws.integers(key, 1, (count,), count - 1))
    each, once = np.asarray(draws.words(key, 2, y.shape)), np.asarray(draws.words(key, 3, (count,)))
    x = np.empty_like(y)
    for i in range(count):
        for j in range(dimension):
            word = int(each[i, j] if move[i] < 0.5 else once[i])
            r1, r2, sign = ((word >> 16) + 0.5) / 2**16, ((word >> 1 & 0x7FFF) + 0.5) / 2**15, 1 if word & 1 else -1
            d = td * (r1 * (p[i, j] - y[i, j]) + r2 * (y[i, j] - p[memory[i], j]))
            if move[i] < 0.5:
                x[i, j] = g[j] - sign * d
            elif move[i] > 1 - pp / 2:
                x[i, j] = td * (lower[j] + ((each[i, j] >> 9) + 0.5) / 2**23 * (upper[j] - lower[j]))
            else:
                x[i, j] = g[j] + sign * d
    return x


def test_the_whole_run_follows_a_plain_loop():
    def fun(x):
        return ((x - 0.3) ** 2).sum()

    lower, upper, seen = np.full(4, -1.0), np.full(4, 2.0), []
    result = search(lambda x: seen.append(x) or fun(x), np.c_[lower, upper], method="aft", iterations=25, cache=False)
    y = np.array(seen[:30])
    p, expected = y.copy(), list(y.copy())
    for t in range(1, 26):
        with jax.enable_x64(True):
            key = draws.key_for(jnp.uint32(0), jnp.int32(t))
            proposals = plain_proposals(y, p, min(p, key=fun).copy(), lower, upper, t / 25, key)
        for i, x in enumerate(proposals):
            if (lower <= x).all() and (x <= upper).all():
                expected.append(x)
                y[i], p[i] = x, x if fun(x) < fun(p[i]) else p[i]
    np.testing.assert_allclose(seen, expected, atol=1e-9)
    with jax.enable_x64(True):
        compiled = minimize(fun, np.c_[lower, upper], method="aft", iterations=25)
    np.testing.assert_allclose(compiled.history, result.history, rtol=1e-6)


def test_draws_are_uniform_and_unrelated_across_places_streams_iterations_and_seeds():
    def sample(seed, iteration, stream):
        return np.asarray(
            draws.uniform(draws.key_for(jnp.uint32(seed), jnp.int32(iteration)), stream, (40_001,), "float32")
        )

    base = sample(0, 1, 0)
    others = [base[1:], *(sample(*changed)[:-1] for changed in [(1, 1, 0), (0, 2, 0), (0, 1, 1)])]
    assert stats.kstest(base, "uniform").pvalue > 0.001
    for other in others:
        assert stats.chisquare(np.histogram2d(base[:-1], other, 16)[0].ravel()).pvalue > 0.001
    assert stats.kstest(draws.normal(jnp.array([3, 4], jnp.uint32), 0, (40_000,), "float32"), "norm").pvalue > 0.001


def test_ours_solves_a_rotated_ellipsoid_that_the_published_one_cannot():
    def fun(x, optimum, rotation):
        return functions.moved(x, optimum, rotation, name="ellipsoid")

    with jax.enable_x64(True):
        ours, published = (
            float(minimize(fun, [(-5, 5)] * 8, args=functions.instance(8, 0), method=name).fun)
            for name in ("aft+", "aft")
        )
    assert ours < 1e-8 < 1 < published


@pytest.mark.parametrize("name", functions.FUNCTIONS)
def test_test_functions_have_their_minimum_of_zero_at_the_shift(name):
    optimum, rotation = map(jnp.asarray, functions.instance(5, 1))
    assert functions.moved(optimum, optimum, rotation, name=name) == 0
    assert functions.moved(optimum + 0.01, optimum, rotation, name=name) > 0
