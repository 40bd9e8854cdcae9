"""Networks with each kind of layer in PyTorch, and their `bounds` loss.

Points and midpoints share each product, a recurrent layer projects all its inputs at once, and
nothing controls rounding. Layers are the dictionaries of a recipe, with every key given.
"""

import importlib
from collections.abc import Callable
from typing import Any

torch: Any = importlib.import_module("torch")
F = torch.nn.functional
Tensor = Any
Module = Any
Layer = dict[str, Any]
Ends = tuple[Tensor, Tensor, Tensor]  # the point, and the lower and upper ends
GATES = {"elman": 1, "gru": 3, "lstm": 4}
torch.set_flush_denormal(True)
torch._dynamo.config.allow_rnn = True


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


def modules(shape: list[int], layers: list[Layer], dense: list[int]) -> list[Module]:
    """PyTorch's own. A sequence is an image with a height of 1."""
    x, made = torch.zeros(1, shape[0], shape[1] if len(shape) > 2 else 1, shape[-1]), []
    for layer in layers:
        kind, channels = layer["kind"], x.shape[1]
        if kind in GATES:
            cell = {"elman": torch.nn.RNN, "gru": torch.nn.GRU, "lstm": torch.nn.LSTM}[kind]
            made.append(cell(channels, layer["units"], batch_first=True))
        else:
            sizes = [
                layer[key] if len(shape) > 2 else (flat, layer[key])
                for key, flat in (("kernel", 1), ("stride", 1), ("padding", 0))
            ]
            pool = torch.nn.MaxPool2d if kind == "max_pool" else torch.nn.AvgPool2d
            made.append(
                torch.nn.Conv2d(channels, layer["filters"], *sizes)
                if kind == "conv"
                else pool(*sizes)
            )
        x = apply(made[-1], x)
    sizes = [x.numel(), *dense]
    return made + [torch.nn.Linear(*pair) for pair in zip(sizes, dense, strict=False)]


def apply(module: Module, x: Tensor, last: bool = False) -> Tensor:
    if isinstance(module, torch.nn.RNNBase):
        return module(x[:, :, 0].mT)[0][:, -1]
    y = module(x.flatten(1) if isinstance(module, torch.nn.Linear) else x)
    return y.relu() if hasattr(module, "weight") and not last else y


def forward(network: list[Module], x: Tensor) -> Tensor:
    for module in network:
        x = apply(module, x, module is network[-1])
    return x


def linear(x: Ends, w: Tensor, b: Tensor, product: Callable[..., Tensor] = F.linear) -> Ends:
    point, mid = product(torch.cat([x[0], (x[1] + x[2]) / 2]), w, b).chunk(2)
    radius = product((x[2] - x[1]) / 2, w.abs(), None)
    return point, mid - radius, mid + radius


def blend(g: Ends, h: Ends, n: Ends | None) -> Ends:
    d = h if n is None else [h[i] - n[i] for i in range(3)]
    point, lower, upper = (
        g[0] * d[0],
        torch.where(d[1] < 0, g[2], g[1]) * d[1],
        torch.where(d[2] < 0, g[1], g[2]) * d[2],
    )
    return (point, lower, upper) if n is None else (n[0] + point, n[1] + lower, n[2] + upper)


def each(function: Callable[..., Tensor], *values: Ends) -> Ends:
    point, lower, upper = (function(*sides) for sides in zip(*values, strict=True))
    return point, lower, upper


def parts(x: Ends, count: int) -> list[Ends]:
    return list(zip(*(side.chunk(count, 1) for side in x), strict=True))


def recur(cell: Module, x: Ends) -> Ends:
    projected = linear(each(lambda v: v[:, :, 0].mT, x), cell.weight_ih_l0, cell.bias_ih_l0)
    h = c = each(lambda v: v.new_zeros(len(v), cell.hidden_size), x)
    w, sizes = cell.weight_hh_l0, cell.weight_hh_l0.abs()
    for now in zip(*(side.unbind(1) for side in projected), strict=True):
        point, mid = F.linear(torch.cat([h[0], (h[1] + h[2]) / 2]), w, cell.bias_hh_l0).chunk(2)
        radius = F.linear((h[2] - h[1]) / 2, sizes)
        past = point, mid - radius, mid + radius
        if cell.mode == "GRU":
            (xr, xz, xn), (hr, hz, hn) = parts(now, 3), parts(past, 3)
            r, z = (each(lambda a, b: (a + b).sigmoid(), *pair) for pair in ((xr, hr), (xz, hz)))
            h = blend(z, h, each(lambda a, b: (a + b).tanh(), xn, blend(r, hn, None)))
        elif cell.mode == "LSTM":
            i, f, g, o = parts(each(torch.add, now, past), 4)
            i, f, o = (each(torch.sigmoid, gate) for gate in (i, f, o))
            c = each(torch.add, blend(f, c, None), blend(i, each(torch.tanh, g), None))
            h = blend(o, each(torch.tanh, c), None)
        else:
            h = each(lambda a, b: (a + b).tanh(), now, past)
    return h


def box_ends(network: list[Module], x: Tensor, radius: float) -> Ends:
    ends = x, x - radius, x + radius
    for module in network:
        if isinstance(module, torch.nn.RNNBase):
            ends = recur(module, ends)
        elif isinstance(module, torch.nn.Conv2d):
            ends = linear(ends, module.weight, module.bias, module._conv_forward)
        elif isinstance(module, torch.nn.Linear):
            ends = linear(each(lambda v: v.flatten(1), ends), module.weight, module.bias)
        else:
            ends = each(module, ends)
        if hasattr(module, "weight") and module is not network[-1]:
            ends = each(torch.relu, ends)
    return ends


def bounds_loss(
    network: list[Module], x: Tensor, radius: float, y: Tensor, weight: float
) -> Tensor:
    ends = box_ends(network, x, radius)
    return ((ends[0] - y) ** 2 + weight * ((ends[2] - ends[1]) / 2) ** 2).mean() / 2
