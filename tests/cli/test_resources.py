"""What a run would take, what it may take, and sizes that no machine has room for."""

import json
import os
import resource
from pathlib import Path

import pytest
from helpers import PUMP_RECIPE, PUMP_TABLE, SANITIZED, dinn, refused, settings


def test_a_dry_run_estimates_and_writes_nothing():
    def estimate(*more):
        return json.loads(dinn("train", PUMP_RECIPE, "--dry-run", "--json", *more).stdout)

    Path("m.h5.checkpoint").write_text("precious")
    small = estimate("--out", "m.h5", "--metrics", "log.jsonl")
    assert [path.read_text() for path in Path().iterdir()] == ["precious"]
    assert [part["kind"] for part in small["parts"]] == ["set-up", "point", "enclose", "summary"]
    assert (small["parameters"], small["training_rows"], small["streams"]) == (1249, 555, False)
    long = estimate(*settings("stages.0.epochs=1000000"))["parts"][1]
    assert long["seconds"][0] >= 9e6 * long["step_milliseconds"] / 1000 > 0
    text = dinn(
        "train", "--data", PUMP_TABLE, "--target", "flow_l_min", "--tolerance", "1%", "--dry-run"
    ).stdout
    assert all(
        word in text for word in ("memory: ", "time: ", " to ", "bounds", "settle", "calibrate")
    )


def threads(**options):
    log = dinn("train", PUMP_RECIPE, "--backend", "cpu", "--out", "m.h5", **options).stderr
    return int(log.split("backend: ")[1].split(", ")[1].split()[0])


def test_threads_follow_the_affinity_mask_and_openmp(monkeypatch):
    cores = os.sched_getaffinity(0)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert threads() == len(cores)
    assert threads(preexec_fn=lambda: os.sched_setaffinity(0, [min(cores)])) == 1
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert threads() == 3


@pytest.mark.parametrize(
    ("text", "naming"),
    [
        ("model: {hidden: [1000000, 1000000]}", ["model.hidden", "1e+12 parameters"]),
        ("model: {hidden: [" + "1," * 1001 + "]}", ["model.hidden", "1001 layers"]),
        ("data: {ignore: [" + "a," * 20001 + "]}", ["data.ignore", "20001 items"]),
        ("stages: [{kind: point, epochs: 1e30}]", ["epochs"]),
        ("data: " + "[" * 100_000, ["r.yaml:1", "nested"]),
        ("data: {ignore: [&a a" + ", *a" * 101 + "]}", ["aliases"]),
        ("#" * 2**20 + "\n", ["too long"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_absurd_recipes(text, naming):
    Path("r.yaml").write_text(text)
    refused("train", "r.yaml", "--data", PUMP_TABLE, "--target", "flow_l_min", naming=naming)


@pytest.mark.skipif(SANITIZED, reason="the sanitizer maps terabytes")
def test_a_stage_that_would_not_fit_is_refused_at_once():
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))

    wide = settings("model.hidden=[200000]", "stages.1.batch=512")
    log = dinn(
        "train", PUMP_RECIPE, *wide, "--backend", "cpu", "--out", "m.h5", code=1, preexec_fn=limit
    ).stderr
    assert "out of memory" in log and "stages.1.batch=64 would fit" in log and "epoch" not in log
