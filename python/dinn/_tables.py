"""Arrays, DataFrames and mappings as a dinn_table."""

import ctypes
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dinn._library import dinn_column, dinn_table, encoded
from dinn.interval import (
    Data,
    Floats,
    Interval,
    check_aligned,
    ends,
    exactly,
    is_interval,
    unmasked,
)

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def is_frame(data: Data) -> bool:
    return hasattr(data, "columns")


def names_of(data: Data) -> list[str] | None:
    """None if its columns are only numbered."""
    if is_interval(data):
        lower, upper = map(names_of, data)
        if lower and upper and lower != upper and is_frame(data[0]):
            raise ValueError(f"the lower ends have the columns {lower}, the upper {upper}")
        return None if lower and upper and lower != upper else lower or upper
    if isinstance(data, Mapping):
        return list(map(str, data))
    if not is_frame(data):
        name = getattr(data, "name", None)
        return [name] if name and isinstance(name, str) else None
    names = list(data.columns)
    if all(isinstance(name, str) for name in names):
        return names
    if names != list(range(len(names))):
        raise ValueError(
            f"columns must all be named by texts, or be numbered in order from 0: {names}"
        )
    return None


def shape_of(data: Data) -> tuple[int, ...]:
    """Of a row that is an image or a sequence; otherwise empty."""
    shape = getattr(data[0] if is_interval(data) else data, "shape", ())
    return tuple(shape[1:]) if len(shape) > 2 else ()


def split(data: Data, vector_is_column: bool = False) -> list[Any]:
    """Its columns, in order."""
    if is_interval(data):
        lower, upper = (split(end, vector_is_column) for end in data)
        if len(lower) != len(upper) or shape_of(data[0]) != shape_of(data[1]):
            raise ValueError("the lower and the upper ends have different shapes")
        return list(map(_join, lower, upper))
    if isinstance(data, Mapping):
        check_aligned(*data.values())
        return list(data.values())
    if is_frame(data):
        if len(set(data.columns)) < len(data.columns):
            raise ValueError("two columns have the same name")
        return [data[name] for name in data.columns]
    array = np.asarray(unmasked(data))
    if array.ndim == 1 and vector_is_column:
        return [data]
    if array.ndim < 2:
        raise ValueError(f"expected rows x columns, not the shape {array.shape}")
    if not isinstance(data, np.ndarray) and array.dtype.kind == "f":
        array = exactly(data)
    array = array.reshape(len(array), math.prod(array.shape[1:]))
    return list((array.view(np.uint8) if array.dtype == bool else array).T)


def _holds_labels(column: Data) -> bool:
    return np.asarray(column).dtype.kind not in "iuf" or is_categorical(column)


def _join(lower: Data, upper: Data) -> Data:
    check_aligned(lower, upper)
    return (
        lower if _holds_labels(lower) and _texts(lower) == _texts(upper) else Interval(lower, upper)
    )


def named(data: Data, otherwise: Sequence[str]) -> dict[str, Any]:
    columns, names = split(data), names_of(data) or otherwise
    if len(columns) != len(names):
        raise ValueError(f"expected the {len(names)} columns {list(names)}, not {len(columns)}")
    return dict(zip(names, columns, strict=True))


def plain_readings(data: Data, names: Sequence[str]) -> Floats | None:
    """Its rows, if they hold floats for just these columns, in their order."""
    if hasattr(data, "dtypes") and is_frame(data) and tuple(data.columns) == tuple(names):
        data = data.to_numpy() if all(kind in _FLOATS for kind in data.dtypes) else None
    if type(data) is np.ndarray and data.dtype in _FLOATS and data.shape[1:] == (len(names),):
        return np.ascontiguousarray(data, np.float64) if len(data) else None
    return None


def is_categorical(column: Data) -> bool:
    return type(getattr(column, "dtype", None)).__name__.startswith(("Categorical", "Enum"))


def _texts(column: Data) -> list[bytes | None]:
    """As a file would have them."""
    if hasattr(column, "isna"):
        values = column.astype(object).where(~column.isna(), None).tolist()
    else:
        values = column.tolist() if hasattr(column, "tolist") else list(column)
    plain = (
        float(value) if isinstance(value, np.float32 | np.float16) else value for value in values
    )
    return [
        None if value is None or value != value else encoded(str(value).strip()) for value in plain
    ]


class Table:
    """A dinn_table, and the arrays that it points into."""

    def __init__(self, columns: Mapping[str, Any]) -> None:
        self._kept: list[object] = []
        self.rows = -1
        described = [self._describe(name, values) for name, values in columns.items()]
        table = dinn_table(max(self.rows, 0), len(described))
        table.columns = (dinn_column * len(described))(*described)
        self._as_parameter_ = ctypes.byref(table)

    def _describe(self, name: str, values: Data) -> dinn_column:
        column = dinn_column(encoded(name))
        try:
            values = unmasked(values)
            if is_interval(values) or not _holds_labels(values):
                shape = self._add_numbers(column, values)
            else:
                shape, texts = np.shape(values), _texts(values) if np.ndim(values) == 1 else []
                column.texts = (ctypes.c_char_p * len(texts))(*texts)
            if len(shape) != 1 or self.rows not in (-1, shape[0]):
                rows = f", of {self.rows}" if self.rows >= 0 else ""
                raise ValueError(f"its shape is {shape}, and it needs one value for each row{rows}")
        except ValueError as error:
            raise ValueError(f"column {name!r}: {error}") from None
        self.rows = shape[0]
        return column

    def _add_numbers(self, column: dinn_column, values: Data) -> tuple[int, ...]:
        lower, upper = ends(values)
        in_place = lower.ndim == 1 and lower.strides == upper.strides and lower.strides[0] > 0
        if not (in_place and lower.flags.aligned and upper.flags.aligned):
            lower, upper = lower.copy(), upper.copy()
        self._kept += lower, upper
        column.numbers = lower.ctypes.data
        column.uppers = upper.ctypes.data if is_interval(values) else None
        column.stride = sum(lower.strides) // lower.itemsize
        return tuple(lower.shape)
