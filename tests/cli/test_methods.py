"""Prediction by each method, and what it can add to a row."""

from pathlib import Path

import numpy as np
import pytest
from helpers import (
    PUMP_RECIPE,
    PUMP_TABLE,
    arrays,
    column,
    dinn,
    evaluate,
    gradient_search,
    predict,
    refused,
    run_network,
    settings,
    write_table,
)

TARGET = "flow_l_min"
FEATURES = ["speed_rpm", "inlet_kPa", "outlet_kPa", "temperature_C"]


def ends(rows, infix=""):
    return column(rows, f"{TARGET}{infix}_lower"), column(rows, f"{TARGET}{infix}_upper")


def wide_model(activation, radius):
    network = f"model={{hidden: [48, 48, 48], activation: {activation}, init_scale: 1}}"
    widen = f"{{kind: enclose, epochs: 0, weight_radius: {radius}}}"
    stages = f"stages=[{{kind: point, epochs: 30}}, {widen}]"
    dinn("train", PUMP_RECIPE, "--tolerance", "0", *settings(network, stages), "--out", "m.h5")
    Path("few.csv").write_text("\n".join(PUMP_TABLE.read_text().splitlines()[:41]))
    dinn("prepare", PUMP_RECIPE, "--data", "few.csv", "--tolerance", "2%", "--out", "d.h5")
    return arrays("d.h5", "features")


@pytest.mark.parametrize("activation", ["relu", "leaky_relu", "tanh", "sigmoid"])
@pytest.mark.parametrize("radius", [0, 1e-4])
def test_a_gradient_search_stays_inside_and_tight_is_near_it(activation, radius):
    box = wide_model(activation, radius)
    least, most = gradient_search("m.h5", box["lower"], box["upper"])
    outer = -np.inf, np.inf
    for method in ("box", "affine", "tight"):
        lower, upper = ends(predict("m.h5", "d.h5", "--method", method, "--real-arithmetic"))
        assert np.all(
            (outer[0] <= lower) & (lower <= least) & (most <= upper) & (upper <= outer[1])
        )
        outer = lower, upper
    assert np.sum(upper - lower) < 1.02 * np.sum(most - least)

    rows = predict("m.h5", "d.h5", "--attained")
    (lower, upper), attained = ends(rows), ends(rows, "_attained")
    assert np.all((lower < attained[0]) & (attained[1] < upper))
    assert np.sum(attained[1] - attained[0]) > 0.99 * np.sum(most - least)
    # Only a real-arithmetic bound this sharp shows that the range claimed is not too large.
    sharp = ends(predict("m.h5", "d.h5", "--real-arithmetic", "--gap", "1e-5"))
    assert np.all((sharp[0] <= attained[0] + 1e-5) & (attained[1] - 1e-5 <= sharp[1]))
    y = run_network("m.h5", box["upper"], np.float32, np.random.default_rng(0))[:, 0]
    assert np.all((lower <= y) & (y <= upper))


@pytest.mark.parametrize("method", ["box", "affine", "tight"])
def test_threads_that_share_out_the_rows_change_no_bit(pump_model, method):
    header, *rows = PUMP_TABLE.read_text().splitlines()
    Path("t.csv").write_text("\n".join([header, *rows * (1 if method == "tight" else 5)]))
    one, *others = (
        dinn("predict", pump_model, "t.csv", "--method", method, "--threads", threads).stdout
        for threads in (1, 2, 3, 16)
    )
    assert all(other == one for other in others)


def test_the_gap_and_the_budget_end_the_search():
    wide_model("relu", 0)

    def ratios(*options):
        rows = predict("m.h5", "d.h5", "--attained", "--real-arithmetic", *options)
        return np.subtract(*ends(rows)) / np.subtract(*ends(rows, "_attained"))

    assert 1.02 < ratios("--gap", "10%").max() <= 1.1001
    assert ratios("--gap", "0.0001", "--budget", "20000").max() <= 1.000101
    assert ratios("--budget", "2").mean() > ratios("--budget", "20").mean() > ratios().mean()


def test_hundreds_of_features():
    draw = np.random.default_rng(0)
    x = draw.normal(size=(300, 400))
    write_table("t.csv", {**{f"x{i}": x[:, i] for i in range(400)}, "y": np.tanh(x[:, :5].sum(1))})
    options = ["--data", "t.csv", "--target", "y", "--tolerance", "0.002"]
    stage = settings("stages=[{kind: bounds, epochs: 20, l2: 0.1, width_weight: 0}]")
    dinn("train", *options, *stage, "--out", "m.h5")
    least, most = gradient_search("m.h5", x - 0.002, x + 0.002)
    rows = predict("m.h5", "t.csv")
    lower, upper = column(rows, "y_lower"), column(rows, "y_upper")
    assert np.all((lower <= least) & (most <= upper))
    boxes = predict("m.h5", "t.csv", "--method", "box")
    assert np.sum(upper - lower) < 1.2 * np.sum(most - least)
    assert np.sum(upper - lower) < np.sum(column(boxes, "y_upper") - column(boxes, "y_lower")) / 10


def test_explain_shares_the_width_out(pump_model):
    rows = predict(pump_model, PUMP_TABLE, "--explain")[4:60]
    shares = {name: column(rows, f"{TARGET}_share_{name}") for name in FEATURES}
    of_parameters = column(rows, f"{TARGET}_parameter_share")
    assert sum(shares.values()) + of_parameters == pytest.approx(1, abs=1e-5)
    width = -np.subtract(*ends(rows))

    def width_with(*tolerances):
        options = [word for t in ("0", *tolerances) for word in ("--tolerance", t)]
        return -np.subtract(
            *ends(predict(pump_model, PUMP_TABLE, "--real-arithmetic", *options)[4:60])
        )

    assert width_with() == pytest.approx(of_parameters * width, rel=0.02)
    alone = width_with("speed_rpm=0.5%") - width_with()
    assert alone.sum() == pytest.approx((shares["speed_rpm"] * width).sum(), rel=0.05)
    score = evaluate(pump_model, PUMP_TABLE)["all"]
    assert score["mean_input_width"] + score["mean_parameter_width"] == pytest.approx(
        score["mean_width"]
    )
    assert score["mean_parameter_width"] > 0


def test_a_tolerance_for_one_column_keeps_the_others(pump_model):
    usual = predict(pump_model, PUMP_TABLE)
    assert predict(pump_model, PUMP_TABLE, "--tolerance", "speed_rpm=0.5%") == usual
    assert predict(pump_model, PUMP_TABLE, "--tolerance", "speed_rpm=1%") != usual
    refused("predict", pump_model, PUMP_TABLE, "--tolerance", "speed=1%", naming=["'speed'"])


def test_limits(pump_model):
    limits = [f"{TARGET}<=95", f"{TARGET} > 95.5"]
    rows = predict(pump_model, PUMP_TABLE, *(word for text in limits for word in ("--limit", text)))
    assert list(rows[0])[-3:] == [*limits, "status"]
    for row in rows:
        lower, upper = (float(row[f"{TARGET}_{end}"] or "nan") for end in ("lower", "upper"))
        assert row[limits[0]] == ("holds" if upper <= 95 else "fails" if lower > 95 else "unknown")
        assert row[limits[1]] == (
            "holds" if lower > 95.5 else "fails" if upper <= 95.5 else "unknown"
        )
    assert {row[limits[0]] for row in rows if row["status"] == "ok"} == {
        "holds",
        "fails",
        "unknown",
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--limit", "flow<=1"], "no target 'flow'"),
        (["--limit", TARGET], "expected a target"),
        (["--limit", f"{TARGET}<=ten"], "expected a target"),
        (["--limit", f"{TARGET}<=1,000"], "expected a target"),
        (["--gap", "0"], "--gap"),
        (["--budget", "1"], "--budget"),
        (["--method", "box", "--attained"], "only the method tight"),
    ],
)
def test_bad_options(pump_model, options, cause):
    refused("predict", pump_model, PUMP_TABLE, *options, naming=[cause])


@pytest.mark.parametrize("method", ["affine", "tight"])
def test_rows_that_are_missing_huge_or_unbounded(pump_model, method):
    rows = [
        "1500,100,200,20",
        "1500,,200,20",
        "1e999,100,200,20",
        "1e300,100,200,20",
        "9000,100,200,20",
    ]
    Path("x.csv").write_text("\n".join([",".join(FEATURES), *rows]))
    found = predict(pump_model, "x.csv", "--method", method, "--explain")
    assert [row["status"].split()[0] for row in found] == [
        "ok",
        "missing",
        "unbounded",
        "unbounded",
        "outside",
    ]
    assert found[4]["status"].endswith("speed_rpm") and found[4][f"{TARGET}_lower"]
    assert not any("nan" in value for row in found for value in row.values())
