"""Writing a network as ONNX, and its bounds as C."""

import ctypes
import json
import subprocess
from pathlib import Path

import h5py
import numpy as np
import onnx
import pytest
from graphs import run_graph
from helpers import (
    WAVES,
    column,
    dinn,
    predict,
    refused,
    run_network,
    settings,
    write_table,
    write_waves,
)

STAGES = "stages=[{kind: point, epochs: 10}, {kind: enclose, epochs: 0, weight_radius: 1e-3}]"
CALLER = """
#include <fenv.h>
int pump_bounds(double *, double *, const double *, const double *);
int call(int mode, double *lower, double *upper, const double *from, const double *to) {
    fesetround((int[]){FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}[mode]);
    int bounded = pump_bounds(lower, upper, from, to);
    fesetround(FE_TONEAREST);
    return bounded;
}
"""
CASES = [
    ("relu", "float32"),
    ("tanh", "float32"),
    ("leaky_relu", "float64"),
    ("sigmoid", "float64"),
]


def train(activation, precision, stages=STAGES):
    x, _ = write_waves("t.csv", 60, z=np.arange(60) % 5)
    model = f"model={{hidden: [9, 5], activation: {activation}, leak: 0.125, init_scale: 0.5}}"
    dinn(
        "train",
        *WAVES,
        "--target",
        "z",
        *settings(model, stages),
        "--precision",
        precision,
        "--out",
        "m.h5",
    )
    return x


def predicted(*options):
    rows = predict("m.h5", "t.csv", *options)
    return [
        np.column_stack([column(rows, f"{t}_{end}") for t in "yz"]) for end in ("lower", "upper")
    ]


@pytest.mark.parametrize(("activation", "precision"), CASES)
def test_onnx_is_the_midpoint_network_and_comes_back(activation, precision):
    x = train(activation, precision, "stages=[{kind: point, epochs: 10}]")
    dinn("export", "m.h5", "--out", "n.onnx")
    onnx.checker.check_model("n.onnx", full_check=True)
    (lower, upper), y = predicted(), run_graph("n.onnx", x, np.dtype(precision).type)
    assert np.all((lower <= y) & (y <= upper)) and np.all(upper - lower < 1e-3)
    dinn("convert", "n.onnx", "--out", "m.h5")
    info = json.loads(dinn("info", "m.h5", "--json").stdout)
    assert (info["features"], info["targets"], info["precision"]) == (
        list("abc"),
        list("yz"),
        precision,
    )
    lower, upper = predicted()
    assert np.all((lower <= y) & (y <= upper))


def compiled(*flags):
    """A function from the ends of a row to whether it is bounded, and its bounds."""
    dinn("export", "m.h5", "--name", "pump", "--out", "pump.c")
    Path("caller.c").write_text(CALLER)
    strict = [
        "-std=c99",
        "-pedantic",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-ffreestanding",
        "-fno-stack-protector",
    ]
    subprocess.run(["gcc", *strict, *flags, "-fPIC", "-c", "pump.c"], check=True)
    assert subprocess.run(["nm", "-u", "pump.o"], capture_output=True, check=True).stdout == b""
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "pump.o", "caller.c", "-lm", "-o", "pump.so"], check=True
    )
    library = ctypes.CDLL(str(Path("pump.so").resolve()))

    def bound(lower, upper, mode=0):
        out = np.zeros((2, 2))
        given = [*out, np.array(lower, float), np.array(upper, float)]
        return library.call(mode, *(a.ctypes.data_as(ctypes.c_void_p) for a in given)), *out

    return bound


@pytest.mark.parametrize(("activation", "precision"), CASES)
def test_c_gives_the_box_in_every_rounding_mode(activation, precision):
    x = train(activation, precision)
    bound, draw = compiled("-O2", "-march=native", "-ffp-contract=fast"), np.random.default_rng(0)
    for radius in (0, 0.05):
        lower, upper = predicted("--tolerance", radius, "--method", "box", "--precision", "float64")
        found = np.array([bound(row - radius, row + radius, i % 4)[1:] for i, row in enumerate(x)])
        assert found[:, 0] == pytest.approx(lower, abs=1e-4) and found[:, 1] == pytest.approx(
            upper, abs=1e-4
        )
        for _ in range(20):
            y = run_network(
                "m.h5", x + draw.choice([-radius, radius], x.shape), np.dtype(precision).type, draw
            )
            assert np.all((found[:, 0] <= y) & (y <= found[:, 1]))


@pytest.mark.parametrize(("activation", "precision"), CASES)
def test_c_allows_for_rounding_as_predict_does(activation, precision):
    x = train(activation, precision, "stages=[{kind: point, epochs: 10}]")
    with h5py.File("m.h5", "r+") as file:
        file["layers/0/weight_mid"][0] *= 100  # into the flat ends of the activation
    bound = compiled("-O0")
    found = np.array([bound(row, row, i % 4)[1:] for i, row in enumerate(x)])
    lower, upper = predicted("--method", "box", "--precision", "float64")
    for dtype in (np.dtype(precision).type, np.longdouble):
        y = run_network("m.h5", x, dtype)
        assert np.all((found[:, 0] <= y) & (y <= found[:, 1]))
    widths = found[:, 1] - found[:, 0]
    assert np.all(widths > 0.999 * (upper - lower)) and np.all(
        widths < 1.5 * (upper - lower) + 1e-10
    )
    for row in ([np.nan, 0, 0], [1e308, 0, 0], [-np.inf, 0, 0]):
        assert bound(row, row)[0] == 0
    assert bound([1, 0, 0], [0, 0, 0])[0] == 0 and bound([0, 0, 0], [1, 0, 0])[0] == 1


def test_names_stay_in_their_comments():
    write_table(
        "t.csv", {"*/ #error a\\": [1, 2, 3, 4, 5], "??/": [2, 1, 3, 1, 1], "y": [1, 2, 3, 4, 5]}
    )
    dinn("train", *WAVES, *settings("stages=[{kind: point, epochs: 1}]"), "--out", "m.h5")
    dinn("export", "m.h5", "--out", "m.c")
    subprocess.run(["gcc", "-std=c99", "-c", "m.c"], check=True)
    for flag in ("-ffast-math", "-fsingle-precision-constant"):
        assert subprocess.run(["gcc", flag, "-c", "m.c"], capture_output=True).returncode


def test_bad_requests(pump_model):
    refused("export", pump_model, naming=[".c or .onnx"])
    assert "C function" in dinn("export", pump_model, "--name", "2a", "--out", "m.c", code=2).stderr
    write_waves("t.csv", 20)
    dinn("train", *WAVES, *settings("model.kind=gaussian_process"), "--out", "m.h5")
    assert "Gaussian process" in dinn("export", "m.h5", "--out", "m.onnx", code=2).stderr
    assert not Path("m.c").exists() and not Path("m.onnx").exists()
