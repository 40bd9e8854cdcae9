"""The data and the models that are timed. Files go to the working folder."""

import importlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

import dinn
import numpy as np
from dinn.interval import Floats

pandas: Any = importlib.import_module("pandas")
RADIUS = 0.01
Settings = Mapping[str, object]


def sample(rows: int, features: int) -> tuple[Floats, Floats]:
    draw = np.random.default_rng(rows)
    x = draw.uniform(-1, 1, (rows, features)).round(4)
    y = np.sin(2 * x[:, 0]) + x[:, 1 % features] * x[:, 2 % features] + draw.normal(0, 0.1, rows)
    return x, y.round(4)


def write_table(x: Floats, y: Floats, path: str = "t.csv") -> str:
    frame = pandas.DataFrame(x, columns=[f"x{i}" for i in range(x.shape[1])])
    frame.assign(y=y).to_csv(path, index=False)
    return path


def write_intervals(path: str, x: Floats) -> str:
    """As an array of dinn_interval."""
    np.stack([x - RADIUS, x + RADIUS], -1).tofile(path)
    return path


def recipe(settings: Settings) -> list[str]:
    """For a table from `write_table`."""
    whole = {"data.targets": ["y"], "data.uncertainty": [{"tolerance": RADIUS}], **settings}
    return [f"{key}={json.dumps(value)}" for key, value in whole.items()]


def options(settings: Settings, table: str = "t.csv") -> list[str]:
    return [f"--data={table}", "--quiet", *(f"--set={each}" for each in recipe(settings))]


def trained(sizes: Sequence[int], path: str = "m.h5", **model: object) -> dinn.Model:
    """With a band or, if it has several outputs, with classes."""
    x, y = sample(400, sizes[0])
    settings = {
        "model": {"hidden": sizes[1:-1], "activation": "relu", "init_scale": 0.1, **model},
        "stages": [{"kind": "point", "epochs": 2}, {"kind": "calibrate"}],
    }
    labels = np.char.add("c", (y.argsort().argsort() * sizes[-1] // len(y)).astype(str))
    made = dinn.train(x, {"y": labels if sizes[-1] > 1 else y}, tolerance=RADIUS, settings=settings)
    made.save(path)
    return made


def named(sizes: Sequence[int]) -> str:
    return "-".join(map(str, sizes))
