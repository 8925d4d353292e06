"""A network's sizes, and the parameters that follow from them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

Params = dict[str, np.ndarray]


class Parameter(NamedTuple):
    """An array of weights that start uniform between ``-limit`` and ``limit``."""

    shape: tuple[int, ...]
    limit: float


@dataclass(frozen=True)
class Architecture:
    """All that fixes a network's function, apart from its weights.

    ``outputs`` is the number of classes, or 1 for a forecast. ``d_model`` is the number of channels in a token.
    """

    columns: int
    outputs: int
    num_heads: int
    key_dim: int
    units_fc1: int
    d_model: int = 8
    layers: int = 2

    def parameters(self) -> dict[str, Parameter]:
        """Return every parameter by name. Weights start as Glorot's, and biases at zero."""

        def glorot(fan_in: int, fan_out: int) -> float:
            return (6 / (fan_in + fan_out)) ** 0.5

        flat, units = self.columns * self.d_model, self.units_fc1
        embedding = Parameter((self.columns, self.d_model), glorot(1, self.d_model))
        projection = Parameter(
            (self.num_heads, self.d_model, self.key_dim), glorot(self.d_model, self.num_heads * self.key_dim)
        )
        return {
            "direction": embedding,
            "position": embedding,
            **{f"{role}_{n}": projection for n in range(self.layers) for role in ("query", "key", "value", "out")},
            "hidden_kernel": Parameter((flat, units), glorot(flat, units)),
            "hidden_bias": Parameter((units,), 0),
            "output_kernel": Parameter((units, self.outputs), glorot(units, self.outputs)),
            "output_bias": Parameter((self.outputs,), 0),
        }

    def capacity(self) -> "Architecture":
        """Round the searched sizes up to one of a few, so that many networks share a compiled program.

        Time grows with the heads, so they go to the next power of two. The other two sizes cost little.
        """
        return replace(
            self,
            num_heads=1 << (self.num_heads - 1).bit_length(),
            key_dim=round_up(self.key_dim, 128),
            units_fc1=round_up(self.units_fc1, 128),
        )

    def resize(self, params: Params) -> Params:
        """Return ``params`` cut, or padded with zeros, to this architecture's shapes.

        Padding does not change a network's outputs. Its gradient is zero, so it does not change training either.
        """
        resized = {}
        for name, parameter in self.parameters().items():
            common = tuple(map(slice, map(min, parameter.shape, params[name].shape)))
            resized[name] = np.zeros(parameter.shape, np.float32)
            resized[name][common] = params[name][common]
        return resized

    def initial_params(self, seed: int) -> Params:
        """Draw starting weights as the module's ``init`` does, but with nothing to compile.

        They are cut from a draw at capacity, so that candidates of near sizes give near results.
        """
        parameters, draws = self.parameters(), {}
        for index, (name, padded) in enumerate(self.capacity().parameters().items()):
            uniform = np.random.default_rng([seed, index]).random(padded.shape, np.float32)
            draws[name] = (2 * uniform - 1) * parameters[name].limit
        return self.resize(draws)


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
