import pytest
from sklearn.utils.estimator_checks import check_estimator

from firedamp import AFTTransformerLSSVR, AFTTransformerSVC
from firedamp.models.hybrid import recipes
from firedamp.svm import LSSVC, LSSVR, LSSVRCV, SVC, SVCCV
from firedamp.transformer import TransformerFeatures

SMALL = {"population": 2, "iterations": 0}
RANDOM_FOLDS = {"check_sample_weight_equivalence_on_dense_data": "repeating rows changes the folds and the batches"}


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        SVC(),
        SVCCV(),
        LSSVC(),
        LSSVR(),
        LSSVRCV(),
        TransformerFeatures(epochs=3),
        AFTTransformerSVC(**SMALL),
        AFTTransformerLSSVR(**SMALL),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_passes_scikit_learns_own_checks(estimator, monkeypatch):
    monkeypatch.setattr(recipes, "OURS", recipes.OURS._replace(steps=4))  # the checks fit some hundred times
    is_hybrid = isinstance(estimator, AFTTransformerSVC | AFTTransformerLSSVR)
    outcomes = check_estimator(estimator, expected_failed_checks=RANDOM_FOLDS if is_hybrid else None, on_fail=None)
    assert len(outcomes) > 40
    assert [(one["check_name"], one["exception"]) for one in outcomes if one["status"] == "failed"] == []
