"""Windows over a table's rows."""

import json

import numpy as np
import pytest
import stems
from helpers import dinn, evaluate, predict, refused, settings, write_table

ROWS, LENGTH = 60, 3
X, Y = np.random.default_rng(0).integers(-64, 64, (2, ROWS)) / 64


def command(window, *more):
    return [
        "train",
        "--data",
        "t.csv",
        "--target",
        "y",
        "--set",
        "data.features=[x, y]",
        "--tolerance",
        0.01,
        "--precision",
        "float64",
        *settings(
            f"data.window={{length: {LENGTH}, {window}}}",
            "model.layers=[{kind: gru, units: 2}]",
            "stages=[{kind: point, epochs: 1}]",
            "data.split.by=none",
            *more,
        ),
    ]


def forecasts(ends):
    windows = [np.concatenate([v[end + 1 - LENGTH : end + 1] for v in (X, Y)]) for end in ends]
    return stems.outputs(stems.load("m.h5"), np.array(windows))[:, 0]


def check(ends, horizon, rows="all"):
    """The windows that are scored are those that end in these rows."""
    scores = evaluate("m.h5", "t.csv")[rows]
    assert scores["rows"] == len(ends)
    assert scores["midpoint_mse"] == pytest.approx(
        np.mean((forecasts(ends) - Y[np.array(ends) + horizon]) ** 2)
    )


def ends_within(pieces, horizon):
    return [end for first, stop in pieces for end in range(first + LENGTH - 1, stop - horizon)]


HOURS = np.arange(ROWS) + 2 * (np.arange(ROWS) >= 13)
STAMPS = (np.datetime64("2024-02-28T20:00") + 60 * HOURS).astype(str)
# With no groups, a series is cut into blocks of four windows and their horizons.
BREAKS = {
    "a gap in a number": (
        {"t": HOURS * 0.5},
        "time: t",
        [],
        [(0, 13), (13, 20), (20, 40), (40, 60)],
    ),
    "a gap in dates": ({"t": STAMPS}, "", ["data.date=t"], [(0, 13), (13, 20), (20, 40), (40, 60)]),
    "time runs back": (
        {"t": np.arange(ROWS) % 30},
        "time: t",
        [],
        [(0, 20), (20, 30), (30, 40), (40, 60)],
    ),
    "a repeated time": (
        {"t": np.arange(ROWS) - (np.arange(ROWS) >= 30)},
        "time: t",
        [],
        [(0, 20), (20, 30), (30, 40), (40, 60)],
    ),
    "groups": (
        {"g": np.where(np.arange(ROWS) < 25, "a", "b")},
        "",
        ["data.group=g"],
        [(0, 25), (25, 60)],
    ),
}


@pytest.mark.parametrize("name", BREAKS)
def test_no_window_crosses_a_break(name):
    columns, time, more, pieces = BREAKS[name]
    write_table("t.csv", {"x": X, "y": Y} | columns)
    dinn(*command(f"horizon: 2, {time}", *more), "--out", "m.h5")
    check(ends_within(pieces, 2), 2)


def test_no_window_crosses_the_split():
    write_table("t.csv", {"x": X, "y": Y})
    dinn(*command("", "data.split={by: last, rows: 15}"), "--out", "m.h5")
    check(ends_within([(45, 60)], 1), 1, "held_out")
    check(ends_within([(0, 16), (16, 32), (32, 45)], 1), 1, "training")


def test_a_stride_and_a_missing_value():
    write_table("t.csv", {"x": [*X[:7], "", *X[8:]], "y": Y, "g": ["a"] * ROWS})
    dinn(*command("stride: 2", "data.group=g"), "--out", "m.h5")
    check([end for end in range(2, ROWS - 1, 2) if end != 8], 1)


def test_every_row_with_a_whole_window_gets_a_forecast():
    write_table("t.csv", {"x": X, "y": Y, "t": HOURS})
    dinn(*command("time: t, stride: 2"), "--out", "m.h5")
    assert json.loads(dinn("info", "m.h5", "--json").stdout)["features"][:3] == [
        "x[t-2]",
        "x[t-1]",
        "x[t]",
    ]
    found = {
        i: float(row["y_mid"]) for i, row in enumerate(predict("m.h5", "t.csv")) if row["y_mid"]
    }
    assert list(found) == ends_within([(0, 13), (13, ROWS)], 0)
    assert list(found.values()) == pytest.approx(forecasts(found))
    write_table("t.csv", {"x": X, "y": Y, "t": 24 * HOURS})
    assert not any(row["y_mid"] for row in predict("m.h5", "t.csv"))


def test_windows_that_cannot_be():
    write_table("t.csv", {"x": X, "y": Y})
    refused(*command("horizon: 0"), naming=["already a feature"])
    refused(*command("time: when"), naming=["when"])
    refused(*command("", "data.split.by=random"), naming=["window"])
    refused(*command("horizon: 100"), naming=["t.csv"])
    write_table("t.csv", {"x": X, "y": Y, "t": np.arange(ROWS) // 2, "g": np.arange(ROWS) // 15})
    refused(*command("time: t"), naming=["the time of the row before"])
    refused("cv", *command("", "data.group=g")[1:], "--by", "time", naming=["whole groups"])
