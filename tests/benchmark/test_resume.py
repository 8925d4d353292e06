import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

from firedamp.benchmark import Problem, compare
from firedamp.benchmark.fingerprint import fingerprint

BOX = [(-1, 1)] * 2
SCRIPT = """
import dataclasses, functools, numpy as np, pandas as pd
from typing import NamedTuple
WEIGHTS, SETTINGS, TABLE = np.array([1.0, 2.0]), {"kinds": {"p", "q", "r"}}, pd.DataFrame({"a": [10], "b": ["text"]})

@functools.cache
def helper(power=3):
    return [WEIGHTS**power for _ in SETTINGS]

class Step(NamedTuple):
    size: float = 0.5
    def ask(self):
        return self.size + 4

@dataclasses.dataclass
class Cost:
    inner: object
    def __call__(self, x):
        return self.inner(x) + np.sin(TABLE["a"][0])

def shifted(by):
    return lambda x, scale: scale * helper()[0] @ (x - by)

thing = Cost(functools.partial(shifted(6), scale=7)), Step(0.25)
"""


def of_script(script):
    exec(script, space := {"__name__": "example"})
    return fingerprint(space["thing"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2.0]", "2.1]"),
        ('"r"', '"s"'),
        ("[10]", "[11]"),
        ("power=3", "power=4"),
        ("size + 4", "size - 4"),
        ("np.sin", "np.cos"),
        ("shifted(6)", "shifted(5)"),
        ("scale=7", "scale=8"),
        ("0.25", "0.26"),
    ],
)
def test_any_edit_that_can_change_a_result_changes_the_fingerprint(old, new):
    assert of_script(SCRIPT) == of_script("# a comment\n" + SCRIPT) != of_script(SCRIPT.replace(old, new))


def test_a_fingerprint_sees_through_jit_and_is_the_same_in_another_process():
    assert fingerprint(jax.jit(lambda x: x + 1)) != fingerprint(jax.jit(lambda x: x + 2))
    script = "from firedamp.benchmark.fingerprint import fingerprint\n"
    script += f"exec({SCRIPT!r}, space := dict(__name__='example')); print(fingerprint(space['thing']))"
    output = subprocess.check_output(
        [sys.executable, "-c", script], text=True, env=os.environ | {"PYTHONHASHSEED": "1"}
    )
    assert output.strip() == of_script(SCRIPT)


def sample(fun, bounds, max_evals, seed):
    for x in np.random.default_rng(seed).uniform(*bounds.T, (max_evals, len(bounds))):
        fun(x)


def test_an_interrupted_comparison_resumes_and_reuses_only_what_still_holds(tmp_path):
    data, folder = tmp_path / "centre.txt", tmp_path / "checkpoint"
    data.write_text("0.5")

    def cost(x):
        return abs(x - float(Path(data).read_text())).sum()

    def made(bounds=BOX, **changes):
        """How many runs were made anew."""
        done, settings, problem = [], {"runs": 4, "max_evals": 9, **changes}, Problem("p", cost, bounds)
        result = compare(sample, problem, checkpoint=folder, progress=lambda *now: done.append(now), **settings)
        pd.testing.assert_frame_equal(result.runs, compare(sample, problem, **settings).runs)
        return len(done)

    def interrupt(doing, share):
        if share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare(sample, Problem("p", cost, BOX), runs=4, max_evals=9, checkpoint=folder, progress=interrupt)
    assert [made(), made(), made(runs=6), made(seed=3)] == [1, 0, 2, 1]
    next(folder.rglob("0.json")).write_text('[{"seed": 0, "evalu')
    assert [made(), made(max_evals=8), made(bounds=[(-1, 2)] * 2)] == [1, 4, 4]
    data.write_text("0.6")
    assert [made(), made()] == [4, 0]
