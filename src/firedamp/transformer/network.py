"""The outburst paper's Transformer (its equations 4 to 12) in Flax, for accelerators.

A token per column, a learned positional embedding, two residual attention layers, flatten, dense ReLU, output.
"""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from firedamp.transformer.weights import Weights


def folded(factors: Array, scales: Array) -> Array:
    return factors[:, :, :, 0] @ factors[:, :, :, 1].mT * scales[None, :, None, None, None]


def _dense(inputs: Array, weights: Array) -> Array:
    return inputs @ weights[:-1] + weights[-1:]


class Network(nn.Module):
    """Maps (rows, columns) to logits or regression values. Its parameters are the fields of ``Weights``."""

    outputs: int

    def __call__(self, table: Array, scales: Array) -> Array:
        (direction, position), factors, hidden, output = Weights(**self.variables["params"])
        tokens = table[:, :, None] * direction[None] + position[None]
        for query_key, value_out in folded(factors, scales):
            queries = jnp.einsum("rqc,hcd->rhqd", tokens, query_key)
            shares = nn.softmax(jnp.einsum("rhqd,rkd->rhqk", queries, tokens))
            tokens += jnp.einsum("rhqc,hcd->rqd", jnp.einsum("rhqk,rkc->rhqc", shares, tokens), value_out)
        return _dense(nn.relu(_dense(tokens.reshape(len(table), -1), hidden)), output)[:, : self.outputs]
