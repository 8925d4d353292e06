from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from firedamp.optimize import Choice, Float, Int, search

SPACE = {"rate": Float(1e-4, 1, log=True), "depth": Int(1, 9), "kind": Choice(["a", None])}


def objective(x):
    return (np.log10(x["rate"]) + 2) ** 2 + abs(x["depth"] - 7) + (x["kind"] == "a")


def same(one, other):
    return (one.x, one.nfev, one.history.tolist()) == (
        other.x,
        other.nfev,
        other.history.tolist(),
    ) and one.trials.equals(other.trials)


def test_typed_parameters_are_found_and_tabled():
    progress = []
    result = search(objective, SPACE, iterations=40, progress=progress.append)
    assert result.x == {"rate": pytest.approx(0.01, rel=0.05), "depth": 7, "kind": None}
    assert type(result.x["depth"]) is int
    assert set(result.trials) == {"iteration", *SPACE, "value", "error", "cached"}
    assert (progress[-1].iteration, progress[-1].nfev, progress[-1].fun) == (result.nit, result.nfev, result.fun)


def test_integer_ends_are_as_likely_as_inner_values():
    assert search(lambda x: (3 * x["n"] - 2) ** 2, {"n": Int(-100, 100)}, iterations=30).x == {"n": 1}
    counts = Counter(search(lambda x: 0, {"n": Int(0, 3)}, method="random", iterations=130, cache=False).trials["n"])
    assert max(counts.values()) < 1.15 * min(counts.values())


def test_repeats_are_cached_unless_told_not_to():
    space, calls = {"a": Choice(["x", "y"]), "b": Choice([1, 2, 3])}, []
    result = search(lambda x: calls.append(x) or x["b"], space, iterations=9)
    assert (result.nfev, len(calls), result.converged) == (6, 6, True)
    assert "every point" in result.message
    assert search(lambda x: x["b"], space, iterations=9, cache=False, tol=0).nfev == 300


def test_a_failing_trial_is_recorded_and_loses():
    def fragile(x):
        if x["depth"] > 5:
            raise RuntimeError("too deep")
        return objective(x)

    result = search(fragile, SPACE, iterations=20)
    assert result.x["depth"] == 5
    assert (result.trials["error"] == "RuntimeError: too deep").sum() == result.failures > 0
    assert not search(lambda x: np.nan, SPACE, iterations=1).success


@pytest.mark.parametrize(("mistake", "most_calls"), [(NameError, 31), (RuntimeError, 61)])
@pytest.mark.parametrize("threads", [False, True])
def test_a_function_that_always_raises_ends_the_search_with_its_exception(mistake, most_calls, threads):
    calls = []

    def broken(x):
        calls.append(x)
        raise mistake("no such thing")

    with ThreadPoolExecutor(2) as pool, pytest.raises(mistake, match="no such thing"):
        search(broken, SPACE, executor=pool if threads else None)
    assert len(calls) <= most_calls


def test_over_plain_bounds_a_batch_is_an_array():
    result = search(lambda X: ((X - 1) ** 2).sum(1), [(-5, 5)] * 3, batched=True)
    np.testing.assert_allclose(result.x, 1, atol=1e-6)


def test_start_target_sign_and_batches():
    start = {"rate": 0.01, "depth": 7, "kind": None}
    result = search(lambda xs: [-objective(x) for x in xs], SPACE, x0=start, maximize=True, target=-1e-9, batched=True)
    assert (result.success, result.nit, result.x["depth"]) == (True, 0, 7)


@pytest.mark.parametrize(
    "parameter", [Float(0, 1, log=True), Float(2, 1), Float(0, np.inf), Int(0.5, 2), Choice([]), (0, 1)]
)
def test_a_bad_parameter_is_named_at_once(parameter):
    with pytest.raises(ValueError, match="culprit"):
        search(objective, {"culprit": parameter})


def test_threads_do_not_change_the_result():
    with ThreadPoolExecutor(3) as pool:
        assert same(search(objective, SPACE, iterations=8, executor=pool), search(objective, SPACE, iterations=8))
