"""Cross-validation."""

import datetime
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    WAVES,
    column,
    dinn,
    evaluate,
    predict,
    refused,
    settings,
    write_table,
    write_waves,
)

SHORT = settings("model.hidden=[8]", "stages=[{kind: point, epochs: 20, rate: 0.02}]")
WHOLE = settings(
    "model.hidden=[8]", "stages=[{kind: bounds, epochs: 10}, {kind: settle}, {kind: calibrate}]"
)
# With no steps and no hidden layer, a model predicts about the mean of its training targets.
MEAN = settings("model={hidden: [], init_scale: 1e-12}", "stages=[{kind: point, epochs: 0}]")


def cv(*options, code=0):
    return json.loads(dinn("cv", *WAVES, *options, "--rows", "1-2000", "--json", code=code).stdout)


def days(weeks):
    return [
        datetime.date(2026, 1, 5) + datetime.timedelta(weeks=int(w), days=i % 7)
        for i, w in enumerate(weeks)
    ]


def test_a_fold_is_a_run_of_training_on_the_other_rows():
    weeks = np.arange(240) // 10
    write_waves("t.csv", 240, day=days(weeks))
    options = [*WHOLE, *settings("data.date=day"), "--tolerance", "1%"]
    result = cv(*options, "--folds", "3")
    assert result["by"] == "week" and result["scores"]["rows"] == 240
    split = settings("data.split={by: week, every: 3, offset: 1}")
    dinn("train", *WAVES, *options, *split, "--out", "m.h5")
    for key, value in evaluate("m.h5", "t.csv")["held_out"].items():
        assert key == "by_target" or result["folds"][1]["scores"][key] == pytest.approx(value)
    assert (
        result["folds"][1]["box_scores"]["mean_width"]
        == evaluate("m.h5", "t.csv", "--method", "box")["held_out"]["mean_width"]
    )
    drawn = np.array(result["targets"][0]["drawn"]["band_upper"])[weeks % 3 == 1]
    assert drawn == pytest.approx(
        column(predict("m.h5", "t.csv"), "y_band_upper")[weeks % 3 == 1], abs=1e-5
    )

    own = [fold["scores"]["midpoint_mse"] for fold in result["folds"]]
    assert result["scores"]["midpoint_mse"] == pytest.approx(np.mean(own))
    assert result["fold_sd"]["midpoint_mse"] == pytest.approx(np.std(own, ddof=1))
    target = result["targets"][0]
    assert sum(target["input_widths"]) == pytest.approx(result["scores"]["mean_input_width"])
    assert target["coverage"]["band"][4] == pytest.approx(result["scores"]["band_coverage"])
    assert target["coverage"]["band"][0] < target["coverage"]["band"][4]


def test_nothing_of_a_fold_reaches_its_model():
    """Not through the normalisation, the trials, the stopping or the calibration."""
    weeks = np.arange(200) // 10
    stages = "stages.0={kind: bounds, epochs: 10, stop: {patience: 2}}"
    options = [
        *settings("model.hidden=[8]", stages, "data.date=day", "data.split.by=row"),
        "--folds",
        "2",
    ]
    x, y = write_waves("t.csv", 200, day=days(weeks))
    before = cv(*options)["targets"][0]["drawn"]
    x[1:10] *= 50
    write_table(
        "t.csv",
        dict(zip("abc", x.T, strict=True))
        | {"y": np.where(weeks % 2, y, 100 - y), "day": days(weeks)},
    )
    after = cv(*options)["targets"][0]["drawn"]
    for name in ("mid", "upper", "band_lower"):
        assert before[name][20:30] == after[name][20:30] and before[name][10] != after[name][10]


def training_units(*options, units, **more):
    """For each unit, the units that trained its model. Unit u has two rows with the target 2^u."""
    write_table("t.csv", {"a": np.arange(len(units)), "y": 2.0**units} | more)
    result = cv(*MEAN, "--precision", "float64", *options)
    counts = {fold["training_rows"] // 2 for fold in result["folds"]}
    found = {}
    for row, mid in zip(result["drawn"]["row"], result["targets"][0]["drawn"]["mid"], strict=True):
        sums = [
            round(mid * n)
            for n in counts
            if abs(mid * n - round(mid * n)) < 1e-4 and round(mid * n).bit_count() == n
        ]
        found[units[int(row) - 1]] = {u for u in range(20) if sums[0] >> u & 1}
    return result, found


def test_groups_stay_whole():
    units = np.tile(np.arange(12), 2)
    result, trained = training_units(
        "--group", "g", "--folds", "4", units=units, g=[f"site {u}" for u in units]
    )
    assert result["by"] == "group" and len({frozenset(s) for s in trained.values()}) == 4
    assert all(unit not in others and len(others) == 9 for unit, others in trained.items())


def test_weeks_take_turns_even_with_gaps():
    units = np.repeat(np.arange(8), 2)
    for step in (1, 2):
        _, trained = training_units(
            *settings("data.date=day"), "--folds", "2", units=units, day=days(step * units)
        )
        assert trained == {u: set(range(1 - u % 2, 8, 2)) for u in range(8)}


def test_time_tests_only_later_weeks_whatever_the_order_of_the_file():
    units = np.random.default_rng(0).permutation(np.repeat(np.arange(8), 2))
    _, trained = training_units(
        *settings("data.date=day"), "--by", "time", "--folds", "3", units=units, day=days(units)
    )
    assert trained == {u: set(range(u - u % 2)) for u in range(2, 8)}
    result, trained = training_units("--by", "time", "--folds", "3", units=np.sort(units))
    assert result["by"] == "order" and trained == {u: set(range(u - u % 2)) for u in range(2, 8)}


def test_rows_with_no_date_are_left_out():
    write_waves("t.csv", 40, day=["", "", *days(np.arange(38) // 10)])
    result = dinn("cv", *WAVES, *MEAN, *settings("data.date=day"))
    assert "4 folds by week" in result.stderr and "left out 2 rows with no date" in result.stderr
    assert result.stdout.splitlines()[-2].split()[:2] == ["all", "38"]


def test_random_folds_follow_the_seed_and_not_the_threads():
    write_waves("t.csv", 103)
    one, two, other = (
        cv(*SHORT, *more) for more in (["--threads", 1], ["--threads", 2], ["--seed", 1])
    )
    assert sorted(fold["scores"]["rows"] for fold in one["folds"]) == [20, 20, 21, 21, 21]
    assert one["drawn"]["row"] == list(range(1, 104))
    assert one["scores"] == two["scores"] and one["targets"] == two["targets"]
    assert one["scores"] != other["scores"]


@pytest.mark.parametrize("kind", ["dropout", "gaussian_process"])
def test_rivals(kind):
    write_waves("t.csv", 100)
    result = cv(*settings(f"model.kind={kind}"), "--folds", "2")
    assert result["model_kind"] == kind and result["guarantees"] == "enclosure, coverage"
    assert result["targets"][0]["coverage"]["normal"][4] == pytest.approx(
        result["scores"]["normal_coverage"]
    )


def test_a_blow_up_is_a_result():
    write_waves("t.csv", 100)
    options = settings("stages=[{kind: enclose, optimizer: sgd, rate: 1, epochs: 50}]")
    log = dinn("cv", *WAVES, *options, "--out", "r.json", code=3)
    assert log.stdout.count("blew up") == 5 and "5 of 5 folds blew up" in log.stderr
    result = json.loads(Path("r.json").read_text())
    assert result["folds_blown_up"] == 5 and result["curve"]["blew_up"]


def test_a_warm_start_that_knows_the_rows_is_refused():
    write_waves("t.csv", 50)
    dinn("train", *WAVES, *SHORT, "--out", "m.h5")
    options = [*WAVES, *SHORT, *settings("model.from=m.h5")]
    refused("cv", *options, naming=["m.h5 was trained on rows of this data"])
    write_waves("t.csv", 50, seed=1)
    dinn("cv", *options)


@pytest.mark.parametrize(
    ("options", "naming"),
    [
        (["--folds", "1"], ["cv.folds", "from 2"]),
        (["--folds", "31"], ["31 folds need 31 usable rows, and there are 30"]),
        (["--by", "month"], ["cv.by", "week"]),
        (["--by", "week"], ["data.date"]),
        (["--by", "group"], ["--group"]),
        (["--group", "g", "--folds", "4"], ["4 groups, and there are 3"]),
        (["--rows", "9-2"], ["--rows"]),
    ],
)
def test_bad_requests(options, naming):
    write_waves("t.csv", 30, g=np.arange(30) % 3)
    refused("cv", *WAVES, *SHORT, *options, naming=naming)


def test_a_fold_stops_on_other_weeks_than_its_own():
    write_waves("t.csv", 120, day=days(np.arange(120) // 4))
    split = settings("data.date=day", "data.split={by: week, every: 5}", "stages.0.stop.patience=3")
    assert cv(*SHORT, *split)["scores"]["rows"] == 120


def test_folds_with_too_few_rows_for_a_band_say_so():
    write_waves("t.csv", 22)
    done = dinn("cv", *WAVES, *settings("model.kind=gaussian_process"), "--out", "r.json")
    assert done.stderr.count("made no band") == 2 and "unbounded" not in done.stdout
    dinn("report", "r.json", "--out", "r.html")
    assert "no band in 2 folds" in Path("r.html").read_text()


@pytest.mark.parametrize("command", ["cv", "search", "report"])
def test_a_model_is_never_overwritten(command, pump_model):
    write_waves("t.csv", 22)
    Path("m.h5").write_bytes(pump_model.read_bytes())
    inputs = [pump_model] if command == "report" else WAVES
    assert "would be lost" in dinn(command, *inputs, "--out", "m.h5", code=2).stderr
    assert Path("m.h5").read_bytes() == pump_model.read_bytes()
