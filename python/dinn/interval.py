"""Arrays of intervals, and their products."""

import ctypes
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dinn._library import PRECISIONS, PRODUCTS, Handle, check, choice, dinn_shape, lib, make
from dinn.backend import Backend, run

Floats = NDArray[np.float64]
Data = Any  # an array, a list, or a column or frame of any library


class Interval(NamedTuple):
    """The real numbers from `lower` to `upper`, which are arrays or DataFrames of one shape."""

    lower: Any
    upper: Any


def is_interval(value: object) -> bool:
    """A plain pair of arrays counts too."""
    return isinstance(value, Interval) or (
        isinstance(value, tuple) and len(value) == 2 and all(getattr(v, "ndim", 0) for v in value)
    )


def unmasked(values: Data) -> Data:
    """With NaN for whatever a mask hides."""
    if not isinstance(values, np.ma.MaskedArray):
        return values
    if values.dtype.kind not in "biuf":
        return np.where(values.mask, np.nan, values.data.astype(object))
    return np.where(values.mask, np.nan, exactly(np.where(values.mask, 0, values.data)))


def exactly(values: Data) -> Floats:
    """As float64. Rounding on the way could leave the true value outside a bound."""
    if type(values) is np.ndarray and values.dtype == np.float64:
        return values
    if hasattr(values, "columns"):
        return np.column_stack([exactly(values[name]) for name in values.columns])
    given = np.asarray(unmasked(values))
    if given.dtype.kind not in "biufO":
        raise ValueError(f"expected real numbers, not {given.dtype}")
    floats = given.astype(np.float64, copy=False)
    if (
        not isinstance(values, np.ndarray)
        and given.dtype.kind == "f"
        and np.any(np.abs(floats) >= 2**53)
    ):
        given = np.array(
            values.to_list() if hasattr(values, "to_list") else values, object
        )  # it may have had integers
    if given.dtype != np.float64 and given.itemsize > 4:
        doubtful = np.abs(floats) >= 2**53 if given.dtype.kind in "iu" else ~np.isnan(floats)
        if np.any(given[doubtful].astype(object) != floats[doubtful].astype(object)):
            raise ValueError(
                "float64 cannot hold some of these values exactly; "
                "round them yourself, or give an Interval around them"
            )
    return floats


def check_aligned(*parts: Data) -> None:
    """Rows are paired by position, which pandas's own operations would not do."""
    indexes = [part.index for part in parts if hasattr(getattr(part, "index", None), "equals")]
    if not all(index.equals(indexes[0]) for index in indexes[1:]):
        raise ValueError("these pandas objects have different indexes; align them, or give arrays")


def ends(value: Data) -> tuple[Floats, Floats]:
    if not is_interval(value):
        return (point := exactly(value)), point
    check_aligned(*value)
    lower, upper = map(exactly, value)
    if lower.shape != upper.shape:
        raise ValueError(f"the lower ends have the shape {lower.shape}, the upper {upper.shape}")
    return lower, upper


def _paired(value: Data) -> Floats:
    """As an array of dinn_interval."""
    lower, upper = ends(value)
    pairs = np.empty((*lower.shape, 2))
    pairs[..., 0], pairs[..., 1] = lower, upper
    return pairs


def matmul(
    a: ArrayLike | Interval,
    b: ArrayLike | Interval,
    *,
    product: str = "fast",
    precision: str = "float64",
    backend: Backend | str = "auto",
) -> Interval:
    """Encloses `x @ y` for every real `x` in `a` and `y` in `b`, with NumPy's rules for shapes.

    `product` is "fast", at most 1.5 times as wide as the exact hull, or "exact".
    """
    kind, bits = choice("product", product, PRODUCTS), choice("precision", precision, PRECISIONS)
    left, right = _paired(a), _paired(b)
    shapes = left.shape[:-1], right.shape[:-1]
    if not all(shapes) or shapes[0][-1] != shapes[1][-2:][0]:
        raise ValueError(f"cannot multiply the shapes {shapes[0]} and {shapes[1]}")
    batched = max(map(len, shapes)) > 2
    batches = np.broadcast_shapes(shapes[0][:-2], shapes[1][:-2]) if batched else ()
    rows, columns = shapes[0][-2:-1], shapes[1][1:][-1:]  # a vector has none
    m, k, n = math.prod(rows), shapes[0][-1], math.prod(columns)
    result = np.zeros((*batches, *rows, *columns, 2))

    def multiply(device: Handle, cancel: ctypes.c_int) -> None:
        out, x, y = result.ctypes.data, left.ctypes.data, right.ctypes.data
        check(lib.dinn_matmul(out, device, kind, bits, m, k, n, x, y))

    def multiply_batches(device: Handle, cancel: ctypes.c_int) -> None:
        def tensor(values: Floats | None, height: int, width: int) -> Handle:
            if values is not None and values.size > 2 * height * width:
                values = np.broadcast_to(values, (*batches, height, width, 2))
            values = None if values is None else np.ascontiguousarray(values)
            count = (result if values is None else values).size // (2 * height * width)
            shape = dinn_shape(count, height, width)
            address = None if values is None else values.ctypes
            return make(lib.dinn_tensor_create, lib.dinn_tensor_free, device, bits, shape, address)

        with tensor(left, m, k) as x, tensor(right, k, n) as y, tensor(None, m, n) as out:
            check(lib.dinn_tensor_matmul(out, kind, x, y))
            check(lib.dinn_tensor_read(result.ctypes, out))

    if result.size and k:
        run(multiply_batches if batched else multiply, backend, True, 3 * result.size * k)
    return Interval(result[..., 0], result[..., 1])
