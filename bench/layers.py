#!/usr/bin/env python3
"""Check each kind of layer against PyTorch in float64.

Run it with a Python that has PyTorch, h5py and the package dinn. Arguments name the networks.
The exit code is 1 if an output or a gradient differs.
"""

import argparse
import importlib
import math
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import dinn
import numpy as np
from speed.torch_layers import NETWORKS, F, Module, Tensor, bounds_loss, forward, modules, torch

RATE, RADIUS, WEIGHT = 2.0**-10, 0.01, 0.03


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=list(NETWORKS))
    torch.manual_seed(0)
    worst = 0.0
    for name in parser.parse_args().networks:
        with tempfile.TemporaryDirectory() as folder:
            found = max(difference(name, classes, Path(folder)) for classes in (0, 2, 3))
        worst = max(worst, found)
        print(f"{name}: {found:.0e}", flush=True)
    sys.exit(not worst < 1e-8)


if __name__ == "__main__":
    main()
