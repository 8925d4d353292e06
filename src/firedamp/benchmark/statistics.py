"""Tests and estimates over runs. Values come as a frame with a row for each run and a column for each method."""

import math

import numpy as np
import pandas as pd

from firedamp.errors import InputError, quoted

TESTS = {"signed-rank": "Wilcoxon signed-rank, Holm-corrected", "rank-sum": "Wilcoxon rank-sum, Holm-corrected"}


def holm(p: pd.Series) -> pd.Series:
    """Holm's step-down correction: the chance of any false finding among these tests is at most the level."""
    rising = p.astype(float).sort_values()
    return (rising * np.arange(len(p), 0, -1)).cummax().clip(upper=1)


def _against(values: np.ndarray, reference: np.ndarray, test: str) -> tuple[float, bool]:
    """The two-sided p-value, and whether the test's own statistic says that ``values`` are the lower."""
    from scipy import stats

    if test == "rank-sum":
        if len(np.unique([values, reference])) == 1:
            return 1.0, False
        found = stats.mannwhitneyu(values, reference)
        return found.pvalue, found.statistic < len(values) * len(reference) / 2
    differs = values != reference  # ties are dropped, two failed runs among them
    if not differs.any():
        return 1.0, False
    differences = values[differs] - reference[differs]
    # Only signs and ranks count, and these stay finite where a run failed.
    signed_ranks = np.sign(differences) * stats.rankdata(np.abs(differences))
    return stats.wilcoxon(signed_ranks).pvalue, signed_ranks.sum() < 0


def _reference(mean_rank: pd.Series, reference: str | None) -> str:
    if reference is not None and reference not in mean_rank.index:
        raise InputError(f"The reference must be one of {quoted(list(mean_rank.index))}, not {reference!r}.")
    return mean_rank.idxmin() if reference is None else reference


def describe(values: pd.DataFrame, reference: str | None, test: str, alpha: float) -> pd.DataFrame:
    """A row for each method, from the best mean rank down, with a test against the reference."""
    if test not in TESTS:
        raise InputError(f"test must be one of {quoted(list(TESTS))}, not {test!r}.")
    mean_rank = values.rank(axis=1).mean()
    reference = _reference(mean_rank, reference)
    others = values.drop(columns=reference)
    outcomes = {name: _against(one.to_numpy(), values[reference].to_numpy(), test) for name, one in others.items()}
    p = holm(pd.Series({name: p for name, (p, _) in outcomes.items()}))
    verdicts = {
        name: "no difference" if p[name] >= alpha else "better" if is_lower else "worse"
        for name, (_, is_lower) in outcomes.items()
    }
    with np.errstate(invalid="ignore", over="ignore"):  # a failed run is infinite
        columns = {
            "minimum": values.min(),
            "median": values.median(),
            "mean": values.mean(),
            "maximum": values.max(),
            "range": values.max() - values.min(),
            "variance": values.var(),
            "standard_deviation": values.std(),
            "mean_rank": mean_rank,
            "p_value": p,
            "verdict": pd.Series({**verdicts, reference: "reference"}),
        }
    table = pd.DataFrame(columns, values.columns).assign(test=TESTS[test])
    return table.sort_values("mean_rank", kind="stable").rename_axis("method").reset_index()


def friedman(values: pd.DataFrame, reference: str | None) -> pd.DataFrame:
    """Mean ranks over the rows, Friedman's test, and Demšar's (2006) tests of each method against the reference."""
    from scipy import stats

    ranks, (blocks, methods) = values.rank(axis=1), values.shape
    mean_rank, middle = ranks.mean(), (methods + 1) / 2
    # The ranks' own spread in the denominator corrects for ties.
    spread = float(np.square(ranks - middle).to_numpy().sum())
    chi_squared = (methods - 1) * blocks**2 * np.square(mean_rank - middle).sum() / spread if spread else 0.0
    reference = _reference(mean_rank, reference)
    z = (mean_rank.drop(reference) - mean_rank[reference]) / math.sqrt(methods * (methods + 1) / (6 * blocks))
    p = holm(pd.Series(2 * stats.norm.sf(z.abs()), z.index))
    table = pd.DataFrame({"mean_rank": mean_rank, "p_value": p}, values.columns)
    table["friedman_p"] = stats.chi2.sf(chi_squared, methods - 1) if spread else 1.0
    return table.sort_values("mean_rank", kind="stable").rename_axis("method").reset_index()


def expected_running_time(times: np.ndarray, spent: np.ndarray) -> np.ndarray:
    """For each column of (run, target) times: all evaluations until the target or the run's end, per success."""
    reached = np.isfinite(times)
    with np.errstate(divide="ignore"):
        return np.where(reached, times, spent[:, None]).sum(axis=0) / reached.sum(axis=0)
