"""Problems like those of tuning a model: few trials, and real, whole and unordered parameters.

The regret of a value is its excess over ``least``. Each synthetic problem is drawn anew for each seed.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn import datasets, model_selection, preprocessing, svm, tree

from firedamp.optimize import Choice, Float, Int


class Problem(NamedTuple):
    """Where ``least`` is None, the best value that any method found stands in."""

    space: dict
    fun: Callable
    least: float | None


def branin(seed):
    def fun(x):
        a, b = x["a"], x["b"]
        return (b - 5.1 / (4 * np.pi**2) * a**2 + 5 / np.pi * a - 6) ** 2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10

    return Problem({"a": Float(-5, 10), "b": Float(0, 15)}, fun, 5 / (4 * np.pi))


def hartmann_6(seed):
    steepness = np.array(
        [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
    )
    centres = 1e-4 * np.array(
        [
            [1312, 1696, 5569, 124, 8283, 5886],
            [2329, 4135, 8307, 3736, 1004, 9991],
            [2348, 1451, 3522, 2883, 3047, 6650],
            [4047, 8828, 8732, 5743, 1091, 381],
        ]
    )

    def fun(x):
        return -np.array([1, 1.2, 3, 3.2]) @ np.exp(
            -(steepness * (np.array(list(x.values())) - centres) ** 2).sum(axis=1)
        )

    return Problem({f"x{k}": Float(0, 1) for k in range(6)}, fun, -3.32236801141551)


def six_choices_of_eight(seed):
    costs = np.random.default_rng(seed).uniform(size=(6, 8))
    space = {f"c{k}": Choice(range(8)) for k in range(6)}
    return Problem(space, lambda x: costs[range(6), list(x.values())].sum(), costs.min(axis=1).sum())


def network(seed):
    """The best rate depends on the optimiser and the batch, and one parameter does nothing."""
    rng = np.random.default_rng(seed)
    rates, handicaps = rng.uniform(-4, -1.5, 4), rng.permutation([0, 0.1, 0.25, 0.5])
    activations, depth, dropout = rng.permutation([0, 0.05, 0.3]), rng.integers(2, 8), rng.uniform(0.05, 0.5)
    space = {"rate": Float(1e-5, 1, log=True), "optimiser": Choice(range(4)), "activation": Choice(range(3))}
    space |= {"depth": Int(1, 10), "batch": Int(8, 512, log=True), "dropout": Float(0, 0.8), "unused": Float(0, 1)}

    def fun(x):
        batch = np.log2(x["batch"] / 64)
        rate = np.log10(x["rate"]) - rates[x["optimiser"]] - 0.2 * batch
        smooth = 0.3 * np.log1p(rate**2) + 0.1 * max(rate, 0) ** 3 + 0.02 * batch**2 + (x["dropout"] - dropout) ** 2
        return smooth + handicaps[x["optimiser"]] + activations[x["activation"]] + 0.03 * abs(x["depth"] - depth)

    return Problem(space, fun, 0)


def rugged_network(seed):
    """The same under a fixed ripple, like the luck of one training. Only the smooth part counts as regret."""
    smooth = network(seed)

    def fun(x):
        return smooth.fun(x) + 0.02 * np.random.default_rng(abs(hash(tuple(x.values())))).normal()

    fun.truth = smooth.fun
    return Problem(smooth.space, fun, 0)


def whole_rosenbrock(seed):
    shift = np.random.default_rng(seed).integers(-3, 4, 5)

    def fun(x):
        z = (np.array(list(x.values())) - shift) / 3 + 1
        return np.sum(10 * (z[1:] - z[:-1] ** 2) ** 2 + (1 - z[:-1]) ** 2)

    return Problem({f"x{k}": Float(-8, 8) if k % 2 else Int(-8, 8) for k in range(5)}, fun, 0)


def shuffled_ackley(seed):
    """Three real coordinates, and three whose values are hidden in shuffled options."""
    rng = np.random.default_rng(seed)
    centre, values = rng.uniform(-2, 2, 3), [rng.permutation(np.arange(-2, 4)) for _ in range(3)]

    def fun(x):
        z = np.array([*(x[f"x{k}"] - centre[k] for k in range(3)), *(values[k][x[f"c{k}"]] for k in range(3))])
        return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(z**2))) - np.exp(np.mean(np.cos(2 * np.pi * z)))

    return Problem({f"x{k}": Float(-4, 4) for k in range(3)} | {f"c{k}": Choice(range(6)) for k in range(3)}, fun, 0)


def paired_choices(seed):
    """Each choice's cost depends on the next one, and the first moves the best real value."""
    rng = np.random.default_rng(seed)
    costs, centres = rng.uniform(size=(4, 4, 4)), rng.uniform(0.1, 0.9, 4)
    least = np.zeros(4)
    for table in costs:
        least = (least[:, None] + table).min(axis=0)

    def fun(x):
        return sum(costs[k, x[f"c{k}"], x[f"c{k + 1}"]] for k in range(4)) + (x["x"] - centres[x["c0"]]) ** 2

    return Problem({f"c{k}": Choice(range(4)) for k in range(5)} | {"x": Float(0, 1)}, fun, least.min())


@functools.cache
def _diabetes():
    X, y = datasets.load_diabetes(return_X_y=True)
    return model_selection.train_test_split(preprocessing.scale(X), preprocessing.scale(y), random_state=0)


def _validated(model, space):
    def fun(x):
        train, test, known, truth = _diabetes()
        return np.mean((model(**x).fit(train, known).predict(test) - truth) ** 2)

    return Problem(space, fun, None)


def support_vectors(seed):
    space = {"C": Float(1e-2, 30, log=True), "gamma": Float(1e-4, 1, log=True), "epsilon": Float(0.01, 1.5)}
    space |= {"kernel": Choice(["rbf", "poly", "sigmoid"]), "degree": Int(1, 3)}
    return _validated(functools.partial(svm.SVR, tol=0.01, max_iter=5000), space)


def decision_tree(seed):
    space = {"max_depth": Int(1, 12), "min_samples_leaf": Int(1, 60, log=True), "max_features": Int(1, 10)}
    space |= {"ccp_alpha": Float(1e-5, 0.1, log=True), "splitter": Choice(["best", "random"])}
    return _validated(functools.partial(tree.DecisionTreeRegressor, random_state=0), space)


TUNED_ON = [branin, hartmann_6, six_choices_of_eight, network, rugged_network, whole_rosenbrock]
UNSEEN = [shuffled_ackley, paired_choices, support_vectors, decision_tree]
