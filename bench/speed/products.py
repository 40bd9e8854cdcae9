"""Interval matrix products, from arrays of ends to arrays of ends."""

from collections.abc import Iterator
from functools import partial

import dinn

from speed.samples import RADIUS, sample, write_intervals
from speed.timing import FLOOR, Case, Timer, floor, in_c, repeated
from speed.torch_layers import torch

SHAPES = [(10, 10, 10), (1, 800, 1000), (37, 300, 33), (4096, 33, 300), (1000, 1000, 1000)]


def unrounded(a: dinn.Interval, b: dinn.Interval) -> dinn.Interval:
    """Midpoint-radius in three products, of arrays or tensors."""
    (am, ar), (bm, br) = (((upper + lower) / 2, (upper - lower) / 2) for lower, upper in (a, b))
    mid, radius = am @ bm, abs(am) @ br + ar @ (abs(bm) + br)
    return dinn.Interval(mid - radius, mid + radius)


def timers(m: int, k: int, n: int, product: str, precision: str) -> dict[str, Timer]:
    left, right = sample(m, k)[0], sample(k, n)[0]
    a, b = (dinn.Interval(x - RADIUS, x + RADIUS) for x in (left, right))
    files = write_intervals("a.bin", left), write_intervals("b.bin", right)
    own = {
        "C": in_c("matmul", *files, m, k, n, product, precision),
        "Python": repeated(dinn.matmul, a, b, product=product, precision=precision),
    }
    if product == "exact":
        return own | {FLOOR: floor(8 * m * k * n, precision)}
    arrays = [dinn.Interval(*(end.astype(precision) for end in x)) for x in (a, b)]
    tensors = [dinn.Interval(*map(torch.from_numpy, x)) for x in arrays]
    return own | {"NumPy": repeated(unrounded, *arrays), "PyTorch": repeated(unrounded, *tensors)}


def cases() -> Iterator[Case]:
    chosen = [(shape, "fast", "float64") for shape in SHAPES] + [(SHAPES[-1], "fast", "float32")]
    chosen += [(SHAPES[-1], "exact", precision) for precision in ("float64", "float32")]
    for shape, product, precision in chosen:
        name = f"{' × '.join(f'{n:,}' for n in shape)}, `{product}`, {precision}"
        yield Case(name, partial(timers, *shape, product, precision))
