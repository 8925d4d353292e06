"""The results as tables of text, for the page and the terminal alike."""

from dataclasses import astuple
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from firedamp.report.words import formatted, models, number, percent
from firedamp.study.results import (
    FactorTable,
    ForecastResults,
    GradingResults,
    LimitsSummary,
    Provenance,
    Results,
    StructuralZone,
)

if TYPE_CHECKING:
    import pandas as pd

    from firedamp.limits.rules import Rule


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def confusion(results: GradingResults) -> Table:
    scores, names = results.validation.scores, results.grades.names
    rows = [
        [name, *map(str, counts), percent(scores.recall[name])]
        for name, counts in zip(names, scores.confusion_matrix, strict=True)
    ]
    return Table("Confusion matrix of the held-out rows", ["true \\ predicted", *names, "recall"], rows)


def comparison(results: Results) -> Table:
    title, rows = "Models on the same held-out rows", []
    if isinstance(results, ForecastResults):
        for name, errors in models(results).items():
            rows.append([name, number(errors.rmse), number(errors.mae), number(errors.r2), percent(errors.mape)])
        return Table(title, ["model", "RMSE", "MAE", "R²", "MAPE"], rows)
    header = ["model", "accuracy", "balanced", "log loss", "AUC", "kappa"]
    if results.grades.ordered:
        header += ["severe missed", "too low", "too high"]
    for name, scores in models(results).items():
        row = [name, percent(scores.accuracy), percent(scores.balanced_accuracy)]
        row += [number(scores.log_loss), number(scores.auc), number(scores.kappa)]
        if severity := scores.severity:
            row += [str(severity.severe_missed), str(severity.under_calls), str(severity.over_calls)]
        rows.append(row)
    return Table(title, header, rows)


def per_class(results: GradingResults) -> Table:
    header = ["grade", "TP", "TN", "FP", "FN", "recall", "precision", "F1", "accuracy", "specificity"]
    header += ["AUC", "kappa", "PAM", "PAM (Jaccard)"]
    rows = []
    for name, one in results.validation.scores.per_class.items():
        counts = [one.tp, one.tn, one.fp, one.fn]
        shares = [one.recall, one.precision, one.f1, one.accuracy, one.specificity]
        shares += [one.auc, one.kappa, one.pam, one.pam_jaccard]
        rows.append([name, *map(str, counts), *map(percent, shares)])
    return Table("Each grade against the rest", header, rows)


def row_errors(results: ForecastResults, most: int) -> Table:
    numbers, true, scores = results.validation.row_numbers, results.validation.true, results.validation.scores
    largest_first = np.argsort(-np.abs(scores.predicted - true), kind="stable")
    title = "Each held-out row" if scores.rows <= most else f"The {most} held-out rows with the largest errors"
    rows = [
        [str(numbers[k]), f"{true[k]:g}", f"{scores.predicted[k]:.4g}", percent(scores.relative_errors[k])]
        for k in np.sort(largest_first[:most])
    ]
    return Table(title, ["row in the file", "true", "forecast", "relative error"], rows)


def factors(table: FactorTable) -> Table:
    header, rows = ["factor", "r", "p", "entropy", "weight", "Deng", "Liu abs.", "Liu rel.", "Liu comp."], []
    for one in table.factors:
        measures = [one.r, one.p, one.entropy, one.weight, one.grade, one.absolute, one.relative, one.comprehensive]
        rows.append([f"{one.rank}. {one.factor}", *(formatted(measure, ".4f") for measure in measures)])
    return Table("Factors, ranked by the size of Pearson's r", header, rows)


def _dangerous_readings(rule: "Rule", zone: StructuralZone) -> str:
    parts = []
    if rule.lower_limit is not None:
        parts.append(f"≤ {rule.lower_limit:g} {rule.unit}")
    if rule.limit is not None and rule.zone_limit is not None:
        if rule.zone_limit == rule.limit:
            parts.append(f"≥ {rule.limit:g} {rule.unit}")
        elif zone.column is None:
            parts.append(f"≥ {rule.zone_limit:g} {rule.unit} (as in a structural zone)")
        else:
            stricter = f"{rule.zone_limit:g} unless {zone.column.name} > {zone.within:g}"
            parts.append(f"≥ {rule.limit:g} {rule.unit} ({stricter})")
    return " or ".join(parts)


def limit_rules(limits: LimitsSummary) -> Table:
    rows = [
        [", ".join(column.name for column in rule.columns), _dangerous_readings(rule, limits.zone), rule.source]
        for rule in limits.rules
    ]
    return Table("Limits: " + (limits.edition or "the site's own"), ["columns", "dangerous", "source"], rows)


def limit_comparison(limits: LimitsSummary) -> Table:
    title = "Held-out rows; a danger is a grade that is not safe, or a target that reached its limit"
    header = ["alarm from", "dangerous rows", "no alarm", "severe with no alarm", "false alarms"]
    return Table(title, header, [[name, *map(str, astuple(counts))] for name, counts in limits.comparison.items()])


def repeat(run: Provenance) -> Table:
    rows = [[role, f"{file.name}, SHA-256 {file.sha256}"] for role, file in run.files.items()]
    settings = ", ".join(f"{name} = {value}" for name, value in run.settings.items() if value not in (None, [], {}))
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    return Table("", [], [*rows, ["seed", str(run.seed)], ["settings", settings], ["versions", versions]])


def optimisers(title: str, summary: "pd.DataFrame") -> Table:
    keys = ["minimum", "median", "maximum", "range", "variance", "standard_deviation", "mean_rank", "p_against_best"]
    rows = [
        [row["method"], *(f"{row[key]:.3g}".replace("nan", "") for key in keys)] for row in summary.to_dict("records")
    ]
    return Table(title, ["method", "min", "median", "max", "range", "variance", "std", "rank", "p vs best"], rows)
