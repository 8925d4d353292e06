import datetime
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from firedamp import InputError, read_table
from firedamp.tables import columns, dates, delimited, grades, numbers, reader, sources
from firedamp.tables.reader import Cells, TableFile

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


@pytest.mark.parametrize(("label", "encoding"), [("\u2162", "utf-8"), ("\u2162", "gbk"), ("Flöz Süd", "cp1252")])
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
        (CLEAN.replace("2.15", "2,15"), "Line 3 has 4 cells"),
        (CLEAN.replace("None", '"None', 1), "line 2.*quotation"),
        ('a,b\n"1,234",1\n"2,345",2\n', "Row 2.*1.234 or 1234.*--decimal"),
        ("a,b\n0.7 MPa,1\n650 kPa,2\n", "mixes the units"),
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
    monkeypatch.setattr(sources, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read_table(saved(CLEAN))


def test_chunks_lose_no_row(saved, monkeypatch):
    monkeypatch.setattr(reader, "_CELLS_PER_CHUNK", 1)
    chunks = list(TableFile(saved("a,b\n" + "".join(f"{k},{k}.5\n" for k in range(2500)) + "Mean,3\n")).chunks())
    assert len(chunks) == 3
    assert np.concatenate([chunk.readings("a").values for chunk in chunks]).tolist() == list(range(2500))
    assert chunks[-1].skipped == [2502]


def test_stray_words_never_make_a_column_text(saved):
    table = read_table(saved("a,b\n1,x\nbroken,y\n2.5,x\nn/a,\n3,Y\n"))
    np.testing.assert_array_equal(table["a"], [1, np.nan, 2.5, np.nan, 3])
    assert table["b"].nunique() == 2


@given(st.floats(-1e9, 1e9), st.sampled_from(["{:.4f}", "{:,.2f}", "{:+.4e}"]), st.booleans())
def test_numbers_read_back_in_either_convention(value, pattern, continental):
    written = pattern.format(value)
    cell = written.translate(str.maketrans(".,", ",.")) if continental else written
    assert numbers.parse(cell).value == float(written.replace(",", ""))


@pytest.mark.parametrize("cell", ["1#", "3-5", "1.2.3", "10\u00b3", "1 2", "2024-10-07", "III", "inf", True])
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


def test_columns_match_by_spelling_but_never_across_units():
    assert columns.locate(["Gas (m3/t)", "k1_a"], ["K1 A", "gas"]) == ["gas", "K1 A"]
    with pytest.raises(InputError, match="lacks"):
        columns.locate(["pressure (MPa)"], ["pressure (kPa)"])


def test_day_and_month_are_told_by_the_column_or_not_at_all():
    def ranks(*cells):
        return dates.ranks_in_time(Cells.of(pd.DataFrame({"t": cells})), "t").tolist()

    assert ranks("13/01/2024", "02/03/2024", "03/02/2024") == [1, 3, 2]
    assert ranks("2024年10月7日", "2024-9-30", "1 Oct 2024") == [3, 1, 2]
    with pytest.raises(InputError, match="either way round"):
        ranks("02/03/2024", "03/02/2024")


@pytest.mark.parametrize(
    ("cells", "order", "expected"),
    [
        (["1.0", "0,6", "1", "0.10"], None, (["0.1", "0.6", "1"], True)),
        (["Severe", "None", " severe.", "moderate"], None, (["None", "moderate", "Severe"], True)),
        (["b", "a", "c"], None, (["a", "b", "c"], False)),
        (["b", "a", "c"], ["C", "a", "b"], (["c", "a", "b"], True)),
    ],
)
def test_grades_and_their_order(cells, order, expected):
    assert grades.read(Cells.of(pd.DataFrame({"g": cells * 3})), "g", order) == expected


ODD_LINES = [
    "",
    ",,",
    "Total,9,",
    "depth,gas,grade",
    '7,1.5,"two\nlines"',
    "8, 2.5, x",
    "9,3",
    "Average,2,",
    "5,,",
    "1,2,3,4",
]


@given(
    st.lists(st.tuples(st.integers(0, 2999), st.sampled_from(ODD_LINES)), max_size=3), st.sampled_from(["\n", "\r\n"])
)
def test_reading_in_bulk_changes_nothing(tmp_path_factory, odd_lines, end):
    lines = [f"{k},{k % 7}.5,{'ab'[k % 2]}" for k in range(3000)]
    for place, line in odd_lines:
        lines[place] = line
    path = tmp_path_factory.getbasetemp() / "long.csv"
    path.write_bytes(end.join(["depth,gas,grade", *lines, "Mean,3,", *[",,"] * 900]).encode())

    def read():
        try:
            cells = TableFile(path).read()
        except InputError as error:
            return str(error)
        return cells.frame.to_dict("split"), cells.skipped

    with mock.patch.object(delimited, "_MOST_LINES_PER_BLOCK", 467), mock.patch.object(reader, "_CELLS_PER_CHUNK", 1):
        in_bulk = read()
        with mock.patch.object(delimited, "_in_bulk", return_value=None):
            assert in_bulk == read()
