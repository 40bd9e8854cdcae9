"""Data that is too large to be held, which is over 64 MiB."""

import json
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import (
    PROGRAM,
    SANITIZED,
    arrays,
    calibration_rows,
    column,
    dinn,
    evaluate,
    leave_checkpoint,
    predict,
    refused,
    run_network,
    settings,
)

ROWS, FEATURES = 140_000, 30
POINT = "{kind: point, epochs: 2, batch: 500, rate: 0.01}"
SMALL = settings("model.hidden=[4]", f"stages=[{POINT}]")


def write_data(path, rows=ROWS, features=FEATURES, seed=0, groups=0, **storage):
    """The rows are sorted by their target, and every thousandth lacks a feature."""
    x = np.random.default_rng(seed).normal(size=(rows, features)).astype(np.float32)
    x = x[np.argsort(x[:, 0])]
    y = 3 * x[:, :1] + 0.1 * np.random.default_rng(seed + 1).normal(size=(rows, 1))
    x[::1000, -1] = np.nan
    with h5py.File(path, "w") as file:
        file.attrs["format_version"] = 1
        for group, lower, upper in ("features", x, x + 2**-10), ("targets", y, y):
            file.create_dataset(f"{group}/lower", data=lower, **storage)
            file.create_dataset(f"{group}/upper", data=upper, **storage)
            file[group].attrs["names"] = [f"{group[0]}{i}" for i in range(lower.shape[1])]
        if groups:
            file["group"] = np.arange(rows) % groups
    return path


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return write_data(tmp_path_factory.mktemp("large") / "large.h5", groups=400)


def train(data, *options, out="m.h5", **more):
    return dinn("train", "--data", data, *SMALL, *options, "--out", out, **more).stderr


def same_files(first, second):
    return Path(first).read_bytes() == Path(second).read_bytes()


def test_every_stage_gives_the_same_bits_streamed_or_held(large):
    bounds = "{kind: bounds, epochs: 1, batch: 500, l2: 0}"
    stages = settings(f"stages=[{POINT}, {bounds}, {{kind: settle}}, {{kind: calibrate}}]")
    options = [*stages, "--set", "data.split.by=random"]
    assert "enclosed the optimal correction" in train(large, *options)
    train(large, *options, "--in-memory", out="held.h5")
    assert same_files("m.h5", "held.h5")
    scores = evaluate("m.h5", large, "--method", "box")
    assert scores["all"]["rows"] == ROWS - ROWS // 1000
    assert scores["calibration"]["rows"] == len(calibration_rows("m.h5"))
    assert scores["held_out"]["rows"] == pytest.approx(ROWS / 5, rel=0.01)
    assert scores["held_out"]["midpoint_mse"] < 0.02  # of a variance of 9, in sorted rows
    assert 0.89 < scores["held_out"]["band_coverage"] < 0.93


def test_the_way_that_rows_are_stored_changes_nothing(monkeypatch):
    train(write_data("plain.h5"))
    dinn("prepare", "--data", "plain.h5", "--out", "prepared.h5")
    write_data("chunked.h5", chunks=(ROWS, 1))
    monkeypatch.setenv("TMPDIR", "nowhere")
    train("prepared.h5", out="second.h5")
    assert "nowhere" in train("chunked.h5", out="third.h5", code=1).splitlines()[-1]
    monkeypatch.setenv("TMPDIR", str(Path.cwd()))
    assert "copied to a scratch file" in train("chunked.h5", out="third.h5")
    assert same_files("m.h5", "second.h5") and same_files("m.h5", "third.h5")
    assert all(path.suffix == ".h5" for path in Path().iterdir())


def test_a_run_resumes_in_any_window(large):
    enclose = "{kind: enclose, epochs: 1, batch: 500, rate: 1e-9}"
    recipe = ["--data", large, *SMALL, *settings(f"stages=[{POINT}, {enclose}]")]
    dinn("train", *recipe, "--out", "whole.h5")
    for steps in (336, 400, 600):  # an epoch has two windows of 112
        leave_checkpoint("m.h5.checkpoint", steps, *recipe)
        dinn("train", *recipe, "--resume", "--out", "m.h5")
        assert same_files("m.h5", "whole.h5")


def test_predictions_keep_their_rows_across_pages(large):
    train(large)
    rows = predict("m.h5", large, "--method", "box")
    assert [int(row["row"]) for row in rows] == list(range(1, ROWS + 1))
    x = arrays(large)["features/lower"]
    complete = ~np.isnan(x[:, -1])
    assert [row["status"] != "missing f29" for row in rows] == list(complete)
    rows = [row for row, kept in zip(rows, complete, strict=True) if kept]
    y = run_network("m.h5", x[complete])[:, 0]
    assert np.all((column(rows, "t0_lower") <= y) & (y <= column(rows, "t0_upper")))
    assert np.max(column(rows, "t0_upper") - column(rows, "t0_lower")) < 0.05


@pytest.mark.parametrize("in_place", [True, False])
def test_a_file_that_changes_is_refused_unless_it_was_replaced(large, in_place):
    train(large)
    command = [PROGRAM, "predict", "m.h5", write_data("d.h5"), "--method", "box"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        run.stdout.readline()  # it now waits for room in the pipe
        Path("d.h5" if in_place else "new.h5").write_bytes(b"")
        if not in_place:
            Path("new.h5").replace("d.h5")
        log = run.communicate(timeout=60)[1]
    assert (run.returncode, b"written to while it was in use" in log) == (2 * in_place, in_place)


def test_a_model_of_very_many_rows_calibrates_only_on_those_it_knows_are_new():
    train(write_data("first.h5", 400_000, 2), "--set", "data.split.by=none")
    assert len(arrays("m.h5")["fingerprints"]) == 2**18
    again = settings("model={from: m.h5}", "stages=[{kind: calibrate}]")
    refused("train", "--data", "first.h5", *again, naming=["too many rows to know them all"])
    seen, new = arrays("first.h5"), arrays(write_data("mixed.h5", 2000, 2, seed=5))
    with h5py.File("mixed.h5", "r+") as file:
        for name in new:
            file[name][:1000] = seen[name][:1000]
    dinn("train", "--data", "mixed.h5", *again, "--out", "calibrated.h5")
    assert calibration_rows("calibrated.h5").min() >= 999


def peak_memory(*arguments):
    """In MiB. The count of a child of this process would begin at this one's."""
    command = ["/usr/bin/time", "--format=%M", "--output=peak", PROGRAM, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    return int(Path("peak").read_text()) / 1024


@pytest.mark.skipif(SANITIZED, reason="the sanitizer keeps freed memory")
def test_memory_does_not_grow_with_the_rows():
    draw = np.random.default_rng(0)
    header = ",".join(f"x{i}" for i in range(FEATURES)) + ",y\n"
    lines = "".join(
        ",".join(map(str, row)) + "\n" for row in draw.integers(99, size=(1000, FEATURES + 1))
    )
    peaks = []
    for thousands in (170, 680):  # 80 and 320 MiB of intervals
        Path("t.csv").write_text(header + lines * thousands)
        peaks.append(
            [
                peak_memory("prepare", "--data", "t.csv", "--target", "y", "--out", "d.h5"),
                peak_memory("train", "--data", "d.h5", *SMALL, "--out", "m.h5"),
                peak_memory("predict", "m.h5", "t.csv", "--method", "box", "--out", os.devnull),
            ]
        )
    assert np.all(np.diff(peaks, axis=0) < 20), peaks
    estimate = json.loads(dinn("train", "--data", "d.h5", *SMALL, "--dry-run", "--json").stdout)
    assert estimate["streams"] and estimate["host_bytes"] / 2**20 == pytest.approx(
        peaks[1][1], rel=0.25
    )


def test_folds_of_dropout_are_the_same_streamed_or_held(large):
    options = [
        "--data",
        large,
        *SMALL,
        *settings("model.kind=dropout", "model.samples=2", "stages.0.epochs=1"),
    ]
    streamed, held = (
        json.loads(dinn("cv", *options, "--folds", "2", "--method", "box", "--json", *more).stdout)
        for more in ([], ["--in-memory"])
    )
    assert streamed["scores"] == held["scores"] and held["scores"]["rows"] == ROWS - ROWS // 1000
