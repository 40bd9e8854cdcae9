"""A stored network with any layers, in NumPy, from the formulas in docs/layers.md."""

import itertools

import h5py
import numpy as np
from helpers import activate


def load(path):
    """Its layers as dictionaries of attributes and arrays, and its scalings and shape."""
    with h5py.File(path) as file:
        groups = [file[f"layers/{i}"] for i in range(len(file["layers"]))]
        layers = [{**g.attrs, **{name: g[name][()] for name in g}} for g in groups]
        ends = {f"{g}/{n}": file[g][n][()] for g in ("input", "output") for n in ("shift", "scale")}
        given = file["input"].attrs
        shape = [given[n] for n in ("channels", "height", "width")] if "width" in given else [-1]
    return layers, ends | {"shape": shape}


def parameters(layers, end="mid"):
    return [
        layer[f"{n}_{end}"] for layer in layers for n in ("weight", "bias") if "weight_mid" in layer
    ]


def taps(layer, x, filling):
    """What each place of the kernel meets: rows x channels x taps x down x across."""
    pads = [
        (layer[f"padding_{a}"], layer[f"padding_{b}"])
        for a, b in (("above", "below"), ("left", "right"))
    ]
    x = np.pad(x, [(0, 0), (0, 0), *pads], constant_values=filling)
    kernel = layer["kernel_height"], layer["kernel_width"]
    windows = np.lib.stride_tricks.sliding_window_view(x, kernel, (2, 3))
    windows = windows[:, :, :: layer["stride_down"], :: layer["stride_across"]]
    return np.moveaxis(windows.reshape(*windows.shape[:4], -1), -1, 2)


class Points:
    """Plain arithmetic. Values are lists, of one array here and of two ends below."""

    def linear(self, x, w, b):
        return [x[0] @ w.T + b]

    def blend(self, g, h, n):
        return [n[0] + g[0] * (h[0] - n[0])]


class Boxes:
    def linear(self, x, w, b):
        up, down = np.maximum(w, 0).T, np.minimum(w, 0).T
        return [x[0] @ up + x[1] @ down + b, x[1] @ up + x[0] @ down + b]

    def blend(self, g, h, n):
        corners = [a * b + (1 - a) * c for a, b, c in itertools.product(g, h, n)]
        return [np.min(corners, 0), np.max(corners, 0)]


def each(function, *values):
    return [function(*ends) for ends in zip(*values, strict=True)]


def recur(layer, x, how):
    w, b, n, inputs = layer["weight_mid"], layer["bias_mid"], layer["units"], x[0].shape[1]
    zero = each(lambda v: np.zeros((len(v), n), v.dtype), x)
    h, c, states = zero, zero, []

    def apply(name, z):
        return each(lambda v: activate(v, name, layer.get("leak", 0)), z)

    for t in range(x[0].shape[3]):
        now = [v[:, :, 0, t] for v in x]
        both = each(lambda u, v: np.hstack([u, v]), now, h)
        z = [how.linear(both, w[i : i + n], b[i : i + n]) for i in range(0, len(w), n)]
        if layer["kind"] == "elman":
            h = apply(layer["activation"], z[0])
        elif layer["kind"] == "gru":
            reset = how.blend(
                apply("sigmoid", z[0]), how.linear(h, w[2 * n :, inputs:], b[3 * n :]), zero
            )
            own = how.linear(now, w[2 * n :, :inputs], b[2 * n : 3 * n])
            h = how.blend(apply("sigmoid", z[1]), h, apply("tanh", each(np.add, own, reset)))
        else:
            added = how.blend(apply("sigmoid", z[0]), apply("tanh", z[2]), zero)
            c = each(np.add, how.blend(apply("sigmoid", z[1]), c, zero), added)
            h = how.blend(apply("sigmoid", z[3]), apply("tanh", c), zero)
        states.append(h)
    return each(lambda *v: np.stack(v, -1)[:, :, None], *(states if layer["every_step"] else [h]))


def through(layer, x, how):
    kind = layer["kind"]
    if kind == "dense":
        x = how.linear([v.reshape(len(v), -1) for v in x], layer["weight_mid"], layer["bias_mid"])
    elif kind == "conv":
        patches = [np.moveaxis(taps(layer, v, 0), (1, 2), (3, 4)) for v in x]
        z = how.linear(
            [p.reshape(*p.shape[:3], -1) for p in patches], layer["weight_mid"], layer["bias_mid"]
        )
        x = [np.moveaxis(v, 3, 1) for v in z]
    elif kind.endswith("pool"):
        x = [
            taps(layer, v, -np.inf).max(2) if kind == "max_pool" else taps(layer, v, 0).mean(2)
            for v in x
        ]
    else:
        return recur(layer, x, how)
    return [activate(v, layer["activation"], layer.get("leak", 0)) for v in x]


def normalised(ends, x, dtype=np.float64):
    x = (x.astype(dtype) - ends["input/shift"].astype(dtype)) / ends["input/scale"].astype(dtype)
    return x.reshape(len(x), *ends["shape"])


def run(layers, x, how):
    for layer in layers:
        x = through(layer, x, how)
    return x


def outputs(model, x, dtype=np.float64, draw=None):
    """At the midpoint weights or, given a generator, at a corner of them."""
    layers, ends = [dict(layer) for layer in model[0]], model[1]
    for layer, name in itertools.product(layers, ("weight", "bias")):
        if "weight_mid" in layer:
            way = 0 if draw is None else draw.choice([-1.0, 1], layer[f"{name}_rad"].shape)
            layer[f"{name}_mid"] = (layer[f"{name}_mid"] + way * layer[f"{name}_rad"]).astype(dtype)
    (y,) = run(layers, [normalised(ends, x, dtype)], Points())
    return y * ends["output/scale"].astype(dtype) + ends["output/shift"].astype(dtype)


def softmax(z):
    e = np.exp(z - z.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)
