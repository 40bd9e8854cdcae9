"""Reading tables, saving and loading models, and starting up."""

import os
import pickle
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import dinn
import numpy as np
from sklearn.neural_network import MLPRegressor

from speed.samples import named, options, pandas, recipe, sample, trained, write_table
from speed.timing import Case, Timer, in_c, output, program, repeated
from speed.torch_layers import torch

MODELS = [(7, 64, 64, 1), (800, 1000, 1000, 1)]


def saved(write: Callable[[str], object]) -> None:
    """As safely as dinn saves: whole and on the disk, before it takes the old file's place."""
    write("peer.part")
    with open("peer.part") as file:
        os.fsync(file)
    os.replace("peer.part", "peer")
    os.fsync(folder := os.open(".", os.O_RDONLY))
    os.close(folder)


def table_of(rows: int, features: int, cells: str) -> str:
    x, y = sample(rows, features)
    write_table(x / 3 if cells == "17 digits" else x, y)
    if cells == "labels and times":
        modes = np.random.default_rng(0).choice(["fast", "slow", "idle"], rows)
        times = pandas.date_range("2020-01-01", periods=rows, freq="min")
        pandas.read_csv("t.csv").assign(mode=modes, time=times).to_csv("t.csv", index=False)
    return "t.csv"


def reading(rows: int, features: int, cells: str) -> dict[str, Timer]:
    table = table_of(rows, features, cells)
    return {"C": in_c("read", table, *recipe({})), "pandas": repeated(pandas.read_csv, table)}


def preparing(rows: int, features: int) -> dict[str, Timer]:
    def through_pandas(path: str) -> None:
        x = pandas.read_csv(table).to_numpy()
        with open(path, "wb") as file:
            np.savez(file, x - 0.01, x + 0.01)

    table = table_of(rows, features, "")
    return {
        "Program": program("prepare", *options({}), "--out=out.h5"),
        "pandas, NumPy": repeated(saved, through_pandas),
    }


def tables() -> Iterator[Case]:
    large = [(400_000, 7, cells) for cells in ("4 decimals", "17 digits", "labels and times")]
    for rows, features, cells in [(37, 7, "4 decimals"), (4096, 800, "4 decimals"), *large]:
        name = f"Reading {rows:,} × {features + 1}, {cells}"
        yield Case(name, partial(reading, rows, features, cells))
    for rows, features in [(1_000_000, 1), (1_000_000, 7), (4096, 800)]:
        yield Case(f"`prepare`, {rows:,} × {features + 1}", partial(preparing, rows, features))


def storing(sizes: tuple[int, ...], saves: bool) -> dict[str, Timer]:
    """The peer's file also has a radius for each parameter."""
    model = trained(sizes)
    shapes = [shape for i, o in zip(sizes, sizes[1:], strict=False) for shape in ((o, i), (o,))]
    write = partial(torch.save, [torch.randn(shape) for shape in shapes * 2])
    saved(write)
    if saves:
        own = {"C": in_c("save", "m.h5", "out.h5"), "Python": repeated(model.save, "out.h5")}
        return own | {"PyTorch": repeated(saved, write)}
    own = {"C": in_c("load", "m.h5"), "Python": repeated(dinn.load, "m.h5")}
    return own | {"PyTorch": repeated(torch.load, "peer")}


def models() -> Iterator[Case]:
    for sizes in MODELS:
        for saves in (True, False):
            name = f"{'Saving' if saves else 'Loading'} {named(sizes)}"
            yield Case(name, partial(storing, sizes, saves))


def starting() -> dict[str, Timer]:
    x, y = sample(9, 7)
    trained(MODELS[0])
    Path("peer").write_bytes(pickle.dumps(MLPRegressor(hidden_layer_sizes=(64, 64)).fit(x, y)))
    script = partial(repeated, output, sys.executable, "-c")
    row = x[:1].tolist()
    return {
        "Program": program("predict", "m.h5", write_table(x[:1], y[:1])),
        "Python": script(f"import dinn; dinn.load('m.h5').predict_bounds({row})"),
        "scikit-learn": script(f"import pickle; pickle.load(open('peer', 'rb')).predict({row})"),
    }


def start() -> Iterator[Case]:
    yield Case("A new process loads a model and predicts a row", starting)
