"""The two demonstrations: their tables, and the options that they run with."""

from importlib import resources
from pathlib import Path
from typing import Any

from firedamp._files import replacing
from firedamp.demo import simulator
from firedamp.errors import InputError
from firedamp.study.options import Options
from firedamp.tables.reader import TableFile

CREDITS = {
    "outburst": "SIMULATED data: 569 made-up rows with the outburst paper's columns. Scores are not field accuracy.",
    "emission": (
        "The 18 rows of Table 1 in “Research on Gas Emission Prediction and Risk Identification of Yuqia Coal Mine "
        "in Qinghai Province from the Perspective of Information Fusion”. They are a fixture, not field evidence."
    ),
}
_INDICATORS = {
    "k1": [f"k1_hole{k}" for k in (1, 2, 3)],
    "cuttings_kg_m": [f"cuttings_hole{k}_kg_m" for k in (1, 2, 3)],
}


def _bundled(name: str) -> str:
    return resources.files(__package__).joinpath("files", name).read_text(encoding="utf-8")


def _place(path: Path, content: str) -> Path:
    if not path.exists():
        with replacing(path) as (draft,):
            draft.write_text(content, encoding="utf-8")
    elif path.read_text(encoding="utf-8", errors="replace") != content:
        raise InputError(f"{path} is not the demo's own file, so it is left alone. Choose another --out.")
    return path


def prepare_demo(name: str, out: Path, **settings: Any) -> Options:
    """Write the demo's inputs into ``out``, where they serve as examples."""
    if name == "emission":
        table = _place(out / "emission.csv", _bundled("emission.csv"))
        return Options(TableFile(table), "emission_m3_t", classifies=False, **settings)
    table = _place(out / "outburst-simulated.csv", simulator.simulate().to_csv(index=False, lineterminator="\n"))
    limits = _place(out / "limits.toml", _bundled("limits.toml"))
    return Options(
        TableFile(table),
        simulator.TARGET,
        classifies=True,
        limits=limits,
        indicators=_INDICATORS,
        simulated=True,
        **settings,
    )
