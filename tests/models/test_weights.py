"""Sample weights act in the fit. Class weights act once, on the answer."""

import numpy as np
import pytest

from firedamp import AFTTransformerLSSVR, AFTTransformerSVC

SMALL = {"population": 2, "iterations": 0, "random_state": 0}
RNG = np.random.default_rng(0)
X, FRESH = RNG.normal(size=(300, 4)), RNG.normal(size=(1000, 4))


def grade(table):
    return np.digitize(table[:, 0], [-0.5, 0.5])


def test_a_rare_class_keeps_its_own_probability_and_class_weights_find_it():
    rare, fresh_rare = (np.digitize(rows[:, 0] + RNG.normal(0, 0.7, len(rows)), [1.4, 1.9]) for rows in (X, FRESH))
    plain, balanced = (AFTTransformerSVC(**SMALL, class_weight=kind).fit(X, rare) for kind in (None, "balanced"))
    probabilities = plain.predict_proba(FRESH)
    assert probabilities[:, 0].mean() == pytest.approx(np.mean(rare == 0), abs=0.05)
    weighted = probabilities / np.bincount(rare)
    np.testing.assert_allclose(balanced.predict_proba(FRESH), weighted / weighted.sum(axis=1, keepdims=True))
    assert np.mean(balanced.predict(FRESH)[fresh_rare > 0] > 0) > 0.7


@pytest.mark.parametrize("estimator", [AFTTransformerSVC, AFTTransformerLSSVR])
def test_a_row_of_no_weight_is_left_out_with_its_group(estimator):
    weights, groups = np.arange(300) % 3, np.arange(300) // 10
    y, kept = np.where(weights == 0, 7, grade(X)), weights > 0
    whole = estimator(**SMALL, model="blend").fit(X, y, weights, groups)
    without = estimator(**SMALL, model="blend").fit(X[kept], y[kept], sample_weight=weights[kept], groups=groups[kept])
    assert np.array_equal(whole.model_(FRESH), without.model_(FRESH))


@pytest.mark.parametrize("model", ["kernel", "hybrid"])
@pytest.mark.parametrize("estimator", [AFTTransformerSVC, AFTTransformerLSSVR])
def test_the_heavier_rows_win_where_rows_disagree(estimator, model):
    trusted = np.arange(300) % 3 == 0
    y = np.where(trusted, grade(X), 2 - grade(X))
    fitted = estimator(**SMALL, model=model).fit(X, y, np.where(trusted, 1000, 1))
    assert fitted.score(FRESH, grade(FRESH)) > 0.7


def test_bad_weights_and_groups_are_refused():
    with pytest.raises(ValueError, match="must not be negative"):
        AFTTransformerSVC().fit(X, grade(X), -np.ones(300))
    with pytest.raises(ValueError, match="groups has shape"):
        AFTTransformerLSSVR().fit(X, grade(X), groups=[1, 2])
