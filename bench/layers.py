#!/usr/bin/env python3
"""Check each kind of layer against PyTorch in float64, and time its `bounds` step beside PyTorch's.

Run it with a Python that has PyTorch, h5py and the package dinn. Arguments name the networks.
The exit code is 1 if an output or a gradient differs.
"""

import argparse
import importlib
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import dinn
import numpy as np
from torch_layers import F, Layer, Module, Tensor, bounds_loss, forward, modules, torch

PROGRAM = Path(__file__).resolve().parents[1] / "build/dinn"
BATCH, RATE, RADIUS, WEIGHT = 64, 2.0**-10, 0.01, 0.03


def conv(filters: int, kernel: int, stride: int = 1, padding: int = 0) -> Layer:
    return {
        "kind": "conv",
        "filters": filters,
        "kernel": kernel,
        "stride": stride,
        "padding": padding,
    }


def pool(kind: str) -> Layer:
    return {"kind": kind, "kernel": 2, "stride": 2, "padding": 0}


# The input's shape, the layers, and the hidden dense ones.
NETWORKS: dict[str, tuple[list[int], list[Layer], list[int]]] = {
    "conv": ([1, 28, 28], [conv(16, 4, 2, 1), conv(32, 4, 2, 1)], [100]),
    "conv_colour": ([3, 32, 32], [conv(32, 3, 1, 1), conv(32, 4, 2, 1)], []),
    "conv_1d": ([8, 128], [conv(32, 5, 1, 2), conv(32, 5, 2, 2)], []),
    "max_pool": ([1, 28, 28], [conv(16, 3, 1, 1), pool("max_pool")], []),
    "average_pool": ([1, 28, 28], [conv(16, 3, 1, 1), pool("average_pool")], []),
    "elman": ([10, 24], [{"kind": "elman", "units": 32}], []),
    "gru": ([10, 24], [{"kind": "gru", "units": 32}], []),
    "lstm": ([10, 24], [{"kind": "lstm", "units": 32}], []),
}


def stored(module: Module, of: Callable[[Tensor], Tensor]) -> list[Tensor]:
    """A module's parameters, or their gradients, in dinn's order. A sum's two biases are one."""
    if not isinstance(module, torch.nn.RNNBase):
        return [of(module.weight).flatten(1), of(module.bias)] if hasattr(module, "weight") else []
    weights = torch.cat([of(module.weight_ih_l0), of(module.weight_hh_l0)], 1)
    own = (
        of(module.bias_hh_l0)[2 * module.hidden_size :] if module.mode == "GRU" else weights[0, :0]
    )
    return [weights, torch.cat([of(module.bias_ih_l0), own])]


def arrays(file: Mapping[str, Any]) -> list[Any]:
    groups = [file[f"layers/{i}"] for i in range(len(file["layers"]))]
    return [group[name] for group in groups for name in ("weight_mid", "bias_mid") if name in group]


def difference(name: str, classes: int, folder: Path) -> float:
    """The largest, in outputs and in the gradients of each stage, as a share of their size."""
    (shape, layers, hidden), h5py = NETWORKS[name], importlib.import_module("h5py")
    if "units" in layers[0]:  # over many steps, `enclose` blows up from its own rounding
        shape = [shape[0], 5]
    network = [module.double() for module in modules(shape, layers, [*hidden, classes or 1])]
    for module in (m for m in network if isinstance(m, torch.nn.RNNBase)):
        module.bias_hh_l0.data[: 2 * module.hidden_size if module.mode == "GRU" else None] = 0
    x = torch.randn(6, shape[0], math.prod(shape[1:-1]), shape[-1], dtype=torch.float64)
    y = torch.arange(6) % classes if classes else torch.randn(6, dtype=torch.float64)
    given = x.flatten(1).numpy(), y.numpy().astype(str if classes else float)
    common = {"precision": "float64", "data.split.by": "none"}
    model = {"input": shape, "layers": layers, "hidden": hidden, "activation": "relu"}
    start, stepped = folder / "start.h5", folder / "stepped.h5"
    options: dict[str, Any] = {"data.categorical": ["y0"] * bool(classes), **common}
    dinn.train(
        *given, settings={"model": model, "stages": {"kind": "point", "epochs": 0}, **options}
    ).save(start)
    with h5py.File(start, "r+") as file:
        before = [p.numpy() for m in network for p in stored(m, torch.Tensor.detach)]
        for array, values in zip(arrays(file), before, strict=True):
            array[...] = values
        for group in ("input", "output"):
            file[group]["shift"][...], file[group]["scale"][...] = 0, 1
    z = forward(network, x)
    pairs = [
        (
            dinn.load(start).predict(given[0]),
            (z.softmax(1) if classes else z[:, 0]).detach().numpy(),
        )
    ]
    for kind in ("point", "enclose", "bounds")[: 2 if classes else 3]:
        loss = (
            bounds_loss(network, x, RADIUS, y[:, None], WEIGHT) if kind == "bounds"
            else F.cross_entropy(z, y) if classes else F.mse_loss(z[:, 0], y) / 2
        )  # fmt: skip
        torch.nn.ModuleList(network).zero_grad()
        loss.backward(retain_graph=True)
        stage = {"kind": kind, "optimizer": "sgd", "epochs": 1, "rate": RATE, "clip": 0, "l2": 0}
        stage |= {"width_weight": WEIGHT} if kind == "bounds" else {}
        settings = {"model.from": start, "stages": [stage], **options}
        dinn.train(*given, tolerance=RADIUS * (kind == "bounds"), settings=settings).save(stepped)
        with h5py.File(stepped) as file:
            ours = [(old - new[()]) / RATE for old, new in zip(before, arrays(file), strict=True)]
        theirs = [g.numpy() for m in network for g in stored(m, lambda p: p.grad)]
        pairs += zip(ours, theirs, strict=True)
    return max(float(np.abs(a - b).max() / np.abs(b).max()) for a, b in pairs)


def torch_step(name: str, compiled: bool, channels_last: bool) -> Callable[[], None]:
    shape, layers, hidden = NETWORKS[name]
    layout = torch.channels_last if channels_last else torch.contiguous_format
    network = modules(shape, layers, [*hidden, 1])
    parameters = torch.nn.ModuleList(network).to(memory_format=layout).parameters()
    x = torch.randn(BATCH, shape[0], math.prod(shape[1:-1]), shape[-1]).contiguous(
        memory_format=layout
    )
    loss = partial(
        torch.compile(bounds_loss) if compiled else bounds_loss,
        network,
        x,
        RADIUS,
        torch.randn(BATCH, 1),
        WEIGHT,
    )
    adam = torch.optim.Adam(parameters, 1e-6, fused=True)

    def step() -> None:
        adam.zero_grad()
        loss().backward()
        adam.step()

    for _ in range(3):
        step()
    return step


def milliseconds(step: Callable[[], None]) -> float:
    times, stop = [], time.perf_counter() + 0.5
    while (start := time.perf_counter()) < stop:
        step()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def dinn_milliseconds(name: str) -> float:
    shape, layers, hidden = NETWORKS[name]
    sizes = ",".join(map(str, [math.prod(shape), *hidden, 1]))
    options = [
        "--layers",
        sizes,
        f"--batch={BATCH}",
        f"--set=model={json.dumps({'input': shape, 'layers': layers})}",
    ]
    time.sleep(0.2)  # for PyTorch's threads to stop spinning
    command = [
        str(PROGRAM),
        "bench",
        "--backend=cpu",
        "--json",
        "--quiet",
        "--seconds=0.2",
        *options,
    ]
    return float(json.loads(subprocess.check_output(command))["bounds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=list(NETWORKS))
    parser.add_argument("--rounds", type=int, default=3)
    arguments, worst = parser.parse_args(), 0.0
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    torch._dynamo.config.allow_rnn = True
    print(
        "| Network | Difference | dinn | PyTorch | PyTorch, compiled | Speed-up |\n"
        "|---|--:|--:|--:|--:|--:|"
    )
    for name in arguments.networks:
        with tempfile.TemporaryDirectory() as folder:
            found = max(difference(name, classes, Path(folder)) for classes in (0, 2, 3))
        worst = max(worst, found)
        torch.compiler.reset()
        layouts = (False, True) if NETWORKS[name][1][0]["kind"] == "conv" else (False,)
        modes = [
            [torch_step(name, compiled, last) for last in layouts] for compiled in (False, True)
        ]
        rounds = [
            [dinn_milliseconds(name), *(min(map(milliseconds, steps)) for steps in modes)]
            for _ in range(arguments.rounds)
        ]
        own, *peers = map(statistics.median, zip(*rounds, strict=True))
        times = " | ".join(f"{time:.3g}" for time in (own, *peers))
        print(f"| `{name}` | {found:.0e} | {times} | {min(peers) / own:.1f}× |", flush=True)
    sys.exit(not worst < 1e-8)


if __name__ == "__main__":
    main()
