import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from firedamp.optimize import METHODS, Float, Status, minimize, minimize_batch, search

BOX = [(-5, 5)] * 2


def sphere(x, centre):
    return jnp.sum((x - centre) ** 2)


@pytest.fixture
def compilations():
    seen = []

    def listen(event, duration, **_):
        if event.endswith("backend_compile_duration"):
            seen.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield seen
    jax.monitoring.unregister_event_duration_listener(listen)


def test_new_seeds_bounds_args_settings_and_lambdas_do_not_recompile(compilations):
    minimize(lambda x, centre: jax.nn.relu(sphere(x, centre)), BOX, args=(1.0,), method="pso")
    first, swarm = len(compilations), METHODS["pso"]._replace(inertia=0.6)
    box = np.array([(0, 9), (-1, 7)])
    result = minimize(lambda x, c: jax.nn.relu(sphere(x, c)), box, args=(6.0,), seed=3, method=swarm)
    assert len(compilations) == first > 0
    np.testing.assert_allclose(result.x, 6, atol=1e-3)


def test_new_closures_and_named_bounds_do_not_recompile(compilations):
    def solve(centre, top):
        bounds = {"rate": Float(1e-3, top, log=True)}
        return minimize(lambda x: sphere(x["rate"], centre), bounds, method="random", iterations=0).x["rate"]

    solve(np.array([1.0]), 2.0)
    first = len(compilations)
    assert solve(np.array([90.0]), 50.0) > 2
    assert len(compilations) == first


def test_a_function_is_minimised_as_it_is_now():
    class Fit:
        def loss(self, x):
            return jax.lax.cond(x[0] > 9, lambda: 1e3, lambda: sphere(x, self.centre) + self.offset)

    fit = Fit()
    fit.centre, fit.offset = np.array([1.0, 2.0]), 0.0
    np.testing.assert_allclose(minimize(fit.loss, BOX, method="pso").x, [1, 2], atol=1e-6)
    fit.centre[0] = -3
    np.testing.assert_allclose(minimize(fit.loss, BOX, method="pso").x, [-3, 2], atol=1e-6)
    fit.offset = 5.0
    assert minimize(fit.loss, BOX, method="pso").fun == pytest.approx(5)
    fit.centre = np.zeros(2)
    np.testing.assert_allclose(minimize_batch(fit.loss, BOX, seeds=[0], method="pso").x, 0, atol=1e-6)


@pytest.mark.parametrize(
    ("bounds", "centre", "dtype"),
    [
        (BOX, 1 / 3, np.float64),
        (BOX, np.full(2, 1 / 3), np.float64),
        (np.array(BOX, float), np.full(2, 1 / 3, np.float32), np.float64),
        (BOX, np.full(2, 1 / 3, np.float32), np.float32),
        (np.array(BOX, np.float32), np.full(2, 1 / 3), np.float32),
    ],
)
def test_precision_follows_the_arrays_and_changes_no_global_flag(bounds, centre, dtype):
    result = minimize(sphere, bounds, args=(centre,))
    assert (result.x.dtype, bool(result.converged)) == (dtype, True)
    np.testing.assert_allclose(result.x, centre, atol=100 * np.finfo(dtype).eps)
    assert jnp.ones(1).dtype == np.float32


def test_a_function_written_for_float32_gets_it():
    def fun(x):
        return jax.lax.scan(lambda total, one: (total + one**2, None), np.float32(0), x - 1)[0]

    assert minimize(fun, BOX, method="pso").x.dtype == np.float32


@pytest.mark.parametrize("wrap", [jax.jit, lambda f: lambda x: jax.lax.map(f, x[None])[0]], ids=["jit", "scan"])
@pytest.mark.parametrize("used_before", [False, True])
def test_a_float64_run_and_the_users_float32_calls_can_share_an_array(wrap, used_before):
    t = np.linspace(0, 1, 5) / 3
    fun = wrap(lambda x: jnp.sum((x[0] * t - 1.1 * t) ** 2))
    in_float32 = jax.jit(fun)
    if used_before:
        in_float32(jnp.ones(1))
    assert minimize(sphere, [(0, 1)] * 5, args=(t,), method="pso").x == pytest.approx(t, abs=1e-12)
    assert minimize(fun, [(0, 4)], method="pso").x == pytest.approx(1.1, abs=1e-12)
    assert in_float32(jnp.ones(1)) == pytest.approx(0.01 * t @ t, rel=1e-5)


def test_random_numbers_inside_a_function_are_those_that_its_caller_sees():
    def centre():
        return jax.random.normal(jax.random.key(0), (2,))

    np.testing.assert_allclose(minimize(lambda x: sphere(x, centre()), BOX, method="pso").x, centre(), atol=1e-4)


def test_arguments_may_be_pandas_columns_and_random_keys():
    def fun(x, key, centre):
        return sphere(x, centre + jax.random.uniform(key, (2,)))

    keys, shared = jax.random.split(jax.random.key(0), 3), (pd.Series([1.0, 2.0]),)
    result = minimize_batch(fun, BOX, seeds=0, args=(keys,), shared_args=shared, method="pso")
    np.testing.assert_allclose(result.x[2], np.add([1, 2], jax.random.uniform(keys[2], (2,))), atol=1e-4)


def test_a_batch_and_shard_map_use_several_devices():
    script = """
import jax, numpy as np
jax.config.update("jax_num_cpu_devices", 2)
from firedamp.optimize import minimize, minimize_batch
def fun(x, centre, shift):
    return ((x - centre - shift) ** 2).sum()
runs = minimize_batch(fun, [(-5, 5)], seeds=0, args=(np.arange(4),), shared_args=(jax.numpy.ones(1),), method="pso")
with jax.default_device(jax.devices()[1]):
    one = minimize(fun, [(-5, 5)], args=(jax.numpy.ones(1), 4.0), method="pso")
own, shared = jax.P("i"), jax.P()
@jax.shard_map(mesh=jax.sharding.Mesh(jax.devices(), "i"), in_specs=(own, shared), out_specs=own)
def sharded(centre, scale):
    return minimize(fun, [(-20, 20)], args=(centre * scale, 0), method="pso").x
x, pull_back = jax.vjp(jax.jit(sharded), np.array([2.0, 3.0]), 3.0)
print(*np.r_[runs.x[:, 0], one.x, x, *pull_back(np.array([1, 10], "f"))].round(1))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert list(map(float, printed)) == [1, 2, 3, 4, 5, 6, 9, 3, 30, 32]


def test_the_callers_settings_reach_every_thread():
    def fun(x):
        return sphere(x, 2.0 if jax.config.jax_default_matmul_precision == "highest" else 0.0)

    with jax.default_matmul_precision("highest"):
        np.testing.assert_allclose(minimize_batch(fun, BOX, seeds=range(9), method="pso", n_jobs=2).x, 2, atol=1e-6)


def test_arguments_that_are_unused_or_empty_are_harmless():
    args = np.zeros(0), np.ones(7), 2.0
    assert minimize(lambda x, *given: sphere(x, given[2]), BOX, args=args, method="pso").fun < 1e-9


def test_works_inside_jit_vmap_and_scan():
    def solve(centre, seed, bounds):
        return minimize(sphere, bounds, args=(centre,), seed=seed, iterations=80)

    centres, seeds = jnp.array([-2.0, 3.0]), jnp.arange(2)
    mapped = jax.jit(jax.vmap(solve, (0, 0, None)))(centres, seeds, jnp.array(BOX))
    _, scanned = jax.lax.scan(lambda _, row: (None, solve(*row, BOX).x), None, (centres, seeds))
    batched = jax.jit(lambda: minimize_batch(sphere, BOX, seeds=[0, 1], args=(centres,), iterations=80).x)()
    for x in (mapped.x, scanned, batched):
        np.testing.assert_allclose(x, [[-2, -2], [3, 3]], atol=1e-3)
    assert mapped.success.all()
    assert jax.jit(solve)(0.0, 0, jnp.array([(1, 0), (0, 1)])).status == Status.BAD_BOUNDS


def test_the_default_reaches_a_corner_exactly():
    assert minimize(jnp.sum, [(1, 2)] * 3).x.tolist() == [1, 1, 1]


def test_float32_bounds_are_rounded_inwards():
    result = minimize(lambda x: x[0] - x[1], [(0.7, 1), (0, 0.1)])
    assert 0.7 <= float(result.x[0]) < 0.70001
    assert 0.09999 < float(result.x[1]) <= 0.1


def test_maximising_keeps_the_users_sign_and_stops_at_the_target():
    result = minimize(lambda x: 3 - (x[0] - 1) ** 2, [(-4, 4)], maximize=True, target=2.99999)
    assert result.status == Status.TARGET_REACHED
    assert result.history[-1] == result.fun >= 2.99999
    assert (np.diff(result.history) >= 0).all()
    assert result.nfev < 100
    assert not minimize(lambda x: 3 - (x[0] - 1) ** 2, [(-4, 4)], maximize=True, target=4).success


@pytest.mark.parametrize("method", ["aft+", "aft", "pso"])
def test_a_budget_is_spent_exactly_and_the_start_is_tried(method):
    calls = []

    def fun(x):
        jax.debug.callback(calls.append, x)
        return sphere(x, 1.0)

    result = minimize(fun, BOX, max_evals=100, x0=[1, 1], method=method, tol=0)
    jax.effects_barrier()
    assert result.nfev == len(calls) == 100
    assert result.fun == 0


@pytest.mark.parametrize("budget", [1, 20, 100_000])
def test_any_budget_is_that_budget(budget):
    assert minimize(sphere, BOX, args=(1.0,), max_evals=budget, method="aft").nfev == budget


def test_the_published_method_counts_the_same_evaluations_as_in_search():
    options = {"args": (4.9,), "method": "aft", "iterations": 20}
    assert minimize(sphere, BOX, **options).nfev == search(sphere, BOX, cache=False, **options).nfev < 30 * 21


def test_takes_a_plain_object_as_its_method():
    class Jitter:
        def init(self, start, context):
            return start.x

        def ask(self, state, context):
            return context.best_x[None] + 0.1 * jax.random.normal(context.key, state.shape), state

        def tell(self, state, generation, context):
            return state

    assert minimize(sphere, BOX, args=(2.0,), method=Jitter()).fun < 1e-3


@pytest.mark.parametrize("lockstep", [False, True])
def test_a_batch_spans_calls_and_shares_arguments(lockstep):
    centres = np.linspace(-4, 4, 150)
    result = minimize_batch(
        lambda x, centre, scale: scale * sphere(x, centre),
        BOX,
        seeds=0,
        args=(centres,),
        shared_args=(2.0,),
        method="pso",
        keep_history=False,
        lockstep=lockstep,
    )
    np.testing.assert_allclose(result.x[:, 0], centres, atol=1e-3)
    assert result.history.shape == (150, 0)
    with pytest.raises(ValueError, match="one row for each seed"):
        minimize_batch(sphere, BOX, seeds=[0, 1], args=(centres,))


@pytest.mark.parametrize("fun", [lambda x: float(x[0]), lambda x: np.sum(np.asarray(x)), lambda x: 1 if x[0] else 0])
def test_an_untraceable_function_is_pointed_to_search(fun):
    with pytest.raises(TypeError, match=r"firedamp\.optimize\.search"):
        minimize(fun, BOX)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": [(0, 1), (2, 1)]}, r"x\[1\] has its lower bound"),
        ({"bounds": [(0, np.inf)]}, r"x\[0\] needs finite"),
        ({"bounds": (0, 1)}, "shape"),
        ({"method": "atf"}, "Choose from"),
        ({"x0": [9, 0]}, r"x0\[0\]"),
        ({"max_evals": 0}, "max_evals"),
        ({"tol": -1}, "tol"),
        ({"step": 0.1}, "needs an x0"),
        ({"x0": [0, 0], "step": [1, 0]}, "positive"),
        ({"equalities": [jnp.sum]}, "one function"),
        ({"noisy": True, "method": "pso"}, "noisy"),
        ({"seed": -1}, "seed"),
        ({"fun": lambda x: x}, "one number"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        minimize(**{"fun": jnp.sum, "bounds": BOX, **options})
