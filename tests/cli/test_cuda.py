"""The program on the shim's card, which tests/shim/shim.h describes."""

import ctypes.util
import json
import os
import re
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import (
    PUMP_RECIPE,
    PUMP_TABLE,
    ROOT,
    WAVES,
    arrays,
    column,
    dinn,
    evaluate,
    predict,
    run_network,
    same_arrays,
    settings,
    write_waves,
)

pytestmark = pytest.mark.skipif("DINN_SHIM" not in os.environ, reason="not built with CUDA")
SHORT = settings("stages.0.epochs=3", "stages.1.epochs=1", "stages.1.batch=100")
TINY_BENCH = ["bench", "--layers", "3,4,1", "--batch", "2", "--seconds", "0"]


@pytest.fixture(autouse=True)
def card(monkeypatch):
    """Puts the shim in the driver's place, and gives a function that changes its settings."""
    monkeypatch.setenv("LD_LIBRARY_PATH", os.environ["DINN_SHIM"])

    def change(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"DINN_SHIM_{name.upper()}", str(value))

    return change


def train(*options, out="m.h5", code=0):
    return dinn("train", PUMP_RECIPE, *SHORT, *options, "--out", out, code=code).stderr


def record(path="m.h5"):
    with h5py.File(path) as file:
        return file.attrs["backend"], file.attrs["basis"]


def counts(log):
    report = [line for line in log.splitlines() if line.startswith("shim:")][-1]
    return {name: int(number) for name, number in re.findall(r"(\w+) (\d+)", report)}


def cuda_devices():
    return [d for d in json.loads(dinn("devices", "--json").stdout) if d["backend"] == "cuda"]


def test_a_card_is_the_default_and_steps_are_graphs_with_branches(card):
    card(report=1)
    log = train()
    assert "backend: cuda (cublas), device 0: Shim card 0" in log and "note:" not in log
    assert record() == ("cuda (cublas)", "probed")
    seen = counts(log)
    # Of 3 x 9 and 6 steps, the first of each stage and batch size goes to the stream.
    assert seen["graphs"] == 29 and seen["bfloat16"] > 0 and seen["depth"] < 0.6 * seen["nodes"]


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize(
    ("variant", "product"), [("cublas", "fast"), ("ieee", "fast"), ("cublas", "exact")]
)
def test_a_card_trains_as_the_processor_does(precision, variant, product):
    options = ["--precision", precision, "--product", product]
    train(*options, "--variant", variant)
    train(*options, "--backend", "reference", out="wanted.h5")
    assert record()[1] == ("probed" if (variant, product) == ("cublas", "fast") else "ieee754")
    found, wanted = (
        evaluate(m, PUMP_TABLE, "--backend", "cpu")["all"] for m in ("m.h5", "wanted.h5")
    )
    assert found["midpoint_mse"] == pytest.approx(wanted["midpoint_mse"], rel=1e-3)
    assert found["mean_width"] == pytest.approx(wanted["mean_width"], rel=1e-3)


def test_a_model_moves_between_backends():
    dinn("prepare", PUMP_RECIPE, "--out", "d.h5")
    data = arrays("d.h5")
    train("--backend", "cuda", out="first.h5")
    warm = settings("model={from: first.h5}", "stages=[{kind: enclose, epochs: 1}]")
    train("--backend", "cpu", *warm, out="second.h5")
    train("--backend", "cuda", *warm, *settings("model.from=second.h5"), out="third.h5")
    for model in ("first.h5", "second.h5", "third.h5"):
        y = run_network(model, data["features/upper"], np.float32, np.random.default_rng(0))[:, 0]
        widths = []
        for backend in ("cuda", "cpu", "reference"):
            rows = predict(model, "d.h5", "--backend", backend)
            lower, upper = (column(rows, f"flow_l_min_{end}") for end in ("lower", "upper"))
            assert np.all((lower <= y) & (y <= upper))
            widths.append(upper - lower)
        assert np.allclose(widths, widths[-1], rtol=1e-3)


def test_the_default_stages_and_every_method_run_on_a_card():
    stages = (
        "[{kind: bounds, epochs: 4, l2: 0.1, width_weight: 0.1}, {kind: settle}, {kind: calibrate}]"
    )
    options = settings(
        f"stages={stages}", "model.hidden=[24, 24]", "data.uncertainty={tolerance: 0.1%}"
    )
    log = train(*options, "--validate-every", "9")
    assert "backend: cuda (cublas)" in log and "Optimum" in log and "calibrated" in log
    train(*options, "--backend", "cpu", out="wanted.h5")
    Path("few.csv").write_text("\n".join(PUMP_TABLE.read_text().splitlines()[:30]))
    for method in ("box", "affine", "tight"):
        found = evaluate("m.h5", "few.csv", "--method", method)["all"]
        wanted = evaluate("wanted.h5", "few.csv", "--method", method, "--backend", "cpu")["all"]
        for key in ("midpoint_mse", "mean_width", "mean_parameter_width", "mean_band_width"):
            assert found[key] == pytest.approx(wanted[key], rel=0.02)


def test_prediction_rests_on_ieee_754_alone(card, pump_model):
    card(report=1)
    log = dinn("predict", pump_model, PUMP_TABLE).stderr
    assert "cuda (ieee)" in log and "IEEE 754 alone" in log and counts(log)["products"] == 0
    forced = dinn("predict", pump_model, PUMP_TABLE, "--variant", "cublas").stderr
    assert "a probed model" in forced


def test_a_prediction_is_made_again_if_cublas_gives_way_midway(card):
    train(*settings("model.hidden=[24, 24, 128]"), "--backend", "cpu")
    wanted = dinn("predict", "m.h5", PUMP_TABLE, "--variant", "ieee").stdout
    card(blas="tf32", blas_columns=100)
    result = dinn("predict", "m.h5", PUMP_TABLE, "--variant", "cublas")
    assert "note:" in result.stderr and "resting on IEEE 754 alone" in result.stderr
    assert result.stdout == wanted


def test_runs_repeat_and_checking_one_does_not_change_it():
    train(out="plain.h5")
    assert "validated 3 of its steps" in train("--validate-every", "2")
    assert same_arrays(arrays("plain.h5"), arrays("m.h5"))


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("devices", 0, "no device"),
        ("version", 11080, "no driver new enough"),
        ("architecture", 70, "sm_75 or later"),
        ("fail", "cuModuleLoadData", "cuModuleLoadData"),
        ("flip", "__fadd_ru", "self-test"),
    ],
)
def test_a_card_that_cannot_serve_is_passed_over_unless_it_is_named(card, name, value, reason):
    card(**{name: value})
    assert not any(d["available"] for d in cuda_devices()) and reason in cuda_devices()[1]["reason"]
    log = train()
    assert "backend: cpu" in log and (reason in log) == (name != "devices")
    assert reason in train("--backend", "cuda", code=1)


@pytest.mark.skipif(bool(ctypes.util.find_library("cuda")), reason="this machine has a driver")
def test_no_driver(monkeypatch):
    monkeypatch.delenv("LD_LIBRARY_PATH")
    assert all(d["reason"].startswith("no driver for") for d in cuda_devices())
    log = train()
    assert "backend: cpu" in log and "note:" not in log


def toolkit_file(name):
    path = Path(os.environ["DINN_CUDA_LIBRARIES"], name)
    if not path.exists():
        pytest.skip(f"the toolkit has no {name}")
    return path


def test_the_toolkits_stub_has_every_driver_function(monkeypatch):
    Path("libcuda.so.1").symlink_to(toolkit_file("stubs/libcuda.so"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Path.cwd()))
    assert "only the toolkit's stub" in cuda_devices()[0]["reason"]


def test_the_real_cublas_is_found_and_has_every_function(monkeypatch):
    toolkit_file("libcublas.so")
    Path("libcuda.so.1").symlink_to(Path(os.environ["DINN_SHIM"], "libcuda.so.1"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Path.cwd()))
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    log = dinn(*TINY_BENCH).stderr
    assert "cuda (ieee)" in log and "CUDA failed in cublasCreate" in log


def test_the_device_option_chooses_the_card(card):
    card(devices=3)
    assert [d["name"] for d in cuda_devices()] == [f"Shim card {i}" for i in range(3)] * 2
    assert "device 2: Shim card 2" in dinn(*TINY_BENCH, "--device", "2").stderr
    assert "the driver shows 3" in dinn(*TINY_BENCH, "--device", "3", code=2).stderr


def assert_gave_way(log, reason):
    assert "rest on IEEE 754 alone" in log and reason in log and log.count("note:") == 1
    assert record() == ("cuda (ieee)", "ieee754")


@pytest.mark.parametrize(
    "name",
    ["NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION", "CUBLAS_EMULATE_DOUBLE_PRECISION"],
)
def test_a_variable_that_changes_cublas_turns_it_off(card, monkeypatch, name):
    card(report=1)
    monkeypatch.setenv(name, "0")
    assert "cuda (cublas)" in dinn(*TINY_BENCH).stderr
    monkeypatch.setenv(name, "1")
    log = train()
    assert_gave_way(log, name)
    assert counts(log)["products"] == 0
    assert name in dinn(*TINY_BENCH, "--variant", "cublas", code=1).stderr


@pytest.mark.parametrize("architecture", [110, 130])
def test_an_unknown_architecture_gets_no_cublas(card, architecture):
    card(architecture=architecture)
    assert_gave_way(train(), f"sm_{architecture}")


def test_turing_sums_radii_in_float32(card):
    card(architecture=75, report=1)
    log = train("--validate-every", "3")
    assert record()[0] == "cuda (cublas)" and counts(log)["bfloat16"] == 0


FAULTS = [
    ("tf32", "float32", "precision of the operands"),
    ("truncate", "float32", "rounding of sums"),
    ("truncate", "float64", "rounding of sums"),
    ("round-up", "float32", "rounding of sums"),
    ("saturate", "float32", "overflow"),
    ("short-sums", "float32", "precision of sums in the radius"),
    ("flush", "float64", "subnormal"),
    ("fixed-point", "float64", "range of the operands"),
]


@pytest.mark.parametrize(("fault", "precision", "reason"), FAULTS)
def test_the_probe_finds_a_fault_of_cublas(card, fault, precision, reason):
    card(blas=fault)
    assert reason in cuda_devices()[0]["reason"]
    # The fault now spares the shape that is probed at the start, and the point stage's.
    card(blas_rows=65)
    log = train("--precision", precision)
    assert "backend: cuda (cublas)" in log
    assert_gave_way(log, reason)
    assert log.index("note:") < log.index("enclose (i-adam) epoch 0")


def test_a_failed_probe_leaves_no_trace_of_cublas_in_a_recorded_step(card, pump_model):
    warm = [f"model={{from: {pump_model}}}", "stages=[{kind: enclose, epochs: 2, batch: 100}]"]
    train(*settings(*warm), "--variant", "ieee", out="wanted.h5")
    card(blas="tf32", blas_rows=113)  # only the watched rows are so many
    assert_gave_way(train(*settings(*warm)), "precision of the operands")
    assert same_arrays(arrays("m.h5"), arrays("wanted.h5"))


@pytest.mark.parametrize(
    "function",
    ["cuStreamBeginCapture_v2", "cuStreamGetCaptureInfo_v3", "cuGraphInstantiateWithFlags"],
)
def test_a_step_that_cannot_be_captured_still_runs(card, function):
    train(out="wanted.h5")
    card(fail=function)
    assert "not replayed as a graph" in train()
    assert same_arrays(arrays("m.h5"), arrays("wanted.h5"))


@pytest.mark.parametrize(
    ("function", "after"),
    [("cuGraphLaunch", 5), ("cuLaunchKernel", 900), ("cublasGemmStridedBatchedEx", 110)],
)
def test_a_failure_of_the_card_is_reported_and_loses_nothing(card, function, after):
    Path("m.h5").write_text("precious")
    card(fail=function, fail_after=after)
    log = train("--backend", "cuda", code=1)
    assert "backend: cuda" in log and function in log.splitlines()[-1]
    assert Path("m.h5").read_text() == "precious"


def test_too_little_memory_is_reported_first_with_a_batch_that_fits(card):
    card(memory=48)
    wide = settings("model.hidden=[6000]", "stages.0.epochs=0", "stages.1.epochs=0")
    wide += settings("data.split.every=40", "stages.1.batch=500")
    log = train(*wide, code=1)
    assert "epoch" not in log and not Path("m.h5").exists()
    spare, needed, advice = re.search(
        r"has (\d+) MiB to spare\. Stage 2 \(enclose\) needs (\d+) MiB .*; (\S+) would fit", log
    ).groups()
    assert int(spare) < 48 < int(needed)
    train(*wide, *settings(advice))
    batch = int(advice.split("=")[1])
    assert "would fit" in train(*wide, *settings(f"stages.1.batch={2 * batch}"), code=1)
    assert "even with a batch of 1" in train(*settings("model.hidden=[2000, 2000]"), code=1)


def validation(variant, code=0):
    command = ["validate", "--backend", "cuda", "--variant", variant, "--quick", "--json"]
    (report,) = json.loads(dinn(*command, code=code).stdout)
    return report


@pytest.mark.parametrize(("variant", "multiprocessors"), [("cublas", 1), ("ieee", 132)])
def test_validation_passes(card, variant, multiprocessors):
    card(multiprocessors=multiprocessors)
    report = validation(variant)
    assert report["passed"] and report["device"] == "Shim card 0" and len(report["findings"]) == 24


def test_validation_catches_one_flipped_direction(card):
    card(flip="__fmul_rd")
    report = validation("ieee", code=1)
    scalar = [r for r in report["findings"] if r["operation"] == "scalar operations"]
    assert [r["containment_failures"] > 0 for r in scalar] == [True, False]
    assert not report["passed"] and "float32" in report["reason"]


def test_validation_fails_if_cublas_gives_way(card):
    card(blas="tf32", blas_rows=65)
    assert not validation("cublas", code=1)["passed"]


def test_a_live_check_catches_what_the_self_test_misses(card):
    card(flip="__fmaf_rd")
    tanh = settings("model.activation=tanh", "stages.0.epochs=0")
    train(*tanh, "--backend", "cuda", out="unchecked.h5")
    log = train(*tanh, "--backend", "cuda", "--validate-every", "100", code=1)
    assert "failed validation in step 1 of stage 2: TANH_FORWARD" in log
    assert not Path("m.h5").exists()


@pytest.mark.parametrize(
    ("flag", "instruction"),
    [("--ftz=true", "ftz"), ("--prec-div=false", "div.full"), ("--fmad=true", "f32")],
)
def test_the_build_refuses_kernels_with_loose_arithmetic(flag, instruction):
    source = ROOT / "src/cuda"
    folders = [f"-I{ROOT / name}" for name in ("include", "src", "src/host")]
    flags = ["--ptx", "-DDINN_BITS=32", "--fmad=false", flag, *folders]
    subprocess.run([os.environ["DINN_NVCC"], *flags, source / "kernels.cu"], check=True)
    check = ["cmake", "-DPTX=kernels.ptx", "-P", source / "check_ptx.cmake"]
    result = subprocess.run(check, capture_output=True, text=True)
    assert result.returncode != 0 and instruction in result.stderr


@pytest.mark.parametrize("model", ["dropout, hidden: [9, 9], jitter: 0.1", "gaussian_process"])
def test_the_rivals_run_on_a_card_as_on_the_processor(model):
    write_waves("t.csv", 40)
    stage = "point, epochs: 3, batch: 8" if "dropout" in model else "fit"
    options = [*WAVES, *settings(f"model={{kind: {model}}}", f"stages=[{{kind: {stage}}}]")]
    card, processor = (
        json.loads(
            dinn(
                "cv", *options, "--tolerance", "1%", "--folds", "2", "--backend", name, "--json"
            ).stdout
        )["scores"]
        for name in ("cuda", "cpu")
    )
    for key in ("mean_mse", "mean_sd", "mean_width"):
        assert card[key] == pytest.approx(processor[key], rel=1e-3)
