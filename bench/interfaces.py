#!/usr/bin/env python3
"""Time the C library and the Python package beside the program and their peers, as Markdown tables.

Run it after scripts/build, with a Python that has the package and onnxruntime. Arguments choose
among the parts rows, training, prediction and matmul.
"""

import importlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import dinn
import numpy as np
from dinn.interval import Floats
from sklearn.neural_network import MLPRegressor

BUILD = Path(__file__).resolve().parents[1] / "build"


def medians(*calls: Callable[[], object], rounds: int = 7) -> list[float]:
    """Seconds. The calls take turns, with a pause for idle threads to stop spinning."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for call, own in zip(calls, times, strict=True):
            time.sleep(0.15)
            start, count = time.perf_counter(), 0
            while time.perf_counter() - start < 0.1:
                call()
                count += 1
            own.append((time.perf_counter() - start) / count)
    return list(map(statistics.median, times))


def table(*heads: str) -> None:
    print("\n| " + " | ".join(heads) + " |\n|---|" + "--:|" * (len(heads) - 1))


def row(name: str, *figures: float) -> None:
    print(f"| {name} | " + " | ".join(f"{float(f'{x:.3g}'):g}" for x in figures) + " |", flush=True)


def sample(rows: int, features: int) -> tuple[Floats, Floats]:
    draws = np.random.default_rng(0)
    x = draws.uniform(-1, 1, (rows, features)).round(4)
    return x, np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + draws.normal(0, 0.1, rows)


def trained(layers: list[int], activation: str = "relu") -> dinn.Model:
    settings = {"model": {"hidden": layers[1:-1], "activation": activation}}
    stages = {"stages": [{"kind": "point", "epochs": 5}]}
    return dinn.train(*sample(500, layers[0]), tolerance=0.01, settings={**settings, **stages})


def rows(folder: Path) -> None:
    subprocess.run(["cmake", "--build", BUILD, "-t", "one_row"], check=True, capture_output=True)
    table("One row, µs", "C `mid`", "C `box`", "C `affine`", "Python `box`", "onnxruntime")
    for layers, activation in [
        ([7, 64, 64, 1], "relu"),
        ([7, 64, 64, 1], "tanh"),
        ([33, 300, 100, 1], "relu"),
    ]:
        model, x = trained(layers, activation), sample(1, layers[0])[0]
        model.save(folder / "m.h5")
        model.export(folder / "m.onnx")
        in_c = json.loads(subprocess.check_output([BUILD / "one_row", folder / "m.h5"]))
        peer = importlib.import_module("onnxruntime").InferenceSession(folder / "m.onnx")
        feed = {peer.get_inputs()[0].name: x.astype(np.float32)}
        times = medians(
            partial(model.predict_bounds, x, method="box"), partial(peer.run, None, feed)
        )
        name = f"{'-'.join(map(str, layers))}, {activation}"
        row(name, *in_c.values(), *(1e6 * t for t in times))


def training(folder: Path) -> None:
    table("Training, s", "Program", "`fit`", "Ratio")
    point = [{"kind": "point", "epochs": 10, "batch": 256}]
    for name, count, hidden, stages in [
        ("300 rows, the defaults", 300, None, None),
        ("2,000 rows, 10 epochs of `point`", 2000, [64, 64], point),
        ("200,000 rows, the same", 200_000, [64, 64], point),
        (
            "8,000 rows, 3 × 500, also `enclose`",
            8000,
            [500] * 3,
            [*point, {"kind": "enclose", "batch": 256}],
        ),
    ]:
        x, y = sample(count, 7)
        np.savetxt(
            folder / "t.csv", np.column_stack([x, y]), "%.17g", ",", header="a,b,c,d,e,f,g,y"
        )
        prepare = ["prepare", f"--data={folder}/t.csv", "--target", "y", "--tolerance", "1%"]
        subprocess.run([BUILD / "dinn", *prepare, "--quiet", "--out", folder / "t.h5"], check=True)
        command = [BUILD / "dinn", "train", "--data", folder / "t.h5", "--out", folder / "m.h5"]
        command += [f"--set=model.hidden={hidden}", f"--set=stages={json.dumps(stages)}"] * bool(
            stages
        )
        estimator = dinn.IntervalRegressor("1%", hidden=hidden, stages=stages)
        program, fit = medians(
            partial(subprocess.run, [*command, "--quiet"], check=True),
            partial(estimator.fit, x, y),
            rounds=5,
        )
        row(name, program, fit, fit / program)


def prediction(folder: Path) -> None:
    table("Prediction, ms", "`predict`", "`box`", "`affine`", "`MLPRegressor.predict`")
    for layers, count in [
        ([7, 64, 64, 1], 100),
        ([7, 64, 64, 1], 100_000),
        ([33, 300, 100, 1], 10_000),
    ]:
        model, (x, y) = trained(layers), sample(count, layers[0])
        with warnings.catch_warnings(record=True):
            peer = MLPRegressor(hidden_layer_sizes=layers[1:-1], max_iter=1).fit(x, y)
        bounds = [partial(model.predict_bounds, x, method=method) for method in ("box", "affine")]
        times = medians(partial(model.predict, x), *bounds, partial(peer.predict, x))
        row(f"{'-'.join(map(str, layers))}, {count:,} rows", *(1e3 * t for t in times))


def numpy_product(a: dinn.Interval, b: dinn.Interval) -> dinn.Interval:
    """Midpoint-radius in three products, with no control of rounding."""
    (am, ar), (bm, br) = (((upper + lower) / 2, (upper - lower) / 2) for lower, upper in (a, b))
    mid, rad = am @ bm, np.abs(am) @ br + ar @ (np.abs(bm) + br)
    return dinn.Interval(mid - rad, mid + rad)


def matmul(folder: Path) -> None:
    table("float64 product, ms", "`dinn.matmul`", "NumPy, not rigorous")
    for m, k, n in [(10, 10, 10), (37, 300, 33), (500, 500, 500), (2000, 2000, 2000)]:
        lowers = [np.random.default_rng(0).normal(size=shape) for shape in ((m, k), (k, n))]
        a, b = (dinn.Interval(x, x + 0.01) for x in lowers)
        times = medians(partial(dinn.matmul, a, b), partial(numpy_product, a, b))
        row(f"{m} × {k} × {n}", *(1e3 * t for t in times))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rows, training, prediction, matmul)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
