"""Each kind of layer and loss, in each stage and method, against NumPy."""

import json

import h5py
import numpy as np
import pytest
import stems
from helpers import column, dinn, leave_checkpoint, predict, refused, settings, write_table

ROWS, RATE, RADIUS = 10, 2.0**-14, 2.0**-6
CONV = "{kind: conv, filters: 3, kernel: [3, 2], stride: [2, 1], padding: 1, activation: tanh}"
NETWORKS = {
    "conv": ("[2, 5, 4]", f"[{CONV}, {{kind: conv, filters: 2, kernel: 2}}, {{kind: flatten}}]"),
    "max_pool": ("[2, 5, 4]", f"[{CONV}, {{kind: max_pool, kernel: 3, stride: 2, padding: 1}}]"),
    "average_pool": (
        "[1, 6, 4]",
        f"[{{kind: average_pool, kernel: [3, 2], stride: 1, padding: 1}}, {CONV}]",
    ),
    "conv_1d": (
        "[2, 9]",
        "[{kind: conv, filters: 3, padding: 2, activation: identity}, {kind: max_pool}]",
    ),
    "elman": ("[2, 4]", "[{kind: elman, units: 3}]"),
    "gru": ("[2, 4]", "[{kind: gru, units: 3}]"),
    "lstm": ("[2, 4]", "[{kind: lstm, units: 3}]"),
    "stacked": (
        "[2, 5]",
        "[{kind: lstm, units: 2}, {kind: conv, filters: 2, kernel: 2, activation: sigmoid}, "
        "{kind: gru, units: 2}, {kind: flatten}]",
    ),
    "dense": ("[1, 4]", "[]"),
}
CASES = [(name, False) for name in NETWORKS if name != "dense"] + [
    (name, True) for name in ("conv", "gru", "dense")
]
cases = pytest.mark.parametrize(("name", "classes"), CASES)


def table(x, y):
    write_table("t.csv", {f"x{i}": v for i, v in enumerate(x.T)} | {"y": y})


def train(out, *stages, start="start.h5", tolerance=RADIUS, precision="float64"):
    given = settings(
        f"stages=[{', '.join(stages)}]",
        "data.split.by=none",
        f"model.from={start}" if "{" not in start else f"model={start}",
    )
    dinn(
        "train",
        "--data",
        "t.csv",
        "--target",
        "y",
        "--tolerance",
        tolerance,
        "--precision",
        precision,
        *given,
        "--out",
        out,
    )


def begin(name, classes, precision="float64"):
    """Leaves t.csv, and start.h5 with random weights."""
    (shape, layers), draw = NETWORKS[name], np.random.default_rng(1)
    x = draw.integers(-1024, 1024, (ROWS, np.prod(json.loads(shape)))) / 1024
    y = np.array(list("abc"))[np.arange(ROWS) % 3] if classes else draw.integers(-64, 64, ROWS) / 64
    table(x, y)
    hidden = "[]" if name == "gru" else "[4]"
    train(
        "start.h5",
        "{kind: point, epochs: 0}",
        start=f"{{input: {shape}, layers: {layers}, hidden: {hidden}, activation: tanh}}",
        precision=precision,
    )
    with h5py.File("start.h5", "r+") as file:
        for layer in file["layers"].values():
            for part in (layer[n] for n in ("weight_mid", "bias_mid") if n in layer):
                part[...] = draw.normal(0, 1 / np.sqrt(layer["weight_mid"].shape[1]), part.shape)
    return x, y


def step(kind, more=""):
    plain = "optimizer: sgd, epochs: 1, clip: 0, l2: 0, schedule: constant"
    return f"{{kind: {kind}, {plain}, batch: {ROWS}, rate: {RATE}{more}}}"


def flat(path, end="mid"):
    return np.concatenate([p.ravel() for p in stems.parameters(stems.load(path)[0], end)])


def loss(layers, ends, x, y, weight):
    """That of `bounds`, which with a weight of 0 is that of `point`."""
    (z,) = stems.run(layers, [stems.normalised(ends, x)], stems.Points())
    box = stems.run(
        layers[:-1], [stems.normalised(ends, x + r) for r in (-RADIUS, RADIUS)], stems.Boxes()
    )
    lower, upper = (v.reshape(len(x), -1) for v in box)
    w, b = layers[-1]["weight_mid"], layers[-1]["bias_mid"]
    if y.dtype.kind == "f":
        miss = z[:, 0] - (y - ends["output/shift"]) / ends["output/scale"]
        return np.mean(miss**2 + weight * ((upper - lower) / 2 @ np.abs(w[0])) ** 2) / 2
    own = np.unique(y, return_inverse=True)[1]
    contrasts = w - w[own][:, None]
    worst = np.maximum(contrasts * lower[:, None], contrasts * upper[:, None]).sum(2) + b
    entropies = [-np.log(stems.softmax(v)[np.arange(len(y)), own]) for v in (z, worst)]
    return np.mean(entropies[0] + weight * entropies[1])


def check_gradient(path, x, y, weight):
    """Along a random direction in each array of parameters."""
    (layers, ends), draw = stems.load("start.h5"), np.random.default_rng(2)
    for own, moved in zip(
        stems.parameters(layers), stems.parameters(stems.load(path)[0]), strict=True
    ):
        start, way, values = own.copy(), draw.normal(size=own.shape), []
        for length in (1e-6, -1e-6, 0):
            own[...] = start + length * way
            values.append(loss(layers, ends, x, y, weight))
        slope = np.sum((start - moved) / RATE * way)
        assert slope == pytest.approx((values[0] - values[1]) / 2e-6, rel=1e-6, abs=1e-8)
        assert slope != 0


@cases
def test_gradients_are_those_of_the_loss(name, classes):
    x, y = begin(name, classes)
    train("point.h5", step("point"))
    train("bounds.h5", step("bounds", ", width_weight: 3, ramp: 0"))
    train("enclose.h5", step("enclose"), tolerance=0)
    check_gradient("point.h5", x, y, 0)
    check_gradient("bounds.h5", x, y, 3)
    assert np.abs(flat("enclose.h5") - flat("point.h5")).max() < 1e-14
    assert flat("enclose.h5", "rad").max() < 1e-14


def test_a_stretch_is_a_larger_tolerance():
    begin("conv", True)
    train("stretched.h5", step("bounds", ", ramp: 0, stretch: 2"), tolerance=RADIUS / 2)
    train("plain.h5", step("bounds", ", ramp: 0"))
    assert flat("stretched.h5") == pytest.approx(flat("plain.h5"), abs=1e-14)


def test_a_ramp_starts_from_points():
    begin("conv", True)
    train("ramped.h5", step("bounds", ", width_weight: 1, ramp: 1"))
    train("point.h5", step("point").replace(str(RATE), str(2 * RATE)))
    assert flat("ramped.h5") == pytest.approx(flat("point.h5"), abs=1e-14)


@cases
def test_real_runs_stay_inside_the_interval_weights(name, classes):
    (x, y), draw = begin(name, classes), np.random.default_rng(3)
    stage = "{kind: KIND, optimizer: momentum, epochs: 2, batch: 4, rate: 0.002, l2: 0.1}"
    train("enclose.h5", stage.replace("KIND", "enclose"), tolerance=2.0**-14)
    mid, radius = flat("enclose.h5"), flat("enclose.h5", "rad")
    assert np.median(radius) < 0.2 * np.median(np.abs(mid - flat("start.h5")))
    for _ in range(3):
        table(x + draw.choice([-1, 1], x.shape) * 2.0**-14, y)
        train("real.h5", stage.replace("KIND", "point"), tolerance=0)
        assert np.all(np.abs(flat("real.h5") - mid) <= radius + 1e-15)


def bounds(path, classes, *options):
    rows = predict(path, "t.csv", *options)
    names = [f"y={c}" for c in "abc"] if classes else ["y"]
    return [
        np.column_stack([column(rows, f"{n}_{end}") for n in names])
        for end in ("lower", "mid", "upper")
    ]


def results(model, x, classes, *how):
    y = stems.outputs(model, x, *how)
    return stems.softmax(y) if classes else y


def extremes(model, x, classes):
    """The results at the corners that each output's slopes point to and away from."""
    nudged = (x[:, None] + 1e-6 * np.eye(x.shape[1])).reshape(-1, x.shape[1])
    slopes = (
        results(model, nudged, classes).reshape(*x.shape, -1) - results(model, x, classes)[:, None]
    )
    return np.array(
        [
            results(model, x + way * RADIUS * np.sign(s), classes)
            for s in np.moveaxis(slopes, 2, 0)
            for way in (-1, 1)
        ]
    )


@cases
def test_each_method_holds_the_extremes_and_is_narrower_than_the_last(name, classes):
    (x, _), model = begin(name, classes), stems.load("start.h5")
    reached, ratios = extremes(model, x, classes), []
    for method in (["box"], ["affine"], ["tight", "--budget", 20]):
        lower, mid, upper = bounds("start.h5", classes, "--method", *method)
        assert np.all((lower <= reached) & (reached <= upper))
        assert mid == pytest.approx(results(model, x, classes), abs=1e-13)
        ratios.append(np.sum(upper - lower) / np.ptp(reached, axis=0).sum())
    assert ratios[2] <= ratios[1] < min(ratios[0], 1.5), ratios
    if not classes:
        ends = [stems.normalised(model[1], x + r) for r in (-RADIUS, RADIUS)]
        box = (
            np.array(stems.run(model[0], ends, stems.Boxes())) * model[1]["output/scale"]
            + model[1]["output/shift"]
        )
        assert bounds("start.h5", False, "--method", "box")[::2] == pytest.approx(box, abs=1e-11)


@cases
def test_bounds_hold_interval_weights_wide_boxes_and_float32(name, classes):
    (x, _), draw = begin(name, classes, "float32"), np.random.default_rng(4)
    model = stems.load("start.h5")
    for method in ("box", "affine"):
        lower, _, upper = bounds(
            "start.h5", classes, "--method", method, "--tolerance", 0, "--precision", "float64"
        )
        y = results(model, x, classes, np.float32)
        assert np.all((lower <= y) & (y <= upper) & (upper - lower < 2e-3))
    with h5py.File("start.h5", "r+") as file:
        for layer in file["layers"].values():
            for part in (layer[n] for n in ("weight_rad", "bias_rad") if n in layer):
                part[...] = 2.0**-9
    model = stems.load("start.h5")
    for radius in (0, 0.5):
        tried = np.array(
            [
                results(
                    model, x + radius * draw.choice([-1, 0, 1], x.shape), classes, np.float64, draw
                )
                for _ in range(30)
            ]
        )
        for method in ("box", "affine"):
            lower, _, upper = bounds("start.h5", classes, "--method", method, "--tolerance", radius)
            assert np.all((lower <= tried) & (tried <= upper))


T = np.tanh(1)
# With weights of 0: the steps, layers and first biases, the value, and its radius in roundoffs.
ALLOWANCES = {
    "conv": (3, "{kind: conv, filters: 1, activation: identity}", [1], 1, 4),
    "average": (
        2,
        "{kind: conv, filters: 1, kernel: 1, activation: identity}, {kind: average_pool}",
        [1],
        1,
        (2 + 2 + 3 * 2) / 2 + 3,
    ),
    "lstm": (
        1,
        "{kind: lstm, units: 1}",
        [40, 0, 40, 40],
        T,
        (16 + 16 + 6 + 1) * (1 - T**2) + 16 + (16 + 6) * T,
    ),
    "gru": (
        1,
        "{kind: gru, units: 1}",
        [40, -40, 0.5, 0.5],
        T,
        (2 + 2 + (16 + 6) / 2 + 4) * (1 - T**2) + 16 + (16 + 6) * T,
    ),
}


def radius_at_zero(steps, layers, y, biases, method):
    """In float32's roundoffs, of a model whose dense layer has weights of 1."""
    model = f"{{input: [1, {steps}], layers: [{layers}], hidden: []}}"
    table(np.zeros((2, steps)), y)
    train("m.h5", "{kind: point, epochs: 0}", start=model, tolerance=0, precision="float32")
    with h5py.File("m.h5", "r+") as file:
        weighted = [layer for layer in file["layers"].values() if "weight_mid" in layer]
        for layer, values in zip(weighted, biases, strict=True):
            layer["weight_mid"][...], layer["bias_mid"][...] = layer == weighted[-1], values
        file["output/shift"][...], file["output/scale"][...] = 0, 1
    row = predict("m.h5", "t.csv", "--method", method, "--precision", "float64")[0]
    lower, upper = [float(v) for name, v in row.items() if name.endswith(("_lower", "_upper"))][:2]
    return (upper - lower) * 2**23


@pytest.mark.parametrize("method", ["box", "affine"])
@pytest.mark.parametrize("name", ALLOWANCES)
def test_the_allowance_is_the_documented_one(name, method):
    steps, layers, biases, value, radius = ALLOWANCES[name]
    assert radius_at_zero(steps, layers, [0, 1], [biases, -value], method) == pytest.approx(
        radius + 4 * value, rel=1e-4
    )


def test_the_allowance_of_logits_and_their_softmax():
    radius = radius_at_zero(1, "", ["a", "b"], [1], "box")
    assert radius == pytest.approx((2 + 2) / 4 + 32 + 2, rel=1e-4)


@pytest.mark.parametrize("name", ["conv_1d", "gru", "lstm"])
def test_a_sum_that_may_overflow_is_unbounded(name):
    begin(name, False, "float32")
    with h5py.File("start.h5", "r+") as file:
        file["layers/0/weight_mid"][-1, :2] = 3e38, -3e38
    for method in ("box", "affine"):
        options = "--method", method, "--precision", "float64"
        assert {row["status"] for row in predict("start.h5", "t.csv", *options)} == {"unbounded"}
        assert "unbounded" not in {
            row["status"] for row in predict("start.h5", "t.csv", *options, "--real-arithmetic")
        }


@pytest.mark.parametrize("name", ["max_pool", "gru"])
def test_a_stem_feeds_settle(name):
    x, _ = begin(name, False)
    train("settled.h5", "{kind: settle, directions: 1}", tolerance=1e-4)
    assert "optimum" in json.loads(dinn("info", "settled.h5", "--json").stdout)["guarantees"]
    before, after = (stems.load(path) for path in ("start.h5", "settled.h5"))
    assert all(
        np.array_equal(*pair)
        for pair in zip(stems.parameters(before[0][:-1]), stems.parameters(after[0]), strict=False)
    )
    with h5py.File("settled.h5") as file:
        shrinkage, y = (
            file["output"].attrs["lambda"],
            np.loadtxt("t.csv", delimiter=",", skiprows=1)[:, -1],
        )
    last, joined = after[0][-2:]
    size = np.sum(last["weight_mid"][1] ** 2) + last["bias_mid"][1] ** 2
    for way in (-1e-4, 1e-4):
        (found,) = stems.run(after[0][:-1], [stems.normalised(after[1], x + way)], stems.Points())
        (f, p), wanted = found.T, (y - after[1]["output/shift"]) / after[1]["output/scale"]
        best = np.mean(p * (wanted - f)) / (np.mean(p**2) + shrinkage * size)
        assert abs(best - joined["weight_mid"][0, 1]) <= joined["weight_rad"][0, 1] < 0.01


def test_threads_and_a_saved_run_change_no_bit():
    x, y = begin("conv", True)
    table(np.tile(x, (40, 1)), np.tile(y, 40))
    model = "model={input: [2, 5, 4], layers: [{kind: conv, filters: 40}, {kind: max_pool}]}"
    command = [
        "--data",
        "t.csv",
        "--target",
        "y",
        "--tolerance",
        0.01,
        *settings(model, "stages=[{kind: bounds, epochs: 2, batch: 160}]"),
    ]
    dinn("train", *command, "--threads", 1, "--out", "one.h5")
    leave_checkpoint("three.h5.checkpoint", 3, *command)
    assert (
        "resumes" in dinn("train", *command, "--threads", 3, "--resume", "--out", "three.h5").stderr
    )
    assert np.array_equal(flat("one.h5"), flat("three.h5"))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("{layers: [{kind: gru, units: 2}]}", "model.input must give the shape of the 8 features"),
        (
            "{input: [2, 2, 2], layers: [{kind: gru, units: 2}]}",
            "layer 0 (gru): gru takes a sequence",
        ),
        (
            "{input: [2, 4], layers: [{kind: conv, filters: 2, kernel: 5}]}",
            "does not fit its input of 1 x 4",
        ),
        ("{input: [2, 4], layers: [{kind: max_pool, padding: 2}]}", "less than its kernel"),
        ("{input: [2, 4], layers: [{kind: conv}]}", "needs `filters`"),
        ("{input: [2, 4], layers: [{kind: flatten}, {kind: max_pool}]}", "flatten comes last"),
        ("{input: [2, 4], layers: [{kind: gru, units: 2, kernel: 2}]}", "kernel"),
        ("{input: [8], layers: []}", "[channels, steps]"),
        ("{kind: dropout, input: [2, 4]}", "input"),
    ],
)
def test_layers_that_cannot_be(model, cause):
    begin("gru", False)
    refused("train", "--data", "t.csv", "--target", "y", "--set", f"model={model}", naming=[cause])


@pytest.mark.parametrize(
    ("group", "name", "value"),
    [
        ("layers/0", "filters", 4),
        ("layers/0", "stride_down", 0),
        ("layers/1", "kernel_width", 10**9),
        ("layers/1", "kind", "gru"),
        ("input", "width", 5),
        ("input", "channels", -1),
    ],
)
def test_sizes_in_a_file_must_agree(group, name, value):
    begin("max_pool", False)
    with h5py.File("start.h5", "r+") as file:
        file[group].attrs[name] = value
    refused("predict", "start.h5", "t.csv", naming=["start.h5"])


def test_only_dense_networks_are_exported():
    begin("gru", False)
    assert "gru layer" in dinn("export", "start.h5", "--out", "m.c", code=2).stderr
