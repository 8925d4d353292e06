import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from firedamp import AFTTransformerLSSVR, AFTTransformerSVC
from firedamp.models import selection
from firedamp.models.hybrid import model as hybrid
from firedamp.models.hybrid import recipes, tuning
from firedamp.models.hybrid.objectives import Objective
from firedamp.models.shares import weigh
from firedamp.models.task import Task
from firedamp.transformer import training, xla

GOOD = {"dropout": 0.2, "weight_decay": 1.0, "learning_rate": 0.03}


@pytest.fixture
def rows(outburst):
    return outburst.iloc[:, :-1].to_numpy(float), outburst.iloc[:, -1].to_numpy(str)


def objective_of(X, labels, recipe=recipes.OURS):
    task = Task.of(X, np.eye(3)[labels], np.ones(len(X)), None, 0)
    return Objective.of(X, task, hybrid.Inputs.fit(X, np.ones(13), classifies=True), recipe)


def test_learns_in_a_pipeline_and_gives_one_result_on_any_threads(rows):
    X, y = rows
    model = make_pipeline(StandardScaler(), AFTTransformerSVC(4, 1, random_state=0, n_jobs=3)).fit(X[:160], y[:160])
    assert model.score(X[160:], y[160:]) > 0.72
    assert set(model[-1].best_params_) == {"num_heads", "key_dim", "units_fc1", *GOOD}
    again = clone(model).set_params(afttransformersvc__n_jobs=1).fit(X[:160], y[:160])
    assert np.array_equal(pickle.loads(pickle.dumps(again)).predict_proba(X), model.predict_proba(X))


def test_the_search_space_holds_the_papers_winner():
    winner = {"num_heads": 4, "key_dim": 98, "units_fc1": 64, "learning_rate": 0.009449}
    space = tuning.PAPER_SPACE
    assert all(space[name].low <= value <= space[name].high for name, value in winner.items())


def test_fitness_is_judged_on_rows_that_nothing_was_fitted_on(rows):
    X, _ = rows
    objective = objective_of(X, np.random.default_rng(0).integers(0, 3, len(X)))
    assert len(set(objective.seeds)) == 5
    assert not any(map(np.any, map(np.isin, objective.scored, objective.schedules)))
    memoriser = {"dropout": 0, "weight_decay": 0.01, "learning_rate": 0.03}
    assert tuning.fitness(memoriser, objective) > np.log(3)


def test_the_papers_fitness_is_judged_on_rows_that_nothing_was_fitted_on(rows):
    objective = objective_of(rows[0], np.unique(rows[1], return_inverse=True)[1], recipes.PAPER)
    head_train, validation = np.split(objective.scored[0], [objective.n_train])
    assert not np.isin(validation, [*head_train, *objective.schedules[0].ravel()]).any()


def test_a_search_stops_when_candidates_no_longer_help_unless_told_its_length(rows, monkeypatch):
    objective = objective_of(rows[0], np.unique(rows[1], return_inverse=True)[1])
    monkeypatch.setattr(tuning, "fitness", lambda candidate, _: 1 + candidate["dropout"] / 1000)
    stopped = tuning.tune(objective, tuning.Search(effort=10), 0, None)
    assert 10 < stopped.nfev < 40
    assert stopped.fun == stopped.trials["value"].min()
    assert tuning.tune(objective, tuning.Search(iterations=9), 0, None).nfev > 50


@pytest.mark.parametrize(("count", "expected"), [(20, 0.5), (20_000, 1)])
def test_a_share_leaves_even_only_on_evidence(count, expected):
    task = Task(np.eye(2)[np.arange(count) % 2], np.ones(count), np.zeros(count), False, 0)
    better, worse = 0.2 + 0.6 * task.targets, 0.25 + 0.5 * task.targets
    assert weigh(better, worse, task, (0, 0.25, 0.5, 0.75, 1), even=0.5).share == expected


def test_held_out_outputs_find_no_skill_in_noise():
    rng = np.random.default_rng(0)
    X, targets = rng.normal(size=(100, 13)), np.eye(3)[rng.integers(3, size=100)]
    task = Task.of(X, targets, np.ones(100), None, 0)
    fit = selection.fit(X, task, "blend", tuning.Search(population=2, iterations=0), None)
    assert task.loss(fit.held_out) > 0.97 * task.loss(targets.mean(axis=0, keepdims=True))


def test_diverged_candidates_lose(rows):
    objective = objective_of(rows[0], np.unique(rows[1], return_inverse=True)[1])
    assert np.isnan(tuning.fitness({**GOOD, "learning_rate": 1e30}, objective))


def test_the_accelerators_search_finds_the_same_fitness(rows, monkeypatch):
    short = recipes.OURS._replace(steps=8)  # at a high rate, a long run would magnify rounding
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


def test_auto_weighs_the_hybrid_against_the_kernel_machine_unless_rows_are_few(study, outburst):
    options = ["--model", "auto", "--population", 2, "--iterations", 0]
    few = study("classify", outburst[:50], "outburst_risk", *options, out="few")
    assert (few["model"]["kind"], few["search"]) == ("kernel", None)
    results = study("classify", outburst, "outburst_risk", *options)
    losses = results["model"]["inner_loss_by_hybrid_share"]
    assert list(map(float, losses)) == [0, 0.25, 0.5, 0.75, 1]
    assert results["model"]["hybrid_share"] in map(float, losses)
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
