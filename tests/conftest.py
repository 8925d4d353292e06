import io
import json
from contextlib import redirect_stderr, redirect_stdout
from importlib import resources
from typing import NamedTuple

import jax
import pandas as pd
import pytest
from hypothesis import settings

from firedamp import cli
from firedamp.demo.simulator import simulate

jax.config.update("jax_numpy_rank_promotion", "raise")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Two halves of about equal length. All that use numba share one, since its cache is not made for races."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("optimize" if item.path.parent.name == "optimize" else "others"))


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def table(self):
        return pd.read_csv(io.StringIO(self.out), dtype=str, keep_default_na=False)

    def refused(self, *words):
        assert self.code == 2, self
        assert self.err.strip().splitlines()[-1].startswith("firedamp: ")
        assert "Traceback" not in self.err
        assert all(word in self.err for word in words), self.err
        return True


def _run(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        code = cli.run(list(map(str, arguments)))
    out.flush()
    return Ran(code, out.buffer.getvalue().decode(), err.getvalue())


@pytest.fixture(scope="session")
def command():
    """Runs the command in this process."""
    return _run


@pytest.fixture
def study(tmp_path):
    """Runs a quick study of a DataFrame, with no network unless asked, and gives its results."""

    def run(task, table, target, *options, out="out"):
        table.to_csv(tmp_path / "table.csv", index=False)
        usual = ["--model", "kernel", "--no-report", "--out", tmp_path / out]
        ran = _run(task, tmp_path / "table.csv", "--target", target, *usual, *options)
        return json.loads((tmp_path / out / "results.json").read_text("utf-8")) if ran.code == 0 else ran

    return run


@pytest.fixture
def emission():
    return pd.read_csv(resources.files("firedamp.demo") / "files/emission.csv")


@pytest.fixture
def outburst():
    return simulate(240, seed=1)


def _demo(factory, name, *options):
    folder = factory.mktemp(name)
    ran = _run("demo", name, "--out", folder, *options)
    assert ran.code == 0, ran.err
    return folder, ran


@pytest.fixture(scope="session")
def outburst_demo(tmp_path_factory):
    return _demo(tmp_path_factory, "outburst", "--budget", "quick", "--model", "blend")


@pytest.fixture(scope="session")
def emission_demo(tmp_path_factory):
    return _demo(tmp_path_factory, "emission")
