import contextlib
import copy
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from firedamp import InputError
from firedamp.benchmark import Problem, bbob, classic, compare
from firedamp.benchmark.problem import as_python, can_compile
from firedamp.optimize import functions

BOX = [(-1, 1)] * 2


def bowl(x):
    return float(x @ x)


def sample(fun, bounds, max_evals, seed):
    rng = np.random.default_rng(seed)
    while True:
        fun(rng.uniform(*bounds.T))


class Twins(NamedTuple):
    def init(self, start, context):
        return start.x

    def ask(self, state, context):
        return jnp.concatenate([state, state]), state

    def tell(self, state, generation, context):
        return state


def test_an_outside_optimiser_is_counted_stopped_and_not_believed():
    calls = []

    def greedy(fun, bounds, max_evals, seed):
        assert fun([7, 0]) == np.inf
        for k in range(1000):
            with contextlib.suppress(Exception):
                copy.deepcopy(fun)([1 / (k + 1), 0])
        return -1

    methods = {"greedy": greedy, "lazy": lambda fun, *_: fun([0.5, 0])}
    runs = compare(methods, {"p": (lambda x: calls.append(x) or x[0], BOX)}, runs=1, max_evals=11).runs
    assert runs[["best", "proposals"]].to_numpy().tolist() == [[0.1, 11], [0.5, 1]]
    assert len(calls) == 1 + 10 + 1  # the first finds out what kind of function it is


def test_a_function_has_the_same_runs_in_jax_and_in_plain_python():
    def centre(seed):
        return (np.full(2, 0.9 - seed / 100),)

    problems = [
        Problem("jax", lambda x, c: jnp.abs(x - c).max(), BOX, instance=centre),
        Problem("python", lambda x, c: max(abs(x - c)), BOX, instance=centre),
    ]
    result = compare("aft", problems, runs=3, max_evals=205, population=10, seed=4)  # it proposes outside the box
    for evaluations in (50, 205):
        compiled, plain = result.fixed_budget(evaluations)["mean"]
        assert compiled == pytest.approx(plain, rel=1e-9)
    compiled, plain = result.running_times([0.2])["ert"]
    assert 0 < compiled - plain < 10
    assert (result.runs["proposals"] == 205).all()


def test_noise_is_never_compiled_into_a_constant():
    rng = np.random.default_rng(0)
    kinds = jnp.sum, lambda x: x.sum() + rng.normal(), lambda x: jnp.sum(x) + rng.normal(), lambda x: jnp.sum(max(x))
    assert [can_compile(Problem("p", fun, BOX), 0) for fun in kinds] == [True, False, False, False]


@pytest.mark.parametrize("method", ["aft", sample])
def test_an_error_in_the_function_ends_the_comparison_and_says_where(method):
    problem = Problem("broken", lambda x: 1 / int(x[0] < 0.5), BOX)
    with pytest.raises(ZeroDivisionError) as caught:
        compare({"mine": method}, problem, runs=1, max_evals=205, population=10)
    assert caught.value.__notes__ == ["Raised while 'mine' ran on 'broken'."]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"methods": ["psoo"]}, "no method 'psoo'"),
        ({"methods": [sample, sample]}, "More than one method"),
        ({"methods": [dict]}, r"as dict\(\)"),
        ({"methods": [Twins()]}, "a point for each member"),
        ({"problems": [bowl]}, "Pass Problem"),
        ({"problems": [(bowl, (-1, 1))]}, "row for each coordinate"),
        ({"problems": [(lambda x: x, BOX)]}, "one real number"),
        ({"population": {"sample": 5}}, "population names 'sample'"),
        ({"max_evals": 0}, "max_evals must"),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        compare(**{"methods": [sample], "problems": [(bowl, BOX)], "runs": 1, "max_evals": 5, **changes})


def test_an_executor_changes_nothing():
    with ThreadPoolExecutor(2) as pool:
        there, here = (compare(sample, [(bowl, BOX)], runs=5, max_evals=9, executor=one).runs for one in (pool, None))
    pd.testing.assert_frame_equal(there, here)


def test_the_classic_functions_are_the_textbooks():
    x, (optimum, rotation) = np.linspace(-4, 5, 5), functions.instance(5, 3)
    z = rotation @ (x - optimum)
    textbook = {
        "rastrigin": 50 + sum(z**2 - 10 * np.cos(2 * np.pi * z)),
        "ackley": 20 + np.e - 20 * np.exp(-1.28 * np.mean(z**2) ** 0.5) - np.exp(np.cos(12.8 * np.pi * z).mean()),
        "griewank": 1 + 3.6 * z @ z - np.cos(120 * z / np.sqrt([1, 2, 3, 4, 5])).prod(),
    }
    with jax.enable_x64(True):
        assert {one.name: as_python(one)(3)(x) for one in classic(5, textbook)} == pytest.approx(textbook, rel=1e-13)


def test_bbob_is_cocos_less_each_instances_least_value(monkeypatch):
    cocoex = pytest.importorskip("cocoex")
    theirs = cocoex.Suite("bbob", "instances:3", "dimensions:5 function_indices:8")[0]
    ours = as_python(bbob(5, [8])[0])(2)
    assert ours(np.ones(5)) - ours(np.zeros(5)) == pytest.approx(theirs(np.ones(5)) - theirs(np.zeros(5)))
    assert ours(cocoex.BareProblem("bbob", 8, 5, 3).best_parameter()) == 0
    monkeypatch.setitem(sys.modules, "cocoex", None)
    with pytest.raises(InputError, match=r"\[bbob\] extra"):
        bbob()


def test_the_command_takes_the_users_module(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "users_own.py").write_text(
        "def corner(fun, bounds, *_): fun(bounds[:, 0])\ndef cost(x): return x.sum()"
    )
    options = ["--methods", "users_own:corner", "--functions", "users_own.py:cost", "--dim", 3, "--runs", 2]
    assert command("compare", *options).refused("--bounds")
    assert command("compare", *options, "--formats", "jpg").refused("'jpg'")
    assert command("compare", "--methods", "users_own:absent").refused("Cannot load users_own:absent")
    assert command("compare", *options, "--bounds=-2,1", "--max-evals", 7, "--formats", "svg", "--out", ".").code == 0
    assert pd.read_csv("runs.csv").iloc[1].tolist() == ["cost", 1, "corner", -6, 1, -6]
    assert (tmp_path / "convergence.svg").exists()
