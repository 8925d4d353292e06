"""The outburst paper's Transformer (its equations 4 to 12) as a Flax module.

Tokens are shaped (channel, token, row). Rows come last because the other axes are too short to fill a CPU's vector
registers.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from firedamp.transformer.architecture import Architecture, Parameter

# XLA unrolls and vectorises a sum over this many tokens. Over more, batched matrix products are far quicker.
_MOST_UNROLLED_TOKENS = 16
# Makes XLA store an array. Otherwise it repeats the arithmetic, such as a softmax's, for every channel that uses it.
_barrier = jax.lax.optimization_barrier


class Transformer(nn.Module):
    """Map a table to logits or forecasts: tokens, residual attention layers, flatten, dense ReLU, output.

    ``TransformerFeatures`` gives the paper's equations. With ``architecture.waves``, the dense layer is SiLU, and
    column i's token is::

        u = scale_i x_i
        token_i = u direction_i + position_i + sum over k of amplitude_ki wave(frequency_ik u + phase_ik)

    where ``wave(t)`` is close to ``sin(2 pi t)``. To change the network, change ``__call__``, and list any new weights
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
    def __call__(self, table: Array, key_dim: ArrayLike | None = None, dropout: Array | None = None) -> Array:
        """Return the network's outputs.

        Parameters
        ----------
        table : Array of shape (rows, columns)
            Scaled readings.
        key_dim : float, optional
            The heads' own width, if their weights are padded with zeros to the architecture's.
        dropout : Array of shape (rows, units_fc1), optional
            In training, a factor for each unit of the dense layer. A dropped unit's is 0.

        Returns
        -------
        Array of shape (rows, outputs)
            A logit for each class, or one forecast.
        """
        sizes = self.architecture
        params = {name: self.param(name, _draw, parameter) for name, parameter in sizes.parameters().items()}
        scale = jax.lax.rsqrt(jnp.float32(sizes.key_dim if key_dim is None else key_dim))
        with jax.default_matmul_precision("highest"):  # a GPU would otherwise round the factors to TF32
            tokens = _wavy_tokens(params, table.T) if sizes.waves else _linear_tokens(params, table.T)
            if sizes.bypass:
                tokens, bypassing = _barrier(jnp.split(tokens, [sizes.columns - sizes.bypass], axis=1))
            for n in range(sizes.layers):
                key_query = params[f"key_{n}"] @ params[f"query_{n}"].mT * scale
                value_out = params[f"value_{n}"] @ params[f"out_{n}"].mT
                tokens += _self_attention(tokens, key_query, value_out)
            if sizes.bypass:
                tokens = _barrier(jnp.concatenate([_barrier(tokens), bypassing], axis=1))
            hidden = tokens.T.reshape(len(table), -1) @ params["hidden_kernel"] + params["hidden_bias"][None]
            hidden = nn.silu(hidden) if sizes.waves else nn.relu(hidden)
            if dropout is not None:
                hidden *= dropout
            return hidden @ params["output_kernel"] + params["output_bias"][None]


def _draw(key: Array, parameter: Parameter) -> Array:
    return parameter.centre + jax.random.uniform(key, parameter.shape, jnp.float32, -parameter.limit, parameter.limit)


def _linear_tokens(params: dict[str, Array], columns: Array) -> Array:
    return params["direction"].T[:, :, None] * columns[None] + params["position"].T[:, :, None]


def _wavy_tokens(params: dict[str, Array], columns: Array) -> Array:
    columns *= params["scale"][:, None]
    turns = params["frequency"].T[:, :, None] * columns[None] + params["phase"].T[:, :, None]
    turns -= jnp.round(turns)
    # Two parabolas stand in for a sine, which XLA does not vectorise on a CPU.
    waves = _barrier(16 * turns * (0.5 - jnp.abs(turns)))
    terms = (amplitude.T[:, :, None] * wave[None] for amplitude, wave in zip(params["amplitude"], waves, strict=True))
    return _barrier(sum(terms, _linear_tokens(params, columns)))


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
        attention = _barrier(nn.softmax(_barrier(scores), axis=0))
        return jnp.sum(keys * attention[None], axis=1)

    # The gradient computes the scores again, which is quicker than storing them.
    return jax.lax.map(jax.checkpoint(one_head, prevent_cse=False), queries)
