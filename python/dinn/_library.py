"""The parts of dinn.h that the package uses. ctypes releases the GIL during every call."""

import ctypes
import os
import weakref
from collections.abc import Callable, Sequence
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_size_t, c_void_p
from typing import Any

import dinn

OK, FAILED, BAD_INPUT, BLEW_UP, STOPPED = range(5)
PRECISIONS = ("float32", "float64")
PRODUCTS = ("fast", "exact")
METHODS = ("auto", "box", "affine", "tight")
FORMATS = (".onnx", ".c")


class DinnError(RuntimeError):
    """A failure that is not the input's fault. Bad input is a ValueError."""


def _fields(kind: type, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class dinn_interval(ctypes.Structure):
    _fields_ = _fields(c_double, "lower upper")


class dinn_shape(ctypes.Structure):
    _fields_ = _fields(c_size_t, "batches rows columns")


class dinn_backend_options(ctypes.Structure):
    _fields_ = [
        *_fields(c_char_p, "name variant"),
        ("threads", c_int),
        ("ieee_only", c_bool),
        ("device", c_int),
        ("cancel", POINTER(c_int)),
    ]


class dinn_column(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        *_fields(c_void_p, "numbers uppers"),
        ("stride", c_size_t),
        ("texts", POINTER(c_char_p)),
    ]


class dinn_table(ctypes.Structure):
    _fields_ = [*_fields(c_size_t, "rows count"), ("columns", POINTER(dinn_column))]


class dinn_progress(ctypes.Structure):
    _fields_ = [
        *_fields(c_size_t, "stage stages"),
        *_fields(c_char_p, "kind optimizer"),
        *_fields(c_size_t, "epoch epochs step steps earlier_steps"),
        ("epoch_done", c_bool),
        ("seconds", c_double),
        ("held_out", c_bool),
        ("mse", dinn_interval),
        *_fields(c_double, "mean_width step_milliseconds"),
        ("remark", c_char_p),
        *_fields(c_size_t, "validated_steps validated_cases"),
        ("ending", c_char_p),
    ]


dinn_progress_callback = ctypes.CFUNCTYPE(None, POINTER(dinn_progress), c_void_p)


class dinn_team(ctypes.Structure):
    _fields_ = [*_fields(c_int, "rank size"), *_fields(c_void_p, "exchange context")]


class dinn_train_options(ctypes.Structure):
    _fields_ = [
        ("callback", dinn_progress_callback),
        *_fields(c_void_p, "should_stop context"),
        ("checkpoint", c_char_p),
        ("checkpoint_seconds", c_double),
        ("checkpoint_steps", c_size_t),
        ("resume", c_bool),
        ("team", dinn_team),
    ]


class dinn_predict_options(ctypes.Structure):
    _fields_ = [
        *_fields(c_int, "precision product"),
        ("real_arithmetic", c_bool),
        ("method", c_int),
        ("gap", c_double),
        ("budget", c_size_t),
        *_fields(c_bool, "attained explain"),
        ("limits", POINTER(c_char_p)),
        ("limit_count", c_size_t),
    ]


class dinn_prediction(ctypes.Structure):
    _fields_ = [
        *_fields(c_size_t, "rows targets"),
        ("names", POINTER(c_char_p)),
        *_fields(POINTER(c_double), "mid bounds"),
        ("status", POINTER(c_char_p)),
        ("method", c_char_p),
        *_fields(POINTER(c_double), "parameter_width band"),
        ("band_rate", c_double),
        ("band_is_empirical", c_bool),
        ("attained", POINTER(c_double)),
        ("features", c_size_t),
        ("feature_names", POINTER(c_char_p)),
        ("shares", POINTER(c_double)),
        ("limit_count", c_size_t),
        *_fields(POINTER(c_char_p), "limits verdicts"),
        *_fields(POINTER(c_double), "mean deviation"),
        ("possible", POINTER(c_bool)),
    ]


# The result and then the arguments: a pointer, text, int or enum, size, bool, shape, or void.
_KINDS = {"p": c_void_p, "t": c_char_p, "i": c_int, "z": c_size_t, "b": c_bool, "s": dinn_shape}
SIGNATURES = {
    "dinn_version": "t",
    "dinn_last_error": "t",
    "dinn_backend_open": "ipp",
    "dinn_backend_close": "vp",
    "dinn_matmul": "ippiizzzpp",
    "dinn_tensor_create": "ippisp",
    "dinn_tensor_matmul": "ipipp",
    "dinn_tensor_read": "ipp",
    "dinn_tensor_free": "vp",
    "dinn_recipe_read": "iptpz",
    "dinn_recipe_free": "vp",
    "dinn_data_copy": "ippp",
    "dinn_data_copy_for": "ipppbpz",
    "dinn_data_rows": "zp",
    "dinn_data_features": "ipp",
    "dinn_data_summary": "tp",
    "dinn_data_free": "vp",
    "dinn_train": "ippppp",
    "dinn_model_load": "ipt",
    "dinn_model_import": "ipt",
    "dinn_model_save": "ipt",
    "dinn_model_export": "iptit",
    "dinn_model_describe": "ipp",
    "dinn_model_free": "vp",
    "dinn_predict": "ippppp",
    "dinn_prediction_free": "vp",
    "dinn_predictor_open": "ipppp",
    "dinn_predictor_read": "ipppz",
    "dinn_predictor_bounds": "ipppz",
    "dinn_predictor_mid": "ipppz",
    "dinn_predictor_band": "ipppz",
    "dinn_predictor_close": "vp",
}

_paths = [os.path.join(folder, "lib", "libdinn.so") for folder in dinn.__path__]
lib = ctypes.CDLL(max(_paths, key=os.path.exists))
for _name, _signature in SIGNATURES.items():
    _function = getattr(lib, _name)
    _function.restype, *_arguments = map(_KINDS.get, _signature)
    _function.argtypes = _arguments

free = ctypes.CDLL(None).free
free.argtypes, free.restype = [c_void_p], None
__version__: str = lib.dinn_version().decode()


def last_error() -> str:
    return str(lib.dinn_last_error().decode(errors="replace"))


def check(status: int) -> None:
    """The message is the thread's, so this follows the call at once."""
    if status != OK:
        raise (ValueError if status == BAD_INPUT else DinnError)(last_error())


def _release(
    release: Callable[[c_void_p], None], pointer: c_void_p, process: int, needs: object
) -> None:
    if os.getpid() == process:  # a device's driver does not survive a fork
        release(pointer)


class Handle:
    """Owns a pointer, until its `with` block ends or it is collected. What it needs outlives it."""

    def __init__(self, release: Callable[[c_void_p], None], *needs: "Handle") -> None:
        self._as_parameter_ = self.pointer = c_void_p()
        self.close = weakref.finalize(self, _release, release, self.pointer, os.getpid(), needs)
        self.close.atexit = False  # a daemon thread may still be using it

    def __enter__(self) -> "Handle":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def make(create: Callable[..., int], release: Callable[[c_void_p], None], *given: object) -> Handle:
    handle = Handle(release, *(each for each in given if isinstance(each, Handle)))
    check(create(ctypes.byref(handle.pointer), *given))
    return handle


def choice(what: str, value: str, names: Sequence[str]) -> int:
    if value not in names:
        raise ValueError(f"{what} must be one of {', '.join(names)}, not {value!r}")
    return names.index(value)


def encoded(text: str) -> bytes:
    """Also for paths, whose bytes need not be UTF-8."""
    if "\0" in text:
        raise ValueError(f"{text!r} has a null character")
    return text.encode(errors="surrogateescape")


def texts(values: Sequence[str]) -> "ctypes.Array[c_char_p]":
    return (c_char_p * len(values))(*map(encoded, values))
