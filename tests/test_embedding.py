import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

import firedamp
from firedamp.demo.simulator import simulate
from firedamp.explain import shap_values
from firedamp.optimize import minimize
from firedamp.svm import LSSVRCV, SVCCV


def python(script, **options):
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=300, **options)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("import firedamp.optimize", "pandas sklearn numba matplotlib flax joblib scipy.optimize"),
        ("import firedamp.svm", "jax matplotlib"),
        ("from firedamp import cli; cli.run(['--help']); cli.run(['classify', '--help'])", "numpy jax pandas"),
    ],
)
def test_imports_load_only_what_they_need(statement, unwanted):
    loaded = python(f"{statement}\nimport sys; print(*sys.modules)").splitlines()[-1].split()
    assert "firedamp" in loaded
    assert not set(unwanted.split()) & set(loaded)


def test_the_optimisers_run_with_only_jax_and_what_it_installs(tmp_path):
    script = """
import sys
from importlib.metadata import packages_distributions
kept = {"firedamp", "jax", "jaxlib", "ml_dtypes", "numpy", "opt_einsum", "scipy", *sys.modules}
sys.modules.update(dict.fromkeys(packages_distributions().keys() - kept))  # None makes an import fail
from firedamp.optimize import minimize_batch, search
quick = {"method": "random", "iterations": 1}
runs = minimize_batch(lambda x: x[0], [(0, 1)], seeds=range(9), **quick)
first, again = (search(sum, [(0, 1)], checkpoint="run", **quick) for _ in range(2))
print(runs.success.all(), first.records == again.records, len(first.records))
"""
    assert python(script, cwd=tmp_path) == "True True 60\n"


def test_a_second_prediction_of_a_kernel_model_compiles_nothing_and_needs_no_jax(emission_demo):
    folder, _ = emission_demo
    arguments = ["predict", str(folder / "model.firedamp"), str(folder / "emission.csv")]
    script = f"""
import sys
from numba.core import event
from firedamp import cli
with event.install_recorder("numba:compile") as compiled:
    code = cli.run({arguments})
print(code, len(compiled.buffer), "jax" in sys.modules or "flax" in sys.modules)
"""
    python(script)
    assert python(script).splitlines()[-1] == "0 0 False"


def test_nothing_global_changes_and_one_core_gives_the_same_model():
    script = """
import os, sys, hashlib
if {one_core} and hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import jax, matplotlib, numpy as np, scipy.linalg, sklearn.svm, threadpoolctl
def state():
    threads = sorted(pool["num_threads"] for pool in threadpoolctl.threadpool_info())
    generator = np.random.get_state()[1].tolist()
    return jax.numpy.ones(1).dtype, generator, threads, str(matplotlib.rcParams), dict(jax.config.values)
before = state()
import firedamp, firedamp.report.page
X = np.random.default_rng(0).normal(size=(200, 3))
model = firedamp.AFTTransformerSVC(2, 0, random_state=0, model="blend").fit(X, X[:, 0] > X[:, 1] ** 2)
assert state()[:4] == before[:4] and before[4].items() <= state()[4].items()
print(hashlib.sha256(model.predict_proba(X)).hexdigest())
"""
    with ThreadPoolExecutor() as pool:
        one, every = pool.map(lambda one_core: python(script.format(one_core=one_core)), [True, False])
    assert one == every != ""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_fits_the_same():
    script = """
import multiprocessing, numpy as np
from firedamp.svm import LSSVRCV, SVCCV
X = np.random.default_rng(0).normal(size=(300, 3))
def fit():
    return SVCCV().fit(X, X[:, 0] > 0).cv_scores_.tolist(), LSSVRCV().fit(X, X[:, 0] ** 2).cv_scores_.tolist()
here = fit()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(fit) == here)
"""
    assert python(script) == "True\n"


def test_fits_where_neither_install_nor_home_can_be_written(tmp_path):
    """Files stand where the cache folders would go, which stops even root."""
    package = shutil.copytree(
        Path(firedamp.__file__).parent, tmp_path / "firedamp", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in [package, *filter(Path.is_dir, list(package.iterdir()))]:
        (folder / "__pycache__").touch()
    nowhere = str(package / "__pycache__/home")
    environment = {**os.environ, "HOME": nowhere, "XDG_CACHE_HOME": nowhere, "NUMBA_CACHE_DIR": nowhere}
    script = "import firedamp.svm as svm; print(svm.__file__, svm.LSSVR().fit([[0], [1]], [3, 3]).predict([[2]]))"
    assert python(script, cwd=tmp_path, env=environment).strip() == f"{package / 'svm/__init__.py'} [3.]"


def test_concurrent_calls_give_the_serial_results(outburst_demo):
    table, model = simulate(200), firedamp.load(outburst_demo[0] / "model.firedamp")
    X = table.iloc[:, :4].to_numpy(float)
    calls = [
        lambda: SVCCV().fit(X, table.iloc[:, -1]).predict_proba(X),
        lambda: LSSVRCV().fit(X[:, :3], X[:, 3]).cv_scores_,
        lambda: firedamp.AFTTransformerLSSVR(2, 0, random_state=0).fit(X, X[:, 3] ** 2).predict(X),
        lambda: minimize(jnp.sum, [(1, 2)] * 3).history,
        lambda: model.predict_proba(table),
        lambda: shap_values(model, table[:1], None, max_evals=60).values,
    ]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda call: np.asarray(call()), calls * 2))
    np.testing.assert_equal(together, [np.asarray(call()) for call in calls] * 2)
