"""The results as tables of text, for the page and the terminal alike."""

from typing import Any, NamedTuple

from firedamp.report.words import Results, number, percent

OURS = "this model"


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def models(results: Results) -> dict[str, Any]:
    return {OURS: results["validation"], **results.get("baselines", {})}


def confusion(results: Results) -> Table:
    scores, names = results["validation"], results["grades"]["names"]
    rows = [
        [name, *map(str, counts), percent(scores["recall"][name])]
        for name, counts in zip(names, scores["confusion_matrix"], strict=True)
    ]
    return Table("Confusion matrix of the held-out rows", ["true \\ predicted", *names, "recall"], rows)


def comparison(results: Results) -> Table:
    shown: dict[str, Any] = {
        "rmse": ("RMSE", number),
        "mae": ("MAE", number),
        "r2": ("R²", number),
        "mape": ("MAPE", percent),
    }
    if results["grades"]:
        shown = {
            "accuracy": ("accuracy", percent),
            "balanced_accuracy": ("balanced", percent),
            "log_loss": ("log loss", number),
            "auc": ("AUC", number),
            "kappa": ("kappa", number),
        }
        if results["grades"]["ordered"]:
            shown |= {
                "severe_missed": ("severe missed", str),
                "under_calls": ("too low", str),
                "over_calls": ("too high", str),
            }
    rows = [
        [name, *(style(scores[key]) for key, (_, style) in shown.items())] for name, scores in models(results).items()
    ]
    return Table("Models on the same held-out rows", ["model", *(label for label, _ in shown.values())], rows)


def per_class(results: Results) -> Table:
    counts = ("tp", "tn", "fp", "fn")
    shares = {
        "recall": "recall",
        "precision": "precision",
        "f1": "F1",
        "accuracy": "accuracy",
        "specificity": "specificity",
    }
    shares |= {"auc": "AUC", "kappa": "kappa", "pam": "PAM", "pam_jaccard": "PAM (Jaccard)"}
    rows = [
        [name, *(str(scores[key]) for key in counts), *(percent(scores[key]) for key in shares)]
        for name, scores in results["validation"]["per_class"].items()
    ]
    return Table("Each grade against the rest", ["grade", *map(str.upper, counts), *shares.values()], rows)


def row_errors(results: Results, most: int) -> Table:
    scores = results["validation"]
    rows = list(zip(scores["row_numbers"], scores["true"], scores["predicted"], scores["relative_errors"], strict=True))
    worst = sorted(sorted(rows, key=lambda row: -abs(row[2] - row[1]))[:most])
    title = "Each held-out row" if len(rows) <= most else f"The {most} held-out rows with the largest errors"
    cells = [[str(row), f"{true:g}", f"{predicted:.4g}", percent(error)] for row, true, predicted, error in worst]
    return Table(title, ["row in the file", "true", "forecast", "relative error"], cells)


def factors(section: dict[str, Any]) -> Table:
    shown = {"r": "r", "p": "p", "entropy": "entropy", "weight": "weight", "grade": "Deng"}
    shown |= {"absolute": "Liu abs.", "relative": "Liu rel.", "comprehensive": "Liu comp."}
    rows = [
        [
            f"{row['rank']}. {row['factor']}",
            *("n/a" if row[key] is None else f"{row[key]:.4f}" for key in shown),
        ]
        for row in section["factors"]
    ]
    return Table("Factors, ranked by the size of Pearson's r", ["factor", *shown.values()], rows)


def limit_rules(section: dict[str, Any]) -> Table:
    zone = section["zone"]

    def limit(rule: dict[str, Any]) -> str:
        parts = [] if rule["lower_limit"] is None else [f"≤ {rule['lower_limit']:g} {rule['unit']}"]
        if rule["limit"] is not None and zone["column"] and rule["zone_limit"] < rule["limit"]:
            where = f"{rule['zone_limit']:g} unless {zone['column']} > {zone['within']:g}"
            parts.append(f"≥ {rule['limit']:g} {rule['unit']} ({where})")
        elif rule["limit"] is not None:
            strict = " (as in a structural zone)" if rule["zone_limit"] < rule["limit"] else ""
            parts.append(f"≥ {rule['zone_limit']:g} {rule['unit']}{strict}")
        return " or ".join(parts)

    rows = [[", ".join(rule["columns"]), limit(rule), rule["source"]] for rule in section["rules"]]
    return Table("Limits: " + (section["edition"] or "the site's own"), ["columns", "dangerous", "source"], rows)


def limit_comparison(section: dict[str, Any]) -> Table:
    keys = ("dangers", "dangers_missed", "severe_missed", "false_alarms")
    rows = [[name, *(str(counts[key]) for key in keys)] for name, counts in section["comparison"].items()]
    header = ["alarm from", "dangerous rows", "no alarm", "severe with no alarm", "false alarms"]
    return Table(
        "Held-out rows; a danger is a grade that is not safe, or a target that reached its limit", header, rows
    )


def repeat(section: dict[str, Any]) -> Table:
    rows = [[role, f"{file['name']}, SHA-256 {file['sha256']}"] for role, file in section["files"].items()]
    settings = ", ".join(
        f"{name} = {value}" for name, value in section["settings"].items() if value not in (None, [], {})
    )
    versions = ", ".join(f"{name} {version}" for name, version in section["versions"].items())
    return Table("", [], [*rows, ["seed", str(section["seed"])], ["settings", settings], ["versions", versions]])


def optimisers(title: str, summary: Any) -> Table:
    keys = (
        "minimum",
        "median",
        "maximum",
        "range",
        "variance",
        "standard_deviation",
        "mean_rank",
        "p_against_best",
    )
    rows = [
        [row["method"], *(f"{row[key]:.3g}".replace("nan", "") for key in keys)] for row in summary.to_dict("records")
    ]
    return Table(title, ["method", "min", "median", "max", "range", "variance", "std", "rank", "p vs best"], rows)
