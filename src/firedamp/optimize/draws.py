"""Random numbers that cost a few integer operations each.

A draw is a hash of its key and its place in the array, so XLA fuses it into the arithmetic that uses
it. With ``jax.random`` the draws take several times as long as the rest of a run. A key is two uint32
words, which ``jax.random`` accepts too.
"""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import DTypeLike

_GOLDEN = np.uint32(0x9E3779B9)
LARGEST_PAIRWISE_RANKING = 64


def _mix(word: Array, salt: Array | np.uint32) -> Array:
    """A multiply-xorshift hash, with low-bias constants found by the Hash Prospector project."""
    word = (word ^ (word >> 16)) * np.uint32(0x21F0AAAD)
    word = ((word ^ (word >> 15)) + salt) * np.uint32(0x735A2D97)
    return word ^ (word >> 15)


def key_for(seed: Array, iteration: Array) -> Array:
    """A different key for each seed and iteration."""
    first = _mix(seed.astype(jnp.uint32) + _GOLDEN, _GOLDEN)
    second = _mix(iteration.astype(jnp.uint32) + _GOLDEN, first)
    return jnp.stack([_mix(first, second), second])


def words(key: Array, stream: int, shape: tuple[int, ...]) -> Array:
    """Random uint32 words. Under one key, each ``stream`` is independent of the others."""
    places = lax.iota(jnp.uint32, math.prod(shape)).reshape(shape)
    # The salt enters too late to tell streams apart by itself, so each also starts somewhere else.
    start = _mix(key[0] + np.uint32(stream * 0x632BE5AB % 2**32), key[1])
    return _mix(places * _GOLDEN + start, key[1])


def _fraction(bits: Array, width: int, dtype: DTypeLike) -> Array:
    # Through int32, which has a vector conversion. The half keeps 0 and 1 out.
    return (bits.astype(jnp.int32).astype(dtype) + 0.5) * 2.0**-width


def unit(word: Array, dtype: DTypeLike) -> Array:
    """One uniform draw in (0, 1) from a word's high 23 bits."""
    return _fraction(word >> 9, 23, dtype)


def unit_pair(word: Array, dtype: DTypeLike) -> tuple[Array, Array]:
    """Two coarser uniform draws from one word. They leave its lowest bit for ``coin``."""
    return _fraction(word >> 16, 16, dtype), _fraction((word >> 1) & 0x7FFF, 15, dtype)


def coin(word: Array) -> Array:
    return (word & 1) == 1


def uniform(key: Array, stream: int, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    return unit(words(key, stream, shape), dtype)


def normal(key: Array, stream: int, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    # The draws have 23 bits, so float32 loses nothing.
    return (math.sqrt(2) * lax.erf_inv(2 * uniform(key, stream, shape, jnp.float32) - 1)).astype(dtype)


def integers(key: Array, stream: int, shape: tuple[int, ...], stop: Array | int) -> Array:
    """Uniform on 0 .. stop - 1."""
    return jnp.minimum((uniform(key, stream, shape, jnp.float32) * stop).astype(jnp.int32), stop - 1)


def ranks(values: Array) -> Array:
    """From 0 for the least; equal values keep their order."""
    if len(values) > LARGEST_PAIRWISE_RANKING:
        return jnp.argsort(jnp.argsort(values))
    places = jnp.arange(len(values))  # for a small population, comparing all pairs beats sorting
    before = (values[:, None] < values[None]) | ((values[:, None] == values[None]) & (places[:, None] < places[None]))
    return before.sum(axis=0, dtype=jnp.int32)


def permutation(key: Array, stream: int, size: int) -> Array:
    return ranks(words(key, stream, (size,)))
