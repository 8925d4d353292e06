"""Simulated face readings with the outburst paper's 13 columns. No mine measured them.

Two hidden quantities drive each row: tectonic damage, which rises near faults, and gas pressure, which
rises with depth. Every column is a noisy reading of those. The grade follows the ratio of the gas energy
and stress that push to the coal strength that resists, with noise of its own, so no model can be perfect.
"""

import numpy as np
import pandas as pd

ROWS = 569
TARGET = "outburst_risk"


def simulate(rows: int = ROWS, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)

    def noise(size: float) -> np.ndarray:
        return np.exp(rng.normal(0, size, rows))

    depth, thickness = rng.uniform(320, 560, rows), np.clip(2.2 * noise(0.35), 0.6, 6)
    distance = np.minimum(rng.exponential(55, rows), 250) * (rng.random(rows) > 0.06)
    damage = np.clip(0.45 * np.exp(-distance / 35) + 0.6 * rng.beta(2.5, 3.5, rows), 0, 1)
    pressure = 0.00115 * depth * (1 + 0.3 * damage) * noise(0.3)  # MPa
    content = 19 * pressure / (1 + pressure) + 0.6  # Langmuir's isotherm, plus free gas
    firmness = 0.72 * np.exp(-1.7 * damage) * noise(0.1)
    stress = 0.025 * depth * (1 + 0.5 * np.exp(-distance / 25))  # MPa

    columns = {
        "coal_type": np.clip(np.round(1 + 4 * damage + rng.normal(0, 0.4, rows)), 1, 5).astype(int),
        "desorption_dp": ((9 + 17 * damage) * noise(0.09)).round(2),
        "firmness_f": (firmness * noise(0.06)).round(2),
        "gas_content_m3_t": (content * noise(0.04)).round(2),
        **{f"k1_hole{k}": (0.42 * pressure**0.7 * (0.5 + damage) * noise(0.2)).round(2) for k in (1, 2, 3)},
        "structure_distance_m": distance.round().astype(int),
        "depth_m": depth.round().astype(int),
        "thickness_m": thickness.round(1),
        **{f"cuttings_hole{k}_kg_m": ((2.3 + 0.034 * stress / firmness) * noise(0.08)).round(1) for k in (1, 2, 3)},
    }
    hazard = (content / 7.5) ** 2.2 * (stress / 13) ** 0.4 * (thickness / 2.2) ** 0.25 * (0.36 / firmness) ** 0.7
    grade = np.digitize(hazard * noise(0.1), [0.62, 1.17])
    return pd.DataFrame({**columns, TARGET: np.array(["0.1", "0.6", "1"])[grade]})
