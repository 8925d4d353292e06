import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from sklearn.datasets import load_iris

from firedamp.transformer import TransformerFeatures, accelerator, training
from firedamp.transformer.jobs import Data, Job, make_schedule
from firedamp.transformer.weights import Sizes, initial

X, Y = load_iris(return_X_y=True)
SCALED = ((X - X.mean(axis=0)) / X.std(axis=0)).astype(np.float32)
DATA = Data.of(SCALED, np.eye(3)[Y], np.ones(150))


def job(sizes, rows=150):
    return Job(Sizes(*sizes), np.full(5, 0.003), make_schedule(np.arange(rows), 5, rows, seed=0), 7)


def unpadded(sizes, columns, d_model, outputs):
    first, units = initial(7, Sizes(*sizes), columns, d_model, outputs), sizes[2]
    hidden = first.hidden[:-1].reshape(columns, -1, first.hidden.shape[1])[:, :d_model, :units]
    dense = [
        (hidden.reshape(-1, units), np.zeros((1, units))),
        (first.output[:units, :outputs], np.zeros((1, outputs))),
    ]
    return first.embedding[:, None, :, :d_model], first.attention[..., :d_model, :], dense


def plain_network(params, table):
    """The paper's equations 4 to 12: no folding, no padding, and JAX's own gradients."""
    (direction, position), layers, (first, second) = params
    tokens = table[:, :, None] * direction + position
    for scoring, mixing in layers:
        q, k, v = (jnp.einsum("ntd,hdk->nhtk", tokens, w) for w in (scoring[:, 0], scoring[:, 1], mixing[:, 0]))
        weights = jax.nn.softmax(q @ k.mT / np.sqrt(q.shape[-1]))
        tokens = tokens + jnp.einsum("nhtk,hdk->ntd", weights @ v, mixing[:, 1])
    return jax.nn.relu(tokens.reshape(len(table), -1) @ first[0] + first[1]) @ second[0] + second[1]


@pytest.mark.parametrize(
    ("sizes", "rows", "columns", "d_model", "outputs"),
    [((4, 98, 64), 150, 13, 8, 3), ((1, 8, 9), 411, 3, 5, 1), ((2, 3, 20), 21, 1, 12, 10)],
)
def test_the_fused_kernel_trains_the_plain_network(sizes, rows, columns, d_model, outputs):
    rng = np.random.default_rng(0)
    table, weights = rng.normal(size=(rows, columns)).astype(np.float32), rng.uniform(0.2, 2, rows)
    targets = np.eye(outputs)[rng.integers(outputs, size=rows)] if outputs > 1 else np.sin(table[:, :1])
    params, optimiser = unpadded(sizes, columns, d_model, outputs), optax.adam(0.003)

    def loss(params):
        found = plain_network(params, table)
        losses = optax.softmax_cross_entropy(found, targets) if outputs > 1 else jnp.square(found - targets)[:, 0]
        return jnp.average(losses, weights=weights)

    def step(_, state):
        updates, moments = optimiser.update(jax.grad(loss)(state[0]), state[1])
        return optax.apply_updates(state[0], updates), moments

    expected = jax.jit(lambda p: plain_network(jax.lax.fori_loop(0, 5, step, (p, optimiser.init(p)))[0], table))(params)
    data = Data.of(table, targets, weights)
    alone, shared = (training.train(data, [job(sizes, rows)], d_model, n_jobs)(table) for n_jobs in (1, 3))
    np.testing.assert_allclose(alone, expected, atol=5e-4)
    assert np.array_equal(alone, shared)


def test_a_row_does_not_depend_on_its_neighbours():
    network = training.train(DATA, [job((3, 20, 30))], 8)
    assert np.array_equal(network(SCALED)[37:40], network(SCALED[37:40]))


def test_the_accelerators_one_batch_trains_the_same_networks_and_compiles_once(monkeypatch, caplog):
    jobs = [job((2, 20, 30)), job((5, 90, 100), rows=140)]
    side_by_side = training.train(DATA, jobs, 8)
    monkeypatch.setattr(training, "on_accelerator", lambda: True)
    monkeypatch.setattr(accelerator, "_BATCH", 3)
    batched = training.train(DATA, jobs, 8)
    for member in range(2):
        np.testing.assert_allclose(batched.only(member)(SCALED), side_by_side.only(member)(SCALED), atol=5e-4)
    with jax.log_compiles():
        training.train(DATA, [job(sizes) for sizes in [(1, 8, 8), (8, 128, 128), (3, 50, 77)]], 8)
    assert "XLA compilation" not in caplog.text


def test_features_are_a_logit_per_class_or_one_forecast():
    assert np.mean(TransformerFeatures(random_state=0).fit_transform(X, Y).argmax(axis=1) == Y) > 0.95
    forecast = TransformerFeatures(random_state=0).fit_transform(X, X[:, 0] * X[:, 1])
    assert np.corrcoef(forecast[:, 0], X[:, 0] * X[:, 1])[0, 1] > 0.95
    assert TransformerFeatures(task="classify").fit_transform(X, np.array([0.1, 0.6, 1])[Y]).shape == (150, 3)


def test_divergence_is_an_error():
    with pytest.raises(ValueError, match="diverged"):
        TransformerFeatures(learning_rate=1e30).fit(X, Y)
