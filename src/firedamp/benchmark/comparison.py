"""The runs of a comparison, as tables and figures."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from firedamp._files import PathLike, replacing
from firedamp.benchmark import statistics
from firedamp.benchmark.runs import Run
from firedamp.benchmark.schedule import Results
from firedamp.errors import InputError, quoted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# As in the CEC competitions, a smaller error counts as none, so that ranks do not turn on rounding.
SOLVED = 1e-8
# COCO's.
_TABLE_TARGETS, _FIGURE_TARGETS = (1e1, 1e0, 1e-1, 1e-2, 1e-3, 1e-5, 1e-7), np.logspace(2, -8, 51)
FORMATS = ("png", "pdf", "svg")
_TABLES, _FIGURES = ("summary.csv", "runs.csv", "ranks.csv", "running_times.csv"), ("convergence", "distribution")


class Optimum(NamedTuple):
    """A problem's least ``value``, if it is known, and whether each seed has an instance of its own."""

    value: float | None
    by_instance: bool = False


def file_names(formats: Iterable[str]) -> list[str]:
    """What ``Comparison.save`` writes."""
    kinds = [formats] if isinstance(formats, str) else list(dict.fromkeys(formats))
    for kind in set(kinds) - set(FORMATS):
        raise InputError(f"Figures can be {quoted(FORMATS)}, not {kind!r}.")
    return [*_TABLES, *(f"{figure}.{kind}" for figure in _FIGURES for kind in kinds)]


class Comparison:
    """Every run of a comparison, as ``compare`` returns it.

    Where a problem's optimum is known, results are errors above it, and one under 1e-8 is 0. A run that found no
    finite value counts as infinite.

    Attributes
    ----------
    runs : DataFrame
        A row for each run: problem, seed, method, its ``best`` result, the ``proposals`` that it used, and the
        function's own ``value``.
    summary : DataFrame
        ``fixed_budget()``, with its p-value named ``p_against_best``.
    max_evals : int
        Each run's budget.

    Examples
    --------
    >>> from firedamp.benchmark import compare
    >>> result = compare(["de", "random"], ["sphere"], runs=8, max_evals=900, dimension=2)
    >>> result.fixed_budget(600, reference="random")["verdict"].tolist()
    ['better', 'reference']
    """

    def __init__(self, _results: Results, _optima: Mapping[str, Optimum], max_evals: int) -> None:
        self._results, self._optima, self.max_evals = _results, _optima, max_evals

    def __repr__(self) -> str:
        return self.summary.pivot(index="problem", columns="method", values="median").to_string(
            float_format="{:.3g}".format
        )

    def _best(self, problem: str, run: Run, evaluations: Any) -> Any:
        if (optimum := self._optima[problem].value) is None:
            return run.best_after(evaluations)
        error = run.best_after(evaluations) - optimum
        return np.where(np.abs(error) < SOLVED, 0.0, error)[()]

    def _values(self, evaluations: int | None) -> dict[str, pd.DataFrame]:
        """For each problem, a row for each run and a column for each method."""
        if evaluations is not None and not 1 <= evaluations <= self.max_evals:
            raise InputError(f"evaluations must be from 1 to the budget of {self.max_evals:,}, not {evaluations!r}.")
        spent = evaluations or self.max_evals
        return {
            problem: pd.DataFrame({name: [self._best(problem, r, spent) for r in runs] for name, runs in own.items()})
            for problem, own in self._results.items()
        }

    def _times(self, problem: str, targets: Sequence[float] | np.ndarray) -> dict[str, np.ndarray]:
        """For each method, the evaluations until each run came within each target of the optimum."""
        own, optimum = self._results[problem], self._optima[problem]
        least = np.min([[run.best_after(self.max_evals) for run in runs] for runs in own.values()], axis=0)
        if optimum.value is not None or not optimum.by_instance:
            least[:] = least.min() if optimum.value is None else optimum.value
        levels = least[:, None] + np.array(targets, np.float64, ndmin=2)
        return {method: np.stack(list(map(Run.time_to, runs, levels))) for method, runs in own.items()}

    @cached_property
    def runs(self) -> pd.DataFrame:
        budget = self.max_evals
        rows = [
            (problem, run.seed, method, self._best(problem, run, budget), run.spent, run.best_after(budget))
            for problem, own in self._results.items()
            for method, runs in own.items()
            for run in runs
        ]
        return pd.DataFrame(rows, columns=["problem", "seed", "method", "best", "proposals", "value"])

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self.fixed_budget().rename(columns={"p_value": "p_against_best"})

    def fixed_budget(
        self,
        evaluations: int | None = None,
        *,
        reference: str | None = None,
        test: str = "signed-rank",
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """Summarise the best results after some evaluations, and test each method against a reference.

        Parameters
        ----------
        evaluations : int, optional
            By default the whole budget.
        reference : str, optional
            A method's name. By default it is each problem's best by mean rank, and choosing it after the fact makes
            p-values somewhat too small. For a claim about your own method, name that.
        test : {"signed-rank", "rank-sum"}, default "signed-rank"
            Wilcoxon's two-sided tests. The first pairs runs by seed, and the second is Mann and Whitney's.
        alpha : float, default 0.05
            The level for ``verdict``.

        Returns
        -------
        DataFrame
            A row for each problem and method, the best first. ``p_value`` has Holm's correction within the problem.
            ``verdict`` says whether the row's method is "better" or "worse" than the reference, or "no difference".
        """
        if not 0 < alpha < 1:
            raise InputError(f"alpha must lie between 0 and 1, not {alpha!r}.")
        values = self._values(evaluations)
        tables = {problem: statistics.describe(own, reference, test, alpha) for problem, own in values.items()}
        return pd.concat(tables, names=["problem"]).reset_index("problem").reset_index(drop=True)

    def ranks(self, evaluations: int | None = None, *, reference: str | None = None) -> pd.DataFrame:
        """Rank the methods over all problems by their medians, or over the runs if there is one problem.

        Parameters
        ----------
        evaluations, reference
            As for ``fixed_budget``.

        Returns
        -------
        DataFrame
            A row for each method, with its ``mean_rank``. ``friedman_p`` tests whether any differ, and ``p_value``
            whether this one differs from the reference, with Holm's correction, as in Demšar (2006).
        """
        values = list(self._values(evaluations).values())
        blocks = values[0] if len(values) == 1 else pd.DataFrame([own.median() for own in values])
        return statistics.friedman(blocks, reference)

    def running_times(self, targets: Sequence[float] = _TABLE_TARGETS) -> pd.DataFrame:
        """Estimate the evaluations that each method needs to reach each target, if it is restarted until it does.

        Parameters
        ----------
        targets : list of float, optional
            Errors above the optimum, or where that is unknown, above the best value of any run on that instance.
            By default there are seven, from 10 to 1e-7.

        Returns
        -------
        DataFrame
            A row for each problem, method and target. ``ert`` is the evaluations of all runs until they reached it
            or ended, divided by the ``successes``, and is infinite if there were none.
        """
        tables = []
        for problem, own in self._results.items():
            for method, times in self._times(problem, targets).items():
                ert = statistics.expected_running_time(times, np.array([run.spent for run in own[method]]))
                counts = {"successes": np.isfinite(times).sum(axis=0), "runs": len(times), "ert": ert}
                tables.append(pd.DataFrame({"problem": problem, "method": method, "target": targets, **counts}))
        return pd.concat(tables, ignore_index=True)

    def plot_convergence(self) -> Figure:
        """Draw each method's median result against evaluations, with a band between the quartiles of its runs.

        Returns
        -------
        matplotlib.figure.Figure
            With a panel for each problem. An error of 0 is drawn at 1e-8.
        """
        from firedamp.benchmark import figures

        grid = figures.grid_to(self.max_evals)
        curves = {
            problem: {name: np.stack([self._best(problem, run, grid) for run in runs]) for name, runs in own.items()}
            for problem, own in self._results.items()
        }
        floors = {problem: None if least.value is None else SOLVED for problem, least in self._optima.items()}
        return figures.convergence(grid, curves, floors)

    def plot_distribution(self, targets: Sequence[float] | None = None, *, by_problem: bool = False) -> Figure:
        """Draw the empirical distribution of running times: the share of all runs' targets that is reached by then.

        Parameters
        ----------
        targets : list of float, optional
            As for ``running_times``. By default they are COCO's 51, from 100 to 1e-8.
        by_problem : bool, default False
            Give each problem a panel, where otherwise all are pooled.

        Returns
        -------
        matplotlib.figure.Figure
            It ends at the budget: no restarts are simulated.
        """
        from firedamp.benchmark import figures

        times = {name: self._times(name, _FIGURE_TARGETS if targets is None else targets) for name in self._results}
        if not by_problem and len(times) > 1:
            each = list(times.values())
            times = {f"{len(each)} problems": {method: np.stack([own[method] for own in each]) for method in each[0]}}
        return figures.distribution(times, self.max_evals)

    def save(self, folder: PathLike, formats: Iterable[str] = ("png",)) -> list[Path]:
        """Write the tables as CSV, and both figures. They replace earlier ones together or not at all.

        Parameters
        ----------
        folder : path
            It is made if it is missing.
        formats : list of {"png", "pdf", "svg"}, default ("png",)
            For the figures. Earlier figures in other formats are removed.

        Returns
        -------
        list of Path
            The files.
        """
        from firedamp.benchmark import figures
        from firedamp.tables.writer import write_table

        paths = [Path(folder, name) for name in file_names(formats)]
        tables = dict(zip(_TABLES, (self.summary, self.runs, self.ranks(), self.running_times()), strict=True))
        draw = dict(zip(_FIGURES, (self.plot_convergence, self.plot_distribution), strict=True))
        with replacing(*paths, removing={Path(folder, name) for name in file_names(FORMATS)} - set(paths)) as drafts:
            for path, draft in zip(paths, drafts, strict=True):
                if path.name in tables:
                    write_table([tables[path.name]], draft)
                else:
                    figures.write(draw[path.stem](), draft, path.suffix[1:])
        return paths
