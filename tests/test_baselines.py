import sys

import numpy as np
import pytest

from firedamp.evaluate import baselines

X = np.random.default_rng(0).normal(size=(60, 2))
GRADES = np.eye(2)[(X[:, 0] > 0).astype(int)]


def outputs_and_failures(targets):
    failures = {}
    return baselines.baseline_outputs(X[:40], targets[:40], X[40:], 0, failures.__setitem__), failures


@pytest.mark.parametrize(
    ("xgboost", "trees", "failed"),
    [
        ("from sklearn.dummy import DummyClassifier\nXGBClassifier = lambda **_: DummyClassifier()", "XGBoost", []),
        ("raise ModuleNotFoundError", "gradient boosting", []),
        ("raise ValueError('libomp could not be loaded')", "gradient boosting", ["XGBoost"]),
    ],
    ids=["installed", "absent", "broken"],
)
def test_boosted_trees_go_by_the_name_of_what_ran(xgboost, trees, failed, tmp_path, monkeypatch):
    (tmp_path / "xgboost.py").write_text(xgboost)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "xgboost", None)  # so that the real one, or none, is put back afterwards
    del sys.modules["xgboost"]
    outputs, failures = outputs_and_failures(GRADES)
    assert {"XGBoost", "gradient boosting"} & set(outputs) == {trees}
    assert list(failures) == failed
    assert trees == "XGBoost" or np.mean(outputs[trees].round() == GRADES[40:]) > 0.8


def test_a_baseline_that_fails_is_left_out_and_named(monkeypatch):
    monkeypatch.setattr(baselines.SVR, "fit", lambda *_: 1 / 0)
    monkeypatch.setattr(baselines.RidgeCV, "predict", lambda _, rows: np.full(len(rows), np.nan))
    outputs, failures = outputs_and_failures(X[:, :1])
    assert list(failures) == ["SVR", "ridge"]
    assert list(outputs) == ["random forest", "BP network", "plain LS-SVM"]
