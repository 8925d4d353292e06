import datetime
import zipfile
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from firedamp import InputError, read_table
from firedamp.tables import columns, dates, delimited, formats, numbers
from firedamp.tables.body import Body
from firedamp.tables.cells import Cells
from firedamp.tables.reader import TableFile

CLEAN = "depth,gas,grade\n408,1.92,None\n1411,2.15,Severe\n420,0.5,None\n"
EXPECTED = {"depth": [408, 1411, 420], "gas": [1.92, 2.15, 0.5], "grade": ["None", "Severe", "None"]}
ROWS = [["depth", "gas", "grade"], *map(list, zip(*EXPECTED.values(), strict=True))]


@pytest.fixture
def saved(tmp_path):
    def save(content, encoding="utf-8"):
        (tmp_path / "table").write_bytes(content.encode(encoding))
        return tmp_path / "table"

    return save


@pytest.fixture
def workbook(tmp_path):
    def save(merges=(), **sheets):
        with xlsxwriter.Workbook(tmp_path / "misnamed.xls") as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for span in merges:
                    sheet.merge_range(span, "")
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
        return tmp_path / "misnamed.xls"

    return save


SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED_AS = {
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1411", "1.411"),
    "thousands commas": CLEAN.replace("1411", '"1,411"'),
    "excel's hint": "sep=;\n" + SEMICOLONS,
    "old line ends and a mark": "\ufeff" + CLEAN.replace("\n", "\r"),
    "padding": CLEAN.replace(",", " , ").replace("\n", " ,,\r\n"),
    "title and blanks": "Face 3, October\n\nPrinted:,2024\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "dashes for units": CLEAN.replace("408", "-,-,-\n408"),
    "repeated header": CLEAN.replace("420", "depth,gas,grade\n420"),
    "footers": CLEAN + "Total,4.57,\nAverage,1.52,\nNote: checked on the night shift\n",
    "typing": CLEAN.replace("0.5,None", "<0.5, NONE ").replace("408", "\uff14\uff10\uff18").replace("1411", "1411 m"),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_as_people_save_it_reads_as_a_clean_one(saved, content):
    assert read_table(saved(content)).to_dict("list") == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_chinese_headers_are_readable(saved, encoding):
    names = ["煤层深度", "瓦斯含量", "危险等级"]
    assert list(read_table(saved(CLEAN.replace("depth,gas,grade", ",".join(names)), encoding))) == names


@pytest.mark.parametrize(("label", "encoding"), [("\u2162", "utf-8"), ("\u2162", "gbk")])
def test_one_unusual_label_does_not_mislead_the_reader(saved, label, encoding):
    content = "site\ttype\tgas\n" + f"1#\t{label}\t9.65\n2#\tIV\t10.17\n" * 12
    assert read_table(saved(content, encoding))["type"][0] == label


def test_workbooks_and_parquet_read_the_same(workbook, tmp_path):
    assert read_table(workbook(cover=[["Mine report"]], data=[["A title"], [], *ROWS])).to_dict("list") == EXPECTED
    assert read_table(workbook(pasted=[[line] for line in CLEAN.splitlines()])).to_dict("list") == EXPECTED
    pd.DataFrame(EXPECTED, index=[7, 3, 9]).to_parquet(tmp_path / "table.parquet")
    assert read_table(tmp_path / "table.parquet").to_dict("list") == EXPECTED


def test_units_and_merged_headers_label_the_columns(workbook):
    with_units = read_table(workbook(data=[ROWS[0], ["m", "(m3/t)", ""], *ROWS[1:]]))
    assert with_units.to_dict("list") == dict(zip(["depth (m)", "gas (m3/t)", "grade"], EXPECTED.values(), strict=True))
    rows = [["face", "K1"], [None, "hole 1", "hole 2"], ["A", 0.1, 0.2], [None, 0.3, 0.4]]
    merged = read_table(workbook(["A1:A2", "B1:C1", "A3:A4"], data=rows))
    assert merged.to_dict("list") == {"face": ["A", "A"], "K1 hole 1": [0.1, 0.3], "K1 hole 2": [0.2, 0.4]}


def test_another_code_page_has_to_be_named(saved):
    path = saved(CLEAN.replace("gas", "gas (m\u00b3/t)"), "cp1252")
    with pytest.raises(InputError, match="--encoding"):
        read_table(path)
    assert list(read_table(path, encoding="cp1252"))[1] == "gas (m\u00b3/t)"


def test_gbk_is_read_as_unicode_is_however_late_it_shows(saved):
    content = "a,b\n" + "1,0.2\n" * 40_000 + "\u2014\u2014,0.62 mL/(g\u00b7min)\n"
    pd.testing.assert_frame_equal(read_table(saved(content, "gb18030")), read_table(saved(content)))
    assert TableFile(saved(content, "gb18030")).read().encoding == "gb18030"


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("face,CO,H2S,grade\nA,ND,ND,low\nB,12,3,high\nC,15,4,low\n", ["face", "CO", "H2S", "grade"], 3),
        ("face,CO,H2S\nA,smell,wet\nB,12,3\nC,15,4\n", ["face", "CO", "H2S"], 3),
        ("face,gas,k1\nA,pending,0.8\nface,gas,k1\nB,4,0.2\nC,5,0.3\n", ["face", "gas", "k1"], 3),
        ("in,,out,\nq,c,q,c\n4,1,4,5\n4,2,5,6\n4,1,,\n", ["in q", "in c", "out q", "out c"], 3),
        ("face,K1,,\n,1,2,3\nA,0.1,0.2,0.3\nB,0.2,0.2,0.1\n", ["face", "K1 1", "K1 2", "K1 3"], 2),
        ("face,K1,,f\n,a,b,\n,mL/g,mL/g,-\nA,0.1,0.2,0.3\n", ["face", "K1 a (mL/g)", "K1 b (mL/g)", "f"], 1),
        (",m,kPa\nface,d,p\nA,1,2\nB,2,3\n", ["face", "d (m)", "p (kPa)"], 2),
        ("face,f,p,g\n单位,1,P(kPa),无\nA,1,2,3\nB,2,3,4\n", ["face", "f", "p (kPa)", "g"], 2),
        ("face,a,b\nD,-,-\nE,1,2\nF,2,3\n", ["face", "a", "b"], 3),
        ("a,b,c,d\n1,2,3,4\n2,3,4,6\n", ["a", "b", "c", "d"], 2),
        ("depth,K1,S,K1,S\n2,0.1,3,0.2,4\n", ["depth", "K1", "S", "K1 #2", "S #2"], 1),
        ("Mine,East,Shift,Night\nface,d,h,t\nA,1,2,3\nB,2,3,4\n", ["face", "d", "h", "t"], 2),
        ("Gas log of the east face\ndepth gas k1\n410 4.5 0.2\n420 4.6 0.3\n", ["depth", "gas", "k1"], 2),
    ],
)
def test_the_header_is_found_and_no_row_is_taken_for_it(saved, content, names, rows):
    table = read_table(saved(content))
    assert (list(table), len(table)) == (names, rows)


def test_a_sheet_is_read_as_it_shows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        old, sheet = book.add_worksheet("old"), book.add_worksheet("today")
        for number, row in enumerate(ROWS):
            old.write_row(number, 0, row)
        sheet.activate()
        old.hide()
        for number, row in enumerate([["fault", "ch4", "p", "sum"], [True], [1], [0]]):
            sheet.write_row(number, 0, row)
        sheet.write_column(1, 1, [0.013, 0.01234, 0], book.add_format({"num_format": "0.0%"}))
        sheet.write_column(1, 2, [1, 2, 3], book.add_format({"num_format": '0.0" kPa"'}))
        for number, stored in enumerate([0, 2, 2], 1):
            sheet.write_formula(number, 3, "=1+1", value=stored)
    table = read_table(tmp_path / "book.xlsx")
    np.testing.assert_allclose(table.T, [[np.nan, 1, 0], [1.3, 1.234, 0], [1, 2, 3], [np.nan, 2, 2]])
    assert (table.attrs["units"], table.columns[2]) == ({"ch4": "%"}, "p (kPa)")
    assert len(read_table(tmp_path / "book.xlsx", sheet="old")) == 3


def test_an_opendocument_file_is_named_as_such(tmp_path):
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as archive:
        archive.writestr("content.xml", "")
    with pytest.raises(InputError, match="ODS"):
        read_table(tmp_path / "book.ods")


def test_a_small_table_on_another_sheet_is_not_passed_over(workbook):
    with pytest.raises(InputError, match="several sheets"):
        read_table(workbook(east=ROWS, west=ROWS[:2]))


def test_several_sheets_need_a_choice(workbook):
    path = workbook(east=ROWS, west=ROWS[:3])
    with pytest.raises(InputError, match=r"'east', 'west'.*--sheet"):
        read_table(path)
    assert len(read_table(path, sheet="West")) == len(read_table(path, sheet=2)) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("1,2.5\n3,4.5\n", "No header"),
        ("depth\n1\n2\n", "single column"),
        (CLEAN.replace("2.15", "2,15"), "Row 3 has 4 cells"),
        (CLEAN.replace("None", '"None', 1), "Row 2.*quotation"),
        ('a,b\n"1,234",1\n"2,345",2\n', "Row 2.*1.234 or 1234.*--decimal"),
        ("a,b\n0.7 MPa,1\n650 m,2\n", "Row 3.*'m' cannot be converted to 'MPa'"),
        ("a,b\n0.7,1\n0.6,1\n650 kPa,2\n", "Row 4.*far from the numbers that have no unit"),
        ('a,b,c\nA,",1\nB,",2\n', "Row 2.*ditto"),
        ('a,b,c,d\nA,1,2,3\nB,",",2\n', "Row 3.*ditto"),
        ("a  b  c\n1  2  3\n4     6\n7  8  9\n", "Row 3.*spaces do not show"),
        ("7,1.5,x\n" + CLEAN, "Row 1 holds readings"),
        (CLEAN + "\n深度,瓦斯,等级\n500,3,None\n", "Row 6.*another table"),
        (CLEAN + "\ndepth (ft),gas,grade\n500,3,None\n", r"Row 6.*'depth \(ft\)'"),
        (CLEAN + "ft,m3/t,\n500,3,None\n", "Row 5 states other units"),
        (CLEAN + "2024,grade,gas\n500,None,3\n", "Row 5.*part of a header"),
        ("All in kPa\n" + CLEAN, "Row 1 gives a unit, kpa"),
        ("a,b,,a,b\n1,2,,3,4\n", "side by side"),
        ("a,b,,,\n1,2,,,\n1,2,,a,b\n1,2,,3,4\n", "Row 3 starts a second table beside"),
        ("% bumps\n@relation x\n@data\n1,2\n", "ARFF"),
        ("<html><table><tr><td>1", "web page"),
        ("a,,column 2\n1,2,3\n4,5,6\n", "names repeat: 'column 2'"),
        ("PK\x03\x04 and no more", "workbook"),
        ("PAR1 and no more", "Parquet"),
    ],
)
def test_an_unclear_file_gets_its_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(content))


def test_limits_of_size_are_refused(saved, monkeypatch):
    with pytest.raises(InputError, match="more than 2 rows"):
        TableFile(saved(CLEAN)).read(max_rows=2)
    with pytest.raises(InputError, match="2,001 columns"):
        read_table(saved(",".join(["x"] * 2001)))
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read_table(saved(CLEAN))


def test_chunks_lose_no_row(saved, monkeypatch):
    monkeypatch.setattr(delimited, "_MOST_LINES_PER_BLOCK", 1000)
    chunks = list(TableFile(saved("a,b\n" + "".join(f"{k},{k}.5\n" for k in range(2500)) + "Mean,3\n")).chunks())
    assert len(chunks) == 3
    assert np.concatenate([chunk.without_asides().readings("a").values for chunk in chunks]).tolist() == [*range(2500)]
    assert chunks[-1].frame.index[chunks[-1].aside].tolist() == [2502]


def test_stray_words_never_make_a_column_text(saved):
    table = read_table(saved("a,b\n1,x\nbroken,y\n2.5,x\nn/a,\n3,Y\n"))
    np.testing.assert_array_equal(table["a"], [1, np.nan, 2.5, np.nan, 3])
    assert table["b"].nunique() == 2


@given(st.floats(-1e9, 1e9), st.sampled_from(["{:.4f}", "{:,.2f}", "{:+.4e}"]), st.booleans())
def test_numbers_read_back_in_either_convention(value, pattern, continental):
    written = pattern.format(value)
    cell = written.translate(str.maketrans(".,", ",.")) if continental else written
    assert numbers.parse(cell).value == float(written.replace(",", ""))


@pytest.mark.parametrize(
    "cell", ["1#", "3-5", "1.2.3", "10\u00b3", "1 2", "2024-10-07", "III", "inf", True, "4.5 m3/t-9.5", "2 holes"]
)
def test_what_is_no_number_is_not_read_as_one(cell):
    assert numbers.parse(cell) is None


def test_row_numbers_dates_and_identifiers_are_left_out():
    rng = np.random.default_rng(0)
    days = [datetime.date(2024, 10, day) for day in range(1, 21)]
    table = {
        "n": rng.permutation(20) + 1,
        "face id": rng.integers(100, 104, 20),
        "site": [f"{k}#" for k in range(20)],
        **{
            f"when {k}": [day.strftime(spelling) for day in days]
            for k, spelling in enumerate(["%d.%m.%Y", "%b %d, %Y", "%Y%m%d"])
        },
        "same": [3] * 20,
        "NO": rng.integers(0, 5, 20),
        "type": ["\u2162", "III", "iv", "IV "] * 5,
    }
    features, left_out = columns.choose(Cells.of(pd.DataFrame(table)), {})
    assert [(column.name, column.keys) for column in features] == [("NO", None), ("type", ["iii", "iv"])]
    assert list(left_out.values()) == ["row number", "identifier", "identifier", "dates", "dates", "dates", "constant"]


def test_columns_match_by_spelling_and_across_units():
    assert columns.locate(["Gas (m3/t)", "k1_a"], ["K1 A", "gas"]) == ["gas", "K1 A"]
    assert columns.locate(["pressure (MPa)"], ["pressure/kPa"]) == ["pressure/kPa"]
    with pytest.raises(InputError, match="lacks"):
        columns.locate(["K1 (left)"], ["K1 (right)"])


def test_day_and_month_are_told_by_the_column_or_not_at_all():
    def ranks(*cells):
        return dates.ranks_in_time(Cells.of(pd.DataFrame({"t": cells})), "t").tolist()

    assert ranks("13/01/2024", "02/03/2024", "03/02/2024") == [1, 3, 2]
    assert ranks("2024年10月7日", "2024-9-30", "1 Oct 2024") == [3, 1, 2]
    with pytest.raises(InputError, match="either way round"):
        ranks("02/03/2024", "03/02/2024")


ODD_LINES = [
    "",
    ",,",
    "Total,9,",
    "depth,gas,grade",
    '7,1.5,"two\nlines"',
    "8, 2.5, x",
    "9,3",
    "gas,depth,grade",
    "5,,",
    "1,2,3,4",
]


@given(
    st.lists(st.tuples(st.integers(3, 999), st.sampled_from(ODD_LINES)), max_size=3), st.sampled_from(["\n", "\r\n"])
)
def test_neither_blocks_nor_the_quick_test_of_plain_rows_changes_anything(tmp_path_factory, odd_lines, end):
    lines = [f"{k},{k % 7}.5,{'ab'[k % 2]}" for k in range(1000)]
    for place, line in odd_lines:
        lines[place] = line
    path = tmp_path_factory.getbasetemp() / "long.csv"
    path.write_bytes(end.join(["depth,gas,grade", *lines, "Mean,3,", *[",,"] * 500]).encode())

    def read():
        try:
            cells = TableFile(path).read()
        except InputError as error:
            return str(error)
        return cells.frame.to_dict("split"), cells.aside.tolist()

    with mock.patch.object(delimited, "_MOST_LINES_PER_BLOCK", 467):
        in_blocks = read()
    with mock.patch.object(Body, "_suspects", lambda _, block: np.ones(len(block.frame), bool)):
        assert in_blocks == read()
