"""A trained model, and its predictions."""

import ctypes
import json
import math
import os
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dinn import _library as c
from dinn._library import Handle, check, choice, encoded, lib, make
from dinn._settings import Tolerance, setting, tolerance_rules
from dinn._tables import Table, named, plain_readings, shape_of
from dinn.backend import Backend, run
from dinn.interval import Data, Floats, Interval

Option = Any  # a keyword that is passed on
Pointer = Any  # of ctypes
FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Prediction:
    """All that `dinn predict` prints. What does not apply, or was not asked for, is None."""

    mid: Floats
    bounds: Interval
    band: Interval | None
    attained: Interval | None
    mean: Floats | None
    sd: Floats | None
    parameter_width: Floats
    shares: Floats | None  # with a last axis of features
    verdicts: dict[str, list[str]]
    status: list[str]
    possible: NDArray[np.bool_] | None  # of a classifier: the classes that cannot be ruled out


class Options(NamedTuple):
    """The keywords of every prediction. They are those of `dinn predict`."""

    tolerance: Tolerance = None
    settings: Mapping[str, object] | None = None
    # Only these make another predictor:
    method: str = "auto"
    gap: float = 0
    budget: int = 0
    real_arithmetic: bool = False
    precision: str | None = None
    product: str = "fast"
    backend: Backend | str = "auto"


class Model:
    """Comes from `load` or `train`. Any number of threads may use it at once.

    Rows are read by the recipe that it stores, so its tolerances apply to plain readings. Columns
    are found by name, or else stand in the order of `features`. A result has a column for each
    target, or is a vector if there is one, and is NaN in a row that lacks a feature. A classifier's
    results are the probabilities of its `classes`.
    """

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        with make(lib.dinn_model_describe, c.free, handle) as text:
            self.info: dict[str, Any] = json.loads(ctypes.string_at(text.pointer))
        self.features: tuple[str, ...] = tuple(self.info["features"])
        self.targets: tuple[str, ...] = tuple(self.info["targets"])
        self.classes: tuple[str, ...] = tuple(self.info.get("classes", ()))
        self.summary: str = self.info["summary"]
        dense = self.info.get("layers", [{}])[0].get("kind") == "dense"
        self._multiplications: float = self.info["parameters"] if dense else math.inf

    def __repr__(self) -> str:
        return f"<dinn.Model of {', '.join(self.targets)}, from {len(self.features)} features>"

    def __reduce__(self) -> tuple[Callable[[bytes], "Model"], tuple[bytes]]:
        with tempfile.TemporaryDirectory() as folder:
            self.save(path := Path(folder, "model.h5"))
            return _from_bytes, (path.read_bytes(),)

    def save(self, path: FilePath) -> None:
        """Any old file is replaced only once the new one is whole."""
        check(lib.dinn_model_save(self._handle, encoded(os.fspath(path))))

    def export(self, path: FilePath, name: str = "model") -> None:
        """Writes the midpoint network as .onnx, or a function `name`_bounds as .c."""
        kind = choice("the suffix", Path(path).suffix.lower(), c.FORMATS)
        check(lib.dinn_model_export(self._handle, encoded(os.fspath(path)), kind, encoded(name)))

    def predict(self, X: Data, **options: Option) -> Floats:
        """The midpoint weights' output at the inputs' midpoints."""
        return self._part(lib.dinn_predictor_mid, (), X, Options(**options))

    def predict_bounds(self, X: Data, **options: Option) -> Interval:
        """Guaranteed to hold the model's output, for all inputs and weights in their intervals."""
        return _interval(self._part(lib.dinn_predictor_bounds, (2,), X, Options(**options)))

    def predict_band(self, X: Data, **options: Option) -> Interval:
        """A statistical band for the true target, at the rate in `info["band"]`."""
        return _interval(self._part(lib.dinn_predictor_band, (2,), X, Options(**options)))

    def predict_all(
        self,
        X: Data,
        *,
        attained: bool = False,
        explain: bool = False,
        limits: Sequence[str] = (),
        **options: Option,
    ) -> Prediction:
        """All three and each row's status, with verdicts on any limits such as "flow<=10"."""
        given = Options(**options)
        limits = [limits] if isinstance(limits, str) else limits
        asked = self._options(given, attained)
        asked.explain, asked.limits, asked.limit_count = explain, c.texts(limits), len(limits)

        def job(device: Handle, cancel: ctypes.c_int) -> Prediction:
            with self._read(X, given) as data:
                sources = device, self._handle, data, ctypes.byref(asked)
                with make(lib.dinn_predict, lib.dinn_prediction_free, *sources) as result:
                    found = ctypes.cast(result.pointer, ctypes.POINTER(c.dinn_prediction))
                    return self._copy(found.contents, limits)

        return run(job, given.backend, ieee_only=True)

    def _shape(self, rows: int) -> tuple[int, ...]:
        return (rows,) if len(self.targets) == 1 else (rows, len(self.targets))

    def _options(self, given: Options, attained: bool = False) -> c.dinn_predict_options:
        implied = given.method == "auto" and (given.gap or given.budget or attained)
        return c.dinn_predict_options(
            choice("precision", given.precision or self.info["precision"], c.PRECISIONS),
            choice("product", given.product, c.PRODUCTS),
            given.real_arithmetic,
            choice("method", "tight" if implied else given.method, c.METHODS),
            given.gap,
            given.budget,
            attained,
        )

    def _read(self, X: Data, given: Options) -> Handle:
        shape, wanted = shape_of(X), self.info.get("layers", [{}])[0].get("input")
        if shape and wanted and [n for n in shape if n > 1] != [n for n in wanted if n > 1]:
            raise ValueError(f"a row has the shape {shape}, and the model takes {tuple(wanted)}")
        columns = named(X, self.features)
        settings = tolerance_rules(given.tolerance, self.features, replaces=True)
        settings += [setting(*pair) for pair in (given.settings or {}).items()]
        sources = self._handle, Table(columns), False, c.texts(settings), len(settings)
        return make(lib.dinn_data_copy_for, lib.dinn_data_free, *sources)

    def _part(
        self, function: Callable[..., int], item: tuple[int, ...], X: Data, given: Options
    ) -> Floats:
        own_rules = given.tolerance is None and not given.settings
        readings = plain_readings(X, self.features) if own_rules else None

        def from_readings(predictor: Handle, readings: Floats) -> Floats | None:
            rows, features = len(readings), np.empty((*readings.shape, 2))
            result, address = np.empty(self._shape(rows) + item), features.ctypes.data
            failed = lib.dinn_predictor_read(address, predictor, readings.ctypes.data, rows)
            return (
                None if failed or function(result.ctypes.data, predictor, address, rows) else result
            )

        def job(device: Handle, cancel: ctypes.c_int) -> Floats:
            predictor = self._predictor(device, given)
            # A table has the general rules for missing readings, and names what is wrong.
            if readings is not None and (result := from_readings(predictor, readings)) is not None:
                return result
            with self._read(X, given) as data:
                features = np.empty((lib.dinn_data_rows(data), len(self.features), 2))
                check(lib.dinn_data_features(features.ctypes, data))
            result = np.full((*self._shape(len(features)), *item), np.nan)
            complete = ~np.isnan(features[..., 0]).any(axis=1)
            features, found = features if complete.all() else features[complete], result[complete]
            check(function(found.ctypes, predictor, features.ctypes, len(features)))
            result[complete] = found
            return result

        if readings is None or given.method == "tight" or given.gap or given.budget:
            return run(job, given.backend, True)
        affine = function is lib.dinn_predictor_bounds and given.method != "box"
        passes = len(self.features) + 15 if affine else 1 + len(item) * 2
        return run(job, given.backend, True, len(readings) * self._multiplications * passes)

    def _predictor(self, device: Handle, given: Options) -> Handle:
        """Each thread's last one stays open, and with it that model."""
        key = device, self._handle, given[2:]
        if getattr(_last, "key", None) != key:
            sources = device, self._handle, ctypes.byref(self._options(given))
            _last.predictor = make(lib.dinn_predictor_open, lib.dinn_predictor_close, *sources)
            _last.key = key
        predictor: Handle = _last.predictor
        return predictor

    def _copy(self, p: c.dinn_prediction, limits: Sequence[str]) -> Prediction:
        def array(pointer: Pointer, *item: int) -> Data:
            shape = (*self._shape(p.rows), *item)
            return np.ctypeslib.as_array(pointer, shape).copy() if pointer else None

        def interval(pointer: Pointer) -> Data:
            return _interval(array(pointer, 2)) if pointer else None

        verdicts = [verdict.decode() for verdict in p.verdicts[: p.rows * len(limits)]]
        return Prediction(
            *(array(p.mid), interval(p.bounds), interval(p.band), interval(p.attained)),
            *(array(p.mean), array(p.deviation), array(p.parameter_width)),
            possible=array(p.possible),
            shares=array(p.shares, p.features),
            verdicts={limit: verdicts[i :: len(limits)] for i, limit in enumerate(limits)},
            status=[status.decode() for status in p.status[: p.rows]],
        )


_last = threading.local()


def _interval(pairs: Floats) -> Interval:
    return Interval(pairs[..., 0], pairs[..., 1])


def load(path: FilePath) -> Model:
    """Opens a model or a checkpoint, or a network whose name ends in .onnx."""
    os.stat(path)
    read = lib.dinn_model_import if Path(path).suffix.lower() == ".onnx" else lib.dinn_model_load
    return Model(make(read, lib.dinn_model_free, encoded(os.fspath(path))))


def _from_bytes(saved: bytes) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.h5")).write_bytes(saved)
        return load(path)
