import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, LeaveOneOut, TimeSeriesSplit

from firedamp.svm import LSSVC, LSSVR, LSSVRCV, bordered, held_out


def wavy(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 2))
    return X, 5 + np.sin(X).sum(axis=1) + rng.normal(0, 0.1, rows), rng.uniform(0.5, 2, rows)


def plain(X, y, weights, C, gamma, Z):
    """The bordered system, written out."""
    system = np.ones((len(X) + 1, len(X) + 1))
    system[0, 0], system[1:, 1:] = 0, np.exp(-gamma * cdist(X, X, "sqeuclidean")) + np.diag(1 / (C * weights))
    solution = np.linalg.solve(system, np.r_[0, y])
    return np.exp(-gamma * cdist(Z, X, "sqeuclidean")) @ solution[1:] + solution[0]


@given(st.floats(-2, 5), st.floats(-3, 1), st.integers(0, 99))
def test_solves_the_bordered_system(log_c, log_gamma, seed):
    X, y, weights = wavy(40, seed)
    X[-3:] = X[:3]
    model = LSSVR(10**log_c, 10**log_gamma).fit(X, y, weights)
    np.testing.assert_allclose(
        model.predict(X + 0.1), plain(X, y, weights, 10**log_c, 10**log_gamma, X + 0.1), atol=1e-6
    )


@pytest.mark.parametrize("low_rank", [False, True])
@pytest.mark.parametrize("cv", [LeaveOneOut(), KFold(7), KFold(2, shuffle=True, random_state=0), TimeSeriesSplit(3)])
def test_closed_form_scores_are_those_of_refitting(cv, low_rank, monkeypatch):
    monkeypatch.setattr(held_out, "MAX_DENSE_ROWS", 0 if low_rank else 999)
    X, y, weights = wavy(90)
    model = LSSVRCV([0.5, 1e3], [0.003, 0.7], cv).fit(X, y, weights)
    tested = np.concatenate([test for _, test in cv.split(X)])
    for (i, j), score in np.ndenumerate(model.cv_scores_):
        refitted = [plain(X[a], y[a], weights[a], model.Cs[i], model.gammas[j], X[b]) for a, b in cv.split(X)]
        assert -score == pytest.approx(
            np.average((np.concatenate(refitted) - y[tested]) ** 2, weights=weights[tested]), 1e-6
        )


def test_r2_under_leave_one_out_is_pooled():
    X, y, _ = wavy(30)
    model = LSSVRCV(scoring="r2").fit(X, y)
    assert model.cv_scores_.max() == pytest.approx(r2_score(y, model.cv_predictions_))


def test_a_constant_is_predicted_as_itself():
    X, _, _ = wavy(20)
    for model in (LSSVR(), LSSVRCV()):
        assert (model.fit(X, np.full(20, 4.2)).predict(X * 3) == 4.2).all()


def test_duplicates_and_singular_kernels_stay_right():
    X, y = np.array([[0.0], [0], [1], [1], [2]]), np.array([1.0, 3, 5, 7, 0])
    np.testing.assert_allclose(LSSVR(1e15, 1).fit(X, y).predict(X), [2, 2, 6, 6, 0], atol=1e-9)
    line = np.linspace(0, 1, 200)[:, None]
    np.testing.assert_allclose(LSSVR(1e18, 1e-4).fit(line, 2 * line[:, 0]).predict(line), 2 * line[:, 0], atol=1e-3)
    assert np.isfinite(LSSVRCV([1, 1e16], [1e-9, 1]).fit(X, y).cv_scores_).all()


def test_the_low_rank_solve_agrees_with_the_dense_one(monkeypatch):
    X, y, weights = wavy(700)
    dense = LSSVR(100, 0.5).fit(X, y, weights)
    monkeypatch.setattr(bordered, "MAX_DENSE_ROWS", 0)
    sparse = LSSVR(100, 0.5).fit(X, y, weights)
    assert len(sparse.support_vectors_) < 400
    np.testing.assert_allclose(sparse.predict(X), dense.predict(X), atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_classifier_regresses_on_signs(classes):
    X, y, _ = wavy(60)
    labels = np.digitize(y, [4.7, 5.5][: classes - 1])
    decisions = LSSVC(5, 0.5).fit(X, labels).decision_function(X).reshape(60, -1)
    signs = np.where(labels == classes - 1, 1.0, -1)
    np.testing.assert_allclose(decisions[:, -1], plain(X, signs, np.ones(60), 5, 0.5, X), atol=1e-9)


def test_the_grid_has_grid_searchs_names():
    X = np.linspace(0, 6, 30)[:, None]
    model = LSSVRCV([1, 100], [0.01, 1, 50]).fit(X, np.sin(X[:, 0]))
    results, best = model.cv_results_, model.cv_results_["rank_test_score"].argmin()
    assert results["params"][best] == model.best_params_ == {"C": 100, "gamma": 1}
    assert results["mean_test_score"][best] == model.best_score_ == model.cv_scores_.max()
    assert not hasattr(LSSVRCV(), "best_params_")
