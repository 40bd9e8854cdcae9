from fractions import Fraction
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import arrays, dinn, refused, settings

CLEAN = "day,a,b,y\n2026-03-30,1.5,-20,0.25\n2026-04-13,2.25,1e3,7\n"
DATED = ("--target", "y", "--set", "data.date=day")


def prepare(text, *options):
    Path("t.csv").write_bytes(text.encode())
    log = dinn("prepare", "--data", "t.csv", *options, "--out", "d.h5").stderr
    return arrays("d.h5"), log


def radii(data, group="features"):
    return (data[f"{group}/upper"] - data[f"{group}/lower"]) / 2


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").strip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        "\n\n" + CLEAN.replace("\n", ",,\n\n,,,,,\n"),
        ",,,\n" + CLEAN,
        CLEAN.replace("\n", ",\n").replace("y,\n", "y\n"),
        '"day","a","b","y"\n30/03/2026,"1,5",-20,"0,25"\n13/04/2026,"2,25",1000,7\n',
        "y,b,a2,a,day\n.25,-20.0,,+1.5,3/30/26 18:00\n7.,1E+03,,2.250,4/13/26 9:00\n".replace(
            ",a2", ","
        ),
    ],
)
def test_spellings_of_one_table(text):
    data, _ = prepare(text, *DATED, "--set", "data.features=[a, b]")
    assert (
        data["features/lower"].tolist()
        == data["features/upper"].tolist()
        == [[1.5, -20], [2.25, 1000]]
    )
    assert data["targets/lower"].tolist() == [[0.25], [7]]
    assert data["week"].tolist() == [0, 2]


def test_a_pipe_is_read_whole():
    dinn("prepare", "--data", "/dev/stdin", *DATED, "--out", "d.h5", input=CLEAN)
    assert arrays("d.h5")["features/lower"].shape == (2, 2)


@pytest.mark.parametrize(
    ("content", "naming"),
    [
        (b"", ["t.csv", "empty"]),
        (b"day,a,y\n", ["t.csv", "no rows"]),
        (b"day,a,y\n2026-01-01,1,2\n\n2026-01-02,x1,2\n", ["t.csv:4", "column 2 (a)", "'x1'"]),
        (b"day,a,y\n2026-01-01,1,inf\n", ["t.csv:2", "column 3 (y)", "'inf'"]),
        (b"day,a,y\n2026-01-01,1,2\n2026-01-01,1\n", ["t.csv:3", "2 cells"]),
        (b"day,a,y\n2026-01-01,1,5,2\n", ["t.csv:2", "4 cells"]),
        (b"Pump log\nday,a,y\n2026-01-01,1,2\n", ["t.csv:2", "title"]),
        (b'day,a,y\n2026-01-01,"1,2\n2026-01-01,1,2\n', ["t.csv:2", "quotation"]),
        (b'day,a,y\n2026-01-01,"1" m,2\n2026-01-01,"1",2\n', ["t.csv:2", "quotation"]),
        (b"day,a,y\n2026-01-01,900,\n2026-01-01,1,234,\n", ["t.csv:3", "4 cells"]),
        (b"day,a,y\n2026-01-01,1,234,\n2026-01-01,900,\n", ["t.csv:3", "line 2 has 4"]),
        (b"day,a,y\n26-01-15,1,2\n", ["t.csv:2", "not a date"]),
        (b"day,a,a,y\n2026-01-01,1,2,3\n", ["t.csv:1", "columns 2 and 3"]),
        (b"day,a,Y\n2026-01-01,1,2\n", ["t.csv:1", "no column 'y'", "'Y'"]),
        (b"day;a;y\n2026-01-01;1,5;1.360\n", ["t.csv:2", "decimal marks"]),
        (b"day;a;y\n2026-01-01;1,360;2\n", ["t.csv:2", "data.decimal"]),
        (b"day;a;y\n2026-01-01;1.360;2\n", ["t.csv:2", "data.decimal"]),
        (b"day;a;y\n2026-01-01;955;2,5\n2026-01-01;1,046;2\n", ["t.csv:3", "data.decimal"]),
        (b"day,a,y\n01/02/2026,1,2\n", ["t.csv:2", "data.date_order"]),
        (b"day,a,y\n2026-02-30,1,2\n", ["t.csv:2", "column 1 (day)", "not a date"]),
        (b"day,a,y\n13/01/2026,1,2\n01/13/2026,1,2\n", ["t.csv:3", "not a date"]),
        (b"day,a_lower,a_upper,y\n2026-01-01,2,1,3\n", ["t.csv:2", "above the upper end"]),
        (b"day,a,y_lower\n2026-01-01,2,1\n", ["t.csv:1", "'y_upper'"]),
        (b"day,a,y\n2026-01-01,NA,2\n", ["1 of 1 lack a"]),
        (b"day,\xb0C,y\n2026-01-01,1,2\n", ["t.csv:1", "UTF-8"]),
        (CLEAN.encode("utf-16"), ["t.csv", "UTF-8"]),
        (b"PK\x03\x04\x14\x00\x06\x00", ["t.csv", "workbook"]),
    ],
)
def test_bad_tables(content, naming):
    Path("t.csv").write_bytes(content)
    refused("prepare", "--data", "t.csv", *DATED, naming=naming)


def test_recipe_keys_settle_what_is_ambiguous():
    text = "day;a;y\n01/02/2026;1,360;2\n02/02/2026;1,360;2\n"
    for order, weeks in (("day-first", [0, 1]), ("month-first", [0, 5])):
        data, _ = prepare(text, *DATED, *settings("data.decimal=comma", f"data.date_order={order}"))
        assert data["week"].tolist() == weeks and data["features/lower"][0] == pytest.approx(1.36)


def test_rows_left_out_are_counted():
    text = "a,y\n1,1\n-200.0,1\nNA,1\n2,\n3,broken\n,\n4,4\n"
    data, log = prepare(text, "--target", "y", *settings("data.missing=[-200, broken]"))
    assert data["source_row"].tolist() == [1, 6]
    assert all(part in log for part in ("2 rows with no a", "2 rows with no y", "1 empty rows"))


def test_a_tolerance_is_a_half_width_and_is_rounded_outward():
    texts = [f"{x:.3f}" for x in np.random.default_rng(0).normal(0, 50, 200)]
    table = "a,y\n" + "".join(f"{text},1\n" for text in texts)
    for rule, share, offset in (
        ("tolerance: 3%", "0.03", 0),
        ("beta: 3%", "0.015", 0),
        ("tolerance: 0.3", 0, "0.3"),
    ):
        data, _ = prepare(table, "--target", "y", "--set", f"data.uncertainty=[{{{rule}}}]")
        for text, lower, upper in zip(
            texts, data["features/lower"], data["features/upper"], strict=True
        ):
            x = Fraction(text)
            radius = abs(x) * Fraction(share) + Fraction(offset)
            assert 0 <= x - radius - Fraction(lower[0]) < 1e-12
            assert 0 <= Fraction(upper[0]) - x - radius < 1e-12
        assert not radii(data, "targets").any()


def test_the_last_rule_that_applies_wins():
    days = ["2026-02-28", "2026-03-01", "2026-06-30", "2026-07-01", "2027-03-15", ""]
    rules = """data.uncertainty=[{tolerance: 2}, {columns: y, tolerance: 7},
        {columns: a, months: [3, 4, 5, 6], tolerance: 5},
        {columns: [a, b], from: 2026-06-30, to: 2026-07-01, tolerance: 1}]"""
    data, log = prepare(
        "day,a,b,y\n" + "".join(f"{d},0,0,0\n" for d in days), *DATED, "--set", rules
    )
    assert radii(data).tolist() == [[2, 2], [5, 2], [1, 1], [1, 1], [5, 2], [5, 2]]
    assert np.all(radii(data, "targets") == 7) and "1 rows have no date" in log


def test_pairs_of_columns_are_intervals():
    text = "a_lower,b,a_upper,y_upper,y_lower\n1,10,3,6,5\n"
    data, _ = prepare(text, "--target", "y", "--tolerance", "4")
    assert radii(data).tolist() == [[1, 4]] and radii(data, "targets").tolist() == [[0.5]]
    prepare(text, "--target", "b", "--set", "data.interval_columns=false")
    with h5py.File("d.h5") as file:
        assert list(file["features"].attrs["names"]) == ["a_lower", "a_upper", "y_upper", "y_lower"]
