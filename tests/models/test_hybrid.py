import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from firedamp import AFTTransformerLSSVR, AFTTransformerSVC
from firedamp.models.hybrid import model as hybrid
from firedamp.models.hybrid import tuning
from firedamp.models.task import Task
from firedamp.transformer import training, xla

GOOD = {"num_heads": 2, "key_dim": 30, "units_fc1": 60, "learning_rate": 0.003}


@pytest.fixture
def rows(outburst):
    return outburst.iloc[:, :-1].to_numpy(float), outburst.iloc[:, -1].to_numpy(str)


def objective_of(X, labels, recipe=hybrid.OURS):
    task = Task.of(X, np.eye(3)[labels], np.ones(len(X)), None, 0)
    return tuning.Objective.of(X, task, hybrid.Inputs.fit(X, np.ones(13)), recipe)


def test_learns_in_a_pipeline_and_gives_one_result_on_any_threads(rows):
    X, y = rows
    model = make_pipeline(StandardScaler(), AFTTransformerSVC(4, 1, random_state=0, n_jobs=3)).fit(X[:160], y[:160])
    assert model.score(X[160:], y[160:]) > 0.72
    assert set(model[-1].best_params_) == set(GOOD)
    again = clone(model).set_params(afttransformersvc__n_jobs=1).fit(X[:160], y[:160])
    assert np.array_equal(pickle.loads(pickle.dumps(again)).predict_proba(X), model.predict_proba(X))


def test_the_search_space_holds_the_papers_winner():
    winner = {"num_heads": 4, "key_dim": 98, "units_fc1": 64, "learning_rate": 0.009449}
    assert all(tuning.SPACE[name].low <= value <= tuning.SPACE[name].high for name, value in winner.items())


def test_fitness_is_judged_on_rows_that_nothing_was_fitted_on(rows):
    X, _ = rows
    objective = objective_of(X, np.random.default_rng(0).integers(0, 3, len(X)))
    validation = {row.tobytes() for row in objective.scaled[objective.n_train :].astype(np.float32)}
    assert not validation & {row.tobytes() for row in objective.data.table}
    memoriser = {"num_heads": 4, "key_dim": 98, "units_fc1": 128, "learning_rate": 0.01}
    assert tuning.fitness(memoriser, objective) > 0.55


def test_diverged_candidates_lose(rows):
    objective = objective_of(rows[0], np.unique(rows[1], return_inverse=True)[1])
    assert np.isnan(tuning.fitness({**GOOD, "learning_rate": 1e30}, objective))


def test_the_accelerators_search_finds_the_same_fitness(rows, monkeypatch):
    short = hybrid.OURS._replace(steps=8)  # at a high rate, a long run would magnify rounding
    objective = objective_of(rows[0], np.unique(rows[1], return_inverse=True)[1], short)
    settings = tuning.Search(population=2, iterations=0)
    expected = tuning.tune(objective, settings, 0, None).trials["value"]
    monkeypatch.setattr(xla, "on_accelerator", lambda: True)
    monkeypatch.setattr(training, "_MOST_NETWORKS_PER_BATCH", 2)
    np.testing.assert_allclose(tuning.tune(objective, settings, 0, None).trials["value"], expected, atol=0.002)


def test_the_papers_recipe_is_one_network_with_a_feature_per_class(rows):
    X, y = rows
    model = AFTTransformerSVC(2, 0, "aft", random_state=0, model="paper").fit(X[:160], y[:160])
    assert len(model.model_.hybrid.networks) == 1
    assert model.model_.hybrid.features(X).shape == (240, 3)
    assert model.score(X[160:], y[160:]) > 0.65


def test_a_forecast_keeps_rising_past_the_data():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (150, 4))
    model = AFTTransformerLSSVR(2, 0, random_state=0).fit(X, np.exp(2 * X[:, 0]) + np.sin(5 * X[:, 1]))
    far = model.predict(np.c_[[0.99, 1.2, 2, 5], np.full((4, 3), 0.5)])
    assert far[0] == pytest.approx(np.exp(1.98) + np.sin(2.5), abs=0.4)
    assert (np.diff(far) > 0.3).all()


def test_auto_weighs_the_hybrid_against_the_kernel_machine_from_sixty_rows(study, outburst):
    options = ["--model", "auto", "--population", 2, "--iterations", 0]
    few = study("classify", outburst[:80], "outburst_risk", *options, out="few")  # 56 rows are left to train on
    assert (few["model"]["kind"], few["search"]) == ("kernel", None)
    results = study("classify", outburst, "outburst_risk", *options)
    losses = results["model"]["inner_loss_by_hybrid_share"]
    assert list(map(float, losses)) == [0, 0.25, 0.5, 0.75, 1]
    assert results["model"]["hybrid_share"] == float(min(losses, key=losses.get))
    assert results["validation"]["accuracy"] > 0.7


def test_the_papers_budget_is_published_aft_at_30_by_350(study, outburst, monkeypatch):
    asked, search = {}, tuning.search

    def cut_short(*arguments, **options):
        asked.update(options)
        return search(*arguments, **options | {"population": 2, "iterations": 1})

    monkeypatch.setattr(tuning, "search", cut_short)
    results = study("classify", outburst, "outburst_risk", "--model", "paper", "--budget", "paper")
    assert (asked["method"], asked["population"], asked["iterations"], asked["tol"]) == ("aft", 30, 350, 0)
    assert results["model"]["kind"] == "paper"
    assert results["validation"]["accuracy"] > 0.65
