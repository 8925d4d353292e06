import json

import numpy as np
import pandas as pd
import pytest

import firedamp
from firedamp.explain import shap_values

TARGET = "emission_m3_t"


def test_the_papers_rows_are_forecast_well_under_nested_leave_one_out(emission_demo, emission):
    results = json.loads((emission_demo[0] / "results.json").read_text("utf-8"))
    scores = results["validation"]
    errors = scores["predicted"] - emission[TARGET]
    assert scores["method"] == "nested leave-one-out"
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert scores["rmse"] <= 0.30
    np.testing.assert_allclose(scores["relative_errors"], errors / emission[TARGET])
    assert results["data"]["left_out_columns"] == {"no": "row number"}
    assert {"random forest", "BP network", "SVR", "ridge"} <= set(results["baselines"])


def test_a_rows_own_target_never_reaches_its_forecast(emission_demo, emission, study):
    usual = json.loads((emission_demo[0] / "results.json").read_text("utf-8"))["validation"]["predicted"]
    emission.loc[4, TARGET] = 40
    assert study("regress", emission, TARGET)["validation"]["predicted"][4] == usual[4]


def test_a_record_gas_content_gets_a_record_forecast_and_a_mark(emission_demo, emission):
    model = firedamp.load(emission_demo[0] / "model.firedamp")
    answers = model.assess(emission.iloc[[13] * 3].assign(gas_content_m3_t=[4.8, 5, 15]).reset_index())
    assert answers["status"].tolist() == ["assessed", "extrapolated", "not assessed"]
    assert answers["prediction"].is_monotonic_increasing
    assert answers["prediction"][2] > emission[TARGET].max() + 1
    assert "gas_content_m3_t is 15, far outside" in answers["reason"][2]


def test_the_level_is_one_that_the_rows_support(emission_demo, emission, study, command, tmp_path):
    assert command("predict", emission_demo[0], emission_demo[0] / "emission.csv", "--level", 0.99).refused("0.947")
    study("regress", emission, TARGET, "--split", "order")
    assert firedamp.load(tmp_path / "out/model.firedamp").interval()[0] == pytest.approx(5 / 6)


def test_intervals_cover_new_rows_at_their_level(study, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(size=(1300, 4)), columns=list("abcd"))
    table["y"] = np.sin(6 * table["a"]) + table["b"] + rng.normal(0, 0.2, 1300)
    results = study("regress", table[:300], "y", "--model", "blend", "--population", 2, "--iterations", 0)
    answers = firedamp.load(tmp_path / "out/model.firedamp").assess(table[300:])
    assert results["validation"]["method"] == "nested 5-fold validation"
    assert results["validation"]["rmse"] < 0.25
    assert table["y"][300:].between(answers["lower"], answers["upper"]).mean() == pytest.approx(0.9, abs=0.045)


def test_a_loaded_forecaster_is_explained_exactly(emission_demo, emission):
    model = firedamp.load(emission_demo[0] / "model.firedamp")
    fast, slow = (shap_values(model, emission[:2], None, method=method) for method in ("auto", "enumerate"))
    assert fast.method == "polynomial"
    np.testing.assert_allclose(fast.values, slow.values, atol=1e-9)
    np.testing.assert_allclose(fast.base_values + fast.values.sum(axis=1), model.predict(emission[:2]))


def test_the_factor_ranking_ignores_units_and_row_order(emission, command, tmp_path):
    def ranking(table):
        table.to_csv(tmp_path / "table.csv", index=False)
        factors = json.loads(command("factors", tmp_path / "table.csv", "--target", TARGET, "--json").out)["factors"]
        return [row["factor"] for row in factors]

    assert ranking(emission) == ranking(emission[::-1].assign(depth_m=emission["depth_m"] / 1000))
    assert ranking(emission)[0] == "output_t_d"
    assert "0.9830" in command("factors", tmp_path / "table.csv", "--target", TARGET).out


def test_words_are_refused_as_a_target(emission, study):
    assert study("regress", emission.assign(**{TARGET: ["low", "high"] * 9}), TARGET).refused("firedamp classify")
