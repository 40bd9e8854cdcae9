"""Tolerances as datasheets give them, and physical limits."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    PUMP_RECIPE,
    PUMP_TABLE,
    column,
    dinn,
    feature_names,
    predict,
    prepare,
    radii,
    refused,
    run_network,
    settings,
)

DATED = ("--target", "y", "--set", "data.date=day")


def with_rules(text, rules, *more):
    return prepare(text, *DATED, *settings(f"data.uncertainty=[{rules}]", *more))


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


@pytest.mark.parametrize(
    ("rule", "below", "above"),
    [
        ("tolerance: ±0.1% FS, full_scale: 70", lambda x, r: Fraction("0.07"), None),
        ("tolerance: 2 digits, resolution: 0.01", lambda x, r: Fraction("0.02"), None),
        (
            "tolerance: 0.5 % of reading + 1e+1ppm+0.1% of full scale + 1 digit + 3e-1, "
            "full_scale: 70, resolution: 0.1",
            lambda x, r: abs(x) * Fraction("0.00501") + Fraction("0.47"),
            None,
        ),
        (
            "below: 1% + 0.1, above: 0.7",
            lambda x, r: abs(x) / 100 + Fraction("0.1"),
            lambda x, r: Fraction("0.7"),
        ),
        ("radius: r", lambda x, r: r, None),
        ("radius: R, tolerance: 1%", lambda x, r: r + abs(x) / 100, None),
        # The table's day is the 100th after that one.
        (
            "tolerance: 0.1, drift: 1% + 0.3, per: year, since: 2026-01-01",
            lambda x, r: Fraction("0.1") + (abs(x) / 100 + Fraction("0.3")) * Fraction(101, 365),
            None,
        ),
    ],
)
def test_each_form_is_exact_and_rounded_outward(rule, below, above):
    draw = np.random.default_rng(0)
    rows = [
        (f"{draw.normal(0, 50) * (i % 3 > 0):.3f}", f"{draw.uniform():.3f}") for i in range(200)
    ]
    table = "day,a,r,y\n" + "".join(f"2026-04-11,{x},{r},1\n" for x, r in rows)
    data, _ = with_rules(table, f"{{columns: a, {rule}}}")
    assert feature_names() == (["a"] if "radius" in rule else ["a", "r"])
    for texts, lower, upper in zip(
        rows, data["features/lower"], data["features/upper"], strict=True
    ):
        x, r = map(Fraction, texts)
        assert 0 <= x - below(x, r) - Fraction(lower[0]) < 1e-12
        assert 0 <= Fraction(upper[0]) - x - (above or below)(x, r) < 1e-12


def test_a_row_that_lacks_its_radius_or_the_date_for_drift_is_left_out():
    table = "day,a,r,y\n2026-01-01,1,1,1\n2026-01-01,1,NA,1\n,1,1,1\n"
    data, log = with_rules(table, "{radius: r, drift: 1, per: day, since: 2026-01-02}")
    assert data["source_row"].tolist() == [1] and radii(data).tolist() == [[3]]
    assert "left out 2 rows with no a" in log


def test_ends_under_any_names():
    data, _ = with_rules(
        "day,from,b,to,y\n2026-01-01,1,7,4,0\n",
        "{tolerance: 1}, {columns: a, lower: From, upper: to}",
    )
    assert feature_names() == ["a", "b"] and radii(data).tolist() == [[1.5, 1]]


@pytest.mark.parametrize(
    ("where", "wanted"),
    [
        ("t > 40.1", [1, 1, 5, 5]),
        ("t >= 40.10", [1, 5, 5, 5]),
        ("T<40.1", [5, 1, 1, 5]),
        ("t != 40.1", [5, 1, 5, 5]),
        ("mode = Fast", [5, 1, 1, 5]),
        ("mode != fast", [1, 5, 5, 5]),
    ],
)
def test_a_condition_picks_rows_and_an_unknown_one_takes_the_wider_rule(where, wanted):
    table = "day,a,t,mode,y\n,0,3,fast,0\n,0,40.1,slow,0\n,0,50,slow,0\n,0,NA,,0\n"
    data, _ = with_rules(
        table, f"{{tolerance: 1}}, {{tolerance: 5, where: {where}}}", "data.features=a"
    )
    assert radii(data)[:, 0].tolist() == wanted


def test_a_condition_that_never_holds_is_told_and_one_beyond_its_limits_is_unknown():
    rule = "{columns: a, tolerance: 5, where: t < 0}"
    assert "decides no row" in with_rules("day,a,t,y\n,0,3,0\n", rule)[1]
    Path("t.csv").write_text("day,a,t,y\n" + "".join(f",{i},{i - 3},{i}\n" for i in range(10)))
    more = settings(f"data.uncertainty={rule}", "data.limits={columns: t, lower: -9, upper: 60}")
    dinn(
        "train",
        "--data",
        "t.csv",
        *DATED,
        *more,
        "--set",
        "stages=[{kind: point, epochs: 2}]",
        "--out",
        "m.h5",
    )
    Path("p.csv").write_text("a,t\n1,999\n1,NA\n")
    failed, missing = predict("m.h5", "p.csv")
    assert failed | {"row": "2"} == missing


def test_limits_clip_and_training_leaves_out_what_is_beyond_or_missing():
    table = "day,a,y\n,1,1\n,50,1\n,101,1\n,103,1\n,NA,1\n"
    data, log = with_rules(
        table, "{tolerance: 2}", "data.limits={columns: a, lower: 0, upper: 100}"
    )
    assert data["features/lower"][:, 0].tolist() == [0, 48, 99]
    assert data["features/upper"][:, 0].tolist() == [3, 52, 100]
    assert "1 values of a lie outside its limits" in log and "left out 2 rows with no a" in log


def test_a_failed_sensor_gets_bounds_only_if_its_range_is_declared(pump_model):
    header, first = PUMP_TABLE.read_text().splitlines()[:2]
    row = dict(zip(header.split(","), first.split(","), strict=True))
    lines = [
        ",".join((row | {"temperature_C": x}).values()) for x in ("", "-999", row["temperature_C"])
    ]
    Path("t.csv").write_text("\n".join([header, *lines]))
    for limits in ([], settings("data.limits={columns: temperature_C, lower: 0}")):
        assert predict(pump_model, "t.csv", *limits)[0]["status"] == "missing temperature_C"
    limits = settings("data.limits={columns: temperature_C, lower: 0, upper: 90}")
    dinn("train", PUMP_RECIPE, *limits, "--out", "m.h5")
    rows = predict("m.h5", "t.csv")
    assert [r["status"] for r in rows] == ["assumed the range of temperature_C"] * 2 + ["ok"]
    x = np.tile(
        [float(row[name]) for name in ("speed_rpm", "inlet_kPa", "outlet_kPa", "temperature_C")],
        (91, 1),
    )
    x[:, 3] = np.arange(91)
    y = run_network("m.h5", x)
    assert np.all(
        (column(rows[:2], "flow_l_min_lower") <= y) & (y <= column(rows[:2], "flow_l_min_upper"))
    )


@pytest.mark.parametrize(
    ("setting", "naming"),
    [
        ("uncertainty={tolerance: 1% FS}", "needs a positive `full_scale`"),
        ("uncertainty={tolerance: 2 digits, resolution: 0}", "needs a positive `resolution`"),
        ("uncertainty={tolerance: 1% +}", "expected a size"),
        ("uncertainty={tolerance: 1 kPa}", "expected a size"),
        ("uncertainty={tolerance: -1}", "expected a size"),
        ("uncertainty={below: 1}", "`below` and `above`"),
        ("uncertainty={tolerence: 1}", "did you mean 'tolerance'?"),
        ("uncertainty={tolerance: 1, columns: presure}", "did you mean 'pressure'?"),
        ("uncertainty={drift: 1, per: year}", "go together"),
        ("uncertainty={drift: 1, per: yaer, since: 2026-01-01}", "did you mean 'year'?"),
        ("uncertainty={tolerance: 1, where: pressure > high}", "expected one condition"),
        ("uncertainty={tolerance: 1, where: pressure > 1 and r < 2}", "expected one condition"),
        ("uncertainty={tolerance: 1, where: r = 1 or 2}", "expected one condition"),
        ("uncertainty={beta: 1% + 0.5}", "expected one share"),
        ("uncertainty={tolerance: 1, where: q > 1}", "no column 'q'"),
        ("uncertainty={radius: r}", "t.csv:2: column 3 (r): a radius cannot be negative"),
        ("uncertainty={columns: pressure, lower: r, upper: s}", "no column 's'"),
        ("uncertainty={columns: a, lower: r, upper: pressure, tolerance: 1}", "unknown key"),
        ("limits={columns: pressure, lower: 2, upper: 1}", "`lower` is above `upper`"),
        ("limits={columns: p, lower: 2}", "'p' is not a feature"),
    ],
)
def test_bad_rules(setting, naming):
    Path("t.csv").write_text("day,pressure,r,y\n2026-01-01,1,-1,1\n")
    refused("prepare", "--data", "t.csv", *DATED, "--set", f"data.{setting}", naming=[naming])
