"""The networks of a version 1 model file, as parameters of the Flax module."""

from collections.abc import Mapping, Sequence

import numpy as np

from firedamp.transformer.architecture import Architecture
from firedamp.transformer.trained import TrainedNetwork


def networks_from_v1(members: Sequence[Mapping[str, np.ndarray]], outputs: int) -> list[TrainedNetwork]:
    """Return networks that give the same outputs as the stored ones.

    Parameters
    ----------
    members : sequence of dict
        Each network's arrays, with units and outputs padded by zeros:

        - ``embedding``, (2, column, channel): the directions, then the positions.
        - ``attention``, (layer, 2, head, channel, channel): ``W_Q W_K^T / sqrt(key_dim)``, then ``W_V W_O^T``.
        - ``hidden`` and ``output``: a dense layer's kernel, with its bias as a last row.
    outputs : int
        How many of the output layer's columns are not padding.

    Returns
    -------
    list of TrainedNetwork
    """
    return [_network(member, outputs) for member in members]


def _network(member: Mapping[str, np.ndarray], outputs: int) -> TrainedNetwork:
    direction, position = member["embedding"]
    attention, hidden, output = member["attention"], member["hidden"], member["output"][:, :outputs]
    layers, _, heads, channels, _ = attention.shape
    architecture = Architecture(
        columns=len(direction),
        outputs=outputs,
        num_heads=heads,
        key_dim=channels,
        units_fc1=hidden.shape[1],
        d_model=channels,
        layers=layers,
    )
    params = {
        "direction": direction,
        "position": position,
        "hidden_kernel": hidden[:-1],
        "hidden_bias": hidden[-1],
        "output_kernel": output[:-1],
        "output_bias": output[-1],
    }
    # Only products of weights were stored. Each is itself times the identity.
    identity = np.tile(np.eye(channels), (heads, 1, 1))
    for layer, (query_key, value_out) in enumerate(attention):
        params[f"query_{layer}"] = query_key * np.sqrt(channels)
        params[f"key_{layer}"] = identity
        params[f"value_{layer}"] = value_out
        params[f"out_{layer}"] = identity
    return TrainedNetwork(architecture, {name: np.array(array, np.float32) for name, array in params.items()})
