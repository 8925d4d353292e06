import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import curve_fit

from firedamp.optimize import Status, least_squares, least_squares_batch

T, BOX = np.linspace(0, 4, 40), [(0, 100)] * 4


def decay(t, a, slow, b, fast):
    return a * np.e ** (-slow * t) + b * np.e ** (-fast * t)


def residuals(x, y):
    return decay(T, *x) - y


def simulated(count):
    rng = np.random.default_rng(0)
    truths = rng.uniform([1, 0.2, 1, 2], [5, 1, 5, 6], (count, 4))
    return truths, np.array([decay(T, *truth) for truth in truths]) + 0.02 * rng.normal(size=(count, len(T)))


def test_from_a_box_alone_fits_and_errors_are_scipys_from_the_truth():
    truths, curves = simulated(300)
    fits = least_squares_batch(residuals, BOX, seeds=0, args=(curves,))
    assert fits.converged.all()
    assert fits.x.dtype == np.float64
    for x, stderr, total, truth, curve in zip(fits.x, fits.stderr, fits.fun, truths, curves, strict=True):
        expected, covariance = curve_fit(decay, T, curve, truth, ftol=1e-13, xtol=1e-13)
        order = [0, 1, 2, 3] if x[1] < x[3] else [2, 3, 0, 1]
        assert total == pytest.approx(np.sum(residuals(expected, curve) ** 2), rel=1e-8)
        np.testing.assert_allclose(x[order], expected, rtol=1e-4)
        np.testing.assert_allclose(stderr[order], np.sqrt(covariance.diagonal()), rtol=1e-3)


def test_nist_boxbod_has_its_certified_values():
    """From NIST's Statistical Reference Datasets, which rate it as of higher difficulty."""
    days, demand = np.array([1, 2, 3, 5, 7, 10]), np.array([109, 149, 149, 191, 213, 224])
    fit = least_squares(lambda b: b[0] * (1 - jnp.exp(-b[1] * days)) - demand, [(0, 1e4), (0, 100)])
    assert fit.fun == pytest.approx(1.1680088766e03, rel=1e-9)
    np.testing.assert_allclose(fit.x, [2.1380940889e02, 5.4723748542e-01], rtol=1e-5)
    np.testing.assert_allclose(fit.stderr, [1.2354515176e01, 1.0455993237e-01], rtol=1e-5)


def test_each_fit_of_a_batch_has_its_own_guess_and_box_and_is_the_fit_alone():
    truths, curves = simulated(5)
    boxes = np.stack([truths / 2, truths * 2], axis=2)
    boxes[4, 0] = truths[4, 0]
    curves[2] = np.nan
    fits = least_squares_batch(residuals, boxes, seeds=range(5), args=(curves,), x0=truths)
    for row in range(5):
        alone = least_squares(residuals, boxes[row], args=(curves[row],), x0=truths[row], seed=row)
        np.testing.assert_equal((fits.x[row], fits.nfev[row]), (alone.x, alone.nfev))
    assert fits.success.tolist() == [True, True, False, True, True]
    assert fits.status[2] == Status.NO_FINITE_VALUE
    assert (fits.x[4, 0], fits.stderr[4, 0]) == (truths[4, 0], 0)
    with pytest.raises(ValueError, match=r"x0\[0, 0\]"):
        least_squares_batch(residuals, boxes, seeds=0, args=(curves,), x0=truths * 3)
    with pytest.raises(ValueError, match="one row for each seed"):
        least_squares_batch(residuals, boxes[:3], seeds=0, args=(curves,))


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_guess_in_the_wrong_valley_does_no_harm(shuffled):
    rng = np.random.default_rng(1)
    t, rates = rng.permutation(T) if shuffled else T, rng.uniform(5, 12, 200)
    curves = np.sin(np.outer(rates, t)) + 0.1 * rng.normal(size=(200, len(t)))
    options = {"seeds": range(200), "args": (curves,), "shared_args": (t,), "x0": [0.5, 1.0]}
    fits = least_squares_batch(lambda x, y, t: x[0] * jnp.sin(x[1] * t) - y, [(0, 5), (0, 15)], **options)
    np.testing.assert_allclose(fits.x[:, 1], rates, atol=0.1)


def test_parameters_that_the_data_leave_open_have_infinite_errors():
    y = 6 * T + 1 + 0.01 * np.cos(50 * T)
    fit = least_squares(lambda x: x[0] * x[1] * T + x[2] - y, [(0, 10)] * 4)
    assert fit.x[0] * fit.x[1] == pytest.approx(6, abs=0.01)
    assert np.isinf(fit.stderr).tolist() == [True, True, False, True]


def test_fits_inside_jit_and_vmap():
    _, curves = simulated(3)
    sums = jax.jit(jax.vmap(lambda y: least_squares(residuals, BOX, args=(y,)).fun))(curves)
    np.testing.assert_allclose(sums, least_squares_batch(residuals, BOX, seeds=0, args=(curves,)).fun, rtol=1e-3)


def test_constraints_are_refused_since_the_errors_would_ignore_them():
    with pytest.raises(TypeError, match="takes no constraints"):
        least_squares(residuals, BOX, constraints=jnp.sum)
