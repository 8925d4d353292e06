"""NIST's 27 nonlinear regression problems, each fitted by ``least_squares`` from a box alone.

The box runs from 0 to twice the largest starting or certified value, on whichever sides of 0 those lie.
"""

import argparse
import re
import time
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.numpy import exp, pi

from firedamp.optimize import least_squares


def rational(b, x, terms):
    return sum(b[k] * x**k for k in range(terms)) / (1 + sum(b[terms + k - 1] * x**k for k in range(1, terms)))


def wave(x, period, cosine, sine):
    return cosine * jnp.cos(2 * pi * x / period) + sine * jnp.sin(2 * pi * x / period)


MODELS = {
    "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    "BoxBOD|Misra1a": lambda b, x: b[0] * (1 - exp(-b[1] * x)),
    "Chwirut.": lambda b, x: exp(-b[0] * x) / (b[1] + b[2] * x),
    "DanWood": lambda b, x: b[0] * x ** b[1],
    "ENSO": lambda b, x: b[0] + wave(x, 12, b[1], b[2]) + wave(x, b[3], b[4], b[5]) + wave(x, b[6], b[7], b[8]),
    "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "Gauss.": lambda b, x: b[0] * exp(-b[1] * x) + sum(b[k] * exp(-(((x - b[k + 1]) / b[k + 2]) ** 2)) for k in (2, 5)),
    "Hahn1|Thurber": lambda b, x: rational(b, x, 4),
    "Kirby2": lambda b, x: rational(b, x, 3),
    "Lanczos.": lambda b, x: sum(b[k] * exp(-b[k + 1] * x) for k in (0, 2, 4)),
    "MGH09": lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
    "MGH10": lambda b, x: b[0] * exp(b[1] / (x + b[2])),
    "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
    "Misra1b": lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
    "Misra1c": lambda b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5),
    "Misra1d": lambda b, x: b[0] * b[1] * x / (1 + b[1] * x),
    "Nelson": lambda b, x, z: b[0] - b[1] * x * exp(-b[2] * z),
    "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
    "Rat43": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Roszman1": lambda b, x: b[0] - b[1] * x - jnp.arctan(b[2] / (x - b[3])) / pi,
}


def read(path):
    """The residual function, the box, the certified sum of squares and the certified standard errors."""
    text = path.read_text()
    table = np.array([row.split() for row in re.findall(r"^\s*b\d+ =(.*)$", text, re.MULTILINE)], float)
    y, *inputs = np.loadtxt(path, skiprows=60).T
    y = np.log(y) if path.stem == "Nelson" else y
    model = next(model for names, model in MODELS.items() if re.fullmatch(names, path.stem))
    box = 2 * np.c_[table[:, :3].min(axis=1).clip(max=0), table[:, :3].max(axis=1).clip(min=0)]
    return lambda b: model(b, *inputs) - y, box, float(re.search(r"Sum of Squares:\s+(\S+)", text)[1]), table[:, 3]


def fit(path, seeds):
    residuals, box, certified, errors = read(path)
    results, seconds = [], []
    for seed in range(seeds):
        started = time.perf_counter()
        results.append(least_squares(residuals, box, seed=seed))
        seconds.append(time.perf_counter() - started)
    # Lanczos1's certified sum is 1e-25, which is rounding.
    solved = [result for result in results if result.fun <= certified * (1 + 1e-6) + 1e-22]
    return {
        "solved": len(solved) / seeds,
        "converged": np.mean([result.converged for result in results]),
        "falsely converged": sum(result.converged for result in results) - sum(result.converged for result in solved),
        "evaluations": np.median([result.nfev for result in results]),
        "first call, s": seconds[0],
        "warm, ms": 1000 * np.median(seconds[1:]),
        # Terms of a model can change places, so the errors are compared in order of size.
        "error of stderr": max(
            (np.abs(np.sort(one.stderr) / np.sort(errors) - 1).max() for one in solved), default=np.nan
        ),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NIST's .dat files")
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    fits = pd.DataFrame({path.stem: fit(path, options.seeds) for path in sorted(options.folder.glob("*.dat"))}).T
    print(fits.to_string(float_format="{:.3g}".format))
    print(f"Solved, of {len(fits)}: {fits['solved'].sum():.2f} on average; {sum(fits['solved'] == 1)} on every seed.")
