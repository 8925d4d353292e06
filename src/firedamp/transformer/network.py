"""The outburst paper's Transformer (its equations 4 to 12) as a Flax module.

Tokens are shaped (channel, token, row). Rows come last because the other axes are too short to fill a CPU's vector
registers.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from firedamp.transformer.architecture import Architecture

# XLA unrolls and vectorises a sum over this many tokens. Over more, batched matrix products are far quicker.
_MOST_UNROLLED_TOKENS = 16


class Transformer(nn.Module):
    """Map a table to logits or forecasts: tokens, residual attention layers, flatten, dense ReLU, output.

    ``TransformerFeatures`` gives the equations. To change the network, change ``__call__``, and list any new weights
    in ``Architecture.parameters``.

    Parameters
    ----------
    architecture : Architecture
        The network's sizes.

    Examples
    --------
    >>> network = Transformer(Architecture(columns=4, outputs=3, num_heads=2, key_dim=16, units_fc1=32))
    >>> jax.eval_shape(network.init, jax.random.key(0), jnp.ones((5, 4)))["params"]["query_0"].shape
    (2, 8, 16)
    """

    architecture: Architecture

    @nn.compact
    def __call__(self, table: Array, key_dim: ArrayLike | None = None) -> Array:
        """Return the network's outputs.

        Parameters
        ----------
        table : Array of shape (rows, columns)
            Scaled readings.
        key_dim : float, optional
            The heads' own width, if their weights are padded with zeros to the architecture's.

        Returns
        -------
        Array of shape (rows, outputs)
            A logit for each class, or one forecast.
        """
        params = {
            name: self.param(name, _uniform, parameter.shape, parameter.limit)
            for name, parameter in self.architecture.parameters().items()
        }
        scale = jax.lax.rsqrt(jnp.float32(self.architecture.key_dim if key_dim is None else key_dim))
        with jax.default_matmul_precision("highest"):  # a GPU would otherwise round the factors to TF32
            tokens = params["direction"].T[:, :, None] * table.T[None] + params["position"].T[:, :, None]
            for n in range(self.architecture.layers):
                key_query = params[f"key_{n}"] @ params[f"query_{n}"].mT * scale
                value_out = params[f"value_{n}"] @ params[f"out_{n}"].mT
                tokens += _self_attention(tokens, key_query, value_out)
            flat = tokens.T.reshape(len(table), -1)
            hidden = nn.relu(flat @ params["hidden_kernel"] + params["hidden_bias"][None])
            return hidden @ params["output_kernel"] + params["output_bias"][None]


def _uniform(key: Array, shape: tuple[int, ...], limit: float) -> Array:
    return jax.random.uniform(key, shape, jnp.float32, -limit, limit)


def _self_attention(tokens: Array, key_query: Array, value_out: Array) -> Array:
    """The sum over heads of ``softmax(X key_query^T X^T) X value_out``.

    Each head's two pairs of weights come multiplied out, as (head, channel, channel). So the cost of a row does not
    depend on ``key_dim``, and the tokens themselves are every head's keys and values.
    """
    heads, channels, _ = key_query.shape
    queries = key_query.reshape(-1, channels) @ tokens.reshape(channels, -1)
    attended = _attend(queries.reshape(heads, *tokens.shape), tokens)
    return (value_out.reshape(-1, channels).T @ attended.reshape(queries.shape)).reshape(tokens.shape)


def _attend(queries: Array, tokens: Array) -> Array:
    """``softmax(Q X^T) X`` for each head's queries, which are shaped (head, channel, token, row)."""
    heads, channels, count, rows = queries.shape
    if count > _MOST_UNROLLED_TOKENS:
        # The axes are row, key, channel, and n for every query of every head.
        scores = jnp.einsum("rkc,rnc->rkn", tokens.T, queries.transpose(3, 0, 2, 1).reshape(rows, -1, channels))
        attended = jnp.einsum("rkn,rkc->rnc", nn.softmax(scores, axis=1), tokens.T)
        return attended.reshape(rows, heads, count, channels).transpose(1, 3, 2, 0)

    def one_head(own_queries: Array) -> Array:
        keys = tokens[:, :, None]
        scores = jnp.sum(keys * own_queries[:, None], axis=0)  # (key, query, row)
        # Without the barriers, XLA would repeat the softmax's arithmetic for every channel.
        attention = jax.lax.optimization_barrier(nn.softmax(jax.lax.optimization_barrier(scores), axis=0))
        return jnp.sum(keys * attention[None], axis=1)

    # The gradient computes the scores again, which is quicker than storing them.
    return jax.lax.map(jax.checkpoint(one_head, prevent_cse=False), queries)
