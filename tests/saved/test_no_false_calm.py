"""One dangerous reading, planted in many layouts of a simulated table, is never cleared or lost."""

import csv
import functools

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

import firedamp

load = functools.cache(firedamp.load)
CALM = "no alarm raised"
USUAL = {"gas": 4.5, "K1": 0.21, "dh2": 90, "CH4": 0.4, "f": 0.8, "fault": 60}
NAMES = ["face", *USUAL]
LIMITS = """
preset = "china-2019"
structural_zone = { column = "fault", within = 10 }
columns = { gas_content = "gas", k1 = "K1", delta_h2 = "dh2", ch4 = "CH4" }
limits.ch4 = { limit = 1.0, unit = "%" }
"""
DANGERS = [
    *({"gas": cell} for cell in (9.5, "9.5 mL/g", "4.5 m3/t-9.5 m3/t", ">7", "4.5(9.5)", "#VALUE!")),
    *({"K1": cell} for cell in (0.82, "0.3/0.8", "0.3~0.6", "0.3 喷孔", '"', "同上", "")),
    *({"dh2": cell} for cell in (240, "0.35 kPa", "25mmH2O", "0.35", "90 and rising")),
    *({"CH4": cell} for cell in ("1.30%", "13000 ppm")),
    *({"gas": 7.2, "fault": cell} for cell in ("<20", 5, "", "5-30", "800 cm")),
    {"fault": "冒顶"},
    dict.fromkeys(USUAL, "喷孔"),
    dict(zip(USUAL, ["smell", "hiss", "wet", "dust", "soft", "crack"], strict=True)),
    dict(zip(USUAL, ["9.1/9.6", "0.6/0.8", "210/240", "0.4/0.5", "0.2/0.3", "/"], strict=True)),
]
TITLES = [[], [["Faces on 7 October"], []], [["Printed:", 2024], ["# Source: east wing"]]]
FOOTERS = [[], [["Total", 13.5]], [[], ["Note: checked on the night shift"]], [["Average", 4.5, 0.2]]]


def faces(rows=120):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.uniform([3, 0.1, 0, 0, 0.2, 0], [10, 0.9, 400, 1.2, 0.9, 200], (rows, 6)), columns=[*USUAL]
    )
    return table.round(2).assign(grade=np.where(table["f"] < 0.45, "severe", "none"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, command):
    folder = tmp_path_factory.mktemp("faces")
    faces().to_csv(folder / "faces.csv", index=False)
    (folder / "limits.toml").write_text(LIMITS)
    options = ["--limits", folder / "limits.toml", "--model", "kernel", "--no-report", "--out", folder]
    assert command("classify", folder / "faces.csv", "--target", "grade", *options).code == 0
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return load(folder)


def save(rows, path, form):
    if form == "xlsx":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    elif form == "typed":  # by hand, with no quoting
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows), "utf-8")
    else:
        with path.open("w", encoding="gb18030" if form == "gbk" else "utf-8", newline="") as file:
            csv.writer(file, delimiter="," if form == "gbk" else form).writerows(rows)
    return path


@st.composite
def layouts(draw, planted):
    """The rows of a sheet, the numbers of its faces' rows, and that of the planted one."""
    rows, numbers = list(draw(st.sampled_from(TITLES))), []
    tables = [draw(st.integers(1, 4)) for _ in range(draw(st.integers(1, 3)))]
    chosen, margin = draw(st.integers(0, sum(tables) - 1)), [""] * draw(st.integers(0, 1))
    units = draw(st.sampled_from([None, {"gas": "m3/t", "dh2": "Pa", "CH4": "%", "fault": "m"}]))
    for count in tables:
        order = draw(st.just(NAMES) | st.permutations(NAMES))
        rows += [[]] * draw(st.integers(0, 1)) + [margin + order]
        rows += [margin + [units.get(name, "") for name in order]] if units else []
        for _ in range(count):
            face = USUAL | {"face": draw(st.sampled_from(["B7", "#3 east", "12", "一号面"]))}
            face |= planted if len(numbers) == chosen else {}
            rows.append(margin + [face[name] for name in order])
            numbers.append(len(rows))
    return rows + [margin + row for row in draw(st.sampled_from(FOOTERS))], numbers, numbers[chosen]


FORMS = st.sampled_from([",", ";", "\t", "gbk", "typed", "xlsx"])


@settings(max_examples=400)
@given(st.sampled_from(DANGERS).flatmap(layouts), FORMS)
def test_a_planted_danger_is_never_calm_and_no_face_is_lost(folder, layout, form):
    rows, numbers, planted = layout
    try:
        verdicts = load(folder).assess(save(rows, folder / "planted", form))["verdict"]
    except firedamp.InputError as error:
        refusal = str(error)
    else:
        assert set(numbers) <= set(verdicts.index)
        assert verdicts[planted] != CALM
        assert set(verdicts.index[verdicts == CALM]) == set(numbers) - {planted}
        return
    assert f"Row {planted}" in refusal


@settings(max_examples=150)
@given(layouts({}), FORMS)
def test_the_same_layouts_with_no_danger_are_answered(folder, layout, form):
    rows, numbers, _ = layout
    verdicts = load(folder).assess(save(rows, folder / "calm", form))["verdict"]
    assert verdicts.index[verdicts == CALM].tolist() == numbers
    assert "alarm" not in verdicts.tolist()


@pytest.mark.parametrize(
    ("changed", "verdict"),
    [
        ({"dh2": "0.09 kPa", "CH4": "4000 ppm", "gas": "4.5 mL/g", "K1": "<0.3"}, CALM),
        ({"dh2": "0.35 kPa"}, "alarm"),
        ({"dh2": None, "dh2 (mmH2O)": 25}, "alarm"),
        ({"dh2": None, "DH2/kPa": 0.09}, CALM),
        ({"K1 #2": 0.82}, "alarm"),
        ({"k1": 0.82}, "alarm"),
        ({"K1.1": 0.21}, CALM),
        ({"K1-2": 0.9}, "not assessed"),
        ({"K1复测": 0.3, "gas flow (m3/min)": 20}, CALM),
        ({"Unnamed: 7": "0.9↑"}, "not assessed"),
        ({"备注": "有喷孔现象"}, "not assessed"),
        ({"备注": "无喷孔、顶钻", "fault": ">100"}, CALM),
        ({"备注": "无顶钻\uff0c有喷孔"}, "not assessed"),
        ({"是否喷孔": "是"}, "not assessed"),
        ({"是否喷孔": "否", "remarks": "blowout: none", "K1临界值": 0.5}, CALM),
        ({"K1": None, "K1(最大值)": 0.21}, CALM),
        ({"F": 0.2}, "not assessed"),
        ({"f": "<0.8"}, "not assessed"),
        ({"f": "0.8 mm"}, "not assessed"),
    ],
)
def test_units_and_repeats(model, changed, verdict):
    row = {name: cell for name, cell in (USUAL | changed).items() if cell is not None}
    assert model.assess(row)["verdict"].tolist() == [verdict]


@pytest.mark.parametrize("changed", [{"dh2": "3 m"}, {"dh2": None, "dh2 (kg)": 3}, {"dh2": None, "dh2 (psf)": 90}])
def test_a_unit_that_cannot_be_converted_is_refused(model, changed):
    with pytest.raises(firedamp.InputError, match="cannot be converted to 'Pa'"):
        model.assess({name: cell for name, cell in (USUAL | changed).items() if cell is not None})


def test_a_bare_number_among_cells_in_another_unit_is_in_doubt(model):
    assert model.assess(pd.DataFrame([USUAL | {"dh2": cell} for cell in ("12 mmH2O", 25, 90)]))["verdict"].tolist() == [
        CALM,
        "not assessed",
        CALM,
    ]


@pytest.mark.parametrize("cell", ["mmH2O", "K1"])
def test_a_header_among_a_frames_rows_is_refused(model, cell):
    with pytest.raises(firedamp.InputError, match="part of a header"):
        model.assess(pd.DataFrame([USUAL | {"dh2": cell}, USUAL]))


def test_codes_for_a_missing_reading_are_not_learned(study):
    table = faces()
    table.loc[:9, "f"], table.loc[10, "fault"] = -999, 9999
    assert study("classify", table, "grade")["data"]["stray_cells"] == {"f": 10, "fault": 1}


def test_a_reading_under_no_name_is_not_passed_over(model, folder):
    rows = [["gas", "K1", "", "dh2", "CH4", "f", "fault"], [4.5, 0.21, 0.82, 90, 0.4, 0.8, 60]]
    assert model.assess(save(rows, folder / "merged", ","))["reason"].tolist() == ["column 3 has a reading but no name"]


def test_a_unit_survives_read_table(model, folder):
    table = firedamp.read_table(save([USUAL, (USUAL | {"dh2": "0.35 kPa"}).values()], folder / "unit", ","))
    assert model.assess(table)["verdict"].tolist() == ["alarm"]


def test_the_summary_counts_verdicts_and_names_the_encoding(command, folder):
    rows = [NAMES, ["一号", *USUAL.values()], ["二号", 9, *list(USUAL.values())[1:]], ["合计", 13.5]]
    ran = command("predict", folder, save(rows, folder / "today", "gbk"))
    assert "Verdicts: 1 alarm, 1 not assessed, 1 no alarm raised." in ran.err
    assert "read as gb18030" in ran.err
    assert ran.table["reason"][2] == "the row looks like a title, a total or a note"
