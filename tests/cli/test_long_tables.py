"""Tables of many pages, whose last rows may overturn what the first ones showed."""

import datetime
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import arrays, dinn, feature_names, prepare, refused, same_arrays

ROWS = 120_000
Y = ["--target", "y"]


def table(header, row, ending="\n"):
    return ending.join([header, *map(row, range(ROWS)), ""])


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_pages_end_between_rows(ending):
    def row(i):
        return f'{i},"a ""long""{ending}{ending}remark, {i}",{i % 7}' + ending * (i % 3)

    text = table("x,note,y", row, ending)
    data, log = prepare(text, *Y)
    assert np.array_equal(data["features/lower"][:, 0], np.arange(ROWS))
    assert np.array_equal(data["source_row"], np.arange(ROWS) + 1)
    assert f"skipped {ROWS} empty rows" in log and "identify rows: note" in log
    dinn("prepare", "--data", "-", *Y, "--out", "piped.h5", input=text)
    assert same_arrays(arrays("piped.h5"), data)


def test_late_rows_change_what_columns_are():
    def row(i):
        last = i == ROWS - 1
        return f"{i + 2 * last},{'1.5' if i >= ROWS - 9 else ''},{'a' if last else 'b'},{i}"

    data, log = prepare(table("no,late,mode,y", row), *Y)
    assert feature_names() == ["no", "late", "mode=a", "mode=b"]
    assert f"left out {ROWS - 9} rows with no late" in log
    assert list(data["features/lower"][-1]) == [ROWS + 1, 1.5, 1, 0]
    assert sorted(path.name for path in Path().iterdir()) == ["d.h5", "t.csv"]


def test_the_last_row_settles_the_dates_and_the_first_week():
    days = [datetime.date(2026, 1 + i % 12, 1 + i % 11) for i in range(ROWS - 1)]
    days.append(datetime.date(2025, 12, 29))
    text = table("day,x,y", lambda i: f"{days[i]:%m/%d/%Y},{i},1")
    data, _ = prepare(text, *Y, "--set", "data.date=day")
    assert list(data["week"]) == [(day - days[-1]).days // 7 for day in days]


@pytest.mark.parametrize(
    ("last", "naming"),
    [
        ("1,2,oops", ["column 3 (y)", "'oops'"]),
        ("3,2,1", [f"data row {ROWS + 1},", "lower end 3"]),
        ("1,2", ["2 cells"]),
        ('1,2,"1,5"', ["'0.5' on line 2"]),
        ('1,2,"3', ["never closed"]),
        ('1,2",3\n' + "1,2,3\n" * ROWS, ["stray quotation mark"]),
        ("Total,2,3", ["sum up"]),
    ],
    ids=lambda value: value[:9] if isinstance(value, str) else "",
)
def test_a_late_fault_is_named_by_its_line(last, naming):
    Path("t.csv").write_text(table("x_lo,x_hi,y", lambda i: f"0.5,{i + 1},{i}") + last)
    refused("prepare", "--data", "t.csv", *Y, naming=[f"t.csv:{ROWS + 2}:", *naming])


def test_too_many_columns_are_refused():
    Path("t.csv").write_text(
        ",".join(f"x{i}" for i in range(20_000)) + ",y\n" + "1," * 20_000 + "1"
    )
    refused("prepare", "--data", "t.csv", *Y, naming=["20001 columns", "20000"])


def test_a_pipe_gets_one_whole_file_though_reading_starts_over():
    data, _ = prepare(table("x,late,y", lambda i: f"{i},{i if i > ROWS / 2 else ''},1"), *Y)
    os.mkfifo("pipe")
    with open("piped.h5", "wb") as file, subprocess.Popen(["cat", "pipe"], stdout=file):
        dinn("prepare", "--data", "t.csv", *Y, "--out", "pipe", timeout=60)
    assert same_arrays(arrays("piped.h5"), data)


def test_the_first_page_is_not_taken_for_the_whole():
    text = table("sample,x,y\n,m,", lambda i: f"{i % 100_000},{'' if 9 < i < 90_000 else i},1")
    _, log = prepare(text, *Y, "--tolerance", "sample=0.5")
    assert feature_names() == ["sample", "x"] and "seems to hold units" in log
