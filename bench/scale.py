#!/usr/bin/env python3
"""Times and measures dinn as the rows and the ranks grow.

It writes about 3 GB of files to a temporary folder, and needs GNU time and, for `ranks`, Open MPI.
"""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

PROGRAM = Path(__file__).resolve().parent.parent / "build/dinn"
ROUNDS = 3
# The means and standard deviations of seven sensors.
SENSORS = [(0, 1), (50, 10), (1000, 100), (20, 5), (3, 2), (100, 30), (0, 1)]
READING = ["--target", "y", "--tolerance", "1%"]


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def run(*command: object) -> Cost:
    timed = ["/usr/bin/time", "--format=%e %M", *map(str, command)]
    log = subprocess.run(timed, check=True, capture_output=True, text=True).stderr
    seconds, kibibytes = log.splitlines()[-1].split()
    return Cost(float(seconds), int(kibibytes) / 1024)


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def write_table(path: Path, millions: int) -> None:
    """Its rows repeat after the first million."""
    draw, lines = random.Random(0), []
    for _ in range(1_000_000):
        x = [draw.gauss(*sensor) for sensor in SENSORS]
        cells = [*x, x[0] + x[1] / 10 + draw.gauss(0, 0.1)]
        lines.append(",".join(f"{cell:.4f}" for cell in cells) + "\n")
    with path.open("w") as file:
        file.write("a,b,c,d,e,f,g,y\n")
        for _ in range(millions):
            file.writelines(lines)


def prepare(table: Path) -> Cost:
    out = table.with_suffix(".h5")
    out.unlink(missing_ok=True)
    return run(PROGRAM, "prepare", "--data", table, *READING, "--out", out)


def rows(folder: Path) -> None:
    model, stage = folder / "model.h5", "stages=[{kind: point, epochs: 2, batch: 256}]"
    sized = [folder / f"{millions}.csv" for millions in (1, 10)]
    for table in sized:
        write_table(table, int(table.stem))

    def train(table: Path, *more: str) -> Cost:
        return run(
            PROGRAM,
            "train",
            "--data",
            table.with_suffix(".h5"),
            "--set",
            stage,
            "--backend",
            "cpu",
            *more,
            "--out",
            model,
        )

    def predict(table: Path) -> Cost:
        return run(
            PROGRAM,
            "predict",
            model,
            table,
            "--tolerance",
            "1%",
            "--method",
            "box",
            "--backend",
            "cpu",
            "--out",
            "/dev/null",
        )

    commands: dict[str, Callable[[Path], Cost]] = {
        "prepare": prepare,
        "train": train,
        "train --in-memory": lambda table: train(table, "--in-memory"),
        "predict": predict,
    }
    print("| Command | 1 million rows | 10 million rows | Ratio of times |")
    for name, command in commands.items():
        few, many = map(
            median, zip(*([command(table) for table in sized] for _ in range(ROUNDS)), strict=True)
        )
        cells = " | ".join(
            f"{cost.seconds:.2f} s, {cost.mebibytes:.0f} MiB" for cost in (few, many)
        )
        print(f"| `{name}` | {cells} | {many.seconds / few.seconds:.1f} |", flush=True)


def ranks(folder: Path) -> None:
    draw, table, metrics = random.Random(0), folder / "wide.csv", folder / "metrics.jsonl"
    lines = [",".join(f"{draw.gauss(0, 1):.3f}" for _ in range(8)) for _ in range(5120)]
    table.write_text("\n".join(["a,b,c,d,e,f,g,y", *lines]))

    def train(count: int, hidden: str, stage: str) -> tuple[float, float]:
        metrics.unlink(missing_ok=True)
        settings = [
            f"model={{hidden: [{hidden}], init_scale: 0.01}}",
            f"stages=[{{{stage}, rate: 1e-9, l2: 0}}]",
        ]
        options = [word for setting in settings for word in ("--set", setting)]
        options += [
            "--backend",
            "cpu",
            "--threads",
            "1",
            "--metrics",
            str(metrics),
            "--out",
            str(folder / "m.h5"),
        ]
        whole = run("mpirun", "-n", count, PROGRAM, "train", "--data", table, *READING, *options)
        steps = [
            json.loads(line)["step_milliseconds"] for line in metrics.read_text().splitlines()[1:]
        ]
        return statistics.median(steps), whole.seconds

    print(
        "| Hidden layers | Stage | ms a step: 1 rank | 2 ranks | Speed-up | Of the whole command |"
    )
    for hidden, stage in [
        ("2048,2048,2048", "kind: enclose, batch: 1024, epochs: 5"),
        ("2048,2048,2048", "kind: point, batch: 1024, epochs: 5"),
        ("2048,2048,2048", "kind: enclose, batch: 64, epochs: 1"),
        ("500,500,500", "kind: enclose, batch: 256, epochs: 20"),
        ("500,500,500", "kind: bounds, batch: 256, epochs: 20, width_weight: 0.03"),
        ("64,64", "kind: enclose, batch: 64, epochs: 500"),
    ]:
        (one, whole_one), (two, whole_two) = (train(count, hidden, stage) for count in (1, 2))
        figures = f"{one:.3g} | {two:.3g} | {one / two:.2f} | {whole_one / whole_two:.2f}"
        print(f"| {hidden} | {stage} | {figures} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["rows", "ranks"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        (rows if arguments.part == "rows" else ranks)(Path(name))


if __name__ == "__main__":
    main()
