import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from firedamp.saved.networks_v1 import networks_from_v1

STORED = Path(__file__).parents[1] / "data"
# The mean outputs of each file's five networks, as release 0.1.0 computes them for the two rows below.
OUTPUTS = {
    "grades-v1": [[-48.358328, 1.972962, 36.5507], [29.533972, -1.973454, -32.31693]],
    "forecast-v1": [[-0.580583], [-0.421712]],
}


def stored_networks(path):
    with zipfile.ZipFile(path) as archive:
        fields = json.loads(archive.read("manifest.json"))["model"]["fields"]
        for name in ("predictor", "blend", "hybrid", "networks"):
            fields = fields[name]["fields"]

        def load(entry):
            return np.load(io.BytesIO(archive.read(f"{entry['array']}.npy")))

        members = [{name: load(entry) for name, entry in one["fields"].items()} for one in fields["members"]]
    return members, fields["outputs"]


@pytest.mark.parametrize("name", OUTPUTS)
def test_stored_networks_give_the_outputs_of_their_release(name):
    networks = networks_from_v1(*stored_networks(STORED / f"{name}.firedamp"))
    table = 2 * np.sin(np.arange(2 * networks[0].architecture.columns)).reshape(2, -1)
    found = np.mean([network(table) for network in networks], axis=0)
    np.testing.assert_allclose(found, OUTPUTS[name], rtol=1e-5, atol=1e-5)
    for network in networks:
        shapes = {name: parameter.shape for name, parameter in network.architecture.parameters().items()}
        assert {name: array.shape for name, array in network.params.items()} == shapes
