"""Files, a loaded model and the commands, on simulated outburst tables. Commands are whole processes."""

import subprocess
import sys

import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import firedamp
from firedamp.demo.simulator import TARGET, simulate


def python(*arguments):
    return lambda: subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, check=True).stdout


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for kind in ("kernel", "blend"):
        python("-m", "firedamp", "demo", "--model", kind, "--no-report", "--out", folder / kind)()
    return folder


@pytest.mark.parametrize("rows", [569, 5690, 56_900])
def test_read_table(race, seed, rows, tmp_path):
    simulate(rows, seed).to_csv(tmp_path / "table.csv", index=False)
    peers = {"pandas.read_csv": lambda: pd.read_csv(tmp_path / "table.csv")}
    ours, theirs = race("`read_table`", f"{rows:,} x 14", lambda: firedamp.read_table(tmp_path / "table.csv"), peers)
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False)


@pytest.mark.parametrize(("rows", "form"), [(1, "DataFrame"), (1, "array"), (569, "DataFrame"), (56_900, "DataFrame")])
@pytest.mark.parametrize("kind", ["kernel", "blend"])
def test_loaded_model(race, seed, models, kind, rows, form):
    training, model = simulate(), firedamp.load(models / kind / "model.firedamp")
    X, fresh = (table.drop(columns=TARGET) for table in (training, simulate(rows, seed)))
    X, fresh = (X.to_numpy(float), fresh.to_numpy(float)) if form == "array" else (X, fresh)
    pipeline = make_pipeline(StandardScaler(), SVC()).fit(X, training[TARGET])
    peers = {"scaler and SVC": lambda: pipeline.predict(fresh)}
    ours, theirs = race(
        f"loaded {kind} model's `predict`", f"{rows:,} x 13 {form}", lambda: model.predict(fresh), peers
    )
    assert len(ours) == len(theirs)


def test_starting_up(race):
    race(
        "`import firedamp.optimize`",
        "a process",
        python("-c", "import firedamp.optimize"),
        {"`import jax`": python("-c", "import jax")},
    )


def test_help(race):
    text, _ = race(
        "`firedamp --help`",
        "a process",
        python("-m", "firedamp", "--help"),
        {"`import typer`": python("-c", "import typer")},
    )
    assert b"classify" in text


@pytest.mark.parametrize("command", ["predict", "explain", "factors"])
def test_small_file(race, seed, models, command, tmp_path):
    simulate(10, seed).to_csv(tmp_path / "rows.csv", index=False)
    arguments = (
        [tmp_path / "rows.csv", "--target", TARGET]
        if command == "factors"
        else [models / "blend", tmp_path / "rows.csv"]
    )
    libraries = "import numba, pandas, pyarrow.csv, scipy.special, sklearn.base, typer"
    text, _ = race(
        f"`firedamp {command}`",
        "10 rows",
        python("-m", "firedamp", command, *arguments),
        {"importing its libraries": python("-c", libraries)},
    )
    assert len(text.splitlines()) > 10
