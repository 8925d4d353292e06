import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import check_grad

from firedamp import AFTTransformerLSSVR
from firedamp.models.kernel import machine as kernel_machine
from firedamp.models.kernel import relevance
from firedamp.models.scaling import Scaling
from firedamp.models.task import Task
from firedamp.saved.decision import Decision
from firedamp.svm import LSSVRCV, bordered, rbf

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 5))
NOISE = RNG.normal(0, 0.1, 400)


def test_the_inverse_gives_the_ls_svms_leave_one_out_errors():
    inverse, y = bordered.Inverse.of(rbf.matrix(X, X, 0.2), 0.1), np.sin(X[:, 0])
    expected = y - LSSVRCV([10], [0.2]).fit(X, y).cv_predictions_
    np.testing.assert_allclose(inverse.matrix @ y / inverse.matrix.diagonal(), expected, atol=1e-9)


@pytest.mark.parametrize("laplacian", [False, True])
@pytest.mark.parametrize("outputs", [1, 2])
def test_the_criterions_gradient_is_its_slope(laplacian, outputs, monkeypatch):
    errors = []

    def checked(cost, start, **_):
        errors.append(check_grad(lambda v: cost(v)[0], lambda v: cost(v)[1], start + 0.1, epsilon=1e-6))
        return type("Result", (), {"x": start})

    monkeypatch.setattr(relevance, "minimize", checked)
    relevance.learn(X[:40], np.sin(X[:40, :outputs]), laplacian)
    assert errors[0] < 1e-3


@pytest.mark.parametrize("rows_per_part", [3000, 150])
def test_finds_the_column_that_matters_and_knows_its_own_error(rows_per_part, monkeypatch):
    monkeypatch.setattr(kernel_machine, "_ROWS_PER_PART", rows_per_part)
    y = (np.sin(2 * X[:, 1]) + NOISE)[:, None]
    machine, held_out = kernel_machine.fit(X[:300], Task.of(X[:300], y[:300], np.ones(300), None, 0), None)
    assert machine.relevance[1] > 5 * np.delete(machine.relevance, 1).max()
    assert 0.08 < np.std(machine(X[300:]) - y[300:]) < 0.15
    assert 0.08 < np.std(held_out - y[:300]) < 0.16


def test_neither_copies_nor_group_mates_flatter_the_inner_error():
    groups = np.repeat(np.arange(40), 3)
    for table, given_groups in [(X[groups], None), (X[groups] + 1e-3 * X[200:320], groups)]:
        y = 10 * NOISE[groups, None]
        _, held_out = kernel_machine.fit(table, Task.of(table, y, np.ones(120), given_groups, 0), None)
        assert np.std(held_out - y) > 0.8 * y.std()


def test_a_rare_grade_is_not_memorised():
    """A few dangers among many near copies of the safe rows: the evidence would pick a ridge of zero."""
    rng = np.random.default_rng(0)
    table = np.r_[rng.normal(0, 0.02, (200, 4)), rng.normal(0, 1, (150, 4))]
    targets = np.eye(2)[((np.arange(350) >= 200) & (rng.random(350) < 0.15)).astype(int)]
    assert relevance.learn(table / table.std(axis=0), targets, laplacian=True).ridge > 0.05


def test_screening_keeps_a_factor_that_acts_nonlinearly():
    table = np.r_[X[:100], X[:100] * [1, -1, 1, 1, 1]]
    model = AFTTransformerLSSVR(model="kernel").fit(table, table[:, 0] + table[:, 1] ** 2 + NOISE[:200])
    assert 1 in model.model_.columns


@given(st.sampled_from([0, 0.5]), st.integers(0, 99))
def test_scaling_is_standard_and_keeps_order_past_the_data(rank_share, seed):
    column = np.random.default_rng(seed).lognormal(size=(50, 1)).round(1)
    scaling = Scaling.fit(column, rank_share)
    assert (scaling(column).mean(), scaling(column).std()) == pytest.approx((0, 1), abs=1e-9)
    assert (np.diff(scaling(np.linspace(-5, 50, 999)[:, None])[:, 0]) > 0).all()


def test_a_close_call_goes_to_the_more_severe_grade_only_if_grades_are_ordered():
    labels, close = np.arange(100) % 2, np.array([[0.55, 0.45], [0.7, 0.3]])
    assert Decision.fit(labels, np.eye(2)[labels], True, None)(close).tolist() == [1, 0]
    assert Decision.fit(labels, np.eye(2)[labels], False, None)(close).tolist() == [0, 0]


@given(st.integers(2, 6), st.sampled_from([0.3, 3, 30]), st.integers(0, 99))
def test_leaning_to_the_severe_side_raises_grades_and_costs_little_accuracy(classes, overlap, seed):
    rng = np.random.default_rng(seed)
    probabilities = rng.dirichlet(overlap * np.linspace(1, 0.5, classes), 2000)
    labels = (rng.random((2000, 1)) > probabilities.cumsum(axis=1)).sum(axis=1)
    answers, likeliest = Decision.fit(labels, probabilities, True, None)(probabilities), probabilities.argmax(axis=1)
    assert answers.mean() > likeliest.mean()
    assert np.mean(probabilities.max(axis=1) - probabilities[np.arange(2000), answers]) <= 0.01
