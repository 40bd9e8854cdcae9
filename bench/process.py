#!/usr/bin/env python3
"""Compare large Gaussian processes with scikit-learn's, in time and results, as Markdown tables.

Run it with a Python that has scikit-learn. dinn is timed as a whole command, from text to a file;
its peer only for its call, on arrays in memory.
"""

import argparse
import importlib
import json
import math
import os
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

np, processes, kernels = map(
    importlib.import_module,
    ["numpy", "sklearn.gaussian_process", "sklearn.gaussian_process.kernels"],
)
PROGRAM = os.environ.get("DINN", str(Path(__file__).resolve().parents[1] / "build/dinn"))
Array = Any  # of NumPy, which the linters do without
PROCESS = ["model.kind=gaussian_process", "stages=[{kind: fit}]"]


def timed(call: Callable[..., Any], *arguments: object, **options: object) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call(*arguments, **options)
    return time.perf_counter() - start, result


def dinn(*arguments: object) -> str:
    command = [PROGRAM, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def recipe(*settings: str) -> list[str]:
    words = [word for pair in (*settings, "data.split.by=none") for word in ("--set", pair)]
    return ["--data", "t.csv", "--target", "y", *words]


def friedman(rows: int, seed: int = 0) -> Array:
    """Friedman's first function of five features, two more that do not matter, and noise of 1."""
    draw = np.random.default_rng(seed)
    x = draw.uniform(size=(rows, 7))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2
    return np.column_stack([x, y + 10 * x[:, 3] + 5 * x[:, 4] + draw.normal(size=rows)]).round(6)


def write(table: Array, path: str = "t.csv") -> tuple[Array, Array]:
    """Gives the normalised features, and the target."""
    header = ",".join([*(f"x{i}" for i in range(table.shape[1] - 1)), "y"])
    np.savetxt(path, table, "%.12g", ",", header=header, comments="")
    x = table[:, :-1]
    return (x - x.mean(0)) / np.where(x.std(0) > 0, x.std(0), 1), table[:, -1]


def fit(*settings: str) -> tuple[float, dict[str, Any]]:
    seconds, _ = timed(dinn, "train", *recipe(*PROCESS, *settings), "--out", "m.h5")
    return seconds, json.loads(dinn("info", "m.h5", "--json"))["process"]


def process(given: argparse.Namespace) -> None:
    print("| Table | Rows | Bandwidths | dinn, s | scikit-learn, s | Speed-up ", end="")
    print("| Log likelihood | scikit-learn's | Differences | `predict`, s | scikit-learn's |")
    tables = {path.stem: np.loadtxt(path) for path in given.table} or {
        "Friedman": friedman(given.rows)
    }
    for name, whole in tables.items():
        table = whole[np.sort(np.random.default_rng(0).permutation(len(whole))[: given.rows])]
        x, y = write(table)
        for bandwidth in given.bandwidth or ["shared", "per_feature"]:
            seconds, own = fit(f"model.bandwidth={bandwidth}")
            scales = 1.0 if bandwidth == "shared" else np.ones(x.shape[1])
            kernel = kernels.ConstantKernel() * kernels.RBF(scales) + kernels.WhiteKernel()
            theirs, peer = timed(
                processes.GaussianProcessRegressor(kernel, normalize_y=True).fit, x, y
            )

            kernel = kernels.RBF(np.array(own["bandwidths"]) / math.sqrt(2))
            kernel = own["signal_variance"] * kernel + kernels.WhiteKernel(own["noise_variance"])
            same = processes.GaussianProcessRegressor(
                kernel, alpha=0, optimizer=None, normalize_y=True
            ).fit(x, y)
            their_prediction, (mean, deviation) = timed(same.predict, x, return_std=True)
            prediction, text = timed(dinn, "predict", "m.h5", "t.csv")
            found = np.loadtxt(text.splitlines(), delimiter=",", skiprows=1, usecols=(4, 5))
            likelihood = own["log_marginal_likelihood"]
            differences = [
                found[:, 0] - mean,
                found[:, 1] ** 2 - deviation**2,
                likelihood - same.log_marginal_likelihood_value_,
            ]
            cells = [
                name,
                len(x),
                bandwidth,
                f"{seconds:.3g}",
                f"{theirs:.3g}",
                f"{theirs / seconds:.1f}×",
            ]
            cells += [f"{likelihood:.5f}", f"{peer.log_marginal_likelihood_value_:.5f}"]
            cells += [
                ", ".join(f"{np.abs(d).max():.0e}" for d in differences),
                f"{prediction:.2g}",
                f"{their_prediction:.2g}",
            ]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


def inducing(given: argparse.Namespace) -> None:
    print(
        "| Rows | Inducing points | Seconds | MSE on new rows, where the noise's is 1 | Covered |"
    )
    write(friedman(10_000, seed=1), "new.csv")
    for rows, points in ((100_000, 1000), (100_000, 200), (1_000_000, 200)):
        write(friedman(rows))
        seconds, _ = fit(f"model.inducing_points={points}")
        score = json.loads(dinn("evaluate", "m.h5", "new.csv", "--json"))["all"]
        print(f"| {rows} | {points} | {seconds:.3g} | {score['mean_mse']:.3f} ", end="")
        print(f"| {score['normal_coverage']:.1%} |", flush=True)


def main() -> None:
    parts = {"process": process, "inducing": inducing}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=parts, action="append", help="default: all")
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--bandwidth", choices=["shared", "per_feature"], action="append")
    parser.add_argument(
        "--table",
        type=lambda name: Path(name).resolve(),
        action="append",
        default=[],
        help="for `process`: numbers with blanks between them, and the target last",
    )
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    os.environ["PYTHONWARNINGS"] = "ignore"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in given.part or parts:
            parts[name](given)


if __name__ == "__main__":
    main()
