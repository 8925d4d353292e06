"""A candidate from its settings to trained weights. Keras builds and traces each, as it must in a search."""

import functools
import time
import timeit

import keras
import numba
import numpy as np
import pytest
import tensorflow as tf
from inputs import classes, shape

from firedamp._lanes import LANES, full, store
from firedamp._threads import thread_count, thread_map
from firedamp.transformer import TransformerFeatures

BATCH = 398


class Tokens(keras.layers.Layer):
    def build(self, shape):
        self.direction, self.position = (self.add_weight((shape[1], 8), "glorot_uniform") for _ in range(2))

    def call(self, table):
        return table[:, :, None] * self.direction + self.position


def keras_candidate(X, y, steps, compiled):
    table = keras.Input((X.shape[1],))
    tokens = Tokens()(table)
    for _ in range(2):
        tokens = tokens + keras.layers.MultiHeadAttention(4, 98, use_bias=False)(tokens, tokens)
    model = keras.Model(table, keras.layers.Dense(3)(keras.layers.Dense(64, "relu")(keras.layers.Flatten()(tokens))))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    # All the steps as one epoch in one call, which spares Keras its overhead for each epoch.
    model.compile(keras.optimizers.Adam(0.009449), loss, jit_compile=compiled, steps_per_execution=steps)
    data = tf.data.Dataset.from_tensor_slices((X.astype("f"), y)).batch(BATCH, drop_remainder=True).cache().repeat()
    model.fit(data, steps_per_epoch=steps, verbose=0, shuffle=False)
    return model


@functools.cache
def keras_seconds(rows, columns, steps, seed):
    """For each setting, and the training accuracy."""
    (X, y), seconds = classes(rows, columns, seed), {}
    keras.utils.set_random_seed(seed)
    keras_candidate(X[:BATCH, :2], y[:BATCH], 1, True)
    for name, compiled in {"Keras": False, "Keras with XLA": True}.items():
        started = time.perf_counter()
        model = keras_candidate(X, y, steps, compiled)
        seconds[name] = time.perf_counter() - started
    return seconds, np.mean(np.argmax(model(X[:BATCH]), axis=1) == y[:BATCH])


@pytest.mark.parametrize(
    ("rows", "columns", "epochs", "together"),
    [(398, 13, 50, 1), (398, 13, 50, 10), (3980, 13, 5, 1), (39800, 13, 1, 1), (398, 32, 25, 1)],
)
def test_candidate(race, seed, rows, columns, epochs, together):
    X, y = classes(rows, columns, seed)
    seconds, accuracy = keras_seconds(rows, columns, epochs * rows // BATCH, seed)

    def fit(index):
        return TransformerFeatures(epochs=epochs, batch_size=BATCH, random_state=index).fit(X, y)

    models, *_ = race(
        "`TransformerFeatures.fit`" + ", side by side as in a search" * (together > 1),
        f"{shape(X)}, {epochs * rows // BATCH} steps",
        lambda: thread_map(fit, range(together)),
        {name: together * one for name, one in seconds.items()},
        per=together,
    )
    assert np.mean(models[0].transform(X[:BATCH]).argmax(axis=1) == y[:BATCH]) > accuracy - 0.1


@numba.njit(nogil=True)
def multiply_adds(count, value):
    """Ten chains that touch no memory, which is all that a core can do."""
    x = full(value)
    a, b, c, d, e = x, x + x, x * x, x - x, x / x
    f, g, h, i, j = a * b + c, b * c + d, c * e + a, b * b + e, c * c + b
    for _ in range(count // 10):
        a, b, c, d, e = a * x + x, b * x + x, c * x + x, d * x + x, e * x + x
        f, g, h, i, j = f * x + x, g * x + x, h * x + x, i * x + x, j * x + x
    out = np.empty((1, 1, LANES), np.float32)
    store(out, 0, 0, a + b + c + d + e + f + g + h + i + j)
    return out


def test_share_of_the_arithmetic_peak(seed, capsys):
    """Only the matrix products count as work: forwards, and twice that backwards."""

    def seconds_each(call):
        return min(timeit.repeat(lambda: thread_map(call, range(4 * thread_count())), number=1)) / (4 * thread_count())

    X, y = classes(BATCH, 13, seed)
    peak = 2 * LANES * 10**8 / seconds_each(lambda _: multiply_adds(10**8, np.float32(0.3)))
    attention, dense = 2 * 4 * (2 * 13 * 8 * 8 + 2 * 13 * 13 * 8), 13 * 8 * 64 + 64 * 3
    reached = 2 * 3 * (attention + dense) * BATCH * 50 / seconds_each(lambda _: TransformerFeatures().fit(X, y))
    with capsys.disabled():
        print(f"\nTraining: {reached / 1e9:.0f} of {peak / 1e9:.0f} GFLOP/s in float32, or {reached / peak:.0%}")
    assert reached < peak
