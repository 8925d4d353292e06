import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from firedamp.evaluate import metrics, splits


@pytest.mark.parametrize(
    ("matrix", "areas"),
    [
        ([[29, 3, 0], [4, 55, 16], [0, 7, 57]], [85.07, 61.02, 70.27]),
        ([[29, 3, 0], [3, 58, 14], [0, 7, 57]], [86.55, 64.79, 72.38]),
        ([[29, 3, 0], [2, 61, 12], [0, 7, 57]], [88.07, 68.62, 74.54]),
        ([[30, 2, 0], [1, 62, 12], [0, 14, 50]], [92.52, 63.63, 64.44]),
        ([[31, 1, 0], [0, 21, 1], [0, 0, 12]], [96.42, 91.96, 95.64]),
    ],
)
def test_polygon_areas_are_the_outburst_papers(matrix, areas):
    found = [100 * metrics.against_the_rest(np.array(matrix), own).pam for own in range(3)]
    np.testing.assert_allclose(found, areas, atol=0.0051)


def test_a_negative_kappa_counts_as_zero():
    scores = metrics.against_the_rest(np.array([[1, 3], [3, 1]]), 0)
    assert scores.kappa == -0.5
    assert scores.pam == pytest.approx(4 * 0.25**2 / 6)
    assert scores.pam_jaccard == pytest.approx((4 * 0.25**2 + 2 * 0.25 / 7) / 6)


@given(st.integers(0, 999))
def test_scores_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    truth, probabilities = rng.permutation(60) % 3, rng.dirichlet([5] * 3, 60)
    predicted = probabilities.argmax(axis=1)
    scores = metrics.grading_scores(truth, predicted, probabilities, "abc", ordered=True)
    assert scores.kappa == pytest.approx(reference.cohen_kappa_score(truth, predicted))
    assert scores.log_loss == pytest.approx(reference.log_loss(truth, probabilities))
    assert scores.auc == pytest.approx(reference.roc_auc_score(truth, probabilities, multi_class="ovr"))
    assert [one.f1 for one in scores.per_class.values()] == pytest.approx(
        reference.f1_score(truth, predicted, average=None)
    )
    assert (scores.severity.under_calls, scores.severity.over_calls) == (
        np.sum(predicted < truth),
        np.sum(predicted > truth),
    )
    true, forecast = probabilities.T[:2]
    scores = metrics.forecast_scores(true, forecast)
    assert scores.r2 == pytest.approx(reference.r2_score(true, forecast))
    assert scores.mape == pytest.approx(reference.mean_absolute_percentage_error(true, forecast))


@given(st.integers(20, 300), st.integers(0, 999))
def test_splits_keep_groups_whole_and_classes_in_proportion(rows, seed):
    rng = np.random.default_rng(seed)
    strata, groups = rng.choice(3, rows, p=[0.7, 0.2, 0.1]), rng.integers(0, rows // 2, rows)
    held, folds = splits.hold_out(strata, groups, 0.3, seed), splits.fold_numbers(strata, groups, 5, seed)
    assert not set(groups[held]) & set(groups[~held])
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(5))
    singly = splits.hold_out(strata, np.arange(rows), 0.3, seed)
    assert np.abs(np.bincount(strata, singly) - 0.3 * np.bincount(strata)).max() <= 0.5 + 1e-9
