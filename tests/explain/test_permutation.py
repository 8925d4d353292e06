import io

import numpy as np
import pandas as pd
import pytest
from sklearn import inspection, metrics
from sklearn.linear_model import LogisticRegression, Ridge

import firedamp
from firedamp.explain import permutation_importance, plots, shap_values

X = np.random.default_rng(0).normal(size=(600, 3))


@pytest.mark.parametrize(("model", "y"), [(Ridge(), X @ [2, 1, 0]), (LogisticRegression(), X @ [2, 1, 0] > 0)])
def test_agrees_with_scikit_learn(model, y):
    ours = permutation_importance(model.fit(X, y), X, y)
    theirs = inspection.permutation_importance(model, X, y, n_repeats=30, random_state=0)
    assert ours.importances.shape == (3, 10)
    np.testing.assert_allclose(ours.importances_mean, theirs.importances_mean, rtol=0.05, atol=0.01)


def test_a_twin_column_covers_for_a_shuffled_one_only_after_refitting_and_not_as_a_group():
    twins, y = X[:, [0, 0, 2]], X[:, 0]
    model = Ridge().fit(twins, y)
    assert permutation_importance(model.predict, twins, y).importances_mean[0] > 0.4
    assert abs(permutation_importance(model, twins, y, refit=True).importances_mean[0]) < 0.01
    grouped = permutation_importance(
        model, twins[300:], y[300:], refit=True, groups=[[0, 1]], train=(twins[:300], y[:300])
    )
    assert grouped.feature_names == ["x0 + x1", "x2"]
    assert grouped.importances_mean[0] > 0.9


def test_figures_draw_every_player_and_keep_dollars_as_text():
    options = {"groups": {r"$\bad{$": [0]}}
    explanation = shap_values(lambda X: X @ [2, 1, 0], X[:30], X[30:35], **options)
    importance = permutation_importance(lambda X: X @ [2.0, 1, 0], X, X @ [2, 1, 0], **options)
    for figure in [
        *(draw(explanation) for draw in (plots.beeswarm, plots.waterfall, plots.heatmap)),
        plots.importance_boxplot(importance),
    ]:
        figure.savefig(io.BytesIO(), format="png")
        labels = [label.get_text().split(" = ")[0] for axes in figure.axes for label in axes.get_yticklabels()]
        assert {r"$\bad{$", "x1", "x2"} <= set(labels)


SPELLINGS = [
    lambda grades: grades,
    lambda grades: grades.astype(float),
    lambda grades: grades.astype(str),
    lambda grades: grades.astype(float).astype(str).astype(object),
    lambda grades: grades[:, None],
    lambda grades: pd.DataFrame({"grade": pd.Categorical(grades)}),
]


@pytest.mark.parametrize("spell", SPELLINGS)
@pytest.mark.parametrize("fitted_on", [int, str])
def test_labels_are_compared_as_labels_whatever_their_type_or_shape(spell, fitted_on):
    grades = 1 + np.digitize(X[:, 0], [-0.5, 0.5])
    model = LogisticRegression().fit(X, grades.astype(fitted_on))
    expected = permutation_importance(model, X, grades.astype(fitted_on), n_repeats=2)
    assert expected.baseline > 0.9
    for explained, score in [(model, None), (lambda X: model.predict(X)[:, None], metrics.accuracy_score)]:
        found = permutation_importance(explained, X, spell(grades), n_repeats=2, score=score)
        np.testing.assert_allclose(found.importances, expected.importances)


def test_labels_that_the_model_never_gives_are_refused():
    with pytest.raises(ValueError, match="the model's classes are 'False', 'True'"):
        permutation_importance(LogisticRegression().fit(X, X[:, 0] > 0), X, np.where(X[:, 0] > 0, "high", "low"))


def test_a_saved_model_is_explained_on_the_table_as_it_is_read(study, tmp_path):
    table = pd.DataFrame({"gas": X[:90, 0], "depth": X[:90, 1], "grade": 1 + np.digitize(X[:90, 0], [-0.5, 0.5])})
    study("classify", table, "grade", "--order", "1,2,3")
    model, read = firedamp.load(tmp_path / "out/model.firedamp"), firedamp.read_table(tmp_path / "table.csv")
    importance = permutation_importance(model, read, read["grade"])
    assert importance.baseline > 0.9
    assert importance.importances_mean[0] > 0.4
    by_name, whole = (shap_values(model, row, None).values for row in (read.iloc[0, ::-1], read[:1]))
    np.testing.assert_array_equal(by_name, whole)
