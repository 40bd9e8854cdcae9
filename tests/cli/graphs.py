"""Writing small ONNX networks, and running them with NumPy, a node at a time."""

import numpy as np
import onnx
import stems
from helpers import activate, column, predict, write_table
from onnx import helper, numpy_helper


def save_chain(path, shape, *steps, dtype=np.float32, version=13, **saving):
    """A step is an operator, its inputs and perhaps its attributes. `...` is the step before's
    result, a text is another value's name, and step i's result is named vi."""
    nodes, constants, last = [], [], "x"
    for i, (operator, *inputs) in enumerate(steps):
        attributes = inputs.pop() if inputs and isinstance(inputs[-1], dict) else {}
        names = []
        for given in inputs:
            names.append(
                last if given is ... else given if isinstance(given, str) else f"c{len(constants)}"
            )
            if given is not ... and not isinstance(given, str):
                array = np.asarray(given)
                constants.append(
                    numpy_helper.from_array(
                        array.astype(dtype) if array.dtype.kind == "f" else array, names[-1]
                    )
                )
        nodes.append(helper.make_node(operator, names, [last := f"v{i}"], **attributes))
    kind = onnx.TensorProto.FLOAT if dtype == np.float32 else onnx.TensorProto.DOUBLE
    ports = [
        [helper.make_tensor_value_info(name, kind, dims)]
        for name, dims in (("x", shape), (last, None))
    ]
    graph = helper.make_graph(nodes, "test", *ports, constants)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", version)]),
        str(path),
        **saving,
    )


def normalise(x, parts, epsilon):
    scale, bias, mean, variance = (p.reshape(-1, *[1] * (x.ndim - 2)) for p in parts)
    return (x - mean) / np.sqrt(variance + epsilon) * scale + bias


def slide(operator, v, a):
    """A convolution or a pooling, along one axis or two."""
    axes, x = v[0].ndim - 2, v[0].reshape(*v[0].shape[:2], -1, v[0].shape[-1])
    pads = a.get("pads", [0] * 2 * axes)
    kernel = v[1].shape[2:] if operator == "Conv" else a.get("kernel_shape", v[0].shape[2:])
    sizes = [[1, *s][-2:] for s in (kernel, a.get("strides", [1, 1]))] + [
        [0, *s][-2:] for s in (pads[:axes], pads[axes:])
    ]
    names = "kernel_height kernel_width stride_down stride_across"
    names += " padding_above padding_left padding_below padding_right"
    layer = dict(zip(names.split(), np.ravel(sizes), strict=True), activation="identity")
    layer["kind"] = (
        "conv" if operator == "Conv" else "max_pool" if "Max" in operator else "average_pool"
    )
    if operator == "Conv":
        layer |= {"weight_mid": v[1].reshape(len(v[1]), -1), "bias_mid": v[2] if len(v) > 2 else 0}
    (y,) = stems.through(layer, [x], stems.Points())
    return y if axes == 2 else y[:, :, 0]


def run_node(operator, v, a, dtype):
    def number(name, otherwise):
        return dtype(np.float32(a.get(name, otherwise)))

    if operator == "Conv" or operator.endswith("Pool"):
        return slide(operator, v, a)
    return {
        "Pad": lambda: np.pad(
            v[0], np.reshape(v[1] if len(v) > 1 else a["pads"], (2, -1)).T.astype(int)
        ),
        "Add": lambda: v[0] + v[1],
        "Sub": lambda: v[0] - v[1],
        "Mul": lambda: v[0] * v[1],
        "Div": lambda: v[0] / v[1],
        "MatMul": lambda: v[0] @ v[1],
        "Gemm": lambda: (
            number("alpha", 1) * (v[0] @ (v[1].T if a.get("transB") else v[1]))
            + number("beta", 1) * (v[2] if len(v) > 2 else dtype(0))
        ),
        "Relu": lambda: activate(v[0], "relu", 0),
        "LeakyRelu": lambda: activate(v[0], "leaky_relu", number("alpha", 0.01)),
        "Tanh": lambda: np.tanh(v[0]),
        "Sigmoid": lambda: activate(v[0], "sigmoid", 0),
        "BatchNormalization": lambda: normalise(v[0], v[1:], number("epsilon", 1e-5)),
        "Scaler": lambda: (v[0] - np.array(a["offset"], dtype)) * np.array(a["scale"], dtype),
        "Flatten": lambda: v[0].reshape(len(v[0]), -1),
        "Transpose": lambda: v[0].T,
    }.get(operator, lambda: v[0])()


def run_graph(path, x, dtype):
    """Rows are the first axis of x."""
    graph = onnx.load(str(path)).graph
    values = {c.name: numpy_helper.to_array(c).astype(dtype) for c in graph.initializer}
    shape = [axis.dim_value for axis in graph.input[-1].type.tensor_type.shape.dim[1:]]
    values[graph.input[-1].name] = x.astype(dtype).reshape(-1, *shape)
    for node in graph.node:
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        values[node.output[0]] = run_node(
            node.op_type, [values[n] for n in node.input], attributes, dtype
        )
    return values[graph.output[0].name].reshape(len(x), -1)


def bounds_at(model, x, *options):
    """Of an imported model, at rows of any shape."""
    write_table(
        "x.csv", {f"x{i}": map(repr, c.tolist()) for i, c in enumerate(x.reshape(len(x), -1).T)}
    )
    rows = predict(model, "x.csv", *options)
    count = sum(name.endswith("_mid") for name in rows[0])
    return [
        np.column_stack([column(rows, f"y{i}_{end}") for i in range(count)])
        for end in ("lower", "upper")
    ]
