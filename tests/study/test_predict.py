import numpy as np
import pandas as pd
import pytest
import python_calamine

import firedamp
from firedamp.demo.simulator import TARGET, simulate

CALM = simulate().query("k1_hole1 < 0.2 and gas_content_m3_t < 5 and firmness_f > 0.4").iloc[0].drop(TARGET).to_dict()


@pytest.fixture
def ask(outburst_demo, command, tmp_path):
    """Runs a command on rows that are the calm one with some changes."""

    def run(name, *changes, options=(), columns=slice(None)):
        pd.DataFrame([CALM | change for change in changes]).iloc[:, columns].to_csv(tmp_path / "rows.csv", index=False)
        return command(name, outburst_demo[0] / "model.firedamp", tmp_path / "rows.csv", *options)

    return run


def test_keeps_the_users_columns_in_any_order(ask):
    rows = [{"site": "007", "prediction": "mine"}, {"site": 'a, "b"\nc', "prediction": "", "gas_content_m3_t": 10}]
    usual, reversed_ = ask("predict", *rows).table, ask("predict", *rows, columns=slice(None, None, -1)).table
    assert list(usual)[:16] == [*CALM, "site", "prediction (input)", "prediction"]
    assert usual["site"].tolist() == ["007", 'a, "b"\nc']
    assert usual.equals(reversed_[list(usual)])
    assert usual.loc[0, ["prediction", "limits", "verdict"]].tolist() == ["0.1", "no limit reached", "no alarm raised"]
    assert ask("predict", {}, columns=slice(1, None)).refused("lacks the column 'coal_type'")


@pytest.mark.parametrize("reading", [None, "broken", ">4", 4700, 0.0047, -999])
def test_a_main_indicator_that_cannot_be_trusted_is_not_assessed(ask, reading):
    answer = ask("predict", {}, {"gas_content_m3_t": reading}).table.iloc[1]
    assert answer["prediction"] == answer["status"] == "not assessed"
    assert answer["probability 0.1"] == ""
    assert "gas_content_m3_t" in answer["reason"]
    assert answer["verdict"] == ("alarm" if reading == 4700 else "not assessed")


def test_a_minor_gap_is_filled_and_noted(ask):
    answer = ask("predict", {"coal_type": None}).table.iloc[0]
    assert (answer["prediction"], answer["reason"]) == ("0.1", "coal_type is missing, so a typical value was used")


def test_an_unseen_category_is_not_assessed(study, outburst, tmp_path):
    study("classify", outburst.assign(seam=["III", "IV"] * 120), TARGET)
    model = firedamp.load(tmp_path / "out/model.firedamp")
    assert [model.predict(CALM | {"seam": seam})[0] for seam in ("\u2162", "V")] == ["0.1", "not assessed"]


def test_the_model_never_lowers_an_alarm(ask):
    answers = ask(
        "predict", {"k1_hole3": 0.5}, {"k1_hole3": 0.49}, {"gas_content_m3_t": 6, "structure_distance_m": None}
    ).table
    assert answers["limits"].tolist() == ["limit reached", "no limit reached", "limit reached"]
    assert answers["verdict"][0] == "alarm"
    assert answers["limits detail"][0] == "k1_hole3 is 0.5, limit 0.5 mL/(g·min^0.5) (article 90)"


def test_a_formula_stays_text_in_csv_and_xlsx(ask, tmp_path):
    rows = [{"=note": note} for note in ("=1+1", "@x", "-3.5", "{=A1}", "瓦斯")]
    for name in ("out.csv", "out.xlsx"):
        assert ask("predict", *rows, options=["--out", tmp_path / name]).code == 0
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert pd.read_csv(tmp_path / "out.csv")["'=note"].tolist() == ["'=1+1", "'@x", "-3.5", "{=A1}", "瓦斯"]
    sheet = (
        python_calamine.CalamineWorkbook.from_path(tmp_path / "out.xlsx")
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert [row[13] for row in sheet] == ["=note", "=1+1", "@x", -3.5, "{=A1}", "瓦斯"]


def test_explain_adds_up_to_the_risk_in_the_users_terms(ask):
    rows = {"gas_content_m3_t": 10.5}, {"gas_content_m3_t": None}
    table = ask("explain", *rows, options=["--csv"]).table
    row = table.iloc[0]
    risk = float(row["probability 0.6"]) / 2 + float(row["probability 1"])
    assert float(row["average"]) + row.filter(like="effect of").astype(float).sum() == pytest.approx(risk, abs=1e-5)
    assert row["raised by"].startswith("gas_content_m3_t = 10.5 (+")
    assert "effect of k1" in table
    assert table["raised by"][1] == ""
    words = ask("explain", *rows, options=["--grade", "1.0"]).out
    assert "probability of 1" in words
    assert "Row 3: not assessed (gas_content_m3_t is missing" in words


def test_a_loaded_model_takes_frames_arrays_dicts_and_paths(outburst_demo):
    folder, table = outburst_demo[0], simulate()
    model = firedamp.load(folder / "model.firedamp")
    expected = model.predict_proba(folder / "outburst-simulated.csv")
    np.testing.assert_array_equal(model.predict_proba(table), expected)
    for one in (table[:1], table.iloc[:1, :-1].to_numpy(float), table.iloc[0].to_dict()):
        np.testing.assert_allclose(model.predict_proba(one), expected[:1], atol=1e-6)
