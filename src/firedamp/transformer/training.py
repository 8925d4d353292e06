"""Train networks: side by side on a CPU's cores, or in batches on an accelerator."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from firedamp._threads import slices, thread_map, thread_pool
from firedamp.transformer import steps, xla
from firedamp.transformer.architecture import Architecture, Params, round_up
from firedamp.transformer.jobs import Data, Job
from firedamp.transformer.trained import TrainedNetwork

# Longer trainings take several calls. So the number of steps is not compiled in, and Ctrl-C is heard.
_MOST_STEPS_PER_CALL, _MOST_ROWS_PER_CALL = 80, 2**15
# A thread's share of a step must be worth the handing over.
_LEAST_BLOCKS_PER_SHARD, _MOST_SHARDS = 3, 16
# An accelerator's batches all have one size and these heads, so that a whole search compiles once.
_BATCH_HEADS, _MOST_NETWORKS_PER_BATCH = 8, 32
_BATCH_BYTES = 2 * 2**30


def train(data: Data, jobs: Sequence[Job], n_jobs: int | None = None) -> list[TrainedNetwork]:
    """Train networks by AdamW on cross-entropy, or on squared error where there is one output.

    The jobs have one number of steps and one size of block. ``n_jobs`` does not change the result.
    """
    if not xla.on_accelerator():
        return thread_map(lambda job: _train_together(data, [job], job.architecture.capacity())[0], jobs, n_jobs)

    capacity = replace(
        jobs[0].architecture,
        num_heads=max(1 if jobs[0].architecture.waves else _BATCH_HEADS, *(job.architecture.num_heads for job in jobs)),
        key_dim=max(job.architecture.key_dim for job in jobs),
        units_fc1=max(job.architecture.units_fc1 for job in jobs),
    ).capacity()
    size, networks = networks_per_batch(capacity, jobs[0].schedule.shape[2]), []
    for span in slices(len(jobs), size):
        own = list(jobs[span])
        filled = own + [own[0]] * (size - len(own))
        networks += _train_together(data, filled, capacity)[: len(own)]
    return networks


def networks_per_batch(capacity: Architecture, block_rows: int) -> int:
    """Return how many networks an accelerator can train at once within ``_BATCH_BYTES``."""
    per_token = capacity.num_heads * (capacity.columns + 2 * capacity.d_model)  # scores, queries and their results
    activations = capacity.layers * block_rows * capacity.columns * per_token
    weights = sum(math.prod(parameter.shape) for parameter in capacity.parameters().values())
    rows = _MOST_ROWS_PER_CALL * (capacity.columns + capacity.outputs + capacity.units_fc1 // 4)
    floats = 6 * activations + 12 * weights + rows  # the multiples allow for gradients, moments and copies
    return max(1, min(_MOST_NETWORKS_PER_BATCH, _BATCH_BYTES // (4 * floats)))


def _noise(job: Job, step: int, shape: tuple[int, ...]) -> np.ndarray | None:
    """Random bytes for dropout. They are NumPy's, since JAX's generator is slow to compile and to run on a CPU."""
    if job.dropout is None:
        return None
    return np.random.PCG64([job.seed, step]).random_raw(math.prod(shape) // 8).view(np.uint8).reshape(shape)


def _train_together(data: Data, jobs: Sequence[Job], capacity: Architecture) -> list[TrainedNetwork]:
    """Train networks padded to ``capacity``, under ``vmap`` if there are several."""
    batched = len(jobs) > 1

    def stacked(trees: Iterable[Any]) -> Any:
        return jax.tree.map(lambda *leaves: np.stack(leaves) if batched else leaves[0], *trees)

    run = xla.compiled(steps.run_many if batched else steps.run, capacity)
    state = stacked(steps.initial_state(capacity.resize(job.architecture.initial_params(job.seed))) for job in jobs)
    settings = stacked(map(steps.Settings.of, jobs))
    step_count, blocks, block_rows = np.max([job.schedule.shape for job in jobs], axis=0).tolist()
    steps_per_call = max(1, min(_MOST_STEPS_PER_CALL, _MOST_ROWS_PER_CALL // (blocks * block_rows)))
    for span in slices(step_count, steps_per_call):
        # The last step is repeated to fill the call's shape. The repeats are not taken.
        chosen = np.minimum(span.start + np.arange(steps_per_call), step_count - 1)
        batches = stacked(data.batches(job.schedule[chosen], blocks) for job in jobs)
        noise = stacked(
            _noise(job, span.start, (steps_per_call, blocks, block_rows, capacity.units_fc1)) for job in jobs
        )
        rates = stacked(job.learning_rates[chosen].astype(np.float32) for job in jobs)
        state = jax.block_until_ready(run(state, settings, batches, noise, rates, span.stop - span.start))

    trained, networks = jax.device_get(state.params), []
    for index, job in enumerate(jobs):
        params = {name: array[index] for name, array in trained.items()} if batched else trained
        networks.append(TrainedNetwork(job.architecture, job.architecture.resize(params)))
    return networks


def train_alone(data: Data, job: Job, n_jobs: int | None = None) -> TrainedNetwork:
    """Train one network without padding. On a CPU, threads share each large batch.

    A batch is cut into the same shards on any number of threads, so ``n_jobs`` does not change the result.
    """
    architecture, blocks = job.architecture, job.schedule.shape[1]
    shards = min(_MOST_SHARDS, blocks // _LEAST_BLOCKS_PER_SHARD)
    if shards < 2 or job.dropout is not None or xla.on_accelerator():
        return _train_together(data, [job], architecture)[0]

    gradient, update = xla.compiled(steps.gradient, architecture), xla.compiled(steps.update, architecture)
    state, settings = steps.initial_state(architecture.initial_params(job.seed)), steps.Settings.of(job)
    blocks = round_up(blocks, shards)

    def shard_gradient(shard: Data) -> Params:
        return jax.block_until_ready(gradient(state.params, settings, shard))

    with thread_pool(n_jobs) as pool:
        for step, rate in enumerate(job.learning_rates.astype(np.float32)):
            batch = data.batches(job.schedule[[step]], blocks)
            each_shard = [Data(*(array[0, span] for array in batch)) for span in slices(blocks, blocks // shards)]
            state = update(state, settings, list(pool.map(shard_gradient, each_shard)), rate)
    return TrainedNetwork(architecture, architecture.resize(jax.device_get(state.params)))
