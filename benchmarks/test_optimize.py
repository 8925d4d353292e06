"""30 members and 350 iterations on a shifted sphere. Batch times are per run."""

import functools
import math
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cma
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from evosax import algorithms
from modcma import AskTellCMAES, c_maes
from scipy.optimize import differential_evolution

from firedamp.optimize import Optimizer, minimize, minimize_batch, search

BATCH = 256
# These rows race iterations, so nothing stops early. test_fits.py races the time to an answer.
FIXED_WORK = {"population": 30, "iterations": 350, "tol": 0}


def sphere(x, centre):
    return ((x - centre) ** 2).sum()


def problem(dimension, seed):
    return np.array([(-100, 100)] * dimension, "f"), np.random.default_rng(seed).uniform(-40, 40, dimension).astype("f")


@functools.cache
def mealpy(method, dimension):
    if "MEALPY_ENVIRONMENT" not in os.environ:
        pytest.skip("run through `nox -s scoreboard`, which gives mealpy its environment")
    python = Path(os.environ["MEALPY_ENVIRONMENT"], "bin/python")
    return float(subprocess.check_output([python, Path(__file__).with_name("mealpy_peer.py"), method, str(dimension)]))


def evosax(name, centre):
    """One compiled run, clipped to the box, as a function of its key."""
    strategy = getattr(algorithms, name)(population_size=30, solution=jnp.zeros(len(centre)))
    params, score = strategy.default_params, jax.vmap(lambda x: sphere(x, centre))

    def run(key):
        if name == "PSO":
            start = jax.random.uniform(key, (30, len(centre)), minval=-100, maxval=100)
            state, own = strategy.init(key, start, score(start), params), params
        else:
            own = params.replace(std_init=30.0)
            state = strategy.init(key, jnp.zeros(len(centre)), own)

        def step(state, key):
            x, state = strategy.ask(key, state, own)
            x = jnp.clip(x, -100, 100)
            state, _ = strategy.tell(key, x, score(x), state, own)
            return state, state.best_fitness

        return jax.lax.scan(step, state, jax.random.split(key, 350))[1]

    return run


def evosax_once(name, centre):
    run = jax.jit(evosax(name, centre))
    return {f"evosax {name}": lambda: run(jax.random.key(0)).block_until_ready()}


@functools.cache
def evosax_batches(dimension, seed):
    run, keys = evosax("PSO", problem(dimension, seed)[1]), jax.random.split(jax.random.key(0), BATCH)
    together, in_turn = jax.jit(jax.vmap(run)), jax.jit(lambda keys: jax.lax.map(run, keys))

    def on_threads():
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(lambda half: in_turn(half).block_until_ready(), jnp.split(keys, 2)))

    return {"evosax PSO, vmap": lambda: together(keys).block_until_ready(), "evosax PSO, 2 threads": on_threads}


@pytest.mark.parametrize(
    ("method", "dimension"),
    [
        *((method, size) for method in ("aft", "pso", "aft+") for size in (2, 30, 200)),
        *((method, 30) for method in ("sparrow", "cuckoo", "cheetah", "random")),
    ],
)
def test_one_run(race, seed, method, dimension):
    bounds, centre = problem(dimension, seed)
    if method in ("pso", "aft+", "random"):
        peers = evosax_once("PSO" if method != "aft+" else "CMA_ES" if dimension <= 100 else "Sep_CMA_ES", centre)
    else:
        rival = "aft" if method == "cheetah" else method  # mealpy has no cheetah optimiser
        peers = {f"mealpy {rival}": mealpy(rival, dimension)}
    result, *_ = race(
        f"`minimize`, {method}",
        f"D = {dimension}",
        lambda: jax.block_until_ready(minimize(sphere, bounds, method=method, args=(centre,), **FIXED_WORK)),
        peers,
    )
    assert result.fun < result.history[0]


@pytest.mark.parametrize("dimension", [2, 30, 200])
@pytest.mark.parametrize(("method", "peer"), [("aft", "mealpy"), ("aft", "evosax"), ("pso", "evosax")])
@pytest.mark.parametrize("lockstep", [False, True])
def test_batch(race, seed, method, peer, dimension, lockstep):
    if lockstep and (peer, dimension) != ("evosax", 30):
        pytest.skip("one size shows what lockstep gains")
    bounds, centre = problem(dimension, seed)
    peers = {"mealpy aft": BATCH * mealpy("aft", dimension)} if peer == "mealpy" else evosax_batches(dimension, seed)
    result, *_ = race(
        f"`minimize_batch`, {method}{' in lockstep' * lockstep} against {peer}",
        f"D = {dimension}, a run of {BATCH}",
        lambda: minimize_batch(
            sphere, bounds, seeds=range(BATCH), method=method, shared_args=(centre,), lockstep=lockstep
        ),
        peers,
        per=BATCH,
    )
    assert result.success.all()


@pytest.mark.parametrize("dimension", [2, 30])
@pytest.mark.parametrize("method", ["aft+", "pso"])
def test_search(race, seed, method, dimension):
    bounds, centre = (array.astype(float) for array in problem(dimension, seed))
    start = np.random.default_rng(seed).uniform(-100, 100, (30, dimension))
    options = {"init": start, "maxiter": 350, "tol": 0, "atol": -1, "polish": False, "updating": "deferred", "rng": 0}
    ours, theirs = race(
        f"`search`, {method}",
        f"D = {dimension}",
        lambda: search(sphere, bounds, method=method, args=(centre,), cache=False, **FIXED_WORK),
        {"SciPy differential evolution": lambda: differential_evolution(sphere, bounds, (centre,), **options)},
    )
    assert ours.nfev == theirs.nfev


@pytest.mark.parametrize("dimension", [2, 30])
@pytest.mark.parametrize("method", ["aft+", "pso"])
@pytest.mark.parametrize("peer", ["pycma", "modcma", "modcma in C++"])
def test_ask_and_tell(race, seed, peer, method, dimension):
    """Times are per evaluation, of a function that takes next to none. A peer that stops is started again."""
    bounds, centre = (array.astype(float) for array in problem(dimension, seed))
    evaluations = 30 * 351

    def values(points):
        return ((np.asarray(points) - centre) ** 2).sum(axis=1).tolist()

    def ours():
        optimizer = Optimizer(bounds, method=method, cache=False, **FIXED_WORK)
        while not optimizer.done:
            optimizer.tell(values(optimizer.ask()))
        return optimizer.result().nfev

    def pycma(left):
        options = {"popsize": 30, "bounds": [-100, 100], "verbose": -9, "seed": 1}
        strategy = cma.CMAEvolutionStrategy(np.zeros(dimension), 30, options)
        while strategy.countevals < left and not strategy.stop():
            points = strategy.ask()
            strategy.tell(points, values(points))
        return strategy.countevals

    def modcma(left):
        strategy = AskTellCMAES(dimension, lambda_=30, budget=left, lb=bounds[:, :1], ub=bounds[:, 1:])
        for spent in range(30, left + 1, 30):
            points = [strategy.ask() for _ in range(30)]
            for point, value in zip(points, values(np.hstack(points).T), strict=True):
                strategy.tell(point, value)
            if strategy.parameters.sigma < 1e-9:
                return spent
        return left

    def modcma_core(left):
        """This one has no ask and tell: it owns the loop, and calls back for each point."""
        target = centre.tolist()
        settings = c_maes.Settings(dimension, lambda0=30, sigma0=30, budget=left, lb=bounds[:, 0], ub=bounds[:, 1])
        strategy = c_maes.ModularCMAES(settings)
        strategy.run(lambda x: math.dist(x.tolist(), target) ** 2)
        return strategy.p.stats.evaluations

    def theirs():
        spent = 0
        while spent < evaluations:
            spent += {"pycma": pycma, "modcma": modcma, "modcma in C++": modcma_core}[peer](evaluations - spent)
        return spent

    counts = race(f"`Optimizer`, {method} against {peer}", f"D = {dimension}", ours, {peer: theirs}, per=evaluations)
    assert counts[0] == counts[1] == evaluations
