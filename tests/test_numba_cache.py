import os
import shutil
import subprocess
import sys

from firedamp import _numba

SOURCES = {
    "__init__": "",
    "constants": "GAIN = 2",
    "callee": "from firedamp._numba import inlined\nfrom firedamp.constants import GAIN\n"
    "@inlined\ndef scaled(x):\n    return GAIN * x",
    "caller": "from firedamp import callee\nfrom firedamp._numba import kernel\n"
    "@kernel\ndef run(x):\n    return callee.scaled(x)",
}


def test_a_kernel_is_compiled_again_only_when_a_file_that_it_depends_on_changes(tmp_path):
    package = tmp_path / "firedamp"
    package.mkdir()
    shutil.copy(_numba.__file__, package)

    def answer_and_cache_hits(**sources):
        for name, source in sources.items():
            (package / f"{name}.py").write_text(source)
        script = "from firedamp.caller import run; print(run(5), len(run.stats.cache_hits))"
        environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path, env=environment).split()

    assert answer_and_cache_hits(**SOURCES) == [b"10", b"0"]
    assert answer_and_cache_hits(unrelated="GAIN = 4") == [b"10", b"1"]
    assert answer_and_cache_hits(constants="GAIN = 3") == [b"15", b"0"]
