"""A network's sizes, and the parameters that follow from them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

Params = dict[str, np.ndarray]


class Parameter(NamedTuple):
    """An array of weights that start uniform within ``limit`` of ``centre``.

    ``pace`` multiplies the learning rate of Adam's step. ``decays`` says whether weight decay applies.
    """

    shape: tuple[int, ...]
    limit: float
    centre: float = 0
    pace: float = 1
    decays: bool = True


@dataclass(frozen=True)
class Architecture:
    """All that fixes a network's function, apart from its weights.

    ``outputs`` is the number of classes, or 1 for a forecast. ``d_model`` is the number of channels in a token.

    The defaults give the paper's network. With ``waves``, each column has a learned scale and its token that many
    periodic terms, and the dense layer is SiLU. The last ``bypass`` tokens skip the attention layers.
    """

    columns: int
    outputs: int
    num_heads: int
    key_dim: int
    units_fc1: int
    d_model: int = 8
    layers: int = 2
    waves: int = 0
    bypass: int = 0

    def parameters(self) -> dict[str, Parameter]:
        """Return every parameter by name."""
        published = self._published_parameters()
        if not self.waves:
            return published
        # Adam moves every weight equally far, so a layer with many inputs needs a slower pace than a token does.
        changes: dict[str, dict[str, Any]] = {
            "position": {"limit": 0.2},
            **{f"{role}_{n}": {"pace": 0.5} for n in range(self.layers) for role in ("query", "key", "value")},
            **{f"out_{n}": {"limit": 0.1, "pace": 0.5} for n in range(self.layers)},
            "hidden_kernel": {"pace": self.columns**-0.5},
            "hidden_bias": {"pace": 0.5},
            "output_kernel": {"limit": 0.05, "pace": 0.35},
        }
        return {name: one._replace(**changes.get(name, {})) for name, one in published.items()} | {
            "scale": Parameter((self.columns,), 0, centre=1, pace=2),
            "frequency": Parameter((self.columns, self.waves), 0.4, pace=0.16),
            "phase": Parameter((self.columns, self.waves), 0.5, pace=0.08, decays=False),
            "amplitude": Parameter((self.waves, self.columns, self.d_model), 0.3),
        }

    def _published_parameters(self) -> dict[str, Parameter]:
        """Weights start as Glorot's, and biases at zero."""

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
            "hidden_bias": Parameter((units,), 0, decays=False),
            "output_kernel": Parameter((units, self.outputs), glorot(units, self.outputs)),
            "output_bias": Parameter((self.outputs,), 0, decays=False),
        }

    def capacity(self) -> "Architecture":
        """Round the searched sizes up to one of a few, so that many networks share a compiled program.

        Time grows with the heads, so they go to the next power of two. The other two sizes cost little. Only the
        paper's network has its sizes searched.
        """
        if self.waves:
            return self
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
            draws[name] = parameters[name].centre + (2 * uniform - 1) * parameters[name].limit
        return self.resize(draws)


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
