"""Held-out accuracy beside tuned peers, over a folder of CSV tables whose last column is the target.

Splits hold out 30%, keep duplicate rows together, and are the same for every model. A target with more than
20 distinct numbers is a quantity. Tables where one class has 80% of the rows are scored apart, by balanced
accuracy, with every model answering by the same class costs.
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import tuned_peers
from sklearn import datasets
from sklearn.metrics import balanced_accuracy_score

from firedamp.evaluate.splits import duplicate_groups, hold_out
from firedamp.models.task import LOPSIDED
from firedamp.saved.decision import Decision
from firedamp.study import fitting
from firedamp.study.dataset import prepare
from firedamp.study.options import Options
from firedamp.tables.reader import TableFile

LEAST_ROWS = 100


def tables(folder, scratch):
    for name in ("iris", "wine", "breast_cancer", "digits"):
        bundled = getattr(datasets, f"load_{name}")(as_frame=True)
        named = bundled.frame.assign(target=[f"class {name}" for name in bundled.target_names[bundled.target]])
        named.to_csv(scratch / f"{name}.csv", index=False)
    return [*sorted(folder.glob("*.csv") if folder else []), *sorted(scratch.glob("*.csv"))]


def answers(dataset, options, train, test):
    """Yields (model, answers, probabilities). The hybrid alone is the one that the same search produced."""
    predictor, fit = fitting.fit(
        dataset, train, options, fitting.search_settings(options, 1 if options.classifies else 6)
    )
    outputs = predictor.outputs(dataset.coded[test])
    yield "delivered", predictor.answers(outputs), outputs
    X, Z, y = predictor.encoder(dataset.coded[train]), predictor.encoder(dataset.coded[test]), dataset.y[train]
    if not options.classifies:
        yield from ((name, model.predict(Z), None) for name, model in tuned_peers.regressors(X, y))
        return
    rule = Decision(predictor.decision.costs) if is_lopsided(dataset) else None
    outputs = fit.hybrid(Z)
    yield "hybrid alone", rule(outputs) if rule else outputs.argmax(axis=1), outputs
    for name, model, calibrated in tuned_peers.classifiers(X, y):
        outputs = calibrated.predict_proba(Z)
        yield name, rule(outputs) if rule else model.predict(Z), outputs


def is_lopsided(dataset):
    return np.bincount(dataset.y).max() >= LOPSIDED * len(dataset.y)


def scores(dataset, truth, answered, outputs):
    if dataset.grades is None:
        return {"RMSE": np.sqrt(np.mean((answered - truth) ** 2))}
    log_loss = -np.log(np.maximum(outputs[np.arange(len(truth)), truth], 1e-4)).mean()
    if is_lopsided(dataset):
        return {
            "balanced accuracy, rare dangers": balanced_accuracy_score(truth, answered),
            "log loss, rare dangers": log_loss,
        }
    return {"accuracy": np.mean(answered == truth), "log loss": log_loss}


def measure(path, repeats, budget, skipped):
    frame = pd.read_csv(path)
    target = frame.iloc[:, -1]
    classifies = target.dtype.kind not in "if" or target.nunique() <= 20
    for seed in range(
        repeats if len(frame) >= LEAST_ROWS and skipped != ("classify" if classifies else "regress") else 0
    ):
        started = time.perf_counter()
        options = Options(TableFile(path), target.name, classifies, budget=budget, seed=seed)
        dataset = prepare(options)
        held = hold_out(dataset.strata, duplicate_groups(dataset.coded), 0.3, seed)
        for model, *answered in answers(dataset, options, np.flatnonzero(~held), np.flatnonzero(held)):
            yield from (
                (name, path.stem, model, seed, value)
                for name, value in scores(dataset, dataset.y[held], *answered).items()
            )
        print(f"{path.stem}, split {seed}: {time.perf_counter() - started:.0f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="scikit-learn's bundled tables are always added")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--budget", default="default")
    parser.add_argument("--skip", choices=["classify", "regress"], help="leave out the tables of that task")
    parser.add_argument("--csv", type=Path, help="also write every score here")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            row
            for path in tables(arguments.folder, Path(scratch))
            for row in measure(path, arguments.repeats, arguments.budget, arguments.skip)
        ]
    found = pd.DataFrame(rows, columns=["measure", "table", "model", "split", "value"])
    if arguments.csv:
        found.to_csv(arguments.csv, index=False)
    for name, part in found.groupby("measure", sort=False):
        means = part.pivot_table("value", "table", "model", sort=False)
        if name == "RMSE":
            means["ratio to best peer"] = means["delivered"] / means.drop(columns="delivered").min(axis=1)
        means.loc["mean"] = np.exp(np.log(means).mean()) if name == "RMSE" else means.mean()
        print(f"\n{name}\n{means.round(4).to_string()}")
