"""``nox`` runs lint, types, tests and a short check of the lowest versions. The other sessions are run by name."""

import os
import tempfile
from pathlib import Path

import nox

nox.options.sessions = ["check", "lowest_smoke"]
nox.options.default_venv_backend = "uv|virtualenv"
os.environ["UV_COMPILE_BYTECODE"] = "1"  # as pip does; without it, imports are several times slower
PYTEST = ["pytest", "-n", "2", "--dist", "loadgroup"]
SCRIPTS = ["accuracy", "bbob", "constrained", "nist", "scaling", "command_race", "tuning"]


@nox.session
def check(session):
    """Lint, types and tests, in one environment. Arguments after ``--`` go to pytest."""
    session.install("-e", ".[lint,test]")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run(*PYTEST, *session.posargs)


@nox.session(python=["3.11", "3.13"])
def tests(session):
    """The two Pythons resolve to different JAX releases."""
    session.install(".[test]")
    session.run(*PYTEST, *session.posargs)


def _test_at_lowest_versions(session, *arguments):
    session.install("--resolution", "lowest-direct", "-e", ".[dask]")
    session.install("-e", ".[test]")
    # Two releases of numba would overwrite each other's cache beside the package.
    session.env["NUMBA_CACHE_DIR"] = str(session.cache_dir.resolve() / "numba-lowest")
    # Old releases use names that their own, newer dependencies have deprecated.
    session.run("pytest", "-W", "ignore::DeprecationWarning", *arguments)


@nox.session(python="3.11", venv_backend="uv")
def lowest(session):
    """The tests, at the lowest version of each dependency that pyproject.toml allows."""
    _test_at_lowest_versions(session, *session.posargs)


@nox.session(python="3.11", venv_backend="uv")
def lowest_smoke(session):
    """The same for a few tests that compile next to nothing: tables, threads and every public import."""
    session.env["UV_COMPILE_BYTECODE"] = "0"
    _test_at_lowest_versions(session, "tests/tables", "tests/test_threads.py", "tests/test_docstrings.py")


@nox.session
@nox.parametrize("source", ["wheel", "git"])
def installed(session, source):
    """Both demos, from a built wheel or the last commit, in a clean environment outside the checkout."""
    with tempfile.TemporaryDirectory() as folder:
        package = f"git+{Path.cwd().as_uri()}"
        if source == "wheel":
            session.install("build")
            session.run("python", "-m", "build", "--wheel", "--outdir", folder)
            package = str(next(Path(folder).glob("*.whl")))
        session.install(package)
        with session.chdir(folder):
            session.run("firedamp", "demo", "outburst", "--budget", "quick")
            session.run("firedamp", "demo", "emission")


@nox.session
def scoreboard(session):
    """Every path beside its fastest peer. See ``nox -s scoreboard -- --help``."""
    session.install("-e", ".[bench]")
    # mealpy pins an old NumPy, so it gets an environment of its own.
    mealpy = Path(session.create_tmp()).resolve() / "mealpy"
    session.run("python", "-m", "uv", "venv", "--clear", "--python", "3.11", str(mealpy))
    session.run("python", "-m", "uv", "pip", "install", "--python", str(mealpy), "mealpy")
    session.run("pytest", "benchmarks", *session.posargs, env={"MEALPY_ENVIRONMENT": str(mealpy)})


@nox.session
@nox.parametrize("script", SCRIPTS, ids=SCRIPTS)
def measure(session, script):
    """The benchmarks that are not a race over equal work."""
    session.install("-e", ".[bench]")
    session.run("python", f"benchmarks/{script}.py", *session.posargs)
