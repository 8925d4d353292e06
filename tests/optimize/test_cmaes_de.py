"""CMA-ES against a plain loop of the tutorial's equations, and differential evolution against SciPy's."""

import math
from collections import Counter
from itertools import permutations

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import differential_evolution

from firedamp.optimize import METHODS, Context, draws, functions, minimize_batch
from firedamp.optimize.methods import cmaes, de


def tutorials_update(m, sigma, C, p_sigma, p_c, x, cost, g):
    """Hansen's equations 41 to 58, with the Cholesky factor as the root of C."""
    lam, n = x.shape
    mu, raw = lam // 2, [math.log((lam + 1) / 2) - math.log(i + 1) for i in range(lam)]
    mu_eff, mu_bad = (sum(part) ** 2 / sum(w**2 for w in part) for part in (raw[:mu], raw[mu:]))
    c_sigma, c_c = (mu_eff + 2) / (n + mu_eff + 5), (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)
    d_sigma = 1 + 2 * max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + c_sigma
    c_1 = 2 / ((n + 1.3) ** 2 + mu_eff)
    c_mu = min(1 - c_1, 2 * (1 / 4 + mu_eff + 1 / mu_eff - 2) / ((n + 2) ** 2 + mu_eff))
    alpha = min(1 + c_1 / c_mu, 1 + 2 * mu_bad / (mu_eff + 2), (1 - c_1 - c_mu) / (n * c_mu))
    w = [one / sum(raw[:mu]) if one >= 0 else alpha * one / -sum(raw[mu:]) for one in raw]

    y, whiten = [(x[i] - m) / sigma for i in np.argsort(cost)], np.linalg.inv(np.linalg.cholesky(C))
    y_w, chi = sum(w[i] * y[i] for i in range(mu)), math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2))
    p_sigma = (1 - c_sigma) * p_sigma + math.sqrt(c_sigma * (2 - c_sigma) * mu_eff) * whiten @ y_w
    h = np.linalg.norm(p_sigma) / math.sqrt(1 - (1 - c_sigma) ** (2 * (g + 1))) < (1.4 + 2 / (n + 1)) * chi
    p_c = (1 - c_c) * p_c + h * math.sqrt(c_c * (2 - c_c) * mu_eff) * y_w
    new = (1 + c_1 * (1 - h) * c_c * (2 - c_c) - c_1 - c_mu * sum(w)) * C + c_1 * np.outer(p_c, p_c)
    for i in range(lam):
        new += c_mu * w[i] * (1 if w[i] >= 0 else n / np.sum((whiten @ y[i]) ** 2)) * np.outer(y[i], y[i])
    return (
        m + sigma * y_w,
        sigma * math.exp(c_sigma / d_sigma * (np.linalg.norm(p_sigma) / chi - 1)),
        new,
        p_sigma,
        p_c,
    ), h


@pytest.mark.parametrize(("path_length", "usual"), [(0.3, True), (9, False)])
def test_a_cmaes_update_is_the_tutorials(path_length, usual):
    rng = np.random.default_rng(0)
    (mean, size_path, path), z, cost = rng.normal(size=(3, 4)), rng.normal(size=(9, 4)), rng.normal(size=9)
    covariance, size_path = np.cov(rng.normal(size=(4, 8))), path_length * size_path
    factor = np.linalg.cholesky(covariance)
    with jax.enable_x64(True):
        state = cmaes.State(mean, 0.7, covariance, factor, size_path, path, z, z @ factor.T, 2.0, 0.0)
        ours = jax.jit(cmaes.adapt)(state, cost, np.ones(4))
    theirs, h = tutorials_update(mean, 0.7, covariance, size_path, path, mean + 0.7 * state.steps, cost, 2)
    assert h == usual
    for name, value in zip(("mean", "step_size", "covariance", "size_path", "covariance_path"), theirs, strict=True):
        np.testing.assert_allclose(getattr(ours, name), value, rtol=1e-11)


def test_samples_are_folded_into_the_box_without_a_jump():
    x, box = np.linspace(-40, 40, 8001, dtype=np.float32)[:, None], np.float32([[1], [11]])
    folded = np.asarray(jax.jit(cmaes.into_box)(x, Context(None, *box, *[None] * 4)))
    assert (folded.min(), folded.max()) == pytest.approx((1, 11), abs=1e-4)
    assert abs(np.diff(folded[:, 0])).max() < 0.0101
    assert np.array_equal(folded[(x > 2) & (x < 10)], x[(x > 2) & (x < 10)])


def test_cmaes_learns_a_rotated_ellipsoid_and_restarts_out_of_local_minima():
    def fun(x, rippled, optimum, rotation):
        z = rotation @ (x - optimum)
        return jnp.where(rippled, functions.rastrigin(z), functions.ellipsoid(z))

    options = {"method": "cmaes", "population": 8, "max_evals": 24_000, "shared_args": functions.instance(3, 0)}
    result = minimize_batch(fun, [(-5, 5)] * 3, seeds=range(20), args=(np.arange(20) < 10,), **options)
    assert (result.history[10:, 200] < 1e-8).all()
    assert (result.history[:10, 150] < 1e-8).sum() < 3 < 5 < (result.fun[:10] < 1e-8).sum()


def test_partners_are_three_other_members_all_equally_likely():
    keys = jax.vmap(draws.key_for, (None, 0))(jnp.uint32(0), jnp.arange(4800))
    chosen = np.stack(jax.jit(jax.vmap(lambda key: de.partners(key, 5)))(keys), axis=-1)
    counts = Counter(map(tuple, chosen[:, 2].tolist()))
    assert set(counts) == set(permutations([0, 1, 3, 4], 3))
    assert 150 < min(counts.values()) <= max(counts.values()) < 250


@pytest.mark.parametrize(
    ("strategy", "mutation", "recombination"), [("best1bin", (0.5, 1.0), 0.7), ("rand1bin", (0.5, 0.5), 0.9)]
)
def test_differential_evolution_converges_at_scipys_rate(strategy, mutation, recombination):
    def fun(x):
        return ((x - 4) ** 2).sum(axis=0)

    def scipys(seed):
        start = np.random.default_rng(seed).uniform(-5, 5, (30, 5))
        options = {"init": start, "tol": 0, "polish": False, "updating": "deferred", "vectorized": True, "rng": seed}
        return differential_evolution(
            fun, bounds, (), strategy, 40, mutation=mutation, recombination=recombination, **options
        ).fun

    bounds, method = [(-5, 5)] * 5, de.DE(mutation, recombination, strategy == "best1bin")
    assert (method == METHODS["de"]) == (strategy == "best1bin")
    ours = minimize_batch(fun, bounds, seeds=range(200), method=method, iterations=40).fun
    assert np.median(np.log10(ours)) == pytest.approx(np.median(np.log10([scipys(k) for k in range(20)])), abs=0.35)
