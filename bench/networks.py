#!/usr/bin/env python3
"""Check dinn on published ONNX networks, and print Markdown tables.

FOLDER has verdicts.csv, with the columns onnx, vnnlib and verdict, and the files that it names.
Run it with a Python that has onnxruntime. The exit code is 1 if anything is contradicted.
"""

import argparse
import csv
import importlib
import io
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

np, runtime = map(importlib.import_module, ["numpy", "onnxruntime"])
PROGRAM = os.environ.get("DINN", str(Path(__file__).resolve().parents[1] / "build/dinn"))
Array = Any  # of NumPy, which the linters do without
ROWS, CORNERS = 20, 20


def dinn(*arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True)


def bounds(folder: Path, lower: Array, upper: Array, method: str) -> Array:
    """Rows x outputs x 2. Fifty digits are all that these float32 numbers have."""
    names = [f"x{i}_{end}" for end in ("lower", "upper") for i in range(lower.shape[1])]
    np.savetxt(
        folder / "x.csv",
        np.hstack([lower, upper]),
        "%.50g",
        ",",
        header=",".join(names),
        comments="",
    )
    text = dinn("predict", folder / "m.h5", folder / "x.csv", "--method", method).stdout
    cells = np.array([row[1:-1] for row in csv.reader(io.StringIO(text))][1:], float)
    return cells.reshape(len(lower), -1, 3)[..., 1:]


def containment(path: Path, folder: Path) -> int:
    """Returns how many of onnxruntime's outputs lie outside."""
    converted = dinn("convert", path, "--out", folder / "m.h5")
    if converted.returncode:
        print(f"| {path.stem} | {converted.stderr.rpartition(': ')[2].strip()} | | |")
        return 0
    session, draw = runtime.InferenceSession(path), np.random.default_rng(0)
    port = session.get_inputs()[0]
    x = draw.uniform(0, 0.5, (ROWS, np.prod(port.shape))).astype("f4")
    checked, outside, widths = 0, 0, {}
    for radius in np.array([0, 1e-4, 1e-2], "f4"):
        points = [
            x + radius * draw.choice([-1, 1], x.shape).astype("f4")
            for _ in range(CORNERS if radius else 1)
        ]
        y = np.array(
            [
                [session.run(None, {port.name: row.reshape(port.shape)})[0].ravel() for row in rows]
                for rows in points
            ]
        )
        for method in ("box", "affine", "tight") if x.shape[1] < 10 else ("box", "affine"):
            found = bounds(folder, x - radius, x + radius, method)
            checked += y.size
            outside += int(np.sum(~((found[..., 0] <= y) & (y <= found[..., 1]))))
            widths[float(radius), method] = np.mean(found[..., 1] - found[..., 0])
    print(f"| {path.stem} | {checked} | {outside} | {widths[0, 'affine']:.1e} |", flush=True)
    return outside


def verdict(root: Path, case: dict[str, str], timeout: float) -> bool:
    """Returns whether it contradicts the published one."""
    start = time.perf_counter()
    done = dinn("verify", root / case["onnx"], root / case["vnnlib"], "--timeout", timeout)
    found, boxes = done.stdout.partition("\n")[0], re.findall(r"bounded: (\d+)", done.stderr)
    cells = [
        Path(case["onnx"]).stem,
        Path(case["vnnlib"]).stem,
        case["verdict"],
        found or "not read",
    ]
    print(
        "|",
        " | ".join([*cells, "".join(boxes), f"{time.perf_counter() - start:.2g}"]),
        "|",
        flush=True,
    )
    return {found, case["verdict"]} == {"holds", "violated"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--timeout", type=float, default=60)
    given = parser.parse_args()
    runtime.set_default_logger_severity(3)
    cases = list(csv.DictReader((given.folder / "verdicts.csv").read_text().splitlines()))
    print("| Network | Outputs checked | Outside the bounds | Mean width at a point |")
    with tempfile.TemporaryDirectory() as folder:
        wrong = sum(
            containment(given.folder / name, Path(folder))
            for name in dict.fromkeys(c["onnx"] for c in cases)
        )
    print("\n| Network | Property | Published | dinn | Boxes | Seconds |")
    wrong += sum(verdict(given.folder, case, given.timeout) for case in cases)
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()
