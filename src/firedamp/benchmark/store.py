"""Finished runs on disk, in a folder for each fingerprint of a problem, a method and a budget."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from firedamp._files import replacing
from firedamp.benchmark.runs import Run


def save(folder: Path, runs: Sequence[Run]) -> None:
    rows = [{name: np.asarray(value).tolist() for name, value in run._asdict().items()} for run in runs]
    with replacing(folder / f"{runs[0].seed}.json") as (draft,):
        draft.write_text(json.dumps(rows), "utf-8")


def load(folder: Path) -> dict[int, Run]:
    """By seed. A damaged file is passed over, so its runs are made again."""
    runs = {}
    for path in sorted(folder.glob("*.json")):
        with suppress(ValueError, KeyError, TypeError):
            for row in json.loads(path.read_text("utf-8")):
                evaluations, values = np.array(row["evaluations"], int), np.array(row["values"], float)
                if evaluations.shape == values.shape:
                    runs[row["seed"]] = Run(row["seed"], evaluations, values, row["spent"], np.array(row["x"], float))
    return runs


def forget(folder: Path) -> None:
    for path in folder.glob("*.json"):
        path.unlink()
