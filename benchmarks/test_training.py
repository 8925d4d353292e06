"""A candidate from its settings to trained weights. Keras builds and traces each, as it must in a search.

Both sides start from the same weights, take the same first steps, and must reach the same accuracy.
"""

import functools
import time

import keras
import numpy as np
import pytest
import tensorflow as tf
from inputs import classes, shape

from firedamp._threads import thread_map
from firedamp._validation import draw_seed
from firedamp.transformer import TransformerFeatures
from firedamp.transformer.architecture import Architecture

BATCH = 398


class Tokens(keras.layers.Layer):
    def build(self, shape):
        self.direction, self.position = (self.add_weight((shape[1], 8), "glorot_uniform") for _ in range(2))

    def call(self, table):
        return table[:, :, None] * self.direction + self.position


def starting_weights(columns):
    """Those of ``random_state=0``, in Keras's order and layout."""
    params = Architecture(columns, outputs=3, num_heads=4, key_dim=98, units_fc1=64).initial_params(draw_seed(0))
    axes = {"query": (1, 0, 2), "key": (1, 0, 2), "value": (1, 0, 2), "out": (0, 2, 1)}
    return [array.transpose(axes.get(name.split("_")[0], range(array.ndim))) for name, array in params.items()]


def keras_candidate(X, y, steps, compiled):
    table = keras.Input((X.shape[1],))
    tokens = Tokens()(table)
    for _ in range(2):
        tokens = tokens + keras.layers.MultiHeadAttention(4, 98, use_bias=False)(tokens, tokens)
    model = keras.Model(table, keras.layers.Dense(3)(keras.layers.Dense(64, "relu")(keras.layers.Flatten()(tokens))))
    model.set_weights(starting_weights(X.shape[1]))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    # All the steps as one epoch in one call, which spares Keras its overhead for each epoch.
    model.compile(keras.optimizers.Adam(0.009449, epsilon=1e-8), loss, jit_compile=compiled, steps_per_execution=steps)
    data = tf.data.Dataset.from_tensor_slices((X.astype("f"), y)).batch(BATCH, drop_remainder=True).cache().repeat()
    model.fit(data, steps_per_epoch=steps, verbose=0, shuffle=False)
    return model


@functools.cache
def keras_seconds(rows, columns, steps, seed):
    """For each setting, and their mean training accuracy."""
    (X, y), seconds, accuracies = classes(rows, columns, seed), {}, []
    keras.utils.set_random_seed(seed)
    keras_candidate(X[:BATCH, :2], y[:BATCH], 1, True)
    for name, compiled in {"Keras": False, "Keras with XLA": True}.items():
        started = time.perf_counter()
        model = keras_candidate(X, y, steps, compiled)
        seconds[name] = time.perf_counter() - started
        accuracies.append(np.mean(model.predict(X, batch_size=BATCH, verbose=0).argmax(axis=1) == y))
    return seconds, np.mean(accuracies)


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
    # At this rate, rounding alone sends two long trainings as far apart as two seeds do.
    accuracies = [np.mean(model.transform(X).argmax(axis=1) == y) for model in [*models, *map(fit, range(together, 8))]]
    assert np.mean(accuracies) > accuracy - 3 * np.std(accuracies)


def test_both_sides_take_the_same_steps(seed):
    X, y = classes(BATCH, 13, seed)
    ours = TransformerFeatures(epochs=5, random_state=0).fit_transform(X, y)
    np.testing.assert_allclose(ours, keras_candidate(X, y, 5, compiled=False)(X), atol=0.05)  # Adam's epsilon differs
