"""Deciding VNN-LIB properties."""

import csv
import random
import re
import subprocess
from fractions import Fraction
from pathlib import Path

import h5py
import numpy as np
import pytest
from graphs import run_graph, save_chain
from helpers import DATA, PROGRAM, SANITIZED, WAVES, dinn, run_network, settings, write_waves

DECLARED = "".join(f"(declare-const {name} Real)\n" for name in ("X_0", "X_1", "Y_0", "Y_1"))
SQUARE = "(assert (and (<= -1 X_0) (<= X_0 1) (>= X_1 -1) (>= 1 X_1)))\n"


@pytest.fixture(autouse=True)
def network(in_empty_folder):
    """Y_0 = |X_0| + |X_1|, and Y_1 = X_0."""
    first, second = (
        np.array([[1.0, -1, 0, 0], [0, 0, 1, -1]]),
        np.array([[1.0, 1], [1, -1], [1, 0], [1, 0]]),
    )
    save_chain("n.onnx", [1, 2], ("MatMul", ..., first), ("Relu", ...), ("MatMul", ..., second))


def verify(text, *options, model="n.onnx"):
    Path("p.vnnlib").write_text(text)
    verdict, _, rest = dinn(
        "verify", model, "p.vnnlib", "--timeout", "20", *options
    ).stdout.partition("\n")
    return verdict, {name: float(value) for name, value in re.findall(r"\((\w+) (\S+?)\)", rest)}


@pytest.mark.parametrize(
    ("unsafe", "verdict"),
    [
        ("(>= Y_0 2.001)", "holds"),
        ("(>= Y_0 1.999)", "violated"),
        ("(<= Y_0 0.001)", "violated"),
        ("(< Y_0 (- 0.001))", "holds"),
        ("(>= Y_1 (+ Y_0 0.001))", "holds"),
        ("(and (>= Y_1 0.5) (<= Y_0 0.499))", "holds"),
        ("(and (>= Y_1 0.5) (<= Y_0 0.501))", "violated"),
        ("(>= (- (* 2 Y_1) Y_0 (* Y_0 0.5)) 0.51)", "holds"),
        ("(>= (- (* 2 Y_1) Y_0 (* Y_0 0.5)) 0.49)", "violated"),
        ("(or (and (>= Y_0 3)) (and (<= Y_1 -2)))", "holds"),
        ("(or (>= Y_0 3) (<= Y_1 -0.9))", "violated"),
        ("(or (and (<= X_0 0) (>= Y_1 0.1)) (and (>= X_0 0.5) (<= Y_0 0.4)))", "holds"),
        ("(and (= X_0 0.1) (>= Y_0 1.09))", "violated"),
        ("(and (= X_0 0.1) (>= Y_0 1.11))", "holds"),
        ("(and (>= X_0 (- 0.3)) (<= X_0 (- 0.3)))", "violated"),
        ("(>= X_0 2)", "holds"),
        ("(>= X_0 0.3)", "violated"),
    ],
)
def test_verdicts(unsafe, verdict):
    found, point = verify(f"{DECLARED}{SQUARE}(assert {unsafe}) ; unsafe")
    assert found == verdict and bool(point) == (verdict == "violated")
    if point:
        assert abs(point["X_0"]) <= 1 and abs(point["X_1"]) <= 1
        assert point["Y_0"] == pytest.approx(abs(point["X_0"]) + abs(point["X_1"]))


def test_a_counterexample_is_inside_the_decimal_box_in_float32():
    box = "(assert (and (<= 0.1 X_0) (<= X_0 0.3) (> X_1 0.25) (< X_1 0.5)))"
    for unsafe, corner in (("(>= Y_0 0.79999)", 0.8), ("(<= Y_0 0.35001)", 0.35)):
        _, point = verify(f"{DECLARED}{box}(assert {unsafe})")
        x = [Fraction(float(np.float32(point[name]))) for name in ("X_0", "X_1")]
        assert Fraction("0.1") <= x[0] <= Fraction("0.3") and 0.25 < x[1] < 0.5
        assert point["Y_0"] == pytest.approx(corner, abs=1e-5)


def test_what_only_rounding_decides_is_unknown():
    """In float32 the sum of 1 and 1e-8 is 1, which is unsafe; exactly it is not."""
    text = f"{DECLARED}(assert (and (= X_0 1) (= X_1 1e-8) (<= Y_0 1)))"
    assert verify(text, "--timeout", "0.3")[0] == "unknown"
    assert verify(text, "--real-arithmetic")[0] == "holds"


def convert_with(part, value):
    """Leaves m.h5, with this shift or scale of its first output."""
    dinn("convert", "n.onnx", "--out", "m.h5")
    with h5py.File("m.h5", "r+") as file:
        file[f"output/{part}"][0] = value


def test_the_rounding_of_an_outputs_shift_counts():
    """In float32 the sum of 0.01 and a million is a million, which is unsafe; exactly it is not."""
    convert_with("shift", 1e6)
    text = f"{DECLARED}(assert (and (= X_0 0.01) (= X_1 0) (<= Y_0 1000000.001)))"
    assert verify(text, "--timeout", "0.3", model="m.h5")[0] == "unknown"
    assert verify(text, "--real-arithmetic", model="m.h5")[0] == "holds"


def test_a_trained_model_in_its_own_units():
    write_waves("t.csv", 100, z=1000 + np.arange(100.0) % 2)
    stages = "stages=[{kind: point}, {kind: enclose, epochs: 0, weight_radius: 1e-5}]"
    dinn(
        "train",
        *WAVES,
        "--target",
        "z",
        "--ignore",
        "c",
        *settings("model={hidden: [8], activation: tanh}", stages),
        "--out",
        "m.h5",
    )
    y = run_network("m.h5", np.mgrid[-1:1:300j, -1:1:300j].reshape(2, -1).T)
    highest = (y[:, 1] - y[:, 0]).max()
    for more, verdict in ((0.01, "holds"), (-0.01, "violated")):
        text = f"{DECLARED}{SQUARE}(assert (>= (- Y_1 Y_0) {highest + more}))"
        assert verify(text, model="m.h5")[0] == verdict


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (DECLARED, "X_0 needs a lower and an upper bound"),
        ("(declare-const X_0 Real)", "declares 1 inputs, and the model has 2"),
        (
            DECLARED + "(declare-const Y_2 Real)",
            "p.vnnlib:5: at 'Y_2': the model has 2 inputs and 2 outputs",
        ),
        ("(assert (<= X_0 1))", "not declared"),
        (DECLARED + SQUARE + "(assert (<= X_0 Y_0))", "only be compared with a number"),
        (DECLARED + SQUARE + "(assert (<= (* Y_0 Y_1) 1))", "not linear"),
        (DECLARED + SQUARE + "(assert (not (<= Y_0 1)))", "at 'not'"),
        (DECLARED + SQUARE + "(assert (<= Y_0 1,5))", "expected a number"),
        (DECLARED + SQUARE + "(assert (or (<= Y_0 1)", "at the end"),
        (DECLARED + "(assert " + "(and " * 1000, "nested too deeply"),
        (DECLARED + "(assert (or (<= Y_0 1) (<= Y_1 1)))" * 40, "too many cases"),
    ],
    ids=range(11),
)
def test_bad_properties(text, cause):
    Path("p.vnnlib").write_text(text)
    done = dinn("verify", "n.onnx", "p.vnnlib", code=2)
    assert cause in done.stderr and done.stdout == ""


def test_windows_text_reads_the_same_and_damage_never_crashes():
    good = f"; A property\n{DECLARED}{SQUARE}(assert (or (and (>= (* 2 Y_0) 5)) (<= (- Y_1) -3)))\n"
    assert verify("\ufeff" + good.replace("\n", "\r\n"))[0] == "holds"
    words, draw, codes = (
        re.findall(r"[()]|[^\s()]+", good.partition("\n")[2]),
        random.Random(0),
        set(),
    )
    for _ in range(40):
        changed = list(words)
        changed[draw.randrange(20, len(words))] = draw.choice([*words, "", "1e308", "0", "1e-320"])
        Path("p.vnnlib").write_text(" ".join(changed))
        codes.add(
            subprocess.run(
                [PROGRAM, "verify", "n.onnx", "p.vnnlib", "--timeout", "0.2"],
                capture_output=True,
                timeout=60,
            ).returncode
        )
    assert codes == {0, 2}


@pytest.mark.skipif(
    SANITIZED or not (DATA / "networks").exists(), reason="no public networks, or too slow"
)
def test_published_verdicts():
    with open(DATA / "networks/verdicts.csv") as file:
        cases = [c for c in csv.DictReader(file) if "ACASXU" in c["onnx"]]
    easy = [c for c in cases if c["verdict"] == "violated" or "prop_1" in c["vnnlib"]]
    for case in easy:
        path = DATA / "networks" / case["onnx"]
        verdict, point = verify((DATA / "networks" / case["vnnlib"]).read_text(), model=path)
        assert verdict == case["verdict"]
        if point:
            y = run_graph(path, np.array([[point[f"X_{i}"] for i in range(5)]]), np.float32)[0]
            assert y[0] == (y.max() if "prop_2" in case["vnnlib"] else y.min())
    assert len(easy) == 6


@pytest.mark.parametrize(
    "empty",
    [
        "(>= X_0 0.3) (<= X_0 0.29999999999999999)",
        "(= X_0 0.1) (= X_0 0.100000000000000001)",
        "(> X_0 0.1) (<= X_0 0.1)",
    ],
)
def test_no_counterexample_comes_from_between_two_decimals(empty):
    assert verify(f"{DECLARED}{SQUARE}(assert (and {empty}))", "--timeout", "0.1")[0] == "unknown"


def test_an_output_that_may_overflow_is_not_proved_small():
    convert_with("scale", 1e30)
    text = f"{DECLARED}(assert (and (>= X_0 1e9) (<= X_0 2e9) (= X_1 0) (>= (* 1e-10 Y_0) 1e30)))"
    assert verify(text, "--timeout", "0.1", model="m.h5")[0] == "unknown"
    assert verify(text, "--real-arithmetic", model="m.h5")[0] == "holds"
