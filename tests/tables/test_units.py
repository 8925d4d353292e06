import pytest

from firedamp import InputError
from firedamp.tables import names, units


@pytest.mark.parametrize(
    ("source", "target", "factor"),
    [
        ("kPa", "Pa", 1000),
        ("MPA", "千帕", 1000),
        ("mmH₂O", "Pa", 9.80665),
        ("mm H2O", "Pa", 9.80665),
        ("kgf/cm2", "MPa", 0.0980665),
        ("bar", "MPa", 0.1),
        ("ppm", "%", 1e-4),
        ("mL/g", "m³/t", 1),
        ("m3·t-1", "立方米/吨", 1),
        ("m³/Mg", "m3/t daf", 1),
        ("mL·(g·min1/2)-1", "mL/(g·min^0.5)", 1),
        ("mL/g", "mL/(g·min^0.5)", 1),
        ("m³/s", "m3/min", 60),
        ("cm3/(g·min1/2)", "mL/(g·min^0.5)", 1),
        ("mL/g.min^(1/2)", "mL/(g·min^0.5)", 1),
        ("mL·g⁻¹·min^-0.5", "mL/(g √min)", 1),
    ],
)
def test_conversion(source, target, factor):
    assert units.convert(1.0, source, target) == pytest.approx(factor)


@pytest.mark.parametrize(("source", "target"), [("m", "Pa"), ("L/m", "kg/m"), ("%", "m3/t"), ("x10 Pa", "Pa")])
def test_what_cannot_be_converted_is_refused(source, target):
    with pytest.raises(InputError, match="cannot be converted"):
        units.convert(1.0, source, target)


def test_pint_knows_every_listed_unit():
    assert all(units._registry().Unit(name) is not None for name in units._SPELLINGS.values())


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        *((name, "kPa") for name in ("p (kPa)", "p\uff08kPa\uff09", "p [kPa]", "p/kPa", "p, kPa", "p in kPa", "p_kPa")),
        ("p (max, kPa)", "kPa"),
        ("瓦斯含量/(m3·t-1)", "m3·t-1"),
        ("K1 (mL/(g·min^0.5))", "mL/(g·min^0.5)"),
        ("gas_content_m3_t", "m3/t"),
        ("CH4%", "%"),
        *((name, "") for name in ("dh2", "H2S", "firmness_f", "K1 (left)", "hole_l", "f (-)")),
    ],
)
def test_the_unit_in_a_name(name, unit):
    assert names.heading(name).unit == unit
