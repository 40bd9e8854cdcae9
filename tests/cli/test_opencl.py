"""The program on PoCL, as it is and in the poses that tests/opencl/layer.c describes."""

import json
import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import (
    PUMP_RECIPE,
    PUMP_TABLE,
    ROOT,
    arrays,
    check_move_between_backends,
    column,
    dinn,
    gradient_search,
    predict,
    run_network,
    same_arrays,
    settings,
)

pytestmark = pytest.mark.skipif("DINN_LAYER" not in os.environ, reason="not built with OpenCL")
OPENCL = ["--backend", "opencl"]
SHORT = settings("stages.0.epochs=3", "stages.1.epochs=1", "stages.1.batch=100")
TINY_BENCH = ["bench", "--layers", "3,4,1", "--batch", "2", "--seconds", "0"]
TARGET = "flow_l_min"


@pytest.fixture(autouse=True)
def pose(monkeypatch):
    """Gives a function that changes the layer's settings."""
    monkeypatch.setenv("OPENCL_LAYERS", os.environ["DINN_LAYER"])
    # The driver's cache stays where it is when a test moves dinn's.
    monkeypatch.setenv("POCL_CACHE_DIR", os.environ["XDG_CACHE_HOME"] + "/pocl/kcache")

    def change(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"DINN_LAYER_{name.upper()}", str(value))

    return change


def train(*options, out="m.h5", code=0):
    return dinn("train", PUMP_RECIPE, *SHORT, *options, "--out", out, code=code).stderr


def record(path="m.h5"):
    with h5py.File(path) as file:
        return file.attrs["backend"], file.attrs["basis"]


def traced(verb):
    lines = (line.split() for line in Path("trace").read_text().splitlines())
    return [words[1:] for words in lines if words[0] == verb]


def hide(monkeypatch, library):
    Path(library).write_text("")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Path.cwd()))


def check_predictions(*options):
    """Every backend's bounds on m.h5 hold the same attained values, and are about as wide."""
    Path("few.csv").write_text("\n".join(PUMP_TABLE.read_text().splitlines()[:9]))
    dinn("prepare", PUMP_RECIPE, "--data", "few.csv", "--out", "d.h5")
    box = arrays("d.h5", "features")
    attained = [
        *gradient_search("m.h5", box["lower"], box["upper"]),
        run_network("m.h5", box["upper"], np.float32, np.random.default_rng(0))[:, 0],
    ]
    widths = []
    for backend in ("reference", "cpu", "opencl"):
        rows = predict("m.h5", "d.h5", "--backend", backend, *options)
        lower, upper = column(rows, f"{TARGET}_lower"), column(rows, f"{TARGET}_upper")
        assert np.all((lower <= attained) & (attained <= upper))
        widths.append(np.sum(upper - lower))
    assert max(widths) < 1.01 * min(widths)


def test_validation_passes():
    reports = json.loads(dinn("validate", *OPENCL, "--quick", "--json").stdout)
    assert [(r["variant"], r["passed"]) for r in reports] == [("clblast", True), ("ieee", True)]


@pytest.mark.parametrize("trained_on", ["cpu", "opencl"])
def test_one_model_holds_the_same_values_on_each_backend(trained_on):
    train("--backend", trained_on)
    for method in ("box", "affine", "tight"):
        check_predictions("--method", method)


@pytest.mark.parametrize("order", [("cpu", "opencl", "reference"), ("opencl", "reference", "cpu")])
def test_a_checkpoint_moves_between_backends(order):
    assert check_move_between_backends(*order) == "probed"


def test_training_is_repeatable_and_passes_a_live_check():
    train(*OPENCL)
    assert record() == ("opencl (clblast)", "probed")
    assert "validated" in train(*OPENCL, "--validate-every", "20", out="again.h5")
    assert same_arrays(arrays("m.h5"), arrays("again.h5"))
    log = dinn("predict", "m.h5", PUMP_TABLE, *OPENCL).stderr
    assert "opencl (ieee)" in log and "IEEE 754 alone" in log


@pytest.mark.parametrize("float64", [True, False])
def test_the_default_stages_run_with_and_without_float64(pose, float64):
    if not float64:
        pose(no_float64=1)
    bounds = "{kind: bounds, epochs: 40, batch: 64, rate: 0.01, l2: 0.1, width_weight: 0.3}"
    stages = settings(
        "model.hidden=[16, 16]", f"stages=[{bounds}, {{kind: settle}}, {{kind: calibrate}}]"
    )
    log = dinn("train", ROOT / "datasets/pump.yaml", *stages, *OPENCL, "--out", "m.h5").stderr
    assert "Optimum" in log and "calibrated" in log and "note:" not in log
    assert ("float64 on the host" in log) != float64
    check_predictions("--method", "tight")


def test_a_device_without_float64_is_valid(pose):
    pose(no_float64=1)
    assert "passed" in dinn("validate", *OPENCL, "--variant", "clblast", "--quick").stdout


def test_an_interval_product_is_two_calls_with_the_terms_of_three_products(pose):
    pose(trace="trace")
    dinn("bench", "--layers", "64,128,128,32", "--batch", "64", "--seconds", "0", *OPENCL)
    ran = traced("ran")
    ends = [i for i, words in enumerate(ran) if words[0] == "run_map_SQUARED_ERROR"]
    calls = [words[3:] for words in ran[ends[-2] : ends[-1]] if words[0].startswith("Xgemm")]
    # Each layer has three products, but for the first, which hands nothing back.
    assert len(calls) == 2 * 8
    terms = sum(np.prod([int(size) for size in sizes]) for sizes in calls)
    assert terms == 3 * 64 * (2 * 64 * 128 + 3 * 128 * 128 + 3 * 128 * 32)


def test_a_second_start_compiles_nothing_and_a_damaged_cache_is_mended(pose, monkeypatch):
    run = [*TINY_BENCH, *OPENCL, "--variant", "ieee"]
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("a/b").absolute()))
    pose(trace="trace")
    dinn(*run)
    files = sorted(Path("a/b/dinn/opencl").iterdir())
    assert len(files) == len(traced("compiled")) > 10
    dinn(*run)
    assert not traced("compiled")
    files[0].write_bytes(files[0].read_bytes()[:-100])
    files[1].write_bytes(files[1].read_bytes().replace(b"run_", b"fun_"))
    for compiled in (2, 0):
        dinn(*run)
        assert len(traced("compiled")) == compiled
    shutil.rmtree("a/b")
    Path("a/b").write_text("no folder can be made here")
    assert "enclose" in dinn(*run).stdout


def test_auto_takes_a_gpu_after_cuda_and_never_a_processor(pose, monkeypatch):
    assert dinn(*TINY_BENCH).stderr.startswith("backend: cpu")
    default = [line for line in dinn("devices").stdout.splitlines() if "the default" in line]
    assert len(default) == 1 and default[0].startswith("cpu")
    assert "no OpenCL device 1" in dinn(*TINY_BENCH, *OPENCL, "--device", "1", code=2).stderr
    hide(monkeypatch, "libclblast.so.1")
    pose(type="card", name="Some card")
    log = dinn(*TINY_BENCH).stderr
    assert "backend: opencl (ieee), device 0: Some card" in log and "install libclblast1" in log
    pose(profile="EMBEDDED_PROFILE")
    log = dinn(*TINY_BENCH).stderr
    assert "backend: cpu" in log and "opencl was passed over: Some card lacks" in log
    if "DINN_SHIM" in os.environ:
        monkeypatch.setenv("LD_LIBRARY_PATH", os.environ["DINN_SHIM"])
        assert "backend: cuda" in dinn(*TINY_BENCH).stderr


@pytest.mark.parametrize("missing", ["loader", "platform"])
def test_without_opencl_the_program_runs_and_says_what_is_missing(monkeypatch, missing):
    if missing == "loader":
        hide(monkeypatch, "libOpenCL.so.1")
    else:
        monkeypatch.setenv("OCL_ICD_VENDORS", str(Path.cwd()))
    assert "note:" not in train() and record()[0].startswith("cpu")
    assert f"no {missing} for OpenCL; install" in dinn("devices").stdout
    assert f"no {missing} for OpenCL" in train(*OPENCL, code=1)


def test_build_options_keep_clblast_out(monkeypatch):
    monkeypatch.setenv("CLBLAST_BUILD_OPTIONS", "-cl-fast-relaxed-math")
    assert "CLBLAST_BUILD_OPTIONS is set" in train(*OPENCL)
    assert record() == ("opencl (ieee)", "ieee754")
    assert "CLBlast cannot be used" in train(*OPENCL, "--variant", "clblast", code=1)


def test_a_compiler_with_loose_arithmetic_is_refused(pose, monkeypatch):
    monkeypatch.setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-unsafe-math-optimizations")
    assert "POCL_EXTRA_BUILD_FLAGS: it relaxes" in train(*OPENCL, "--variant", "ieee", code=1)
    monkeypatch.delenv("POCL_EXTRA_BUILD_FLAGS")
    for patch, naming in [
        ("#if defined(__FAST|#define __FAST_RELAXED_MATH__\n#if defined(__FAST", "told to relax"),
        ("sum - a < b|b < b|sum - b < a|a < a", "failed its self-test: a sum"),
        ("fma(x, y, -near)|x * y - near", "failed its self-test: a multiplication"),
    ]:
        monkeypatch.setenv("XDG_CACHE_HOME", str(Path(naming).absolute()))
        pose(patch=patch)
        assert naming in train(*OPENCL, "--variant", "ieee", code=1)


SUM = "#define MultiplyAdd(c,a,b) "


@pytest.mark.parametrize(
    ("patch", "naming"),
    [
        # Sums that are cut short, not rounded.
        (
            f"{SUM}c += a * b|{SUM}c = convert_float_rtz((double)c + (double)a * b)",
            "the rounding of sums in a 67 x",
        ),
        # Only the kernel for large products, which loses its last terms.
        ("kwg < kSizeK; kwg += KWG * KREG|kwg < kSizeK - KWG; kwg += KWG * KREG", "whole numbers"),
    ],
)
def test_a_faulty_clblast_is_found_on_opening(pose, patch, naming):
    pose(patch=f"#if PRECISION == 16|#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#if 0|{patch}")
    log = train(*OPENCL)
    assert "CLBlast is not used" in log and naming in log
    assert record() == ("opencl (ieee)", "ieee754")


def test_a_device_that_fails_or_is_too_small_leaves_no_model(pose):
    pose(fail_after=1500)
    log = train(*OPENCL, "--variant", "ieee", code=1)  # or that launch might be CLBlast's
    assert "OpenCL failed in clEnqueueNDRangeKernel: out of memory" in log
    pose(fail_after=10**9, memory=64)
    log = train(*OPENCL, "--variant", "ieee", *settings("model.hidden=[2000, 2000]"), code=1)
    assert "out of device memory" in log and not Path("m.h5").exists()
