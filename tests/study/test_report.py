import json
import re
from html.parser import HTMLParser

import pandas as pd
import pytest

from firedamp.demo.simulator import TARGET
from firedamp.optimize import METHODS


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text.append(data)


def test_the_pages_are_whole_and_load_nothing(outburst_demo, emission_demo):
    for (folder, _), figures, first in ((outburst_demo, 14, "SIMULATED"), (emission_demo, 9, "RMSE")):
        page = Page(folder / "report.html")
        assert page.tags.count("svg") == figures
        assert all(link.startswith(("#", "data:")) for link in page.links)
        opening = "".join(page.text).split("The table")[0]
        assert all(words in opening for words in (first, "Fit for use", "held-out rows", "baseline", "matter most"))


def test_users_text_stays_text(study, outburst, tmp_path):
    names = {
        "gas_content_m3_t": "瓦斯含量",
        "firmness_f": "<script>x</script>",
        "depth_m": r"$\frac{$ [/b]",
        TARGET: "<i>",
    }
    table = outburst.replace({TARGET: {"0.1": "_low", "0.6": "$a$", "1": "<img src=x>"}}).rename(columns=names)
    study("classify", table, "<i>", "--report", "--order", "_low,$a$,<img src=x>")
    page = Page(tmp_path / "out/report.html")
    assert not {"script", "img", "i"} & set(page.tags)
    assert all(page.text.count(name) >= 3 for name in [*list(names.values())[:3], "$a$", "<img src=x>"])
    study("classify", outburst, TARGET)
    assert not (tmp_path / "out/report.html").exists()


def alarming_words(path):
    """Those of the page, but for the two sentences which say that no grade is known to be severe."""
    text = re.sub(r"It is not known which grade .* with --order\.", "", "\n".join(Page(path).text))
    return set(re.findall(r"risk|danger|severe|too low|too high", text.casefold()))


@pytest.mark.parametrize("names", [["1", "2", "3"], ["c", "a", "b"]])
def test_grades_of_unknown_direction_are_not_called_dangerous(names, study, outburst, tmp_path):
    table = outburst.assign(grade=outburst[TARGET].map(dict(zip(["0.1", "0.6", "1"], names, strict=True))))
    results = study("classify", table[["gas_content_m3_t", "firmness_f", "grade"]], "grade", "--report")
    assert not alarming_words(tmp_path / "out/report.html")
    for scores in (results["validation"], *results["baselines"].values()):
        assert not {"severe_missed", "severe_recall", "under_calls", "over_calls", "severity"} & set(scores)


def test_a_forecast_cites_no_regulation_for_a_sites_own_limit(study, emission, outburst_demo, tmp_path):
    (tmp_path / "site.toml").write_text('[columns]\ngas = "risk"\n[limits]\ngas = 5\n')
    table = emission.rename(columns={"emission_m3_t": "risk"})
    study("regress", table, "risk", "--report", "--split", "order", "--limits", tmp_path / "site.toml")
    own, statutory = ("".join(Page(folder / "report.html").text) for folder in (tmp_path / "out", outburst_demo[0]))
    for citation in ("Statutory", "edition", "article"):
        assert citation in statutory
        assert citation not in own
    assert "the site's own" in own
    assert "expected grade" not in own


def test_results_keep_their_keys(study, outburst, outburst_demo, emission_demo):
    graded, forecast = (
        json.loads((folder / "results.json").read_text("utf-8")) for folder, _ in (outburst_demo, emission_demo)
    )
    always = "task target simulated grades data model validation limits search repeat seconds"
    assert " ".join(study("classify", outburst, TARGET)) == always
    assert (
        set(graded)
        == set(forecast)
        == {*always.split(), "baselines", "against_baselines", "baselines_left_out", "explanation", "factors"}
    )
    assert set(graded["model"]) - set(forecast["model"]) == {"costs", "severe_threshold", "recall"}
    assert set(forecast["model"]) - set(graded["model"]) == {"interval_level", "interval_half_width"}
    assert " ".join(forecast["validation"]) == (
        "method reason skill assessed_share repeated_rows_dropped "
        "rows rmse mae r2 mape predicted relative_errors row_numbers true"
    )
    assert " ".join(graded["baselines"]["majority class"]) == (
        "rows accuracy accuracy_interval balanced_accuracy log_loss kappa auc recall confusion_matrix per_class "
        "under_calls over_calls severe_rows severe_missed severe_recall severe_recall_interval roc predicted"
    )
    assert graded["limits"]["rules"][0]["columns"] == ["gas_content_m3_t"]
    assert graded["limits"]["zone"] == {"column": "structure_distance_m", "within": 10}


def test_compare_summarises_its_own_runs(command, tmp_path):
    methods = ["aft+", "pso", "random"]
    options = ["--methods", ",".join(methods), "--functions", "ackley", "--runs", 8, "--iterations", 80]
    ran = command("compare", *options, "--out", tmp_path)
    runs, summary = pd.read_csv(tmp_path / "runs.csv"), pd.read_csv(tmp_path / "summary.csv", index_col="method")
    assert list(summary.index) == methods
    assert summary["variance"].to_dict() == pytest.approx(runs.groupby("method")["best"].var().to_dict())
    assert summary["p_against_best"]["random"] == 2 * 2 / 2**8
    assert "Friedman" in ran.out
    assert (tmp_path / "convergence.png").read_bytes().startswith(b"\x89PNG")
    assert command("compare", "--methods", "zzz", "--out", tmp_path).refused(*METHODS)


def test_compare_searches_a_table(command, outburst, tmp_path):
    outburst.to_csv(tmp_path / "table.csv", index=False)
    budget = ["--methods", "aft,random", "--runs", 2, "--population", 2, "--iterations", 1]
    command("compare", tmp_path / "table.csv", "--target", TARGET, *budget, "--out", tmp_path)
    assert pd.read_csv(tmp_path / "runs.csv")["best"].between(0.01, 1).sum() == 4
