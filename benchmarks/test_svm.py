from importlib import resources

import numpy as np
import pytest
from himalaya.kernel_ridge import KernelRidgeCV
from inputs import classes, shape, values
from sklearn import svm as libsvm
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearnex import svm as intelex

from firedamp.svm import LSSVC, LSSVR, LSSVRCV, SVC, SVCCV


@pytest.mark.parametrize(
    ("rows", "columns", "count"), [(400, 13, 3), (5000, 13, 3), (20_000, 13, 3), (20_000, 13, 2), (3000, 200, 3)]
)
@pytest.mark.parametrize("step", ["fit", "predict"])
def test_svc(race, seed, step, rows, columns, count):
    X, y = classes(2 * rows, columns, seed, count)
    kinds = {"ours": SVC, "libsvm": libsvm.SVC, "intelex": intelex.SVC}
    models = {name: kind(C=10, gamma=1 / columns, cache_size=400) for name, kind in kinds.items()}
    if rows > 5000 and step == "predict":
        del models["libsvm"]  # several times slower than intelex, and slow to set up
    calls = {name: lambda model=model: model.fit(X[:rows], y[:rows]) for name, model in models.items()}
    if step == "predict":
        calls = {name: lambda model=fit(): model.predict(X[rows:]) for name, fit in calls.items()}  # noqa: B008
    race(f"`SVC.{step}`", f"{shape(X[:rows])}, {count} classes", calls.pop("ours"), calls)
    assert np.mean(models["ours"].predict(X[:2000]) == models["intelex"].predict(X[:2000])) > 0.98


@pytest.mark.parametrize(("rows", "columns", "side"), [(400, 13, 9), (2000, 13, 9), (5000, 13, 2), (400, 200, 9)])
def test_svccv(race, seed, rows, columns, side):
    X, y = classes(rows, columns, seed)
    grid = {"C": np.logspace(-1, 3, side), "gamma": np.logspace(-3, 1, side) * 13 / columns}
    if side == 2:
        grid = {"C": [1, 10], "gamma": [0.03, 0.1]}
    ours, theirs, _ = race(
        "`SVCCV.fit`",
        f"{shape(X)}, {side} x {side} x 5",
        lambda: SVCCV(grid["C"], grid["gamma"], 5).fit(X, y),
        {
            "GridSearchCV(SVC), 2 jobs": lambda: GridSearchCV(libsvm.SVC(), grid, n_jobs=2).fit(X, y),
            "GridSearchCV(intelex), 2 jobs": lambda: GridSearchCV(intelex.SVC(), grid, n_jobs=2).fit(X, y),
        },
    )
    assert ours.cv_scores_.max() == pytest.approx(theirs.best_score_, abs=0.015)


@pytest.mark.parametrize(("rows", "columns"), [(18, 9), (180, 9), (1800, 9), (1800, 200)])
def test_lssvr(race, seed, rows, columns):
    X, y = values(rows, columns, seed)
    ours, theirs = race(
        "`LSSVR`, fit and predict",
        shape(X),
        lambda: LSSVR(10, 1 / columns).fit(X, y).predict(X),
        {"KernelRidge": lambda: KernelRidge(0.1, kernel="rbf").fit(X, y - y.mean()).predict(X)},
    )
    assert np.corrcoef(ours, theirs)[0, 1] > 0.99


@pytest.mark.parametrize("rows", [400, 4000])
def test_lssvc(race, seed, rows):
    X, y = classes(rows, 13, seed)
    ours, theirs = race(
        "`LSSVC`, fit and predict",
        shape(X),
        lambda: LSSVC(10, 1 / 13).fit(X, y).predict(X),
        {"KernelRidge": lambda: KernelRidge(0.1, kernel="rbf").fit(X, np.eye(3)[y]).predict(X).argmax(axis=1)},
    )
    assert np.mean(ours == theirs) > 0.99


def test_low_rank(race, seed):
    X, y = values(102_000, 9, seed)
    peer = make_pipeline(Nystroem(gamma=0.05, n_components=2000, random_state=0), Ridge(0.1, copy_X=False))
    ours, theirs = race(
        "`LSSVR.fit`, low rank",
        shape(X[2000:]),
        lambda: LSSVR(10, 0.05).fit(X[2000:], y[2000:]),
        {"Nystroem and Ridge": lambda: peer.fit(X[2000:], y[2000:])},
    )
    assert ours.score(X[:2000], y[:2000]) > theirs.score(X[:2000], y[:2000]) - 0.005


@pytest.mark.parametrize("rows", [500, 2000])
def test_lssvrcv(race, seed, rows):
    X, y = values(rows, 9, seed)
    Cs, gammas = np.logspace(-1, 4, 10), np.logspace(-3, 0, 10)

    def himalaya():
        fits = [KernelRidgeCV(1 / Cs, "rbf", {"gamma": gamma}, fit_intercept=True, cv=5).fit(X, y) for gamma in gammas]
        return max(fit.cv_scores_.max() for fit in fits)

    ours, theirs = race(
        "`LSSVRCV.fit`", f"{shape(X)}, 10 x 10 x 5", lambda: LSSVRCV(Cs, gammas, 5).fit(X, y), {"himalaya": himalaya}
    )
    assert ours.cv_scores_.max() == pytest.approx(theirs, rel=1e-4)


def test_nested_search(race):
    table = np.loadtxt(resources.files("firedamp.demo") / "files/emission.csv", delimiter=",", skiprows=1)
    X, y = table[:, [1, 2, 3, 5, 6, 8]], table[:, -1]
    Cs, gammas = np.geomspace(0.01, 200, 10), 1 / (2 * np.geomspace(0.01, 300, 10))

    def nested(model):
        errors = []
        for row in range(len(X)):
            rest = np.arange(len(X)) != row
            scaled, mean = (X - X[rest].mean(axis=0)) / X[rest].std(axis=0), y[rest].mean()
            errors.append(model.fit(scaled[rest], y[rest] - mean).predict(scaled[[row]])[0] + mean - y[row])
        return np.sqrt(np.mean(np.square(errors)))

    peer = GridSearchCV(
        KernelRidge(kernel="rbf"),
        {"alpha": 1 / Cs, "gamma": gammas},
        scoring="neg_mean_squared_error",
        cv=KFold(5),
        n_jobs=2,
    )
    ours, theirs = race(
        "`LSSVRCV`, nested in leave-one-out",
        "18 x 6, 10 x 10 x 5",
        lambda: nested(LSSVRCV(Cs, gammas, 5)),
        {"GridSearchCV(KernelRidge), 2 jobs": lambda: nested(peer)},
    )
    assert ours < 1.1 * theirs
