"""Train networks: side by side on a CPU's cores, as one batch on an accelerator."""

from collections.abc import Sequence

from firedamp._threads import thread_count, thread_map, thread_pool
from firedamp.transformer import cpu
from firedamp.transformer.ensemble import Ensemble
from firedamp.transformer.jobs import Data, Job
from firedamp.transformer.weights import Weights, initial


def on_accelerator() -> bool:
    import jax

    return jax.default_backend() != "cpu"


def train(data: Data, jobs: Sequence[Job], d_model: int, n_jobs: int | None = None) -> Ensemble:
    """Adam on cross-entropy, or on squared error where there is one output."""
    outputs = data.targets.shape[1]

    def start(job: Job) -> Weights:
        return initial(job.seed, job.sizes, data.table.shape[1], d_model, outputs)

    if len(jobs) == 1 and thread_count(n_jobs) > 1:
        with thread_pool(n_jobs) as pool:
            return Ensemble([cpu.train(data, jobs[0], start(jobs[0]), pool.map)], outputs)
    if len(jobs) > 1 and on_accelerator():
        from firedamp.transformer import accelerator

        return Ensemble(accelerator.train(data, jobs, list(map(start, jobs))), outputs)
    return Ensemble(thread_map(lambda job: cpu.train(data, job, start(job)), jobs, n_jobs), outputs)
