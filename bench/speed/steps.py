"""One training step, as `dinn bench` and dinn_bench time it."""

import itertools
import json
import math
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from speed.samples import named
from speed.timing import BUILD, FLOOR, Case, Timer, floor, output, repeated
from speed.torch_dense import Step, enclose_step, real_step
from speed.torch_dense import dense as torch_dense
from speed.torch_layers import NETWORKS, Tensor, modules, torch

KINDS = ("enclose", "bounds", "point")
PAPER = [7, 500, 500, 500, 1]
HEADLINES = [(PAPER, 256), ([7, 64, 64, 1], 64), ([64, 2048, 2048, 2048, 1], 1024)]
ODD_SHAPES = [
    ([1, 33, 33, 1], 1),
    ([1, 33, 33, 1], 4096),
    ([800, 33, 1], 37),
    ([800, 300, 300, 1], 1),
    ([800, 300, 300, 1], 4096),
    ([1, 1000, 1000, 1], 37),
    ([300, 1000, 33, 1], 37),
]
STEM_BATCH = 64


def shape(sizes: Sequence[int], batch: int) -> list[str]:
    return ["--layers", ",".join(map(str, sizes)), f"--batch={batch}"]


def own_step(kind: str, *options: str) -> Timer:
    command = [BUILD / "dinn", "bench", "--backend=cpu", "--json", "--seconds=0.1", *options]
    return lambda: float(json.loads(output(*command))[kind]) / 1e3


def warmed(step: Step, x: Tensor, y: Tensor) -> Timer:
    step(x, y)
    return repeated(step, x, y)


def headline(baseline: Path) -> Iterator[Case]:
    """A run of the baseline times all three steps, so the later two take what the first left."""
    left: dict[tuple[str, ...], list[float]] = {}

    def timer(kind: str, *command: str) -> float:
        if not left.get((kind, *command)):
            for each, time in json.loads(output(*command)).items():
                left.setdefault((each, *command), []).append(time / 1e3)
        return left[(kind, *command)].pop(0)

    def timers(kind: str, options: list[str]) -> dict[str, Timer]:
        own = [str(BUILD / "dinn"), "bench", "--backend=cpu", "--json"]
        script = [sys.executable, str(baseline)]
        commands = {"Program": own, "baseline": script, "compiled": [*script, "--compile"]}
        return {n: partial(timer, kind, *c, *options, "--seconds=0.5") for n, c in commands.items()}

    for sizes, batch in HEADLINES:
        for kind in KINDS:
            name = f"`{kind}`, {named(sizes)}, batch {batch}"
            yield Case(name, partial(timers, kind, shape(sizes, batch)))


def dense_timers(kind: str, sizes: list[int], batch: int, precision: str) -> dict[str, Timer]:
    network, dtype = torch_dense(sizes, precision), getattr(torch, precision)
    rows = [torch.randn(batch, count, dtype=dtype) for count in (sizes[0], 1)]
    own = {"Program": own_step(kind, *shape(sizes, batch), f"--precision={precision}")}
    if kind != "enclose":
        return own | {"PyTorch": warmed(real_step(network, kind, "adam"), *rows)}
    torch.compiler.reset()
    return own | {
        "PyTorch": warmed(enclose_step(network, "i-adam"), *rows),
        "compiled": warmed(enclose_step(network, "i-adam", True), *rows),
    }


def floor_timers(sizes: list[int], batch: int, product: str, precision: str) -> dict[str, Timer]:
    """A term takes three multiplications, or for its hull four for each end. The first layer hands
    nothing back."""
    weights = [a * b for a, b in itertools.pairwise(sizes)]
    count = batch * (3 * sum(weights) - weights[0]) * (8 if product == "exact" else 3)
    options = [*shape(sizes, batch), f"--product={product}", f"--precision={precision}"]
    return {"Program": own_step("enclose", *options), FLOOR: floor(count, precision)}


def dense() -> Iterator[Case]:
    for sizes, batch, precision in [
        *((*s, "float32") for s in ODD_SHAPES),
        (PAPER, 256, "float64"),
    ]:
        for kind in KINDS:
            name = f"`{kind}`, {named(sizes)}, batch {batch}" + ", float64" * (sizes is PAPER)
            yield Case(name, partial(dense_timers, kind, sizes, batch, precision))
    for sizes, batch, product, precision in [
        *((*s, "fast", "float32") for s in HEADLINES),
        *((PAPER, 256, "exact", precision) for precision in ("float32", "float64")),
    ]:
        name = f"`enclose`, {named(sizes)}, batch {batch}, `{product}`, {precision}"
        yield Case(name, partial(floor_timers, sizes, batch, product, precision))


def layer_timers(name: str) -> dict[str, Timer]:
    size, stem, hidden = NETWORKS[name]
    options = shape([math.prod(size), *hidden, 1], STEM_BATCH)
    model = json.dumps({"input": size, "layers": stem})
    timers = {"Program": own_step("bounds", *options, f"--set=model={model}")}
    layouts = {"": torch.contiguous_format, ", channels last": torch.channels_last}
    torch.compiler.reset()
    for words, layout in list(layouts.items())[: 2 if stem[0]["kind"] == "conv" else 1]:
        network = modules(size, stem, [*hidden, 1])
        torch.nn.ModuleList(network).to(memory_format=layout)
        x = torch.randn(STEM_BATCH, size[0], math.prod(size[1:-1]), size[-1])
        for mode in ("PyTorch", "compiled"):
            timers[mode + words] = warmed(
                real_step(network, "bounds", "adam", mode == "compiled"),
                x.contiguous(memory_format=layout),
                torch.randn(STEM_BATCH, 1),
            )
    return timers


def layers() -> Iterator[Case]:
    for name in NETWORKS:
        yield Case(f"`bounds`, {name}", partial(layer_timers, name))
