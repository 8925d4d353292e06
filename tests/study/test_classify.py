import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from firedamp.demo.simulator import TARGET, simulate
from firedamp.study import fitting, validation
from firedamp.study.dataset import prepare
from firedamp.study.options import Options
from firedamp.tables.reader import TableFile


def test_the_demo_learns_and_says_that_it_is_simulated(outburst_demo):
    folder, ran = outburst_demo
    results = json.loads((folder / "results.json").read_text("utf-8"))
    scores = results["validation"]
    assert results["grades"] == {"names": ["0.1", "0.6", "1"], "in_sequence": True, "ordered": True, "safe": ["0.1"]}
    assert scores["rows"] == pytest.approx(0.3 * 569, abs=2)
    assert 0.75 < scores["accuracy"] == np.trace(scores["confusion_matrix"]) / scores["rows"] < 0.97
    assert all(word in ran.out for word in ("SIMULATED", "Confusion matrix", "recall", f"{scores['accuracy']:.1%}"))
    assert results["explanation"]["ranking"][0] == "gas_content_m3_t"
    missed = {name: counts["dangers_missed"] for name, counts in results["limits"]["comparison"].items()}
    assert missed["limits and model"] <= min(missed.values())
    assert not list(folder.glob(".*"))


def test_the_committed_table_is_the_simulators():
    committed = pd.read_csv(Path(__file__).parents[2] / "bench_data/outburst-simulated.csv", dtype={TARGET: str})
    pd.testing.assert_frame_equal(committed, simulate(), check_dtype=False)


def test_shuffled_labels_score_at_chance_even_with_every_row_repeated(study):
    table = simulate(400).assign(**{TARGET: np.random.default_rng(0).permutation(400) % 2})
    scores = study("classify", pd.concat([table] * 2), TARGET)["validation"]
    assert scores["accuracy"] == pytest.approx(0.5, abs=0.11)


def test_held_out_rows_touch_nothing_that_is_fitted(outburst, tmp_path):
    def fitted(table):
        table.to_csv(tmp_path / "table.csv", index=False)
        options = Options(
            TableFile(tmp_path / "table.csv"), TARGET, True, "blend", population=2, iterations=0, split="order"
        )
        dataset = prepare(options)
        ((train, _),) = validation.plan(dataset, options).splits
        model, _ = fitting.fit(dataset, train, options, fitting.search_settings(options, 1))
        return model.outputs(dataset.coded[train]), model.decision.costs, model.guard.low

    outburst.loc[::9, "firmness_f"] = np.nan
    spoiled = outburst.copy()
    spoiled.iloc[168:, :-1] *= 7
    spoiled.iloc[168:, -1] = "1"
    np.testing.assert_equal(fitted(spoiled), fitted(outburst))


def test_a_rare_danger_is_not_answered_with_always_safe(study):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(900, 3)), columns=["a", "b", "c"])
    table["hazard"] = 1 * (table["a"] + 1.2 * rng.normal(size=900) > 2.3)
    scores = study("classify", table, "hazard", "--safe", 0)["validation"]
    assert scores["severe_recall"] > 0.5
    assert scores["balanced_accuracy"] > 0.65


def test_order_names_text_grades_and_recall_sets_a_goal(study):
    table = simulate(600).replace({TARGET: {"0.1": "c", "0.6": "a", "1": "b"}})
    assert study("classify", table, TARGET, "--recall", 0.9).refused("--order")
    usual, keen = (
        study("classify", table, TARGET, "--order", "c,a,b", *goal)["validation"] for goal in ([], ["--recall", 1])
    )
    assert keen["severe_recall"] >= max(0.98, usual["severe_recall"])
    assert keen["over_calls"] > usual["over_calls"]


@pytest.mark.parametrize("goal", [0.95, 0.98])
def test_a_recall_under_one_is_about_reached_on_fresh_rows(goal, study, tmp_path):
    """The goal holds on average over training tables. Without it, recall here is about 0.92."""
    simulate(2000, seed=100).to_csv(tmp_path / "fresh.csv", index=False)
    options = ["--order", "0.1,0.6,1", "--recall", goal, "--validate", tmp_path / "fresh.csv"]
    scores = [study("classify", simulate(800, seed), TARGET, *options)["validation"] for seed in range(6)]
    assert np.mean([one["severe_recall"] for one in scores]) == pytest.approx(goal, abs=0.018)


def test_each_way_of_splitting_holds_out_the_right_rows(study, outburst, tmp_path):
    table = outburst.assign(
        day=pd.date_range("2024-01-01", periods=240)[::-1].strftime("%d/%m/%Y"), face=np.arange(240) % 10
    )

    def held(*options):
        return np.array(study("classify", table, TARGET, *options)["validation"]["row_numbers"]) - 2

    assert held("--split", "order").tolist() == list(range(168, 240))
    assert held("--time", "day").tolist() == list(range(72))
    options = Options(TableFile(tmp_path / "table.csv"), TARGET, True, group="face")
    for split in validation.plan(prepare(options), options).splits:
        assert not set(split.train % 10) & set(split.test % 10)
    pd.concat([table[:5], simulate(30, seed=9).assign(face=1)]).iloc[:, ::-1].to_csv(
        tmp_path / "other.csv", index=False
    )
    assert held("--validate", tmp_path / "other.csv").tolist() == list(range(5, 35))


def test_gaps_are_counted_and_text_is_used(study, outburst):
    table = outburst.astype({"depth_m": object}).assign(seam=np.where(outburst[TARGET] == "1", "deep", "top"))
    table.loc[:2, "depth_m"], table.loc[5:6, TARGET] = [None, "broken", "<400"], None
    results = study("classify", table, TARGET.upper(), "--order", "0.1,0.6,1")
    data = results["data"]
    assert (data["rows_without_target"], data["imputed_cells"], data["stray_cells"]) == (
        2,
        {"depth_m": 2},
        {"depth_m": 1},
    )
    assert results["validation"]["severe_missed"] == 0


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda table: table, ["--target", "outbrust_risk"], ["Did you mean", TARGET]),
        (lambda table: table, ["--target", "gas_content_m3_t"], ["firedamp regress"]),
        (lambda table: table, ["--budget", "huge"], ["--budget"]),
        (lambda table: table, ["--order", "0.1,1"], ["--order", "0.6"]),
        (lambda table: table.assign(**{TARGET: 1}), [], ["only the grade"]),
        (lambda table: table[:8], [], ["Too few rows"]),
        (lambda table: table[[TARGET]].assign(no=range(240)), [], ["No column can be a feature"]),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(study, outburst, tmp_path, change, options, words):
    ran = study("classify", change(outburst), TARGET, *options)
    assert ran.refused(*words)
    assert len(ran.err.splitlines()) == 1
    assert not (tmp_path / "out").exists()
