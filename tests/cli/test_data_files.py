from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vsderive.errors import InputError

X, Y = [1.5, 2.25, 3.0, 1200.5], [-10.0, 20.5, 0.125, 40.0]
CLEAN = "x,y\n1.5,-10\n2.25,20.5\n3,0.125\n1200.5,40\n"
GERMAN = "x;y\n1,5;-10\n2,25;20,5\n3;0,125\n1200,5;40\n"
BODY = CLEAN.removeprefix("x,y\n")

SAME_TABLE = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "aligned": "  x      y\n 1.5   -10\n2.25  20.5\n   3\t0.125\n1200.5   40 \n",
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas and spaces": GERMAN.replace(";", "  "),
    "quoted decimal commas": 'x,y\n"1,5",-10\n"2,25","20,5"\n3,"0,125"\n"1.200,5",40\n',
    "thousands": CLEAN.replace("1200.5", '"1,200.5"').replace("-", "−"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows title": ("Größe, in µm; März\r\n\r\n" + GERMAN).encode("cp1252"),
    "export details": "Exported,2024-01-01\nRows,4\n" + CLEAN,
    "padded title": "Table 1,\n,\n" + CLEAN + ",\n",
    "empty rows": CLEAN.replace("\n", "\n\n"),
    "capitals": CLEAN.replace("x,y", " X , Y "),
    "units and totals": "x,y\n(m),[kg]\n" + BODY + "Total,50.625\n",
    "numpy": "# made by a script\n# x y\n" + BODY.replace(",", " ") + "# the end\n",
    "R": '"x" "y"\n"1" 1.5 -10\n"2" 2.25 20.5\n"3" 3 0.125\n"4" 1200.5 40\n',
    "R subset": '"x" "y"\n"1" 1.5 -10\n"5" 2.25 20.5\n"7" 3 0.125\n"9" 1200.5 40\n',
    "semicolons in a text column": "note,x,y\n" + "".join(f"a;b,{line}\n" for line in BODY.split()),
    "commas in a text column": "note;x;y\n" + "".join(f"a, b;{line}\n" for line in GERMAN.split()[1:]),
    "commented header": "#" + CLEAN,
    "trailing separators": "x,y\n" + BODY.replace("\n", ",\n"),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_clean_table(read, form):
    data = read(SAME_TABLE[form])
    assert (data.X.iloc[:, 0].tolist(), data.y.tolist(), data.dropped) == (X, Y, 0)


@pytest.mark.parametrize("content", [CLEAN, BODY, "A title\n" + BODY, GERMAN.removeprefix("x;y\n"), "Rows,4\n" + CLEAN])
def test_columns_by_position(read, content):
    data = read(content, "1", "2")
    assert (data.X.iloc[:, 0].tolist(), data.y.tolist()) == (X, Y)


def test_names_that_are_numbers(read):
    assert read("country,2019,2020\nA,1,2\nB,3,4\n", "2019", "2020").y.tolist() == [2, 4]


@pytest.mark.parametrize("content", ["body mass\n1.5\n2\n3.25\n", "body mass\n1,5\n2\n3,25\n", "1.5\n2\n3.25"])
def test_one_column(read, content):
    assert read(content, "1", None).X.iloc[:, 0].tolist() == [1.5, 2, 3.25]


def test_workbooks_and_parquet(read, tmp_path):
    days = [date(2024, 1, day) for day in (1, 2, 3, 5)]
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["this file"]}).to_excel(book, sheet_name="cover")
        pd.DataFrame({"x": X, "y": Y, "day": days}).to_excel(book, sheet_name="data", startrow=2, startcol=1)
    pl.DataFrame({"x": [*X, None], "y": [*Y, 1.0], "day": [*days, None]}).write_parquet(tmp_path / "data.parquet")
    for name in ("book.xlsx", "data.parquet"):
        content = (tmp_path / name).read_bytes()
        assert (read(content).X["x"].tolist(), read(content).y.tolist()) == (X, Y)
        assert read(content, "day").X["day"].tolist() == [(day - date(1970, 1, 1)).days for day in days]
        with pytest.raises(InputError):
            read(content[:200])


def test_a_formula_error_in_a_workbook_is_no_number(read, tmp_path):
    def book(cell):
        pd.DataFrame({"x": X, "y": [1, cell, 2, 3]}).to_excel(tmp_path / "book.xlsx", index=False)
        return (tmp_path / "book.xlsx").read_bytes()

    assert read(book("#N/A")).dropped == 1
    with pytest.raises(InputError, match="row 3, column 'y': '#DIV/0!' is not a number"):
        read(book("#DIV/0!"))


def test_missing_values_are_dropped_and_counted(read, capsys):
    data = read(CLEAN + "5,\nNA,1\n6,n/a\n")
    assert (data.y.tolist(), data.dropped) == (Y, 3)
    assert "dropped 3 of 7 rows with missing values (rows 6, 7, 8)" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\n" + CLEAN.replace("20.5", "abc"), "row 5, column 'y': 'abc' is not a number"),
        (CLEAN.replace("1.5,-10", "abc,def"), "row 2, column 'x'"),
        (CLEAN.replace("20.5", "2_0"), "row 3, column 'y'"),
        (CLEAN.replace("20.5", "1e999"), "row 3, column 'y': '1e999' is not a finite"),
        (CLEAN.replace("20.5", "20,5"), "row 3 has 3 cells"),
        (GERMAN.replace(";", ","), "row 2 has 3 cells"),
        (GERMAN.replace("2,25", "2.25"), "row 3, column 'x': '2.25' does not have the decimal mark"),
        ("x\ty\n1,200\t1\n3,400\t2\n", "--decimal"),
        ("x y z\n1 2 3\n4 5\n6 7 8\n9 1 2\n", "row 3 has 2 cells"),
        (CLEAN.replace("20.5", '"20.5'), "row 3 cannot be read"),
        (CLEAN.replace("x,y", "time,accel"), "no column 'x'. The columns are: 1 'time', 2 'accel'"),
        ("x,y,y\n1,2,3\n4,5,6\n", "columns 2 and 3"),
        ("x,y\n01/02/2024,1\n01/03/2024,2\n", "--date-format"),
        ("x,y\n2024-02-28,1\n2024-02-30,2\n", "row 3, column 'x'"),
        ("x,y\n15/01/68,1\n15/01/69,2\n", "row 2, column 'x': '15/01/68' could be in either century"),
        ("x,y\n", "no rows"),
        ("", "empty"),
    ],
)
def test_a_bad_file_is_an_error_that_names_the_place(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d %b %Y", "%B %d, %Y", "%d-%b-%y"],
)
@pytest.mark.parametrize("time", ["", " %H:%M"])
def test_dates(read, spelling, time):
    moments = [datetime(2024, 5, 3, 6), datetime(2024, 5, 20, 12), datetime(2024, 6, 1, 18)]
    data = read("x;y\n" + "".join(f"{moment:{spelling}{time}};1\n" for moment in moments))
    written = data.calendars["x"].write(data.X["x"].to_numpy())
    assert written == [(moment if time else moment.date()).isoformat() for moment in moments]


def test_time_zones_become_utc(read):
    data = read("x,y\n2024-03-31T01:00:00+01:00,1\n2024-03-31T03:00:00+02:00,2\n")
    assert data.calendars["x"].write(data.X["x"].to_numpy()) == ["2024-03-31T00:00:00Z", "2024-03-31T01:00:00Z"]


def test_options_settle_what_is_ambiguous(read):
    assert read("x\ty\n1,200\t1\n3,400\t2\n", decimal=",").X["x"].tolist() == [1.2, 3.4]
    assert read("x\ty\n1,200\t1\n3,400\t2\n", decimal=".").X["x"].tolist() == [1200, 3400]
    assert np.diff(read("x,y\n01/02/2024,1\n01/03/2024,2\n", date_format="%d/%m/%Y").X["x"]) == [29]
    assert read("x;y\n1,5;1\n3,400;2\n").X["x"].tolist() == [1.5, 3.4]
    assert read("1,2\n3,4\n5,6\n", "1", "2", header=1).y.tolist() == [4, 6]


def test_labels(read):
    assert read("x,y\n1,1\n2,1.0\n3,0\n", labels=True).y.tolist() == [1, 1, 0]
    assert read("x,y\n1,None\n2, a\u00a0b\n3,a b \n4,\n", labels=True).y.tolist() == ["None", "a b", "a b"]


@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), min_size=1, max_size=8),
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", "."), (" ", ".")]),
)
def test_numbers_come_back_exactly(read, rows, marks):
    separator, decimal = marks
    lines = [separator.join(map(repr, row)).replace(".", decimal) for row in rows]
    data = read("\n".join([f"x{separator}y", *lines]))
    assert list(zip(data.X["x"], data.y, strict=True)) == rows


@settings(max_examples=150)
@given(st.text('xy12,;.\t "#-/:\n', max_size=40) | st.binary(max_size=20), st.sampled_from([("x", "y"), ("1", None)]))
def test_any_file_gives_a_table_or_our_own_error(read, content, columns):
    try:
        assert np.isfinite(read(content, *columns).X).all(axis=None)
    except InputError as error:
        assert "data.csv" in str(error)
