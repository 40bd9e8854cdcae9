"""Tables in memory and models, against the program on the same table as text."""

import copy
import json
import pickle
from pathlib import Path

import dinn
import numpy as np
import pandas as pd
import pytest
from conftest import QUICK, ROOT, printed, program, waves

RECIPE = """
data:
  targets: [y, z]
  date: day
  missing: -200
  uncertainty:
    - tolerance: 1%
    - {columns: a, tolerance: 0.25, where: b < 0}
    - {columns: b, radius: spread, where: site = north}
    - {columns: y, tolerance: 0.125, months: [3]}
  limits: {columns: a, lower: -2, upper: 2}
stages: [{kind: bounds, epochs: 20, l2: 0, width_weight: 0.1}, {kind: settle}, {kind: calibrate}]
"""


def messy():
    x, y = waves(300)
    count = np.arange(len(x))
    frame = pd.DataFrame({"id": count, "a": x[:, 0], "b": x[:, 1], "y": y, "z": x[:, 2] ** 2})
    frame["c_min"], frame["c_max"], frame["spread"] = x[:, 2], x[:, 2] + 1 / 8, count % 4 / 16
    frame["day"] = pd.Timestamp("2004-03-01") + pd.to_timedelta(count, "D")
    frame["site"], frame["open"] = np.array(["north", "süd", "east"])[count % 3], count % 2 == 0
    frame["n"] = pd.array(count % 7, "Int64")
    frame.loc[3, "a"], frame.loc[5, "b"], frame.loc[7, "site"] = np.nan, -200, None
    frame.loc[9, "n"] = pd.NA
    frame.to_csv("t.csv", index=False)
    Path("r.yaml").write_text(RECIPE)
    return frame


def test_a_frame_trains_the_model_that_its_file_does():
    frame = messy()
    program("train", "r.yaml", "--data", "t.csv", "--out", "theirs.h5")
    with pytest.raises(ValueError, match="left out 1 rows with no b"):
        dinn.train(frame, recipe="r.yaml")
    model = dinn.train(frame, recipe=Path("r.yaml"), drop_incomplete=True)
    model.save("ours.h5")
    assert "site=süd" in model.features and "c" in model.features and "id" not in model.features
    assert Path("ours.h5").read_bytes() == Path("theirs.h5").read_bytes()
    assert model.info == json.loads(program("info", "ours.h5", "--json"))


def assert_printed(found, table, name):
    """Text is rounded outward."""
    for t, target in enumerate("yz"):
        for end, ours in zip(("lower", "upper"), found, strict=True):
            theirs = table[f"{target}_{name}{end}"].to_numpy(float)
            np.testing.assert_allclose(ours[:, t], theirs, rtol=1e-7, atol=1e-7)


def test_a_frame_is_predicted_as_its_file_is():
    frame = messy()
    program("train", "r.yaml", "--data", "t.csv", "--out", "m.h5")
    model, table = dinn.load("m.h5"), printed("m.h5", "t.csv", "--limit", "z<1", "--explain")
    shuffled = frame[frame.columns[::-1]].drop(columns=["y", "z"])
    found = model.predict_all(shuffled, limits="z<1", explain=True)
    assert found.status == list(table["status"]) and found.status[5] == "missing b"
    assert found.status[3] == "assumed the range of a" and found.mean is None
    assert found.verdicts["z<1"][10:] == list(table["z<1"][10:])
    np.testing.assert_allclose(
        found.shares[:, 1, 1], table["z_share_b"].to_numpy(float), 1e-2, 1e-3
    )
    for bounds in (found.bounds, model.predict_bounds(shuffled)):
        assert_printed(bounds, table, "")
    for band in (found.band, model.predict_band(shuffled)):
        assert_printed(band, table, "band_")
    np.testing.assert_array_equal(model.predict(shuffled), found.mid)
    options = "--method", "box", "--tolerance", "0.5", "--real-arithmetic", "--precision", "float64"
    bounds = model.predict_bounds(
        frame, method="box", tolerance=0.5, real_arithmetic=True, precision="float64"
    )
    assert_printed(bounds, printed("m.h5", "t.csv", *options), "")


def test_the_float64_beside_a_recipes_decimal_is_that_number():
    x, y = waves()
    x[0, 0], x[1:3, 1] = -999.9, [0.1, 0.3]
    rules = [{"columns": "x2", "tolerance": 1, "where": f"x1 = {value}"} for value in (0.1, 0.3)]
    settings = {"stages": QUICK, "data.missing": -999.9, "data.uncertainty": rules}
    lower, upper = dinn.train(x, y, settings=settings, drop_incomplete=True).predict_bounds(x)
    assert np.isnan(lower[0]) and np.all((upper - lower)[1:3] > 0.01)
    assert np.all((upper - lower)[3:] < 1e-3)


@pytest.fixture(scope="module")
def model():
    return dinn.train(*waves(), tolerance=0.125, settings={"stages": QUICK})


def test_ends_take_the_place_of_the_tolerance(model):
    x, y = waves()
    by_ends = dinn.train(
        dinn.Interval(x - 0.125, x + 0.125), y, tolerance=9, settings={"stages": QUICK}
    )
    expected = model.predict_bounds(x)
    mixed = {"x2": x[:, 2], "x1": (x[:, 1] - 0.125, x[:, 1] + 0.125), "x0": list(x[:, 0])}
    np.testing.assert_array_equal(by_ends.predict_bounds((x - 0.125, x + 0.125)), expected)
    np.testing.assert_array_equal(model.predict_bounds(mixed), expected)
    np.testing.assert_array_equal(
        model.predict_bounds((x, x)), model.predict_bounds(x, tolerance=0)
    )


@pytest.mark.parametrize("method", ["box", "affine", "tight"])
def test_bounds_hold_every_output_that_is_tried(model, method):
    x, draws = waves(20)[0], np.random.default_rng(1)
    lower, upper = model.predict_bounds(x, method=method)
    tried = np.array([model.predict(x + draws.choice([-0.125, 0.125], x.shape)) for _ in range(60)])
    assert np.all((lower <= tried) & (tried <= upper))
    assert (
        np.mean(upper - lower)
        < {"box": 9, "affine": 1.6, "tight": 1.1}[method] * np.ptp(tried, axis=0).mean()
    )


@pytest.mark.parametrize("gap", [None, np.nan, -200])
def test_an_array_is_read_by_the_stored_rules_as_a_frame_is(gap):
    x, y = waves()
    rules = [
        {"tolerance": "1% + 0.01"},
        {"columns": "x1", "below": 0.3, "above": "2%", "where": "x0 < 0"},
    ]
    limits = {"columns": "x2", "lower": -2, "upper": 2}
    stages = [*QUICK, {"kind": "calibrate"}]
    given = {"data.uncertainty": rules, "data.limits": limits, "data.missing": -200}
    trained = dinn.train(x, y, settings=given | {"stages": stages})
    x[0, 2], x[1, 1] = 2, x[1, 1] if gap is None else gap
    whole = trained.predict_all(pd.DataFrame(x, columns=trained.features))
    assert np.isnan(whole.mid).sum() == (gap is not None)
    np.testing.assert_array_equal(trained.predict(x), whole.mid)
    np.testing.assert_array_equal(trained.predict_bounds(x), whole.bounds)
    np.testing.assert_array_equal(trained.predict_band(x), whole.band)


def test_any_layout_in_memory_gives_the_same(model):
    x = waves()[0]
    expected = np.array(model.predict_bounds(x))
    packed = np.zeros(len(x), [("flag", "u1"), ("x", "f8", 3)])
    packed["x"] = x
    others = [np.asfortranarray(x), x.astype("f4"), x.astype(">f8"), x.astype(object), x.tolist()]
    others.append(np.frompyfunc(np.float32, 1, 1)(x))
    for other in (*others, packed["x"], pd.DataFrame(x), pd.DataFrame(x).astype("Float64")):
        np.testing.assert_array_equal(model.predict_bounds(other), expected)
    np.testing.assert_array_equal(model.predict_bounds(x[::-1]), expected[:, ::-1])
    repeated = model.predict_bounds(np.broadcast_to(x[0], x.shape))
    np.testing.assert_array_equal(repeated.lower, np.full(len(x), expected[0, 0]))
    ends = np.asfortranarray(x - 0.125), x + 0.125
    np.testing.assert_array_equal(model.predict_bounds(ends), expected)


@pytest.mark.parametrize(
    ("given", "options", "words"),
    [
        (np.zeros((2, 2)), {}, "3 columns"),
        (np.zeros(3), {}, "rows x columns"),
        (np.zeros((0, 3)), {}, "0 rows"),
        ([[0, 0, 0], [0, np.inf, 0]], {}, r"row 2: column 2 \(x1\): infinity"),
        (dinn.Interval([[0, 0, 2]], [[0, 0, 1]]), {}, "lower end 2 is above"),
        ({"x0": [1], "x1": [1], "x_2": [1]}, {}, "no column 'x2'.*it has 'x0', 'x1', 'x_2'"),
        ({"x0": [1], "x1": [1, 2], "x2": [1]}, {}, "'x1'.*one value for each row"),
        ({"x0": [1], "x1": [[1]], "x2": [1]}, {}, "'x1'.*one value for each row"),
        ({"x0": 1, "x1": 1, "x2": 1}, {}, "'x0'.*one value for each row"),
        ({"x0": [1], "x1": ["high"], "x2": [1]}, {}, "'high' is not a number"),
        (pd.DataFrame([[1, 2, 3]], columns=["x0", "x0", "x2"]), {}, "same name"),
        ([[0, 0, 2**53 + 1]], {}, "'x2'.*exactly"),
        ([[0.5, 0, 2**53 + 1]], {}, "exactly"),
        (
            {"x0": [0, 0], "x1": [0, 0], "x2": pd.Series([2**53 + 1, None], dtype="Int64")},
            {},
            "exactly",
        ),
        (pd.DataFrame([[1, 2, 3]], columns=["x2", "x1", 0]), {}, "named by texts"),
        (pd.DataFrame([[1, 2, 3]], columns=[2, 1, 0]), {}, "in order from 0"),
        ((pd.DataFrame(np.eye(3)), pd.DataFrame(np.ones((3, 3)))[::-1]), {}, "indexes"),
        ([[0, 0, 0]], {"method": "best"}, "box, affine, tight"),
        ([[0, 0, 0]], {"tolerance": {"x9": 1}}, "'x9' is not a feature"),
        ([[0, 0, 0]], {"tolerance": [1, 2]}, "each of 3 columns"),
        ([[0, 0, 0]], {"tolerance": -1}, "tolerance"),
        ([[0, 0, 0]], {"budget": -1}, "budget"),
        ([[0, 0, 0]], {"settings": {"seed": 1}}, "only how data is read"),
    ],
)
def test_bad_input(model, given, options, words):
    with pytest.raises(ValueError, match=words):
        model.predict_bounds(given, **options)


def test_intervals_are_no_labels_or_conditions():
    x, y = waves()
    columns = {"a": x[:, 0], "b": (x[:, 1], x[:, 1] + 1), "y": y}
    rule = {"data.uncertainty": {"columns": "a", "tolerance": 1, "where": "b < 0"}}
    for options in ({"groups": "b"}, {"categorical": ["b"]}, {"settings": rule}):
        with pytest.raises(ValueError, match="'b' holds intervals"):
            dinn.train(columns, "y", **options)


@pytest.mark.parametrize("kind", ["network", "dropout", "gaussian_process"])
def test_pickles_and_copies_are_whole(kind):
    x, y = waves()
    settings = {"model.kind": kind} | ({} if kind == "gaussian_process" else {"stages.0.epochs": 5})
    first = dinn.train(x, y, tolerance="1%", settings=settings)
    expected, info = first.predict_all(x), first.info
    others = [pickle.loads(pickle.dumps(first)), copy.deepcopy(first)]
    del first
    for other in others:
        assert other.info == info and (other.predict_all(x).sd is None) == (kind == "network")
        np.testing.assert_array_equal(other.predict_bounds(x), expected.bounds)
        np.testing.assert_array_equal(other.predict_band(x), expected.band)


def test_files(model):
    x = waves()[0]
    model.export("n.onnx")
    model.export("n.c", name="wave")
    assert "wave_bounds" in Path("n.c").read_text()
    np.testing.assert_allclose(dinn.load("n.onnx").predict(x), model.predict(x), atol=1e-5)
    with pytest.raises(FileNotFoundError):
        dinn.load("absent.h5")
    with pytest.raises(ValueError, match="not an HDF5 file"):
        dinn.load(ROOT / "README.md")
    with pytest.raises((ValueError, dinn.DinnError), match="absent/m.h5"):
        model.save("absent/m.h5")
    with pytest.raises(ValueError, match="no band"):
        model.predict_band(x)


def test_a_run_that_blows_up_hands_over_its_best_model():
    x, y = waves()
    stages = [*QUICK, {"kind": "enclose", "optimizer": "sgd", "rate": 0.5, "epochs": 50}]
    with pytest.raises(dinn.BlewUpError, match="stage 2") as raised:
        dinn.train(x, y, tolerance=0.1, settings={"stages": stages})
    again = pickle.loads(pickle.dumps(raised.value))
    assert np.isfinite(again.model.predict_bounds(x)).all()


def test_positions_are_those_of_the_features():
    x, y = waves()
    table = pd.DataFrame({"y": y, "a": x[:, 0], "b": x[:, 1], "c": x[:, 2]})
    model = dinn.train(table, "y", tolerance=[0, 0, 0.5], settings={"stages": QUICK})
    expected = model.predict_bounds(table, tolerance={"a": 0, "b": 0, "c": 0.5})
    np.testing.assert_array_equal(model.predict_bounds(table), expected)
    np.testing.assert_array_equal(
        model.predict_bounds(table[["c", "b", "a"]], tolerance=[0, 0, 0.5]), expected
    )
