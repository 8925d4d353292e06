import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit, softmax

from firedamp.transformer import xla
from firedamp.transformer.architecture import Architecture
from firedamp.transformer.network import Transformer

SMALL = Architecture(columns=4, outputs=3, num_heads=3, key_dim=5, units_fc1=20, d_model=6)
WIDE = Architecture(columns=17, outputs=1, num_heads=2, key_dim=11, units_fc1=9)
WAVY = Architecture(columns=5, outputs=2, num_heads=1, key_dim=8, units_fc1=9, layers=1, waves=3, bypass=2)


def plain_network(architecture, params, table):
    """The paper's equations 4 to 12, a row and a head at a time, with no weights multiplied out."""
    outputs = []
    for row in table * params.get("scale", 1):
        tokens = row[:, None] * params["direction"] + params["position"]
        for k in range(architecture.waves):
            turn = (row * params["frequency"][:, k] + params["phase"][:, k]) % 1
            wave = np.where(turn < 0.5, 1 - (4 * turn - 1) ** 2, (4 * turn - 3) ** 2 - 1)
            tokens += wave[:, None] * params["amplitude"][k]
        tokens, bypassing = np.split(tokens, [len(row) - architecture.bypass])
        for layer in range(architecture.layers):
            w_q, w_k, w_v, w_o = (params[f"{role}_{layer}"] for role in ("query", "key", "value", "out"))
            heads = []
            for head in range(len(w_q)):
                q, k, v = tokens @ w_q[head], tokens @ w_k[head], tokens @ w_v[head]
                heads.append(softmax(q @ k.T / np.sqrt(k.shape[1]), axis=1) @ v)
            tokens = tokens + np.hstack(heads) @ np.vstack(w_o.mT)
        hidden = np.append(tokens, bypassing) @ params["hidden_kernel"] + params["hidden_bias"]
        hidden *= expit(hidden) if architecture.waves else hidden > 0
        outputs.append(hidden @ params["output_kernel"] + params["output_bias"])
    return np.array(outputs)


def apply(architecture, params, table):
    return Transformer(architecture).apply({"params": params}, table)


@pytest.mark.parametrize("architecture", [SMALL, WIDE, WAVY])
def test_the_module_follows_its_equations(architecture):
    rng = np.random.default_rng(0)
    params = {name: rng.normal(0, 0.3, one.shape) for name, one in architecture.parameters().items()}
    table = rng.normal(size=(7, architecture.columns))
    found = xla.compiled(apply, architecture)(params, table)
    np.testing.assert_allclose(found, plain_network(architecture, params, table), rtol=1e-4, atol=1e-4)


def test_init_gives_what_apply_takes_and_draws_as_training_does():
    network, table = Transformer(SMALL), np.ones((5, 4), np.float32)
    variables = jax.jit(network.init)(jax.random.key(0), table)
    params = jax.device_get(variables["params"])
    np.testing.assert_allclose(jax.jit(network.apply)(variables, table), plain_network(SMALL, params, table), atol=1e-5)
    for name, drawn in SMALL.initial_params(seed=0).items():
        assert (params[name].shape, params[name].dtype) == (drawn.shape, drawn.dtype)
        assert np.abs(params[name]).max() == pytest.approx(np.abs(drawn).max(), rel=0.2)


@pytest.mark.parametrize("architecture", [SMALL, WIDE])
def test_every_product_is_in_full_precision(architecture):
    table = jnp.ones((5, architecture.columns))
    gradient = jax.jit(jax.grad(lambda params: apply(architecture, params, table).sum()))
    program = gradient.lower(architecture.initial_params(0)).as_text()
    products = [line for line in program.splitlines() if "dot_general" in line]
    assert products
    assert all("HIGHEST" in line for line in products)


def test_an_option_that_xla_refuses_is_dropped_alone(monkeypatch):
    accepted = xla._accepted_options()
    monkeypatch.setitem(xla._CPU_OPTIONS, "xla_cpu_no_such_option", True)
    assert xla._accepted_options.__wrapped__() == accepted
