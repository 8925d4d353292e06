"""What each command prints when it is done: lines and tables, in order."""

from typing import TYPE_CHECKING

from firedamp.report import tables, words
from firedamp.report.tables import Table
from firedamp.study.results import FactorResults, GradingResults, Results

if TYPE_CHECKING:
    from firedamp.benchmark.comparison import Comparison

Summary = list[str | Table]


def _opening(simulated: bool) -> Summary:
    return [words.SIMULATED] if simulated else []


def of_study(results: Results) -> Summary:
    summary = [*_opening(results.simulated), *words.data_notes(results), "", *words.findings(results)]
    if isinstance(results, GradingResults):
        summary.append(tables.confusion(results))
    else:
        summary.append(tables.row_errors(results, most=20))
    if results.rivals:
        summary.append(tables.comparison(results))
    return [*summary, "", words.delivered(results)]


def of_factors(results: FactorResults) -> Summary:
    summary = [*_opening(results.simulated), *words.data_notes(results), tables.factors(results.table)]
    return [*summary, "", *results.table.undefined, words.FACTOR_CAVEAT]


def of_comparison(results: "Comparison", simulated: bool) -> Summary:
    summary, runs, ranks = _opening(simulated), results.runs["seed"].nunique(), results.ranks()
    for problem, rows in results.summary.groupby("problem", sort=False):
        title = f"{problem}: best values of {runs} runs, {results.max_evals:,} proposals each"
        summary.append(tables.optimisers(title, rows))
    over = "all runs" if results.runs["problem"].nunique() == 1 else "the problems' medians"
    listed = ", ".join(f"{row.method} {row.mean_rank:.2f}" for row in ranks.itertuples())
    ranking = f"Mean rank over {over}: {listed}. Friedman's test: p = {ranks['friedman_p'][0]:.2g}."
    return [*summary, "", f"p vs best: {results.summary['test'][0]}.", ranking]
