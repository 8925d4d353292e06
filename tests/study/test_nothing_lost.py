import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import firedamp
from firedamp.demo.simulator import TARGET
from firedamp.models.hybrid import tuning
from firedamp.study import json_output

STORED = Path(__file__).parents[1] / "data"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["grades-v1", "forecast-v1", "paper-v1", "hybrid-forecast-v1"])
def test_a_model_of_each_format_version_still_gives_its_answers(name, command):
    expected = pd.read_csv(STORED / f"{name}-answers.csv")
    found = pd.read_csv(io.StringIO(command("predict", STORED / f"{name}.firedamp", STORED / "simulated-rows.csv").out))
    pd.testing.assert_frame_equal(found[list(expected)], expected, atol=1e-4)


def rewritten(member, change):
    buffer = io.BytesIO()
    with zipfile.ZipFile(STORED / "grades-v1.firedamp") as source, zipfile.ZipFile(buffer, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, change(source.read(name)) if name == member else source.read(name))
    return buffer.getvalue()


class Touch:
    def __reduce__(self):
        return Path.touch, (Path("touched"),)


def pickled_array(_):
    buffer = io.BytesIO()
    np.save(buffer, np.array([Touch()]), allow_pickle=True)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda: (STORED / "grades-v1.firedamp").read_bytes()[:-200], "cut short"),
        (lambda: pickle.dumps(Touch()), "not a firedamp model"),
        (lambda: rewritten("0.npy", pickled_array), "not a firedamp model"),
        (
            lambda: rewritten("manifest.json", lambda text: text.replace(b'"fields"', b'"os.system"')),
            "not a firedamp model",
        ),
        (
            lambda: rewritten("manifest.json", lambda text: json.dumps(json.loads(text) | {"version": 99})),
            "newer firedamp",
        ),
    ],
)
def test_a_bad_model_file_is_refused_and_runs_no_code(content, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model").write_bytes(content())
    with pytest.raises(firedamp.InputError, match=words):
        firedamp.load("model")
    assert not Path("touched").exists()


def test_a_full_disk_leaves_the_earlier_outputs_whole(study, outburst, tmp_path, monkeypatch):
    study("classify", outburst, TARGET)
    before, to_json = contents(tmp_path / "out"), json_output.to_json

    def failing(results):
        if hasattr(results, "validation"):
            raise OSError(28, "No space left on device")
        return to_json(results)

    monkeypatch.setattr(json_output, "to_json", failing)
    ran = study("classify", outburst[:200], TARGET)
    assert (ran.code, contents(tmp_path / "out")) == (1, before)
    assert "No space left" in ran.err


def test_an_interrupted_search_resumes_to_the_same_model(study, outburst, tmp_path, monkeypatch):
    options, calls, fitness = (
        ["--model", "hybrid", "--split", "order", "--population", 3, "--iterations", 2],
        [],
        tuning.fitness,
    )

    def counted(candidate, trial):
        calls.append(candidate)
        if len(calls) == 7:
            raise KeyboardInterrupt
        return fitness(candidate, trial)

    study("classify", outburst, TARGET, *options, out="whole")
    monkeypatch.setattr(tuning, "fitness", counted)
    assert study("classify", outburst, TARGET, *options).code == 130
    before = len(calls)
    study("classify", outburst, TARGET, *options)
    assert len(calls) - before < 9  # the generations that were finished are not trained again
    assert contents(tmp_path / "out")["model.firedamp"] == contents(tmp_path / "whole")["model.firedamp"]


def test_no_command_overwrites_its_input(command, outburst, tmp_path):
    table, model = tmp_path / "results.json", tmp_path / "model.csv"
    outburst.to_csv(table, index=False)
    model.write_bytes((STORED / "grades-v1.firedamp").read_bytes())
    (tmp_path / "link.csv").symlink_to(table)
    (tmp_path / "emission.csv").write_text("my own")
    before = contents(tmp_path)
    assert command("classify", table, "--target", TARGET, "--out", tmp_path).refused("is an input")
    assert command("predict", model, table, "--out", tmp_path / "link.csv").refused("is an input")
    assert command("explain", model, table, "--out", model).refused("is an input")
    assert command("demo", "emission", "--out", tmp_path).refused("left alone")
    assert contents(tmp_path) == before
