"""Each part of a prediction, from arrays to arrays and from text to text."""

import math
from collections.abc import Callable, Iterator
from functools import cache, partial

import dinn
import numpy as np
from dinn.interval import Floats
from sklearn.neural_network import MLPRegressor

from speed.samples import RADIUS, named, pandas, sample, trained, write_intervals, write_table
from speed.timing import Case, Timer, in_c, program, repeated
from speed.torch_dense import affine_bounds, box_bounds, dense
from speed.torch_layers import NETWORKS, Tensor, box_ends, forward, modules, torch

SMALL, ODD, WIDE = (7, 64, 64, 1), (33, 300, 100, 1), (800, 1000, 33, 1)
SHAPES = [(SMALL, 1), (SMALL, 37), (SMALL, 100_000), ((1, 33, 1), 4096), (ODD, 4096), (WIDE, 37)]
PIECES = 2  # the least that `tight` takes, so that the peer can take as many
Peer = Callable[[Floats], object]


@cache
def stored(sizes: tuple[int, ...], stem: str = "") -> tuple[dinn.Model, str]:
    path = f"{named(sizes)}{stem}.h5"
    size, layers, _ = NETWORKS.get(stem, ([], [], []))
    return trained(sizes, path, **{"input": size, "layers": layers} if stem else {}), path


def in_pieces(function: Callable[[Tensor], object], rows: int, dtype: str = "float32") -> Peer:
    """Of so many rows, which stay in a cache."""

    def peer(x: Floats) -> object:
        given = torch.from_numpy(x.astype(dtype, "C"))
        return function(given) if len(x) <= rows else list(map(function, given.split(rows)))

    return peer


def torch_peer(part: str, sizes: tuple[int, ...]) -> Peer:
    precision = "float64" if part == "tight" else "float32"
    network = [layer.requires_grad_(False) for layer in dense(sizes, precision)]
    absolute = [layer.weight.abs() for layer in network]
    if part == "mid":
        return in_pieces(partial(forward, network), 4096)
    if part == "band":
        shape = [layer.requires_grad_(False) for layer in dense([sizes[0] + 1, 32, 2])]
        return in_pieces(lambda x: forward(shape, torch.cat([x, forward(network, x)], 1)), 4096)
    if part == "box":
        return in_pieces(partial(box_bounds, network, absolute), 4096)
    rows = max(2**20 // (sizes[0] * max(sizes[1:])), 8)
    once = in_pieces(partial(affine_bounds, network, absolute), rows, precision)
    return (lambda x: once(x.repeat(PIECES, 0))) if part == "tight" else once


def own(part: str, sizes: tuple[int, ...], x: Floats, stem: str = "") -> dict[str, Timer]:
    model, path = stored(sizes, stem)
    budget = PIECES * (part == "tight")
    calls = {"mid": model.predict, "band": model.predict_band}
    call = calls.get(part, partial(model.predict_bounds, method=part, budget=budget))
    return {
        "C": in_c("predict", path, write_intervals("x.bin", x), len(x), part, budget),
        "Python": repeated(call, x),
    }


def dense_timers(part: str, sizes: tuple[int, ...], rows: int) -> dict[str, Timer]:
    x, y = sample(rows, sizes[0])
    timers = own(part, sizes, x) | {"PyTorch": repeated(torch_peer(part, sizes), x)}
    if part == "mid":
        peer = MLPRegressor(hidden_layer_sizes=sizes[1:-1], max_iter=1)
        peer.fit(x[:9].astype("f4"), y[:9].astype("f4"))
        timers["scikit-learn"] = repeated(lambda: peer.predict(x.astype("f4")))
    return timers


def stem_timers(name: str, rows: int) -> dict[str, Timer]:
    size, layers, hidden = NETWORKS[name]
    network = [layer.requires_grad_(False) for layer in modules(size, layers, [*hidden, 1])]
    shape = (-1, size[0], math.prod(size[1:-1]), size[-1])
    x = sample(rows, math.prod(size))[0]
    peer = in_pieces(lambda part: box_ends(network, part.view(shape), RADIUS), 256)
    return own("box", (x.shape[1], *hidden, 1), x, name) | {"PyTorch": repeated(peer, x)}


def arrays() -> Iterator[Case]:
    dense_cases = [(part, *shape) for part in ("mid", "box", "affine") for shape in SHAPES]
    dense_cases += [(part, SMALL, rows) for part in ("band", "tight") for rows in (1, 4096)]
    dense_cases += [("box", (64, 100, 10), rows) for rows in (1, 4096)]
    for part, sizes, rows in dense_cases:
        name = f"`{part}`, {named(sizes)}{' classes' * (sizes[-1] > 1)} × {rows:,}"
        yield Case(name, partial(dense_timers, part, sizes, rows))
    for stem in ("conv", "gru"):
        yield Case(f"`box`, {stem} × 1,000", partial(stem_timers, stem, 1000))


def text_timers(method: str, sizes: tuple[int, ...], rows: int) -> dict[str, Timer]:
    table, peers = (
        write_table(*sample(rows, sizes[0])),
        [torch_peer(p, sizes) for p in ("band", method)],
    )

    def through_pandas() -> None:
        x = pandas.read_csv(table).to_numpy()[:, :-1]
        for peer in peers:
            peer(x)
        pandas.DataFrame(x[:, np.arange(5) % sizes[0]] / 3, dtype="f4").to_csv("out.csv")

    return {
        "Program": program("predict", stored(sizes)[1], table, "--method", method, "--out=out.csv"),
        "pandas, PyTorch": repeated(through_pandas),
    }


def text() -> Iterator[Case]:
    for method, sizes, rows in [
        ("box", SMALL, 200_000),
        ("affine", SMALL, 200_000),
        ("box", WIDE, 4096),
    ]:
        name = f"`predict` by `{method}`, {named(sizes)} × {rows:,}"
        yield Case(name, partial(text_timers, method, sizes, rows))
