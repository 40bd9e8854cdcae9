from pathlib import Path

import h5py
import pytest
from helpers import PUMP_RECIPE, PUMP_TABLE, arrays, dinn, evaluate, refused, same_arrays, settings

START = b"data:\n  targets: flow_l_min\n  date: date\n"


@pytest.mark.parametrize(
    ("rest", "naming"),
    [
        (b"  featrues: [a]\n", ["r.yaml:4:3", "data.featrues", "features"]),
        (b"  date: day\n", ["r.yaml:4:3", "twice"]),
        (b"  features: [speed]\n", ["pump.csv:1", "'speed'", "r.yaml:4:14"]),
        (b"  features: [flow_l_min]\n", ["r.yaml:2:12", "already"]),
        (b"  features: []\n", ["r.yaml:4:13", "empty"]),
        (b"  uncertainty: [{columns: speed, beta: 1%}]\n", ["'speed'", "uncertainty.0.columns"]),
        (b"  uncertainty: [{tolerance: -1%}]\n", ["r.yaml:4:29", "'-1%'"]),
        (b"  uncertainty: [{tolerance: 1, beta: 1%}]\n", ["r.yaml:4:17", "either"]),
        (b"  uncertainty: [{beta: 1%, months: [13]}]\n", ["months.0", "1 to 12"]),
        (b"  uncertainty: [{beta: 1%, from: 1/2/2026}]\n", ["from", "2004-03-31"]),
        (b"  split: week\n", ["r.yaml:4:10", "data.split"]),
        (b"  split: {by: week, every: 99, offset: 98}\n", ["holds out none"]),
        (b"model: {hidden: [8, 0]}\n", ["r.yaml:4:21", "model.hidden.1"]),
        (b"model: {activation: gelu}\n", ["'gelu'", "leaky_relu"]),
        (b"model: {from: nowhere.h5}\n", ["r.yaml:4:15", "nowhere.h5"]),
        (b"stages: []\n", ["r.yaml:4:9", "at least one"]),
        (b"stages: [{epochs: 1}]\n", ["stages.0", "kind"]),
        (b"stages: [{kind: point, rate: fast}]\n", ["stages.0.rate", "'fast'"]),
        (b"stages: [{kind: point, epochs: 1.5}]\n", ["stages.0.epochs", "whole"]),
        (b"stages: [{kind: point, weight_radius: 1}]\n", ["stages.0.weight_radius", "enclose"]),
        (b"stages: [{kind: point, factor: 0.5}]\n", ["stages.0.factor", "schedule"]),
        (b"stages: [{kind: point, rate: 1, l2: 1}]\n", ["stages.0.l2"]),
        (b"stages: &loop [*loop]\n", ["r.yaml", "holds itself"]),
        (b"stages: [\n", ["r.yaml:5:1", "not valid YAML"]),
        (b"model:\n\thidden: 3\n", ["r.yaml:5:1", "tabs"]),
        (b"# 5 \xb0C\n", ["r.yaml:4", "UTF-8"]),
        (b"---\nseed: 1\n", ["r.yaml:4", "second"]),
    ],
)
def test_bad_recipes(rest, naming):
    Path("r.yaml").write_bytes(START + rest)
    refused("train", "r.yaml", "--data", PUMP_TABLE, naming=naming)


@pytest.mark.parametrize(
    ("setting", "naming"),
    [
        ("seed", ["KEY=VALUE"]),
        ("stages.7.rate=1", ["stages.7"]),
        ("stages.first.rate=1", ["stages.first"]),
        ("stages.1.optimiser=sgd", ["setting stages.1.optimiser", "optimizer"]),
        ("model.hidden=[1,", ["model.hidden", "YAML"]),
        ("model.hidden=&a [*a]", ["nests"]),
        ("data.date=", ["no dates were read", "data.date"]),
    ],
)
def test_bad_settings(setting, naming):
    refused("train", PUMP_RECIPE, "--set", setting, naming=naming)


def test_a_table_is_not_a_recipe():
    refused("train", PUMP_TABLE, naming=["pump.csv", "not a recipe"])


def test_the_stored_recipe_reproduces_the_model():
    changes = settings(
        "stages.0.epochs=3", "stages.2={kind: enclose, epochs: 1}", "data.split.by=random"
    )
    dinn("train", PUMP_RECIPE, *changes, "--seed", "9", "--tolerance", "0.2%", "--out", "a.h5")
    with h5py.File("a.h5") as file:
        Path("r.yaml").write_bytes(
            b"\xef\xbb\xbf" + file.attrs["recipe"].replace("\n", "\r\n").encode()
        )
    dinn("train", "r.yaml", "--data", PUMP_TABLE, "--out", "b.h5")
    assert same_arrays(arrays("a.h5"), arrays("b.h5")) and arrays("a.h5")["history/stage"][-1] == 3


def test_a_setting_changes_one_use_of_an_anchor():
    Path("r.yaml").write_bytes(START + b"stages: [&s {kind: point, epochs: 2}, *s]\n")
    dinn("train", "r.yaml", "--data", PUMP_TABLE, "--set", "stages.1.epochs=1", "--out", "m.h5")
    assert arrays("m.h5")["history/stage"].tolist() == [1, 1, 1, 2, 2]


@pytest.mark.parametrize(
    ("split", "rows"),
    [
        ("{by: row, every: 4, offset: 1}", 178),
        ("{by: random}", 143),
        ("{by: week, every: 2}", 360),
        ("{by: none}", 0),
    ],
)
def test_splits(split, rows):
    dinn(
        "train", PUMP_RECIPE, *settings(f"data.split={split}", "stages.0.epochs=1"), "--out", "m.h5"
    )
    report = evaluate("m.h5", PUMP_TABLE)
    assert report.get("held_out", {"rows": 0})["rows"] == rows == 712 - report["training"]["rows"]


def test_held_out_rows_do_not_shape_the_model():
    lines = PUMP_TABLE.read_text().splitlines()
    lines[1] = lines[1].split(",")[0] + ",1300,100,200,19,80"  # a row of week 0
    Path("t.csv").write_text("\n".join(lines))
    dinn("train", PUMP_RECIPE, "--out", "a.h5")
    dinn("train", PUMP_RECIPE, "--data", "t.csv", "--out", "b.h5")
    assert all(
        same_arrays(arrays("a.h5", g), arrays("b.h5", g)) for g in ("layers", "input", "output")
    )


def test_an_empty_value_stays_empty_in_the_stored_recipe():
    stage = "stages=[{kind: point, epochs: 1, rate: }]"
    dinn("train", PUMP_RECIPE, *settings(stage), "--out", "m.h5")
    assert (
        "bounded 712"
        in dinn("predict", "m.h5", PUMP_RECIPE.parents[2] / "datasets/pump.csv").stderr
    )
