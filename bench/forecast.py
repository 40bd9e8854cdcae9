#!/usr/bin/env python3
"""Train datasets/beijing.yaml on TABLE, and score its last year beside repeating the last value.

More arguments are passed to `dinn train`. The attained range is of every 40th forecast.
"""

import csv
import io
import math
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HELD_OUT, LENGTH, SAMPLED, TARGET = 8760, 24, 40, "pm2.5"


def dinn(*arguments: object) -> list[dict[str, str]]:
    text = subprocess.check_output([ROOT / "build/dinn", *map(str, arguments)], text=True)
    return list(csv.DictReader(io.StringIO(text)))


def predict(model: Path, rows: list[dict[str, str]], *options: object) -> list[dict[str, str]]:
    with (table := model.with_suffix(".csv")).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return dinn("predict", model, table, "--quiet", *options)


def widths(rows: list[dict[str, str]], name: str = TARGET) -> list[float]:
    return [
        float(r[f"{name}_upper"]) - float(r[f"{name}_lower"]) for r in rows if r[f"{TARGET}_mid"]
    ]


def score(model: Path, year: list[dict[str, str]]) -> None:
    triples = [
        (float(found[f"{TARGET}_mid"]), float(now[TARGET]), float(then[TARGET]))
        for found, now, then in zip(
            predict(model, year, "--method=box"), year, year[1:], strict=False
        )
        if found[f"{TARGET}_mid"] and then[TARGET] != "NA"
    ]
    own, last = (math.sqrt(statistics.fmean((t[i] - t[2]) ** 2 for t in triples)) for i in (0, 1))
    print(f"RMSE of {len(triples)} forecasts: {own:.2f}, and {last:.2f} by the last value")
    sample = [
        row for first in range(0, HELD_OUT - LENGTH, SAMPLED) for row in year[first:][:LENGTH]
    ]
    attained = widths(predict(model, sample, "--attained", "--budget=4"), f"{TARGET}_attained")
    print(f"mean attained range of {len(attained)}: {statistics.fmean(attained):.3g}")
    for method in ("box", "affine"):
        found = widths(predict(model, sample, "--method", method))
        worst = max(a / b for a, b in zip(found, attained, strict=True))
        print(f"{method}: {sum(found) / sum(attained):.3f} times that, and at worst {worst:.3f}")


def main(table: str, *options: str) -> None:
    with tempfile.TemporaryDirectory() as folder, Path(table).open(newline="") as file:
        model, start = Path(folder, "model.h5"), time.perf_counter()
        dinn("train", ROOT / "datasets/beijing.yaml", "--data", table, "--out", model, *options)
        print(f"trained in {time.perf_counter() - start:.0f} s")
        score(model, list(csv.DictReader(file))[-HELD_OUT:])


if __name__ == "__main__":
    main(*sys.argv[1:])
