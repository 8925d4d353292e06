import doctest
import importlib
import re
from pathlib import Path

import pytest

import firedamp
from firedamp.limits.site_file import read_limits
from firedamp.tables.cells import Cells

ROOT, PACKAGE = Path(__file__).parents[1], Path(firedamp.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize("page", ["README.md", "docs/embedding.md", "docs/optimisers.md", "docs/comparing.md"])
def test_the_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {"__name__": "example"})


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_docstrings_examples_are_right(module):
    failed, tried = doctest.testmod(importlib.import_module(module), optionflags=doctest.NORMALIZE_WHITESPACE)
    assert tried > failed == 0


def test_the_guides_commands_run_with_its_limits(command, outburst, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"structure_distance_m": "fault distance", "gas_content_m3_t": "gas content", "outburst_risk": "grade"}
    table = outburst.rename(columns=names | {f"k1_hole{k}": f"K1 hole {k}" for k in (1, 2, 3)})
    table.to_excel("faces.xlsx", index=False, engine="xlsxwriter")
    table[:3].to_excel("today.xlsx", index=False, engine="xlsxwriter")
    Path("limits.toml").write_text(blocks("docs/guide.md", "toml")[0], "utf-8")
    assert [rule.limit for rule in read_limits("limits.toml", Cells.of(table)).rules] == [8, 0.45]
    for line in blocks("docs/guide.md", "console")[0].splitlines():
        quick = ["--model", "kernel", "--no-report"] * ("classify" in line)
        assert command(*line.split()[1:], *quick).code == 0
    assert len(firedamp.read_table("answers.xlsx")) == 3
