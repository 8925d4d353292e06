"""Held-out scores with default settings, beside CatBoost, RealMLP and the kernel machine alone.

Each table is halved, with copies of a row kept together, and every model is fitted on each half and scored on the
other. Accuracy is that of the most probable class. Losses are summarised as geometric means of the ratio to
CatBoost's, and to the kernel machine's.
"""

import argparse
import logging
import tempfile
import time
import warnings
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from accuracy_peers import PEERS
from accuracy_tables import classifies, folds, tables

from firedamp.models import selection
from firedamp.models.hybrid import tuning
from firedamp.saved.model import with_absent_grades
from firedamp.study import fitting
from firedamp.study.dataset import prepare
from firedamp.study.options import Options
from firedamp.tables.reader import TableFile

OURS = ("delivered", "no search", "kernel alone")


def dataset_of(frame, y):
    """Read the table as the commands do. Every input is kept, since the peers get them all."""
    names = [f"input {index}" for index in range(frame.shape[1] - 1)]
    target = [f"class {label:03}" for label in y] if classifies(frame) else y
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "table.csv")
        frame.iloc[:, :-1].set_axis(names, axis=1).assign(target=target).to_csv(path, index=False)
        options = Options(TableFile(path), "target", classifies(frame), keep=names)
        dataset = prepare(options)
    assert np.allclose(dataset.y, y)
    return dataset, fitting.search_settings(options, searches=1)


def ours(name, dataset, search, train, test, seed):
    """With "no search", the networks have the settings that a search opens with."""
    encoder, present, task = fitting.make_task(dataset, train, seed)
    with ExitStack() as stack:
        if name == "no search":
            stack.enter_context(mock.patch.object(tuning, "tune"))
            stack.enter_context(
                mock.patch.object(tuning, "best_candidates", lambda _, recipe, count: [recipe.start(task)] * count)
            )
        fit = selection.fit(
            encoder(dataset.coded[train]), task, "kernel" if name == "kernel alone" else "auto", search, None
        )
    outputs = fit.model(encoder(dataset.coded[test]))
    return with_absent_grades(outputs, present) if task.classifies else outputs


def cached(path, compute):
    if path is not None and path.exists():
        return np.load(path)
    outputs = compute()
    if path is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, outputs)
    return outputs


def scores(truth, outputs):
    if outputs.shape[1] == 1:
        return {"RMSE": np.sqrt(np.mean((outputs[:, 0] - truth) ** 2))}
    log_loss = -np.log(np.maximum(outputs[np.arange(len(truth)), truth], 1e-4)).mean()
    return {"accuracy": np.mean(outputs.argmax(axis=1) == truth), "log loss": log_loss}


def measure(table, frame, models, seed, cache):
    inputs, target = frame.iloc[:, :-1], frame.iloc[:, -1]
    y = pd.factorize(target.astype(str), sort=True)[0] if classifies(frame) else target.to_numpy(float)
    classes = y.max() + 1 if classifies(frame) else None
    dataset, search = dataset_of(frame, y)
    for fold, (train, test) in enumerate(folds(frame, seed)):
        for model in models:
            started = time.process_time()
            if model in PEERS:
                fit = partial(PEERS[model], inputs.iloc[train], y[train], inputs.iloc[test], classes)
                outputs = cached(cache and cache / f"{model}-{table}-{seed}-{fold}.npy", fit)
            else:
                outputs = ours(model, dataset, search, train, test, seed)
            found = scores(y[test], outputs)
            print(table, fold, model, *np.round([*found.values()], 4), f"{time.process_time() - started:.1f} CPU s")
            yield from ((name, table, model, value) for name, value in found.items())


def summarise(found):
    for name, part in found.groupby("measure"):
        by_table = part.pivot_table("value", "table", "model", sort=False)
        summary = {"mean": by_table.mean()} if name == "accuracy" else {}
        for base in by_table.columns.intersection(["CatBoost", "kernel alone"]) if name != "accuracy" else []:
            summary[f"ratio to {base}"] = np.exp(np.log(by_table.div(by_table[base], axis=0)).mean())
        print(f"\n{name}\n{pd.concat([by_table, pd.DataFrame(summary).T]).round(4).to_string()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("group", choices=["design", "unseen"])
    parser.add_argument("folder", type=Path, nargs="?", help="more unseen tables, as CSV files with the target last")
    parser.add_argument("--seeds", type=int, default=1, help="ways to halve each table")
    parser.add_argument("--models", nargs="+", choices=[*OURS, *PEERS], default=[*OURS, *PEERS])
    parser.add_argument("--skip", nargs="+", default=[], metavar="TABLE")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' outputs for the next run")
    parser.add_argument("--csv", type=Path, help="also write every score here")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    rows = [
        row
        for table, frame in tables(arguments.group, arguments.folder)
        if table not in arguments.skip
        for seed in range(arguments.seeds)
        for row in measure(table, frame, arguments.models, seed, arguments.cache)
    ]
    found = pd.DataFrame(rows, columns=["measure", "table", "model", "value"])
    if arguments.csv:
        found.to_csv(arguments.csv, index=False)
    summarise(found)
