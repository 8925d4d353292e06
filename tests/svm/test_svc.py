import _thread
import signal
import threading
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn import svm as libsvm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, GroupKFold

from firedamp.svm import SVC, SVCCV, one_vs_one, rbf


def problem(rows, classes=3, seed=0):
    return make_classification(rows, 6, n_informative=4, n_classes=classes, flip_y=0.1, random_state=seed)


@given(st.integers(2, 5), st.floats(-1, 2.5), st.floats(-2, 0.5), st.booleans(), st.integers(0, 99))
def test_decision_values_are_libsvms(classes, log_c, log_gamma, weighted, seed):
    X, y = problem(160, classes, seed)
    weights = np.random.default_rng(seed).uniform(0.2, 3, 120) if weighted else None
    settings = {"C": 10**log_c, "gamma": 10**log_gamma, "tol": 1e-6, "class_weight": {0: 2.5} if weighted else None}
    for shape in ("ovo", "ovr") if classes == 2 else ("ovo",):
        ours, theirs = (
            kind(**settings, decision_function_shape=shape).fit(X[:120], y[:120], weights) for kind in (SVC, libsvm.SVC)
        )
        np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("classes", [2, 4])
def test_a_call_written_for_scikit_learn_gives_its_attributes_and_its_tied_votes(classes):
    (X, y), anywhere = problem(120, classes), np.random.default_rng(0).normal(size=(2000, 6))
    theirs = libsvm.SVC(C=3, gamma="auto", tol=1e-7, degree=5, coef0=2, shrinking=False, random_state=1).fit(X, y)
    ours = SVC(**theirs.get_params()).fit(X, y)
    for name in ("support_", "n_support_", "support_vectors_", "dual_coef_", "intercept_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-3, strict=name == "dual_coef_")
    first_wins = ours.predict(anywhere)
    assert np.array_equal(first_wins, theirs.predict(anywhere))
    assert (first_wins != ours.set_params(break_ties=True).predict(anywhere)).any() == (classes > 2)


def test_another_kernel_is_refused_and_max_iter_ends_the_solve():
    X, y = problem(600, 2)
    with pytest.raises(ValueError, match=r"For 'linear', use sklearn\.svm\.SVC"):
        SVC(kernel="linear").fit(X, y)
    with pytest.warns(ConvergenceWarning):
        assert 0 < SVC(100, max_iter=5).fit(X, y).n_iter_[0] < SVC(100).fit(X, y).n_iter_[0]


def test_many_working_sets_and_a_tiny_cache_close_the_duality_gap():
    X, y = problem(3000, 2)
    model = SVC(10, 0.3).fit(X, y)
    beta, vectors = model.dual_coef_[0], model.support_vectors_
    norm = beta @ np.exp(-0.3 * cdist(vectors, vectors, "sqeuclidean")) @ beta
    primal = norm / 2 + 10 * np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X)).sum()
    assert 0 <= 1 - (np.abs(beta).sum() - norm / 2) / primal < 1e-3
    assert abs(beta.sum()) < 1e-8
    assert np.array_equal(X[model.support_], vectors)
    assert np.array_equal(SVC(10, 0.3, cache_size=1, n_jobs=1).fit(X, y).predict_proba(X), model.predict_proba(X))


def test_memory_is_bounded_by_the_cache_not_the_kernel_matrix():
    X = np.random.default_rng(0).normal(size=(50_000, 3))
    tracemalloc.start()
    model = SVC(1, 0.5, cache_size=20).fit(X, X[:, 0] > 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80e6
    assert model.score(X, X[:, 0] > 0) > 0.99


@pytest.mark.parametrize("share_distances", [True, False])
def test_grid_scores_are_those_of_refitting_libsvm(share_distances, monkeypatch):
    monkeypatch.setattr(one_vs_one, "_MAX_ROWS_WITH_SHARED_DISTANCES", 999 * share_distances)
    (X, y), grid = problem(150), {"C": [30, 0.3, 3], "gamma": [0.03, 1]}
    ours = SVCCV(grid["C"], grid["gamma"], 4, tol=1e-6).fit(X, y)
    theirs = GridSearchCV(libsvm.SVC(tol=1e-6, break_ties=True), grid, cv=4).fit(X, y)
    np.testing.assert_allclose(ours.cv_scores_.ravel(), theirs.cv_results_["mean_test_score"])
    assert {"C": ours.C_, "gamma": ours.gamma_} == ours.best_params_ == theirs.best_params_
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for column in ("param_C", "param_gamma", "mean_test_score", "rank_test_score"):
        np.testing.assert_allclose(ours.cv_results_[column], theirs.cv_results_[column])
    assert np.array_equal(ours.predict(X), theirs.predict(X))


def test_a_fold_may_lack_a_class():
    X, y = problem(90)
    assert not SVCCV([1], [0.1], GroupKFold(3)).fit(X, y, groups=y).cv_scores_.any()


@given(st.integers(2, 6), st.floats(-2, 3), st.integers(0, 99))
def test_the_prediction_is_the_most_probable_class(classes, log_c, seed):
    X, y = problem(300, classes, seed)
    model = SVC(10**log_c, 0.5).fit(X[:60], y[:60])
    probabilities = model.predict_proba(X)
    assert np.array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(X))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_probabilities_agree_on_the_ten_points_where_platts_do_not():
    X, y = np.arange(10.0)[:, None], [0, 0, 0, 1, 0, 0, 1, 1, 0, 1]
    model = SVC(10).fit(X, y)
    assert np.array_equal(model.predict_proba(X).argmax(axis=1), model.predict(X))


def test_probabilities_are_not_overconfident_after_memorising_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(900, 8)), rng.integers(0, 2, 900)
    assert log_loss(y[400:], SVC(1000, 0.2).fit(X[:400], y[:400]).predict_proba(X[400:])) < 0.71


@pytest.mark.parametrize(("shares", "rows", "C"), [([0.95], 1000, 1), ([0.99], 4000, 30), ([0.8, 0.15], 1000, 3)])
def test_class_weights_move_the_predictions_but_probabilities_keep_the_tables_mix(shares, rows, C):
    X, y = make_classification(2 * rows, 6, n_informative=4, n_classes=len(shares) + 1, weights=shares, random_state=0)
    ours = SVC(C, class_weight="balanced").fit(X[:rows], y[:rows])
    theirs = CalibratedClassifierCV(libsvm.SVC(C=C, class_weight="balanced"), ensemble=False).fit(X[:rows], y[:rows])
    probabilities = ours.predict_proba(X[rows:])
    np.testing.assert_allclose(probabilities.mean(axis=0), np.bincount(y[:rows]) / rows, rtol=0.2)
    assert log_loss(y[rows:], probabilities) < 1.05 * log_loss(y[rows:], theirs.predict_proba(X[rows:]))
    assert np.mean(ours.predict(X[rows:]) == y.max()) > np.mean(probabilities.argmax(axis=1) == y.max())


def test_sample_weights_still_count_as_repeats_under_class_weights():
    X, y = problem(200, 2)
    counts = 1 + 3 * y
    weighted = SVC(class_weight={0: 5}).fit(X, y, counts)
    repeated = SVC(class_weight={0: 5}).fit(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X))
    assert np.average(weighted.predict_proba(X)[:, 1], weights=counts) == pytest.approx(0.8, abs=0.05)


def test_opposite_duplicates_at_a_huge_cost_end_with_a_warning():
    X = np.tile(np.random.default_rng(0).normal(size=(20, 2)), (2, 1))
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        model = SVC(1e10, 1).fit(X, [0] * 20 + [1] * 20)
    assert np.isfinite(model.predict_proba(X)).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_ctrl_c_ends_a_fit_that_would_take_hours():
    rng = np.random.default_rng(0)
    SVC().fit(*problem(30))
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        SVC(1e10, 1, max_steps=10**12).fit(rng.normal(size=(3000, 2)), rng.integers(0, 2, 3000))
    signal.signal(signal.SIGINT, inherited)


def test_close_large_readings_keep_their_distance():
    X = np.array([[3620.0], [3620.5]], np.float32)
    assert rbf.squared_distances(X, X).tolist() == [[0, 0.25], [0.25, 0]]
    assert rbf.matrix(X, X, 3.0).diagonal().tolist() == [1, 1]


@given(st.sampled_from([1, 2, 5, 13, 64, 70]), st.floats(-3, 3), st.booleans())
def test_kernels_are_numpys(columns, log_gamma, laplacian):
    rng = np.random.default_rng(columns)
    X, Z, weights = rng.normal(size=(7, columns)), rng.normal(size=(600, columns)), rng.normal(size=(2, 600))
    plain = np.exp(-(10**log_gamma) * cdist(X, Z, "cityblock" if laplacian else "sqeuclidean"))
    np.testing.assert_allclose(rbf.matrix(X, Z, 10**log_gamma, laplacian=laplacian), plain, rtol=1e-12, atol=1e-100)
    np.testing.assert_allclose(
        rbf.expansion(X, rbf.pack(Z), 10**log_gamma, weights, laplacian=laplacian), plain @ weights.T, atol=1e-11
    )
