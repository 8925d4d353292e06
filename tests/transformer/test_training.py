from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from sklearn.datasets import load_iris

from firedamp.transformer import TransformerFeatures, steps, training, xla
from firedamp.transformer.architecture import Architecture
from firedamp.transformer.jobs import NO_ROW, Data, Job, make_schedule
from firedamp.transformer.network import Transformer

X, Y = load_iris(return_X_y=True)
SCALED = (X - X.mean(axis=0)) / X.std(axis=0)
DATA = Data.of(SCALED, np.eye(3)[Y], np.ones(150))


def job(num_heads, key_dim, units_fc1, rows=150, batch_size=96, count=5):
    schedule = make_schedule(np.arange(rows), count, batch_size, seed=0)
    return Job(Architecture(4, 3, num_heads, key_dim, units_fc1), np.full(count, 0.003), schedule, seed=7)


def assert_same_weights(network, params):
    for name, expected in params.items():
        np.testing.assert_allclose(network.params[name], expected, atol=2e-4, err_msg=name)


def test_blocks_shards_and_padding_train_what_a_plain_optax_loop_does():
    rng, rows = np.random.default_rng(0), 500
    data = Data.of(rng.normal(size=(rows, 4)), np.eye(3)[rng.integers(3, size=rows)], rng.uniform(0.2, 2, rows))
    full_batch, optimiser = job(3, 20, 30, rows, batch_size=rows), optax.adam(0.003)

    def loss(params):
        logits = Transformer(full_batch.architecture).apply({"params": params}, data.table)
        return jnp.average(optax.softmax_cross_entropy(logits, data.targets), weights=data.weights)

    def step(_, state):
        params, moments = state
        updates, moments = optimiser.update(jax.grad(loss)(params), moments)
        return optax.apply_updates(params, updates), moments

    first = full_batch.architecture.initial_params(7)
    expected, _ = jax.jit(lambda params: jax.lax.fori_loop(0, 5, step, (params, optimiser.init(params))))(first)
    (padded,) = training.train(data, [full_batch])
    one_thread, three_threads = (training.train_alone(data, full_batch, n_jobs) for n_jobs in (1, 3))
    assert_same_weights(padded, expected)
    assert_same_weights(one_thread, expected)
    np.testing.assert_equal(one_thread.params, three_threads.params)


def test_training_goes_on_from_one_call_to_the_next(monkeypatch):
    monkeypatch.setattr(training, "_MOST_STEPS_PER_CALL", 3)
    (in_pieces,) = training.train(DATA, [job(1, 20, 30)])
    monkeypatch.undo()
    assert_same_weights(in_pieces, training.train(DATA, [job(1, 20, 30)])[0].params)


def test_an_epoch_sees_each_row_once():
    schedule = make_schedule(np.arange(10, 510), steps=6, batch_size=200, seed=0)
    for epoch in np.split(schedule, 2):
        assert sorted(epoch[epoch != NO_ROW]) == list(range(10, 510))


def test_a_row_does_not_depend_on_its_neighbours():
    (network,) = training.train(DATA, [job(1, 20, 30)])
    among_many = network(np.vstack([np.full((1000, 4), 1e300), SCALED]))
    assert np.isfinite(among_many).all()
    np.testing.assert_allclose(among_many[1037:1040], network(SCALED[37:40]), atol=1e-6)
    assert network(SCALED[:0]).shape == (0, 3)


def test_other_sizes_steps_and_table_lengths_compile_nothing(caplog):
    training.train(DATA, [job(1, 8, 8)])[0](SCALED)
    with jax.log_compiles():
        (network,) = training.train(DATA, [job(1, 128, 77, rows=31, count=90)])
        network(SCALED[:1]), network(np.tile(SCALED, (9, 1)), n_jobs=1)
    assert "XLA compilation" not in caplog.text


def test_an_accelerators_padded_batches_train_the_same_networks_and_compile_once(monkeypatch, caplog):
    jobs = [job(1, 20, 30), job(1, 90, 100, rows=140), job(2, 8, 128)]
    side_by_side = training.train(DATA, jobs)
    monkeypatch.setattr(xla, "on_accelerator", lambda: True)
    monkeypatch.setattr(training, "_MOST_NETWORKS_PER_BATCH", 2)
    for batched, expected in zip(training.train(DATA, jobs), side_by_side, strict=True):
        assert_same_weights(batched, expected.params)
    with jax.log_compiles():
        training.train(DATA, [job(8, 128, 128), job(3, 50, 77), job(5, 8, 8)])
    assert "XLA compilation" not in caplog.text


def test_an_accelerators_batch_on_a_wide_table_stays_within_its_memory():
    paper = job(8, 128, 128, rows=400, batch_size=400, count=73)
    capacity = replace(paper.architecture, columns=100)
    size = training.networks_per_batch(capacity, block_rows=paper.schedule.shape[2])
    batches = Data.of(np.zeros((400, 100)), np.zeros((400, 3)), np.ones(400)).batches(paper.schedule, blocks=4)
    one = (
        steps.initial_state(capacity.initial_params(0)),
        steps.Settings.of(paper),
        batches,
        None,
        np.zeros(73, np.float32),
    )
    many = jax.tree.map(lambda array: jax.ShapeDtypeStruct((size, *array.shape), array.dtype), one)
    plan = xla.compiled(steps.run_many, capacity).lower(*many, 1).compile().memory_analysis()
    assert size > 1
    assert plan.temp_size_in_bytes + plan.argument_size_in_bytes + plan.output_size_in_bytes < training._BATCH_BYTES


def test_features_are_a_logit_per_class_or_one_forecast():
    assert np.mean(TransformerFeatures(random_state=0).fit_transform(X, Y).argmax(axis=1) == Y) > 0.95
    forecast = TransformerFeatures(random_state=0).fit_transform(X, X[:, 0] * X[:, 1])
    assert np.corrcoef(forecast[:, 0], X[:, 0] * X[:, 1])[0, 1] > 0.95
    assert TransformerFeatures(task="classify").fit_transform(X, np.array([0.1, 0.6, 1])[Y]).shape == (150, 3)


def test_divergence_is_an_error():
    with pytest.raises(ValueError, match="diverged"):
        TransformerFeatures(learning_rate=1e30).fit(X, Y)
