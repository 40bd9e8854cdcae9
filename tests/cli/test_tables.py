from pathlib import Path

import pytest
from helpers import DATA, arrays, dinn, feature_names, predict, prepare, radii, refused, settings

CLEAN = "day,a,b,y\n2026-03-30,1.5,-20,0.25\n2026-04-13,2.25,1e3,7\n"
DATED = ("--target", "y", "--set", "data.date=day")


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
        CLEAN.replace(",", "   "),
        "  " + CLEAN.replace(",", " \t").replace("\n", " \n "),
        "# " + CLEAN.replace(",", " "),
        "# " + CLEAN,
        '"TOA5","CR1000"\n' + CLEAN.replace("y\n", "y\nTS,V,m,m\n,Avg,Smp,Smp\n\n", 1),
        CLEAN.replace(",", " ").replace(".", ","),
        "Pump log; site 4\n\n" + CLEAN,
        'Log of the 5" pump, March,,\nInterval:,10,,\n,,,\n' + CLEAN,
        "Log, March\nsep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("y\n", "y\n,kPa,1/min,l\n", 1),
        CLEAN.replace("day,a,b,y", '" Day ",A\u00a0,B,Y'),
        CLEAN.replace("2026-03-30", "30-Mar-26").replace("2026-04-13", '"April 13, 2026"'),
        CLEAN.replace("2026-03-30", "20260330").replace("2026-04-13", "13 apr 2026 10:00"),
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


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_a_pipe_is_read_whole(name):
    dinn("prepare", "--data", name, *DATED, "--out", "d.h5", input=CLEAN)
    assert arrays("d.h5")["features/lower"].shape == (2, 2)


@pytest.mark.parametrize(
    ("content", "naming"),
    [
        (b"", ["t.csv", "empty"]),
        (b"day,a,y\n", ["t.csv", "no rows"]),
        (b"day,a,y\n2026-01-01,1,2\n\n2026-01-02,x1,2\n", ["t.csv:4", "column 2 (a)", "'x1'"]),
        (b"day,a,y\n2026-01-01,1,inf\n2026-01-02,2,3\n", ["t.csv:2", "column 3 (y)", "'inf'"]),
        (b"day,a,y\n2026-01-01,1,2\n2026-01-01,1\n", ["t.csv:3", "2 cells"]),
        (b"day,a,y\n2026-01-01,1,5,2\n", ["t.csv:2", "4 cells"]),
        (b"Pump log\n2026-01-01,1,2\n", ["t.csv:2", "data.header"]),
        (b"2026-01-01,1,2\n", ["no column 'day'", "column_1 to column_3", "data.header"]),
        (b"0,1,2\n5,6,7\n", ["t.csv:1", "a header or data", "data.header"]),
        (b"day,a,y\n2026-01-01,12 kPa,2\n", ["t.csv:2", "'12 kPa' is not a number"]),
        (b"day,a,y\n2026-01-01,1,2\nTotal,1,2\n", ["t.csv:3", "sum up the others"]),
        (b"day,a,y\n,<0.5,<0.1\n2026-01-01,1,2\n", ["t.csv:2", "'<0.5' is not a number"]),
        (b"day,a,y\n,ERR,ERR\n2026-01-01,1,2\n", ["t.csv:2", "'ERR' is not a number"]),
        (b"day\ta\ty\n\t1.200\t2\n\t950\t2\n", ["t.csv:2", "data.decimal"]),
        (b"dya,a,y\n2026-01-01,1,2\n", ["no column 'day'", "did you mean 'dya'?"]),
        (b"day,a_lo,a_hi,y\n2026-01-01,2,1,3\n", ["t.csv:2", "data row 1", "interval_columns"]),
        (b'day,a,y\n2026-01-01,"1,2\n2026-01-01,1,2\n', ["t.csv:2", "quotation"]),
        (b'day,a,y\n2026-01-01,"1" m,2\n2026-01-01,"1",2\n', ["t.csv:2", "quotation"]),
        (b"day,a,y\n2026-01-01,900,\n2026-01-01,1,234,\n", ["t.csv:3", "4 cells"]),
        (b"day,a,y\n2026-01-01,1,234,\n2026-01-01,900,\n", ["t.csv:3", "line 2 has 4"]),
        (b"day,a,y\n26-01-15,1,2\n", ["t.csv:2", "not a date"]),
        (b"day,a,a,y\n2026-01-01,1,2,3\n", ["t.csv:1", "columns 2 and 3"]),
        (b"Day,DAY,a,y\n2026-01-01,2026-01-01,1,2\n", ["t.csv:1", "columns 1 and 2"]),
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
        (b"PK\x03\x04\x14\x00\x06\x00", ["t.csv", "workbook, save as CSV"]),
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


def test_pairs_of_columns_are_intervals():
    text = "a_lower,b,a_upper,y_upper,y_lower\n1,10,3,6,5\n"
    data, _ = prepare(text, "--target", "y", "--tolerance", "4")
    assert radii(data).tolist() == [[1, 4]] and radii(data, "targets").tolist() == [[0.5]]
    prepare(text, "--target", "b", "--set", "data.interval_columns=false")
    assert feature_names() == ["a_lower", "a_upper", "y_upper", "y_lower"]


@pytest.mark.parametrize("pair", ["a_lo,a_hi", "A_Min,a_MAX", "LB_a,UB_a", "a_low,a_high"])
def test_other_names_of_ends(pair):
    data, log = prepare(f"{pair},y\n1,3,5\n", "--target", "y")
    assert radii(data).tolist() == [[1]] and [name.lower() for name in feature_names()] == ["a"]
    assert "read as intervals" in log and pair.replace(",", " to ") in log


def test_ends_that_are_wanted_or_beside_their_reading_stay_apart():
    prepare("t_min,t_max,b\n1,3,5\n", "--target", "t_max")
    assert feature_names() == ["t_min", "b"]
    prepare("t,t_min,t_max,y\n2,1,3,5\n", "--target", "y")
    assert feature_names() == ["t", "t_min", "t_max"]
    prepare("t,T,y\n2,1,3\n", "--target", "t")
    assert feature_names() == ["T", "y"]


def test_a_table_with_no_header_keeps_its_first_row():
    for text in ("1,?,3\n4,5,6\n7,8,9\n", "# logger 7, east wing\n1 NA 3\n4 5 6\n7 8 9\n"):
        data, log = prepare(text, "--target", "column_3", "--ignore", "column_2")
        assert data["targets/lower"].tolist() == [[3], [6], [9]] and "no header" in log
    for header, target, rows in (("none", "column_3", 2), (1, "2", 1)):
        data, _ = prepare("0,1,2\n5,6,7\n", "--target", target, "--set", f"data.header={header}")
        assert len(data["source_row"]) == rows


WORDS = "No,Time,batch_id,tag,wind,,blank,a,y\n" + "".join(
    f"{i + 1},{i}:00,{i // 2},s{i},{'NE' if i % 2 else 'SW'},{i},,{i % 3},{i}\n" for i in range(12)
)


def test_the_summary_names_each_column_that_is_left_out_or_retyped():
    _, log = prepare("Title\n" + WORDS, "--target", "y")
    assert feature_names() == ["wind=NE", "wind=SW", "a"]
    for part in (
        "skipped the title above line 2",
        "identify rows: No, batch_id, tag",
        "dates or times: Time",
        "empty: blank",
        "not used: number 6, which has no name",
        "2 categories of wind",
    ):
        assert part in log
    _, log = prepare(WORDS, "--target", "y", "--set", "data.features=[No]")
    assert feature_names() == ["No"] and "not used: Time, batch_id, tag, wind, " in log


def test_measurements_with_the_names_of_identifiers_are_kept():
    prepare(
        "pipe_ID,n,date,y\n22.1,900,20200131,1\n26,1200,20200201,1\n24,1500,20200202,1\n",
        "--target",
        "y",
    )
    assert feature_names() == ["pipe_ID", "n"]


def test_a_reading_beside_the_ends_that_were_trained_on_is_not_taken_for_exact():
    Path("t.csv").write_text("a,a_min,a_max,y\n3,1,5,0\n")
    options = ["--data", "t.csv", "--target", "y", "--set", "data.features=a"]
    refused("prepare", *options, naming=["'a' could be its own column", "data.ignore"])
    dinn("prepare", *options, "--ignore", "a_min", "--out", "d.h5")


def test_remarks_cost_no_rows():
    rows = "".join(f"{i},{'' if i % 4 else 'checked'},pump,{i}\n" for i in range(12))
    data, log = prepare("a,remarks,kind,y\n" + rows, "--target", "y")
    assert data["features/lower"].shape == (12, 1) and "never change: remarks, kind" in log


def test_a_model_finds_its_columns_in_a_file_saved_another_way():
    Path("t.csv").write_text(WORDS)
    stages = settings("stages=[{kind: point, epochs: 1}]")
    dinn("train", "--data", "t.csv", "--target", "y", *stages, "--out", "m.h5")
    rows = [line.split(",") for line in WORDS.splitlines()[1:]]
    Path("new.txt").write_text("Export\n\nA   WIND\n" + "".join(f"{r[7]} {r[4]}\n" for r in rows))
    assert predict("m.h5", "new.txt") == predict("m.h5", "t.csv")


@pytest.mark.parametrize(
    ("values", "sentinel"),
    [
        ([3, -200, 50, 900, -200], "-200"),
        ([3, -9, 12, -999], "-999"),
        ([3, 9, 12, 9999.9], "9999.9"),
        ([-200, -200, -150, 30, 200], None),
        ([100, 100, 130, 999, 850], None),
    ],
)
def test_an_undeclared_sentinel_is_pointed_out(values, sentinel):
    text = "a,y\n" + "".join(f"{x},1\n" for x in values)
    _, log = prepare(text, "--target", "y")
    assert (
        f"of a; if it marks a missing one, set data.missing={sentinel}" in log
        if sentinel
        else "stands far" not in log
    )
    assert (
        "stands far" not in prepare(text, "--target", "y", "--set", f"data.missing={sentinel}")[1]
    )


@pytest.mark.skipif(not DATA.exists(), reason="no public data")
@pytest.mark.parametrize(
    ("path", "target", "rows", "features"),
    [
        ("tables/concrete.csv", "strength", 1030, 8),
        ("tables/ENB2012_data.csv", "heatload", 768, 9),
        ("tables/Folds5x2_pp.csv", "ep", 9568, 4),
        ("tables/winequality-red.csv", "quality", 1599, 11),
        ("splits/concrete/data.txt", "column_9", 1030, 8),
        ("splits/energy/data.txt", "column_9", 768, 8),
        ("splits/yacht/data.txt", "column_7", 308, 6),
        ("interval/cars.csv", "price", 27, 7),
        ("interval/china_temp.csv", "T4", 899, 9),
        ("interval/lisbon_air_quality_daily.csv", "pm25", 1096, 7),
        ("timeseries/melbourne_min_max.csv", "tmax", 3650, 1),
        ("timeseries/beijing_pm25_hourly.csv", "pm2.5", 41757, 14),
        ("classification/wdbc.csv", "radius_mean", 569, 31),
        ("classification/breast-cancer-wisconsin.data", "column_11", 683, 10),
        ("classification/optdigits.tes", "column_65", 1797, 64),
        ("classification/optdigits.tra", "column_65", 3823, 64),
        ("air-quality/AirQualityUCI.csv", "CO(GT)", 9357, 12),
        ("air-quality/resaved/comma_us_dates.csv", "CO(GT)", 9357, 12),
        ("air-quality/resaved/semicolon_colon_times.csv", "CO(GT)", 9357, 12),
        ("air-quality/resaved/comma_bom_iso_dates.csv", "CO(GT)", 9357, 12),
    ],
)
def test_public_tables_load_with_no_recipe(path, target, rows, features):
    log = dinn("prepare", "--data", DATA / path, "--target", target, "--out", "d.h5").stderr
    assert arrays("d.h5")["features/lower"].shape == (rows, features)
    assert ("data.missing=-200" in log) == path.startswith("air-quality") == ("stands far" in log)


@pytest.mark.skipif(not DATA.exists(), reason="no public data")
def test_the_swapped_ends_in_the_fungi_table_are_named():
    arguments = ["--data", DATA / "interval/fungi.csv", "--target", "spore_width"]
    refused("prepare", *arguments, naming=["fungi.csv:", "data row", "above the upper end"])
