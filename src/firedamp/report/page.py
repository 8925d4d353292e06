"""The report: one HTML file that loads nothing else and runs no script."""

import io
import re
from typing import NamedTuple

import jinja2
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from firedamp._figure import CHINESE_FONTS, style
from firedamp.explain import plots
from firedamp.report import factor_figures, score_figures, search_figures, tables, words
from firedamp.report.tables import Table
from firedamp.study.results import Explanations, FactorTable, GradingResults, LimitsSummary, Results, SearchSummary


class Picture(NamedTuple):
    svg: Markup
    caption: str


# A paragraph is a string.
Block = str | Table | Picture


def _picture(figure: Figure, caption: str) -> Picture:
    """Matplotlib escapes the text in an SVG, so it can stand in the page as it is."""
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = buffer.getvalue()
    # In HTML the namespaces are implied.
    return Picture(Markup(re.sub(r' xmlns(:\w+)?="[^"]*"', "", svg[svg.index("<svg") :], count=2)), caption)


def _validation(results: Results) -> list[Block]:
    bars = score_figures.comparison(results)
    points = score_figures.predicted_against_true(results)
    compared: list[Block] = [
        tables.comparison(results),
        _picture(bars, "Models on the same held-out rows. A line, where drawn, is a 95% interval."),
        _picture(points, "Predicted against true, for at most 400 held-out rows."),
    ]
    if not isinstance(results, GradingResults):
        errors = _picture(
            score_figures.relative_errors(results), "(Forecast - true) / true, for at most 400 held-out rows."
        )
        return [*compared, errors, tables.row_errors(results, most=30)]
    return [
        "Every model but the majority class turns its probabilities into grades by the same costs of error.",
        *compared,
        _picture(score_figures.confusion_matrices(results), "Confusion matrices, shaded by share of the true grade."),
        tables.per_class(results),
        _picture(score_figures.roc(results), "ROC curves, each for one grade against the rest."),
        _picture(
            score_figures.polygons(results),
            "Polygon Area Metric: accuracy (CA), sensitivity (SE), specificity (SP), their mean (AUC), "
            "kappa (K, taken as 0 if negative) and F1 (FM).",
        ),
    ]


def _limits(limits: LimitsSummary) -> list[Block]:
    counts = (
        f"Of the held-out rows, {limits.reached:,} reached a limit and {limits.not_assessed:,} lacked a reading. "
        "The model never lowers an alarm. Reaching no limit does not mean safe."
    )
    blocks: list[Block] = [counts, tables.limit_rules(limits)]
    if limits.comparison:
        blocks.append(tables.limit_comparison(limits))
    return blocks


def _why(explanations: Explanations, explains_risk: bool) -> list[Block]:
    raw, permutation = explanations.raw, explanations.permutation
    highest = int(np.argmax(raw.base_values + raw.values.sum(axis=1)))
    row_number = explanations.row_numbers[highest]
    route = "sampled" if raw.method == "sampling" else "exact"
    opening = "These show what the model leans on, which need not be a cause."
    if explains_risk:
        opening += " Risk is the expected grade, from 0 for the lowest to 1 for the most severe."
    blocks: list[Block] = [
        opening,
        _picture(
            plots.beeswarm(raw),
            f"SHAP values ({route}) of the raw columns through the saved model, for {len(raw.values)} rows.",
        ),
        _picture(plots.waterfall(raw, highest), f"Row {row_number} of the file, the highest of those rows."),
        _picture(plots.heatmap(raw), "The same SHAP values, row by row."),
    ]
    if explanations.extracted:
        caption = "SHAP values (exact) of the Transformer's extracted features through the hybrid's kernel machine."
        blocks.append(_picture(plots.beeswarm(explanations.extracted), caption))
    boxes = plots.importance_boxplot(permutation.importance, label=f"fall in {permutation.score} when shuffled")
    return [*blocks, _picture(boxes, "Permutation importance on held-out rows, over ten shuffles.")]


def _factors(table: FactorTable) -> list[Block]:
    return [
        f"These describe the table, not the model; grades count as 1, 2, 3 and so on. {words.FACTOR_CAVEAT}",
        tables.factors(table),
        *table.undefined,
        _picture(factor_figures.correlations(table), "Correlations."),
        _picture(factor_figures.weights_and_degrees(table), "Entropy weights and grey degrees."),
    ]


def _search(search: SearchSummary) -> list[Block]:
    best = ", ".join(f"{name} {value:.4g}" for name, value in search.best.items())
    return [
        f"The search tried {words.counted(search.candidates_tried, 'candidate')}. "
        f"The best had {best}. Fitness is measured on rows held out from the training rows.",
        _picture(search_figures.convergence(search), "Convergence of the search."),
        _picture(search_figures.candidates(search), "The candidates; the star is the best."),
    ]


def _sections(results: Results) -> dict[str, list[Block]]:
    sections: dict[str, list[Block]] = {
        "The table": [words.delivered(results), *words.data_notes(results)],
        "How well it does": _validation(results),
    }
    if results.limits:
        sections["Statutory limits" if results.limits.edition else "Limits"] = _limits(results.limits)
    if results.insight:
        explains_risk = results.grades is not None and results.grades.ordered
        sections["What drives the answer"] = _why(results.insight.explanation, explains_risk)
        if results.insight.factors:
            sections["Factors"] = _factors(results.insight.factors)
    if results.search and results.model.hybrid_share > 0:
        sections["The search"] = _search(results.search)
    sections["To repeat this run"] = [tables.repeat(results.repeat)]
    return sections


def render(results: Results) -> str:
    with style():
        sections = _sections(results)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("firedamp.report", "."), autoescape=True, trim_blocks=True
    )
    return environment.get_template("page.html").render(
        title=f"{'Grading' if results.grades else 'Forecasting'} {results.target}",
        source=results.repeat.files["table"].name,
        simulated=words.SIMULATED if results.simulated else "",
        findings=words.findings(results),
        sections=sections,
        fonts=Markup(", ".join(f'"{font}"' for font in CHINESE_FONTS)),
    )
