"""Ask and tell, stopping early, and SciPy's calling conventions. Settings repeat, so that little is compiled."""

import pickle
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.optimize
from test_search import SPACE, objective, same

from firedamp.optimize import Optimizer, Status, scipy_method, search
from firedamp.optimize.fingerprint import fingerprint


def too_deep(x):
    return x["depth"] - 4


@pytest.mark.parametrize("measured", [False, True])
def test_pickled_at_every_step_it_gives_what_search_gives(measured):
    optimizer = Optimizer(SPACE, iterations=20, constraints=None if measured else too_deep)
    while not optimizer.done:
        points = optimizer.ask()
        optimizer = pickle.loads(pickle.dumps(optimizer))
        assert optimizer.pending == points != []
        optimizer.tell(map(objective, points), [too_deep(x) for x in points] if measured else None)
        optimizer = pickle.loads(pickle.dumps(optimizer))
    assert same(optimizer.result(), search(objective, SPACE, iterations=20, constraints=too_deep))
    with pytest.raises(RuntimeError, match="done"):
        optimizer.ask()


def test_misuse_is_named_and_changes_nothing():
    optimizer = Optimizer(SPACE, iterations=20)
    for call, message in [(lambda: optimizer.tell([1.0]), r"ask\(\) first"), (optimizer.result, "first tell")]:
        with pytest.raises(RuntimeError, match=message):
            call()
    values = [objective(x) for x in optimizer.ask()]
    with pytest.raises(RuntimeError, match="twice"):
        optimizer.ask()
    for told, message in [
        ((values[1:],), "29 entries, but 30"),
        ((1.0,), "must be a list"),
        ((np.ones((30, 2)),), "one value"),
        ((values, [[0.0]] * 29 + [[0.0, 0.0]]), "same number"),
    ]:
        with pytest.raises(ValueError, match=message):
            optimizer.tell(*told)
    optimizer.tell([None, np.nan, OSError("no licence"), *values[3:]])
    result = optimizer.result()
    assert (result.fun, result.nfev, result.failures, result.status) == (min(values[3:]), 30, 3, Status.STOPPED)
    assert result.records[2]["error"] == "OSError: no licence"


def test_progress_stops_a_run_only_by_raising():
    def stop(now):
        assert objective(now.x) == now.fun
        if now.nfev > 100:
            raise StopIteration
        return True

    result, whole = search(objective, SPACE, iterations=20, progress=stop), search(objective, SPACE, iterations=20)
    assert (result.status, result.success, result.converged) == (Status.STOPPED, True, False)
    assert 100 < result.nfev <= 130
    assert result.records == whole.records[: len(result.records)]
    assert result.fun == result.history[-1] == result.trials["value"].min()


class Unusual(NamedTuple):
    """Its state has a key and a 64-bit number, and it proposes 1 only while both are intact."""

    def init(self, start, context):
        return jax.random.key(7), jnp.int64(2**62 + 1)

    def ask(self, state, context):
        intact = (state[0] == jax.random.key(7)) & (state[1] == 2**62 + 1)
        return jnp.full((2, 1), intact, float), state

    def tell(self, state, generation, context):
        return state


def test_a_state_of_any_type_survives_the_steps():
    result = search(sum, [(0, 2)], method=Unusual(), population=2, iterations=3, max_evals=8, cache=False)
    assert result.trials["x0"].tolist()[2:] == [1] * 6


def test_a_fingerprint_follows_contents_and_not_identity_or_order():
    word, table = "".join("seam"), np.arange(6.0).reshape(2, 3)
    assert fingerprint((word, word, {8, 0}, table)) == fingerprint((word, "seam", {0, 8}, np.asfortranarray(table)))
    assert len({fingerprint(one) for one in (table, table.T, table + 1, table.astype("f"), {1}, (1,))}) == 6


def shifted(x, centre):
    return np.sum((x - centre) ** 2)


@pytest.mark.parametrize(
    "constraints",
    [
        [{"type": "ineq", "fun": lambda x, r: r - x @ x, "args": (4,)}, {"type": "eq", "fun": lambda x: x[2] - 1}],
        [
            scipy.optimize.NonlinearConstraint(lambda x: x @ x, -np.inf, 4),
            scipy.optimize.LinearConstraint([[0, 0, 1]], 1, 1),
        ],
    ],
)
def test_scipy_method_agrees_with_slsqp(constraints):
    problem = {"args": ([3, 2, 0],), "bounds": scipy.optimize.Bounds(-5, 5), "constraints": constraints}
    ours = scipy.optimize.minimize(shifted, np.zeros(3), method=scipy_method, options={"maxfev": 1e3}, **problem)
    theirs = scipy.optimize.minimize(shifted, np.zeros(3), method="SLSQP", tol=1e-12, **problem)
    assert isinstance(ours, scipy.optimize.OptimizeResult)
    assert (ours.success, ours.status, ours.nfev <= 1000, ours.maxcv <= 1e-6) == (True, 0, True, True)
    np.testing.assert_allclose(ours.x, theirs.x, atol=1e-3)


def test_scipy_method_follows_its_conventions_for_callbacks_and_options():
    def run(bounds=((-5, 5),) * 3, options=(), **given):
        options = {"maxiter": 4, "method": "random", **dict(options)}
        return scipy.optimize.minimize(shifted, [9, 0, 0], (1,), scipy_method, bounds=bounds, options=options, **given)

    def stop(intermediate_result):
        assert shifted(intermediate_result.x, 1) == intermediate_result.fun
        raise StopIteration

    points = []
    result = run(callback=points.append, tol=1e-3)
    assert (len(points), result.nit, points[-1].tolist()) == (4, 4, result.x.tolist())
    result = run(callback=stop)
    assert (result.success, result.status, result.nit) == (False, 99, 1)
    with pytest.warns(scipy.optimize.OptimizeWarning, match="gtol"):
        run(options={"gtol": 1})
    for bounds in (None, [(0, None)] * 3):
        with pytest.raises(ValueError, match="finite bounds"):
            run(bounds)
