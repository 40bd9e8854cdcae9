"""Reading ONNX networks."""

import json
import random
import subprocess
from pathlib import Path

import h5py
import numpy as np
import onnx
import pytest
from graphs import bounds_at, run_graph, save_chain
from helpers import DATA, PROGRAM, WAVES, arrays, dinn, predict, refused, settings, write_waves

DRAW = np.random.default_rng(0)


def some(*shape):
    return DRAW.normal(size=shape)


def statistics(count, centre=0.0):
    return some(count), some(count), centre + some(count), DRAW.uniform(0.5, 2, count)


def dense(inputs, outputs):
    return ("Gemm", ..., some(outputs, inputs), some(outputs), {"transB": 1})


def convert(*options):
    dinn("convert", "n.onnx", *options, "--out", "m.h5")
    return json.loads(dinn("info", "m.h5", "--json").stdout)


# Each has the shape of a row, its number of layers, whether its weights stay exact, and its steps.
CHAINS = {
    "pytorch": (
        [3],
        2,
        True,
        dense(3, 8),
        ("Relu", ...),
        ("Dropout", ...),
        dense(8, 2),
        ("Sigmoid", ...),
    ),
    "keras": (
        [3],
        2,
        True,
        ("MatMul", ..., some(3, 8)),
        ("Add", ..., some(8)),
        ("Tanh", ...),
        ("MatMul", ..., some(8, 2)),
        ("Add", some(1, 2), ...),
        ("Identity", ...),
    ),
    "normalised": (
        [2, 2, 2],
        1,
        True,
        ("Sub", ..., some(2, 1, 1)),
        ("Div", ..., some(2, 1, 1)),
        ("Flatten", ...),
        dense(8, 1),
        ("LeakyRelu", ..., {"alpha": 0.2}),
    ),
    "transposed": ([3], 1, True, ("Transpose", some(2, 3)), ("MatMul", "x", ...)),
    "scaler": (
        [3],
        1,
        False,
        ("Scaler", ..., {"offset": some(3), "scale": some(3), "domain": "ai.onnx.ml"}),
        ("Cast", ..., {"to": 1}),
        dense(3, 2),
    ),
    "alpha and beta": (
        [3],
        1,
        False,
        ("Gemm", ..., some(3, 2), some(2), {"alpha": 0.3, "beta": -7.0}),
    ),
    "norms": (
        [3],
        2,
        False,
        dense(3, 8),
        ("BatchNormalization", ..., *statistics(8)),
        ("Relu", ...),
        ("BatchNormalization", ..., *statistics(8)),
        dense(8, 2),
    ),
    "channels": (
        [2, 3],
        1,
        False,
        ("BatchNormalization", ..., *statistics(2)),
        ("Flatten", ...),
        dense(6, 2),
    ),
    "no dense layer": (
        [3],
        3,
        False,
        ("Sub", some(3), ...),
        ("Relu", ...),
        ("Tanh", ...),
        ("Div", ..., some(3)),
        ("Add", ..., 1.5),
    ),
    "images": (
        [2, 6, 5],
        4,
        True,
        ("Conv", ..., some(3, 2, 3, 2) / 3, some(3), {"pads": [1, 0, 0, 1], "strides": [1, 2]}),
        ("Relu", ...),
        ("MaxPool", ..., {"kernel_shape": [2, 2], "pads": [1, 1, 0, 0]}),
        ("AveragePool", ..., {"kernel_shape": [3, 1], "strides": [2, 1]}),
        ("Flatten", ...),
        dense(18, 2),
    ),
    "sequences": (
        [2, 7],
        3,
        False,
        ("Pad", ..., np.zeros(6, np.int64)),
        ("Conv", ..., some(3, 2, 3) / 3, {"pads": [1, 2]}),
        ("BatchNormalization", ..., *statistics(3)),
        ("Tanh", ...),
        ("GlobalAveragePool", ...),
        ("Flatten", ...),
        dense(3, 2),
    ),
    "two products": (
        [3],
        2,
        False,
        dense(3, 4),
        ("Add", ..., some(4)),
        ("Mul", ..., 2.5),
        dense(4, 2),
    ),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", CHAINS)
def test_bounds_hold_the_graphs_own_evaluation(name, dtype):
    shape, layers, exact, *steps = CHAINS[name]
    dtype = np.float32 if name == "scaler" else dtype
    save_chain("n.onnx", ["rows", *shape], *steps, dtype=dtype)
    info = convert()
    assert len(info["layers"]) == layers and info["precision"] == dtype.__name__
    assert exact == all(not a.any() for key, a in arrays("m.h5").items() if key.endswith("_rad"))
    x = np.random.default_rng(1).normal(size=(50, *shape)).astype(dtype)
    lower, upper = bounds_at("m.h5", x)
    for y in (run_graph("n.onnx", x, dtype), run_graph("n.onnx", x, np.longdouble)):
        assert np.all((lower <= y) & (y <= upper))
    assert np.all(upper - lower < 2000 * np.finfo(dtype).eps * (1 + np.abs(y).max()))
    lower, upper = bounds_at("m.h5", x, "--tolerance", "0.1")
    y = run_graph("n.onnx", x + np.random.default_rng(2).choice([-0.0999, 0.0999], x.shape), dtype)
    assert np.all((lower <= y) & (y <= upper))


SPREAD = np.linspace(1e4, 2e4, 64)
CANCELLING = {
    "shifts": (
        ("Mul", ..., 3.0),
        ("Add", ..., 1e5),
        ("Sub", ..., 1e5),
        ("MatMul", ..., np.ones((1, 1))),
    ),
    "after a layer": (("Gemm", ..., np.ones((1, 1)), np.array([1e5])), ("Sub", ..., 1e5)),
    "before a layer": (
        ("MatMul", ..., np.ones((1, 64))),
        ("Relu", ...),
        ("Add", ..., SPREAD),
        ("Gemm", ..., np.ones((64, 1)), np.array([-SPREAD.sum()])),
    ),
    "a norm": (("BatchNormalization", ..., *np.array([[3.0], [3e5], [1e5], [1.0]])),),
}


@pytest.mark.parametrize("name", CANCELLING)
def test_what_cancels_in_folding_keeps_its_rounding(name):
    save_chain("n.onnx", [None, 1], *CANCELLING[name])
    convert()
    x = np.random.default_rng(1).uniform(0, 1, (300, 1)).astype(np.float32)
    (lower, upper), y = bounds_at("m.h5", x), run_graph("n.onnx", x, np.float32)
    assert np.abs(y - run_graph("n.onnx", x, np.float64)).max() > 1e-3
    assert np.all((lower <= y) & (y <= upper))


def whole(*numbers):
    return np.array(numbers, np.int64)


@pytest.mark.parametrize(
    ("shape", "steps", "version"),
    [
        (["n", 2, 3], [("Reshape", ..., whole(-1, 6))], 13),
        ([5, 2, 3], [("Reshape", ..., whole(0, -1))], 13),
        ([6], [("Unsqueeze", ..., whole(0))], 13),
        (["n", 6, 1], [("Squeeze", ..., {"axes": [-1]})], 11),
        (["n", 1, 6], [("Constant", {"value_ints": [1]}), ("Squeeze", "x", ...)], 13),
        (
            ["n", 3, 2],
            [
                ("Shape", ...),
                ("Gather", ..., np.int64(0)),
                ("Unsqueeze", ..., whole(0)),
                ("Concat", ..., whole(-1), {"axis": 0}),
                ("Reshape", "x", ...),
            ],
            13,
        ),
    ],
)
def test_shapes_change_nothing(shape, steps, version):
    weights = np.arange(6.0)
    save_chain("n.onnx", shape, *steps, ("MatMul", ..., weights), version=version)
    assert convert()["features"] == [f"x{i}" for i in range(6)]
    assert np.array_equal(arrays("m.h5")["layers/0/weight_mid"], [weights])


@pytest.mark.parametrize(("rule", "pads"), [("SAME_UPPER", [0, 1]), ("SAME_LOWER", [1, 0])])
def test_automatic_padding(rule, pads):
    for path, padding in (("n.onnx", {"auto_pad": rule}), ("plain.onnx", {"pads": pads})):
        save_chain(path, [1, 1, 6], ("Conv", ..., [[[1.0, 2, 3]]], {"strides": [2], **padding}))
    convert()
    (lower, upper), y = (
        bounds_at("m.h5", x := np.arange(6.0)[None]),
        run_graph("plain.onnx", x, np.float32),
    )
    assert np.all((lower <= y) & (y <= upper) & (upper - lower < 1e-3))


def test_weights_in_a_file_beside_it():
    Path("f").mkdir()
    steps = CHAINS["pytorch"][3:]
    save_chain("n.onnx", [1, 3], *steps)
    convert()
    save_chain(
        "f/n.onnx", [1, 3], *steps, save_as_external_data=True, location="n.data", size_threshold=0
    )
    dinn("convert", "f/n.onnx", "--out", "other.h5")
    assert Path("other.h5").read_bytes() == Path("m.h5").read_bytes()
    Path("f/n.data").write_bytes(b"short")
    refused("convert", "f/n.onnx", naming=["tensor 'c0'", "5 bytes"])
    Path("f/n.data").unlink()
    refused("convert", "f/n.onnx", naming=["f/n.data: No such file"])
    model = onnx.load("f/n.onnx", load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../n.onnx"
    Path("f/n.onnx").write_bytes(model.SerializeToString())
    refused("convert", "f/n.onnx", naming=["outside the model's folder"])


@pytest.mark.parametrize(
    "kind", ["point, epochs: 2", "bounds, epochs: 2", "enclose", "settle", "calibrate"]
)
def test_it_takes_names_and_is_the_warm_start_of_any_stage(kind):
    write_waves("t.csv", 100)
    save_chain(
        "n.onnx",
        [1, 3],
        dense(3, 4),
        ("BatchNormalization", ..., *statistics(4)),
        ("Tanh", ...),
        ("Gemm", ..., some(4, 1) / 10),
    )
    assert convert("--feature", "a,b,c", "--target", "y")["features"] == ["a", "b", "c"]
    dinn(
        "train", *WAVES, *settings("model.from=m.h5", f"stages=[{{kind: {kind}}}]"), "--out", "t.h5"
    )
    assert predict("t.h5", "t.csv")[0]["y_mid"]
    with h5py.File("t.h5") as file:
        assert ("radii" in file["layers"].attrs) == (kind == "calibrate")


@pytest.mark.parametrize(
    ("shape", "steps", "naming"),
    [
        ([1, 3], [dense(3, 3), ("Softmax", ...)], ["node 2", "the operator Softmax"]),
        ([1, 3], [("Relu", ..., {"domain": "com.other"})], ["com.other.Relu"]),
        ([1, 3], [dense(3, 3), ("Add", ..., "x")], ["node 2 (Add)", "branches"]),
        ([1, 3], [dense(3, 3), ("Relu", "x")], ["branches"]),
        ([1, 3], [dense(3, 3), ("Identity", "x")], ["from elsewhere"]),
        ([1, 3], [dense(4, 3)], ["do not fit rows of 3"]),
        ([1, 2, 3], [("MatMul", ..., some(3, 2))], ["whole rows of 6"]),
        ([1, 3], [("Add", ..., some(2, 3))], ["does not fit"]),
        ([2, 3], [("Add", ..., some(2, 3))], ["same for every row"]),
        ([2, 3], [("Reshape", ..., whole(1, 6))], ["mixes the rows"]),
        ([1, 3], [("Div", 1.0, ...)], ["divides"]),
        ([1, 3], [("Mul", ..., np.nan)], ["holds nan"]),
        ([1, 3], [("Mul", ..., 1e30), ("Mul", ..., 1e30)], ["overflow"]),
        ([1, 3], [("LeakyRelu", ..., {"alpha": 2.0})], ["slope is 2"]),
        ([1, 3], [("Dropout", ..., 0.5, np.bool_(True))], ["training mode"]),
        ([1, 3], [("Cast", ..., {"to": 10})], ["type 10"]),
        (["n", 2], [("Shape", ...), ("Cast", ..., {"to": 1}), ("Div", "x", ...)], ["with a shape"]),
        ([1, 1, 5], [("Conv", ..., some(1, 1, 2), {"dilations": [2]})], ["(Conv)", "dilations"]),
        (
            [1, 1, 8],
            [("Conv", ..., some(1, 1, 1), {"strides": [4], "auto_pad": "SAME_UPPER"})],
            ["negative padding"],
        ),
        (
            [1, 1, 8],
            [("Conv", ..., some(1, 1, 3), {"pads": [1, 0], "auto_pad": "VALID"})],
            ["both auto_pad and pads"],
        ),
        ([1, 2, 5], [("Conv", ..., some(2, 1, 2), {"group": 2})], ["groups"]),
        ([1, 2, 5], [("Conv", ..., some(2, 3, 2))], ["do not fit 2 channels"]),
        (
            [1, 1, 5],
            [("MaxPool", ..., {"kernel_shape": [2], "strides": [2], "ceil_mode": 1})],
            ["ceil_mode"],
        ),
        (
            [1, 1, 5],
            [("AveragePool", ..., {"kernel_shape": [2], "pads": [1, 1]})],
            ["leaves its padding out"],
        ),
        ([1, "length"], [("Relu", ...)], ["axis 1", "no fixed size"]),
    ],
)
def test_what_cannot_be_read_is_named(shape, steps, naming):
    save_chain("n.onnx", shape, *steps)
    refused("convert", "n.onnx", naming=["n.onnx", *naming])


def test_bad_requests(pump_model):
    save_chain("n.onnx", [1, 3], dense(3, 1))
    refused("convert", "n.onnx", "--feature", "a,b", naming=["3 inputs, and 2 names"])
    refused("convert", "n.onnx", "--feature", "a,b,a", naming=["'a'", "twice"])
    refused("convert", pump_model, naming=["HDF5"])
    Path("n.onnx").write_bytes(Path("n.onnx").read_bytes()[:-20])
    refused("convert", "n.onnx", naming=["cut short"])


def test_damage_never_crashes():
    steps = [
        ("Shape", ...),
        ("Reshape", "x", ...),
        ("Sub", ..., some(1, 3)),
        ("Flatten", ...),
        *CHAINS["norms"][3:],
    ]
    save_chain("good.onnx", [1, 3], *steps)
    good, draw, codes = Path("good.onnx").read_bytes(), random.Random(0), set()
    for _ in range(150):
        damaged = bytearray(good)
        for _ in range(draw.randint(1, 3)):
            damaged[draw.randrange(len(good))] = draw.choice([0, 1, 2, 3, 8, 48, 49, 127, 255])
        Path("n.onnx").write_bytes(damaged)
        codes.add(
            subprocess.run(
                [PROGRAM, "convert", "n.onnx", "--out", "/dev/null"],
                capture_output=True,
                timeout=60,
            ).returncode
        )
    assert codes == {0, 2}


@pytest.mark.skipif(not (DATA / "networks").exists(), reason="no public networks")
@pytest.mark.parametrize(
    "name",
    [
        "acasxu/ACASXU_run2a_1_1_batch_2000",
        "mnistfc/mnist-net_256x2",
        "verivital/Convnet_avgpool",
        "verivital/Convnet_maxpool",
    ],
)
def test_published_networks(name):
    path = DATA / f"networks/{name}.onnx"
    dinn("convert", path, "--out", "m.h5")
    x = (
        np.random.default_rng(0)
        .uniform(0, 0.5, (5, len(arrays("m.h5")["input/shift"])))
        .astype(np.float32)
    )
    (lower, upper), y = bounds_at("m.h5", x), run_graph(path, x, np.float32)
    assert np.all((lower <= y) & (y <= upper))


def test_a_scaler_makes_the_rest_float32():
    scaler = {"offset": [0.0], "scale": [1.0], "domain": "ai.onnx.ml"}
    save_chain("n.onnx", [1, 1], ("Mul", ..., 1.1), ("Scaler", ..., scaler), dtype=np.float64)
    assert convert()["precision"] == "float32"


def test_a_norms_factor_may_underflow():
    norm = ("BatchNormalization", ..., *np.array([[1e-30], [0], [0], [1e30]]))
    save_chain("n.onnx", [1, 1], norm, ("MatMul", ..., [[1e25]]))
    convert()
    lower, upper = bounds_at("m.h5", np.array([[1e20]]))
    assert lower <= 1 and np.float32(1e-45) * 1e45 <= upper


def test_older_signs_of_what_is_not_supported():
    save_chain("n.onnx", [1, 3], ("BatchNormalization", ..., *statistics(3)))
    model = onnx.load("n.onnx")
    model.graph.node[0].output.extend(["mean", "variance", "saved_mean", "saved_variance"])
    onnx.save(model, "n.onnx")
    refused("convert", "n.onnx", naming=["training mode"])
    model.opset_import[0].domain, model.opset_import[0].version = "ai.onnx", 6
    onnx.save(model, "n.onnx")
    refused("convert", "n.onnx", naming=["version 6"])


def test_a_bias_that_cancels_may_have_swallowed_every_term():
    layer = ("Gemm", ..., np.ones((256, 1)), np.array([1e5]))
    save_chain("n.onnx", [1, 256], layer, ("Sub", ..., 1e5))
    convert()
    x = np.full((1, 256), 0.0039, np.float32)
    from_the_bias_on = np.cumsum([np.float32(1e5), *x[0]], dtype=np.float32)[-1] - 1e5
    lower, upper = bounds_at("m.h5", x)
    assert lower <= from_the_bias_on == 0 and x.sum() <= upper
