"""Threads, signals, forks, and the layouts that ctypes assumes."""

import ctypes
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dinn
import numpy as np
import pytest
from conftest import QUICK, ROOT, waves
from dinn import _library

ENDLESS = {"stages": [{"kind": "point", "epochs": 100000}], "model.hidden": [300, 300]}
START = f"""
import os, threading, time, numpy as np, dinn
x = np.random.default_rng(0).normal(size=(2000, 12))
y = np.sin(x.sum(1))
settings = {{"stages": {QUICK}, "model.hidden": [200, 200], "stages.0.epochs": 1}}
model = dinn.train(x, y, settings=settings)
before = model.predict_bounds(x, tolerance=0.1)
"""


def python(code):
    return subprocess.run([sys.executable, "-c", START + code], capture_output=True, timeout=120)


@pytest.mark.parametrize(
    "call",
    [
        f"dinn.train(x, y, settings={ENDLESS})",
        "model.predict_bounds(x, tolerance=1, budget=100000)",
    ],
)
def test_ctrl_c_ends_a_call_that_would_take_hours(call):
    """The timer's thread needs the GIL to send the signal."""
    result = python(f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.3, os.kill, (os.getpid(), {signal.SIGINT:d})).start()
try:
    {call}
except KeyboardInterrupt:
    print(np.array_equal(model.predict_bounds(x, tolerance=0.1), before))
""")
    assert (result.stdout, result.stderr) == (b"True\n", b"")


def test_a_forked_child_can_work():
    result = python("""
if os.fork() == 0:
    print(np.array_equal(model.predict_bounds(x, tolerance=0.1), before), flush=True)
    os._exit(0)
os.wait()
""")
    assert result.stdout == b"True\n"


def test_progress_is_told_and_can_end_the_run():
    told = []

    def progress(report):
        told.append(report)
        if report.epoch == 3:
            raise StopIteration

    with pytest.raises(StopIteration):
        dinn.train(*waves(), settings=ENDLESS, progress=progress)
    assert "120 usable rows" in told[0].remark and [p.epoch for p in told[1:]] == [0, 1, 2, 3]
    assert told[-1].kind == "point" and 0 < told[-1].mse.upper < told[1].mse.upper


def test_threads_share_a_model_and_train_side_by_side():
    x, y = waves()
    model, together = dinn.train(x, y, settings={"stages": QUICK}), threading.Barrier(3, timeout=60)

    def work(_):
        own = dinn.train(x, y, settings={"stages": QUICK}, progress=lambda _: together.wait())
        return [m.predict_bounds(x, tolerance=0.1) for m in (own, model) * 5]

    with ThreadPoolExecutor(3) as threads:
        assert np.all(
            np.array(list(threads.map(work, range(3)))) == model.predict_bounds(x, tolerance=0.1)
        )


def test_the_declarations_are_those_of_the_header():
    lines = ["#include <dinn.h>", "#define SAME(a, b) _Static_assert((a) == (b), #a);"]
    for name, kind in vars(_library).items():
        if isinstance(kind, type) and issubclass(kind, ctypes.Structure):
            lines.append(f"SAME(sizeof({name}), {ctypes.sizeof(kind)})")
            for field, _ in kind._fields_:
                lines.append(f"SAME(offsetof({name}, {field}), {getattr(kind, field).offset})")
                lines.append(f"SAME(sizeof(({name}){{0}}.{field}), {getattr(kind, field).size})")
    for prefix, names in [
        ("", "PRECISIONS"),
        ("PRODUCT_", "PRODUCTS"),
        ("METHOD_", "METHODS"),
        ("FORMAT_", "FORMATS"),
    ]:
        for value, name in enumerate(getattr(_library, names)):
            lines.append(f"SAME(DINN_{prefix}{name.strip('.').upper()}, {value})")
    Path("layouts.c").write_text("\n".join(lines))
    assert len(lines) > 100
    subprocess.run(["cc", "-fsyntax-only", f"-I{ROOT}/include", "layouts.c"], check=True)

    def letter(declared):
        kinds = {
            r"const char \*\w*$": "t",
            r".*\*": "p",
            "size_t": "z",
            "bool": "b",
            "dinn_shape": "s",
            "void": "v",
            "": "i",
        }
        return next(kind for pattern, kind in kinds.items() if re.match(pattern, declared.strip()))

    header = (ROOT / "include/dinn.h").read_text()
    for name, signature in _library.SIGNATURES.items():
        result, arguments = re.search(rf"^(\w.*?)\b{name}\(([^)]*)\);", header, re.M).groups()
        given = [] if arguments == "void" else arguments.split(",")
        assert "".join(map(letter, [result, *given])) == signature, name


def test_the_program_starts_without_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "dinn", "--version"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout == f"dinn {dinn.__version__}\n" and "numpy" not in result.stderr
    assert all(hasattr(dinn, name) for name in dinn.__all__)


def test_it_works_at_exit():
    result = python("import atexit; atexit.register(lambda: print(model.predict(x).shape))")
    assert (result.stdout, result.stderr) == (b"(2000,)\n", b"")
