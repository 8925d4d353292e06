"""A whole study: validate, refit on all rows, gather the evidence, and save."""

import hashlib
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from firedamp._files import protect_inputs, replacing
from firedamp.errors import InputError
from firedamp.models.selection import KINDS, MIN_ROWS_FOR_NETWORKS
from firedamp.optimize import Progress
from firedamp.saved import model_file
from firedamp.saved.model import TableModel
from firedamp.study import alarms, choices, fitting, json_output, record, scores, validation
from firedamp.study.dataset import Dataset, prepare
from firedamp.study.fitting import Fitted
from firedamp.study.options import OnProgress, Options
from firedamp.study.results import ForecastResults, GradingResults, Results, Seconds

MODEL, RESULTS, REPORT = model_file.FILE_NAME, "results.json", "report.html"
# Of the progress bar.
_SHARE_FOR_FITS = 0.85


class _Fits(NamedTuple):
    """A model for each split, the model of all rows, and the fit whose search chose that one's settings."""

    by_split: list[TableModel]
    final: TableModel
    searched: Fitted


def _fit_all(
    dataset: Dataset, plan: validation.Plan, options: Options, checkpoints: Path, executor: Any, tell: OnProgress
) -> _Fits:
    """Under nested validation, all rows get a search of their own. After a single split, they keep its choices."""
    nested = len(plan.splits) > 1
    if options.model == "auto" and min(len(split.train) for split in plan.splits) < MIN_ROWS_FOR_NETWORKS:
        options = replace(options, model="kernel")  # or the saved model would be of a kind that was not validated
    searches = len(plan.splits) + 1 if nested else 1
    search = fitting.search_settings(options, searches)

    def search_and_fit(index: int, rows: np.ndarray) -> Fitted:
        def progress(state: Progress) -> None:
            tell("Searching", _SHARE_FOR_FITS * (index + (state.iteration + 1) / (state.iterations + 1)) / searches)

        tell("Fitting", _SHARE_FOR_FITS * index / searches)
        own = replace(search, progress=progress, executor=executor, checkpoint=Path(f"{checkpoints}-{index}.sqlite"))
        return fitting.fit(dataset, rows, options, own)

    by_split = [search_and_fit(index, split.train) for index, split in enumerate(plan.splits)]
    if nested:
        final = searched = search_and_fit(len(by_split), dataset.own_rows)
    else:
        tell("Refitting on all rows", _SHARE_FOR_FITS)
        final = searched = by_split[0]
        if not dataset.external:
            final = fitting.fit(dataset, dataset.own_rows, options, search, searched.selection.choices)
    return _Fits([fitted.model for fitted in by_split], final.model, searched)


def _save(out: Path, model: TableModel, results: Results, page: str | None) -> None:
    texts, obsolete = {out / RESULTS: json_output.to_json(results)}, []
    if page is None:
        obsolete.append(out / REPORT)  # it would describe a model that is no longer there
    else:
        texts[out / REPORT] = page
    with replacing(out / MODEL, *texts, removing=obsolete) as (model_draft, *drafts):
        model_file.write(model_draft, model)
        for draft, text in zip(drafts, texts.values(), strict=True):
            draft.write_text(text, encoding="utf-8")


def run_study(
    options: Options,
    out: Path,
    *,
    report: bool = True,
    executor: Any = None,
    on_progress: OnProgress = lambda *_: None,
) -> Results:
    """Write the model, the results and the report into ``out``, and return the results.

    Searches keep checkpoints in ``out`` until the end, so the same call resumes an interrupted run.
    """
    started = time.perf_counter()
    if options.model not in KINDS:
        raise InputError(f"model must be one of {', '.join(KINDS)}.")
    protect_inputs([out, out / MODEL, out / RESULTS, out / REPORT], record.inputs(options).values())
    dataset = prepare(options)
    plan, provenance = validation.plan(dataset, options), record.provenance(options)
    fitting.make_task(dataset, plan.splits[0].train, options.seed)  # its refusals come before any folder is made
    out.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out).close()  # fail now, not after the search
    checkpoints = out / f".checkpoint-{hashlib.sha256(json_output.to_json(provenance).encode()).hexdigest()[:16]}"

    fits = _fit_all(dataset, plan, options, checkpoints, executor, on_progress)
    validated = scores.Validated.of(dataset, plan, fits.by_split)
    held_out = scores.of_model(dataset, validated)
    model = replace(fits.final, fit_for_use=held_out.skill.fit_for_use)
    if dataset.grades is None:
        model = replace(model, errors=np.sort(np.abs(validated.answers - dataset.y[plan.tested])))
    results_type = GradingResults if options.classifies else ForecastResults
    results = results_type(
        task="classify" if options.classifies else "regress",
        target=dataset.target,
        simulated=options.is_simulated,
        grades=dataset.grades,
        data=dataset.notes,
        model=choices.model_summary(model, fits.searched.selection, choices.recall_goal(dataset, options.recall)),
        validation=held_out,
        limits=alarms.limits_summary(dataset, validated, model),
        search=choices.search_summary(fits.searched.selection),
        repeat=provenance,
    )
    fitted, page = time.perf_counter(), None
    if report:
        from firedamp.report.page import render
        from firedamp.study import insight

        on_progress("Fitting baselines", 0.88)
        results = replace(results, rivals=scores.of_baselines(dataset, validated, options.seed))
        on_progress("Explaining", 0.92)
        results = replace(results, insight=insight.gather(dataset, validated, model, options.seed))
        on_progress("Drawing the report", 0.96)
        page = render(results)
    results = replace(results, seconds=Seconds(model=fitted - started, report=time.perf_counter() - fitted))

    _save(out, model, results, page)
    for checkpoint in out.glob(f"{checkpoints.name}-*"):
        checkpoint.unlink(missing_ok=True)
    return results
