import itertools

import numpy as np
import pandas as pd
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st
from sklearn import svm as libsvm
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from firedamp import AFTTransformerLSSVR
from firedamp.explain import enumeration, shap_values
from firedamp.svm import LSSVC, LSSVR, SVC

RNG = np.random.default_rng(0)
X = RNG.normal(size=(130, 5))
Y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2]
GRADES = np.digitize(Y, [-0.5, 0.5])
ROWS, BACKGROUND = X[:3], X[10:16]


def brute_force(function, point, background, players):
    """The mean marginal contribution over every order of the players."""
    total, orders = 0, list(itertools.permutations(range(len(players))))
    for order in orders:
        rows, steps = background.copy(), {}
        for player in order:
            before = function(rows).mean(axis=0)
            rows[:, players[player]] = point[players[player]]
            steps[player] = function(rows).mean(axis=0) - before
        total = total + np.array([steps[player] for player in range(len(players))])
    return total / len(orders)


@pytest.mark.parametrize(
    ("model", "y", "method"),
    [
        (LSSVR(), Y, "predict"),
        (libsvm.SVR(), Y, "predict"),
        (make_pipeline(StandardScaler(), libsvm.SVR()), Y, "predict"),
        (AFTTransformerLSSVR(model="kernel"), Y, "predict"),
        (SVC(), Y > 0, "decision_function"),
        (libsvm.SVC(), Y > 0, "decision_function"),
        (LSSVC(), GRADES, "decision_function"),
        (SVC(decision_function_shape="ovo"), GRADES, "decision_function"),
        (libsvm.SVC(decision_function_shape="ovo"), GRADES, "decision_function"),
    ],
)
def test_kernel_machines_are_explained_exactly_in_polynomial_time(model, y, method):
    function = getattr(model.fit(X, y), method)
    ours = shap_values(model, ROWS, BACKGROUND)
    theirs = shap.ExactExplainer(function, BACKGROUND)(ROWS, silent=True)
    assert (ours.method, ours.output) == ("polynomial", method)
    np.testing.assert_allclose(ours.values, theirs.values, atol=1e-9)
    np.testing.assert_allclose(ours.base_values, theirs.base_values, atol=1e-9)
    grouped = shap_values(model, ROWS, BACKGROUND, groups={"pair": [0, 3]})
    np.testing.assert_allclose(
        grouped.values[0], brute_force(function, ROWS[0], BACKGROUND, [[0, 3], [1], [2], [4]]), atol=1e-9
    )
    assert grouped.feature_names == ["pair", "x1", "x2", "x4"]


def test_each_class_is_explained_by_its_mean_decision_or_its_probability():
    model = SVC().fit(X, GRADES)
    pairs = libsvm.SVC(decision_function_shape="ovo").fit(X, GRADES).decision_function(ROWS)
    margins = shap_values(model, ROWS, BACKGROUND).for_output(1)
    np.testing.assert_allclose(
        margins.base_values + margins.values.sum(axis=1), (pairs[:, 2] - pairs[:, 0]) / 2, atol=5e-3
    )
    chances = shap_values(model, ROWS, BACKGROUND, output="predict_proba")
    np.testing.assert_allclose(chances.base_values + chances.values.sum(axis=1), model.predict_proba(ROWS))
    assert chances.to_shap()[0, :, 2].values.tolist() == chances.values[0, :, 2].tolist()


def test_a_hundred_features_are_still_exact():
    wide = RNG.normal(size=(40, 100))
    model, point = LSSVR(gamma=0.02).fit(wide, wide[:, 0]), wide[:1].copy()
    point[0, ::25] += 1
    expected = brute_force(model.predict, point[0], wide[:1], [[0], [25], [50], [75]])
    np.testing.assert_allclose(shap_values(model, point, wide[:1]).values[0, ::25], expected, atol=1e-12)
    whole = shap_values(model, wide[:20], wide[20:23])
    np.testing.assert_allclose(whole.base_values + whole.values.sum(axis=1), model.predict(wide[:20]), atol=1e-12)


def tangled(X):
    """Symmetric in its first two columns, and blind to the last."""
    return np.c_[np.tanh(X[:, 0] * X[:, 1] + X[:, 2]) * np.abs(X[:, 3:-1]).sum(axis=1), X[:, 0] + X[:, 1]]


@given(st.integers(0, 999), st.sampled_from([7, 2**19]))
def test_enumeration_is_efficient_symmetric_and_gives_null_features_nothing(seed, cells):
    table = np.random.default_rng(seed).integers(-2, 3, (5, 5)).astype(float)
    table[:, 1] = table[:, 0]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(enumeration, "CELLS_PER_CALL", cells)
        result = shap_values(tangled, table[:1], table[1:])
    values = result.values[0]
    np.testing.assert_allclose(values, brute_force(tangled, table[0], table[1:], [[k] for k in range(5)]), atol=1e-12)
    np.testing.assert_allclose(result.base_values[0] + values.sum(axis=0), tangled(table[:1])[0], atol=1e-12)
    np.testing.assert_allclose([values[0] - values[1], values[4]], 0, atol=1e-12)


@given(st.integers(6, 30), st.integers(0, 200), st.integers(0, 99))
def test_sampling_sums_exactly_within_its_budget(columns, spare, seed):
    table, calls = np.random.default_rng(seed).normal(size=(4, columns)), []
    table[:, 4] = 1
    budget = 4 * columns + spare
    result = shap_values(
        lambda X: calls.append(len(X)) or tangled(X), table[:1], table[1:], method="kernel", max_evals=budget
    )
    np.testing.assert_allclose(result.base_values + result.values.sum(axis=1), tangled(table[:1]), atol=1e-9)
    assert not result.values[0, 4].any()
    assert sum(calls) <= 3 * budget + 3


@pytest.mark.parametrize("method", ["exact", "kernel"])
def test_the_reported_faults(method):
    linear = shap_values(
        lambda X: X @ np.arange(1, 14), np.ones((1, 13)), np.zeros((1, 13)), method=method, max_evals=60
    )
    np.testing.assert_allclose(linear.values[0], np.arange(1, 14))
    product = shap_values(lambda X: X[:, :3].prod(axis=1), np.ones((1, 5)), np.zeros((1, 5)), method=method)
    np.testing.assert_allclose(product.values[0], [1 / 3, 1 / 3, 1 / 3, 0, 0], atol=1e-12)
    first, second = (
        shap_values(tangled, ROWS, X, method=method, max_evals=20, max_background=9, seed=3) for _ in range(2)
    )
    assert np.array_equal(first.values, second.values)


def test_sampled_values_are_as_far_off_as_their_standard_errors_say():
    table = RNG.normal(size=(60, 20))
    model = LSSVR(gamma=0.05).fit(table, np.sin(table).sum(axis=1))
    exact, sampled = (shap_values(one, table[:8], table[50:], max_evals=400) for one in (model, model.predict))
    assert sampled.method == "sampling"
    assert 0.6 < np.std((sampled.values - exact.values) / sampled.standard_errors) < 1.5


def test_too_many_players_to_enumerate_are_refused():
    with pytest.raises(ValueError, match="limited to 20"):
        shap_values(tangled, np.ones((1, 21)), np.zeros((1, 21)), method="exact")


def test_a_text_column_is_one_player():
    table = pd.DataFrame({"seam": ["a", "b", "c"] * 4, "gas": np.arange(12.0)})
    steps = make_column_transformer((OneHotEncoder(), ["seam"]), remainder="passthrough")
    model = make_pipeline(steps, LinearRegression()).fit(table, 2 * table["gas"] + 9 * (table["seam"] == "c"))
    result = shap_values(model, table.iloc[[11], ::-1], table)
    assert result.feature_names == ["seam", "gas"]
    np.testing.assert_allclose(result.values, [[6, 11]])


MINE = pd.DataFrame({"gas": [0.0, 1, -1, 0], "depth": [0, 0, 3, 7]})


@pytest.mark.parametrize(
    "row", [pd.Series({"depth": 5, "gas": 1}), {"depth": 5, "gas": 1}, pd.DataFrame({"depth": [5], "gas": [1]}), [1, 5]]
)
@pytest.mark.parametrize("background", [MINE, MINE.iloc[:, ::-1], MINE.iloc[0, ::-1], MINE.to_numpy()])
def test_names_decide_wherever_an_input_has_them(row, background):
    model = LinearRegression().fit(MINE, 10 * MINE["gas"])
    for explained in (model, model.predict):
        result = shap_values(explained, row, background)
        assert result.feature_names == ["gas", "depth"]
        np.testing.assert_allclose(result.values, [[10, 0]], atol=1e-9)


def test_a_function_gets_the_kind_of_table_that_it_was_given():
    table = MINE.assign(faulted=[False, True, False, False])

    def function(given):
        assert given.dtypes.equals(table.dtypes)
        return 10 * given["gas"] + 4 * ~given["faulted"]

    for row in (table[1:2], table.iloc[1, ::-1]):
        np.testing.assert_allclose(shap_values(function, row, table).values, [[10, 0, -3]], atol=1e-9)
    steps = make_column_transformer((StandardScaler(), ["gas"]))
    pipeline = make_pipeline(steps, LinearRegression()).fit(table, 10 * table["gas"])
    np.testing.assert_allclose(shap_values(pipeline.predict, table, table).values[1], [10, 0, 0], atol=1e-9)
    unnamed = LinearRegression().fit(MINE.to_numpy(), 10 * MINE["gas"])
    np.testing.assert_allclose(shap_values(unnamed.predict, MINE, MINE).values[1], [10, 0], atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        SVC(),
        SVC(decision_function_shape="ovo"),
        make_pipeline(StandardScaler(), libsvm.SVC()),
        LSSVC(),
        AFTTransformerLSSVR(model="kernel"),
    ],
)
@pytest.mark.parametrize("method", ["enumerate", "kernel"])
def test_the_method_never_changes_which_output_is_explained(model, method):
    exact = shap_values(model.fit(X, GRADES), ROWS, BACKGROUND, method="exact")
    for output in (None, exact.output):
        other = shap_values(model, ROWS, BACKGROUND, method=method, output=output)
        assert (other.output, other.output_names) == (exact.output, exact.output_names)
        np.testing.assert_allclose(other.values, exact.values, atol=1e-9)
        np.testing.assert_allclose(other.base_values, exact.base_values, atol=1e-9)


def test_an_explanation_is_indexed_by_rows_and_by_players_names_or_positions():
    X = pd.DataFrame(np.arange(12.0).reshape(4, 3), columns=["a", "b", "c"])
    whole = shap_values(lambda rows: rows.to_numpy() @ [[1, 0], [2, 1], [3, 5]], X, 0 * X[:1])
    part = whole[X["a"] > 3, ["c", 0]]
    assert (len(part), part.feature_names, part.data.tolist()) == (2, ["c", "a"], [[8, 6], [11, 9]])
    np.testing.assert_allclose(part.for_output(0).values, [[24, 6], [33, 9]])
    assert part.standard_errors.shape == (2, 2, 2)
    assert whole[-1].base_values.shape == (1, 2)
    assert np.array_equal(whole[1:, "b"].values, whole.values[1:, 1:2])
    assert np.array_equal(whole[:, np.array([False, True, False])].values, whole[:, 1].values)
    assert len(list(whole)) == 4
    with pytest.raises(KeyError, match="no player 'd'"):
        whole[:, "d"]
    with pytest.raises(IndexError, match=r"explanation\[:, 'a'\]"):
        whole["a"]
