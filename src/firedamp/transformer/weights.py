"""A network's sizes, its weights and how they start."""

import functools
from typing import Any, NamedTuple

import numpy as np

from firedamp._lanes import LANES

LAYERS = 2


class Sizes(NamedTuple):
    num_heads: int
    key_dim: int
    units_fc1: int


CAPACITY = Sizes(num_heads=8, key_dim=128, units_fc1=128)


class Weights(NamedTuple):
    """Channels, units and outputs are padded to whole lanes with zeros. Their gradients are zero, so they stay so.

    Attributes
    ----------
    embedding : (2, token, channel). A token is its column's value times the first, plus the second.
    attention : (layer, 2, head, channel, channel), folded. Per head, ``Q K^T = X (W_Q W_K^T) X^T`` and the
        output is ``softmax(.) X (W_V W_O)``; with those two products formed first, ``key_dim`` leaves the cost
        of a row. Training keeps their factors instead: (layer, 2, head, 2, channel, key_dim).
    hidden, output : the dense layers, with the bias as a last row.
    """

    embedding: Any
    attention: Any
    hidden: Any
    output: Any


def round_up(value: int, multiple: int = LANES) -> int:
    return -(-value // multiple) * multiple


def padded(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    out = np.zeros(shape, np.float32)
    out[tuple(map(slice, array.shape))] = array
    return out


def fold_scales(key_dim: int) -> np.ndarray:
    """Of the two folded products."""
    return np.array([key_dim**-0.5, 1], np.float32)


@functools.lru_cache(maxsize=8)
def _draws(seed: int, capacity: Sizes, tokens: int, d_model: int, outputs: int) -> Weights:
    heads, key_dim, units = capacity
    shapes = (2, tokens, d_model), (LAYERS, 2, heads, 2, d_model, key_dim), (tokens, d_model, units), (units, outputs)
    rng = np.random.default_rng(seed)
    return Weights(*(2 * rng.random(shape, np.float32) - 1 for shape in shapes))


def initial(seed: int, sizes: Sizes, tokens: int, d_model: int, outputs: int) -> Weights:
    """Glorot's uniform weights. Candidates cut theirs from one draw, so that near sizes give near results."""
    heads, key_dim, units = sizes
    drawn = _draws(seed, Sizes(*map(max, sizes, CAPACITY)), tokens, d_model, outputs)
    channels, wide = round_up(d_model), round_up(units)

    def glorot(draws: np.ndarray, fans: int, *shape: int) -> np.ndarray:
        return padded(draws * (6 / fans) ** 0.5, shape)

    factors = drawn.attention[:, :, :heads, :, :, :key_dim]
    hidden = glorot(drawn.hidden[..., :units], tokens * d_model + units, tokens + 1, channels, wide)
    return Weights(
        glorot(drawn.embedding, 1 + d_model, 2, tokens, channels),
        glorot(factors, d_model + heads * key_dim, LAYERS, 2, heads, 2, channels, key_dim),
        hidden.reshape(-1, wide)[: tokens * channels + 1],
        glorot(drawn.output[:units], units + outputs, wide + 1, round_up(outputs)),
    )
