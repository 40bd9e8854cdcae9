import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from helpers import AIR_QUALITY, PROGRAM, PUMP_RECIPE, ROOT, dinn, needs_air_quality


@pytest.mark.parametrize(
    "command",
    [
        "train",
        "predict",
        "evaluate",
        "cv",
        "search",
        "report",
        "verify",
        "convert",
        "export",
        "prepare",
        "info",
        "devices",
        "validate",
        "bench",
    ],
)
def test_help_and_the_manual_cover_every_option(command):
    assert command in dinn("--help").stdout
    manual = (ROOT / "docs/commands.md").read_text()
    options = [
        line.split()[0]
        for line in dinn(command, "--help").stdout.splitlines()
        if line.startswith("  --")
    ]
    assert options and all(option in manual for option in options)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Usage"),
        (["fit"], "'fit'"),
        (["predict", "m.h5"], "MODEL DATA"),
        (["info", "--wide", "m.h5"], "--wide"),
        (["train", "--out"], "--out needs a value"),
        (["train", PUMP_RECIPE], "--out"),
        (["train", "--out", "m.h5"], "--data"),
        (["train", "missing.yaml", "--out", "m.h5"], "missing.yaml: No such file"),
        (["train", "--data", ".", "--out", "m.h5"], "Is a directory"),
        (["bench", "--layers", "7"], "two or more"),
        (["bench", "--layers", "7,x"], "--layers"),
        (["bench", "--threads", "0"], "--threads"),
        (["bench", "--precision", "half"], "--precision"),
        (["bench", "--backend", "quantum"], "'quantum'"),
        (["bench", "--variant", "mmx"], "'mmx'"),
        (["bench", "--backend", "cpu", "--variant", "cublas"], "no variant 'cublas'"),
        (["bench", "--backend", "cpu", "--device", "0"], "--device"),
        (["bench", "--device", "first"], "--device"),
        (["validate", "--backend", "quantum"], "'quantum'"),
        (["validate", "--variant", "mmx"], "'mmx'"),
        (["train", PUMP_RECIPE, "--validate-every", "0", "--out", "m.h5"], "validate_every"),
    ],
)
def test_bad_usage(arguments, cause):
    result = dinn(*arguments, code=2)
    assert cause in result.stderr and result.stdout == ""


def test_devices():
    devices = {d["variant"]: d for d in json.loads(dinn("devices", "--json").stdout)}
    assert devices["portable"]["available"] and devices["scalar"]["backend"] == "reference"
    assert dinn("devices").stdout.count("default") == 1


def test_bench():
    times = json.loads(
        dinn("bench", "--layers", "3,9,2", "--batch", "5", "--seconds", "0", "--json").stdout
    )
    assert set(times) == {"point", "bounds", "enclose"} and all(t > 0 for t in times.values())


def test_output_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        assert subprocess.run([PROGRAM, "devices"], stdout=full).returncode == 1


def download(table):
    shutil.copy(ROOT / "datasets/get-air-quality", "get")
    with zipfile.ZipFile("archive.zip", "w") as archive:
        archive.writestr("AirQualityUCI.csv", table)
    return subprocess.run(["./get", Path("archive.zip").resolve().as_uri()]).returncode


def test_the_download_refuses_another_table():
    assert download(b"Date;Time\n") == 1 and not Path("AirQualityUCI.csv").exists()


@needs_air_quality
def test_the_download_keeps_the_published_table():
    assert download(AIR_QUALITY.read_bytes()) == 0
    assert Path("AirQualityUCI.csv").read_bytes() == AIR_QUALITY.read_bytes()
