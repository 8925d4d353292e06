import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import firedamp
from firedamp.saved import model_file

STORED = Path(__file__).parents[1] / "data"
ROWS = STORED / "simulated-rows.csv"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def saved(contents, path):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return path


def with_nan(array):
    spoiled = array.astype(float)
    spoiled.flat[-1] = np.nan
    return spoiled


@pytest.mark.parametrize("damage", [lambda array: array[: len(array) // 2], with_nan, lambda array: array.astype(str)])
@pytest.mark.parametrize("name", ["grades-v1", "forecast-v1"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_damaged_array_is_refused_or_changes_no_answer(tmp_path, name, version, damage):
    path = STORED / f"{name}.firedamp"
    expected = firedamp.load(path).assess(ROWS)
    if version == 2:
        model_file.write(tmp_path / "new", firedamp.load(path))
        path = tmp_path / "new"
    whole, opened = members(path), []
    for member in sorted(set(whole) - {"manifest.json"}):
        np.save(buffer := io.BytesIO(), damage(np.load(io.BytesIO(whole[member]))))
        try:
            opened.append(firedamp.load(saved(whole | {member: buffer.getvalue()}, tmp_path / "damaged")))
        except firedamp.InputError:
            continue
    # Version 1 has no checksums, and does not say how many held-out errors there were.
    assert len(opened) <= (4 if version == 1 else 0)
    for model in opened:
        columns = expected.columns.difference(["lower", "upper"])
        pd.testing.assert_frame_equal(model.assess(ROWS)[columns], expected[columns])


@pytest.mark.parametrize("name", ["grades-v1", "forecast-v1"])
def test_a_migrated_model_is_saved_and_opened_unchanged(tmp_path, name):
    model = firedamp.load(STORED / f"{name}.firedamp")
    model_file.write(tmp_path / "new", model)
    pd.testing.assert_frame_equal(firedamp.load(tmp_path / "new").assess(ROWS), model.assess(ROWS))


def test_an_old_model_whose_indicators_fall_along_its_grades_clears_no_face(tmp_path):
    whole = members(STORED / "grades-v1.firedamp")
    background = f"{json.loads(whole['manifest.json'])['model']['fields']['background']['array']}.npy"
    np.save(buffer := io.BytesIO(), np.load(io.BytesIO(whole[background]))[::-1])
    face = {"firmness_f": 0.5, "gas_content_m3_t": 5, "k1_hole1": 0.15, "seam": "lower"}
    assert firedamp.load(STORED / "grades-v1.firedamp").assess(face)["verdict"][0] == "no alarm raised"
    reversed_ = firedamp.load(saved(whole | {background: buffer.getvalue()}, tmp_path / "model"))
    assert reversed_.assess(face)["verdict"][0] == "not assessed"
