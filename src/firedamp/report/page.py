"""The report: one HTML file that loads nothing else and runs no script."""

import io
import re
from typing import Any, NamedTuple

import jinja2
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from firedamp._figure import CHINESE_FONTS, style
from firedamp.explain import Explanation, Importance, plots
from firedamp.report import factor_figures, score_figures, search_figures, tables, words
from firedamp.report.words import Results


class Picture(NamedTuple):
    svg: Markup
    caption: str


def _picture(figure: Figure, caption: str) -> Picture:
    """Matplotlib escapes the text in an SVG, so it can stand in the page as it is."""
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = buffer.getvalue()
    # In HTML the namespaces are implied.
    return Picture(Markup(re.sub(r' xmlns(:\w+)?="[^"]*"', "", svg[svg.index("<svg") :], count=2)), caption)


def _explanation(section: dict[str, Any]) -> Explanation:
    arrays: dict[str, Any] = {
        key: np.array(section[key], float) for key in ("values", "standard_errors", "base_values", "data")
    }
    return Explanation(**section | arrays)


def _validation(results: Results) -> list[Any]:
    compared = [
        tables.comparison(results),
        _picture(
            score_figures.comparison(results),
            "Models on the same held-out rows. A line, where drawn, is a 95% interval.",
        ),
        _picture(
            score_figures.predicted_against_true(results),
            "Predicted against true, for at most 400 held-out rows.",
        ),
    ]
    if not results["grades"]:
        errors = _picture(
            score_figures.relative_errors(results), "(Forecast - true) / true, for at most 400 held-out rows."
        )
        return [*compared, errors, tables.row_errors(results, most=30)]
    return [
        "Every model but the majority class turns its probabilities into grades by the same costs of error.",
        *compared,
        _picture(
            score_figures.confusion_matrices(results),
            "Confusion matrices, shaded by share of the true grade.",
        ),
        tables.per_class(results),
        _picture(score_figures.roc(results), "ROC curves, each for one grade against the rest."),
        _picture(
            score_figures.polygons(results),
            "Polygon Area Metric: accuracy (CA), sensitivity (SE), specificity (SP), their mean (AUC), "
            "kappa (K, taken as 0 if negative) and F1 (FM).",
        ),
    ]


def _limits(section: dict[str, Any]) -> list[Any]:
    counts = (
        f"Of the held-out rows, {section['reached']:,} reached a limit "
        f"and {section['not_assessed']:,} lacked a reading. "
        "The model may add an alarm; it never lowers one. Reaching no limit does not mean safe."
    )
    return [
        counts,
        tables.limit_rules(section),
        *([tables.limit_comparison(section)] if section["comparison"] else []),
    ]


def _why(section: dict[str, Any]) -> list[Any]:
    raw, permutation = _explanation(section["raw"]), section["permutation"]
    highest = int(np.argmax(raw.base_values + raw.values.sum(axis=1)))
    route = "sampled" if raw.method == "sampling" else "exact"
    importance = Importance(
        np.array(permutation["importances"], float), permutation["baseline"], permutation["feature_names"]
    )
    blocks = [
        "These show what the model leans on, which need not be a cause."
        + " Risk is the expected grade, from 0 for the lowest to 1 for the most severe."
        * (raw.output_names == ["risk"]),
        _picture(
            plots.beeswarm(raw),
            f"SHAP values ({route}) of the raw columns through the saved model, for {len(raw.values)} rows.",
        ),
        _picture(
            plots.waterfall(raw, highest),
            f"Row {section['row_numbers'][highest]} of the file, the highest of those rows.",
        ),
        _picture(plots.heatmap(raw), "The same SHAP values, row by row."),
    ]
    if section["extracted"]:
        caption = "SHAP values (exact) of the Transformer's extracted features through the hybrid's kernel machine."
        blocks.append(_picture(plots.beeswarm(_explanation(section["extracted"])), caption))
    boxes = plots.importance_boxplot(importance, label=f"fall in {permutation['score']} when shuffled")
    return [*blocks, _picture(boxes, "Permutation importance on held-out rows, over ten shuffles.")]


def _factors(section: dict[str, Any]) -> list[Any]:
    return [
        f"These describe the table, not the model; grades count as 1, 2, 3 and so on. {words.FACTOR_CAVEAT}",
        tables.factors(section),
        *section["undefined"],
        _picture(factor_figures.correlations(section), "Correlations."),
        _picture(factor_figures.weights_and_degrees(section), "Entropy weights and grey degrees."),
    ]


def _search(section: dict[str, Any]) -> list[Any]:
    best = ", ".join(f"{name} {value:.4g}" for name, value in section["best"].items())
    return [
        f"The search tried {words.counted(section['candidates_tried'], 'network')}. "
        f"The best had {best}. Fitness is the error on validation rows drawn from the training rows.",
        _picture(search_figures.convergence(section), "Convergence of the search."),
        _picture(search_figures.candidates(section), "The candidates; the star is the best."),
    ]


def render(results: Results) -> str:
    with style():
        sections = {
            "The table": [words.delivered(results), *words.data_notes(results)],
            "How well it does": _validation(results),
            "Statutory limits": results["limits"] and _limits(results["limits"]),
            "What drives the answer": _why(results["explanation"]),
            "Factors": results["factors"] and _factors(results["factors"]),
            "The search": results["search"] and _search(results["search"]),
            "To repeat this run": [tables.repeat(results["repeat"])],
        }
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("firedamp.report", "."), autoescape=True, trim_blocks=True
    )
    return environment.get_template("page.html").render(
        title=f"{'Grading' if results['grades'] else 'Forecasting'} {results['target']}",
        source=results["repeat"]["files"]["table"]["name"],
        simulated=words.SIMULATED if results["simulated"] else "",
        findings=words.findings(results),
        sections=sections,
        fonts=Markup(", ".join(f'"{font}"' for font in CHINESE_FONTS)),
    )
