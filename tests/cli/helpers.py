"""Running the program, and reading its files with nothing but h5py and NumPy."""

import csv
import io
import json
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("DINN", str(ROOT / "build/dinn"))
PUMP_RECIPE, PUMP_TABLE = ROOT / "tests/cli/pump-enclose.yaml", ROOT / "datasets/pump.csv"
SANITIZED = b"__asan_init" in Path(PROGRAM).read_bytes()
PAPER_RECIPE = ROOT / "datasets/air-quality-paper.yaml"
DATA = Path(os.environ.get("DINN_TEST_DATA", ROOT.parent / "shared/data"))
AIR_QUALITY = DATA / "air-quality/AirQualityUCI.csv"
if not AIR_QUALITY.exists():
    AIR_QUALITY = ROOT / "datasets/AirQualityUCI.csv"
needs_air_quality = pytest.mark.skipif(not AIR_QUALITY.exists(), reason="no Air Quality table")


def dinn(*arguments, code=0, program=PROGRAM, **options):
    command = [program, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
    assert result.returncode == code, result.stderr
    return result


def settings(*pairs):
    return [word for pair in pairs for word in ("--set", pair)]


def refused(*arguments, naming):
    """Runs a command with --out, which must fail as bad input and leave that file alone."""
    Path("kept").write_text("precious")
    before = set(Path().iterdir())
    result = dinn(*arguments, "--out", "kept", code=2)
    message = result.stderr.splitlines()[-1]
    assert all(part in message for part in naming), message
    assert result.stdout == ""
    assert Path("kept").read_text() == "precious" and set(Path().iterdir()) == before


def predict(*arguments):
    return list(csv.DictReader(io.StringIO(dinn("predict", *arguments).stdout)))


def evaluate(*arguments):
    return json.loads(dinn("evaluate", *arguments, "--json").stdout)


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


def arrays(path, group=""):
    """Every data set of a file, or of one of its groups, by name."""
    found = {}

    def keep(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = item[()]

    with h5py.File(path) as file:
        file[group or "/"].visititems(keep)
    return found


def same_arrays(first, second):
    return first.keys() == second.keys() and all(
        np.array_equal(first[name], second[name], equal_nan=True) for name in first
    )


def write_table(path, columns):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])


def activate(z, name, leak):
    return {
        "identity": lambda: z,
        "relu": lambda: np.maximum(z, 0),
        "leaky_relu": lambda: np.maximum(z, z.dtype.type(leak) * z),
        "tanh": lambda: np.tanh(z),
        "sigmoid": lambda: (1 + np.tanh(z / 2)) / 2,
    }[name]()


def read_model(path):
    """Its arrays by name, and each layer's arrays and activation."""
    with h5py.File(path) as file:
        groups = [file[f"layers/{index}"] for index in range(len(file["layers"]))]
        layers = [
            (
                {name: group[name][()] for name in group},
                (group.attrs["activation"], group.attrs.get("leak", 0)),
            )
            for group in groups
        ]
        scalings = {
            f"{g}/{n}": file[f"{g}/{n}"][()]
            for g in ("input", "output")
            for n in ("shift", "scale")
        }
    return scalings, layers


def layer_outputs(path, x, dtype=np.float64, draw=None):
    """At a model's midpoint weights or, given a generator, at a corner of them."""
    scalings, layers = read_model(path)
    outputs = [
        (x.astype(dtype) - scalings["input/shift"].astype(dtype))
        / scalings["input/scale"].astype(dtype)
    ]
    for layer, activation in layers:
        w, b = (layer[f"{part}_mid"].astype(dtype) for part in ("weight", "bias"))
        if draw is not None:
            w += draw.choice([-1, 1], w.shape) * layer["weight_rad"]
            b += draw.choice([-1, 1], b.shape) * layer["bias_rad"]
        outputs.append(activate(outputs[-1] @ w.T + b, *activation))
    return outputs


def run_network(path, x, dtype=np.float64, draw=None):
    scalings, _ = read_model(path)
    y = layer_outputs(path, x, dtype, draw)[-1]
    return y * scalings["output/scale"].astype(dtype) + scalings["output/shift"].astype(dtype)


def gradient_search(path, lower, upper, rounds=30):
    """The least and largest first output that ascent over each row's inputs and weights finds."""
    scalings, layers = read_model(path)
    draw, found = np.random.default_rng(0), []
    for sign in (1, -1, 1, -1):
        x, ways = draw.uniform(lower, upper), [0] * len(layers)
        for step in range(rounds):
            a, slopes = (x - scalings["input/shift"]) / scalings["input/scale"], []
            for (layer, activation), way in zip(layers, ways, strict=True):
                reach = np.abs(a) @ layer["weight_rad"].T + layer["bias_rad"]
                z = a @ layer["weight_mid"].T + layer["bias_mid"] + way * reach
                a = activate(z, *activation)
                slopes.append((activate(z + 1e-7, *activation) - a) / 1e-7)
            found.append((a * scalings["output/scale"] + scalings["output/shift"])[:, 0])
            gradient = sign * np.eye(a.shape[1])[:1]
            for i in reversed(range(len(layers))):
                ways[i] = np.sign(gradient * slopes[i])
                gradient = (gradient * slopes[i]) @ layers[i][0]["weight_mid"]
            x = np.clip(x + np.sign(gradient) * (upper - lower) * 0.85**step, lower, upper)
    return np.min(found, axis=0), np.max(found, axis=0)


def leave_checkpoint(path, steps, *arguments):
    """Leaves at `path` the last checkpoint of a run that saves every so many steps, and that goes
    on from any that is there. The run cannot write its model, so it keeps the checkpoint."""
    Path("saves").mkdir()
    more = ["--checkpoint", "saves/newest", "--checkpoint-steps", steps, "--out", "/dev/full"]
    if Path(path).exists():
        Path(path).rename("saves/newest")
    dinn("train", *arguments, *more, "--resume", code=1)
    Path("saves/newest").rename(path)
    Path("saves").rmdir()


def start_real_run(batch, *options):
    """Leaves start.h5, a real run from it in real.h5, and an enclose stage with these options in
    whole.h5. Gives the settings of that stage."""
    # Far from the optimum, the weights move by much more than their radii.
    dinn(
        "train",
        PUMP_RECIPE,
        *settings("stages.0.epochs=5", "stages.1.epochs=0"),
        "--out",
        "start.h5",
    )
    stage = f"optimizer: momentum, epochs: 4, batch: {batch}, rate: 1e-5, clip: 1, l1: 0, l2: 0"
    point, enclose = (
        settings("model={from: start.h5}", f"stages=[{{kind: {kind}, {stage}}}]")
        for kind in ("point", "enclose")
    )
    dinn("train", PUMP_RECIPE, *point, "--precision", "float64", "--out", "real.h5")
    dinn("train", PUMP_RECIPE, *enclose, *options, "--out", "whole.h5")
    return enclose


def check_holds_real_run():
    """m.h5 holds the weights of that real run, and is about as wide as whole.h5."""
    moved, real, whole, start = (
        arrays(f"{name}.h5", "layers") for name in ("m", "real", "whole", "start")
    )
    left_the_start = 0
    for name in (name for name in moved if name.endswith("_mid")):
        radius = name.replace("_mid", "_rad")
        assert np.all(np.abs(moved[name] - real[name]) <= moved[radius])
        left_the_start += np.sum(np.abs(moved[name] - start[name]) > moved[radius])
        assert 0.95 < moved[radius].sum() / whole[radius].sum() < 1.05
    assert left_the_start > 100


def check_move_between_backends(*backends):
    """An enclose stage that moves at each checkpoint still holds a real run's weights."""
    recipe = [PUMP_RECIPE, *start_real_run(64, "--backend", "reference")]
    # Of the 36 steps, the first backend takes 20, and any in the middle 10.
    for backend, steps in zip(backends[:-1], (20, 10), strict=False):
        leave_checkpoint("m.h5.checkpoint", steps, *recipe, "--backend", backend)
    log = dinn("train", *recipe, "--backend", backends[-1], "--resume", "--out", "m.h5").stderr
    assert "the guarantees hold, but the bits may not" in log
    check_holds_real_run()
    with h5py.File("m.h5") as file:
        assert [name.split()[0] for name in file.attrs["backend"].split(", ")] == list(backends)
        return file.attrs["basis"]


def prepare(text, *options):
    Path("t.csv").write_bytes(text.encode())
    log = dinn("prepare", "--data", "t.csv", *options, "--out", "d.h5").stderr
    return arrays("d.h5"), log


def radii(data, group="features"):
    return (data[f"{group}/upper"] - data[f"{group}/lower"]) / 2


def feature_names(path="d.h5"):
    with h5py.File(path) as file:
        return list(file["features"].attrs["names"])


def calibration_rows(path):
    mask = arrays(path)["calibration_mask"]
    return np.flatnonzero(np.unpackbits(mask.view("u1"), bitorder="little"))


def write_waves(path, rows, seed=0, noise=0.1, **more):
    """A table of y = sin(2a) + b / 2 and some noise, where c does not matter. Gives x and y."""
    draw = np.random.default_rng(seed)
    x = draw.uniform(-2, 2, (rows, 3)).round(4)
    y = (np.sin(2 * x[:, 0]) + x[:, 1] / 2 + draw.normal(0, noise, rows)).round(8)
    write_table(path, dict(zip("abc", x.T, strict=True)) | {"y": y} | more)
    return x, y


WAVES = ["--data", "t.csv", "--target", "y"]
