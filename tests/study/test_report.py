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
        assert all(words in opening for words in (first, "held-out rows", "baseline", "matter most"))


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
