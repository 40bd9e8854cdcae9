"""The default stages: bounds, settle and calibrate."""

import json
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import (
    DATA,
    ROOT,
    arrays,
    calibration_rows,
    column,
    dinn,
    evaluate,
    layer_outputs,
    predict,
    refused,
    same_arrays,
    settings,
    write_table,
)

QUICK = "{kind: bounds, epochs: 60, l2: 0.1, width_weight: 0.03}"
CONCRETE = DATA / "splits/concrete"
TABLE = ["--data", "t.csv", "--target", "y"]


def sensors(rows, seed=0):
    """A smooth target whose noise grows with the first feature."""
    draw = np.random.default_rng(seed)
    a, b, c = draw.uniform(1, 3, (3, rows))
    return {"a": a, "b": b, "c": c, "y": a * b - c + 0.2 * (a - 0.9) * draw.normal(size=rows)}


def train(*stages, options=(), out="m.h5", code=0):
    chosen = settings(f"stages=[{', '.join(stages)}]") if stages else []
    return dinn("train", *TABLE, *options, *chosen, "--out", out, code=code).stderr


def info():
    return json.loads(dinn("info", "m.h5", "--json").stdout)


def band(rows):
    return column(rows, "y_band_lower"), column(rows, "y_band_upper")


def test_the_defaults_need_no_recipe_and_end_in_a_summary():
    write_table("t.csv", sensors(400))
    write_table("new.csv", sensors(2000, 1))
    log = train(options=["--tolerance", "0.5%"])
    own, linear = map(float, re.search(r"RMSE\) is (\S+); a linear fit's is (\S+)", log).groups())
    assert own < linear and "from the parameters" in log
    assert all(word in log for word in ("Enclosure", "Optimum", "Coverage"))
    assert info()["guarantees"] == "enclosure, optimum, coverage" and info()["summary"] in log
    assert evaluate("m.h5", "new.csv")["all"]["midpoint_mse"] < 0.075  # the noise has 0.062
    assert list(predict("m.h5", "new.csv")[0]) == [
        "row", "y_mid", "y_lower", "y_upper", "y_band_lower", "y_band_upper", "status"
    ]  # fmt: skip

    table = np.loadtxt("t.csv", delimiter=",", skiprows=1)
    calibrates = np.isin(np.arange(400), calibration_rows("m.h5"))
    x = np.c_[table[:, :3], np.ones(400)]
    fit = np.linalg.lstsq(x[~calibrates], table[~calibrates, 3], rcond=None)[0]
    assert linear == pytest.approx(np.sqrt(np.mean((x @ fit - table[:, 3])[calibrates] ** 2)), 0.01)


def test_the_demo_uses_the_default_stages():
    assert "stages" not in (ROOT / "datasets/pump.yaml").read_text()


def test_the_width_weight_narrows_boxes_and_is_not_chosen_to_flatten():
    write_table("t.csv", sensors(500))
    write_table("new.csv", sensors(1000, 1))

    def score(weight, tolerance):
        train(
            f"{{kind: bounds, epochs: 100, l2: 0.05, width_weight: {weight}}}",
            options=["--tolerance", tolerance],
        )
        found = evaluate("m.h5", "new.csv", "--method", "box")["all"]
        return np.array([found["midpoint_mse"], found["mean_width"]])

    plain = score(0, "5%")
    error, width = score(0.03, "5%") / plain
    assert width < 1 / 3 and error < 1.3 and score(30, "5%")[0] > 3 * plain[0]
    assert score("", "5%")[0] < 1.15 * plain[0]
    error, width = score("", "0.5%") / score(0, "0.5%")
    assert width < 1 / 2 and error < 1.15


@pytest.mark.skipif(not CONCRETE.exists(), reason="no concrete table")
@pytest.mark.parametrize("split", [4, 19])
def test_a_wide_tolerance_gets_useful_bounds_though_every_weight_costs_a_little(split):
    rows = np.loadtxt(CONCRETE / "data.txt")
    rows = np.delete(rows, np.loadtxt(CONCRETE / f"index_test_{split}.txt", dtype=int), axis=0)
    write_table("t.csv", dict(zip("abcdefghy", rows.T, strict=True)))
    train(
        "{kind: bounds, epochs: 286, l2: 0.1}", "{kind: calibrate}", options=["--tolerance", "5%"]
    )
    found, spread = evaluate("m.h5", "t.csv")["all"], rows[:, -1].std()
    assert found["mean_width"] < 3 * spread and found["midpoint_mse"] < 0.15 * spread**2


def correction(x, y):
    """The ridge-optimal z for this data, in the stored directions at the stored lambda."""
    with h5py.File("m.h5") as file:
        count, targets = len(file["layers"]), y.shape[1]
        joint = file[f"layers/{count - 2}"]
        directions = np.c_[joint["weight_mid"][targets:], joint["bias_mid"][targets:]].astype(float)
        ridge = file["output"].attrs["lambda"] * directions @ directions.T
        y = (y - file["output/shift"][()]) / file["output/scale"][()]
    f, p = np.split(layer_outputs("m.h5", x)[-2], [targets], axis=1)
    return np.linalg.solve(p.T @ p / len(p) + ridge, p.T @ (y - f) / len(p)).T


@pytest.mark.parametrize(
    ("activation", "stage", "more"),
    [
        ("tanh", "{kind: settle}", []),
        ("relu", "{kind: settle, directions: 3}", ["--tolerance", "y=0.01"]),
        ("sigmoid", "{kind: settle, directions: 1, lambda: 0.5}", ["--target", "c"]),
        ("leaky_relu", "{kind: settle}", ["--precision", "float64", "--set", "model.hidden=[]"]),
    ],
)
def test_refits_on_any_data_stay_inside_the_settled_layer(activation, stage, more):
    write_table("t.csv", sensors(120))
    options = [
        "--tolerance",
        "0.5%",
        *more,
        *settings(f"model.activation={activation}", "data.split.by=none"),
    ]
    assert "enclosed the optimal correction" in train(QUICK, stage, options=options)
    reading = more if more[:1] in (["--tolerance"], ["--target"]) else []
    dinn("prepare", *TABLE, "--tolerance", "0.5%", *reading, "--out", "d.h5")
    data, last = arrays("d.h5"), arrays("m.h5", f"layers/{len(info()['layers']) - 1}")
    lower, upper = (
        np.c_[data[f"features/{end}"], data[f"targets/{end}"]] for end in ("lower", "upper")
    )
    inputs, targets = data["features/lower"].shape[1], data["targets/lower"].shape[1]
    mid, radius = last["weight_mid"][:, targets:], last["weight_rad"][:, targets:]

    def refit(table):
        return correction(table[:, :inputs], table[:, inputs:])

    # The worst data for each element of z has every value at the end that raises it.
    centre, slopes = (lower + upper) / 2, np.zeros((*mid.shape, *lower.shape))
    for at in np.ndindex(lower.shape):
        moved = centre.copy()
        moved[at] += 1e-6
        slopes[(..., *at)] = refit(moved) - refit(centre)
    draw = np.random.default_rng(0)
    tables = [np.where(draw.random(lower.shape) < 0.5, lower, upper) for _ in range(20)]
    tables += [
        np.where(s * slopes[at] > 0, upper, lower) for at in np.ndindex(mid.shape) for s in (1, -1)
    ]
    refits = np.array([refit(table) for table in tables])
    assert np.all(np.abs(refits - mid) <= radius)
    assert np.all(2 * radius < 2.5 * np.ptp(refits, axis=0))


def test_settle_says_when_it_can_claim_nothing():
    write_table("t.csv", sensors(200))
    train(QUICK, options=["--tolerance", "30%"], out="before.h5")
    log = train(QUICK, "{kind: settle}", options=["--tolerance", "30%"])
    assert "kept real weights and claims Enclosure only" in log and "share refitted" in log
    assert info()["guarantees"] == "enclosure" and "optimum" not in info()
    assert same_arrays(arrays("m.h5", "layers"), arrays("before.h5", "layers"))
    assert "claims Enclosure only" in train(QUICK, "{kind: settle, lambda: 1000}")


@pytest.mark.parametrize(
    ("stages", "cause"),
    [
        ("{kind: point}, {kind: enclose}, {kind: settle}", "cannot follow enclose"),
        ("{kind: point}, {kind: calibrate}, {kind: settle}", "follow calibrate"),
        ("{kind: calibrate}", "needs a trained model"),
        ("{kind: point}, {kind: settle, epochs: 3}", "epochs"),
        ("{kind: point, width_weight: 1}", "only a bounds stage"),
        ("{kind: point}, {kind: calibrate, coverage: 90}", "coverage"),
    ],
)
def test_stages_that_make_no_sense_are_refused(stages, cause):
    refused("train", *TABLE, *settings(f"stages=[{stages}]"), naming=[cause])


def test_more_training_voids_the_claims_and_seen_rows_cannot_calibrate():
    write_table("t.csv", sensors(300))
    train(
        QUICK, "{kind: settle}", "{kind: calibrate}", options=["--tolerance", "0.2%"], out="all.h5"
    )
    warm = ["--tolerance", "0.2%", *settings("model.from=all.h5")]
    refused("train", *TABLE, *warm, *settings("stages=[{kind: settle}]"), naming=["real weights"])
    train("{kind: calibrate}", options=[*warm, "--seed", "5", "--tolerance", "0.3%"])
    assert np.array_equal(calibration_rows("m.h5"), calibration_rows("all.h5"))
    assert info()["guarantees"] == "enclosure, optimum, coverage"
    assert "flatter" in train("{kind: point, epochs: 1}", options=warm)
    assert info()["guarantees"] == "enclosure" and not {"band", "optimum"} & set(info())
    train("{kind: point, epochs: 1}", options=[*warm, *settings("data.split.by=none")])
    again = ["--tolerance", "1%", *settings("model.from=m.h5", "stages=[{kind: calibrate}]")]
    refused("train", *TABLE, *again, naming=["trained on all these rows"])

    write_table("t.csv", {**sensors(300), "site": np.arange(300) % 20})
    grouped = ["--group", "site", *settings("model.from=all.h5", "stages=[{kind: calibrate}]")]
    refused("train", *TABLE, *grouped, naming=["their groups"])


def test_rounding_does_not_move_discrete_targets_out_of_the_band():
    draw = np.random.default_rng(0)
    x = draw.integers(0, 2, 400)
    write_table("t.csv", {"x": x, "y": np.where(draw.random(400) < 0.3, 1 - x, x)})
    for seed in range(4):
        train("{kind: bounds, epochs: 20, l2: 0}", "{kind: calibrate}", options=["--seed", seed])
        for options in ([], ["--precision", "float64"], ["--backend", "reference"]):
            assert evaluate("m.h5", "t.csv", *options)["all"]["band_coverage"] >= 0.9


def test_a_group_of_most_of_the_rows_does_not_prevent_a_band():
    write_table("t.csv", {**sensors(100), "site": np.arange(100) < 70})
    for seed in range(4):
        assert "on 30 rows" in train(
            QUICK, "{kind: calibrate}", options=["--group", "site", "--seed", seed]
        )


def test_the_band_covers_at_its_rate_and_adapts_to_the_row():
    write_table("t.csv", sensors(3000))
    new = sensors(20000, 1)
    write_table("new.csv", new)
    train("{kind: bounds, epochs: 30, l2: 0.1}", "{kind: calibrate, coverage: 0.8, share: 0.4}")
    lower, upper = band(predict("m.h5", "new.csv"))
    covered, quiet = (lower <= new["y"]) & (new["y"] <= upper), new["a"] < 1.5
    assert covered.mean() == pytest.approx(0.8, abs=0.03) and covered[~quiet].mean() > 0.75
    assert np.mean((upper - lower)[quiet]) < 0.45 * np.mean((upper - lower)[~quiet])
    score = evaluate("m.h5", "new.csv")["all"]
    miss = np.maximum(0, np.maximum(lower - new["y"], new["y"] - upper))
    assert score["band_coverage"] == pytest.approx(covered.mean(), abs=1e-3)
    assert score["interval_score"] == pytest.approx(np.mean(upper - lower + 10 * miss), 1e-4)


@pytest.mark.parametrize(("rows", "wanted", "covered"), [(95, 9, 9), (290, 29, 27), (1000, 99, 90)])
def test_the_band_takes_the_conformal_rank(rows, wanted, covered):
    table = sensors(rows)
    write_table("t.csv", table)
    train(QUICK, "{kind: calibrate}")
    own = calibration_rows("m.h5")
    lower, upper = (end[own] for end in band(predict("m.h5", "t.csv")))
    y = table["y"][own]
    assert len(own) == wanted and np.sum((lower - 1e-5 <= y) & (y <= upper + 1e-5)) == covered


def test_calibration_rows_influence_nothing_but_the_factor():
    table = sensors(200)
    stages = ["{kind: bounds, epochs: 20}", "{kind: settle}", "{kind: calibrate}"]
    write_table("t.csv", table)
    train(*stages, options=["--tolerance", "0.5%"], out="first.h5")
    first = arrays("first.h5")
    for values in table.values():
        values[calibration_rows("first.h5")] *= 1.5
    write_table("t.csv", table)
    train(*stages, options=["--tolerance", "0.5%"])
    second = arrays("m.h5")
    changed = {
        name for name in first if not np.array_equal(first[name], second[name], equal_nan=True)
    }
    assert "band/factor" in changed and changed <= {
        "band/factor",
        "band/ladder",
        "band/radius_limit",
        "band/relative_limit",
    }


@pytest.mark.parametrize(("groups", "basis"), [(20, "empirical"), (400, "conformal")])
def test_groups_stay_whole_and_few_of_them_guarantee_nothing(groups, basis):
    table, site = sensors(1200), np.arange(1200) % groups
    write_table("t.csv", {**table, "site": [f"site {i}" for i in site]})
    log = train(QUICK, "{kind: calibrate}", options=["--group", "site"])
    own = np.isin(np.arange(1200), calibration_rows("m.h5"))
    assert not set(site[own]) & set(site[~own]) and info()["features"] == ["a", "b", "c"]
    assert info()["band"]["groups"] == len(set(site[own])) and info()["band"]["basis"] == basis
    assert ("coverage" in info()["guarantees"]) == (basis == "conformal") != ("empirical" in log)
    assert ("empirical" in dinn("predict", "m.h5", "t.csv").stderr) == (basis == "empirical")
    dinn("prepare", *TABLE, "--group", "site", "--out", "d.h5")
    train(QUICK, "{kind: calibrate}", options=["--group", "site", "--data", "d.h5"], out="again.h5")
    assert same_arrays(arrays("m.h5"), arrays("again.h5"))


@pytest.mark.parametrize(("tolerance", "factor"), [("0.02", 0.1), ("1%", 3)])
def test_the_band_does_not_widen_under_the_tolerance_that_it_was_calibrated_with(tolerance, factor):
    write_table("t.csv", sensors(400))
    train(QUICK, "{kind: calibrate}", options=["--tolerance", tolerance])
    write_table("t.csv", {name: factor * values for name, values in sensors(20).items()})
    own, exact = (band(predict("m.h5", "t.csv", "--tolerance", t)) for t in (tolerance, "0"))
    assert np.subtract(*own) == pytest.approx(np.subtract(*exact), rel=1e-4)


def test_a_float64_model_stays_one_through_a_stage_without_steps():
    write_table("t.csv", sensors(200))
    train(QUICK, options=["--precision", "float64", "--set", "data.split={by: last, rows: 100}"])
    write_table("t.csv", sensors(200, seed=1))
    train("{kind: calibrate}", options=settings("model.from=m.h5"))
    assert info()["precision"] == "float64" and "band" in info()


def test_a_feature_that_varies_less_than_its_tolerance_is_named():
    table = sensors(100)
    write_table("t.csv", table)
    assert "vary less" not in train(QUICK, options=["--tolerance", "1%"])
    write_table("t.csv", table | {"c": table["c"] + 1000})
    assert "uncertainty: 1, such as 'c', known to 10 " in train(
        QUICK, options=["--tolerance", "1%"]
    )


def test_the_band_widens_for_inputs_less_certain_than_in_calibration():
    write_table("t.csv", sensors(400))
    train(QUICK, "{kind: calibrate}", options=["--tolerance", "1%"])
    found = {t: predict("m.h5", "t.csv", "--tolerance", t) for t in ("0", "1%", "2%", "10%")}
    widths = {t: -np.subtract(*band(rows)) for t, rows in found.items()}
    boxes = {t: column(rows, "y_upper") - column(rows, "y_lower") for t, rows in found.items()}
    assert widths["0"] == pytest.approx(widths["1%"], abs=0.005) and np.all(
        widths["2%"] > widths["1%"]
    )
    assert widths["10%"] - widths["1%"] == pytest.approx(boxes["10%"] - boxes["1%"], rel=0.02)


@pytest.mark.parametrize(("rows", "rate"), [(12, 0.9), (150, 0.99)])
def test_too_few_rows_for_the_rate_are_told_and_none_is_wasted(rows, rate):
    write_table("t.csv", sensors(rows))
    log = train(QUICK, f"{{kind: calibrate, coverage: {rate}}}")
    assert "too few" in log and f"needs {round(rate / (1 - rate))} rows" in log
    assert (
        "y_band_lower" not in predict("m.h5", "t.csv")[0] and "coverage" not in info()["guarantees"]
    )
    assert evaluate("m.h5", "t.csv")["training"]["rows"] == rows


@pytest.mark.parametrize("rows", [1, 2, 9, 25])
def test_the_defaults_on_tiny_and_constant_tables(rows):
    write_table("t.csv", {**sensors(rows), "y": np.full(rows, 7.0)})
    train(options=["--tolerance", "1%"])
    assert column(predict("m.h5", "t.csv"), "y_mid") == pytest.approx(7, abs=0.01)


def ranges(rows, seed, exact_inputs):
    draw = np.random.default_rng(seed)
    mid, radius = draw.uniform(-2, 2, rows), draw.uniform(0.3, 0.9, rows)
    y = 2 * mid + 0.1 * draw.normal(size=rows)
    inputs = {"x": mid} if exact_inputs else {"x_lower": mid - radius, "x_upper": mid + radius}
    return {**inputs, "y_lower": y - 3 * radius, "y_upper": y + 3 * radius}


@pytest.mark.parametrize(("exact_inputs", "most_rmse"), [(False, 0.25), (True, 0.6)])
def test_observed_ranges_are_fitted_on_their_ends(exact_inputs, most_rmse):
    new = ranges(3000, 1, exact_inputs)
    write_table("t.csv", ranges(1000, 0, exact_inputs))
    write_table("new.csv", new)
    log = train("{kind: bounds, epochs: 150, l2: 0.03}", "{kind: settle}", "{kind: calibrate}")
    assert "observed ranges" in log and info()["guarantees"] == "enclosure, coverage"
    rows, score = predict("m.h5", "new.csv"), evaluate("m.h5", "new.csv")["all"]
    lower, upper, y_lower, y_upper = (
        column(rows, "y_lower"),
        column(rows, "y_upper"),
        new["y_lower"],
        new["y_upper"],
    )
    rmse = np.sqrt(np.mean((lower - y_lower) ** 2 + (upper - y_upper) ** 2) / 2)
    common = np.maximum(0, np.minimum(upper, y_upper) - np.maximum(lower, y_lower))
    assert score["endpoint_rmse"] == pytest.approx(rmse, 1e-4) and rmse < most_rmse
    assert score["overlap"] == pytest.approx(
        np.mean(common / (np.maximum(upper, y_upper) - np.minimum(lower, y_lower))), 1e-4
    )
    assert score["containment"] == pytest.approx(
        np.mean((lower <= y_lower) & (y_upper <= upper)), abs=1e-3
    )
    below, above = band(rows)
    assert np.mean((below <= y_lower) & (y_upper <= above)) == pytest.approx(0.9, abs=0.07)


def test_errors_of_measurement_are_not_fitted_as_ranges():
    table = sensors(300)
    write_table("t.csv", table)
    assert "observed ranges" not in train(QUICK, options=["--tolerance", "y=1"])
    assert "endpoint_rmse" in evaluate("m.h5", "t.csv")["all"]
    write_table("t.csv", ranges(300, 0, False))
    assert "observed ranges" not in train(QUICK, options=settings("data.target_kind=errors"))
    log = train(QUICK, options=["--tolerance", "y=1%"])
    assert "observed ranges" in log and "the tolerance of y is not used" in log


def test_a_whole_number_is_one_label_however_it_is_spelt():
    write_table("t.csv", {**sensors(60), "side": ["2", "2.0", "3.00", "3.5"] * 15})
    train(QUICK, options=["--categorical", "side"])
    assert info()["features"][3:] == ["side=2", "side=3", "side=3.5"]


def test_categories_and_ignored_columns():
    table, kind = sensors(600), np.array(["pump", "fan, big", "=valve"])[np.arange(600) % 3]
    table["y"] += 5 * (kind == "pump")
    write_table("t.csv", {"id": [f"n{i}" for i in range(600)], **table, "kind": kind})
    refused("train", *TABLE, "--set", "data.features=[id]", naming=["id", "--ignore"])
    options = [
        "--ignore",
        "id",
        "--categorical",
        "kind",
        "--tolerance",
        "1%",
        "--tolerance",
        "a=0.1",
    ]
    assert "3 categories of kind, as spelt: '=valve' (200), 'fan, big' (200)" in train(
        QUICK, options=options
    )
    assert info()["features"] == ["a", "b", "c", "kind==valve", "kind=fan, big", "kind=pump"]
    assert evaluate("m.h5", "t.csv")["held_out"]["midpoint_mse"] < 0.15
    dinn("prepare", *TABLE, *options, "--out", "d.h5")
    widths = arrays("d.h5")["features/upper"] - arrays("d.h5")["features/lower"]
    assert widths[:, 0] == pytest.approx(0.2) and widths[:, 1] == pytest.approx(0.02 * table["b"])
    assert not widths[:, 3:].any()

    Path("x.csv").write_text("kind,a,b,c\npump,2,2,2\n=valve,2,2,2\nmill,2,2,2\n,2,2,2\n")
    rows = predict("m.h5", "x.csv")
    assert float(rows[0]["y_mid"]) - float(rows[1]["y_mid"]) == pytest.approx(5, abs=0.5)
    assert [row["status"] for row in rows[2:]] == ["missing known category of kind"] * 2
    for option in ("--ignore", "--categorical", "--group"):
        refused("train", *TABLE, *options, option, "knid", naming=["'knid'"])
    refused("train", *TABLE, "--ignore", "y", naming=["'y'"])
