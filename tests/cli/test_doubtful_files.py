"""Files that can be misread: each gives the right table, or an error that names the option which settles it."""

import gzip
import sys
import tracemalloc
from datetime import date, datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vsderive.cli.data.dialect import Dialect
from vsderive.cli.data.table import read_points, read_table
from vsderive.errors import InputError

X = [1310, 2950, 4005, 8120, 12470, 15660, 31200, 44090]
Y = [4.5, 11.25, 7.0, 2.5, 9.75, 3.0, 8.5, 6.0]
NAMED = [f"town {index},{x},{y}" for index, (x, y) in enumerate(zip(X, Y, strict=True))]


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def written(form, header="x,y"):
    return lines(header, *(form.format(x=x, y=y, i=i + 1) for i, (x, y) in enumerate(zip(X, Y, strict=True))))


def summary(caption, statistic, rows=slice(None)):
    return f"{caption},{statistic(X[rows]):.1f},{statistic(Y[rows]):.2f}"


def pairs(table):
    return table.X.iloc[:, 0].tolist(), table.y.tolist()


def days(table):
    return table.calendars["x"].write(table.X["x"].to_numpy())


SAME_TABLE = {
    "currency": written('"${x:,}",{y} €'),
    "percent": written("{x},{y}%"),
    "a dash for a missing value": written("{x},{y}") + "5,-\n6,–\n",
    "R's row names": written('"{i}",{x},{y}', '"x","y"'),
    "R's row names without quotes": written("{i},{x},{y}"),
    "names with a comment sign": written("# {i},{x},{y}", "id,x,y"),
    "a comment among the rows": lines("x,y", "# 1,2", *written("{x},{y}").split()[1:]),
    "a total and a source": lines("name,x,y", *NAMED, summary("Total", sum), "", "Source: a census"),
    "a source under the numbers": written("{x},{y}") + "\nSource: a census\n",
    "statistics": lines(
        "name,x,y",
        *NAMED,
        summary("Mean", np.mean),
        summary("Std. dev.", lambda values: np.std(values, ddof=1)),
        summary("Max", max),
        summary("N", len),
    ),
    "subtotals": lines(
        "name,x,y",
        *NAMED[:3],
        summary("East total", sum, slice(3)),
        *NAMED[3:],
        summary("Total for the west", sum, slice(3, None)),
        summary("Grand Total", sum),
    ),
    "towns that sound like statistics": lines("name,x,y", *NAMED).replace("town 7", "SD").replace("town 3", "Max"),
    "gzip": gzip.compress(written("{x},{y}").encode()),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_clean_table(read, form):
    assert pairs(read(SAME_TABLE[form])) == (X, Y)


WHOLE = [int(y) for y in Y]
DOTTED = lines("x;y", *(f"{x:,};{y}".replace(",", ".") for x, y in zip(X, WHOLE, strict=True)))


@pytest.mark.parametrize(
    ("content", "message", "option", "y"),
    [
        (DOTTED, "row 2, column 'x'.*--decimal", {"decimal": ","}, WHOLE),
        (DOTTED.replace(";", "\t"), "--decimal", {"decimal": ","}, WHOLE),
        (DOTTED.replace(".", ","), "--decimal", {"decimal": "."}, WHOLE),
        (lines("name,x,y", *NAMED, summary("Summe", sum)), "row 10 holds the totals.*--rows", {"rows": "2-9"}, Y),
        (lines("name,x,y", *NAMED[:2], "Total,1,2", *NAMED[2:]), "row 4 is marked 'Total'", {"rows": "2-3,5-"}, Y),
        (lines("name,x,y", *NAMED, summary("Mean", np.mean), "SD,1,2"), "row 11 is marked", {"rows": "1-9"}, Y),
        (written("{x},{y}") + "7,refused\n8,-99.0\n", "--missing", {"missing": ["Refused", "-99"]}, Y),
        (written("{x},{y},東京", "x,y,場所").encode("euc_jp") + b"\x81", "--encoding", {"encoding": "latin-1"}, Y),
    ],
)
def test_an_option_settles_what_the_error_asks(read, content, message, option, y):
    with pytest.raises(InputError, match=message):
        read(content)
    assert pairs(read(content, **option)) == (X, y)


@pytest.mark.parametrize("header", ["0,1", "2019,2020", "1,2"])
def test_numbered_columns_are_not_fitted(read, header):
    content = written("{x}.0,{y}", header)
    with pytest.raises(InputError, match="give --header 1 or --header 0"):
        read(content, "1", "2")
    assert pairs(read(content, *header.split(","), header=1)) == (X, Y)


def test_points_for_data_with_decimal_commas(read, tmp_path):
    (points := tmp_path / "points.txt").write_text("1.000\n2.000\n")
    with pytest.raises(InputError, match="--decimal"):
        read_points(points, Dialect(), ["x"], read("x;y\n1,5;1\n2500;2\n"))
    assert read_points(points, Dialect(), ["x"], read("x,y\n1.5,1\n2500,2\n"))["x"].tolist() == [1, 2]


def test_a_sector_that_happens_to_equal_a_statistic_is_data(read):
    assert len(read("sector,x,y\nBNK,9,4\nOIL,3,1\nMIN,3,1\nMIN,7,2\nOIL,5,6\nBNK,4,4\n").y) == 6


def test_units_must_agree(read):
    for cells in (["5%", "0.2"], ["$5", "€7"]):
        with pytest.raises(InputError, match=r"row 3, column 'y'.*same unit"):
            read(lines("x,y", *(f"1,{cell}" for cell in cells)))
    assert read("x,y\n1,-$5\n2,$-6\n3,7\n").y.tolist() == [-5, -6, 7]


def test_truth_values_and_missing_labels(read):
    assert read("x,y\n1,TRUE\n2,false\n3,True\n").y.tolist() == [1, 0, 1]
    assert read("x,y\n1,.\n2,0\n3,1\n4,?\n", labels=True).y.tolist() == [0, 1]
    assert read("x,y\n1,+\n2,-\n3,.\n4,average\n5,average\n", labels=True).y.tolist() == ["+", "-", *["average"] * 2]


@pytest.mark.parametrize(
    ("cells", "date_format", "expected"),
    [
        (["01.02.2021", "02.02.2021"], "%m.%d.%Y", ["2021-01-02", "2021-02-02"]),
        (["23/01/05", "23/01/25"], "%y/%m/%d", ["2023-01-05", "2023-01-25"]),
        (["31/01/48", "29/02/48"], "%d/%m/19%y", ["1948-01-31", "1948-02-29"]),
    ],
)
def test_dates_with_two_readings(read, cells, date_format, expected):
    content = lines("x,y", *(f"{cell},1" for cell in cells))
    with pytest.raises(InputError, match=f"--date-format.*{date_format}"):
        read(content)
    assert days(read(content, date_format=date_format)) == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["May 2021", "June 2021", "Jul 2021"], ["2021-05-01", "2021-06-01", "2021-07-01"]),
        (["05mar2019", "17nov2020"], ["2019-03-05", "2020-11-17"]),
        (["4/25/2023 12:00:00 AM", "4/25/2023 1:30 pm"], ["2023-04-25T00:00:00", "2023-04-25T13:30:00"]),
        (["25/4/2023", "26/4/2023 06:15"], ["2023-04-25T00:00:00", "2023-04-26T06:15:00"]),
        (["2023-04-25 1:30 PM", "2023-04-25 12:05 AM"], ["2023-04-25T13:30:00", "2023-04-25T00:05:00"]),
        (["Tue 25 Apr 2023 10:00 +0200"], ["2023-04-25T08:00:00Z"]),
    ],
)
def test_dates_with_one_reading(read, cells, expected):
    assert days(read(lines("x;y", *(f"{cell};1" for cell in cells)))) == expected


@settings(max_examples=60)
@given(
    st.dates(date(1935, 1, 1), date(2020, 1, 1)),
    st.sampled_from([1, 7, 31, 365]),
    st.sampled_from(["dmY", "mdY", "Ymd", "dmy", "mdy", "ymd", "dbY", "bdY"]),
    st.sampled_from("/.-"),
)
def test_dates_are_right_or_refused(read, first, step, order, mark):
    moments = [first + timedelta(step * count) for count in range(5)]
    spelling = mark.join(f"%{part}" for part in order)
    try:
        table = read(lines("x;y", *(f"{moment:{spelling}};1" for moment in moments)))
    except InputError as error:
        assert "--date-format" in str(error)
    else:
        assert days(table) == [moment.isoformat() for moment in moments]


def test_typed_cells_of_the_visible_sheet_stay_as_they_are(read, tmp_path):
    book = openpyxl.Workbook()
    hidden, visible = book.active, book.create_sheet("data")
    for row in (["x", "y"], [9, 9]):
        hidden.append(row)
    for row in (["x", "y", "z", "day"], [1.125, "0,5", True, datetime(2024, 2, 1)], [2.375, 3, False, "13/02/2024"]):
        visible.append(row)
    hidden.sheet_state, book.active = "hidden", 1
    book.save(tmp_path / "book.xlsx")
    content = (tmp_path / "book.xlsx").read_bytes()
    assert pairs(read(content)) == ([1.125, 2.375], [0.5, 3])
    assert pairs(read(content, "day", "z")) == ([19754, 19766], [1, 0])
    assert pairs(read(content, sheet=hidden.title)) == ([9], [9])


def test_parquet_names_that_differ_only_in_case(tmp_path, monkeypatch):
    path = tmp_path / "run[1].parquet"
    pl.DataFrame({"parts": [{"T": 0, "u": [1]}] * 2, "t": [1, 2], "T": [30.5, 40.5]}).write_parquet(path)
    assert pairs(read_table(path, Dialect(), ["t"], "T")) == ([1, 2], [30.5, 40.5])
    monkeypatch.setitem(sys.modules, "duckdb", None)
    with pytest.raises(InputError, match=r'pip install "\.\[parquet\]"'):
        read_table(path, Dialect(), ["t"], "T")


@pytest.mark.parametrize(
    "write",
    [
        lambda frame, path: frame.to_stata(path, write_index=False, convert_dates={"day": "td"}),
        lambda frame, path: frame.to_stata(path, write_index=False, convert_dates={"day": "td"}, version=118),
        lambda frame, path: pyreadstat.write_sav(frame, str(path)),
    ],
)
def test_stata_and_spss(read, tmp_path, write):
    frame = pd.DataFrame({"y": [*Y, np.nan], "day": pd.date_range("1970-01-11", periods=9), "x": [*X, 1]})
    write(frame, tmp_path / "survey")
    content = (tmp_path / "survey").read_bytes()
    assert pairs(read(content)) == (X, Y)
    assert pairs(read(content, "day", missing=["4.5"])) == (list(range(11, 18)), Y[1:])
    with pytest.raises(InputError, match="damaged"):
        read(content[:150])


def test_memory_follows_the_columns_used(tmp_path, monkeypatch):
    monkeypatch.setattr("vsderive.text_files._SAMPLE_BYTES", 10_000)
    row = ",".join(["0.123456789012345678901234567890"] * 50)
    (path := tmp_path / "wide.csv").write_text(lines(",".join(f"c{index}" for index in range(50)), *[row] * 20_000))
    tracemalloc.start()
    table = read_table(path, Dialect(), ["c3"], "c40")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(table.y) == 20_000
    assert peak < 0.6 * path.stat().st_size
