"""Tables with no signal must not score, and tables like the training rows must be answered. All are simulated."""

import numpy as np
import pandas as pd
import pytest

import firedamp
from firedamp.demo.simulator import TARGET, simulate
from firedamp.evaluate import paired
from firedamp.evaluate.disguise import is_target_in_disguise
from firedamp.evaluate.near_copies import near_copy_groups
from firedamp.evaluate.sequence import neighbours_are_alike
from firedamp.tables.cells import Cells
from firedamp.tables.dates import likely_ranks


def walks(rows=300):
    return pd.DataFrame(50 + np.random.default_rng(3).normal(size=(rows, 6)).cumsum(axis=0), columns=[*"abcde", "q"])


@pytest.mark.parametrize("layout", ["dated", "newest first", "shuffled", "undated", "short"])
def test_random_walks_show_no_skill_on_later_rows(study, layout):
    table = walks(120 if layout == "short" else 300)
    table.insert(0, "day", pd.date_range("2023-01-01", periods=len(table)).strftime("%d.%m.%Y"))
    table = {"newest first": table[::-1], "shuffled": table.sample(frac=1, random_state=0)}.get(layout, table)
    held_out = study("regress", table.drop(columns="day" if layout == "undated" else []), "q")["validation"]
    assert not held_out["skill"]["fit_for_use"]
    assert table.index[np.array(held_out["row_numbers"]) - 2].min() == (48 if layout == "short" else 210)
    assert ("alike" if layout == "undated" else "'day'") in held_out["reason"]


def test_split_random_overrides(study):
    assert study("regress", walks(100), "q", "--split", "random")["validation"]["r2"] > 0.5


@pytest.mark.parametrize("by", [TARGET, "depth_m", "coal_type", "gas_content_m3_t"])
def test_a_sorted_table_is_no_sequence(by):
    table = simulate(400).astype(float).sort_values(by)
    assert not neighbours_are_alike(table.drop(columns=TARGET).to_numpy(), table[TARGET].to_numpy())


def test_batches_and_planned_experiments_are_no_sequence():
    table = simulate(120).astype(float)
    batches = pd.concat([table[:60].sort_values(TARGET), table[60:].sort_values(TARGET)])
    assert not neighbours_are_alike(batches.drop(columns=TARGET).to_numpy(), batches[TARGET].to_numpy())
    grid = np.indices((6, 5, 14)).reshape(3, -1).T * 1.0
    assert not neighbours_are_alike(grid, np.sin(grid).sum(axis=1))


def test_runs_of_a_grade_interleaved_faces_and_a_clock_are_sequences():
    table, noise = walks(240).to_numpy(), np.random.default_rng(0).normal(size=(240, 3))
    assert neighbours_are_alike(table, np.repeat([0, 1, 0], 80))
    interleaved = table.reshape(3, 80, 6).transpose(1, 0, 2).reshape(240, 6)
    assert neighbours_are_alike(interleaved[:, :-1], interleaved[:, -1])
    assert neighbours_are_alike(np.c_[noise, np.abs(noise[:, 0]).cumsum()], table[:, -1])


@pytest.mark.parametrize(
    "spelling", ["%y.%m.%d", "%y年%m月%d日", "%m月%d日", "%d-%b", "%Y-%m-%d 早班", "%Y年%m月%d日 8时"]
)
def test_dates_over_new_year_keep_their_order(spelling):
    days = pd.DataFrame({"日期": pd.date_range("2023-10-01", periods=120).strftime(spelling)})
    assert (np.diff(likely_ranks(Cells.of(days), "日期")) > 0).all()


def test_near_copies_of_coin_tosses_score_at_chance_and_clear_no_face(study, tmp_path):
    rng = np.random.default_rng(0)
    faces = np.repeat(rng.normal(5, 1, (70, 5)), 4, axis=0)
    table = pd.DataFrame(faces + rng.normal(0, 0.02, faces.shape), columns=list("abcde")).round(2)
    table["grade"] = np.repeat(rng.choice(["none", "severe"], 70), 4)
    held_out = study("classify", table, "grade", "--safe", "none")["validation"]
    assert (held_out["rows"], held_out["skill"]["fit_for_use"]) == (280, False)
    assert held_out["accuracy"] < 0.65
    assert "no alarm raised" not in firedamp.load(tmp_path / "out").assess(table)["verdict"].tolist()


def test_rows_with_one_cell_changed_are_copies_and_others_are_not():
    table = simulate(200).astype(float).to_numpy()
    changed = table[:50].copy()
    changed[np.arange(50), np.arange(50) % 13] += 3
    both = np.vstack([table, changed])
    groups = near_copy_groups(both[:, :-1], both[:, -1])
    assert (groups.max() + 1, groups[200:].tolist()) == (200, groups[:50].tolist())


@pytest.mark.parametrize(
    ("disguise", "classifies", "found"),
    [
        (lambda y, _: (1000 * y + 7).round(), False, True),
        (lambda y, _: (1.44 * y).round(1), False, True),
        (lambda y, _: np.exp(y), False, True),
        (lambda y, noise: y + 0.2 * noise, False, False),
        (lambda y, _: 1.0 * (y > 0), False, False),
        (lambda y, _: 10.0 - 3 * y, True, True),
        (lambda y, noise: y + 0.1 * noise, True, False),
        (lambda y, noise: np.where(noise > 0.8, 1, y), True, False),
    ],
)
def test_the_target_in_disguise_even_with_a_few_cells_changed(disguise, classifies, found):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=200) if classifies else rng.normal(size=200)
    values = disguise(y, rng.normal(size=200)) * 1.0
    values[:6] = values[6:12]
    assert is_target_in_disguise(values, y, classifies) == found


def test_a_disguised_target_is_left_out_and_named(study, outburst):
    table = outburst.assign(holes=outburst[TARGET].map({"0.1": 0, "0.6": 12, "1": 20}))
    assert study("classify", table, TARGET)["data"]["left_out_columns"] == {"holes": "the target in disguise"}


def test_a_small_table_tests_every_row(study):
    held_out = study("classify", simulate(22), TARGET)["validation"]
    assert (held_out["method"], held_out["rows"]) == ("nested leave-one-out", 22)


def test_a_row_unlike_any_other_is_not_assessed_and_its_interval_widens(emission_demo, emission):
    answers = firedamp.load(emission_demo[0]).assess(emission.iloc[[12, 12]].assign(gas_content_m3_t=[4.3, 2.0]))
    assert answers["status"].tolist() == ["assessed", "not assessed"]
    assert "unlike any training row, gas_content_m3_t most" in answers["reason"].iloc[1]
    usual, widened = answers["upper"] - answers["lower"]
    assert widened > 2 * usual


@pytest.mark.parametrize("rows", [40, 320])
def test_fresh_rows_are_answered_even_with_the_gaps_that_training_rows_had(study, tmp_path, rows):
    table = simulate(2400, seed=5)
    table.loc[::4, "gas_content_m3_t"] = np.nan
    held_out = study("classify", table[:rows], TARGET)["validation"]
    answers = firedamp.load(tmp_path / "out").assess(table[rows:])
    assert (answers["status"] != "not assessed").mean() >= 0.95
    assert held_out["assessed_share"] >= 0.9


def test_an_answer_that_is_not_the_likeliest_grade_says_so(outburst_demo):
    answers = firedamp.load(outburst_demo[0]).assess(simulate(2000, seed=3)).query("status != 'not assessed'")
    likeliest = answers.filter(like="probability").idxmax(axis=1).str.removeprefix("probability ")
    by_cost = answers["reason"].str.contains("is the most probable grade")
    assert by_cost.any()
    assert by_cost.tolist() == (likeliest != answers["prediction"]).tolist()


def test_recall_says_what_few_severe_rows_support(study):
    by_grade = simulate(400).groupby(TARGET)
    table = by_grade.apply(lambda rows: rows[: 8 if rows.name == "1" else 50], include_groups=False)
    table = table.reset_index(level=0)
    goal = study("classify", table, TARGET, "--order", "0.1,0.6,1", "--recall", 0.95)["model"]["recall"]
    assert goal == {"goal": 0.95, "severe_rows": 8, "supported": pytest.approx(8 / 9), "rows_needed": 19}


def test_chance_is_called_a_tie_as_often_as_it_should_be_even_in_clusters():
    rng, clusters = np.random.default_rng(0), np.arange(120) // 10
    gains = rng.normal(size=(1000, 12))[:, clusters] + rng.normal(size=(1000, 120))
    assert np.mean([paired.difference(one, clusters).outcome == "tie" for one in gains]) == pytest.approx(
        0.95, abs=0.02
    )
